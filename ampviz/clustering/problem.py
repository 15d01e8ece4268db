"""A sketch as the decoders work on it, and the Gaussian mixture they fit to it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ampviz.arrays import Array
from ampviz.clustering.moments import Moments

# Up to this many entries of W, double precision costs no time.
_SMALL = 1000


@dataclass(frozen=True)
class Mixture:
    """Σ_k α_k N(c_k, τ_k I): centroids (K × N), weights α and variances τ."""

    centroids: Array
    weights: Array
    variances: Array

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, which: Array | slice) -> "Mixture":
        return Mixture(self.centroids[which], self.weights[which], self.variances[which])

    def __add__(self, other: "Mixture") -> "Mixture":
        return Mixture(
            np.vstack([self.centroids, other.centroids]),
            np.append(self.weights, other.weights),
            np.append(self.variances, other.variances),
        )


@dataclass(frozen=True)
class Problem:
    """The sketch y in units where the data has σ² = 1, with frequencies w_m = g_m a_m.

    Arrays over clusters and frequencies are K × M, so that NumPy's inner loops are long.
    """

    y: Array
    frequencies: Array
    noise: Array  # the variance of each y_m
    spreads: Array  # the variance of each coordinate

    @classmethod
    def of(cls, moments: Moments, unit: float) -> "Problem":
        small = moments.frequencies.size <= _SMALL
        real, pair = (np.float64, np.complex128) if small else (np.float32, np.complex64)
        rounding = 1e-8 if small else 1e-5
        return cls(
            np.asarray(moments.values, pair),
            np.asarray(moments.frequencies * unit, real),
            np.asarray(moments.noise_variances + rounding**2, real),
            np.asarray(moments.variances / unit**2, float),
        )

    @cached_property
    def g2(self) -> Array:
        return np.einsum("mn,mn->m", self.frequencies, self.frequencies)

    @cached_property
    def g(self) -> Array:
        return np.sqrt(self.g2)

    def cast(self, values: Array) -> Array:
        """Small arrays are kept in double precision, and must not drag large ones up to it."""
        return values.astype(self.frequencies.dtype, copy=False)

    def phases(self, centroids: Array) -> Array:
        """w_mᵀ c_k."""
        return self.cast(centroids) @ self.frequencies.T

    def decay(self, variances: Array) -> Array:
        """exp(−g_m² τ_k/2), kept clear of subnormal numbers, which are very slow."""
        return np.exp(np.maximum(self.cast(variances / -2)[:, None] * self.g2, -18))

    def atoms(self, phases: Array, variances: Array) -> Array:
        """exp(j θ_km − g_m² τ_k/2), the sketch of each cluster alone."""
        decay = self.decay(variances)
        atoms = np.empty(phases.shape, self.y.dtype)
        atoms.real, atoms.imag = decay * np.cos(phases), decay * np.sin(phases)
        return atoms

    def sketch(self, mixture: Mixture) -> Array:
        atoms = self.atoms(self.phases(mixture.centroids), mixture.variances)
        return self.cast(mixture.weights) @ atoms
