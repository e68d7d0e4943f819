"""The tables and the verdict, on records whose figures are known."""

import numpy as np
import pytest

from swarm_ray.study.plan import load_study
from swarm_ray.study.ranks import rank_algorithms
from swarm_ray.study.results import Results
from swarm_ray.study.summaries import spread_table
from swarm_ray.tasks import Classification


@pytest.fixture
def results(bench):
    """ga scores 0.9, 0.8 and 0.7 on each of seven sets, and pso 0.1 less."""

    def build(rank_by, failed=lambda cell: False):
        data = ", ".join(f'{{path = "one.csv", name = "set {n}"}}' for n in range(7))
        top = f'seeds = 3\nrank_by = "{rank_by}"'
        study = load_study(bench.write('["pso", "ga"]', top, data=f"[{data}]"))
        records = []
        for cell in study.cells:
            score = 0.9 - cell.seed / 10 - (cell.algorithm.name == "pso") / 10
            record = {"search_score": score, "fitness": 1 - score, "exceptions": []}
            records.append({"error": "broke"} if failed(cell) else record)
        return Results(study, Classification(np.array(["no", "yes"])), records)

    return build


@pytest.mark.parametrize(
    ("measure", "row"),
    [
        ("search_score", "| set 0 | ga | 3 | 0.9000 | 0.7000 | **0.8000** | 0.1000 |"),
        ("fitness", "| set 0 | ga | 3 | 0.1000 | 0.3000 | **0.2000** | 0.1000 |"),
    ],
)
def test_best_means_high_for_a_score_and_low_for_a_fitness(results, measure, row):
    table = spread_table(results(measure), "knn")
    assert row in table.markdown() and table.latex().count(r"\textbf") == 7
    ranked = rank_algorithms(results(measure), "knn")
    assert "ga has the best mean rank (1.00); its lead over pso is significant" in ranked.verdict
    assert ranked.tables[1].rows[0][:3] == ["pso", "ga", "0/0/7"]


def test_failing_on_the_hard_seeds_wins_nothing(results):
    partial = results("fitness", lambda cell: cell.algorithm.name == "pso" and cell.seed > 0)
    assert rank_algorithms(partial, "knn").tables[1].rows[0][2] == "0/0/7"


def test_too_few_sets_prove_nothing(results):
    few = results("fitness", lambda cell: cell.subject.name > "set 2")
    assert "on 3 data sets" in (verdict := rank_algorithms(few, "knn").verdict)
    assert "not significant at 5%. With 2 algorithms, that takes at least 6 sets." in verdict


def test_a_page_shows_each_sets_name_once(results):
    groups = spread_table(results("fitness"), "knn").groups()
    assert [name for name, _ in groups] == [f"set {n}" for n in range(7)]
    assert [row[:2] for row in groups[0][1]] == [["pso", "3"], ["ga", "3"]]
