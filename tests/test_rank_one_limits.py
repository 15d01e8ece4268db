import numpy as np
import pytest
from scipy import optimize, special

import ampviz as av
from ampviz import priors
from ampviz.theory.potential import fixed_points, potential

G = np.linspace(-12, 12, 6001)
WEIGHTS = special.softmax(-(G**2) / 2)


def two_point_by_brute_force(eps, gamma):
    """mmse and mutual information, from the definitions, on an even grid."""
    atoms, masses = np.array([-eps, 1 - eps]) / np.sqrt(eps * (1 - eps)), np.array([1 - eps, eps])
    mmse = information = 0
    for atom, mass in zip(atoms, masses, strict=True):
        logits = np.log(masses) - (gamma**0.5 * (atom - atoms) + G[:, None]) ** 2 / 2
        evidence = np.logaddexp(*logits.T)
        mmse += mass * WEIGHTS @ (np.exp(logits - evidence[:, None]) @ atoms - atom) ** 2
        information += mass * WEIGHTS @ (-(G**2) / 2 - evidence)
    return mmse, information


@pytest.mark.parametrize(
    ("eps", "spinodal", "bayes"), [(0.05, 0.76202, 0.77463), (0.01, 0.42818, 0.44477)]
)
def test_two_point_thresholds_match_reference_values(eps, spinodal, bayes):
    found = av.rank_one_thresholds(priors.two_point(eps))
    assert (found.spinodal, found.bayes, found.amp) == pytest.approx((spinodal, bayes, 1), abs=2e-5)


def test_the_transition_is_first_order_below_eps_0_211325():
    assert av.rank_one_thresholds(priors.two_point(0.211)).first_order
    assert not av.rank_one_thresholds(priors.two_point(0.2115)).first_order


@pytest.mark.parametrize("eps", [0.001, 0.05, 0.4])
@pytest.mark.parametrize("lam", [0.1, 0.17, 0.18, 0.77, 0.78, 1.1, 2.0, 10.0])
def test_limits_match_plain_iteration_and_a_brute_force_potential(eps, lam):
    def settle(gamma):
        for _ in range(500):
            old, gamma = gamma, lam**2 * max(1 - two_point_by_brute_force(eps, gamma)[0], 0)
            if abs(gamma - old) < 1e-8:
                break
        return gamma

    def psi(gamma):
        information = two_point_by_brute_force(eps, gamma)[1]
        return lam**2 / 4 + gamma**2 / (4 * lam**2) - gamma / 2 + information

    low, high = settle(1e-5), settle(lam**2)
    best, prior = min(low, high, key=psi), priors.two_point(eps)
    found = av.rank_one_limits(prior, lam)
    assert (found.amp, found.bayes) == pytest.approx((low / lam**2, best / lam**2), abs=1e-4)
    assert found.matrix_mmse == pytest.approx(1 - (best / lam**2) ** 2, abs=2e-4)
    assert potential(prior, lam, high) == pytest.approx(psi(high), abs=1e-4)


def test_for_a_gaussian_prior_nothing_beats_the_eigenvector():
    lam = np.array([[0, 0.5, 1], [1.01, 10, 1e9]])
    found, expected = av.rank_one_limits(priors.gaussian(), lam), 1 - np.maximum(lam, 1) ** -2
    for overlaps in (found.spectral, found.amp, found.bayes):
        assert overlaps == pytest.approx(expected, abs=2e-5)


def test_a_second_moment_only_rescales_lambda():
    lam = np.linspace(0, 3, 31) + 0.013
    unit = av.rank_one_limits(priors.sparse(0.1), lam)
    small = av.rank_one_limits(priors.bernoulli_gaussian(0.1), 10 * lam)
    for name in ("spectral", "amp", "bayes"):
        assert getattr(small, name) == pytest.approx(getattr(unit, name), abs=1e-9)
    assert small.matrix_mmse == pytest.approx(unit.matrix_mmse / 100)


def test_the_algorithmic_threshold_of_a_rare_positive_signal_tends_to_one_over_root_e():
    assert av.rank_one_thresholds(priors.non_negative(1e-4)).amp == pytest.approx(0.6065, abs=1e-3)
    assert av.rank_one_thresholds(priors.non_negative(0.3)).amp is None
    assert av.rank_one_limits(priors.non_negative(0.3), 0).amp == pytest.approx(0.3)


def test_every_fixed_point_is_found_with_its_stability():
    points = fixed_points(priors.two_point(0.05), 0.8)
    assert [point.stable for point in points] == [True, False, True]
    for point, bracket in zip(points[1:], [(0.01, 0.2), (0.2, 1)], strict=True):
        root = optimize.brentq(
            lambda gamma: 0.64 * (1 - two_point_by_brute_force(0.05, gamma)[0]) - gamma, *bracket
        )
        assert point.gamma == pytest.approx(root, abs=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_limits_are_ordered_and_agree_with_the_fixed_points_for_any_mixture(seed):
    rng = np.random.default_rng(seed)
    weights, means = rng.dirichlet([0.5, 0.5, 3]), rng.normal(0, 2, 3)
    means -= (weights @ means) * (seed % 2)
    prior = priors.GaussianMixture(weights, means, rng.exponential(0.2, 3) * (rng.random(3) < 0.5))
    lam = np.linspace(0.03, 4, 60) / prior.second_moment
    found = av.rank_one_limits(prior, lam)
    assert (found.spectral <= found.amp + 2e-5).all() and (found.amp <= found.bayes).all()
    assert (np.diff(found.amp) >= 0).all() and (np.diff(found.bayes) >= 0).all()
    for one, bayes in zip(lam[::6], found.bayes[::6], strict=True):
        best = min(fixed_points(prior, one), key=lambda point: point.potential)
        assert best.stable and best.overlap == pytest.approx(bayes, abs=1e-6)


def test_sample_and_posterior_are_enough_for_the_thresholds():
    class Own(priors.Prior):
        sample = staticmethod(priors.two_point(0.05).sample)
        posterior = staticmethod(priors.two_point(0.05).posterior)

    found = av.rank_one_thresholds(Own())
    assert (found.spinodal, found.bayes, found.amp) == pytest.approx(
        (0.76202, 0.77463, 1), abs=1e-4
    )


@pytest.mark.parametrize("lam", [-1, np.nan, [1, np.inf], "x"])
def test_a_bad_lambda_is_named(lam):
    with pytest.raises(ValueError, match="lam"):
        av.rank_one_limits(priors.gaussian(), lam)
