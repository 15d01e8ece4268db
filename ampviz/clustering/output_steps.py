"""CL-AMP's output steps: what y_m says about z_m = C a_m, given the belief z_m ~ N(p_m, Q)."""

from dataclasses import dataclass

import numpy as np

from ampviz.arrays import Array
from ampviz.clustering.problem import Problem


@dataclass(frozen=True)
class Belief:
    """y_m = Σ_k β_km exp(j g_m z_km) with z_m ~ N(p_m, Q), and β_km = α_k exp(−g_m² τ_k/2).

    `phases` are θ = g p (K × M). `covariance` is Q, or its diagonal q if the rest is ignored.
    """

    phases: Array
    covariance: Array
    weights: Array
    variances: Array

    @property
    def q(self) -> Array:
        return self.covariance if self.covariance.ndim == 1 else np.diag(self.covariance)


@dataclass(frozen=True)
class Scores:
    """s = Q⁻¹(E[z | y] − p), K × M, and F, the mean over m of −∂s_m/∂p_m, K × K."""

    s: Array
    precision: Array


def term_moments(problem: Problem, belief: Belief) -> tuple[Array, Array, Array]:
    """The mean μ, variance E|t − μ|² and pseudo-variance E(t − μ)² of each term t of y."""
    weights = problem.cast(belief.weights)[:, None]
    mean = weights * problem.atoms(belief.phases, belief.variances + belief.q)
    lost = -np.expm1(problem.cast(-belief.q)[:, None] * problem.g2)
    return mean, (weights * problem.decay(belief.variances)) ** 2 * lost, -lost * mean**2


def full_covariance(problem: Problem, belief: Belief) -> Scores:
    """Treat y_m as a bivariate Gaussian: s_m = J_mᵀ Σ_m⁻¹ (y_m − E y_m), F = mean of J_mᵀ Σ_m⁻¹ J_m."""
    mean, variance, pseudo = term_moments(problem, belief)
    variance, pseudo = variance.sum(axis=0), pseudo.sum(axis=0)
    direct, mirror = _whitener(1.0001 * variance + problem.noise, pseudo)
    slope = mean * (1j * problem.g * direct) + mean.conj() * (-1j * problem.g * mirror)
    error = problem.y - mean.sum(axis=0)
    error = direct * error + mirror * error.conj()
    pairs = slope.view(problem.g.dtype)
    return Scores((slope * error.conj()).real, pairs @ pairs.T / len(error))


def _whitener(variance: Array, pseudo: Array) -> tuple[Array, Array]:
    """(a, b) such that a·e + b·ē has independent standard real and imaginary parts."""
    size = np.abs(pseudo)
    major, minor = np.sqrt(2 / (variance + size)), np.sqrt(2 / (variance - size))
    return (major + minor) / 2, (major - minor) / (2 * size + 1e-30) * pseudo
