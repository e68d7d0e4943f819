"""The engine on one machine: python -m benchmarks.scaling [PART]...

Parts: start, driver, workers, budget, auto, memory. `workers:pso:svm` times only those of R8_JOBS.
`benchmarks.scaling_cluster` goes past two cores.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks import datasets
from benchmarks.budget import made_up_cost
from benchmarks.markdown import heading, row
from benchmarks.problems import search
from benchmarks.scaling_cluster import random_job
from swarm_ray.config import Settings
from swarm_ray.engine import Engine, SearchJob, stop_ray
from swarm_ray.search import search_factory
from swarm_ray.store.checkpoint import Checkpoint

R8_JOBS = {
    "pso": "--algorithm pso --classifier knn --evaluations 1500 --assess none",
    "pso-la": "--algorithm pso-la --classifier knn --evaluations 1500 --assess none",
    "iagm": "--algorithm iagm --classifier knn --evaluations 1500 --assess none",
    "svm": "--algorithm pso --classifier svm --evaluations 90 --assess none",
    "nested": "--algorithm pso --classifier knn --evaluations 1500",
    "nested-pso-la": "--algorithm pso-la --classifier knn --evaluations 1500",
    "nested-iagm": "--algorithm iagm --classifier knn --evaluations 1500",
    "nested-svm": "--algorithm pso --classifier svm --evaluations 300",
    "guided": "--algorithm guided --classifier knn --max-features 50 --assess none",
}


def timed(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def job_for(name, **settings):
    values, y = datasets.load_table(name)
    options = Settings(backend="inline", classifier="knn", **settings)
    begun = search(values, y, options.model_copy(update={"evaluations": 1}))
    return SearchJob(
        name, begun.objective, search_factory(options, begun.space), options.evaluations
    )


def start():
    heading("Step", "Seconds")
    for step in ("first search on a new Ray", "first search of a later engine"):
        with Engine(Settings(backend="ray")) as engine:
            row(step, f"{timed(engine.run, [random_job(0, 0, generations=1)]):.2f}")
    row("stopping Ray", f"{timed(stop_ray):.2f}")


class TimedCheckpoint(Checkpoint):
    seconds = 0.0

    def save(self):
        self.seconds += timed(super().save)


def bare_loop(job):
    search, count = job.make_search(), 0
    while count < job.max_evaluations and len(masks := search.ask()):
        search.tell(job.objective.evaluate(masks))
        count += len(masks)


def driver():
    """The inline engine beside a bare ask and tell loop, which has no cache, front or history."""
    heading("Search, KNN", "Bare loop", "Engine", "Of that, saving", "Replay")
    for name, algorithm, count in [("sonar", "pso", 15_000), ("sonar", "iagm", 8_000)]:
        job = job_for(name, algorithm=algorithm, evaluations=count)
        Engine(Settings(backend="inline", time_limit=0.1)).run([job])
        with tempfile.TemporaryDirectory() as folder:
            saving = TimedCheckpoint(Path(folder))
            seconds = [timed(bare_loop, job)]
            seconds.append(timed(Engine(Settings(backend="inline"), saving).run, [job]))
            seconds.append(saving.seconds)
            resumed = Engine(Settings(backend="inline"), Checkpoint(Path(folder)))
            seconds.append(timed(resumed.run, [job]))
        row(f"{name}, {algorithm}", *(f"{each / count * 1e6:.1f} µs" for each in seconds))


def whole_command(path, options):
    """The seconds that `swarm-ray run` takes, and its result."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "swarm_ray", "run", path, *options.split()]
        seconds = timed(subprocess.check_output, [*command, "--quiet", "--out", f"{folder}/run"])
        return seconds, json.loads(Path(folder, "run", "result.json").read_text())


def workers(*jobs):
    """The papers' searches on R8: one thread, two threads and two Ray workers."""
    one_and_two(datasets.corpus_path("r8"), {job: R8_JOBS[job] for job in jobs or R8_JOBS})


def budget():
    """Likewise for searches within a budget, on spambase with made-up prices."""
    path = datasets.table_path("spambase")
    names = pd.read_csv(path, nrows=0).columns.drop("class")
    cost = made_up_cost(len(names), seed=0)
    own, panels = cost.items.T
    with tempfile.TemporaryDirectory() as folder:
        prices = {"cost": cost.prices[own], "panel": panels, "panel_cost": cost.prices[panels]}
        pd.DataFrame({"feature": names, **prices}).to_csv(f"{folder}/costs.csv", index=False)
        options = f"--costs {folder}/costs.csv --budget {cost.budget} --assess none"
        one_and_two(path, {"budget": options, "budget, longer": f"{options} --evaluations 3200"})


def one_and_two(path, jobs):
    heading("Search", "One thread, s", "Two threads", "Two Ray workers", "Whole commands, s")
    for job, options in jobs.items():
        whole_command(path, f"{options} --assess none --evaluations 10")  # compiles the kernels
        runs = [
            whole_command(path, f"{options} --backend {backend} --workers {count}")
            for backend, count in [("inline", 1), ("inline", 2), ("ray", 2)]
        ]
        assert all(result["curve"] == runs[0][1]["curve"] for _, result in runs)
        alone, *shared = (result["search"]["seconds"] for _, result in runs)
        ratios = [f"{each:.1f} ({alone / each:.2f}x)" for each in shared]
        row(f"`{job}`", f"{alone:.1f}", *ratios, " / ".join(f"{each:.0f}" for each, _ in runs))


def auto():
    heading("Run", "inline, s", "ray", "auto", "auto over the better")
    for name, options in [
        ("wine", "--algorithm iagm"),
        ("madelon", "--algorithm pso --evaluations 600"),
        # These evaluations are so quick that handing them to threads can cost more than it saves.
        ("sonar", "--algorithm pso --evaluations 100 --scoring neg_log_loss"),
        ("sonar", "--algorithm pso --evaluations 1500 --scoring neg_log_loss"),
    ]:
        seconds = [
            whole_command(datasets.table_path(name), f"{options} --assess none --backend {each}")[0]
            for each in ("inline", "ray", "auto")
        ]
        ratio = seconds[2] / min(seconds[:2])
        row(f"{name} `{options}`", *(f"{each:.1f}" for each in seconds), f"{ratio:.2f}")


def read_all(matrix, _):
    time.sleep(0.3)  # so that every worker gets a task
    return matrix.sum()


def memory():
    """Proportional set size counts a shared page once, split among the processes that map it."""

    def proportional_size():
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        alive = [each for each in family if each.status() != psutil.STATUS_ZOMBIE]
        return sum(each.memory_full_info().pss for each in alive) / 2**20

    heading("Workers", "Matrix, MiB", "Growth of all processes' PSS, MiB")
    matrix = np.ones(2**26)
    for count in (1, 4):
        with Engine(Settings(backend="ray", workers=count)) as engine:
            engine.map(read_all, range(3 * count), np.ones(1))
            before = proportional_size()
            engine.map(read_all, range(3 * count), matrix)
            row(count, matrix.nbytes >> 20, f"{proportional_size() - before:.0f}")
        stop_ray()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, driver, workers, budget, auto, memory)}
    for argument in sys.argv[1:] or parts:
        name, *jobs = argument.split(":")
        parts[name](*jobs)
