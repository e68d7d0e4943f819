import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from swarm_ray import minimize
from swarm_ray.errors import InputError
from swarm_ray.functions import benchmark_function
from swarm_ray.resampling.folds import stratified_folds
from tests.study.conftest import write_table


def load(path):
    values = np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(6))
    return values, np.arange(len(values)) % 2


def command(bench, *flags):
    return [sys.executable, "-m", "swarm_ray", "compare", bench.file, "--out", bench.out, *flags]


def test_each_cell_agrees_with_scikit_learn_on_the_same_folds(bench):
    data = '[{path = "one.csv", test = "two.csv"}]'
    bench.run('["ga", "iagm", "guided", "mine.py:climb", "all"]', data=data)
    (train, y), (test, truth) = load(bench.folder / "one.csv"), load(bench.folder / "two.csv")
    scaler = StandardScaler().fit(train)
    assert len(bench.rows()) == 10
    for row in bench.rows():
        chosen = bench.rows("selected.csv", algorithm=row["algorithm"], seed=row["seed"])
        columns = ["abcdef".index(each["feature"]) for each in chosen]
        seen, unseen = (scaler.transform(part)[:, columns] for part in (train, test))
        folds = stratified_folds(y, 3, int(row["seed"]))
        score = cross_val_score(KNeighborsClassifier(), seen, y, cv=folds).mean()
        predicted = KNeighborsClassifier().fit(seen, y).predict(unseen)
        expected = {
            "search_score": score,
            "fitness": 0.99 * (1 - score) + 0.01 * len(columns) / 6,
            "accuracy": np.mean(predicted == truth),
            "macro_f1": f1_score(truth, predicted, average="macro"),
            "size": len(columns),
        }
        assert {key: float(row[key]) for key in expected} == pytest.approx(expected)


def test_all_get_one_start_and_one_budget_and_curves_end_at_the_result(bench):
    bench.run('["ga", "pso-la", "iagm", "mine.py:Climber"]', "seeds = [7]\nheld_out_points = 3")
    assert {row["evaluations"] for row in bench.rows()} == {"40.0"}
    assert {row["exceptions"] for row in bench.rows()} == {""}
    assert (
        len({row["mean"] for row in bench.rows("curves.csv", measure="fitness", evaluations="6")})
        == 1
    )
    for row in bench.rows():
        ends = bench.rows("curves.csv", algorithm=row["algorithm"], evaluations="40")
        expected = [float(row[key]) for key in ("fitness", "accuracy", "macro_f1")]
        assert [float(end["mean"]) for end in ends] == pytest.approx(expected)


def test_an_f1_curve_passes_through_the_result_of_a_shorter_study(bench):
    bench.run('["ga"]', "seeds = 3\nheld_out_points = 2")
    measure = "held-out macro-F1 with knn"
    (first,) = bench.rows("curves.csv", measure=measure, evaluations="6")
    bench.run('[{algorithm = "ga", evaluations = 6}]', "seeds = 3")
    shorter = np.mean([float(row["macro_f1"]) for row in bench.rows()])
    assert float(first["mean"]) == pytest.approx(shorter)


def test_exceptions_are_marked_in_every_kind_of_table(bench):
    ranked = '{name = "ranked", algorithm = "ga", ranked_start = true}'
    ring = '{name = "ring", algorithm = "pso", pso.neighborhood = "ring"}'
    bench.run(f'[{ring}, {ranked}, "guided", "mine.py:only_the_centre"]', "seeds = 1")
    marks = [row["exceptions"] for row in bench.rows()]
    assert marks[:2] == ["", "has its own ranked_start = True"]
    assert marks[2].startswith("starts from rankings")
    assert marks[3] == "has its own start; stopped before its budget was spent"
    for name, mark in (("tables.md", "†"), ("report.html", "†"), ("tables.tex", r"\dag{}")):
        assert f"ranked {mark}" in bench.text(name) and f"ring {mark}" not in bench.text(name)


def test_only_missing_cells_run(bench):
    assert bench.run('["ga", "mine.py:climb"]')["reused"] == 0
    before = bench.rows()
    assert bench.run('["ga", "mine.py:climb"]', "seeds = 3")["reused"] == 4
    assert all(row in bench.rows() for row in before)  # to the last digit of their seconds

    shutil.move(bench.folder / "one.csv", bench.folder / "moved.csv")
    enlarged = {"algorithms": '["ga", "mine.py:climb", "pso"]', "data": '["moved.csv"]'}
    assert bench.run(**enlarged)["reused"] == 4
    with (bench.folder / "mine.py").open("a") as plugin:
        plugin.write("# changed\n")
    assert bench.run(**enlarged)["reused"] == 4
    assert bench.run(**enlarged, settings="knn.neighbors = 3")["reused"] == 0
    write_table(bench.folder / "moved.csv", 9)
    assert bench.run(**enlarged)["reused"] == 0


