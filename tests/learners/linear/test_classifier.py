import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, LeaveOneOut, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize, scale
from sklearn.svm import LinearSVC

from benchmarks.problems import build_objective, fit_learner, reloaded
from swarm_ray.config.learners import LearnerOptions
from swarm_ray.core.matrix import FeatureMatrix
from tests.learners.svm.cases import blobs, documents, five_folds, ours, theirs, uneven_weights

CONVERGED = {
    "linear-svm": LinearSVC(tol=1e-8, max_iter=100_000, random_state=0),
    "logistic": LogisticRegression(tol=1e-8, max_iter=10_000),
}


def correlated(seed, n_classes):
    values, y = blobs(seed, n_classes=n_classes)
    return np.c_[values + 3, values[:, :3] * 0.99, np.ones(len(y))], y


DATA = {
    "tall": lambda seed, k: blobs(seed, n_classes=k, skew=0.5),
    "wide": lambda seed, k: blobs(seed, 50, 300, k),
    "one column": lambda seed, k: blobs(seed, n_columns=1, n_classes=k),
    "correlated": correlated,
    "sparse": lambda seed, k: documents(seed, n_classes=k),
}


def with_c(estimator, c):
    """From scikit-learn 1.10, LogisticRegression takes its inverse."""
    setting = {"alpha": 1 / c} if hasattr(estimator, "alpha") else {"C": c}
    return clone(estimator).set_params(**setting)


def reference_scores(estimator, values, y, splits, weights=None):
    if hasattr(estimator, "predict_proba"):
        return theirs(estimator, values, y, splits, "predict_proba", weights)
    scores = theirs(estimator, values, y, splits, "decision_function", weights)
    return scores if scores.ndim == 2 else np.c_[-scores, scores]


@pytest.mark.parametrize("kind", DATA)
@pytest.mark.parametrize("name", CONVERGED)
def test_scores_are_those_of_a_converged_scikit_learn(name, kind):
    for n_classes, c, class_weight, is_weighted in (
        (2, 1, {0: 3}, False),
        (4, 3, "balanced", False),
        (2, 0.5, "balanced", True),
        (3, 1, "balanced", True),
    ):
        values, y = DATA[kind](n_classes, n_classes)
        weights, splits = uneven_weights(y) if is_weighted else None, five_folds(y)[:3]
        estimator = with_c(CONVERGED[name], c).set_params(class_weight=class_weight)
        expected = reference_scores(estimator, values, y, splits, weights)
        found = ours(estimator, values, y, splits, weights=weights)[1]
        assert found == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(("n_rows", "n_columns", "n_classes"), [(2500, 17, 2), (300, 31, 40)])
def test_logistic_probabilities_with_many_rows_or_classes(n_rows, n_columns, n_classes):
    values, y = blobs(5, n_rows, n_columns, n_classes)
    estimator, splits = CONVERGED["logistic"], five_folds(y)[:2]
    expected = reference_scores(estimator, values, y, splits)
    assert ours(estimator, values, y, splits)[1] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("kind", ["tall", "wide", "sparse"])
@pytest.mark.parametrize("name", CONVERGED)
def test_weights_reach_the_final_model(name, kind):
    values, y = DATA[kind](6, 3)
    weights = uneven_weights(y)
    options = LearnerOptions.model_validate({"classifier": name, "linear": {"balanced": True}})
    fitted = fit_learner(FeatureMatrix(values), y, options, weights=7 * weights)
    prepared = fitted.preparation.apply(values)
    estimator = clone(CONVERGED[name]).set_params(class_weight="balanced")
    expected = reference_scores(estimator, prepared, y, [(slice(None),) * 2], weights)
    assert fitted.model.predict(prepared)[1] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("name", CONVERGED)
def test_a_score_does_not_depend_on_the_batch(name):
    values, y = blobs(7, 60, 120)
    masks = np.array([np.roll(np.arange(120) < size, at) for at, size in enumerate([5, 5, 110, 9])])
    objective = build_objective(FeatureMatrix(values), y, five_folds(y), name)
    alone = [objective.evaluate(mask[None]).values[0] for mask in masks]
    np.testing.assert_array_equal(objective.evaluate(masks).values, alone)


