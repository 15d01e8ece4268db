"""One person's view of one page: it takes her input, and shows her the runner's frames."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ampviz.ui import catalogue, sharing
from ampviz.ui.controls import Choice, Settings
from ampviz.ui.page import Page
from ampviz.ui.plots import live
from ampviz.ui.runner import Runner
from ampviz.ui.scene import Scene
from ampviz.ui.surface import Surface, render

# The option that stands for a student's own prior, denoiser or channel.
OWN = "own"


class Connection:
    """The way to a notebook's browser. The server's has more to do."""

    served = False

    def post(self, update: Callable[[], object]) -> None:
        """Make a change that the browser will see. Any thread may call this."""
        update()

    def is_closed(self) -> bool:
        return False


class Visit:
    def __init__(
        self, page: Page, settings: Settings, connection: Connection, complaints: Sequence[str] = ()
    ) -> None:
        self.page, self.has_left, self._post = page, connection.is_closed, connection.post
        served = connection.served
        self.scene: Scene | None = None
        self.runner = Runner(page, settings, self)
        self._values = dict(settings)
        self._turn, self._listening = 0, not served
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
        plots = {figure.name: live.empty_plot(figure) for figure in page.figures}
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
        self.surface.status = self._status("running")

    def start(self) -> None:
        """Call once the browser has the page: a frame sent any earlier could be lost."""
        self._listening = True
        self.runner.submit(self._values, self._turn)

    def show(self, scene: Scene, finished: bool) -> None:
        changes = {} if scene is self.scene else {"scene": scene.message()}
        self.scene = scene
        status = self._status("done" if finished else "running")
        self._post(partial(self.surface.param.update, status=status, **changes))

    def report(self, phase: str, message: str = "") -> None:
        self._post(partial(self.surface.param.update, status=self._status(phase, message)))

    def _status(self, phase: str, message: str = "") -> dict[str, Any]:
        return {
            "phase": phase,
            "message": message,
            "turn": self.runner.turn,
            "link": sharing.write_link(self.page, self.runner.settings),
            "python": sharing.write_python(self.page, self.runner.settings),
            "idle": [c.name for c in self.page.controls if not c.applies(self.runner.settings)],
        }

    def _receive(self, event: Any) -> None:
        match event.data:
            case {"set": dict(values), "turn": int(turn)}:
                values |= {name: own for name, own in self._own.items() if values.get(name) == OWN}
                self._values, self._turn = self._values | values, turn
                if self._listening:
                    self.runner.submit(self._values, turn)
            case {"stop": True}:
                self.runner.stop()
            case {"download": str(name)} if self.scene is not None:
                threading.Thread(target=self._send_file, args=(self.scene, name)).start()

    def _send_file(self, scene: Scene, name: str) -> None:
        self._post(partial(self.surface.offer, f"{self.page.slug}-{name}", scene.file(name)))
