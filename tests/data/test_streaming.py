"""Large inputs are read in batches. Here those are made small, and compared with a whole read."""

import gzip
import random

import numpy as np
import pandas as pd
import pytest

from swarm_ray.config import Settings
from swarm_ray.data import read_new, read_training, room, sampling, stream_new
from swarm_ray.errors import InputError
from swarm_ray.features import fit_encoder
from tests.data.samples import as_csv, assert_same_data, read, roles

N = 3000


def orders():
    chance = np.random.default_rng(0)
    seconds = np.sort(chance.choice(10**8, N, replace=False)).astype("timedelta64[s]")
    return pd.DataFrame(
        {
            "id": 10**12 + chance.permutation(N),
            "x": chance.normal(size=N).round(5),
            "when": np.datetime64("2020-01-01") + seconds,
            "shop": np.char.add("s", chance.integers(300, size=N).astype(str)),
            "price": chance.lognormal(size=N).round(9),
            "label": np.where(np.arange(N) % 200 == 7, "rare", chance.choice(["a", "b"], N)),
        }
    )


ORDERS = orders()


def saved(kind, folder, frame=ORDERS):
    path = folder / f"orders.{kind}"
    if kind == "parts":
        path.mkdir()
        for number, start in enumerate(range(0, N, 250)):
            frame[start : start + 250].to_parquet(path / f"part-{number}.parquet", index=False)
    elif kind == "parquet":
        frame.to_parquet(path, row_group_size=1000)
    else:
        text = frame.to_csv(index=False).encode()
        path.write_bytes(gzip.compress(text) if kind == "gz" else text)
    return str(path)


@pytest.mark.parametrize("kind", ["csv", "gz", "parquet", "parts"])
def test_batches_give_what_the_whole_file_does(kind, tmp_path, in_batches):
    whole = read(saved("csv", tmp_path))
    in_batches()
    path = saved(kind, tmp_path)
    assert_same_data(read(path), whole)
    parts = list(stream_new(path, whole.schema, list(whole.schema.features)))
    assert len(parts) > 3
    np.testing.assert_array_equal(
        np.concatenate([part.row_keys() for part in parts]), whole.row_keys()
    )
    written = np.concatenate([part.raw_columns(["when"])["when"] for part in parts])
    assert written.tolist() == list(map(str, ORDERS["when"]))


@pytest.mark.parametrize("seed", range(5))
def test_pieces_end_where_records_do(seed, save, in_batches):
    chance = random.Random(seed)
    spellings = {
        '"a\nb, c"': "a\nb, c",
        '5" disk': '5" disk',
        '"say ""x""\n\n"': 'say "x"\n\n',
        "z": "z",
    }
    cells = chance.choices(list(spellings), [5, seed, 5, 5], k=200)
    lines = [f"{row % 7},{cell},{'ab'[row % 2]}\n" for row, cell in enumerate(cells)]
    in_batches(piece_bytes=60)
    dataset = read(save("".join(["x,note,label\n", *lines])), text=["note"])
    assert dataset.cells["note"].strings().tolist() == [spellings[cell] for cell in cells]


def test_a_fault_in_a_late_batch_is_named_by_its_line(tmp_path, in_batches):
    in_batches()
    frame = ORDERS.astype({"x": object})
    frame.loc[2500, "x"] = "oops"
    with pytest.raises(InputError, match="line 2502, column 'x': 'oops'"):
        read(saved("csv", tmp_path, frame), target="x")


def test_stray_cells_are_added_up_over_batches(tmp_path, in_batches):
    in_batches()
    frame = ORDERS.astype({"x": object})
    frame.loc[[5, 2500], "x"] = "oops"
    dataset = read(path := saved("csv", tmp_path, frame))
    *_, last = stream_new(path, dataset.schema, ["x"])
    assert last.notes[0].startswith("Read 2 cells") and last.notes[0] in dataset.notes


def test_the_whole_file_settles_dates_and_adds_up_notes(save, in_batches):
    rows = [[f"{13 + row % 9}/01/2024", "uv"[row % 2], "ab"[row % 2]] for row in range(30)]
    schema = read(save(as_csv([["day", "kind", "label"], *rows]))).schema
    new = save(as_csv([["day", "kind"], *[["02/03/2024", "w"]] * 200, ["02/13/2024", "u"]]))
    whole = read_new(new, schema, labelled=False)
    in_batches(piece_bytes=300)
    parts = list(stream_new(new, schema, ["day", "kind"]))
    assert len(parts) > 3
    np.testing.assert_array_equal(np.concatenate([part.numbers for part in parts]), whole.numbers)
    assert parts[-1].notes == whole.notes and "200 rows" in whole.notes[0]


