import numpy as np
import pytest
from scipy import sparse
from sklearn import model_selection as splitters
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from benchmarks.problems import build_objective
from swarm_ray.core.matrix import FeatureMatrix
from tests.learners.svm.cases import blobs, documents, five_folds, ours, theirs, uneven_weights

ESTIMATORS = [
    SVC(),
    SVC(C=10, gamma=0.3),
    SVC(C=20, class_weight="balanced"),
    SVC(C=0.5, gamma="auto"),
    SVC(C=3, gamma=0.2, class_weight={0: 0.5, 1: 3}),
    SVC(kernel="linear"),
    make_pipeline(MaxAbsScaler(), SVC(C=5)),
]


def with_duplicates(seed, n_classes):
    values, y = blobs(seed, n_classes=n_classes)
    return values[np.random.default_rng(seed).integers(0, 60, len(y))], y  # labels conflict too


def with_constant_columns(seed, n_classes):
    values, y = blobs(seed, n_classes=n_classes)
    values[:, :2] = 0, 3.5
    return values, y


def wide(seed, n_classes):
    values, y = blobs(seed, 50, 400, n_classes)
    return values / 10, y  # else a numeric gamma leaves nothing but ties


def with_a_year_column(seed, n_classes):
    values, y = documents(seed, n_classes=n_classes)
    years = 2000 + np.random.default_rng(seed).normal(size=(len(y), 1))
    return sparse.hstack([values, years], "csr"), y


DATA = {
    "plain": lambda seed, k: blobs(seed, 40 + 70 * seed, n_classes=k),
    "skewed": lambda seed, k: blobs(seed, n_classes=k, skew=0.25),
    "wide": wide,
    "one column": lambda seed, k: blobs(seed, n_columns=1, n_classes=k),
    "duplicates": with_duplicates,
    "constant columns": with_constant_columns,
    "sparse": lambda seed, k: documents(seed, n_classes=k),
}


@pytest.mark.parametrize("kind", DATA)
def test_predictions_are_those_of_svc(kind):
    same = []
    for seed, n_classes in enumerate([2, 3, 5]):
        values, y = DATA[kind](seed, n_classes)
        splits = five_folds(y)
        for estimator in ESTIMATORS:
            labels = ours(estimator, values, y, splits, with_scores=False)[0]
            same.append(labels == theirs(estimator, values, y, splits))
    assert np.concatenate(same).mean() >= 0.995


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.parametrize("make", [blobs, documents])
def test_two_class_decisions_of_a_mask_are_those_of_svc(make, estimator):
    values, y = make(1, n_classes=2)
    mask, splits = np.arange(values.shape[1]) % 3 != 1, five_folds(y)
    expected = theirs(estimator, values[:, mask], y, splits, "decision_function")
    assert ours(estimator, values, y, splits, mask)[1][:, 1] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("estimator", ESTIMATORS[:6], ids=repr)
@pytest.mark.parametrize("kind", ["skewed", "duplicates", "sparse"])
def test_weighted_decisions_are_those_of_svc(kind, estimator):
    values, y = DATA[kind](1, 2)
    estimator = clone(estimator).set_params(tol=1e-5)
    weights, splits = uneven_weights(y), five_folds(y)
    expected = theirs(estimator, values, y, splits, "decision_function", weights)
    found = ours(estimator, values, y, splits, weights=weights)[1][:, 1]
    assert found == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("n_classes", "gamma"), [(4, 0.2), (4, "scale"), (17, 0.2)])
def test_scores_of_many_classes_are_those_of_svc(n_classes, gamma):
    values, y = blobs(2, n_classes=n_classes)
    estimator, splits = SVC(C=4, gamma=gamma, tol=1e-6), five_folds(y)
    expected = theirs(estimator, values, y, splits, "decision_function")
    assert ours(estimator, values, y, splits)[1] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("weight", ["balanced", None])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_where_every_row_is_on_its_bound_the_bias_is_mostly_that_of_svc(n_classes, weight):
    """It has a range then. LIBSVM takes the middle, or the end that rounded weights favour."""
    svc, same = SVC(C=0.01, gamma=0.2, class_weight=weight), []
    for seed in range(10):
        values, y = blobs(seed, 60 + 18 * seed, n_classes=n_classes, skew=0.6)
        y = y if weight else np.arange(len(y)) % n_classes
        splits = five_folds(y)
        assert svc.fit(values, y).n_support_.sum() == len(y)
        same.append(ours(svc, values, y, splits)[0] == theirs(svc, values, y, splits))
    assert np.concatenate(same).mean() >= (0.9 if weight else 0.995)


