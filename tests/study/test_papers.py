"""The shipped configs, on the data that they were written for."""

from pathlib import Path

import pytest

CONFIGS = Path(__file__).parents[2] / "configs"


def test_mealpys_rivals_follow_the_common_rules_and_repeat(bench):
    pytest.importorskip("mealpy")
    rivals = (CONFIGS / "rivals.py").as_posix()
    algorithms = f'["{rivals}:grey_wolf", "{rivals}:whale"]'
    assert not bench.run(algorithms)["failures"]
    first = bench.figures()
    assert {(row["evaluations"], row["exceptions"]) for row in first} == {("40.0", "")}
    bench.out = bench.folder / "again"
    bench.run(algorithms)
    assert bench.figures() == first


def test_naive_bayes_works_on_zoo(bench, shared_data):
    zoo = (shared_data / "tables" / "zoo.csv").as_posix()
    bench.run(
        '["iagm"]',
        f'seeds = 1\nconfig = "{(CONFIGS / "niagm.toml").as_posix()}"',
        data=f'["{zoo}"]',
    )
    (row,) = bench.rows()
    assert row["classifier"] == "nb" and float(row["search_score"]) > 0.85
