"""Targets that are numbers, and the columns of weights and times."""

import numpy as np
import pytest

from swarm_ray.api.arguments import as_target
from swarm_ray.config import Settings
from swarm_ray.config.loading import load_settings
from swarm_ray.data import read_new, read_training
from swarm_ray.errors import InputError
from tests.data.samples import read, roles
from tests.data.test_columns import DISTINCT, LABELS, NOISE, N, cycle, table

CHANCE = np.random.default_rng(1)
ZIPF = 1 / np.arange(1, 101) / (1 / np.arange(1, 101)).sum()


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (CHANCE.normal(size=50), "regression"),
        (CHANCE.normal(size=5000).round(1), "regression"),
        (CHANCE.lognormal(12, 0.4, 3000).round(-3).astype(int), "regression"),
        (CHANCE.poisson(50, 50_000), "regression"),
        (10 * CHANCE.integers(11, size=500), "regression"),
        (CHANCE.integers(3, 9, 500), "classification"),
        (10 * CHANCE.integers(4, size=500), "classification"),
        (CHANCE.integers(100, size=2000), "classification"),
        (CHANCE.choice(100, 20_000, p=ZIPF), "classification"),
        (CHANCE.choice(CHANCE.permutation(100), 20_000, p=ZIPF), "classification"),
    ],
)
def test_files_and_arrays_agree_on_the_task(values, task, save):
    dataset = read(save(table(x=np.arange(len(values)) % 7, target=values.tolist())))
    assert (
        dataset.summary()["task"]
        == as_target(values, len(values), None, Settings())[0].name
        == task
    )
    assert (dataset.labels.dtype == np.float64) == (not dataset.schema.classes)
    np.testing.assert_array_equal(dataset.labels.astype(float), values)


def test_grades_stay_classes_and_the_note_names_regression(save):
    grades = save(table(x=NOISE, target=cycle(3, 4, 5, 5, 6, 6, 7, 8)))
    assert "--task regression" in " ".join(read(grades).notes)
    assert read(grades, regressor="ridge").labels[:3].tolist() == [3, 4, 5]
    assert "--task" not in " ".join(read(save(table(x=NOISE, target=cycle(0, 1, 2, 3)))).notes)


def test_a_stated_task_wins_or_is_refused(save):
    tens = save(table(x=NOISE, target=cycle(*range(0, 120, 10))))
    assert len(read(tens, classifier="svm").schema.classes) == 12
    with pytest.raises(InputError, match=r"is continuous.*--task regression"):
        read(save(table(x=NOISE, target=DISTINCT)), classifier="svm")
    with pytest.raises(InputError, match="line 2, column 'target': 'yes' is not a number"):
        read(save(table(x=NOISE, target=LABELS)), task="regression")
    with pytest.raises(InputError, match="a classifier is for classification"):
        load_settings(None, {"task": "regression", "classifier": "svm"})
    with pytest.raises(InputError, match="is 5 in every row"):
        read(save(table(x=NOISE, target=cycle(5))), task="regression")


@pytest.mark.parametrize("spelling", ["${:,.2f}", "{:.1f} kg", "{:.0f},0"])
def test_a_numeric_target_is_read_like_any_column_of_numbers(spelling, save):
    prices = [*map(spelling.format, DISTINCT[:-2]), "NA", ""]
    path = save(table(x=NOISE, price=prices))
    dataset = read(path, target="price")
    assert dataset.labels.tolist() == DISTINCT[:-2]
    assert read_new(path, dataset.schema, labelled=True).labels.tolist() == DISTINCT[:-2]
    assert read_new(path, dataset.schema, labelled=False).labels.tolist() == prices
    given = read_new({"x": NOISE}, dataset.schema, labelled=True, y=DISTINCT)
    assert given.labels.tolist() == DISTINCT


def test_a_stray_word_in_a_numeric_target_is_refused_by_line(save):
    with pytest.raises(InputError, match="line 3, column 'price': 'ask' is not a number"):
        read(save(table(x=NOISE, price=[1, "ask", *DISTINCT[2:]])), target="price")


def test_rows_of_weight_zero_leave_no_trace(save):
    columns = {"x": NOISE, "flag": cycle(0), "w": cycle(1, 2.5), "label": LABELS}
    void = {"x": "broken", "flag": 1, "w": 0, "label": "maybe"}
    plain = read(save(table(**columns)), weight="w")
    path = save(table(**{name: [void[name], *values] for name, values in columns.items()}))
    padded = read(path, weight="w")
    assert roles(padded) == {"x": "number", "flag": "constant", "w": "weight", "label": "target"}
    assert padded.fingerprint() == plain.fingerprint()
    assert padded.source_rows.tolist() == list(range(1, N + 1))
    assert read_new(path, plain.schema, labelled=True).weights.tolist() == columns["w"]
    assert read_new({"x": NOISE, "label": LABELS}, plain.schema, labelled=True).weights is None


def test_sample_weight_drops_the_same_rows_of_y_and_groups():
    weights, X = np.arange(N) % 3, np.array([NOISE]).T
    dataset = read_training(X, Settings(), y=DISTINCT, groups=weights, sample_weight=weights)
    assert dataset.labels.tolist() == np.compress(weights, DISTINCT).tolist()
    assert dataset.weights.tolist() == (dataset.groups + 1).tolist() == [1, 2] * (N // 3)


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [
        ("weight", -1, "the weight is negative"),
        ("weight", "", "the weight is missing"),
        ("weight", "heavy", "'heavy' is not a number"),
        ("time", "NA", "the time is missing"),
    ],
)
def test_a_bad_weight_or_time_is_refused_by_line(setting, value, message, save):
    path = save(table(x=NOISE, c=[1, 2, value, *range(3, N)], label=LABELS))
    with pytest.raises(InputError, match=f"line 4, column 'c': {message}"):
        read(path, **{setting: "c"})


@pytest.mark.parametrize(
    ("written", "spelled"),
    [
        ([2010, 2006], ["2010", "2006"]),
        (["13/02/2024", "01/02/2024"], ["2024-02-13", "2024-02-01"]),
        (["2024-03-01T14:30:00", "2024-03-01"], ["2024-03-01 14:30:00", "2024-03-01"]),
    ],
)
def test_times_are_ordered_numbers_and_no_feature(written, spelled, save):
    dataset = read(save(table(x=NOISE, when=cycle(*written), label=LABELS)), time="when")
    assert dataset.times[0] > dataset.times[1]
    assert list(map(dataset.schema.spell_time, dataset.times[:2])) == spelled
    assert list(dataset.schema.features) == ["x"]
    assert read_new({"x": NOISE}, dataset.schema, labelled=False).n_rows == N
