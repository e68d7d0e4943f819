"""onnxruntime agrees with `predict`."""

import json
from dataclasses import replace

import numpy as np
import onnx
import pandas as pd
import pytest
from scipy import sparse

from swarm_ray import select
from swarm_ray.config.learners import LEARNERS
from swarm_ray.data import read_new
from swarm_ray.learners import make_learner
from swarm_ray.learners.decision import Decision, FinalModel
from swarm_ray.learners.problem import Problem
from swarm_ray.tasks import Target
from tests.export.runtime import assert_agrees, run_onnx
from tests.samples import documents, mixed_columns

QUICK = {"assess": "none", "backend": "inline", "evaluations": 10}
EVERY_LEARNER = [
    (name, n_classes)
    for name, listing in LEARNERS.items()
    for task in listing.tasks
    if task != "survival"  # which its own tests export
    for n_classes in ((2, 3) if task == "classification" else (0,))
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def exported(path, frame, estimator, **settings):
    """A run that keeps every column."""
    n_features = len(frame.columns) - 1 - ("weight" in settings)
    task = "regression" if frame.y.dtype.kind == "f" else "classification"
    settings |= QUICK | {"min_features": n_features, "task": task}
    run = select(frame, target="y", estimator=estimator, **settings)
    assert len(run.selected) == n_features
    run.export(path)
    return run


def mixed(n_classes, seed=0):
    return pd.DataFrame(mixed_columns(n_classes, seed=seed))


@pytest.mark.parametrize(("name", "n_classes"), EVERY_LEARNER)
def test_every_learner_on_a_table(name, n_classes, path):
    assert_agrees(exported(path, mixed(n_classes), name), path, mixed(n_classes, seed=1))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("n_classes", [0, 3])
def test_neighbours_with_row_weights(metric, weights, n_classes, path):
    train = mixed(n_classes).assign(count=np.random.default_rng(0).uniform(1, 4, 200))
    run = exported(path, train, "knn", weight="count", knn={"metric": metric, "weights": weights})
    assert_agrees(run, path, mixed(n_classes, seed=1))


def test_a_neighbour_at_distance_zero_decides_alone(path):
    train = mixed(3).assign(year=np.arange(200) * 7 % 200 / 2, dose=np.arange(200.0) % 7)
    train = train.drop(columns="town")  # which a training row has out of fold
    exported(path, train, "knn", knn={"weights": "distance"})
    labels, probabilities = run_onnx(path, train)
    assert labels.tolist() == train.y.tolist() and (probabilities.max(axis=1) == 1).all()


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("svm", {"svm": {"kernel": "linear"}}),
        ("logistic", {"min_recall": 0.98}),
        ("linear-svm", {"min_recall": 0.98, "positive": "poor"}),
        ("knn", {"min_recall": 0.85}),  # the threshold is a share of votes that many rows have
        ("auto", {"scoring": "balanced_accuracy"}),
    ],
)
def test_kernels_thresholds_and_class_factors(name, settings, path):
    run, new = exported(path, mixed(2), name, **settings), mixed(2, seed=1)
    assert_agrees(run, path, new)
    likeliest = np.array(run.classes)[run.scores(new).argmax(axis=1)]
    assert name == "svm" or (run.predict(new) != likeliest).any()


@pytest.mark.parametrize(
    ("name", "n_classes", "knn"),
    [
        *((name, n_classes, {}) for name, n_classes in EVERY_LEARNER if n_classes != 2),
        ("knn", 3, {"weights": "distance"}),
        ("knn", 3, {"weights": "distance", "metric": "euclidean"}),
        ("knn", 0, {"weights": "distance", "metric": "manhattan"}),
    ],
)
def test_every_learner_on_sparse_rows_of_which_some_are_empty(name, n_classes, knn, path):
    rng = np.random.default_rng(0)
    values = (rng.normal(1, 1, (240, 6)) * (rng.random((240, 6)) < 0.7)).astype(np.float32)
    values[(values != 0).sum(axis=1) < 3] = 0  # rows of one value would be tied neighbours
    y = values[:160, 0] - values[:160, 1] + rng.normal(0, 0.3, 160)
    y, task = (np.digitize(y, [-0.5, 0.5]), "classification") if n_classes else (y, "regression")
    train, new = sparse.csr_matrix(values[:160]), sparse.csr_matrix(values[160:])
    run = select(train, y, estimator=name, task=task, knn=knn, min_features=6, **QUICK)
    run.export(path)
    assert not values[160:].any(axis=1).all()
    assert_agrees(run, path, new, dict(zip(run.selected, values[160:].T, strict=True)))


def test_text_starts_from_its_terms_and_other_columns_stay_raw(path):
    labels, texts = zip(*documents(200), strict=True)
    columns = {"text": texts, "y": labels}
    train, new = (mixed(2, seed).assign(**columns).drop(columns="town") for seed in (0, 1))
    train["year"] = train.year.round(-1)  # so that quantiles tie
    keep = ["dose", "year", "colour", "sex", "goals", "banks"]
    run = select(train, target="y", text=["text"], estimator="logistic", keep=keep, **QUICK)
    run.export(path)
    header, rows = run.feature_table(new)
    features = dict(zip(header, zip(*rows, strict=True), strict=True))
    assert {"dose", "year", "colour", "text: goal"} <= set(run.selected)
    assert_agrees(run, path, new, features)