def test_a_huge_offset_changes_nothing():
    values, y = blobs(3, n_classes=2)
    estimator, splits = SVC(gamma=0.2), five_folds(y)
    expected = theirs(estimator, values, y, splits, "decision_function")  # SVC fails on the offset
    values[:, 0] += 1e9
    assert ours(estimator, values, y, splits)[1][:, 1] == pytest.approx(expected, abs=0.01)


def test_a_sparse_column_far_from_zero_keeps_its_precision():
    values, y = with_a_year_column(0, 2)
    estimator, splits = SVC(gamma=0.5), five_folds(y)
    expected = theirs(estimator, values, y, splits, "decision_function")
    assert ours(estimator, values, y, splits)[1][:, 1] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler()], ids=repr)
@pytest.mark.parametrize("svc", [SVC(), SVC(gamma=0.5), SVC(kernel="linear")], ids=repr)
def test_a_scaler_is_fitted_per_fold(scaler, svc):
    values, y = blobs(4, 60, n_classes=2)
    values = values * [1e-8, 1, 1e8, 5, 1, 1] + [0, 1e6, 0, 0, 0, 0]
    values[0, 3] = 300  # only some folds see it
    estimator, splits = make_pipeline(scaler, svc), five_folds(y)
    expected = theirs(estimator, values, y, splits, "decision_function")
    found = ours(estimator, values, y, splits)[1][:, 1]
    assert found == pytest.approx(expected, abs=0.02, rel=0.02)


@pytest.mark.parametrize(
    "splitter",
    [
        splitters.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0),
        splitters.ShuffleSplit(3, train_size=0.5, test_size=0.2, random_state=0),
        splitters.TimeSeriesSplit(3),
        splitters.LeaveOneOut(),
    ],
    ids=repr,
)
def test_any_splitter(splitter):
    values, y = blobs(5, 64, n_classes=2)
    splits = list(splitter.split(values, y))
    for estimator in SVC(gamma=0.2, class_weight="balanced"), SVC():
        expected = theirs(estimator, values, y, splits, "decision_function")
        assert ours(estimator, values, y, splits)[1][:, 1] == pytest.approx(expected, abs=0.01)


def test_a_fold_may_lack_a_class():
    values, y = blobs(6, n_classes=4)
    splits = list(splitters.LeaveOneGroupOut().split(values, y, groups=y))
    estimator = SVC(C=5, gamma=0.2, class_weight="balanced")
    labels = ours(estimator, values, y, splits, with_scores=False)[0]
    assert (labels == theirs(estimator, values, y, splits)).mean() >= 0.99


def test_a_fold_learns_nothing_of_its_test_labels():
    values, y = blobs(7, n_classes=2)
    estimator, splits = SVC(C=100, gamma=0.5), five_folds(y)
    test, flipped = splits[0][1], y.copy()
    flipped[test] = 1 - y[test]
    before, after = (ours(estimator, values, each, splits)[1][: len(test)] for each in (y, flipped))
    assert before == pytest.approx(after, abs=0.005)


@pytest.mark.parametrize("estimator", ["svm", SVC(), SVC(kernel="linear")], ids=repr)
@pytest.mark.parametrize("make", [blobs, documents])
def test_a_score_does_not_depend_on_the_batch(make, estimator):
    values, y = make(8, n_columns=30)
    masks = np.random.default_rng(0).random((6, 30)) < np.linspace(0.1, 0.9, 6)[:, None]

    def new_objective():
        return build_objective(FeatureMatrix(values), y, five_folds(y), estimator)

    alone = [new_objective().evaluate(mask[None]).values[0] for mask in masks]
    np.testing.assert_array_equal(new_objective().evaluate(masks[::-1]).values[::-1], alone)


def test_the_smooth_criterion_squashes_the_true_class_s_margin():
    values, y = blobs(9, n_classes=2)
    estimator, splits = SVC(gamma=0.2), five_folds(y)
    objective = build_objective(FeatureMatrix(values), y, splits, estimator)
    truth = np.concatenate([y[test] for _, test in splits])
    margins = theirs(estimator, values, y, splits, "decision_function") * (2 * truth - 1)
    smooth = objective.evaluate(np.ones((1, 6), bool)).smooth[0]
    assert smooth == pytest.approx((0.5 + 0.5 * np.tanh(4 * margins)).mean(), abs=1e-3)


def test_a_solver_that_gives_up_says_so():
    values, y = blobs(10, 60, n_columns=3, n_classes=2)
    with pytest.warns(RuntimeWarning, match="scale the columns or lower C"):
        ours(SVC(kernel="linear", C=1e9), values * [1e3, 1, 1], y, five_folds(y)[:1])
