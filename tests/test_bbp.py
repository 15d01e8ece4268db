import numpy as np
import pytest
from scipy import integrate, stats

from ampviz.experiments import bbp, final
from ampviz.theory import spectrum


def dense_top_eigenpair(lam, n, rng):
    gaussian, signal = rng.standard_normal((n, n)), rng.choice([-1.0, 1.0], n)
    matrix = lam / n * np.outer(signal, signal) + (gaussian + gaussian.T) / np.sqrt(2 * n)
    values, vectors = np.linalg.eigh(matrix)
    return values[-1], (vectors[:, -1] @ signal) ** 2 / n


@pytest.mark.parametrize("lam", [0.5, 1.5])
def test_tridiagonal_and_dense_matrices_agree_in_law(lam):
    rng = np.random.default_rng(0)
    dense = np.array([dense_top_eigenpair(lam, 8, rng) for _ in range(1500)])
    quick = np.array([bbp.top_eigenpair(*bbp.spiked_tridiagonal(lam, 8, s)) for s in range(1500)])
    assert stats.ks_2samp(dense, quick).pvalue.min() > 0.01


@pytest.mark.parametrize("seed", range(5))
def test_histogram_counts_the_true_eigenvalues(seed):
    diagonal, beside = bbp.spiked_tridiagonal(seed, 150, seed)
    values = np.linalg.eigvalsh(np.diag(diagonal) + np.diag(beside, -1))
    edges, density = bbp.histogram(diagonal, beside, values[-1])
    assert density == pytest.approx(np.histogram(values, edges, density=True)[0])


def test_large_matrices_follow_the_limits():
    result = final(bbp.run(lam=2.0, n=5000))
    away = abs(bbp.SWEEP - 1) > 0.3
    eigenvalues, overlaps = result.sweep_eigenvalues.mean(0), result.sweep_overlaps.mean(0)
    assert eigenvalues == pytest.approx(spectrum.top_eigenvalue(bbp.SWEEP), abs=0.03)
    assert overlaps[away] == pytest.approx(spectrum.spectral_overlap(bbp.SWEEP)[away], abs=0.03)
    centres = result.edges[:-1] + bbp.BIN_WIDTH / 2
    assert result.density == pytest.approx(spectrum.semicircle(centres), abs=0.015)
    assert integrate.quad(spectrum.semicircle, -2, 2)[0] == pytest.approx(1)
