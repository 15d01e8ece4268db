"""Approximate Message Passing, run against its theory."""

from importlib import import_module
from typing import Any

# Each name is imported on first use, so that the engine never waits for Panel or scikit-learn.
_SUBMODULES = ("channels", "checks", "denoisers", "priors")
_HOMES = {
    "simulate_rank_one": "experiments.rank_one_trial",
    "simulate_rank_k": "experiments.rank_k_trial",
    "estimate_rank_one": "amp.rank_one",
    "rank_one_limits": "theory.rank_one_limits",
    "rank_one_thresholds": "theory.rank_one_limits",
    "simulate_glm": "experiments.glm_trial",
    "estimate_glm": "amp.estimate_glm",
    "glm_limits": "theory.glm_limits",
    "glm_thresholds": "theory.glm_limits",
    "glm_potential": "theory.glm_limits",
    "solve_lasso": "amp.solve_lasso",
    "lasso_limit": "theory.lasso",
    "donoho_tanner": "theory.lasso",
    "Sketch": "clustering.sketch",
    "SketchedKMeans": "clustering.estimator",
    "page": "ui.notebook",
}
__all__ = [*_SUBMODULES, *_HOMES]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"ampviz.{name}")
    if name in _HOMES:
        return getattr(import_module(f"ampviz.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'ampviz' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
