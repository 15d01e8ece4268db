"""The served dashboard: build only the page that a visitor's link asks for."""

import threading
from functools import partial
from typing import Any

import panel as pn
from bokeh.io import curdoc
from panel.io.resources import parse_template

from ampviz.ui import catalogue, sharing
from ampviz.ui.surface import WEB, Surface, render
from ampviz.ui.visit import Visit

_DOCUMENT = parse_template((WEB / "document.html").read_text(encoding="utf-8"))
_building = (
    threading.Lock()
)  # Bokeh may build sessions in threads, and HoloViews is not safe in them


def dashboard() -> pn.Template:
    with _building:
        return _page_for_link()


def _page_for_link() -> pn.Template:
    query = {
        key: values[-1].decode(errors="replace") for key, values in pn.state.session_args.items()
    }
    try:
        page = catalogue.load(query["page"]) if query.get("page") else None
        complaints = []
    except ValueError as error:
        page, complaints = None, [sharing.ignored(error)]
    if page is None:
        return _document(_front_page(complaints), "ampviz")
    settings, complaints = sharing.read_link(page, query)
    has_left = partial(_has_left, curdoc().session_context)
    visit = Visit(page, settings, served=True, complaints=complaints, has_left=has_left)
    pn.state.onload(visit.start)
    return _document(visit.surface, f"{catalogue.ENTRIES[page.slug].topic} · ampviz")


def _front_page(complaints: list[str]) -> Surface:
    pictures = {path.stem: path.read_text("utf-8") for path in WEB.glob("thumbnails/*.svg")}
    markup = render("front.html", complaints=complaints, pictures=pictures, served=True, entry=None)
    return Surface(markup=markup, served=True, sizing_mode="stretch_width", margin=0)


def _document(surface: Surface, title: str) -> pn.Template:
    template = pn.Template(_DOCUMENT)
    template.add_panel("surface", surface)
    curdoc().title = title
    return template


def _has_left(context: Any) -> bool:
    """Bokeh ends a closed tab's session up to half a minute late, so look at the connection."""
    return context.session is None or context.session.connection_count == 0
