"""`scorecard.csv`, read with pandas alone, gives what `predict` gives."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from benchmarks.datasets import DATA
from swarm_ray import load_run, select
from swarm_ray.errors import InputError
from tests.export.runtime import assert_agrees

QUICK = {"model": "additive", "assess": "none", "n_jobs": 1, "evaluations": 10}
DATE_PARTS = {
    "hour": lambda dates: dates.hour,
    "weekday (Monday is 1)": lambda dates: dates.day_of_week + 1,
    "day of the month": lambda dates: dates.day,
    "month": lambda dates: dates.month,
}


def read_card(folder):
    text = dict.fromkeys(["feature", "part", "level", "from", "below"], str)
    card = pd.read_csv(folder / "scorecard.csv", dtype=text, keep_default_na=False)
    return card, card.filter(like="points").to_numpy(float)


def folded(levels):
    return levels.str.lower().str.removeprefix("'").str.split().str.join(" ")


def cells_of(part, cells, lines):
    """What a part looks at, and how its cuts are read."""
    if part in DATE_PARTS:
        return DATE_PARTS[part](pd.to_datetime(cells).dt), float
    if part == "the number in it":
        return cells.str.extract(r"((?:^-)?\d+(?:\.\d+)?)")[0].astype(float), float
    if unit := re.search(r"\bin (.+)", part):
        cells = pd.to_numeric(cells.str.removesuffix(unit[1]), errors="coerce")
    if part.startswith("whole part"):
        return np.floor(cells).map("{:.0f}".format, na_action="ignore"), None
    if (lines.kind == "other").any():
        return folded(cells), None
    if lines.below.str.contains(r"\d-").any():
        return pd.to_datetime(cells), pd.Timestamp
    return pd.to_numeric(cells, errors="coerce"), float


def totals(folder, table):
    card, points = read_card(folder)
    total = np.tile(points[card.kind == "base"], (len(table), 1))
    for (feature, part), lines in card[card.feature != ""].groupby(["feature", "part"]):
        cells, read = cells_of(part, table[feature], lines)
        matched = np.zeros(len(table), int)
        for at, line in lines.iterrows():
            applies = cells.isna() if line.kind == "missing" else cells.notna()
            if line.kind == "level":
                applies &= cells == folded(lines.level)[at]
            elif line.kind == "other":
                applies &= ~cells.isin(folded(lines.level))
            if line["from"]:
                applies &= cells >= read(line["from"])
            if line.below:
                applies &= cells < read(line.below)
            total[applies] += points[at]
            matched += applies
        assert (matched == 1).all()
    return total


def loans(seed, n_rows=1500):
    """Every kind of column, and a number that depends on them all."""
    rng = np.random.default_rng(seed)
    effects = np.random.default_rng(0).normal(size=60)
    shop, postcode = rng.integers(40 + 10 * seed, size=(2, n_rows))  # later seeds have new ones
    signed = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(1.2e6, size=n_rows), "min")
    power = rng.integers(40, 400, n_rows)
    table = pd.DataFrame(
        {
            "debt": rng.lognormal(size=n_rows).round(2),
            "age": rng.integers(18, 80, n_rows).astype(float),
            "home": rng.choice(["own", "rent", '=it\'s, "other"', f"boat {seed}"], n_rows),
            "sex": rng.choice(["f", "m"], n_rows, p=[0.7, 0.3]),
            "shop": [f"shop_{number}" for number in shop],
            "postcode": 7000.0 + postcode,
            "signed": signed.astype(str),
            "engine": [f"{each} hp at {rng.integers(9)}000 rpm" for each in power],
        }
    )
    y = np.log(table.debt) + (table.age < 30) + (table.home == "own") + (table.sex == "m")
    y += effects[shop] + effects[::-1][postcode] + power / 150 + (signed.hour < 7)
    y += (signed.day_of_week > 4) + np.sin(signed.month / 2) + rng.normal(0, 0.5, n_rows)
    table = table.mask(rng.random(table.shape) < 0.04)
    table.loc[:1, "age"] = [999, -1e9]
    return table, (y - y.mean()).to_numpy() / 2


CASES = {
    "two classes": (lambda y: np.where(y > 0.5, "bad", "good"), {}, expit),
    "three classes": (lambda y: np.array(list("abc"))[np.digitize(y, [-0.5, 0.5])], {}, None),
    "squared": (lambda y: 1000 * y, {}, np.asarray),
    "quantile": (np.exp, {"quantile": 0.8}, np.asarray),
    "poisson": (lambda y: np.exp(y).round(), {"exposure": "years"}, np.exp),
    "survival": (lambda y: np.exp(-y), {"event": "ended"}, np.asarray),
}


@pytest.mark.parametrize("case", CASES)
def test_the_points_add_up_to_the_prediction(case, tmp_path):
    (table, y), (new, _), (target, settings, link) = loans(0), loans(1), CASES[case]
    beside = {"years": 1.0 + table.index % 2, "ended": table.index % 3 > 0}
    training = table.assign(**{name: beside[name] for name in beside if name in settings.values()})
    select(training, target(y), keep=list(table), **QUICK | settings).save(tmp_path)
    card = read_card(tmp_path)[0]
    for name in ("debt", "age"):  # on every cut, and on the last float that does not reach it
        cuts = card.below[(card.feature == name) & (card.below != "")].astype(float)
        before = np.nextafter(np.nextafter(cuts, -np.inf), -np.inf)
        new.loc[10 : 9 + 2 * len(cuts), name] = np.append(cuts, before)
        assert 1 <= len(cuts) <= 16 and all(float(f"{cut:.3g}") == cut for cut in cuts)
    new.loc[:2, "signed"] = ["2022-03-04 23:59:59", "2022-03-05 06:59:59", "2150-03-01 07:00:00"]
    run, total = load_run(tmp_path), totals(tmp_path, new)
    assert {"hour", "month", "the number in it", "whole part"} <= set(card.part)
    if link:
        found = run.scores(new)[:, 0] if run.classes else run.predict(new)
        np.testing.assert_allclose(link(total[:, 0]), found, rtol=1e-9, atol=1e-9)
    else:
        np.testing.assert_allclose(softmax(total, axis=1), run.scores(new), atol=1e-9)


@pytest.mark.parametrize("settings", [{"min_recall": 0.95}, {"scoring": "balanced_accuracy"}])
@pytest.mark.parametrize("positive", ["bad", "good"])
def test_the_decision_row_gives_the_class(settings, positive, tmp_path):
    table, y = loans(0, 400)
    run = select(table, np.where(y > 0.7, "bad", "good"), positive=positive, **QUICK | settings)
    run.save(tmp_path)
    card, points = read_card(tmp_path)
    total = totals(tmp_path, table) + points[card.kind == "decision"]
    clear = np.abs(total[:, 0]) > 1e-9
    assert np.array_equal(total[clear, 0] > 0, run.predict(table)[clear] == positive)


@pytest.mark.parametrize("name", ["used_cars", "hotel_rates"])
def test_a_raw_table(name, tmp_path):
    if not (path := DATA / "raw" / f"{name}-train.csv.gz").exists():
        pytest.skip("needs the raw tables")
    table, new = pd.read_csv(path)[:1500], pd.read_csv(str(path).replace("train", "test"))
    run = select(table, target=table.columns[-1], max_features=8, **QUICK)
    run.save(tmp_path)
    np.testing.assert_allclose(totals(tmp_path, new)[:, 0], run.predict(new), rtol=1e-9)


def test_terms_are_refused_by_name():
    table = pd.DataFrame({"note": ["good loan", "bad loan"] * 20, "debt": np.arange(40.0) % 7})
    with pytest.raises(InputError, match="terms or pictures of 'note'"):
        select(table, [0, 1] * 20, text=["note"], **QUICK)


def test_onnx_reads_the_same_parts_of_a_date(tmp_path):
    table, y = loans(0, 600)
    signed = pd.to_datetime(table.signed).dt.floor("20min")
    table = table[["debt", "home"]].assign(signed=signed.astype(str))
    run = select(table, y, keep=list(table), **QUICK)
    run.export(tmp_path / "model.onnx")
    days = (signed - pd.Timestamp(0)) / pd.Timedelta(days=1)
    assert_agrees(
        run, tmp_path / "model.onnx", table, table.assign(signed=days).fillna({"home": ""})
    )


def test_a_skewed_count_gets_ranges_and_a_code_gets_levels(tmp_path):
    rng = np.random.default_rng(0)
    visits, zone = rng.negative_binomial(0.3, 0.1, 3000), rng.integers(100, 180, 3000)
    y = np.log1p(4 * np.minimum(visits, 3)) + rng.normal(size=180)[zone] + rng.normal(size=3000) / 3
    rows = pd.DataFrame({"visits": visits, "zone": zone})
    select(rows, y, model="additive", assess="none", n_jobs=1).save(tmp_path / "run")
    card = pd.read_csv(tmp_path / "run" / "scorecard.csv")
    assert set(card.feature[card.kind == "level"]) == {"zone"}
    assert "visits" in set(card.feature)
