"""A study, with a plug-in that only the laptop has."""

import csv

import pytest

from tests.cluster.runs import write_table

pytestmark = pytest.mark.cluster

PLUGIN = """
def guess(objective, problem):
    while True:
        objective(problem.rng.uniform(problem.low, problem.high))
"""
STUDY = """
seeds = [0]
data = [{path = "../sets/table.csv"}]
algorithms = [{algorithm = "ga"}, {algorithm = "guess.py:guess"}]
settings = {evaluations = 40}
"""


def scores(folder):
    with (folder / "results.csv").open() as table:
        return [
            (row["algorithm"], row["search_score"], row["size"]) for row in csv.DictReader(table)
        ]


def test_a_study_travels_with_its_data_and_plug_ins(laptop):
    for folder in ("sets", "study"):
        (laptop.folder / folder).mkdir()
    write_table(laptop.folder / "sets" / "table.csv")
    (laptop.folder / "study" / "guess.py").write_text(PLUGIN)
    (laptop.folder / "study" / "rivals.toml").write_text(STUDY)
    sent = laptop.run("submit", "study/rivals.toml", "--wait", "--out=study/there")
    laptop.run("compare", "study/rivals.toml", "--backend=inline", "--out=study/here")
    there = scores(laptop.folder / "study" / "there")
    assert there == scores(laptop.folder / "study" / "here") and len(there) == 2
    assert "study/there/report.html" in sent.stdout
