"""From a sketch to K centroids."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from ampviz import validation
from ampviz.arrays import streams
from ampviz.clustering.cl_amp import cl_amp
from ampviz.clustering.fit import Fit
from ampviz.clustering.moments import Moments
from ampviz.clustering.problem import Problem
from ampviz.driver import Driver

DECODERS = ("default", "cl-amp", "talk", "cl-ompr")


def decode(moments: Moments, n_clusters: int, decoder: str = "default", seed: int = 0) -> Fit:
    """The last of `decode_steps`."""
    return deque(decode_steps(moments, n_clusters, decoder, seed), maxlen=1).pop()


def decode_steps(
    moments: Moments, n_clusters: int, decoder: str = "default", seed: int = 0
) -> Iterator[Fit]:
    """A fit of K clusters after every few iterations. The last is final."""
    n_clusters = validation.integer("n_clusters", n_clusters)
    validation.one_of("decoder", decoder, DECODERS)
    unit = float(np.sqrt(moments.variances.mean())) or 1.0
    problem = Problem.of(moments, unit)
    states = cl_amp(problem, n_clusters, streams(seed, 1)[0])
    driver = Driver(states, lambda mixture: mixture.centroids, limit=300)
    for mixture in driver:
        fitted = problem.sketch(mixture)
        yield Fit(
            mixture.centroids * unit,
            mixture.weights,
            mixture.variances * unit**2,
            moments.values,
            fitted,
            float(np.sqrt(np.mean(np.abs(problem.y - fitted) ** 2))),
            float(np.sqrt(problem.noise.mean())),
            len(mixture),
            driver.count,
            driver.status,
        )
