"""Heavy runs share one memory budget, first come first served."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

HEAVY_MEGABYTES = 50  # lighter runs never wait
BUDGET_MEGABYTES = 1500  # for each server process

_line: dict[object, float] = {}


@asynccontextmanager
async def admitted(megabytes: float, report: Callable[[int], None]) -> AsyncIterator[None]:
    """Wait until this run and all before it fit. Meanwhile `report` hears how many are ahead."""
    ticket = object()
    _line[ticket] = megabytes
    try:
        while megabytes >= HEAVY_MEGABYTES and (ahead := _blocking(ticket)):
            report(ahead)
            await asyncio.sleep(0.1)
        yield
    finally:
        del _line[ticket]


def _blocking(ticket: object) -> int:
    earlier = list(_line.values())[: list(_line).index(ticket)]
    heavy = [megabytes for megabytes in earlier if megabytes >= HEAVY_MEGABYTES]
    return len(heavy) if sum(heavy) + _line[ticket] > BUDGET_MEGABYTES else 0