@pytest.mark.parametrize(
    "estimator",
    [LinearSVC(dual=True, tol=1e-6), LogisticRegression(tol=1e-6, max_iter=1000)],
    ids=repr,
)
def test_an_object_takes_the_compiled_path_only_on_values_where_it_converges(estimator):
    raw, y = load_wine(return_X_y=True)
    assert "may not converge" in build_objective(raw, y, five_folds(y), estimator).path
    assert build_objective(scale(raw), y, five_folds(y), estimator).path.startswith("tuned")


@pytest.mark.parametrize(
    "splitter", [LeaveOneOut(), ShuffleSplit(2, train_size=0.6, random_state=0)], ids=repr
)
@pytest.mark.parametrize("name", CONVERGED)
def test_any_splitter(name, splitter):
    values, y = blobs(1, 40)
    splits = list(splitter.split(values))
    expected = reference_scores(CONVERGED[name], values, y, splits)
    assert ours(CONVERGED[name], values, y, splits)[1] == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("name", CONVERGED)
def test_a_fold_may_lack_a_class(name):
    values, y = blobs(2, n_classes=4)
    splits = list(LeaveOneGroupOut().split(values, y, groups=y))
    labels = ours(CONVERGED[name], values, y, splits)[0]
    assert (labels == theirs(CONVERGED[name], values, y, splits)).mean() >= 0.99


@pytest.mark.parametrize("kind", ["tall", "wide", "sparse"])
@pytest.mark.parametrize("name", CONVERGED)
def test_the_name_scores_a_mask_and_saves_a_model_as_scikit_learn_would(name, kind, tmp_path):
    values, y = DATA[kind](3, 3)
    mask = np.arange(values.shape[1]) % 4 != 2
    if kind == "sparse":
        filled = values[:, mask].getnnz(axis=1) > 0
        values, y = values[filled], y[filled]
    prepared = (normalize if kind == "sparse" else scale)(values[:, mask])
    splits, options = five_folds(y), LearnerOptions(classifier=name)
    scores = build_objective(FeatureMatrix(values), y, splits, options).evaluate(mask[None])
    right = [theirs(CONVERGED[name], prepared, y, [split]) == y[split[1]] for split in splits]
    assert scores.folds[0] == pytest.approx([each.mean() for each in right])

    fitted = fit_learner(FeatureMatrix(values[:, mask]), y, options, 0)
    np.savez(tmp_path / "model.npz", **fitted.state())
    loaded = reloaded(
        fitted, values[:, mask], dict(np.load(tmp_path / "model.npz", allow_pickle=False))
    )
    expected = reference_scores(CONVERGED[name], prepared, y, [(slice(None),) * 2])
    assert loaded.predict(values[:, mask]).scores == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("name", CONVERGED)
def test_constant_columns_leave_the_commonest_class(name):
    y = np.repeat([0, 1, 2], [10, 30, 10])
    for n_columns in 2, 80:
        matrix = FeatureMatrix(np.ones((len(y), n_columns)))
        objective = build_objective(matrix, y, five_folds(y), name)
        assert objective.evaluate(np.ones((1, n_columns), bool)).score == pytest.approx(0.6)


@pytest.mark.parametrize(
    "estimator",
    [
        LinearSVC(),
        LogisticRegression(),
        LinearSVC(tol=1e-8, loss="hinge"),
        LogisticRegression(tol=1e-8, max_iter=5000, fit_intercept=False),
        make_pipeline(StandardScaler(), CONVERGED["logistic"]),
    ],
    ids=repr,
)
def test_an_object_that_we_might_not_match_goes_to_scikit_learn(estimator):
    values, y = blobs(0)
    objective = build_objective(FeatureMatrix(values), y, five_folds(y), estimator)
    assert objective.path.startswith("scikit-learn")


@pytest.mark.parametrize("name", CONVERGED)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_training_rows_of_one_class_predict_that_class(name, n_classes):
    values, y = blobs(4, 30, n_classes=n_classes)
    splits = [(np.flatnonzero(y == 1), np.flatnonzero(y != 1))]
    labels, scores = ours(CONVERGED[name], values, y, splits)
    assert (labels == 1).all()
    assert np.isfinite(scores).all()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("n_classes", [2, 3])
def test_logistic_converges_on_separable_classes_with_hardly_a_penalty(n_classes):
    values, y = blobs(8, 40, 40, n_classes)
    options = LearnerOptions.model_validate({"classifier": "logistic", "linear": {"c": 1e4}})
    fitted = fit_learner(FeatureMatrix(values + y[:, None]), y, options)
    assert (fitted.predict(values + y[:, None]).scores[np.arange(40), y] > 0.999).all()
