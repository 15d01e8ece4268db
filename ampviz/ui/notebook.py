"""The dashboard's pages, shown in a notebook."""

import os
from functools import cached_property
from typing import Any

import panel as pn

from ampviz.ui import catalogue
from ampviz.ui.scene import Scene
from ampviz.ui.visit import Connection, Visit


class LivePage:
    """Displays as a page with working controls. `result` is the run at its first settings."""

    def __init__(self, slug: str, values: dict[str, object]) -> None:
        self._page = catalogue.load(slug)
        self.settings = self._page.parse(values)

    @cached_property
    def _scene(self) -> Scene:
        return Scene.finished(self._page, **self.settings)

    @property
    def result(self) -> Any:
        return self._scene.result

    def __panel__(self) -> pn.viewable.Viewable:
        visit = Visit(self._page, self.settings, Connection())
        visit.show(self._scene, finished=True)
        return visit.surface

    def _ipython_display_(self) -> None:
        from IPython.display import display

        # Otherwise newer Panel probes Jupyter at a path that is wrong on a hub, and complains.
        os.environ.setdefault("PANEL_NOTEBOOK_RESOURCES", "cdn")
        # Inline, so that it works offline; with every page, so that any cell can be run first.
        pn.extension(inline=True)
        display(self.__panel__())


def page(name: str, /, **settings: object) -> LivePage:
    """One of the dashboard's pages, for a notebook. Settings have the names they have in links.

    Where a page offers a choice of prior, denoiser or channel, pass your own object instead.

    >>> page("bbp", lam=2.0).settings["lam"]
    2.0
    """
    return LivePage(name, settings)
