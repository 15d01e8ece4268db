"""One person's view of one page: it takes her input, and shows her the runner's frames."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

import panel as pn

from ampviz.ui import catalogue, sharing
from ampviz.ui.controls import Choice, Settings
from ampviz.ui.page import Page
from ampviz.ui.plots import live
from ampviz.ui.runner import Runner
from ampviz.ui.scene import Scene
from ampviz.ui.surface import Surface, render

# The option that stands for a student's own prior, denoiser or channel.
OWN = "own"


class Visit:
    def __init__(
        self,
        page: Page,
        settings: Settings,
        served: bool,
        complaints: Sequence[str] = (),
        has_left: Callable[[], bool] = lambda: False,
    ) -> None:
        self.page, self.has_left = page, has_left
        self.scene: Scene | None = None
        self.runner = Runner(page, settings, self)
        self._values = dict(settings)
        self._turn = 0  # counts her inputs, so that the browser can tell a late answer
        self._own = {
            control.name: settings[control.name]
            for control in page.controls
            if isinstance(control, Choice) and not sharing.is_plain(settings[control.name])
        }
        markup = render(
            "page.html",
            page=page,
            entry=catalogue.ENTRIES[page.slug],
            own={name: type(value).__name__ for name, value in self._own.items()},
            complaints=complaints,
            served=served,
        )
        plots = [pn.pane.Bokeh(live.new_plot(figure)) for figure in page.figures]
        values = {name: value for name, value in settings.items() if sharing.is_plain(value)}
        values |= dict.fromkeys(self._own, OWN)
        self.surface = Surface(
            markup=markup,
            plots=plots,
            values=values,
            served=served,
            sizing_mode="stretch_width",
            margin=0,
        )
        self.surface.on_msg(self._receive)
        self.report("running")

    def show(self, scene: Scene, finished: bool) -> None:
        changes = {} if scene is self.scene else {"scene": scene.message()}
        self.scene = scene
        self.surface.param.update(status=self._status("done" if finished else "running"), **changes)

    def report(self, phase: str, message: str = "") -> None:
        self.surface.status = self._status(phase, message)

    def _status(self, phase: str, message: str = "") -> dict[str, Any]:
        return {
            "phase": phase,
            "message": message,
            "turn": self._turn,
            "link": sharing.write_link(self.page, self.runner.settings),
            "python": sharing.write_python(self.page, self.runner.settings),
            "idle": [c.name for c in self.page.controls if not c.applies(self.runner.settings)],
        }

    def _receive(self, event: Any) -> None:
        match event.data:
            case {"set": dict(values), "turn": int(turn)}:
                self._set(values, turn)
            case {"stop": True}:
                self.runner.stop()
            case {"download": str(name)}:
                self._download = asyncio.ensure_future(self._send_file(name))

    def _set(self, values: dict[str, Any], turn: int) -> None:
        values |= {name: part for name, part in self._own.items() if values.get(name) == OWN}
        self._values, self._turn = self._values | values, turn
        self.runner.submit(self._values)

    async def _send_file(self, name: str) -> None:
        if self.scene is not None:
            content = await asyncio.to_thread(self.scene.file, name)
            self.surface.offer(f"{self.page.slug}-{name}", content)
