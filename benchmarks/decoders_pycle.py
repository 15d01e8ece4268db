"""Every decoder against pycle at the talk's size. pycle takes minutes."""

from collections.abc import Iterator

from benchmarks.decoders import against_pycle
from benchmarks.harness import Row


def measure() -> Iterator[Row]:
    targets = {"default": 100, "cl-amp": 100, "talk": None, "cl-ompr": 5}
    yield from against_pycle(targets, k=10, n=100, ratio=2, count=1)
