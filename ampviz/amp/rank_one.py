"""AMP for A = (λ/n) v vᵀ + W: how it reads μ and σ off its iterates, and its spectral start."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ampviz import denoisers, priors, validation
from ampviz.amp.lanczos import top_eigenpair
from ampviz.amp.symmetric import Gauge, Law, Start, recursion, root_mean_square
from ampviz.arrays import Array
from ampviz.denoisers import Denoiser
from ampviz.display import Displayed
from ampviz.driver import Driver, Status
from ampviz.palette import AMP
from ampviz.priors import Prior

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def gauge(prior: Prior, denoiser: Denoiser, lam: float) -> Gauge:
    """σ = ‖m‖/√n, and μ from ‖h‖²/n = μ² E[V²] + σ², which holds for any denoiser.

    At a low SNR that μ is mostly sampling error. The Bayes denoiser has E[V f] = E[f²] and so
    μ = λσ², which is sharper: it is used as far as the norms allow, within two standard errors.
    """
    is_bayes, power = denoiser == denoisers.Bayes(prior), prior.second_moment

    def estimate(h: Array, m: Array) -> Law:
        n, sigma = len(h), root_mean_square(m)
        if sigma == 0:
            return 0.0, 1.0
        snr = (root_mean_square(h) / sigma) ** 2 - 1
        if is_bayes:
            leeway = 2 * (2 / n) ** 0.5
            snr = min(max((lam * sigma) ** 2 * power, snr - leeway), snr + leeway)
        return sigma * (max(snr, 1 / n) / power) ** 0.5, sigma  # even a guess has SNR 1/n

    return estimate


def spike_strength(eigenvalue: ArrayLike) -> Array:
    """The λ · E[V²] that puts an outlier here, or 1 if the eigenvalue is in the bulk."""
    half = np.maximum(eigenvalue, 2.0) / 2
    return half + np.sqrt(half**2 - 1)


def spectral_start(eigenvalue: float, eigenvector: Array, prior: Prior) -> Start:
    """h⁰ is the top eigenvector, of norm √n. It depends on A, so the first step needs m⁻¹."""
    strength = float(spike_strength(eigenvalue))
    mu, sigma = ((1 - strength**-2) / prior.second_moment) ** 0.5, 1 / strength
    h = eigenvector * likelier_sign(prior, eigenvector * mu / sigma**2, (mu / sigma) ** 2)
    return Start(h, (mu, sigma), memory=h / strength)


def likelier_sign(prior: Prior, field: Array, precision: float) -> int:
    """A skewed prior tells h from −h. The posterior mean is the slope of an entry's evidence."""
    grid = np.linspace(0, float(np.abs(field).max()), 400)
    slope = prior.posterior(grid, precision)[0] + prior.posterior(-grid, precision)[0]
    log_ratio = np.cumsum(slope) - (slope + slope[0]) / 2
    return -1 if np.sign(field) @ np.interp(np.abs(field), grid, log_ratio) < 0 else 1


@dataclass(frozen=True, repr=False)
class RankOneEstimate(Displayed):
    """A ≈ noise_scale · ((lam/n) v vᵀ + W), with `estimate` for v.

    `outlier` says whether the top eigenvalue stands clear of the bulk. If it does not, `lam` is
    only about the largest value that could go unseen.
    """

    estimate: Array
    status: Status
    iterations: int
    lam: float
    noise_scale: float
    outlier: bool
    eigenvector: Array

    def summary(self) -> str:
        found = (
            f"λ is about {self.lam:.3g}"
            if self.outlier
            else "No eigenvalue stands clear of the bulk, so there may be no signal"
        )
        return f"{found}. Status after {self.iterations} iterations: {self.status}."

    def plot(self, axes: "Axes") -> None:
        axes.plot(self.eigenvector, self.estimate, ".", color=AMP, markersize=3)
        axes.set(xlabel="entry of the top eigenvector", ylabel="AMP's estimate")


def estimate_rank_one(
    A: ArrayLike,
    prior: Prior,
    denoiser: str | Denoiser = "bayes",
    iterations: int = 200,
    tolerance: float = 1e-4,
) -> RankOneEstimate:
    """Estimate v, of shape (n,), from a symmetric A = s · ((λ/n) v vᵀ + W) by AMP.

    λ and the noise scale s are read from A. The start is spectral. If the prior is symmetric,
    v and −v fit equally well.

    >>> rng = np.random.default_rng(0)
    >>> v, G = rng.choice([-1.0, 1.0], 500), rng.standard_normal((500, 500))
    >>> found = estimate_rank_one(3 * np.outer(v, v) / 500 + (G + G.T) / 1000**0.5,
    ...                           priors.rademacher())
    >>> str(found.status), round(found.lam), bool(abs(found.estimate @ v) > 490)
    ('converged', 3, True)
    """
    prior = priors.require(prior)
    denoise = denoisers.named(denoiser, prior)
    iterations = validation.integer("iterations", iterations)
    tolerance = validation.number("tolerance", tolerance, low=0)
    matrix, unit = _symmetric_copy(A)
    n = len(matrix)
    squares = np.vecdot(matrix, matrix).sum(dtype=float)
    if squares == 0:
        raise ValueError("A is a multiple of the identity, so it holds neither signal nor noise")
    top_value, eigenvector = top_eigenpair(matrix)

    # The other n − 1 eigenvalues are the noise: centre them, and scale them to variance 1.
    centre = -top_value / (n - 1)
    variance = (squares - top_value**2) / (n - 1) - centre**2
    scale = max(np.sqrt(max(variance, 0)), 1e-4 * top_value)
    matrix[np.diag_indices(n)] -= centre
    matrix /= matrix.dtype.type(scale)
    eigenvalue = (top_value - centre) / scale

    start = spectral_start(eigenvalue, eigenvector, prior)
    lam = float(spike_strength(eigenvalue)) / prior.second_moment
    states = recursion(matrix, denoise, gauge(prior, denoise, lam), start)
    driver = Driver(states, lambda state: state.m, iterations, tolerance)
    estimate = np.full(n, prior.mean)
    for state in driver:
        estimate = state.m.astype(float)
    # Pure noise passes this mark about once in a thousand (Tracy and Widom's law).
    outlier = bool(eigenvalue > 2 + 3.3 * n ** (-2 / 3))
    return RankOneEstimate(
        estimate, driver.status, driver.count, lam, float(scale * unit), outlier, start.h
    )


def _symmetric_copy(A: ArrayLike) -> tuple[Array, float]:
    """A over its largest entry, in float32 for speed, and that entry.

    A constant on the diagonal, as in a correlation matrix, only shifts the spectrum: it is removed.
    """
    matrix = validation.finite_array("A", A, ndim=2)
    n, columns = matrix.shape
    if n != columns or n < 2:
        raise ValueError(f"A must be square and at least 2 × 2, got shape {matrix.shape}")
    unit = float(max(matrix.max(), -matrix.min()))
    if unit == 0:
        raise ValueError("A is all zeros")
    diagonal = matrix.diagonal() / unit
    matrix = np.divide(matrix, unit, out=np.empty((n, n), np.float32))
    np.fill_diagonal(matrix, diagonal - diagonal.mean())
    for top in range(0, n, 64):
        gaps = np.abs(matrix[top : top + 64, top:] - matrix[top:, top : top + 64].T)
        if gaps.max() > 1e-5:
            i, j = np.add(np.unravel_index(gaps.argmax(), gaps.shape), top)
            raise ValueError(f"A must be symmetric, but A[{i}, {j}] differs from A[{j}, {i}]")
    return matrix, unit
