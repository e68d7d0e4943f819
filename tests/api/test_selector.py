import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from swarm_ray import SwarmSelector
from swarm_ray.config.algorithms import ALGORITHMS
from tests import samples

TREE = DecisionTreeClassifier(max_depth=2, random_state=0)


@pytest.fixture
def frame():
    return pd.DataFrame(samples.table_columns()).drop(columns=["id", "class"])


@pytest.fixture
def y():
    return samples.table_columns()["class"]


BY_REPETITION = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")],
    "weights are relative: they add no rows to the evidence that a feature must earn",
)


@pytest.mark.filterwarnings("ignore:The least populated class")
@parametrize_with_checks(
    [SwarmSelector(), SwarmSelector(TREE, "ga", max_evaluations=3, cv=2)],
    expected_failed_checks=lambda _: BY_REPETITION,
    xfail_strict=False,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_best_score_is_cross_val_scores_with_a_generator_of_splits(frame, y):
    selector = SwarmSelector(SVC(C=3), cv=KFold(4).split(frame)).fit(frame, y)
    expected = cross_val_score(SVC(C=3), selector.transform(frame), y, cv=KFold(4))
    assert selector.best_score_ == pytest.approx(expected.mean())
    assert selector.path_ == "tuned svm"
    assert selector.history_[-1]["evaluations"] == selector.n_evaluations_
    assert all(len(point["features"]) == point["size"] for point in selector.size_curve_)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_keep_their_names(library, frame, y):
    given = frame if library == "pandas" else pl.from_pandas(frame)
    selector = SwarmSelector(max_features=3, keep=["noise1"]).set_output(transform=library)
    reduced = selector.fit_transform(given, y)
    assert type(reduced) is type(given)
    assert list(reduced.columns) == list(selector.get_feature_names_out()) == ["a", "b", "noise1"]
    assert pickle.loads(pickle.dumps(selector)).support_.tolist() == selector.support_.tolist()


def test_a_selector_that_a_release_pickled_opens(frame, y):
    selector = SwarmSelector().fit(frame, y)
    stored = pickle.dumps(selector, protocol=2).replace(b".api.selector\n", b".selector\n")
    assert b"cswarm_ray.selector\nSwarmSelector" in stored
    assert pickle.loads(stored).transform(frame).tolist() == selector.transform(frame).tolist()


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr"])
def test_every_sparse_format_gives_one_subset(layout, frame, y):
    values = sparse.csr_matrix(frame.clip(lower=0).to_numpy())
    selector = SwarmSelector().fit(sparse.coo_array(values).asformat(layout), y)
    assert selector.support_.tolist() == SwarmSelector().fit(values, y).support_.tolist()
    assert sparse.issparse(selector.transform(values))


def test_in_a_grid_search_and_cross_validate(frame, y):
    pipeline = make_pipeline(SwarmSelector(), KNeighborsClassifier())
    grid = GridSearchCV(pipeline, {"swarmselector__max_features": [1, 2]}, cv=3).fit(frame, y)
    assert grid.best_params_ == {"swarmselector__max_features": 2}
    groups = {"swarmselector__groups": np.arange(len(y)) // 3}
    assert cross_validate(pipeline, frame, y, cv=3, params=groups)["test_score"].mean() > 0.85


def test_groups_stay_whole(frame, y):
    groups, seen = np.arange(len(y)) // 6, []

    def scorer(estimator, X, y):
        seen.append(np.bincount(groups[X.index]))
        return estimator.score(X, y)

    SwarmSelector(TREE, scoring=scorer, max_evaluations=2, n_jobs=1).fit(frame, y, groups=groups)
    assert set(np.concatenate(seen)) == {0, 6}


def test_missing_values_reach_the_pipelines_imputer(frame, y):
    values = frame.to_numpy(copy=True)
    values[::7, :3] = np.nan
    pipeline = make_pipeline(SimpleImputer(), KNeighborsClassifier())
    selector = SwarmSelector(pipeline, max_features=2, max_evaluations=20, cv=3).fit(values, y)
    np.testing.assert_array_equal(selector.transform(values), values[:, :2])


def test_string_columns_reach_a_pipeline_that_picks_by_type(frame, y):
    frame = frame.drop(columns=["a", "b"]).assign(ward=np.where(y == "sick", "east", "west"))
    strings = (OneHotEncoder(), make_column_selector(dtype_exclude="number"))
    pipeline = make_pipeline(make_column_transformer(strings, remainder="passthrough"), TREE)
    selector = SwarmSelector(pipeline, max_evaluations=20, cv=3).fit(frame, y)
    assert list(selector.get_feature_names_out()) == ["ward"]
    assert selector.transform(frame).shape == (len(y), 1)


def test_a_second_fit_keeps_nothing_of_the_first(frame, y):
    other, labels = np.random.default_rng(0).normal(size=(40, 5)), np.arange(40) % 2
    again = SwarmSelector().fit(frame, y).fit(other, labels)
    fresh = clone(again).fit(other, labels)
    assert (again.history_, again.support_.tolist()) == (fresh.history_, fresh.support_.tolist())
    assert not hasattr(again, "feature_names_in_")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_tight_limit_on_a_wide_table(algorithm):
    X, y = np.random.default_rng(0).normal(size=(60, 3000)), np.arange(60) % 2
    selector = SwarmSelector(algorithm=algorithm, max_features=10, max_evaluations=200).fit(X, y)
    assert (
        1 <= selector.support_.sum() <= max(point["size"] for point in selector.size_curve_) <= 10
    )


@pytest.mark.parametrize("form", [lambda mask: 3, lambda mask: {3}, np.array, np.ndarray.tolist])
def test_keep_may_be_one_index_or_a_mask(form, frame, y):
    mask = np.arange(frame.shape[1]) == 3
    selector = SwarmSelector(keep=form(mask), max_features=2, n_jobs=1).fit(frame, y)
    assert selector.support_[3]


def test_there_are_no_more_folds_than_groups(frame, y):
    groups = np.arange(len(y)) % 5
    scores = [SwarmSelector(cv=cv, n_jobs=1).fit(frame, y, groups).best_score_ for cv in (10, 5)]
    assert scores[0] == scores[1]


def test_a_callback_can_end_the_search(frame, y):
    settings = {"population.iterations": 10**6}
    selector = SwarmSelector(
        algorithm="pso", settings=settings, callback=lambda p: p.evaluations > 0
    )
    assert 0 < selector.fit(frame, y).n_evaluations_ < 10**6


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"estimator": "svn"}, "did you mean 'svm'"),
        ({"keep": ["noize1"]}, "did you mean 'noise1'"),
        ({"settings": {"seed": 1}}, "cannot hold 'seed'"),
        ({"keep": [True]}, "no feature True"),
        ({"estimator": SVC}, "must be a classifier"),
        ({"estimator": SVC(), "settings": {"svm.c": 3}}, "set it on your estimator"),
        ({"max_features": 0}, "max_features"),
    ],
)
def test_a_wrong_parameter_is_named(parameters, message, frame, y):
    with pytest.raises(ValueError, match=message):
        SwarmSelector(**parameters).fit(frame, y)


