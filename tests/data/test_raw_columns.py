"""Compact dates, durations and ids that repeat, in training rows and in new ones."""

import numpy as np
import pandas as pd
import pytest

from swarm_ray.config import Settings
from swarm_ray.data import read_new, read_training, stream_new
from swarm_ray.data.durations import parse_duration
from swarm_ray.data.schema import MOST_LEVELS

N = 200
CHANCE = np.random.default_rng(0)
BASE = pd.DataFrame({"x": CHANCE.normal(size=N), "label": ["a", "b"] * (N // 2)})
MOMENTS = pd.Series(pd.to_datetime(CHANCE.integers(10**9, 17 * 10**8, N), unit="s"))
DAY = 86400


def read(source):
    source = source if isinstance(source, pd.DataFrame) else str(source)
    return read_training(source, Settings(target="label"))


def assert_read_as(values, role, expected, path):
    """From a file and from a frame, and then in new rows of each kind, however few."""
    frame = BASE.assign(time=values)
    frame.to_csv(path, index=False)
    for dataset in (read(path), read(frame)):
        schema = dataset.schema
        assert schema.features["time"] == role
        new = [read_new(source, schema, labelled=False) for source in (path, frame, frame[:1])]
        for rows in (dataset, *new, *stream_new(str(path), schema, ["time"])):
            found = rows.number_columns(["time"]).ravel()
            np.testing.assert_allclose(found, expected[: rows.n_rows], rtol=1e-12)


@pytest.mark.parametrize(
    "form", ["%Y%m%dT%H%M%S", "%Y%m%dT%H%M%SZ", "%Y%m%d %H%M", "%Y%m%d", "%Y%m%d%H%M%S", "%m/%Y"]
)
def test_compact_dates_are_read_as_pandas_reads_them(form, tmp_path):
    written = MOMENTS.dt.strftime(form).where(BASE.index != 5)
    days = (pd.to_datetime(written, format=form) - pd.Timestamp(0)) / pd.Timedelta(days=1)
    values = pd.to_numeric(written) if written[0].isdecimal() else written
    assert_read_as(values, "date", days, tmp_path / "data.csv")


@pytest.mark.parametrize("a_second", [1, 1000])
def test_unix_times_are_dates_under_a_name_that_says_so(a_second, tmp_path):
    seconds = (MOMENTS - pd.Timestamp(0)) // pd.Timedelta(seconds=1)
    assert_read_as(seconds * a_second, "date", seconds / DAY, tmp_path / "data.csv")


def test_a_row_for_each_day_is_no_counter_and_loses_no_digit(tmp_path, in_batches, as_float32):
    in_batches(piece_bytes=500)
    written = pd.date_range("2015-01-01", periods=N).strftime("%Y%m%d")
    BASE.assign(booked=written).to_csv(tmp_path / "data.csv", index=False)
    dataset = read(tmp_path / "data.csv")
    assert dataset.number_columns(["booked"]).ravel().tolist() == list(range(16436, 16436 + N))
    assert dataset.ids.tolist() == written.tolist()


@pytest.mark.parametrize(
    "spell",
    [
        lambda span: span,
        str,
        pd.Timedelta.isoformat,
        lambda span: str(span.to_pytimedelta()),
        lambda span: f"{span // pd.Timedelta(hours=1)}:{span.seconds // 60 % 60:02}:00",
        lambda span: f"{span // pd.Timedelta(hours=1)}h {span.seconds // 60 % 60}m",
    ],
)
def test_durations_are_seconds(spell, tmp_path):
    minutes = np.append(83, np.random.default_rng(0).integers(3000, size=N - 1))
    values = list(map(spell, pd.to_timedelta(minutes, unit="m")))
    assert_read_as(values, "number", 60 * minutes, tmp_path / "data.csv")


def test_a_column_may_mix_units(tmp_path):
    values, days = ["2 years", "3 weeks", "1 month", ""] * 50, [730.5, 21, 30.4375, np.nan] * 50
    assert_read_as(values, "number", DAY * np.array(days), tmp_path / "data.csv")


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("P1Y6M", 547.875),
        ("1y 6m", 547.875),
        ("P1DT90M", 1.0625),
        ("1 day and 90 min", 1.0625),
        ("1,5 days", 1.5),
        ("-1 days +18:00:00", -0.25),
        ("-6:00:00", -0.25),
        ("-PT6H", -0.25),
        ("90:00", 0.0625),
        ("90M", 0.0625),
        ("P2M", 60.875),
        ("1h\N{NO-BREAK SPACE} 30m", 0.0625),
    ],
)
def test_one_duration(text, days):
    assert parse_duration(text) == days * DAY


def test_an_id_that_repeats_is_a_feature_and_still_names_the_rows():
    frame = BASE.assign(host_id=np.arange(N) // 4 + 500, row_id=np.arange(N))
    dataset = read(frame)
    assert dataset.schema.features == {"x": "number", "host_id": "category"}
    assert "--group 'host_id'" in dataset.notes[-1]
    new = read_new(frame[:5], dataset.schema, labelled=False)
    assert (new.id_name, new.ids.tolist()) == ("host_id", ["500"] * 4 + ["501"])


@pytest.mark.parametrize(
    ("spell", "is_feature"),
    [
        (lambda row: f"Patient {row + 1}", False),
        (lambda row: f"{'Tumour' if row < N // 2 else 'Normal'} {row % (N // 2)}", False),
        (lambda row: f"{row:03}A", False),
        (lambda row: f"about {row * 37} seats", True),
        (lambda row: f"{row + 90}Nm@ {row % 9}500rpm", True),
        (lambda row: f"{chr(65 + row % 26)}weg {row}", True),
    ],
)
def test_a_label_with_a_counter_is_an_id_and_gives_no_order_away(spell, is_feature):
    features = read(BASE.assign(sample=list(map(spell, range(N))))).schema.features
    assert ("sample" in features) == is_feature


def test_a_schema_keeps_only_levels_that_rows_share_and_not_too_many():
    rows = np.arange(4 * MOST_LEVELS)
    ward = np.where(rows, np.where(rows % 3, "east", "west"), "isolation")
    frame = pd.DataFrame({"user_id": rows // 2, "ward": ward, "label": rows % 2})
    levels = read(frame).schema.levels
    assert sorted(levels["ward"]) == ["east", "west"] and len(levels["user_id"]) == MOST_LEVELS
