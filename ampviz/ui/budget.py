"""Heavy runs share one memory budget, first come first served."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

HEAVY_MEGABYTES = 50  # lighter runs never wait
BUDGET_MEGABYTES = 1500  # for each server process

_line: dict[object, float] = {}


@contextmanager
def admitted(megabytes: float, report: Callable[[int], None]) -> Iterator[None]:
    """Wait until this run and all before it fit. Meanwhile `report` hears how many are ahead."""
    ticket = object()
    _line[ticket] = megabytes
    try:
        while megabytes >= HEAVY_MEGABYTES and (ahead := _blocking(ticket)):
            report(ahead)
            time.sleep(0.1)
        yield
    finally:
        del _line[ticket]


def _blocking(ticket: object) -> int:
    line = _line.copy()
    earlier = list(line.values())[: list(line).index(ticket)]
    heavy = [megabytes for megabytes in earlier if megabytes >= HEAVY_MEGABYTES]
    return len(heavy) if sum(heavy) + line[ticket] > BUDGET_MEGABYTES else 0
