"""Controls and axes that several pages share."""

from ampviz import priors
from ampviz.ui.controls import Choice
from ampviz.ui.plots.figure import Axis

ITERATION = Axis("iteration t", integer=True)

PRIOR_LABELS = dict(
    zip(priors.NAMES, ("Gaussian", "±1", "two-point", "sparse", "non-negative"), strict=True)
)

NOISE = Choice(
    "noise",
    "Noise",
    "lazy",
    {
        "lazy": "GOE, drawn lazily",
        "gaussian": "GOE, dense",
        "rademacher": "±1, dense",
        "heavy-tailed": "heavy tails, dense",
    },
    folded=True,
)


def noise_megabytes(noise: str, n: int, products: int, itemsize: int) -> float:
    """A lazy matrix keeps two vectors for each product. A dense one is made beside a copy."""
    return 2 * itemsize * n * (products if noise == "lazy" else n) / 1e6
