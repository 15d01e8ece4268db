import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from ampviz import SketchedKMeans
from ampviz.clustering import deferred, estimator
from ampviz.experiments.mixtures import sse, talk_mixture


@pytest.mark.filterwarnings("ignore::ampviz.clustering.estimator.UnexplainedSketchWarning")
@parametrize_with_checks([SketchedKMeans(2)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_talks_mixture_is_within_one_percent():
    rng = np.random.default_rng(0)
    mixture = talk_mixture(10, 100, rng)
    rows = mixture.sample(50_000, rng)[0]
    model = SketchedKMeans(10, random_state=0).fit(rows)
    assert model.inertia_ < 1.01 * sse(rows, mixture.centroids)
    assert model.decoded_.explained


def test_predict_transform_and_score_are_their_definitions_far_from_the_origin(blobs):
    rows, weights = blobs(2000, 4)[0] + 1.7e9, np.linspace(0, 2, 2000)
    model = SketchedKMeans(3, random_state=0).fit(rows, sample_weight=weights)
    distances = cdist(rows, model.cluster_centers_)
    np.testing.assert_allclose(model.transform(rows), distances, rtol=1e-6)
    assert np.array_equal(model.predict(rows), distances.argmin(axis=1))
    assert np.array_equal(model.labels_, distances.argmin(axis=1))
    assert model.inertia_ == pytest.approx(weights @ distances.min(axis=1) ** 2)
    assert model.score(rows) == pytest.approx(-np.sum(distances.min(axis=1) ** 2))


def test_a_pipeline_of_data_frames(blobs):
    rows, labels, _ = blobs(1500, 3, spread=30)
    frame = pd.DataFrame(rows * [1, 1e4, 1e-4], columns=["a", "b", "c"])
    pipeline = make_pipeline(StandardScaler(), SketchedKMeans(3, random_state=0))
    pipeline.set_output(transform="pandas").fit(frame)
    assert adjusted_rand_score(pipeline.predict(frame), labels) > 0.98
    assert list(pipeline.transform(frame)) == [f"sketchedkmeans{k}" for k in range(3)]
    assert pipeline[-1].sketch_.columns == ("a", "b", "c")
    with pytest.raises(ValueError, match="not numeric: town"):
        SketchedKMeans(3).fit(frame.assign(town="Ulm"))


@pytest.mark.parametrize(
    ("n_features", "n_clusters", "spread"), [(1, 2, 1000), (2, 5, 20), (2, 4, 3000), (40, 6, 100)]
)
def test_a_sorted_stream_is_as_good_as_a_shuffled_one(
    blobs, monkeypatch, n_features, n_clusters, spread
):
    # The sample is cut to a tenth of the stream, so that it really has to stand in.
    monkeypatch.setattr(estimator, "sample_capacity", lambda k, n: 400 * k)
    rows, labels, centres = blobs(4000 * n_clusters, n_features, n_clusters, spread, seed=1)
    for order in (np.arange(len(rows)), np.argsort(labels)):
        model = SketchedKMeans(n_clusters, random_state=0)
        for batch in np.array_split(rows[order], 40):
            model.partial_fit(batch)
        assert sse(rows, model.cluster_centers_) < 1.01 * sse(rows, centres)
        assert model.sketch_.rows == len(rows)
        np.testing.assert_allclose(model.sketch_.variances, rows.var(axis=0), rtol=1e-5)
    # The sorted stream owns up to its noise.
    sketch = model.sketch_
    error = sketch.values - sketch.empty(sketch.frequencies).update(rows).values
    assert sketch.count < len(rows) and np.sqrt(np.mean(np.abs(error) ** 2)) < 3 / sketch.count**0.5


def test_a_stream_of_single_rows_from_a_reused_buffer(blobs, assert_same_sketch):
    rows, labels, _ = blobs(400, 2)
    rows = 1e-9 * rows[np.argsort(labels)]
    model, buffer = SketchedKMeans(3, random_state=0), np.empty((1, 2))
    for row in rows:
        buffer[0] = row
        model.partial_fit(buffer)
    sketch = model.sketch_
    assert_same_sketch(sketch, sketch.empty(sketch.frequencies).update(rows))
    assert sketch.scale_mismatch <= 1.2 and not hasattr(model, "labels_")


def test_a_bad_batch_loses_nothing(blobs):
    rows = blobs(500, 2)[0]
    model = SketchedKMeans(3, random_state=0).fit(rows).partial_fit(rows)
    with pytest.raises(ValueError, match=r"X\[0, 1\] is NaN"):
        model.partial_fit([[0, np.nan]])
    assert model.sketch_.rows == 1000


def test_labels_that_wait_are_right_or_refused_and_never_saved_with_the_rows(blobs, monkeypatch):
    monkeypatch.setattr(deferred, "LABEL_AT_ONCE", 0)
    rows = blobs(5000, 30)[0]
    saved = pickle.dumps(SketchedKMeans(3, random_state=0).fit(rows))
    assert len(saved) < rows.nbytes / 10
    model = pickle.loads(saved)
    assert np.array_equal(model.labels_, model.predict(rows))
    model.fit(rows)
    rows *= 2
    with pytest.raises(ValueError, match="changed since fit"):
        _ = model.labels_


def test_data_with_more_clusters_than_asked_for_gets_a_longer_sketch():
    rows = make_blobs(5000, n_features=100, centers=20, random_state=0)[0]
    model = SketchedKMeans(10, random_state=0).fit(rows)
    assert model.sketch_.frequencies.size > 1280 and not model.decoded_.lost
    assert model.inertia_ < 1.05 * KMeans(10, n_init=1, random_state=0).fit(rows).inertia_


def test_a_sketch_that_is_not_explained_is_said_to_be(blobs):
    rows = blobs(20_000, 20, n_clusters=12)[0]
    with pytest.warns(estimator.UnexplainedSketchWarning, match="not explained"):
        model = SketchedKMeans(2, decoder="cl-amp", random_state=0).fit(rows)
    assert not model.decoded_.explained


@pytest.mark.parametrize(
    "settings",
    [
        {"n_clusters": 11},
        {"sketch_size": 0},
        {"decoder": "x"},
        {"threads": 0},
        {"random_state": -1},
    ],
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        SketchedKMeans(**{"n_clusters": 2, **settings}).fit(np.eye(10))
