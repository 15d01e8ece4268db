import numpy as np
import pytest

from ampviz import channels, checks, denoisers, priors


def made_of(base, **methods):
    return type("Own", (base,), {name: staticmethod(f) for name, f in methods.items()})()


@pytest.mark.parametrize("eps", [0.001, 0.2])
@pytest.mark.parametrize("name", priors.NAMES)
def test_built_in_priors_and_their_denoisers_pass(name, eps):
    checks.check_prior(priors.named(name, eps))
    checks.check_denoiser(denoisers.Bayes(priors.named(name, eps)))


def test_built_in_denoisers_pass():
    checks.check_denoiser(denoisers.Linear())
    for name in denoisers.ABSTRACT_NAMES:
        checks.check_denoiser(denoisers.abstract(name, 2.5))


@pytest.mark.parametrize("noise_var", [0, 0.1])
@pytest.mark.parametrize("name", channels.NAMES)
def test_built_in_channels_pass(name, noise_var):
    checks.check_channel(channels.named(name, noise_var))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda h, mu, s: (np.tanh(h / s), 1 - np.tanh(h / s) ** 2), "slope of f is"),
        (lambda h, mu, s: (h * (abs(h) > s), 1.0 * (abs(h) > s)), "f jumps by 0.5"),
        (lambda h, mu, s: np.tanh(h), "two arrays"),
        (lambda h, mu, s: (np.where(h > 0, h, np.nan), h), "NaN"),
    ],
)
def test_a_wrong_denoiser_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        checks.check_denoiser(made_of(denoisers.Denoiser, __call__=call))


@pytest.mark.parametrize(
    ("posterior", "message"),
    [
        (priors.two_point(0.4).posterior, "different laws"),
        (lambda b, a: (np.tanh(2 * b), 1 - np.tanh(2 * b) ** 2), "slope of the mean is 2"),
        (lambda b, a: (np.tanh(b), np.sqrt(1 - np.tanh(b) ** 2)), "variance"),
        (lambda b, a: (np.tanh(b + 0 * float(a)), 1 - np.tanh(b) ** 2), "array of precisions"),
    ],
)
def test_a_wrong_prior_is_explained(posterior, message):
    prior = made_of(priors.Prior, sample=priors.rademacher().sample, posterior=posterior)
    with pytest.raises(ValueError, match=message):
        checks.check_prior(prior)


def test_a_students_channel_passes_until_it_is_wrong():
    right = {
        "sample": lambda z, rng: rng.laplace(z, 0.5),
        "log_likelihood": lambda y, z: -2 * abs(y - z),
    }
    checks.check_channel(made_of(channels.Channel, **right))
    for mistake, message in (
        ({"log_likelihood": lambda y, z: -1.5 * abs(y - z)}, "log_likelihood's chance"),
        ({"posterior": channels.linear(2.0).posterior}, r"E\[z \| y\]"),
    ):
        with pytest.raises(ValueError, match=message):
            checks.check_channel(made_of(channels.Channel, **right | mistake))
