import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_examples_run_and_find_the_clusters(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (DOCS / "clustering.md").read_text("utf-8") + (DOCS / "sketch-format.md").read_text(
        "utf-8"
    )
    names = {}
    for example in re.findall(r"```python\n(.*?)```", text, re.S):
        exec(example, names)
    names["entries"].close()
    assert names["sketch"].rows == len(names["X"])
    assert names["model"].inertia_ < 1.01 * names["X"].size  # each cluster has unit variance
