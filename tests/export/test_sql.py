"""One SQL file agrees with `predict` in DuckDB, SQLite and PostgreSQL."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from swarm_ray import load_run, select
from swarm_ray.errors import InputError
from swarm_ray.export.sql import query
from swarm_ray.export.sql.graph import SqlGraph
from swarm_ray.features.blocks.block import Block
from tests.command import swarm_ray
from tests.export.databases import (
    INITDB,
    in_duckdb,
    in_postgres,
    in_sqlite,
    postgres_server,
    result_of,
)
from tests.samples import mixed_columns

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("postgres")]
FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"


@pytest.fixture(scope="module")
def server():
    if not INITDB:
        pytest.skip("these tests need PostgreSQL: apt-get install postgresql")
    with postgres_server() as connection:
        yield connection


@pytest.fixture
def results(server):
    def of(sql, frame, **types):
        for database in (in_sqlite(frame), in_duckdb(frame), in_postgres(server, frame, **types)):
            with database as connection:
                yield result_of(connection, sql)

    return of


@pytest.fixture
def check(results, tmp_path):
    def agrees(run, frame, **types):
        run.export(path := tmp_path / "model.sql")
        header, rows = run.prediction_table(frame, with_scores=True)
        expected = pd.DataFrame(rows, columns=header)
        for found in results(path.read_text("utf-8"), frame, **types):
            pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-9, atol=1e-9)

    return agrees


def trained(frame, estimator, **settings):
    """A run that keeps every feature."""
    others = {"y", "policy_id", *(settings.get(role) for role in ("event", "exposure"))}
    keep = [name for name in frame if name not in others]
    quick = {"assess": "none", "backend": "inline", "evaluations": 2, "min_features": len(keep)}
    run = select(frame, target="y", estimator=estimator, **quick, **settings)
    assert len(run.selected) == len(keep)
    return run


def mixed(n_classes, seed=0):
    return pd.DataFrame(mixed_columns(n_classes, seed=seed))


def awkward(n_classes):
    """New rows with missing, wild and unseen values, and other spellings of known ones."""
    new = mixed(n_classes, seed=1)
    new.loc[:9, "dose"], new.loc[5:19, "year"] = 1e12, -9999
    new.loc[20:29, "dose"] = np.inf
    new.loc[30:36, "colour"] = ["RED", " green\t", "écru", "ÉCRU", "N/A", "teal", "red."]
    new.loc[40:43, "town"] = ["Town   3", "nowhere", None, "(OTHER)"]
    return new


@pytest.mark.parametrize(
    ("name", "n_classes", "settings"),
    [
        ("logistic", 2, {"min_recall": 0.98}),
        ("linear-svm", 3, {}),
        ("nb", 3, {}),
        ("ridge", 0, {}),
        ("boosting", 3, {"boosting": {"trees": 10}}),
        ("boosting", 0, {"boosting": {"trees": 3, "forest": True}}),
        ("auto", 2, {"scoring": "balanced_accuracy"}),
        ("mlp", 3, {}),
        ("additive", 2, {}),
    ],
)
def test_learners_and_decision_rules(name, n_classes, settings, check):
    check(trained(mixed(n_classes), name, **settings), awkward(n_classes))


def test_counts_with_an_exposure_and_an_id(check):
    rng = np.random.default_rng(0)
    rows = mixed(0).assign(years=rng.integers(1, 5, 200), policy_id=[f"P{n}" for n in range(200)])
    rows["y"] = rng.poisson(np.exp(rows.y / 2) * rows.years)
    check(trained(rows, "ridge", exposure="years"), rows)


def test_survival(check):
    rows = mixed(0).assign(y=lambda rows: np.exp(rows.y), died=np.arange(200) % 3 > 0)
    check(trained(rows, "cox", event="died"), rows)


def test_a_probability_that_underflows(check):
    rows = mixed(2)[["year", "y"]]
    run = trained(rows, "logistic", file={"keep_wild": True})
    check(run, pd.DataFrame({"year": [-(2**31) + 1, 2000, 2**31 - 1]}), year="integer")


def test_values_on_a_threshold_and_one_float_beyond(check):
    steps = np.random.default_rng(0).integers(30, size=300) * 2 + 1
    run = trained(pd.DataFrame({"a": steps / 10, "y": np.sin(steps)}), "boosting")
    thresholds = np.unique(run._predictor.model.fitted.model.threshold)
    check(run, pd.DataFrame({"a": np.append(thresholds, np.nextafter(thresholds, np.inf))}))


def test_a_percentage_on_a_cut_reaches_it(check):
    hundredths = np.random.default_rng(0).integers(100, 450, 3000)
    rates = pd.DataFrame({"rate": [f"{each / 100}%" for each in hundredths], "y": hundredths / 9})
    run = trained(rates, "additive")
    assert np.array_equal(run.predict(rates), run.predict(rates.assign(rate=hundredths / 1e4)))
    check(run, rates)


def test_names_and_levels_stay_text(check):
    texts = ["it's", 'a "b"', "c\\", "-- d", "5%s", "/* é", "'); DROP TABLE data; --", "{0} x1"]
    codes = np.random.default_rng(0).integers(8, size=(9, 300))
    levels = np.array(texts)[codes]
    rows = pd.DataFrame(dict(zip([*texts[1:], "place", "x0"], levels, strict=True)))
    run = trained(rows.assign(y=np.array(texts)[codes[0] // 2 * 2]), "logistic")
    check(run, rows.replace({"-- d": "--\nd"}))


def test_columns_of_every_type(check):
    rng = np.random.default_rng(0)
    flags, small = rng.random((3, 200)) < 0.5, rng.integers(1, 5, (2, 200))
    rows = pd.DataFrame(
        {
            "flag": flags[0],
            "answer": np.where(flags[1], "Yes", "No"),
            "fee": np.where(flags[2], "$4.99", ""),
            "grade": small[0],
            "rate": small[1] / 2,
            "price": [f"${each:,.2f}" for each in rng.uniform(0, 5000, 200)],
            "share": [f"{each}%" for each in rng.integers(100, size=200)],
            "mass": [f"{each} kg" for each in rng.integers(100, size=200)],
            "count": np.resize([*range(30), -999], 200),
            "y": flags.sum(axis=0) + small.sum(axis=0) + rng.normal(size=200),
        }
    )
    run = trained(rows, "ridge", categorical=["grade", "rate"], file={"missing": ["-999"]})
    rows.loc[:2, "mass"] = ["unknown", "<5", "E1"]
    check(run, rows, answer="boolean", grade="numeric(5, 2)", rate="real", count="smallint")


def test_amounts_as_ledgers_write_them(check):
    run = trained(pd.DataFrame({"due": np.arange(-50, 50) * 90.5, "y": np.arange(100.0)}), "ridge")
    read = ["R$ 1,026.41", "-US$5", "12 NZ$", "₩3,056", "CHF 1\u2019055.90", "455.92-", "(-7)"]
    unread = ["<$5", "over $5", "5+", "5-9", "$", "-"]  # `predict` allows only a few among many
    check(run, pd.DataFrame({"due": read * 100 + unread}))


@pytest.fixture(scope="module")
def visits():
    rng = np.random.default_rng(0)
    seconds = rng.integers(3 * 365 * 86400, size=300)
    at = pd.Timestamp("2022-06-01") + pd.to_timedelta(seconds, "s")
    spans = pd.to_timedelta(rng.integers(50, size=300) * 4001, "s")
    y = at.hour / 9 + at.day_of_week / 3 + np.cos(at.day_of_year / 58) + spans.total_seconds() / 1e5
    rows = pd.DataFrame({"at": at.strftime("%d/%m/%Y %H:%M:%S"), "span": spans.astype(str), "y": y})
    return trained(rows, "ridge"), rows.assign(at=at)


@pytest.mark.parametrize("kind", ["timestamp", "date"])
def test_typed_dates_and_intervals(kind, visits, check):
    run, rows = visits
    rows = rows.assign(at=rows["at"].dt.date) if kind == "date" else rows.copy()
    rows.loc[0, "at"] = None
    check(run, rows, at=kind, span="interval")


def test_dates_and_durations_as_text(visits, check):
    dates = ["2024-02-29T23:59:59.75Z", "2023-01-01 00:30:00+05:30", "2023-12-31 22:00-03", "NA"]
    dates += ["20230504T101500", "20230504", "202305041015", "1683195300", "1683195300000"]
    dates += ["13/1/2023 2:05 pm", "13.01.23", "2023-05", "05/2023", "1/2/2023 12:10 AM", None]
    spans = ["36:15:00", "45:30", "1h 30m", "PT1H30M", "1 day, 3:00:00.5", "90", "2.5 hours", "-"]
    check(visits[0], pd.DataFrame({"at": dates, "span": np.resize(spans, len(dates))}))


def test_a_row_that_sql_cannot_read_gets_no_prediction(visits, results, tmp_path):
    visits[0].export(path := tmp_path / "model.sql")
    dates = ["2023-03-01", "1 March 2023", "2023-02-30", "2023-03-01"]
    rows = pd.DataFrame({"at": dates, "span": ["1h", "1h", "1h", "2y 3m"]})
    for found in results(path.read_text("utf-8"), rows):
        assert found.prediction.isna().tolist() == [False, True, True, True]


def test_large_categories_codes_amounts_and_words(check):
    rng = np.random.default_rng(0)
    words = np.array(["Senior", "junior", "CAFÉ", "chef's", "Жук", "東京", "2½", "a_b", "nurse"])
    picks, shop, size = rng.integers(9, size=(1500, 3)), *rng.integers(90, size=(2, 1500))
    effects = rng.normal(size=90)
    rows = pd.DataFrame(
        {
            "title": [f"{a} {b} — {c}" for a, b, c in words[picks]],
            "shop": 40_000_000 + shop,  # float32 cannot tell these apart
            "size": [f"{each * 137.5:,}-{each + 9} staff" for each in size],
            "y": (picks % 2).sum(axis=1) + effects[shop] + size / 30,
        }
    )
    run = trained(rows[:1200], "ridge")
    blocks = [part for part in run._predictor.encoder.parts if isinstance(part, Block)]
    kinds = {(block.column, each.kind) for block in blocks for each in block.components}
    assert kinds >= {("title", "word scores"), ("shop", "level means"), ("size", "amounts")}
    rows.loc[1200:1204, "title"] = ["жУк  Café™", "", None, "!?", "nurse nurse nurse"]
    rows.loc[1200:1204, "size"] = ["<10", "-5 or so", "many", "about 1,2345.6", "a-7."]
    check(run, rows[1200:])


def test_layers_with_thousands_of_weights(results):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(5, 3)), columns=["a", "b", "c"])
    graph = SqlGraph(load_run(FIXTURES / "table-logistic")._predictor.schema)
    values, expected = graph.join(list(map(graph.number_input, rows))), rows.to_numpy()
    for shape in [(3, 1100), (1100, 2), (2, 2)]:
        weights = rng.normal(size=shape)
        values, expected = (values @ weights).op("Max", -0.5), np.maximum(expected @ weights, -0.5)
    sql = graph.query.select(list(zip("pq", graph.output(values), strict=True)))
    for found in results(sql, rows):
        np.testing.assert_allclose(found, expected, rtol=1e-9)


def test_a_tree_that_is_a_long_chain(check):
    run, n = trained(mixed(0)[["year", "y"]], "boosting", boosting={"trees": 1}), 300
    model, nodes = run._predictor.model, np.arange(2 * n + 1)
    chain = replace(
        model.fitted.model,
        column=np.where(nodes < n, 0, -1),
        threshold=2030 - nodes / 5,
        missing_left=nodes != 7,
        left=np.where(nodes < n - 1, nodes + 1, 2 * n),
        right=np.minimum(nodes + n, 2 * n),
        value=np.sin(nodes),
    )
    model = replace(model, fitted=replace(model.fitted, model=chain))
    run._predictor = replace(run._predictor, model=model)
    check(run, awkward(0))


def test_the_command_needs_no_onnx(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    out, folder = tmp_path / "model.sql", FIXTURES / "table-logistic"
    assert swarm_ray("export", folder, "--out", out).status == 0
    rows = pd.read_csv(FIXTURES / "table.csv")
    with in_sqlite(rows) as connection:
        found = result_of(connection, out.read_text("utf-8"))
    assert found.prediction.tolist() == load_run(folder).predict(rows).astype(str).tolist()


def test_an_absent_column_is_an_error_in_sqlite(tmp_path):
    load_run(FIXTURES / "table-logistic").export(path := tmp_path / "model.sql")
    with (
        in_sqlite(pd.DataFrame({"other": [1]})) as connection,
        pytest.raises(Exception, match="no such column"),
    ):
        connection.execute(path.read_text("utf-8"))


@pytest.mark.parametrize(
    ("folder", "advice"), [("table-knn", "--model auto"), ("corpus-nb", "--text")]
)
def test_the_command_refuses_what_sql_cannot_hold(folder, advice, tmp_path):
    done = swarm_ray("export", FIXTURES / folder, "--out", out := tmp_path / "model.sql")
    assert done.status == 2 and advice in done.err and not out.exists()


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_support_vectors_are_not_written(kernel, tmp_path):
    with pytest.raises(InputError, match="--model logistic"):
        trained(mixed(2), "svm", svm={"kernel": kernel}).export(tmp_path / "model.sql")


def test_columns_that_sql_cannot_hold(tmp_path, monkeypatch):
    twins = trained(mixed(2).rename(columns={"dose": "Year"}), "logistic")
    with pytest.raises(InputError, match="only in case"):
        twins.export(tmp_path / "model.sql")
    monkeypatch.setattr(query, "MOST_COLUMNS", 2)
    with pytest.raises(InputError, match="--size"):
        load_run(FIXTURES / "table-logistic").export(tmp_path / "model.sql")
