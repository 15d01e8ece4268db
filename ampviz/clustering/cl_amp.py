"""CL-AMP: one loop for the talk's output step and the full-covariance one."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from ampviz.arrays import Array
from ampviz.clustering.output_steps import Belief, full_covariance
from ampviz.clustering.problem import Mixture, Problem
from ampviz.clustering.tuning import gauss_newton


def cl_amp(problem: Problem, k: int, rng: np.random.Generator) -> Iterator[Mixture]:
    size, n = problem.frequencies.shape
    g = np.maximum(problem.g, 1e-12)
    c = rng.normal(size=(k, n)) * np.sqrt(problem.spreads) / 2
    weights, variances = np.full(k, 1 / k), np.full(k, 0.15)
    cov, s, precision, c_bar = np.eye(k), problem.cast(np.zeros((k, size))), np.zeros((k, k)), c
    for t in count():
        phases = problem.phases(c) - g * (problem.cast(cov) @ s)
        q = _calibrate(problem, Belief(phases, np.diag(cov), weights, variances))
        belief = Belief(phases, q, weights, variances)
        new = full_covariance(problem, belief)
        step = 0.3 if t else 1.0
        s = s + step * (new.s - s)
        precision = precision + step * (new.precision - precision)
        c_bar = c_bar + step * (c - c_bar)
        lam = size / n * precision
        values, vectors = np.linalg.eigh(lam)
        shrink = problem.spreads / (1 + np.outer(values, problem.spreads))
        c = vectors @ (shrink * (vectors.T @ (lam @ c_bar + (s / g) @ problem.frequencies)))
        cov = vectors * shrink.mean(axis=1) @ vectors.T
        if t >= 10:
            weights, variances = gauss_newton(problem, belief)
        yield Mixture(c, weights, variances)


def _calibrate(problem: Problem, belief: Belief) -> Array:
    terms = problem.cast(belief.weights)[:, None] * problem.atoms(belief.phases, belief.variances)
    power, q = np.abs(terms) ** 2, belief.q
    for _ in range(3):
        decay = problem.decay(q)
        error = np.sum(np.abs(problem.y - (terms * decay).sum(axis=0)) ** 2)
        q = np.minimum(1, q * error / (np.sum(power * (1 - decay**2)) + problem.noise.sum()))
    return q
