"""How many frequencies to draw, and how long they should be."""

import numpy as np

from ampviz import validation
from ampviz.arrays import Array

LEAST_ROOM = 10  # clusters


def default_sketch_size(n_clusters: int, n_features: int) -> int:
    """M = 1.25 K (N + 2), rounded up to a multiple of 128.

    K counts as at least 10, since a sketch must hold the clusters there are, not those asked for.
    Up to 1280, where length costs little, M is 6 K (N + 2): real data is no mixture of K Gaussians.

    >>> default_sketch_size(10, 100), default_sketch_size(3, 100), default_sketch_size(3, 2)
    (1280, 1280, 256)
    """
    n_clusters = max(validation.integer("n_clusters", n_clusters), LEAST_ROOM)
    unknowns = n_clusters * (validation.integer("n_features", n_features) + 2)
    size = max(1.25 * unknowns, min(1280, 6 * unknowns))
    return 128 * int(np.ceil(size / 128))


def talk_radii(size: int, variances: Array, rng: np.random.Generator) -> Array:
    """The talk's lengths g = R/σ, with R's density ∝ √(R² + R⁴/4) exp(−R²/2).

    `variances` has one entry for each coordinate of the data, and σ² is their mean.

    >>> round(float(talk_radii(100_000, np.full(3, 4.0), np.random.default_rng(0)).mean()), 1)
    0.7
    """
    levels = rng.random(validation.integer("size", size))
    edges = np.linspace(0, 7, 701)
    middles = (edges[1:] + edges[:-1]) / 2
    mass = np.cumsum(np.sqrt(middles**2 + middles**4 / 4) * np.exp(-(middles**2) / 2))
    return np.interp(levels, np.append(0, mass / mass[-1]), edges) / np.sqrt(
        _total(variances) / len(variances)
    )


def draw_radii(size: int, variances: Array, n_clusters: int, rng: np.random.Generator) -> Array:
    """The default lengths: the talk's, with a share of them stretched.

    If the data fills d dimensions, K clusters lie about σ/K^(1/d) apart. For small d the talk's
    frequencies are too short to tell them apart, so more are stretched, and further.
    """
    radii = talk_radii(size, variances, rng)
    # Longer frequencies show K separate clusters above the one Gaussian that they add up to.
    radii *= max(1, validation.integer("n_clusters", n_clusters) / 10) ** 0.17
    flatness = float(np.sum(np.square(variances / _total(variances))))  # 1/d
    longest = 4 * n_clusters**flatness
    stretched = rng.random(len(radii)) < np.clip(5 * flatness, 0.05, 0.7)
    return radii * longest ** (stretched * rng.random(len(radii)))


def _total(variances: Array) -> float:
    """Identical rows have no scale, and are given σ = 1."""
    variances = validation.finite_array("variances", variances, ndim=1)
    return float(variances.sum(dtype=float)) or float(len(variances))
