"""One sparse signal and one matrix, recovered four ways, beside the phase diagram."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from ampviz import channels, designs, priors, validation
from ampviz.amp import lasso
from ampviz.amp.damped_gamp import damped_gamp
from ampviz.amp.gamp import gamp
from ampviz.amp.own_data import Model
from ampviz.arrays import Array, streams
from ampviz.driver import Driver, Status
from ampviz.experiments import sensing_diagram as diagram
from ampviz.experiments.pacing import Pace
from ampviz.theory import lasso as lasso_theory
from ampviz.theory.glm_evolution import bayes_evolution

BAYES, SOFT, FISTA, ISTA, DAMPED = "Bayes AMP", "soft-threshold AMP", "FISTA", "ISTA", "damped GAMP"
MAX_SIZE, MAX_ITERATIONS = 5000, 500

# ISTA and FISTA crawl when the penalty is small, so they may also try these shares of ‖Aᵀy‖∞.
_LARGER_PENALTIES = np.array([0.003, 0.02, 0.1])


@dataclass(frozen=True)
class Attempt:
    """The last estimate, and ‖x̂ − x‖²/d for the start and each step."""

    estimate: Array
    mse: Array
    status: Status


@dataclass(frozen=True)
class Result:
    """`predicted` and `attempts` are by method. `outcomes` has the diagram's finished columns."""

    truth: Array
    predicted: dict[str, Array]
    attempts: dict[str, Attempt] = field(default_factory=dict)
    lines: dict[str, tuple[Array, Array]] = field(default_factory=dict)
    outcomes: tuple[Array, ...] = ()
    progress: float = 0.0


def run(
    alpha: float = 0.4,
    rho: float = 0.1,
    noise: float = 0.005,
    matrix: str = "gaussian",
    flaw: float = 0.8,
    d: int = 1000,
    iterations: int = 40,
    seed: int = 0,
) -> Iterator[Result]:
    """x has exactly ρ·d non-zeros, drawn from N(0, 1), and y = A x + N(0, noise²).

    >>> bayes = next(run(noise=0.0)).attempts[BAYES]
    >>> bool(bayes.mse[-1] < 1e-9)
    True
    """
    d = validation.integer("d", d, 10, MAX_SIZE)
    n = max(round(validation.number("alpha", alpha, 0.001, 1) * d), 2)
    k = max(round(validation.number("rho", rho, 0.001, 1) * d), 1)
    noise_var = validation.number("noise", noise, 0, 100) ** 2
    iterations = validation.integer("iterations", iterations, 1, MAX_ITERATIONS)
    prior, channel, alpha = priors.bernoulli_gaussian(k / d), channels.linear(noise_var), n / d
    threshold = float(lasso_theory.minimax_threshold(min(alpha, 0.95)))

    for_signal, for_matrix, for_noise, for_norm = streams(seed, 4)
    x = for_signal.standard_normal(d) * (for_signal.permutation(d) < k)
    A = designs.draw(matrix, n, d, for_matrix, flaw)
    y = channel.sample(A @ x, for_noise)
    evolutions = {
        BAYES: bayes_evolution(prior, channel, alpha),
        SOFT: lasso_theory.soft_threshold_evolution(prior, noise_var, alpha, threshold),
    }
    predicted = {
        name: np.fromiter(errors, float, iterations) for name, errors in evolutions.items()
    }
    result, pace = Result(x, predicted), Pace()

    def attempt(name: str, estimates: Iterator[Array]) -> Iterator[Result]:
        """Add this run to the result, unless the same method has already done better."""
        nonlocal result
        driver, mse, last = Driver(estimates, lambda x: x, iterations, stop_early=False), [], x
        for last in driver:
            mse.append(np.mean((last - x) ** 2))
            if pace.due():
                yield result
        if name not in result.attempts or mse[-1] < result.attempts[name].mse[-1]:
            attempts = result.attempts | {name: Attempt(last, np.array(mse), driver.status)}
            result = replace(result, attempts=attempts, progress=result.progress + 0.05)

    yield from attempt(BAYES, (state.estimate for state in gamp(A, y, prior, channel)))
    yield from attempt(
        SOFT, (state.estimate for state in lasso.soft_threshold_amp(A, y, threshold))
    )

    # What is cached takes no time, and so joins the first picture instead of flickering in.
    blink = Pace(0.005)
    result = replace(result, lines={SOFT: diagram.l1_line(), BAYES: diagram.bayes_amp_line()})
    for ratio in diagram.CELLS:
        if blink.due():
            yield result
        column = diagram.column(ratio, matrix, flaw * (matrix not in designs.INDEPENDENT), seed)
        result = replace(
            result, outcomes=(*result.outcomes, column), progress=result.progress + 0.03
        )
    yield result

    calibrated = lasso_theory.lasso_limit(prior, noise_var, alpha, threshold=threshold).penalty
    penalties = np.unique(np.maximum(calibrated, _LARGER_PENALTIES * abs(A.T @ y).max()))
    step = 1 / lasso.squared_norm(A, for_norm)
    for penalty in penalties:
        yield from attempt(FISTA, lasso.fista(A, y, penalty, step))
        yield from attempt(ISTA, lasso.ista(A, y, penalty, 1.9 * step))
    if matrix not in designs.INDEPENDENT:
        start = np.zeros(d), np.full(d, prior.variance)
        fits = damped_gamp(A.entries, y, Model(prior, channel), *start, weight=1.0)
        yield from attempt(DAMPED, chain(start[:1], (fit.estimate for fit in fits)))
    yield replace(result, progress=1.0)