def test_pictures_start_from_their_features(path, tmp_path):
    from PIL import Image

    rng = np.random.default_rng(0)
    for number in range(24):
        (folder := tmp_path / "pictures" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        pixels = rng.integers(0, 4 + 250 * (number % 2), (20, 20), np.uint8)
        Image.fromarray(pixels).save(folder / f"{number}.png")
    run = select(folder.parent, estimator="logistic", images={"grid": 1, "size": 16}, **QUICK)
    run.export(path)
    features = dict(zip(run.selected, run.transform(folder.parent).T, strict=True))
    assert_agrees(run, path, folder.parent, features)


def test_spellings_of_categories_and_gaps(path):
    train = mixed(2).assign(
        gene=np.resize(["aa", "Aa", "AA"], 200), grade=np.resize(["1", "2", "x", "2"], 200)
    )
    run = exported(path, train, "logistic", categorical=["grade"], file={"missing": ["Unknown"]})
    new = train.assign(
        colour=np.resize(["RED", "green", "écru", "ÉCRU", "N/A", "UNKNOWN", "", "teal"], 200),
        sex=np.resize(["Male", "FEMALE", ""], 200),
        town=np.resize(["Town 3", "nowhere", "", "town 44", "(OTHER)"], 200),
        gene=np.resize(["aa", "Aa", "AA", "aA"], 200),
        grade=np.resize(["1.0", "2", "X"], 200),
        year=np.resize([np.inf, np.nan, 1990, -np.inf], 200),
    )
    assert_agrees(run, path, new)


def test_values_on_the_thresholds_of_trees_and_a_numeric_target_far_from_zero(path):
    a, b = np.random.default_rng(0).integers(30, size=(2, 300)) * 2 + 1
    train = pd.DataFrame({"a": a / 10, "b": -b / 10, "y": 1e9 + np.sin(a) + np.sin(b)})
    run = exported(path, train, "boosting")
    assert_agrees(run, path, pd.DataFrame({"a": np.arange(61) / 10, "b": -np.arange(61) / 10}))
    assert run.notes == []


@pytest.mark.parametrize("name", ["logistic", "boosting", "auto"])
def test_a_column_that_float32_blurs_is_named(name, path):
    run = exported(path, mixed(2).assign(year=lambda frame: frame.year + 1e9), name)
    assert len(run.notes) == 1 and "'year'" in run.notes[0] and "'dose'" not in run.notes[0]


def test_rounding_to_float32_takes_no_value_across_a_threshold(path):
    """A longitude with five decimals has one digit more than float32 keeps."""
    rng = np.random.default_rng(0)
    every = pd.DataFrame({"lon": (145 + np.arange(5000) / 1e5).round(5)})
    train = every.sample(900, random_state=0)
    train["y"] = np.sign(np.sin(train.lon * 600)) + rng.normal(0, 0.1, 900)
    run = exported(path, train, "boosting")
    assert not run.notes
    assert_agrees(run, path, every)
    assert "'lon'" in exported(path, train, "knn").notes[0]  # which has no thresholds to place


def test_trees_still_split_a_column_that_float32_cannot_hold():
    seconds = np.random.default_rng(0).integers(0, 10, 300)
    train = pd.DataFrame({"at": 1.7e9 + seconds, "y": np.where(seconds < 4, "early", "late")})
    run = select(train, target="y", estimator="boosting", keep=["at"], **QUICK)
    assert run.predict(train).tolist() == train.y.tolist()


@pytest.mark.parametrize("name", ["ridge", "boosting", "auto"])
def test_a_wild_value_is_missing(name, path):
    run, new = exported(path, mixed(0), name), mixed(0, seed=1)
    new.loc[:9, "dose"], new.loc[5:19, "year"] = 1e12, -9999
    assert_agrees(run, path, new)


def test_a_date_is_days_since_1970(path):
    days = np.arange(200) * 7 % 190 + 19_000
    train = mixed(2).assign(seen=days.astype("datetime64[D]").astype(str))
    run = exported(path, train, "logistic")
    assert_agrees(run, path, train, train.assign(seen=days))
    metadata = {each.key: each.value for each in onnx.load(path).metadata_props}
    assert json.loads(metadata["inputs"])["seen"].startswith("days since 1970-01-01")
    assert json.loads(metadata["classes"]) == run.classes


def test_columns_may_have_the_names_of_the_graphs_own_values(path):
    exported(path, mixed(2), "knn")
    graph = onnx.load(path).graph
    own = [graph.initializer[0].name, graph.node[0].output[0], "prediction", "prediction_", "ß 1/2"]
    train, new = (mixed(2, seed).set_axis([*own, "y"], axis=1) for seed in (0, 1))
    run = exported(path, train, "knn")
    assert_agrees(run, path, new)
    assert [each.name for each in onnx.load(path).graph.input] == own


@pytest.mark.parametrize("name", [name for name, n_classes in EVERY_LEARNER if n_classes == 3])
def test_a_class_without_training_rows(name, path):
    run = exported(path, mixed(3), "nb")
    predictor, rows = run._predictor, mixed(2)
    matrix = predictor.encoder.transform(read_new(rows, predictor.schema, labelled=False))
    y, halves = np.where(rows.y == "ill", 0, 2), np.split(np.arange(200), 2)
    problem = Problem(matrix, Target(predictor.task, y), [tuple(halves), tuple(halves[::-1])])
    fitted = make_learner(name, predictor.task, sparse=False).tuned(problem).train(problem)
    run._predictor = replace(predictor, model=FinalModel(fitted, Decision()))
    run.export(path)
    assert_agrees(run, path, mixed(3, seed=1))


def test_trees_that_never_split(path):
    train = mixed(2).iloc[:12]
    run = exported(path, train[["dose", "year", "y"]], "boosting", boosting={"leaf_rows": 100})
    assert len(np.unique(run.scores(train), axis=0)) == 1
    assert_agrees(run, path, train)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_forest(n_classes, path):
    run = exported(path, mixed(n_classes), "boosting", boosting={"forest": True})
    assert_agrees(run, path, mixed(n_classes, seed=1))
