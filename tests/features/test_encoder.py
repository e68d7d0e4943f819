import json
import subprocess
import sys

import numpy as np
import pytest

from swarm_ray.config.data import DataOptions
from swarm_ray.data import read_new, read_training
from swarm_ray.errors import InputError
from swarm_ray.features import Encoder, extract, fit_encoder
from tests.data.samples import HEADER, as_csv, customers, dense, documents, read

OPTIONS = DataOptions(terms={"stop_words": True})
TABLE = [HEADER, *customers()]
MIXED = [
    ["story", *HEADER],
    *([text, *row] for (_, text), row in zip(documents(40), customers(), strict=True)),
]


@pytest.fixture
def load(tmp_path):
    def load(rows):
        (tmp_path / "data.csv").write_text(as_csv(rows), encoding="utf-8")
        return read(tmp_path / "data.csv", text=["story"] if rows is MIXED else [])

    return load


def test_a_category_is_one_feature_of_several_columns(load):
    encoder, matrix = fit_encoder(load(TABLE), OPTIONS)
    assert encoder.names == ["age", "income", "score", "joined", "city"]
    assert matrix.feature_of_column.tolist() == [0, 1, 2, 3, 4, 4, 4]
    cities = [[row[5] == city for city in ("Köln", "New York", "Paris, FR")] for row in TABLE[1:]]
    np.testing.assert_array_equal(matrix.values[:, 4:], cities)


def test_missing_numbers_and_levels_come_from_the_training_rows_only(load):
    rows = [[1, "u"], [2, "v"], [9, "w"], [1000, "z"], ["", "z"], [1000, "u"]] * 2
    dataset = load([["x", "c", "class"], *([*row, "ab"[n % 2]] for n, row in enumerate(rows))])
    encoder, _ = fit_encoder(dataset.take(np.array([0, 1, 2, 6, 7, 8])), OPTIONS)
    assert encoder.transform(dataset.take(np.array([4]))).values.tolist() == [[2, 0, 0, 0]]


def test_a_category_of_thousands_of_levels_stays_narrow(load):
    rows = [[f"town{max(0, row % 3000 - 500)}", "ab"[row % 2]] for row in range(9000)]
    _, matrix = fit_encoder(load([["town", "class"], *rows]), OPTIONS)
    assert matrix.values.shape == (9000, 32) and (matrix.values.sum(axis=1) == 1).all()


def test_text_numbers_and_categories_make_one_non_negative_sparse_matrix(load):
    dataset = load(MIXED)
    encoder, matrix = fit_encoder(dataset, OPTIONS)
    assert matrix.is_sparse and matrix.values.has_sorted_indices and matrix.values.min() >= 0
    assert encoder.names[-5:] == HEADER[1:-1] and "story: share price" in encoder.names
    # A number alone keeps its order when rows are scaled to unit length.
    income = dense(matrix.select(np.array(encoder.names) == "income"))
    scaled = income[:, 0] / np.linalg.norm(income, axis=1)
    assert (scaled.argsort() == dataset.raw_columns(["income"])["income"].argsort()).all()


@pytest.mark.parametrize("rows", [TABLE, MIXED, [["label", "text"], *documents()]])
def test_a_saved_selection_gives_the_same_values_from_only_its_columns(rows, load):
    dataset = extract(load(rows), OPTIONS)
    encoder, matrix = fit_encoder(dataset, OPTIONS)
    chance = np.random.default_rng(0)
    for _ in range(10):
        mask = chance.random(matrix.n_features) < 0.3
        mask[chance.integers(len(mask))] = True
        saved = Encoder.from_json(json.loads(json.dumps(encoder.select(mask).to_json())))
        needed = saved.source_columns
        new = read_new(dataset.raw_columns(needed), dataset.schema, needed=needed, labelled=False)
        assert saved.names == np.array(encoder.names)[mask].tolist()
        assert saved.display_names == np.array(encoder.display_names)[mask].tolist()
        np.testing.assert_array_equal(dense(saved.transform(new)), dense(matrix.select(mask)))


def test_a_damaged_encoder_is_refused(load):
    stored = fit_encoder(load(TABLE), OPTIONS)[0].to_json()
    with pytest.raises(InputError, match="newer swarm-ray"):
        Encoder.from_json(stored | {"format": 2})


def test_features_are_found_by_name_position_or_word(load):
    encoder, _ = fit_encoder(load(MIXED), OPTIONS)
    found = [encoder.names[encoder.find(name)] for name in ("age", "4", "City", "Shares, prices")]
    assert found == ["age", "income", "city", "story: share price"]
    assert encoder.display_names[encoder.find("players")] == "story: players"
    for name, message in [
        ("incme", "did you mean 'income'"),
        ("customer_id", "it was left out"),
        ("story", "name one of its words"),
        ("the", "is a stop word"),
    ]:
        with pytest.raises(InputError, match=message):
            encoder.find(name)


def test_a_small_csv_needs_no_heavy_library(tmp_path):
    (tmp_path / "data.csv").write_text(as_csv(TABLE), encoding="utf-8")
    script = """
import sys
from swarm_ray.config.data import DataOptions
from swarm_ray.data import read_training
from swarm_ray.features import fit_encoder
fit_encoder(read_training("data.csv", DataOptions()), DataOptions())
print(sorted({"sklearn", "scipy", "pandas", "pyarrow", "nltk", "ray"} & sys.modules.keys()))
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert run.stdout.strip() == b"[]", run.stderr


def test_gaps_are_kept_on_request_also_by_a_saved_encoder():
    columns = {"a": [1.0, None, 5.0, 2.0], "b": [4, 3, 2, 4], "label": list("xyxy")}
    dataset = read_training(columns, DataOptions())
    encoder, matrix = fit_encoder(dataset, DataOptions(), keep_missing=True)
    saved = Encoder.from_json(encoder.select(np.array([True, False])).to_json())
    np.testing.assert_array_equal(matrix.values[:, 0], [1, np.nan, 5, 2])
    np.testing.assert_array_equal(saved.transform(dataset).values, matrix.values[:, :1])
    assert saved.imputing().transform(dataset).values.ravel().tolist() == [1, 2, 5, 2]
