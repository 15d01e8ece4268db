"""The served dashboard: build only the page that a visitor's link asks for."""

from collections.abc import Callable
from pathlib import Path

import panel as pn
from bokeh.document import Document
from panel.io.resources import parse_template

from ampviz.ui import catalogue, sharing
from ampviz.ui.surface import WEB, Surface, render
from ampviz.ui.visit import Visit

_DOCUMENT = parse_template((WEB / "document.html").read_text(encoding="utf-8"))


def serve_visitor() -> None:
    query = {
        key: values[-1].decode(errors="replace") for key, values in pn.state.session_args.items()
    }
    try:
        page = catalogue.load(query["page"]) if query.get("page") else None
        complaints = []
    except ValueError as error:
        page, complaints = None, [sharing.ignored(error)]
    if page is None:
        _publish(_front_page(complaints), "ampviz")
        return
    settings, complaints = sharing.read_link(page, query)
    visit = Visit(page, settings, served=True, complaints=complaints, has_left=_departure())
    _publish(visit.surface, f"{catalogue.ENTRIES[page.slug].topic} · ampviz")
    visit.runner.submit(settings)


def _front_page(complaints: list[str]) -> Surface:
    pictures = {
        path.stem: path.read_text("utf-8") for path in Path(WEB, "thumbnails").glob("*.svg")
    }
    markup = render("front.html", complaints=complaints, pictures=pictures, served=True, entry=None)
    return Surface(markup=markup, served=True, sizing_mode="stretch_width", margin=0)


def _publish(surface: Surface, title: str) -> None:
    template = pn.Template(_DOCUMENT)
    template.add_panel("surface", surface)
    template.servable(title=title, location=False)


def _departure() -> Callable[[], bool]:
    """Bokeh notices a closed tab up to half a minute late, so look at the connection itself."""
    document = pn.state.curdoc
    assert isinstance(document, Document)
    context, connected = document.session_context, False

    def has_left() -> bool:
        nonlocal connected
        session = getattr(context, "session", None)
        if session is None:
            return False
        connected = connected or session.connection_count > 0
        return session.destroyed or (connected and session.connection_count == 0)

    return has_left
