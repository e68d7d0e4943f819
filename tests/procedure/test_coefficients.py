import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.preprocessing import normalize

from swarm_ray import select
from swarm_ray.learners.auto import choice
from swarm_ray.learners.auto.candidates import Candidate
from tests.command import read_table
from tests.samples import documents, mixed_columns

QUICK = {"assess": "none", "backend": "inline", "evaluations": 20}


def select_all(frame, estimator):
    return select(frame, target="y", estimator=estimator, min_features=5, **QUICK)


def sums(run, columns):
    """The formula as the docs give it: (rows, 1), or (rows, classes) past two classes."""

    def outputs(value):
        return np.array([value[name] for name in run.classes] if type(value) is dict else [value])

    total = outputs(run.result["model"]["intercept"])
    for feature in run.result["features"]:
        values, coefficient = np.asarray(columns[feature["feature"]]), feature["coefficient"]
        if values.dtype.kind == "f":
            total = total + values[:, None] * outputs(coefficient)
        else:
            rest = coefficient.get("((other))", dict.fromkeys(run.classes, 0) if many(run) else 0)
            total = total + [outputs(coefficient.get(each or "(missing)", rest)) for each in values]
    return total


def many(run):
    return len(run.classes) > 2


def assert_rebuilt(run, data, columns, tolerance=1e-9):
    rebuilt, scores, model = sums(run, columns), run.scores(data), run.result["model"]
    if len(run.classes) == 2:
        scores = scores[:, [run.classes.index(model["positive"])]]
    if model["has_probabilities"] and run.classes:
        rebuilt = softmax(rebuilt, axis=1) if many(run) else expit(rebuilt)
    np.testing.assert_allclose(rebuilt, scores, atol=tolerance)


@pytest.mark.parametrize(
    ("name", "n_classes"),
    [("logistic", 2), ("logistic", 3), ("linear-svm", 2), ("linear-svm", 3), ("ridge", 0)],
)
@pytest.mark.parametrize("is_auto", [False, True])
def test_the_formula_rebuilds_the_scores(name, n_classes, is_auto, monkeypatch):
    monkeypatch.setattr(choice, "to_deliver", lambda *_: [Candidate(name)])
    train, new = (pd.DataFrame(mixed_columns(n_classes, seed=seed)) for seed in (0, 1))
    train, new = (each.assign(town=each.town.str.replace(" ", "")) for each in (train, new))
    run = select_all(train, "auto" if is_auto else name)
    assert len(run.selected) == 5
    filled = new.fillna({"dose": train.dose.mean() if is_auto else train.dose.median()})
    # `auto` keeps a logistic model's probabilities off zero, which no linear formula does.
    assert_rebuilt(run, new, filled, 2e-3 if is_auto and name == "logistic" else 1e-6)


def test_the_coefficients_of_terms_are_for_rows_of_length_one():
    labels, texts = map(list, zip(*documents(), strict=True))
    run = select(texts, labels, estimator="logistic", min_features=6, **QUICK)
    rows = normalize(run.transform(texts).toarray())
    has_terms = rows.any(axis=1)
    kept = [text for text, has in zip(texts, has_terms, strict=True) if has]
    assert_rebuilt(run, kept, dict(zip(run.selected, rows[has_terms].T, strict=True)))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_table_of_features_has_them(n_classes, tmp_path):
    run = select_all(pd.DataFrame(mixed_columns(n_classes)), "logistic")
    run.save(tmp_path / "run")
    rows = {row["feature"]: row for row in read_table(tmp_path / "run" / "features.csv")}
    given = {each["feature"]: each["coefficient"] for each in run.result["features"]}
    column, year, male = "coefficient", given["year"], given["sex"]["male"]
    if many(run):
        column, year, male = "coefficient_poor", year["poor"], male["poor"]
    assert (float(rows["year"][column]), rows["sex"][column]) == (year, f"male: {male}")


def test_other_models_have_none():
    result = select_all(pd.DataFrame(mixed_columns(2)), "nb").result
    assert "intercept" not in result["model"] and "coefficient" not in result["features"][0]
