"""The engine on one machine: python -m benchmarks.scaling [PART]...

Parts: start, driver, workers, auto, memory. `benchmarks.scaling_cluster` goes past two cores.
"""

import multiprocessing
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from benchmarks import datasets
from benchmarks.markdown import heading, row
from benchmarks.problems import search
from benchmarks.scaling_cluster import random_job
from swarm_ray.config import Settings
from swarm_ray.engine import Engine, SearchJob, stop_ray
from swarm_ray.search import search_factory
from swarm_ray.store.checkpoint import Checkpoint


def timed(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def job_for(name, **settings):
    values, y = (datasets.load_corpus if name in datasets.CORPORA else datasets.load_table)(name)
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


def throughputs(workloads, backend, workers, barrier=None, results=None):
    """Evaluations a second, for each workload: a batch of masks, or searches."""
    rates = []
    with Engine(Settings(backend=backend, workers=workers)) as engine:
        for jobs, masks in workloads:
            for _ in range(2):  # loads the kernels in each worker
                engine.evaluate(jobs[0].objective, jobs[0].make_search().ask()[:6])
            if barrier:
                barrier.wait()
            if masks is not None:
                rates.append(len(masks) / timed(engine.evaluate, jobs[0].objective, masks))
                continue
            outcomes = engine.run(jobs)
            computed = sum(outcome.evaluations - outcome.cache_hits for outcome in outcomes)
            rates.append(computed / max(outcome.seconds for outcome in outcomes))
    return results.put(rates) if results else rates


def two_processes(workloads):
    spawn = multiprocessing.get_context("spawn")
    barrier, results = spawn.Barrier(2), spawn.Queue()
    for _ in range(2):
        spawn.Process(target=throughputs, args=(workloads, "inline", 1, barrier, results)).start()
    return np.add(results.get(), results.get())


def workers():
    swarm = job_for("r8", algorithm="pso-la", evaluations=195)
    guided = job_for("r8", algorithm="guided", max_features=50)
    masks = np.random.default_rng(0).random((200, swarm.make_search().ask().shape[1])) < 0.5
    workloads = {
        "200 random masks, as `Evaluator` scores them": ([swarm], masks),
        "one `pso-la` search": ([swarm], None),
        "one `guided` search": ([guided], None),
        "three `pso-la` searches side by side": ([replace(swarm, max_evaluations=93)] * 3, None),
        "three `guided` searches side by side": ([guided] * 3, None),
    }
    work = list(workloads.values())
    rounds = [
        (two_processes(work), throughputs(work, "inline", 2), throughputs(work, "ray", 2))
        for _ in range(3)
    ]
    heading("R8, KNN", "Two processes, evaluations/s", "Two threads", "Two Ray workers")
    for name, (apart, *together) in zip(workloads, np.median(rounds, axis=0).T, strict=True):
        row(name, f"{apart:.1f}", *(f"{rate:.1f} ({rate / apart:.0%})" for rate in together))


def whole_command(name, options, backend):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "swarm_ray", "run", datasets.table_path(name)]
        command += ["--assess", "none", *options.split(), "--quiet", "--backend", backend]
        return timed(subprocess.check_output, [*command, "--out", f"{folder}/run"])


def auto():
    heading("Run", "inline, s", "ray", "auto", "auto over the better")
    for name, options in [
        ("wine", "--algorithm iagm"),
        ("madelon", "--algorithm pso --evaluations 600"),
        # These evaluations are so quick that handing them to threads can cost more than it saves.
        ("sonar", "--algorithm pso --evaluations 100 --scoring neg_log_loss"),
        ("sonar", "--algorithm pso --evaluations 1500 --scoring neg_log_loss"),
    ]:
        seconds = [whole_command(name, options, backend) for backend in ("inline", "ray", "auto")]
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
    parts = {part.__name__: part for part in (start, driver, workers, auto, memory)}
    for name in sys.argv[1:] or parts:
        parts[name]()