def test_nested_cells_average_over_the_outer_folds(bench):
    bench.run('["ga"]', "seeds = 1", 'assess = "nested"\nouter = {folds = 3, repeats = 1}')
    selected = bench.rows("selected.csv")
    assert {row["split"] for row in selected} == {"1", "2", "3"}
    assert float(bench.rows()[0]["size"]) == pytest.approx(len(selected) / 3)


def test_a_function_cell_is_a_call_of_minimize(bench):
    top = 'seeds = [4]\nfunctions = {names = ["ackley"], dimensions = [3], shifted = [true]}'
    bench.run('["pso", "iagm", "mine.py:climb"]', top, data=None)
    function = benchmark_function("ackley", 3, shifted=True)
    for row, algorithm in zip(
        bench.rows(), ["pso", "iagm", f"{bench.folder}/mine.py:climb"], strict=True
    ):
        best = minimize(function, function.bounds, algorithm, 6, 100, 4, max_evaluations=40)
        assert float(row["fitness"]) == pytest.approx(best.fun)


def test_users_text_stays_text(bench):
    write_table(bench.folder / "one.csv", 1, classes=("<script>", "a|b_50%"))
    bench.run(data='[{path = "one.csv", name = "=1+$\\\\x{$<img>"}]')
    assert "<script>" not in bench.text("report.html") and "<img>" not in bench.text("report.html")
    assert r"| a\|b\_50% |" in bench.text("tables.md")
    assert r"a\textbar{}b\_50\% &" in bench.text("tables.tex")
    assert bench.rows()[0]["problem"].startswith("'=1+")


def test_another_folder_is_not_written_to(bench):
    bench.out.mkdir()
    (bench.out / "results.csv").write_text("mine")
    with pytest.raises(InputError, match="not a study's folder"):
        bench.run()
    assert bench.text("results.csv") == "mine"


def test_a_failing_cell_loses_no_other_and_is_tried_again(bench):
    algorithms = '["ga", "mine.py:divides_by_zero", "pso"]'
    bench.write(algorithms)
    done = subprocess.run(command(bench, "--backend", "inline"), capture_output=True, text=True)
    assert done.returncode == 1 and "2 of 6 cells failed" in done.stderr
    assert "Traceback" not in done.stderr and "mean rank" in done.stdout
    assert ["ZeroDivisionError" in row["error"] for row in bench.rows()] == [0, 0, 1, 1, 0, 0]
    assert bench.run(algorithms)["reused"] == 4


def test_a_study_in_which_everything_fails_still_reports(bench):
    assert len(bench.run('["mine.py:wrong_shape"]')["failures"]) == 2
    assert "2 of 2 cells failed" in bench.text("report.html")


@pytest.mark.slow
def test_a_killed_study_goes_on_from_its_finished_cells(bench):
    (bench.folder / "slow.py").write_text(
        "import pathlib, time\n"
        "def waits(objective, problem):\n"
        "    while not pathlib.Path(__file__).with_name('go').exists():\n"
        "        time.sleep(0.05)\n"
        "    objective(problem.start)\n"
    )
    algorithms = '["ga", "slow.py:waits"]'
    bench.write(algorithms)
    with subprocess.Popen(command(bench, "--backend", "inline", "--quiet")) as study:
        deadline = time.monotonic() + 120
        while not any(bench.out.glob("cells/*.npz")) and time.monotonic() < deadline:
            time.sleep(0.1)
        study.send_signal(signal.SIGKILL)
    (bench.folder / "go").touch()
    summary = bench.run(algorithms)
    assert summary["reused"] in (1, 2) and not summary["failures"]


@pytest.mark.ray
def test_ray_gives_the_inline_results_even_if_a_cell_kills_its_worker(bench):
    (bench.folder / "fatal.py").write_text("import os\ndef dies(*_):\n    os._exit(1)\n")
    bench.run('["ga", "mine.py:climb"]', "seeds = 1")
    inline = bench.figures()
    shutil.rmtree(bench.out)
    summary = bench.run('["ga", "fatal.py:dies", "mine.py:climb"]', "seeds = 1", backend="ray")
    assert len(summary["failures"]) == 1
    assert [row for row in bench.figures() if not row["error"]] == inline