@pytest.mark.parametrize("kind", ["csv", "parquet", "frame"])
def test_a_long_table_rounds_only_its_features(kind, tmp_path, in_batches, as_float32):
    in_batches()
    frame = ORDERS.drop(columns=["shop", "label"])
    source = frame if kind == "frame" else saved(kind, tmp_path, frame)
    dataset = read_training(source, Settings(target="price"))
    _, matrix = fit_encoder(dataset, Settings())
    assert matrix.values.dtype == np.float32 and np.shares_memory(matrix.values, dataset.numbers)
    np.testing.assert_array_equal(matrix.values[:, 0], frame["x"].astype(np.float32))
    np.testing.assert_array_equal(dataset.labels, frame["price"])
    assert dataset.ids.tolist() == list(map(str, frame["id"]))
    copies = read_new(source, dataset.schema, labelled=True)
    np.testing.assert_array_equal(copies.row_keys(), dataset.row_keys())


def test_a_feature_that_varies_in_its_last_digits_keeps_them(tmp_path, in_batches, as_float32):
    in_batches()
    frame = ORDERS.assign(x=1e9 + ORDERS["x"])
    dataset = read(saved("parquet", tmp_path, frame))
    np.testing.assert_array_equal(dataset.raw_columns(["x"])["x"], frame["x"])


def test_a_float32_frame_is_neither_copied_nor_changed(as_float32):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)), dtype="f4").add_prefix("f")
    frame["label"] = ["a", "b"] * 25
    assert np.shares_memory(read_training(frame, Settings()).numbers, frame["f0"].to_numpy())
    frame.loc[0, "f0"], frame["count"] = np.inf, np.arange(50) % 7
    dataset = read_training(frame, Settings(target="label"))
    values = fit_encoder(dataset, Settings())[1].values
    assert np.isfinite(values).all() and np.isinf(frame.loc[0, "f0"])
    np.testing.assert_array_equal(values[1:], frame.drop(columns="label")[1:])


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_what_does_not_fit_is_sampled_in_order(kind, tmp_path, in_batches, monkeypatch):
    in_batches()
    path = saved(kind, tmp_path)
    monkeypatch.setattr(room, "memory_for_rows", lambda: 1_300_000)
    monkeypatch.setattr(sampling, "ROWS_A_CLASS", 20)
    dataset = read(path, time="when")
    most = dataset.schema.options.max_rows
    assert 0.95 * most < dataset.n_rows <= most < N
    assert f"sample of {dataset.n_rows:,} of the 3,000 rows" in dataset.notes[0]
    rows = ORDERS.iloc[dataset.source_rows]
    assert dataset.ids.tolist() == list(map(str, rows["id"])) and (np.diff(dataset.times) > 0).all()
    is_rare = dataset.labels == "rare"
    assert is_rare.sum() == 15
    assert np.average(is_rare, weights=dataset.weights) == pytest.approx(15 / N, rel=0.1)
    monkeypatch.setattr(room, "memory_for_rows", lambda: 10**12)
    assert read(path, time="when", max_rows=most).fingerprint() == dataset.fingerprint()
    assert read(path, time="when", max_rows=most, seed=5).fingerprint() != dataset.fingerprint()


def test_a_category_takes_room_by_its_levels_and_not_by_their_names(
    tmp_path, in_batches, monkeypatch
):
    in_batches()
    monkeypatch.setattr(room, "memory_for_rows", lambda: 2_000_000)
    codes = np.random.default_rng(0).integers(30, size=(N, 6))

    def rows_read(levels):
        frame = pd.DataFrame(np.array(levels)[codes % len(levels)]).add_prefix("c")
        frame.assign(label=np.arange(N) % 2).to_csv(tmp_path / "levels.csv", index=False)
        return read_training(tmp_path / "levels.csv", Settings(target="label")).n_rows

    assert rows_read([first + second for first in "QRSTUV" for second in "BCDFG"]) < N / 2
    assert rows_read(["Northern_Territory", "Western_Australia"]) == N


def test_a_sample_keeps_groups_whole(tmp_path, in_batches):
    in_batches()
    common = ORDERS[ORDERS["label"] != "rare"]
    dataset = read(saved("csv", tmp_path, common), group="shop", max_rows=1000)
    shops = common["shop"].iloc[dataset.source_rows]
    assert 900 < dataset.n_rows == common["shop"].isin(shops).sum() <= 1000
    assert roles(dataset)["shop"] == "group"


@pytest.mark.parametrize("seed", range(3))
def test_beside_a_rare_class_the_others_come_from_every_group_too(seed, tmp_path, in_batches):
    in_batches()
    sites = ORDERS.assign(shop=np.arange(N) // 200)
    dataset = read(saved("csv", tmp_path, sites), group="shop", max_rows=600, seed=seed)
    is_rare = dataset.labels == "rare"
    assert is_rare.sum() == 15 and set(dataset.groups[~is_rare]) == set(range(15))
    assert np.average(is_rare, weights=dataset.weights) == pytest.approx(15 / N, rel=0.15)


def test_groups_that_are_larger_than_the_sample_are_thinned():
    sites = ORDERS.assign(shop=np.arange(N) // 1000)
    dataset = read_training(sites, Settings(target="price", group="shop", max_rows=600))
    assert 590 < dataset.n_rows <= 600 and np.bincount(dataset.groups).min() > 150
