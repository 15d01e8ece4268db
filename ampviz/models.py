"""Planted problems: a low-rank signal in noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ampviz.arrays import Array
from ampviz.matrices import Matrix


@dataclass(frozen=True)
class _Spiked:
    """left · rightᵀ + noise. The sum is never formed, so the noise may be lazy."""

    left: Array
    right: Array
    noise: Matrix

    @property
    def shape(self) -> tuple[int, ...]:
        return self.noise.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.noise.dtype

    @property
    def T(self) -> "_Spiked":
        return _Spiked(self.right, self.left, self.noise.T)

    def __matmul__(self, x: Array) -> Array:
        return self.noise @ x + np.dot(self.left, self.right.T @ x)


def spiked(u: Array, lam: ArrayLike, v: Array, noise: Matrix) -> Matrix:
    """A = Σᵢ (λᵢ/n) uᵢ vᵢᵀ + W, for u of shape (m,) or (m, k) and v of shape (n,) or (n, k).

    >>> ones = np.ones(4)
    >>> spiked(ones, 2.0, ones, np.zeros((4, 4))) @ ones
    array([2., 2., 2., 2.])
    """
    left, right = u.reshape(len(u), -1) * np.divide(lam, len(v)), v.reshape(len(v), -1)
    return _Spiked(left.astype(noise.dtype), right.astype(noise.dtype), noise)
