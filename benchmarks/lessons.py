"""Each lesson, solved, from a new kernel to its last page."""

import time
from collections.abc import Iterator

from nbclient import NotebookClient
from nbformat import v4

from ampviz.lessons import building
from benchmarks.harness import Row

# Linux reports the peak in kilobytes.
USAGE = """
import resource
usage = resource.getrusage(resource.RUSAGE_SELF)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)
"""


def measure() -> Iterator[Row]:
    for source in building.SOURCES:
        notebook, start = building.notebook(source, solutions=True), time.perf_counter()
        notebook.cells.append(v4.new_code_cell(USAGE))
        NotebookClient(notebook).execute()
        seconds = time.perf_counter() - start
        cpu, peak = map(float, notebook.cells[-1].outputs[0].text.split())
        yield Row(f"lesson `{source.stem}`", seconds, megabytes=peak, note=f"{cpu:.1f} s of CPU")
