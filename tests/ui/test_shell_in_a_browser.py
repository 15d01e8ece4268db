"""What all pages share, tried on one of them."""

from urllib.parse import quote

import pytest

from ampviz.ui import catalogue

MARKUP = "<img src=x onerror=alert(1)>"
PLOTS = "Object.fromEntries(Bokeh.index.roots.map(({model}) => [model.name, model]))"
GLYPH = f"{PLOTS}.overlap.renderers[1].glyph"


def test_the_front_page_leads_to_every_page(visit):
    cards = visit("").page.locator("a.card")
    links = [card.get_attribute("href") for card in cards.all()]
    assert links == [f"?page={slug}" for slug in catalogue.ENTRIES]


@pytest.mark.parametrize("query", ["page=bbp&n=1000000000000&lam=nan", "page=bbp&lam=", "page="])
def test_a_bad_link_gets_a_message_and_stays_text(visit, query):
    tab = visit(query + quote(MARKUP))
    assert MARKUP in " ".join(tab.page.get_by_role("alert").all_inner_texts())
    assert tab.page.locator("img[src=x]").count() == 0


def test_the_outlier_stays_in_view(visit):
    tab = visit("page=bbp&lam=0.5").press("lam", "End").settle()
    [outlier] = tab.plotted()["spectrum/top eigenvalue"]["x"]
    end = tab.page.evaluate(f"{PLOTS}.spectrum.x_range.end")
    assert 5 < outlier < end


def test_a_quick_drag_ends_on_the_last_value(visit):
    tab = visit("page=bbp&n=5000")
    for _ in range(20):
        tab.press("lam")
    assert tab.settle().plotted()["overlap/this matrix"]["x"] == [2.5]


def test_a_copied_link_reproduces_the_picture_and_visitors_stay_apart(visit):
    tab = visit("page=bbp&seed=7", permissions=["clipboard-read"])
    tab.click("Small n blurs the transition").settle().press("lam").settle().click("Copy link")
    link = tab.page.evaluate("navigator.clipboard.readText()")
    other, mine = visit(link.partition("?")[2]), tab.plotted()
    assert other.plotted() == mine
    assert other.press("lam").settle().plotted() != mine == tab.plotted()


def test_copy_as_python_runs_and_figures_download(visit):
    tab, namespace = visit("page=bbp&lam=2.13&seed=4"), {}
    with tab.page.expect_download() as download:
        tab.click("Save spectrum as SVG")
    assert download.value.suggested_filename == "bbp-spectrum.svg"
    assert "semicircle" in download.value.path().read_text()
    exec(tab.click("Copy as Python").page.locator("textarea").input_value(), namespace)
    assert tab.plotted()["spectrum/top eigenvalue"]["x"] == [namespace["result"].top_eigenvalue]


def test_lecture_mode_enlarges_hides_the_prose_and_follows_links(visit):
    def sizes(tab):
        title = tab.page.locator("h1").bounding_box()["height"]
        return title, tab.page.evaluate(f"{GLYPH}.line_width.value ?? {GLYPH}.line_width")

    plain, lecture = visit("page=bbp"), visit("page=bbp&lecture=1&theme=dark")
    assert all(
        large > 1.2 * small for small, large in zip(sizes(plain), sizes(lecture), strict=True)
    )
    assert plain.page.locator(".notes").is_visible() and lecture.page.locator(".notes").is_hidden()
    assert lecture.page.locator("a.brand").get_attribute("href") == "?theme=dark&lecture=1"


def test_a_phone_needs_no_sideways_scrolling(visit):
    tab = visit("page=bbp", viewport={"width": 360, "height": 740})
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 360
