"""What a decoder returns, and how well it accounts for the sketch."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ampviz.arrays import Array
from ampviz.display import Displayed
from ampviz.driver import Status

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A right model leaves a residual of about the sampling noise. This allows for chance.
EXPLAINED_RATIO = 1.5


@dataclass(frozen=True, repr=False)
class Fit(Displayed):
    """K clusters decoded from a sketch.

    centroids: K × N, relative to the mean of the data.
    weights, variances: each cluster's share of the rows, and its variance per coordinate.
    sketch, fitted: the M values given, and those of the fitted mixture.
    residual, noise: root mean squares of `sketch − fitted`, and of the error from sampling rows.
    components: the Gaussians in the fitted mixture. The default decoder may use more or fewer
        than K, and then groups them into K clusters.
    iterations: the steps taken so far, over all attempts.
    status: "max_iter" until the decoder has settled.
    """

    centroids: Array
    weights: Array
    variances: Array
    sketch: Array
    fitted: Array
    residual: float
    noise: float
    components: int
    iterations: int
    status: Status

    @property
    def explained(self) -> bool:
        """Whether sampling noise accounts for what the fit leaves over."""
        return self.residual <= EXPLAINED_RATIO * self.noise

    def summary(self) -> str:
        if self.status == Status.DIVERGED:
            return f"The decoder diverged at step {self.iterations}."
        model = f"{self.components} Gaussian{'s' * (self.components != 1)}"
        figures = f"residual {self.residual:.2g}, sampling noise {self.noise:.2g}"
        if self.explained:
            return f"The sketch is explained by {model} ({figures})."
        return (
            f"The sketch is not explained by {model} ({figures}): the data is no such mixture, "
            "or the sketch is too short."
        )

    def plot(self, axes: "Axes") -> None:
        given, fitted = (np.append(y.real, y.imag) for y in (self.sketch, self.fitted))
        ends = [given.min(), given.max()]
        axes.plot(ends, ends, color="grey", label="perfect fit")
        axes.plot(given, fitted, ".", markersize=3, label="real and imaginary parts")
        axes.set(xlabel="sketch", ylabel="fitted sketch")
