"""Learning the weights α and variances τ while CL-AMP runs."""

import numpy as np

from ampviz.arrays import Array
from ampviz.clustering.output_steps import Belief, term_moments
from ampviz.clustering.problem import Problem


def gauss_newton(problem: Problem, belief: Belief) -> tuple[Array, Array]:
    """A tenth of a Gauss–Newton step on Σ_m |y_m − E y_m|²/Var y_m, with Σα = 1."""
    mean, variance, _ = term_moments(problem, belief)
    scale = 1 / np.sqrt(variance.sum(axis=0) + problem.noise)
    mean = mean * scale
    count = len(mean)
    jacobian = np.vstack([mean, mean * (problem.g2 / -2)]).view(scale.dtype)
    error = (problem.y * scale - mean.sum(axis=0)).view(scale.dtype)
    hessian, gradient = (jacobian @ jacobian.T).astype(float), (jacobian @ error).astype(float)
    centring = np.eye(count) - 1 / count
    pull = np.kron(np.diag([4.0, 40.0]), centring)
    current = np.append(np.log(belief.weights), belief.variances)
    total = np.append(belief.weights, np.zeros(count))
    hessian += pull + np.eye(2 * count) + 1e3 * np.trace(hessian) * np.outer(total, total)
    step = 0.1 * np.linalg.solve(hessian, gradient - pull @ current).clip(-2, 2)
    weights = belief.weights * np.exp(step[:count])
    return weights / weights.sum(), (belief.variances + step[count:]).clip(0, 2)
