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
data = [{path = "../sets/table.csv"}]
algorithms = [{algorithm = "ga"}, {algorithm = "guess.py:guess"}]
classifiers = ["knn"]
settings = {evaluations = 40, backend = "inline"}
"""


def scores(folder):
    with (folder / "results.csv").open() as table:
        return [
            (row["algorithm"], row["search_score"], row["size"]) for row in csv.DictReader(table)
        ]


def test_a_study_travels_with_its_data_plug_ins_and_finished_cells(laptop):
    folder = laptop.folder / "study"
    for each in (folder, laptop.folder / "sets"):
        each.mkdir()
    write_table(laptop.folder / "sets" / "table.csv")
    (folder / "guess.py").write_text(PLUGIN)
    for name, seeds in (("small", [0]), ("large", [0, 1])):
        (folder / f"{name}.toml").write_text(f"seeds = {seeds}{STUDY}")
    laptop.run("compare", "study/small.toml", "--backend=inline", "--out=study/grown")
    laptop.run("compare", "study/large.toml", "--backend=inline", "--out=study/here")
    sent = laptop.run("submit", "study/large.toml", "--wait", "--out=study/grown")
    assert "4, of which 2 were done before" in sent.out
    assert scores(folder / "grown") == scores(folder / "here")
