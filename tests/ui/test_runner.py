"""The runner, with small made-up experiments and an audience that takes notes."""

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
        self.turn, self.shown, self.status, self.message, self.gone = 0, [], None, "", False

    def show(self, scene, finished):
        self.shown.append(scene.frame.sentence)
        self.report("done" if finished else "running")

    def report(self, phase, message=""):
        self.message, self.status = message, (self.runner.turn, phase)

    def has_left(self):
        return self.gone

    def set(self, **values):
        self.turn += 1
        self.runner.submit(values, self.turn)
        return self

    def until(self, phase):
        deadline = time.monotonic() + 20
        while self.status != (self.turn, phase):
            assert time.monotonic() < deadline, self.status
            time.sleep(0.002)


def endless(x):
    while True:
        time.sleep(0.002)
        yield x


def test_the_newest_input_wins_even_if_older_ones_are_slower():
    def run(x):
        time.sleep(0.05 if x < 20 else 0)
        yield x

    audience = Audience(run)
    for x in range(21):
        audience.set(x=x)
        time.sleep(0.001)
    audience.until("done")
    values = [int(sentence.split()[0]) for sentence in audience.shown]
    assert values[-1] == 20 and values == sorted(values) and len(values) < 21


def test_work_stops_on_new_input_on_request_and_on_leaving():
    audience = Audience(endless)
    audience.set(x=1).until("running")
    audience.set(x=2).until("running")
    assert audience.shown[-1] == "2 at 0"
    audience.runner.stop()
    audience.until("stopped")
    audience.set(x=3).until("running")
    audience.gone = True
    audience.until("stopped")


def test_a_setting_that_only_affects_drawing_reuses_the_result():
    runs = []

    def run(x):
        runs.append(x)
        yield x

    audience = Audience(run)
    audience.set(x=5).until("done")
    audience.set(x=5, zoom=3).until("done")
    assert runs == [5] and audience.shown[-1] == "5 at 3"


def test_errors_become_messages_and_the_page_lives_on():
    def run(x):
        if x == 1:
            raise ValueError("x is too lonely")
        yield 12 // x

    audience = Audience(run)
    audience.set(x=1).until("refused")
    assert "too lonely" in audience.message
    audience.set(x=10**12).until("refused")
    assert "x must be between" in audience.message
    audience.set(x=0).until("failed")
    audience.set(x=4).until("done")
    assert audience.shown == ["3 at 0"]


def test_heavy_runs_queue_for_memory_and_light_ones_pass_them():
    started, release = threading.Event(), threading.Event()

    def stuck(x):
        started.set()
        release.wait(20)
        yield x

    heavy = {"megabytes": lambda settings: 0.6 * budget.BUDGET_MEGABYTES}
    first = Audience(stuck, **heavy).set()
    started.wait(20)
    second = Audience(stuck, **heavy).set()
    second.until("queued")
    assert "1 heavy run" in second.message
    Audience(lambda x: iter([x])).set().until("done")
    assert first.shown == []
    release.set()
    second.until("done")
