"""What `select` gives a user's estimator, and the labels that it gives back."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from swarm_ray import load_run, select
from swarm_ray.errors import RunError

QUICK = {"assess": "holdout", "folds": 2, "n_jobs": 1, "max_features": 1}


@pytest.fixture
def shops():
    """The class is that of the town, of which there are too many for a column each."""
    rng = np.random.default_rng(0)
    town = rng.integers(60, size=1500)
    frame = pd.DataFrame({"id": np.arange(1500), "town": [f"t{each}" for each in town]})
    frame = frame.assign(size=rng.integers(9, size=1500), noise=rng.normal(size=1500))
    return frame, rng.integers(2, size=60)[town]


def lightgbm(**options):
    return LGBMClassifier(n_estimators=30, min_data_per_group=5, verbose=-1, **options)


@pytest.mark.parametrize("form", ["category", "strings", "polars", "file", "odd name"])
def test_lightgbm_gets_every_level_of_a_category(form, shops, tmp_path):
    frame, y = shops
    frame.to_csv(tmp_path / "shops.csv", index=False)
    data = {
        "category": frame.astype({"town": "category"}),
        "strings": frame,
        "polars": pl.from_pandas(frame),
        "file": tmp_path / "shops.csv",
        "odd name": frame.rename(columns={"noise": "noise: [a]"}),
    }[form]
    run = select(data, y, estimator=lightgbm(monotone_constraints=[0, 0, 1, 0]), **QUICK)
    assert run.selected == ["town"] and run.result["held_out"]["accuracy"] > 0.97
    assert (run.predict(data) == y).all()
    assert (run.estimator.predict(run.transform(data)) == y).all()


def test_a_pipeline_gets_the_frame_as_it_was(shops, tmp_path):
    frame, y = shops
    frame = frame.drop(columns="id").assign(
        grade=pd.Categorical(frame["size"] % 3, [2, 1, 0, 7], ordered=True),
        open=frame["noise"] > 0,
        since=pd.Timestamp("2020-01-01", tz="Asia/Tokyo") + pd.to_timedelta(frame["size"], "h"),
    )
    words = OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include="str")
    model = make_pipeline(make_column_transformer(words), LogisticRegression())
    run = select(frame, y, estimator=model, keep=list(frame), assess="none", folds=2)
    pd.testing.assert_frame_equal(run.transform(frame), frame)
    assert (run.predict(frame) == y).all() and "t1" in run._repr_html_()
    with pytest.warns(UserWarning, match="not the model"):
        run.save(tmp_path / "run")
    pd.testing.assert_frame_equal(load_run(tmp_path / "run").transform(frame), frame)


def test_catboost_gets_its_categories_and_predicts_new_and_missing_ones(shops):
    frame, y = shops
    options = {"iterations": 20, "verbose": 0, "cat_features": ["town", "size"]}
    model = pytest.importorskip("catboost").CatBoostClassifier(**options)
    frame.loc[::50, "town"] = None
    run = select(frame, y, estimator=model, **QUICK)
    assert run.result["held_out"]["accuracy"] > 0.95
    assert len(run.predict(frame[:2].assign(town=["new", None]))) == 2


def test_more_levels_than_an_estimator_takes_come_encoded():
    rng = np.random.default_rng(0)
    shop = np.concatenate([np.arange(600), rng.integers(5, size=2400)])
    frame = pd.DataFrame({"shop": pd.Categorical(rng.permutation(shop)), "x": rng.random(3000)})
    model = HistGradientBoostingClassifier(max_iter=5)  # at most 255 levels
    assert select(frame, frame.x.values > 0.5, estimator=model, **QUICK).selected == ["x"]


def test_a_bad_parameter_is_reported_and_not_the_columns_type(shops):
    with pytest.raises(RunError, match="num_leaves"):
        select(*shops, estimator=lightgbm(num_leaves=-3), **QUICK)


def test_an_estimator_of_numbers_never_takes_codes_for_amounts(shops):
    frame, y = shops
    options = {"categorical": ["size"], "keep": ["size"], **QUICK}
    run = select(frame[["size", "noise"]], y, estimator=DecisionTreeClassifier(), **options)
    assert run.estimator.n_features_in_ == 9


@pytest.mark.parametrize("classes", [[2, 10, -1], [False, True], [0.5, 2.0], ["1", "2"]])
@pytest.mark.parametrize("make", [None, dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_labels_come_back_in_their_own_type(classes, make, tmp_path):
    codes = np.arange(60) % len(classes)
    X, y = {"a": codes + np.random.default_rng(0).random(60) / 4}, np.array(classes)[codes]
    options = {"estimator": "nb", "assess": "none", "target": "y"}
    run = select(make(X | {"y": y}), **options) if make else select(X, y, **options)
    runs = [run]
    if not make:
        run.save(tmp_path / "run")
        runs.append(load_run(tmp_path / "run"))
    for each in runs:
        assert each.predict(X).dtype == y.dtype and (each.predict(X) == y).all()
        assert set(each.classes) == set(classes)


@pytest.mark.parametrize("name", ["boosting", "knn"])
def test_a_name_for_both_tasks_leaves_the_task_to_the_target(name):
    X = np.random.default_rng(0).normal(size=(100, 2))
    for y, task in (X[:, 0], "regression"), (X[:, 0] > 0, "classification"):
        result = select(X, y, estimator=name, assess="none").result
        assert (result["data"]["task"], result["model"]["name"]) == (task, name)
