"""`increasing` and `decreasing`: as a property of whole runs, and against references."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import logit
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from benchmarks.problems import problem_of
from swarm_ray import SwarmSelector, load_run, select
from swarm_ray.config.learners import LEARNERS
from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.errors import InputError
from swarm_ray.learners import make_learner
from swarm_ray.tasks import Regression, Survival, Target
from swarm_ray.tasks.numeric_losses import Tweedie
from tests.learners.reference import shuffled_folds

QUICK = {"assess": "none", "n_jobs": 1, "evaluations": 6}
SIGNS = {"debt": 1, "code": -1, "signed": 1}
TASKS = {
    "bad": ("classification", lambda y: np.where(y > 0.5, "bad", "good"), {}),
    "good": ("classification", lambda y: np.where(y > 0.5, "good", "bad"), {}),
    "squared": ("regression", np.asarray, {}),
    "quantile": ("regression", np.asarray, {"quantile": 0.8}),
    "poisson": ("regression", lambda y: np.exp(y / 2).round(), {"loss": "poisson"}),
    "survival": ("survival", lambda y: np.exp(-y), {"event": "ended"}),
}
RUNS = [
    (case, {"model": name} | extra)
    for case, (task, _, _) in TASKS.items()
    for name, listing in LEARNERS.items()
    if listing.monotone and task in listing.tasks
    for extra in [{}, {"boosting": {"forest": True, "trees": 20}}][: 1 + (name == "boosting")]
]


def unruly_table(rng, n_rows=300):
    """Each constrained column tempts a model, or an encoder, to break its order."""
    debt, other = rng.normal(size=(2, n_rows))
    code, days = rng.integers(20, size=n_rows), rng.integers(900, size=n_rows)
    y = debt + np.sin(4 * debt) + debt * other + 2 * (code % 2) + code / 20 + 2 * (days % 7 < 2)
    debt[:20], debt[20] = np.nan, 1e7
    signed = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    table = pd.DataFrame({"debt": debt, "code": code * 1.0, "signed": signed, "other": other})
    return table, y - y.mean() + rng.normal(0, 0.3, n_rows)


def assert_ordered(run, table, positive):
    far = 10.0 ** np.arange(1, 30, 4)
    for name in SIGNS.keys() & set(run.selected):
        known = table[name].dropna().to_numpy()[:80]
        beyond = np.array(["1900", "2200"], known.dtype) if name == "signed" else [*far, *-far]
        grid, rows = np.sort(np.append(known, beyond)), table[15:27]
        swept = rows.loc[rows.index.repeat(len(grid))].assign(**{name: np.tile(grid, len(rows))})
        is_class = bool(run.classes)
        found = (
            run.scores(swept)[:, run.classes.index(positive)] if is_class else run.predict(swept)
        )
        found = SIGNS[name] * found.reshape(len(rows), -1)
        assert (np.diff(found) >= -1e-12 * np.abs(found[:, 1:])).all()


@pytest.mark.parametrize("seed", range(len(RUNS)), ids=[str(each) for each in RUNS])
def test_predictions_keep_their_order_for_any_input(seed):
    case, model = RUNS[seed]
    (table, y), (_, target, settings) = unruly_table(np.random.default_rng(seed)), TASKS[case]
    training = table.assign(ended=table.index % 4 > 0) if "event" in settings else table
    constraints = {"increasing": ["debt", "signed"], "decreasing": "code", "min_features": 4}
    run = select(training, target(y), **QUICK | model | settings | constraints)
    assert_ordered(run, table, case)
    assert np.ptp(run.scores(table.assign(code=0.0, signed=table.signed[0], other=0.0)), 0).all()


@pytest.mark.parametrize("model", ["auto", "ridge"])
def test_a_model_of_another_size_keeps_it_too(model, tmp_path):
    table, y = unruly_table(np.random.default_rng(0))
    select(table, -y, model=model, increasing="debt", keep="debt", n_jobs=1, assess="none").save(
        tmp_path
    )
    assert len(load_run(tmp_path).selected) > len(load_run(tmp_path, 1).selected)
    for size in (1, 2, 3):
        swept = table.loc[[30] * 50].assign(debt=np.linspace(-3, 3, 50))
        assert np.diff(load_run(tmp_path, size).predict(swept)).min() >= -1e-12


@pytest.mark.parametrize("name", ["boosting", "additive", "ridge", "auto"])
def test_the_search_scores_constrained_models(name):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    y = 2 * X[:, 0] + X[:, 1]
    for data in (X, pd.DataFrame(X, columns=["a", "b"])):
        selector = SwarmSelector(name, max_features=1, n_jobs=1, decreasing=[0])
        assert selector.fit(data, y).support_.tolist() == [False, True]


@threadpool_limits.wrap(1)
def test_boosting_is_as_accurate_as_scikit_learns():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (4000, 3))
    truth = X[:, 0] + np.sin(3 * X[:, 0]) - np.exp(X[:, 1]) * (X[:, 2] > 0)
    y, directions = truth + rng.normal(size=4000), np.array([1, -1, 0])
    problem = problem_of(FeatureMatrix(X[:2000], directions=directions), y[:2000])
    ours = make_learner("boosting", problem.task, False).train(problem).predict(X[2000:]).predicted
    rival = HistGradientBoostingRegressor(monotonic_cst=directions).fit(X[:2000], y[:2000])
    errors = [np.mean((each - truth[2000:]) ** 2) for each in (ours, rival.predict(X[2000:]))]
    assert errors[0] < 1.1 * errors[1]


def cox_loss(outputs, times):
    at_risk = times[None] >= times[:, None]
    return np.sum(np.log(at_risk @ np.exp(outputs)) - outputs)


# Each model's summed loss of its outputs, and the weight of half its squared slopes.
OBJECTIVES = {
    "logistic": (lambda z, y: np.logaddexp(0, (1 - 2 * y) * z).sum(), 1),
    "linear-svm": (lambda z, y: np.square(np.maximum(1 - (2 * y - 1) * z, 0)).sum(), 1),
    "ridge": (lambda z, y: np.square(z - y).sum() / 2, 1),
    "poisson": (lambda z, y: np.sum(np.exp(z) - y * z) * y.mean() / y.var(), 1),
    "cox": (cox_loss, 0.01),
}


def bounded_optimum(name, X, y, directions):
    """SciPy's slopes and intercept."""
    loss, penalty = OBJECTIVES[name]
    n_penalised = X.shape[1] + (name == "linear-svm")  # as in LinearSVC, the intercept too

    def objective(own):
        return loss(X @ own[:-1] + own[-1], y) + penalty * np.square(own[:n_penalised]).sum() / 2

    bounds = [{1: (0, None), -1: (None, 0), 0: (None, None)}[each] for each in (*directions, 0)]
    return minimize(objective, np.zeros(len(bounds)), bounds=bounds, tol=1e-12).x


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", OBJECTIVES)
def test_linear_models_reach_scipys_bounded_optimum(name, seed):
    rng = np.random.default_rng(seed)
    width = 6 if seed else 1
    X = rng.normal(size=(120, width)) @ (np.eye(width) + rng.normal(size=(width, width)))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    slopes = rng.normal(0, 0.4, width)
    directions = np.append(-np.sign(slopes[0]), rng.choice([-1, 1], width - 1)).astype(int)
    signal = X @ slopes + rng.normal(size=120)
    y = {"ridge": signal, "poisson": np.exp(signal / 2).round(), "cox": np.exp(-signal)}.get(name)
    y = (signal > 0).astype(int) if y is None else y
    problem = problem_of(FeatureMatrix(X, directions=directions), y, shuffled_folds(y, 3))
    if name in ("poisson", "cox"):
        task = Survival.of(y, y > 0, None) if name == "cox" else Regression(Tweedie(1.0))
        problem = replace(problem, target=Target(task, y))
    learner = make_learner("ridge" if name == "poisson" else name, problem.task, False)

    found = learner.train(problem).formula().weights[:, 0]
    assert (found * directions >= 0).all()
    np.testing.assert_allclose(found, bounded_optimum(name, X, y, directions)[:-1], atol=5e-3)
    scores = learner.cross_predict(problem)[1]
    outputs = {"logistic": logit, "poisson": np.log}.get(name, np.asarray)(scores[:, -1])
    for train, test in problem.splits:
        expected = X[test] @ bounded_optimum(name, X[train], y[train], directions)[:-1]
        assert np.std(outputs[test] - expected) < 0.01


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        *(({"model": name}, f"{name} cannot keep") for name in ("knn", "svm", "nb")),
        ({"estimator": LogisticRegression()}, "LogisticRegression cannot keep"),
        ({"target": "grade"}, "'grade' has 3 classes"),
        ({"increasing": "grade"}, "'grade': it is a category"),
        ({"increasing": "bad"}, "'bad': it is the target"),
        ({"increasing": "dept"}, "no column 'dept' for --increasing; did you mean 'debt'"),
        ({"decreasing": "1"}, "'debt' cannot be both"),
        ({"ignore": "debt"}, "'debt': it is not a feature"),
        ({"text": "grade"}, "'debt': sparse rows and those with terms"),
    ],
)
def test_what_cannot_take_a_constraint_is_refused_by_name(settings, message):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"debt": rng.normal(size=60), "grade": ["aaa", "bbb", "ccc"] * 20})
    with pytest.raises(InputError, match=message):
        select(
            table.assign(bad=[0, 1] * 30),
            **QUICK | {"target": "bad", "increasing": "debt"} | settings,
        )
