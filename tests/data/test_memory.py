"""Training data that is already in memory."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

from swarm_ray.config.data import DataOptions
from swarm_ray.data import read_new, read_training
from swarm_ray.errors import InputError
from tests.data.samples import (
    HEADER,
    as_csv,
    assert_same_data,
    customers,
    documents,
    encoded,
    read,
    roles,
)

OPTIONS = DataOptions()
X = np.random.default_rng(0).normal(size=(40, 3))
Y = np.arange(40) % 2


def frame():
    rows = np.arange(40)
    return (
        pd.read_csv(io.StringIO(as_csv([HEADER, *customers()])), parse_dates=["joined"])
        .assign(
            member=rows % 3 == 0,
            visits=pd.array([None if row % 7 == 0 else row % 5 for row in rows], "Int64"),
            agreed=pd.array([[True, False, None][row % 3] for row in rows], "boolean"),
            plan=pd.Categorical([["gold", None, "free"][row % 3] for row in rows]),
            left=lambda made: made["joined"].where(rows % 4 > 0),
            card_id=10**18 + rows,
        )
        .set_axis(rows[::-1] * 3)
    )


@pytest.mark.parametrize(
    "convert",
    [
        lambda data: data,
        lambda data: data.convert_dtypes(),
        lambda data: data.convert_dtypes(dtype_backend="pyarrow"),
        lambda data: data.astype(object),
        pl.from_pandas,
        lambda data: pl.from_pandas(data).lazy(),
        lambda data: pa.Table.from_pandas(data, preserve_index=False),
    ],
)
def test_a_frame_reads_as_its_csv(convert, save):
    expected, data = read(save(frame().to_csv(index=False))), convert(frame())
    dataset = read_training(data, OPTIONS)
    assert roles(dataset) == roles(expected)
    assert_same_data(dataset, expected)
    assert (read_new(data, expected.schema, labelled=True).row_keys() == expected.row_keys()).all()


def test_categories_stay_categories_and_durations_are_seconds():
    data = pd.DataFrame(
        {
            "zone": pd.Categorical(np.arange(40) % 3),
            "band": pd.cut(X[:, 0], 3),
            "wait": pd.to_timedelta(np.arange(40) % 7, unit="min"),
        }
    )
    dataset = read_training(data, OPTIONS, y=Y)
    assert list(roles(dataset).values()) == ["category", "category", "number", "target"]
    assert dataset.raw_columns(["wait"])["wait"][:2].tolist() == [0, 60]


@pytest.mark.parametrize("data", [X, X.tolist(), pd.DataFrame(X), scipy.sparse.csc_array(X)])
@pytest.mark.parametrize("y", [Y, Y.tolist(), Y[:, None], pl.Series(Y)])
def test_a_matrix_takes_labels_and_groups_from_beside_it(data, y):
    dataset = read_training(data, OPTIONS, y=y, groups=np.arange(40) // 4 * 10)
    np.testing.assert_array_equal(encoded(dataset), X)
    assert dataset.labels.tolist() == list(map(str, Y))
    assert dataset.groups.tolist() == [row // 4 for row in range(40)]
    assert (read_new(data, dataset.schema, labelled=False).row_keys() == dataset.row_keys()).all()


def test_texts_read_as_their_corpus(save):
    labels, texts = map(list, zip(*documents(), strict=True))
    dataset = read_training(texts, OPTIONS, y=labels)
    assert_same_data(dataset, read(save(as_csv(documents(), delimiter="\t"))))
    assert (read_new(texts, dataset.schema, labelled=False).row_keys() == dataset.row_keys()).all()


def test_with_y_no_column_is_the_target_and_no_row_goes():
    data = pd.DataFrame({"kind": ["a", "b", "c"] * 13 + ["Total"], "target": Y, "class": 1 - Y})
    dataset = read_training(data, OPTIONS, y=pd.Series(Y, index=-np.arange(40), name="sold"))
    assert (list(dataset.schema.features), dataset.schema.target) == (list(data), "sold")
    assert dataset.labels.tolist() == list(map(str, Y))
    assert list(read_training(data, OPTIONS, y=Y).schema.features) == list(data)


def test_the_column_that_y_was_taken_from_is_no_feature():
    dataset = read_training(frame(), OPTIONS, y=frame()["class"])
    assert roles(dataset) == roles(read_training(frame(), OPTIONS))


def test_groups_follow_the_rows_that_have_a_label():
    data = pd.DataFrame({"x": X[:, 0], "label": [None, None, *Y[2:]]})
    groups = read_training(data, OPTIONS, groups=np.arange(40) // 3).groups
    assert groups[:5].tolist() == [0, 1, 1, 1, 2]


@pytest.mark.parametrize(
    ("beside", "message"),
    [
        ({"y": np.where(np.arange(40) == 7, np.nan, Y)}, "no label for 1 row, .* position 7"),
        ({"y": [*"ab" * 19, "a", None]}, "position 39"),
        ({"y": Y[1:]}, "y must hold one value for each of the 40 rows"),
        ({"y": Y, "groups": X}, "groups must hold one value"),
    ],
)
def test_arrays_that_do_not_fit_the_rows_are_refused(beside, message):
    with pytest.raises(InputError, match=message):
        read_training(X, OPTIONS, **beside)


def test_polars_integers_of_128_bits_are_numbers_or_ids():
    wide = {"x": [None, *range(3)] * 10, "key": [2**100 + row for row in range(40)]}
    frame = pl.DataFrame(wide, schema=dict.fromkeys(wide, pl.Int128))
    dataset = read_training(frame, OPTIONS, y=pl.Series(Y, dtype=pl.Int128))
    np.testing.assert_array_equal(dataset.raw_columns(["x"])["x"], np.array(wide["x"], float))
    assert dataset.ids.tolist() == list(map(str, wide["key"]))
