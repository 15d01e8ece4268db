"""Runs one visitor's experiments off the event loop. The newest input always wins."""

import asyncio
import contextvars
import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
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
    def __init__(self, page: Page, settings: Settings, audience: Audience) -> None:
        self.settings = settings
        self._page, self._audience = page, audience
        self._waiting: Settings | None = None
        self._stopped = False
        self._task: asyncio.Task[None] | None = None
        self._finished: tuple[Call, Any] | None = None

    def submit(self, values: Settings) -> None:
        self._waiting, self._stopped = values, False
        if self._task is None or self._task.done():
            # Outside the visitor's context, Panel takes the document's lock for each update.
            self._task = asyncio.get_running_loop().create_task(
                self._work(), context=contextvars.Context()
            )

    def stop(self) -> None:
        self._stopped = True

    def _unwanted(self) -> bool:
        return self._stopped or self._waiting is not None or self._audience.has_left()

    def _report(self, phase: str, message: str = "") -> None:
        if self._waiting is None:
            self._audience.report(phase, message)

    def _show(self, scene: Scene, finished: bool) -> None:
        self._audience.show(scene, finished and self._waiting is None)

    async def _work(self) -> None:
        while self._waiting is not None:
            values, self._waiting = self._waiting, None
            try:
                self.settings = self._page.parse(values)
                await self._run(self.settings)
            except _Unwanted:
                self._report("stopped", "Stopped before the end.")
            except ValueError as error:
                self._report("refused", f"This cannot run: {error}")
            except Exception as error:
                logger.exception("The %s page failed", self._page.slug)
                self._report("failed", f"The run failed: {error}")

    async def _run(self, settings: Settings) -> None:
        call = self._page.call(settings)
        if self._finished is not None and _same(call, self._finished[0]):
            scene = await _on(_FIRST_FRAMES, Scene.of, self._page, settings, self._finished[1])
            self._show(scene, finished=True)
            return
        megabytes = self._page.megabytes(settings)
        heavy = megabytes >= budget.HEAVY_MEGABYTES
        async with budget.admitted(megabytes, self._queued):
            results = call()
            first, later = (_HEAVY, _HEAVY) if heavy else (_FIRST_FRAMES, _FILLING_IN)
            scene, finished = await _on(first, self._advance, results, settings, 0)
            while not finished and not self._unwanted():
                step = _on(later, self._advance, results, settings, SECONDS_BETWEEN_FRAMES)
                # A frame that is outdated within a blink would only flicker.
                await asyncio.wait([step], timeout=BLINK_SECONDS)
                if not step.done():
                    self._show(scene, finished=False)
                newer, finished = await step
                scene = newer or scene
        self._show(scene, finished)
        if not finished:
            raise _Unwanted
        self._finished = call, scene.result

    def _queued(self, ahead: int) -> None:
        if self._unwanted():
            raise _Unwanted
        runs = "1 heavy run" if ahead == 1 else f"{ahead} heavy runs"
        self._report("queued", f"Waiting for memory, behind {runs}.")

    def _advance(
        self, results: Iterator[Any], settings: Settings, patience: float
    ) -> tuple[Scene | None, bool]:
        """Take results for `patience` seconds. Return the newest, and whether it was the last."""
        # A first frame is always made, so that the picture follows a slider while it is dragged.
        if patience and self._unwanted():
            return None, False
        deadline, newest, finished = time.perf_counter() + patience, [], True
        for result in results:
            newest = [result]
            if time.perf_counter() >= deadline or self._unwanted():
                finished = False
                break
        return (Scene.of(self._page, settings, newest[0]) if newest else None), finished


def _same(one: Call, other: Call) -> bool:
    return one.func is other.func and one.keywords == other.keywords


def _on(lane: ThreadPoolExecutor, job: Callable[..., Any], *args: Any) -> "asyncio.Future[Any]":
    return asyncio.get_running_loop().run_in_executor(lane, job, *args)
