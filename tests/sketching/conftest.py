import numpy as np
import pytest


@pytest.fixture
def blobs():
    """Rows of K unit Gaussians, their labels, and their centres."""

    def draw(count, n_features, n_clusters=3, spread=8.0, seed=0):
        rng = np.random.default_rng(seed)
        centres = spread * rng.standard_normal((n_clusters, n_features))
        labels = rng.integers(n_clusters, size=count)
        return centres[labels] + rng.standard_normal((count, n_features)), labels, centres

    return draw


@pytest.fixture
def assert_same_sketch():
    def check(a, b):
        assert a.frequencies == b.frequencies
        assert a.weight == pytest.approx(b.weight) and a.count == pytest.approx(b.count)
        np.testing.assert_allclose(a.mean, b.mean, rtol=0, atol=1e-6 * a.scale)
        np.testing.assert_allclose(a.variances, b.variances, rtol=1e-5)
        np.testing.assert_allclose(a.values_about(b.mean), b.values, rtol=0, atol=3e-6)

    return check
