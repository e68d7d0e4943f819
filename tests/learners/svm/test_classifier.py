import numpy as np
import pytest
from sklearn.preprocessing import normalize, scale
from sklearn.svm import SVC

from benchmarks.problems import build_objective, fit_learner, reloaded
from swarm_ray.config.learners import LearnerOptions
from swarm_ray.core.matrix import FeatureMatrix
from tests.learners.svm.cases import blobs, documents, five_folds, theirs, uneven_weights

SETTINGS = [
    ({}, SVC(C=10)),
    ({"c": 2, "gamma": 0.3, "balanced": True}, SVC(C=2, gamma=0.3, class_weight="balanced")),
    ({"c": 1, "kernel": "linear"}, SVC(kernel="linear")),
    ({"gamma": "auto"}, SVC(C=10, gamma="auto")),
]


def options(settings):
    return LearnerOptions.model_validate({"classifier": "svm", "svm": settings})


@pytest.mark.parametrize(
    "option",
    [
        {"kernel": "poly"},
        {"kernel": np.dot},
        {"break_ties": True},
        {"max_iter": 5},
        {"tol": 0.1},
        {"decision_function_shape": "ovo"},
        {"class_weight": {0: 0.0}},
        {"C": np.inf},
    ],
    ids=lambda option: next(iter(option)),
)
def test_an_option_that_is_not_honoured_goes_to_scikit_learn(option):
    values, y = blobs(0)
    objective = build_objective(FeatureMatrix(values), y, five_folds(y), SVC(**option))
    assert objective.path.startswith("scikit-learn")
    assert next(iter(option)) in objective.path


def test_options_without_effect_keep_the_tuned_path():
    values, y = blobs(0)
    estimator = SVC(cache_size=50, shrinking=False, random_state=3, degree=5, tol=1e-5)
    assert build_objective(FeatureMatrix(values), y, five_folds(y), estimator).path == "tuned svm"


@pytest.mark.parametrize("make", [blobs, documents])
def test_the_name_prepares_rows_once_and_takes_one_gamma_a_mask(make):
    values, y = make(1, n_classes=2)
    mask = np.arange(values.shape[1]) % 4 != 2
    if make is documents:
        filled = values[:, mask].getnnz(axis=1) > 0
        values, y = values[filled], y[filled]
        prepared = normalize(values[:, mask]).toarray()
    else:
        values, prepared = values * 50 + 7, scale(values[:, mask])
    splits, svc = five_folds(y), SVC(C=10, gamma=1 / (mask.sum() * prepared.var()))
    scores = build_objective(FeatureMatrix(values), y, splits, "svm").evaluate(mask[None])
    margins = [
        theirs(svc, prepared, y, [split], "decision_function") * (2 * y[split[1]] - 1)
        for split in splits
    ]
    expected = [(0.5 + 0.5 * np.tanh(4 * each)).mean() for each in margins]
    assert scores.smooth_folds[0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("settings", "svc"), SETTINGS, ids=repr)
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("make", [blobs, documents])
def test_a_saved_model_predicts_as_svc(make, n_classes, settings, svc, tmp_path):
    values, y = make(2, 400, n_classes=n_classes)
    if make is documents:
        values, y = normalize(values[values.getnnz(axis=1) > 0]), y[values.getnnz(axis=1) > 0]
    else:
        values = (values - values[:150].mean(axis=0)) / values[:150].std(axis=0)
    fitted = fit_learner(FeatureMatrix(values[:150]), y[:150], options(settings), 0)
    np.savez(tmp_path / "model.npz", **fitted.state())
    loaded = reloaded(fitted, values, dict(np.load(tmp_path / "model.npz", allow_pickle=False)))
    svc, new = svc.fit(values[:150], y[:150]), values[150:]
    assert (loaded.predict(new).predicted == svc.predict(new)).mean() >= 0.995
    scores = loaded.predict(new).scores[:, 1] if n_classes == 2 else loaded.predict(new).scores
    assert np.isclose(scores, svc.decision_function(new), atol=0.01).mean() >= 0.99


def test_weights_reach_the_final_model():
    values, y = blobs(4, skew=0.5)
    weights = uneven_weights(y)
    fitted = fit_learner(FeatureMatrix(values), y, options({"balanced": True}), weights=7 * weights)
    svc = SVC(C=10, class_weight="balanced").fit(scale(values), y, sample_weight=weights)
    expected = svc.decision_function(scale(values))
    assert fitted.predict(values).scores == pytest.approx(expected, abs=0.01)


def test_a_model_never_predicts_a_class_without_rows():
    values, y = blobs(3)
    codes = np.array([1, 2, 4])[y]
    fitted = fit_learner(FeatureMatrix(values), codes, options({}), 0, n_classes=6)
    expected = SVC(C=10).fit(scale(values), codes).predict(scale(values))
    np.testing.assert_array_equal(fitted.predict(values).predicted, expected)
    assert fitted.predict(values).scores.shape == (len(y), 6)
