"""Tell a long experiment when to report, so that it stays cancellable without flooding a page."""

import time


class Pace:
    def __init__(self, seconds: float = 0.1) -> None:
        self._seconds, self._last = seconds, time.monotonic()

    def due(self) -> bool:
        """True at most once in each interval."""
        now = time.monotonic()
        if now - self._last < self._seconds:
            return False
        self._last = now
        return True
