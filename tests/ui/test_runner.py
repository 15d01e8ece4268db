"""The runner, with small made-up experiments and an audience that takes notes."""

import asyncio
import threading
import time
from functools import partial

from ampviz.ui import budget
from ampviz.ui.controls import Slider
from ampviz.ui.page import Frame, Page
from ampviz.ui.runner import Runner


class Audience:
    def __init__(self, run=None, **declared):
        controls = [Slider("x", "x", 0, 0, 100), Slider("zoom", "zoom", 0, 0, 9)]
        page = Page(
            slug="test",
            equations=(),
            notes="",
            controls=controls,
            presets=(),
            figures=(),
            plan=lambda settings: partial(run, x=settings["x"]),
            draw=lambda result, settings: Frame(f"{result} at {settings['zoom']}", {}),
            **declared,
        )
        self.runner = Runner(page, page.defaults, self)
        self.shown, self.phase, self.message, self.gone = [], None, "", False

    def show(self, scene, finished):
        self.shown.append(scene.frame.sentence)
        self.phase = "done" if finished else "running"

    def report(self, phase, message=""):
        self.phase, self.message = phase, message

    def has_left(self):
        return self.gone

    def set(self, **values):
        self.phase = None
        self.runner.submit(values)
        return self

    async def until(self, phase):
        async with asyncio.timeout(20):
            while self.phase != phase:
                await asyncio.sleep(0.002)


def endless(x):
    while True:
        time.sleep(0.002)
        yield x


def scenario(test):
    return lambda: asyncio.run(test())


@scenario
async def test_the_newest_input_wins_even_if_older_ones_are_slower():
    def run(x):
        time.sleep(0.05 if x < 20 else 0)
        yield x

    audience = Audience(run)
    for x in range(21):
        audience.set(x=x)
        await asyncio.sleep(0.001)
    await audience.until("done")
    values = [int(sentence.split()[0]) for sentence in audience.shown]
    assert values[-1] == 20 and values == sorted(values) and len(values) < 21


@scenario
async def test_work_stops_on_new_input_on_request_and_on_leaving():
    audience = Audience(endless)
    await audience.set(x=1).until("running")
    audience.set(x=2)
    while "2 at 0" not in audience.shown:
        await audience.until("running")
        await asyncio.sleep(0.01)
    audience.runner.stop()
    await audience.until("stopped")
    await audience.set(x=3).until("running")
    audience.gone = True
    await audience.until("stopped")


@scenario
async def test_a_setting_that_only_affects_drawing_reuses_the_result():
    runs = []

    def run(x):
        runs.append(x)
        yield x

    audience = Audience(run)
    await audience.set(x=5).until("done")
    await audience.set(x=5, zoom=3).until("done")
    assert runs == [5] and audience.shown[-1] == "5 at 3"


@scenario
async def test_errors_become_messages_and_the_page_lives_on():
    def run(x):
        if x == 1:
            raise ValueError("x is too lonely")
        yield 12 // x

    audience = Audience(run)
    await audience.set(x=1).until("refused")
    assert "too lonely" in audience.message
    await audience.set(x=10**12).until("refused")
    assert "x must be between" in audience.message
    await audience.set(x=0).until("failed")
    await audience.set(x=4).until("done")
    assert audience.shown == ["3 at 0"]


@scenario
async def test_heavy_runs_queue_for_memory_and_light_ones_pass_them():
    release = threading.Event()

    def stuck(x):
        release.wait(20)
        yield x

    heavy = {"megabytes": lambda settings: 0.6 * budget.BUDGET_MEGABYTES}
    first, second = Audience(stuck, **heavy).set(), Audience(stuck, **heavy).set()
    await second.until("queued")
    assert "1 heavy run" in second.message
    await Audience(lambda x: iter([x])).set().until("done")
    assert first.shown == []
    release.set()
    await second.until("done")
