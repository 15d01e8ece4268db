"""Runs one visitor's experiments in the background. The newest input always wins."""

import logging
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, Protocol

from ampviz.ui import budget
from ampviz.ui.controls import Settings
from ampviz.ui.page import Call, Page
from ampviz.ui.scene import Scene

SECONDS_BETWEEN_FRAMES = 0.1
BLINK_SECONDS = 0.008

# All visitors share three lanes, so a first frame never waits behind a sweep or a heavy run.
_FIRST_FRAMES = ThreadPoolExecutor(2, "first-frame")
_FILLING_IN = ThreadPoolExecutor(1, "filling-in")
_HEAVY = ThreadPoolExecutor(1, "heavy")

logger = logging.getLogger(__name__)


class Audience(Protocol):
    def show(self, scene: Scene, finished: bool) -> None: ...
    def report(self, phase: str, message: str = "") -> None: ...
    def has_left(self) -> bool: ...


class _Unwanted(Exception):
    pass


class Runner:
    """Inputs are numbered by turn. `turn` and `settings` are those of the input being answered."""

    def __init__(self, page: Page, settings: Settings, audience: Audience) -> None:
        self.turn, self.settings = 0, settings
        self._page, self._audience = page, audience
        self._newest_turn, self._stopped = 0, False
        self._finished: tuple[Call, Any] | None = None
        self._inputs = ThreadPoolExecutor(1, "visitor")  # one at a time, so frames stay in order

    def submit(self, values: Settings, turn: int) -> None:
        self._newest_turn, self._stopped = turn, False
        self._inputs.submit(self._answer, values, turn)

    def stop(self) -> None:
        self._stopped = True

    def _unwanted(self) -> bool:
        return self._stopped or self.turn != self._newest_turn or self._audience.has_left()

    def _answer(self, values: Settings, turn: int) -> None:
        if turn != self._newest_turn:
            return
        self.turn = turn
        try:
            self.settings = self._page.parse(values)
            self._run(self._page.call(self.settings))
        except _Unwanted:
            if turn == self._newest_turn:
                self._audience.report("stopped", "Stopped before the end.")
        except ValueError as error:
            self._audience.report("refused", f"This cannot run: {error}")
        except Exception as error:
            logger.exception("The %s page failed", self._page.slug)
            self._audience.report("failed", f"The run failed: {error}")

    def _run(self, call: Call) -> None:
        if self._finished is not None and _same(call, self._finished[0]):
            self._audience.show(Scene.of(self._page, self.settings, self._finished[1]), True)
            return
        megabytes = self._page.megabytes(self.settings)
        heavy = megabytes >= budget.HEAVY_MEGABYTES
        first, later = (_HEAVY, _HEAVY) if heavy else (_FIRST_FRAMES, _FILLING_IN)
        with budget.admitted(megabytes, self._queued):
            results = call()
            # The first frame is always made, so that the picture follows a slider being dragged.
            scene, finished = first.submit(self._first_scene, results).result(), False
            while not finished and not self._unwanted():
                step = later.submit(self._advance, results, scene)
                # A frame that is outdated within a blink would only flicker.
                if wait([step], BLINK_SECONDS).not_done:
                    self._audience.show(scene, False)
                scene, finished = step.result()
        self._audience.show(scene, finished)
        if not finished:
            raise _Unwanted
        self._finished = call, scene.result

    def _queued(self, ahead: int) -> None:
        if self._unwanted():
            raise _Unwanted
        runs = "1 heavy run" if ahead == 1 else f"{ahead} heavy runs"
        self._audience.report("queued", f"Waiting for memory, behind {runs}.")

    def _first_scene(self, results: Iterator[Any]) -> Scene:
        return Scene.of(self._page, self.settings, next(results))

    def _advance(self, results: Iterator[Any], scene: Scene) -> tuple[Scene, bool]:
        """Take results for the time of one frame. Return the newest, and whether it is the last."""
        deadline = time.perf_counter() + SECONDS_BETWEEN_FRAMES
        newest, finished = scene.result, False
        while not finished and time.perf_counter() < deadline and not self._unwanted():
            try:
                newest = next(results)
            except StopIteration:
                finished = True
        if newest is not scene.result:
            scene = Scene.of(self._page, self.settings, newest)
        return scene, finished


def _same(one: Call, other: Call) -> bool:
    return one.func is other.func and one.keywords == other.keywords
