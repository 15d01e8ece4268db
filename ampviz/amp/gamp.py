"""Generalized AMP, for y ~ channel(A x) with A of shape (n, d) and entries N(0, 1/d)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ampviz.arrays import Array
from ampviz.channels import Channel
from ampviz.matrices import Matrix
from ampviz.priors import Prior

_FEWEST_ROWS = 8


@dataclass(frozen=True)
class Start:
    """What is known of x before the first step, as exp(field · x − precision · x²/2).

    `score` is the s that produced the field, which the first Onsager term must take away.
    """

    field: Array
    precision: float = 0.0
    score: Array | float = 0.0


@dataclass(frozen=True)
class GampState:
    """The posterior mean and variance of each entry of x, given its `field` B and `precision` Λ."""

    estimate: Array
    variance: Array
    field: Array
    precision: float


def gamp(
    A: Matrix, y: Array, prior: Prior, channel: Channel, start: Start | None = None
) -> Iterator[GampState]:
    """Yield the start, then each step of

        p = A x̂ − v s          s = (E[z | y] − p)/v  under z ~ N(p, v)
        Λ = α · mean(−∂s/∂p)    B = Λ x̂ + Aᵀ s
        x̂ = E[x | B, Λ]         v = mean Var[x | B, Λ]

    >>> from ampviz import channels, priors
    >>> rng = np.random.default_rng(0)
    >>> A, x = rng.normal(0, 0.05, (300, 400)), priors.rademacher().sample(400, rng)
    >>> states = gamp(A, A @ x, priors.rademacher(), channels.linear(0.0))
    >>> np.allclose([next(states) for _ in range(15)][-1].estimate, x)
    True
    """
    n, d = A.shape
    start = start or Start(np.zeros(d))
    field, precision, s = start.field, start.precision, start.score
    while True:
        x, variance = prior.posterior(field, precision)
        yield GampState(x, variance, field, precision)
        v = variance.mean()
        p = A @ x - v * s
        s, curvature = output_step(channel, y, p, v)
        precision = n / d * curvature.mean()
        field = precision * x + A.T @ s
        precision = max(precision, 0.0)


def output_step(channel: Channel, y: Array, p: Array, v: Array | float) -> tuple[Array, Array]:
    """s and −∂s/∂p, kept meaningful as v → 0.

    Near exact recovery a sign tells nothing unless p is within √v of zero. When hardly any row is,
    GAMP would forget all it has learnt, so v is widened until a few rows count.
    """
    v = at_least_rounding(v, p)
    while True:
        s, curvature = channel.score(y, p, v)
        shares = abs(curvature * v)
        enough = shares.sum() > min(_FEWEST_ROWS, len(y) / 4) * max(shares.max(), 1e-16)
        if enough or not np.mean(v) < 1e-3 * np.mean(p**2):
            return s, curvature
        v = 4 * v


def at_least_rounding(v: Array | float, p: Array) -> Array:
    """A variance so far below z's own size would leave only rounding error in the output step."""
    return np.maximum(v, 1e-12 * np.mean(p**2 + v) + 1e-150)
