"""Saved arrays are edited in every way, and their checksum renewed."""

import hashlib
import json

import numpy as np
import pytest

from swarm_ray import load_run, select
from swarm_ray.config.learners import names_for
from swarm_ray.errors import InputError
from tests import samples

X = np.random.default_rng(0).normal(size=(60, 4))
LABELS, TEXTS = map(list, zip(*samples.documents(), strict=True))
JOBS = {
    "table": (X, np.digitize(X[:, :3].sum(axis=1), [-1, 1]), "classification"),
    "text": (TEXTS, LABELS, "classification"),
    "numeric": (X, X[:, :3].sum(axis=1), "regression"),
}


def saved(kind, name, folder):
    rows, y, task = JOBS[kind]
    learner = {"classifier" if task == "classification" else "regressor": name}
    weights = np.arange(len(y)) % 3 + 1.0
    options = {"assess": "none", "min_features": 1, "max_features": 3, "evaluations": 20}
    select(rows, y, sample_weight=weights, **learner, **options).save(folder)
    return rows[:5]


def edits(array):
    yield None
    if array.dtype.kind == "U":
        yield np.array("other")
        return
    yield from (array.astype(kind) for kind in (str, complex, np.float16, ">i8"))
    yield from (array[None], np.append(array, array), np.zeros_like(array))
    if array.ndim and array.size:
        yield from (array[1:], array[:0], array[..., 1:], array[::-1], np.asfortranarray(array))
        yield np.full_like(array, array.max())
    for value in {"f": (np.nan, np.inf, -1), "i": (10**9, -7)}.get(array.dtype.kind, ()):
        yield np.where(np.arange(array.size).reshape(array.shape) == array.size // 2, value, array)


def edited(path):
    """Yields the name of each array, once for each edit that it has made to it."""
    arrays = dict(np.load(path))
    description = json.loads((path.parent / "model.json").read_text())
    for name, array in arrays.items():
        for edit in edits(array):
            changed = arrays | {name: edit}
            np.savez(path, **{key: value for key, value in changed.items() if value is not None})
            description["checksums"][path.name] = hashlib.sha256(path.read_bytes()).hexdigest()
            (path.parent / "model.json").write_text(json.dumps(description))
            yield name


def refused(path, rows, size=None):
    """The arrays with an edit that is refused by the file's name. All other edits must predict."""
    names = set()
    for name in edited(path):
        try:
            run = load_run(path.parent, size=size)
        except InputError as error:
            assert path.name in str(error), name
            names.add(name)
        else:
            assert len(run.predict(rows)) == len(rows)
            # Margins that are marked as probabilities have no logarithm, but harm no kernel.
            assert name.endswith("probabilities") or not np.isnan(run.scores(rows)).any(), name
    return names


pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::RuntimeWarning")]


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        *(("table", name) for name in names_for("classification") if name != "auto"),
        *(("text", name) for name in ("knn", "nb")),
        ("numeric", "auto"),
    ],
)
def test_an_edited_model_predicts_or_is_refused(kind, name, tmp_path):
    rows = saved(kind, name, tmp_path / "run")
    assert {"center", "scale"} < refused(tmp_path / "run" / "model.npz", rows)


@pytest.mark.parametrize(("kind", "name"), [("table", "svm"), ("text", "knn"), ("numeric", "knn")])
def test_edited_training_rows_give_a_model_or_are_refused(kind, name, tmp_path):
    rows = saved(kind, name, tmp_path / "run")
    description = json.loads((tmp_path / "run" / "model.json").read_text())
    size = min(set(map(int, description["subsets"])) - {description["size"]})
    assert {"y", "weights"} < refused(tmp_path / "run" / "sizes.npz", rows, size)
