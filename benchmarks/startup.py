"""From a new process to the first plot, and to the first use of the engine."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

from benchmarks.harness import Row, best_time
from tests import driving

NAMES = ("simulate_rank_one", "rank_one_limits", "simulate_glm", "glm_limits", "SketchedKMeans")


def first_plot(browser: Any, command: list[Any], path: str) -> float:
    tab, start = driving.Tab(browser), time.perf_counter()
    with driving.serving(command) as server:
        tab.page.goto(server.url + path)
        tab.page.wait_for_selector("canvas")
        seconds = time.perf_counter() - start
    tab.close()
    return seconds


def measure() -> Iterator[Row]:
    for name in NAMES:
        command = [sys.executable, "-c", f"from ampviz import {name}"]
        seconds = best_time(partial(subprocess.run, command, check=True))
        yield Row(f"`python -c 'from ampviz import {name}'`", seconds)
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "ampviz", "notebooks", folder]
        yield Row("`ampviz notebooks`", best_time(partial(subprocess.check_output, command), 1))
    one_plot = [*driving.PANEL_SERVE, driving.ROOT / "benchmarks/peers/one_plot.py"]
    with driving.chromium() as browser:
        peer = min(first_plot(browser, one_plot, "/one_plot") for _ in range(3))
        for slug in ("onsager", "rank-one", "glm", "sketching"):
            path = f"/apps?page={slug}"
            seconds = min(first_plot(browser, driving.AMPVIZ_SERVE, path) for _ in range(3))
            case = f"`ampviz serve` to the first plot of `{slug}`"
            yield Row(case, seconds, "one-plot Panel app", peer, target=1 / 1.5)