@pytest.mark.ray
def test_two_workers_give_the_same_search(frame, y):
    one, two = (SwarmSelector(algorithm="iagm", max_evaluations=200, n_jobs=n) for n in (1, 2))
    assert one.fit(frame, y).history_ == two.fit(frame, y).history_
    assert one.support_.tolist() == two.support_.tolist()


@pytest.fixture
def customers():
    rng = np.random.default_rng(0)
    plan = rng.choice(["basic", "plus", "pro"], 200)
    frame = pd.DataFrame(
        {
            "id": np.arange(200),
            "plan": pd.Categorical(plan),
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(900, size=200), "D"),
            "spend": np.where(rng.random(200) < 0.1, np.nan, rng.normal(size=200)),
            "town": rng.choice(["a", "b", None], 200),
        }
    )
    return frame, (plan == "plus") ^ (rng.random(200) < 0.05)


def test_a_name_takes_a_raw_frame_and_passes_its_types_on(customers):
    selector = SwarmSelector(max_features=1).fit(*customers)
    assert list(selector.get_feature_names_out()) == ["plan"]
    assert selector.ranking_[1] == 1 and selector.ranking_[0] == selector.ranking_.max() == 5
    model = make_pipeline(selector, HistGradientBoostingClassifier(max_iter=10))
    assert model.fit(*customers).score(*customers) > 0.9


def test_a_group_of_columns_is_kept_or_dropped_whole(customers):
    frame, y = customers
    wide = pd.get_dummies(frame[["plan", "town"]], dtype=float).iloc[:, [0, 3, 1, 4, 2]]
    plans = [name for name in wide if name.startswith("plan")]
    selector = SwarmSelector("knn", max_features=1, feature_groups=[plans]).fit(wide, y)
    assert list(selector.get_feature_names_out()) == plans


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_no_subset_is_smaller_than_min_features(algorithm):
    X, y = load_wine(return_X_y=True)
    model = make_pipeline(PCA(3), GaussianNB())
    selector = SwarmSelector(model, algorithm, 4, 40, cv=2, min_features=3, n_jobs=1).fit(
        X[:, :5], y
    )
    assert {point["size"] for point in selector.size_curve_} <= {3, 4}


def test_an_unseeded_estimator_gets_the_seed():
    X, y = load_wine(return_X_y=True)
    selector = SwarmSelector(DecisionTreeClassifier(max_features=1), max_evaluations=8, cv=2)
    assert len({selector.fit(X, y).best_score_ for _ in range(3)}) == 1


def test_groups_are_routed_without_a_request():
    X, y = load_wine(return_X_y=True)
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(SwarmSelector("nb", cv=GroupKFold(3)), GaussianNB())
        assert model.fit(X, y, groups=np.arange(len(y)) % 6).score(X, y) > 0.9
