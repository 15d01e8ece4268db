"""How many frequencies to draw, and how long they should be."""

import numpy as np

from ampviz import validation
from ampviz.arrays import Array

_SMALLEST_SKETCH = 512


def default_sketch_size(n_clusters: int, n_features: int) -> int:
    """M = 1.25 K (N + 2), rounded up to a multiple of 128, and at least 512.

    >>> default_sketch_size(10, 100)
    1280
    """
    n_clusters = validation.integer("n_clusters", n_clusters)
    n_features = validation.integer("n_features", n_features)
    size = max(1.25 * n_clusters * (n_features + 2), 40 * n_clusters, _SMALLEST_SKETCH)
    return 128 * int(np.ceil(size / 128))


def talk_radii(size: int, variances: Array, rng: np.random.Generator) -> Array:
    """The talk's lengths g = R/σ, with R's density ∝ √(R² + R⁴/4) exp(−R²/2).

    `variances` has one entry for each coordinate of the data, and σ² is their mean.
    """
    return _talk_quantiles(rng.random(validation.integer("size", size))) / _deviation(variances)


def draw_radii(
    size: int, variances: Array, n_clusters: int, rng: np.random.Generator, headroom: float = 1.0
) -> Array:
    """The default lengths ‖w_m‖, in random order.

    `variances` has one entry for each coordinate, and may come from a sample of the rows. If the
    data may turn out wider than that, as a stream sorted by cluster does, `headroom` is the
    factor in standard deviation to allow for.
    """
    headroom = validation.number("headroom", headroom, low=1)
    return talk_radii(size, variances, rng) * headroom ** -rng.random(size)


def _deviation(variances: Array) -> float:
    """σ. Identical rows have no scale, and any will do for them."""
    return float(np.sqrt(validation.finite_array("variances", variances, ndim=1).mean())) or 1.0


def _talk_quantiles(levels: Array) -> Array:
    edges = np.linspace(0, 7, 701)
    middles = (edges[1:] + edges[:-1]) / 2
    mass = np.cumsum(np.sqrt(middles**2 + middles**4 / 4) * np.exp(-(middles**2) / 2))
    return np.interp(levels, np.append(0, mass / mass[-1]), edges)
