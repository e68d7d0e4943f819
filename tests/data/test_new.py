"""Test and prediction rows."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

from swarm_ray.data import Schema, read_new
from swarm_ray.errors import InputError
from swarm_ray.features import fit_encoder
from tests.data.samples import HEADER, as_csv, customers, dense, documents, read

ROWS = customers()
CLEAN = as_csv([HEADER, *ROWS])


class Model:
    def __init__(self, path):
        dataset = read(path)
        self.schema = Schema.model_validate_json(dataset.schema.model_dump_json())
        self.encoder, matrix = fit_encoder(dataset, dataset.schema.options)
        self.values = dense(matrix)

    def encode(self, source, labelled=False):
        return dense(self.encoder.transform(read_new(source, self.schema, labelled=labelled)))


@pytest.fixture
def model(save):
    return Model(save(CLEAN, "train.csv"))


@pytest.mark.parametrize(
    "rows",
    [
        [row[::-1] for row in [HEADER, *ROWS]],
        [[name.upper() for name in HEADER], *ROWS],
        [row[1:-1] for row in [HEADER, *ROWS]],
        [[*HEADER, "extra"], *[[*row, "x"] for row in ROWS]],
        ROWS,
        [row[:-1] for row in ROWS],
    ],
)
@pytest.mark.parametrize("n_rows", [1, 40])
def test_columns_are_matched_by_name_or_else_by_their_number(rows, n_rows, model, save):
    kept = rows[: len(rows) - 40 + n_rows]
    np.testing.assert_array_equal(model.encode(save(as_csv(kept))), model.values[:n_rows])


@pytest.mark.parametrize(
    "load",
    [
        lambda: pd.read_csv(io.StringIO(CLEAN), parse_dates=["joined"]),
        lambda: pd.read_csv(io.StringIO(CLEAN)).convert_dtypes(),
        lambda: pd.read_csv(io.StringIO(CLEAN)).to_dict("records"),
        lambda: pd.read_csv(io.StringIO(CLEAN)).to_dict("list"),
        lambda: pd.read_csv(io.StringIO(CLEAN)).to_numpy(),
        lambda: pl.read_csv(CLEAN.encode(), try_parse_dates=True),
        lambda: ROWS,
    ],
)
def test_rows_in_memory(load, model):
    np.testing.assert_allclose(model.encode(load()), model.values)


def test_the_callers_array_is_left_as_it_was(save):
    model = Model(save("a,b,class\n" + "1.5,2,x\n2.5,3,y\n" * 3))
    rows = np.array([[np.inf, np.nan]])
    assert model.encode(rows).tolist() == [[2, 2.5]]
    assert np.isinf(rows[0, 0]) and np.isnan(rows[0, 1])


def test_only_needed_columns_must_exist(model, save):
    path = save("city,AGE,incme\nOslo,30,1\n")
    new = read_new(path, model.schema, needed=["age", "city"], labelled=False)
    assert (new.raw_columns(["age"])["age"].tolist(), new.labels) == ([30], None)
    with pytest.raises(InputError, match=r"lacks 1 column .*'income'; did you mean 'incme'"):
        read_new(path, model.schema, needed=["age", "income"], labelled=False)
    with pytest.raises(InputError, match="no target column 'class'"):
        read_new(path, model.schema, needed=["age"], labelled=True)


def test_every_row_is_kept_for_prediction(model, save):
    path = save(as_csv([HEADER, ROWS[0], [""] * 7, [*ROWS[1][:-1], ""]]))
    assert read_new(path, model.schema, labelled=False).labels.tolist() == ["stay", "", ""]
    assert read_new(path, model.schema, labelled=True).n_rows == 1


def test_an_empty_line_in_a_file_of_one_column_is_a_row(model, save):
    new = read_new(save("age\n30\n\n40\n\n"), model.schema, needed=["age"], labelled=False)
    np.testing.assert_array_equal(new.raw_columns(["age"])["age"], [30, np.nan, 40])


def test_training_types_decide_how_cells_are_read(save):
    rows = [[f"{n % 28 + 1}/03/2024", f"{n},5", ["01", "2", "x"][n % 3], n % 2] for n in range(30)]
    model = Model(save(as_csv([["day", "size", "code", "class"], *rows]), "train.csv"))
    new = save('day,size,code,class\n02/03/2024,"1,500",02,+1\n')
    np.testing.assert_array_equal(model.encode(new), model.values[[1]])
    assert read_new(new, model.schema, labelled=True).labels.tolist() == ["1"]
    with pytest.raises(InputError, match="line 2, column 'size': 'big' is not a number"):
        model.encode(save("day,size,code\n02/03/2024,big,2\n"))


def test_unseen_labels_are_kept_and_pointed_out(model, save):
    rows = [[*row[:-1], label] for row, label in zip(ROWS, [" STAY", "maybe"], strict=False)]
    new = read_new(save(as_csv([HEADER, *rows])), model.schema, labelled=True)
    assert new.labels.tolist() == ["stay", "maybe"] and "'maybe'" in new.notes[0]
    with pytest.raises(InputError, match="none of the training labels"):
        read_new(save(as_csv([HEADER, rows[1]])), model.schema, labelled=True)


def test_a_headerless_table_needs_no_label_column(save):
    rows = [["ab"[n % 2], n / 3, n % 7 + 0.5, n % 5 + 0.5] for n in range(20)]
    model = Model(save(as_csv(rows), "train.csv"))
    for new in (rows, [row[1:] for row in rows], [["x", "z", "w"], *[row[1:] for row in rows]]):
        np.testing.assert_array_equal(model.encode(save(as_csv(new))), model.values)
    cut = read_new(save("4,2\n1,3\n"), model.schema, needed=["2", "4"], labelled=False)
    assert cut.number_columns(["2", "4"]).tolist() == [[3, 1]]
    assert model.encode(save("3,2,4\n1,1,1\n")).tolist() == [[3, 2, 4], [1, 1, 1]]
    with pytest.raises(InputError, match="has 2 columns and none of the training data's names"):
        model.encode(save("1.5,2.5\n"))


@pytest.mark.parametrize("header", [[], [["label", "message"]]])
@pytest.mark.parametrize("n_rows", [1, 30])
def test_text_to_predict_comes_in_any_form(header, n_rows, save, tmp_path):
    rows = [[label, text.replace(" and", ", and")] for label, text in documents()]
    model = Model(save(as_csv(header + rows, delimiter="\t"), "train.tsv"))
    rows = rows[:n_rows]
    texts = [text for _, text in rows]
    for number, text in enumerate(texts):
        save(text, f"folder/{number:02}.txt")
    sources = [
        texts,
        pd.Series(texts),
        tmp_path / "folder",
        save("\n".join(texts) + "\n", "lines.txt"),
        save(as_csv(rows, delimiter="\t"), "labelled.tsv"),
        save("".join(f"\t{text}\n" for text in texts), "unlabelled.tsv"),
        save(as_csv([["message"], *[[text] for text in texts]]), "column.csv"),
        save(as_csv([["id", "message"], *enumerate(texts)]), "table.csv"),
        save("\n".join(["message", *texts]), "headed.txt"),
    ]
    for source in sources:
        np.testing.assert_array_equal(model.encode(source), model.values[:n_rows], str(source))


def test_plain_lines_are_rows_whatever_they_hold(save):
    model = Model(save(as_csv(documents(), delimiter="\t"), "train.tsv"))
    lines = ["Hello", "", '"shares, prices; rates', "12:30 1:0", "won"]
    new = read_new(save("\n".join(lines)), model.schema, labelled=False)
    assert new.raw_columns(["2"])["2"].tolist() == lines


def in_the_middle(values, **dialect):
    """A table whose column `x` is where no reader expects labels."""
    rows = [[n % 7, n % 5, value, "ab"[n % 2]] for n, value in enumerate(values)]
    return as_csv([["u", "v", "x", "class"], *rows], **dialect)


def test_a_level_that_reads_like_a_missing_number_keeps_its_meaning(save):
    model = Model(save(in_the_middle(["None", "mild", "severe", ""] * 10), "train.csv"))
    np.testing.assert_array_equal(model.encode(save(in_the_middle(["None"]))), model.values[:1])


def test_new_levels_and_empty_columns_are_pointed_out(save):
    schema = Model(save(in_the_middle(["male", "female"] * 10), "train.csv")).schema
    assert read_new(save(in_the_middle(["MALE", "female"])), schema, labelled=False).notes == []
    new, empty = read_new(save("u,v,x\n1,,M\n2,,M\n,,male\n"), schema, labelled=False).notes
    assert "2 rows whose 'x' is new to the model ('M'); it knows 'male', 'female'" in new
    assert empty.endswith("no value in any row for 'v'.")


def test_another_unit_is_refused(save):
    model = Model(save(in_the_middle([f"{50 + n} kg" for n in range(20)]), "train.csv"))
    for same in ("50", "50 KG"):
        np.testing.assert_array_equal(model.encode(save(in_the_middle([same]))), model.values[:1])
    with pytest.raises(InputError, match=r"column 'x': the unit is 'lb', but .* was 'kg'"):
        model.encode(save(in_the_middle(["110 lb"])))


@pytest.mark.parametrize("n_others", [0, 1, 30])
def test_a_unit_that_was_missing_in_training_is_missing_in_a_file_of_any_size(n_others, save):
    cells = [f"{50 + n} kg" for n in range(30)]
    schema = Model(save(in_the_middle([*cells, "110 lb"]), "train.csv")).schema
    new = read_new(save(in_the_middle(["120 lb", *cells[:n_others]])), schema, labelled=False)
    np.testing.assert_array_equal(new.raw_columns(["x"])["x"], [np.nan, *range(50, 50 + n_others)])
    assert "'120 lb' in 'x'" in new.notes[0]


@pytest.mark.parametrize("stated", [None, "comma"])
def test_new_rows_may_have_another_decimal_mark(stated, save, tmp_path):
    rows = [[f"{n},5", n % 5, f"{n + 1}.200", "ab"[n % 2]] for n in range(20)]
    training = save(as_csv([["u", "v", "x", "class"], *rows], delimiter=";"), "train.csv")
    schema = read(training, file={"decimal": stated}).schema
    pd.DataFrame({"u": [1.125], "v": [2], "x": [1200]}).to_excel(tmp_path / "new.xlsx", index=False)
    for source, expected in [
        (tmp_path / "new.xlsx", [1.125, 2, 1200]),
        (save("u,v,x\n1.125,2,1200\n", "commas.csv"), [1.125, 2, 1200]),
        (save("u;v;x\n1.125;2.5;1200\n", "points.csv"), [1.125, 2.5, 1200]),
        (save("u;v;x;w\n1;2;1.200;3\n", "alike.csv"), [1, 2, 1200]),
    ]:
        assert read_new(source, schema, labelled=False).numbers.tolist() == [expected]
