"""The engine past two cores: python -m benchmarks.scaling_cluster [budget]

Evaluations sleep in place of computing, on four Ray nodes of 16 logical CPUs on this machine.
`budget` runs one search within a budget instead, on four nodes of 64.
Linux only: it reads the loopback interface's counters.
"""

import math
import os
import sys
import time
from dataclasses import dataclass, field
from functools import partial
from itertools import product

import numpy as np

from benchmarks.markdown import heading, row
from swarm_ray.config.engine import EngineOptions
from swarm_ray.config.search import SearchOptions
from swarm_ray.core.objective import Scores
from swarm_ray.engine import Engine, SearchJob, stop_ray
from swarm_ray.search import RoundSearch, SubsetSpace, search_factory

NODES, CPUS_A_NODE = 4, 16
BUDGET_CPUS = 256
SEARCHES, POPULATION, FEATURES = 6, 30, 43_305  # five outer folds and the final search; R8's terms

# Here all nodes share a few real cores with the driver, so they run no monitoring or idle workers.
LEAN_NODES = {
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    "RAY_worker_niceness": "0",
}

MODEL_CPUS = (16, 64, 256, 1000)
ROUND_TRIP, LINK_BYTES_A_SECOND = 0.01, 1e9 / 8  # assumed


@dataclass
class Sleep:
    seconds: float
    matrix: np.ndarray = field(default_factory=lambda: np.zeros(1))
    memory_bytes: int = 0
    releases_gil: bool = True  # as the compiled learners do

    def evaluate(self, candidates):
        time.sleep(self.seconds * len(candidates))
        return Scores(np.zeros((len(candidates), 2, 10)))


class RandomMasks(RoundSearch):
    def __init__(self, seed, generations):
        self.rng, self.generations = np.random.default_rng(seed), generations

    def rounds(self):
        for generation in range(self.generations):
            self.generation = generation
            bits = self.rng.integers(256, size=(POPULATION, FEATURES // 8 + 1), dtype=np.uint8)
            yield np.unpackbits(bits, axis=1, count=FEATURES).view(bool)


def random_job(seed, seconds, generations, **fields):
    return SearchJob(str(seed), Sleep(seconds, **fields), partial(RandomMasks, seed, generations))


def measure(engine, jobs):
    """(seconds, the driver actor's CPU seconds, bytes on the network)"""
    import psutil

    def counters():
        everyone = psutil.Process().children(recursive=True)
        seen = [each.as_dict(["cmdline", "cpu_times"], ad_value=[]) for each in everyone]
        drivers = [each for each in seen if "ray::SearchDriver" in "".join(each["cmdline"])]
        cpu = sum(each["cpu_times"].user + each["cpu_times"].system for each in drivers)
        return np.array([cpu, psutil.net_io_counters(pernic=True)["lo"].bytes_sent])

    before = counters()
    outcomes = engine.run(jobs)
    return max(outcome.seconds for outcome in outcomes), *(counters() - before)


def expected_speed_up(cpus, seconds, driver_seconds, sent, searches):
    """A model: the least of what the CPUs, the candidates, the driver and its link allow."""
    waves = math.ceil(POPULATION / cpus) if searches == 1 else 1  # other searches fill the gaps
    in_flight = searches * POPULATION * seconds / (waves * seconds + ROUND_TRIP)
    return min(cpus, in_flight, seconds / driver_seconds, seconds * LINK_BYTES_A_SECOND / sent)


def warm_up(engine, seconds):
    """Starting dozens of Python processes on a few real cores is not what is measured."""
    if seconds > 0.2:
        cpus, workers = NODES * CPUS_A_NODE, set()
        while len(workers) < cpus:
            workers = set(engine.map(lambda _: time.sleep(1) or os.getpid(), range(cpus)))
    for _ in range(2):
        engine.run([random_job(seed, seconds, int(0.5 / seconds)) for seed in range(SEARCHES)])


def report(engine):
    cpus = NODES * CPUS_A_NODE
    heading("Evaluation", "Generations", "Utilisation", "Driver CPU, each", "Bytes, each")
    costs = {}
    for seconds, generations in [(0.05, 50), (0.5, 16)]:
        warm_up(engine, seconds)
        jobs = [random_job(seed, seconds, generations) for seed in range(SEARCHES)]
        wall, cpu, sent = measure(engine, jobs)
        count = SEARCHES * POPULATION * generations
        busy, cpu, sent = count * seconds / wall / cpus, cpu / count, sent / count
        costs[seconds] = cpu, sent
        label, driver = f"{seconds * 1e3:.0f} ms", f"{cpu * 1e6:.0f} µs"
        row(label, generations, f"{busy:.1%}", driver, f"{sent:,.0f}")

    matrix = np.ones(2**23)
    copies = measure(engine, [random_job(0, 0.2, 1, matrix=matrix)] * SEARCHES)[2] / matrix.nbytes
    print(f"\nA 64 MiB matrix crossed the network {copies:.2f} times, for {NODES - 1} other nodes.")

    heading("Model: evaluation", "Searches", *(f"{count} cores" for count in MODEL_CPUS))
    for seconds, searches in product((0.05, 0.5), (1, 6, 50)):
        gains = [expected_speed_up(count, seconds, *costs[0.05], searches) for count in MODEL_CPUS]
        row(f"{seconds * 1e3:.0f} ms", searches, *(f"{gain:.0f}" for gain in gains))


@dataclass
class SleepAndScore(Sleep):
    def evaluate(self, candidates):
        """Each feature explains some of what the others leave."""
        worth = np.random.default_rng(0).uniform(0, 0.2, candidates.shape[1])
        explained = 1 - np.where(candidates, 1 - worth, 1).prod(axis=1)
        return Scores(super().evaluate(candidates).values + explained[:, None, None])


def report_budget(engine, seconds=1.0):
    from benchmarks.budget import made_up_cost

    space = SubsetSpace(100, made_up_cost(100, seed=0), class_counts=np.array([1000]))
    heading("Evaluation", "Subsets", "Seconds", f"Utilisation of {BUDGET_CPUS} CPUs")
    for count in (1000, 6400):  # the first starts the workers
        make_search = search_factory(SearchOptions(evaluations=count), space)
        (outcome,) = engine.run([SearchJob("budget", SleepAndScore(seconds), make_search, count)])
    busy = outcome.evaluations * seconds / outcome.seconds / BUDGET_CPUS
    row(f"{seconds:g} s", f"{outcome.evaluations:,}", f"{outcome.seconds:.1f}", f"{busy:.1%}")


def main(measure_on, cpus_a_node):
    from tests.clusters import REPOSITORY, Cluster

    with Cluster() as cluster:
        # Ray's usual health checks: the tests' quick ones would take a busy node for lost.
        usual = {key: value for key, value in cluster.environment.items() if "health_" not in key}
        cluster.environment = usual | LEAN_NODES | {"PYTHONPATH": str(REPOSITORY)}
        for _ in range(NODES):
            cluster.add_node(cpus_a_node, "--include-log-monitor=false")
        os.environ.update(cluster.environment)
        with Engine(EngineOptions(address=cluster.address)) as engine:
            measure_on(engine)
        stop_ray()


if __name__ == "__main__":
    if sys.argv[1:] == ["budget"]:
        main(report_budget, BUDGET_CPUS // NODES)
    else:
        main(report, CPUS_A_NODE)
