"""Spectral MNIST at M = 2KN over ten splits: each method's SSE and test error.

The target is a median test error at most half that of k-means++, at whichever of its settings
errs least. Each time is for one split, scoring included.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from statistics import median

from ampviz.clustering.decode import DECODERS
from ampviz.experiments import mnist
from ampviz.experiments.contest import NAMES
from benchmarks.harness import Row

SPLITS, RATIO = 10, 2.0
RESTARTS = (1, 10)


def medians(score_of, seed: int) -> tuple[float, float, float, float]:
    """Time, SSE, test error, and test error with one centroid for each digit."""
    figures = []
    for split in range(SPLITS):
        start = time.perf_counter()
        score = score_of(split, seed)
        seconds = time.perf_counter() - start
        strict = replace(score, confusion=mnist.judge(score.centroids, split, seed, True)[1])
        figures.append((seconds, score.sse, score.error, strict.error))
    return tuple(map(median, zip(*figures, strict=True)))


def measure() -> Iterator[Row]:
    # Plain CL-AMP is near the target, so it is also run on further sets of splits.
    for seed, decoders in enumerate([DECODERS, *[["cl-amp"]] * 4]):
        rivals = {
            f"k-means++, n_init={restarts}": medians(partial(mnist.k_means_score, restarts), seed)
            for restarts in RESTARTS
        }
        least, least_strict = (min(rival[i] for rival in rivals.values()) for i in (2, 3))
        ours = {NAMES[d]: medians(partial(mnist.sketch_score, d, RATIO), seed) for d in decoders}
        for name, (seconds, sse, error, strict) in (rivals | ours).items():
            note = (
                f"SSE {sse:.3f}; error {error:.1%}, {error / least:.3f} of k-means++'s; "
                f"one digit each {strict:.1%}, {strict / least_strict:.3f}"
            )
            yield Row(f"{name}, seed {seed}", seconds, note=note)
