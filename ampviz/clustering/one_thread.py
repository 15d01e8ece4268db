"""Keep BLAS on one thread while decoding.

Threads change the order of sums, and a search for the best of many local minima can turn that
last bit into other clusters. The decoders' products are also too small to gain from threads.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

# The limit holds for the whole process, so the first decoder in sets it and the last out lifts it.
_lock, _limit, _holders = threading.Lock(), ExitStack(), 0


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_thread() -> Iterator[None]:
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_blas().limit(limits=1))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()
