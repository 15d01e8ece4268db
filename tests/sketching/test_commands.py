import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from ampviz import Sketch
from ampviz.cli import main
from ampviz.experiments.mixtures import sse
from ampviz.tables import source


@pytest.fixture
def data(blobs, tmp_path, monkeypatch):
    """A table sorted by cluster, whole and in two parts, in the working folder."""
    monkeypatch.chdir(tmp_path)
    rows, labels, centres = blobs(1800, 3, spread=30)
    frame = pd.DataFrame(rows[np.argsort(labels)].round(4), columns=["x", "y", "z"])
    frame.assign(town="Ulm").to_csv("all.csv")
    frame[:400].to_csv("first.csv", index=False)
    frame[400:][["z", "x", "y"]].to_parquet("second.parquet")
    return frame, np.sort(labels), centres


@pytest.fixture
def run(capsys):
    def command(line, status=0):
        assert main(line.split()) == status, capsys.readouterr().err
        return capsys.readouterr()

    return command


def assert_good(printed, data):
    frame, _, centres = data
    centroids = pd.read_csv(io.StringIO(printed))
    assert list(centroids) == list(frame)
    assert sse(frame.to_numpy(), centroids.to_numpy()) < 1.02 * sse(frame.to_numpy(), centres)


def test_cluster_prints_centroids_says_what_it_used_and_writes_labels(data, run, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_ENTRIES", 1000)  # the first chunk holds only one cluster
    out, err = run("cluster all.csv -k 3 --seed 1 --labels labels.csv")
    assert_good(out, data)
    assert "Using 3 of 5 columns: 'x', 'y', 'z'" in err and "(text): 'town'" in err
    assert "explained" in err
    labels = pd.read_csv("labels.csv")["cluster"]
    assert adjusted_rand_score(labels, data[1]) == 1
    means = data[0].groupby(labels).mean()
    np.testing.assert_allclose(pd.read_csv(io.StringIO(out)), means, atol=0.2)


def test_every_format_gives_the_same_centroids(data, run):
    frame = data[0]
    frame.to_csv("german.tsv", sep="\t", decimal=",", encoding="utf-8-sig", index=False)
    frame.to_parquet("all.parquet")
    np.save("all.npy", frame.to_numpy())
    run("sketch all.csv -k 3 -o all.sketch")
    files = ["all.csv", "german.tsv", "all.parquet", "all.npy", "all.sketch"]
    assert len({run(f"cluster {name} -k 3").out.partition("\n")[2] for name in files}) == 1


def test_parts_sketched_apart_merge_to_the_whole(data, run, assert_same_sketch):
    run("sketch all.csv -k 3 --scale 25 -o all.sketch")
    run("sketch first.csv -k 3 --scale 25 -o first.sketch")
    run("sketch second.parquet --like first.sketch -o second.sketch")
    run("merge first.sketch second.sketch -o merged.sketch")
    run("merge first.sketch second.parquet -o added.sketch")
    for name in ("merged.sketch", "added.sketch"):
        assert_same_sketch(Sketch.load(name), Sketch.load("all.sketch"))
    run("cluster merged.sketch -k 3 -o centroids.csv --labels labels.csv --labels-for all.csv")
    assert_good(Path("centroids.csv").read_text(), data)
    assert adjusted_rand_score(pd.read_csv("labels.csv")["cluster"], data[1]) == 1
    assert_good(run("cluster first.csv second.parquet -k 3").out, data)


def test_frequencies_from_an_untypical_part_are_caught(data, run):
    run("sketch first.csv -o first.sketch")
    assert "again with --scale" in run("merge first.sketch second.parquet -o both.sketch").err
    assert "sketch it again with scale" in run("cluster both.sketch -k 3", status=1).err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("cluster all.csv -k 3 --labels all.csv", "is an input"),
        ("cluster all.csv -k 3 -o link.csv", "is an input"),
        ("sketch first.csv --like a.sketch -o ./a.sketch", "is an input"),
        ("cluster all.csv -k 3 -o new.csv --labels new.csv", "same file"),
        ("cluster all.csv link.csv -k 3", "given twice"),
        ("merge a.sketch b.sketch -o kept", "different frequencies"),
        ("merge all.csv -o kept", "none of the files is a sketch"),
        ("sketch bad.csv -o kept", "bad.csv: data row 3, column 'y' is missing"),
        ("cluster a.sketch -k 2 --labels kept --labels-for bad.csv", "data row 3"),
        ("cluster a.sketch -k 2 --labels kept", "--labels-for"),
        ("cluster first.csv -k 401 -o kept", "above the number of rows"),
        ("cluster cut.sketch -k 2", "damaged"),
        ("cluster all.csv -k 0", "-k must be"),
        ("cluster absent.csv -k 2", "no such file"),
        ("sketch all.csv -o absent/a.sketch", "folder is missing"),
    ],
)
def test_a_failure_is_one_line_and_changes_no_file(data, run, line, cause):
    os.link("all.csv", "link.csv")
    Path("kept").write_text("earlier work")
    Path("bad.csv").write_text("x,y,z\n1,5,3\n4,5,6\n7,,9\n")
    for seed, name in enumerate(["a.sketch", "b.sketch"]):
        Sketch.of(data[0], 2, seed=seed).save(name)
    Path("cut.sketch").write_bytes(Path("a.sketch").read_bytes()[:2000])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    out, err = run(line, status=1)
    assert not out and cause in err.splitlines()[-1]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_terminal_gets_a_progress_bar(data, run, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "Sketching:" in run("sketch all.csv -o all.sketch").err


def test_the_program_runs_in_a_process_of_its_own(data):
    command = [sys.executable, "-m", "ampviz", "cluster", "all.csv", "-k", "3", "--seed", "0"]
    assert_good(subprocess.run(command, capture_output=True, text=True, check=True).stdout, data)


def test_cluster_reads_the_file_again_when_its_sketch_was_too_short(run, tmp_path):
    np.save(tmp_path / "many.npy", make_blobs(3000, n_features=100, centers=20, random_state=0)[0])
    said = run(f"cluster {tmp_path / 'many.npy'} -k 4").err
    assert "3,840 complex numbers.\nThe sketch is explained" in said
