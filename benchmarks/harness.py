"""What every benchmark shares: a row of the table, and ways to measure time and memory."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One measurement. `target` is the least acceptable `peer_seconds / seconds`."""

    case: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    target: float | None = None
    megabytes: float | None = None
    note: str = ""

    @property
    def speedup(self) -> float | None:
        return None if self.peer_seconds is None else self.peer_seconds / self.seconds

    @property
    def missed(self) -> bool:
        return bool(self.target and self.speedup and self.speedup < self.target)


def best_time(job: Callable[[], object], repeats: int = 3) -> float:
    """The least wall time of several calls, which leaves out imports and compiling."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes(job: Callable[[], object]) -> float:
    """The most memory that Python and NumPy hold at once during a call."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()
