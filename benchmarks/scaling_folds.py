"""One search with a slow estimator on 256 simulated CPUs: python -m benchmarks.scaling_folds

The search, the driver and the scheduler are the real ones, and tasks are laid out as on Ray. The
workers and the clock are simulated: scores come from naive Bayes, and each fold is charged the
time that a slow estimator would take. No Ray is started, so workers' start-up is left out.
"""

import heapq
import math
import time
from dataclasses import dataclass, replace
from itertools import count

from benchmarks.markdown import heading, row
from swarm_ray.core.objective import Objective, Scores
from swarm_ray.engine import Outcome, SearchJob
from swarm_ray.engine.driver import Assignment, Driver
from swarm_ray.engine.on_ray.nodes import TASK_SECONDS, choose_layout
from swarm_ray.engine.scheduler import Workloads
from swarm_ray.engine.tasks import FoldItems, Scorer
from swarm_ray.tasks.log_loss import LogLoss

CPUS = 256
ROUND_TRIP = 0.01  # seconds, assumed


class SimulatedCluster:
    """A pool on a clock of its own. `seconds_of(mask)` is what all folds of a mask take."""

    def __init__(self, cpus, seconds_of):
        self.cpus, self.seconds_of = cpus, seconds_of
        self.now = self.worked = 0.0
        self._free_at = [0.0] * cpus
        self._running, self._tickets = [], count()
        self._left_at = time.thread_time()

    def layout(self, cost):
        return choose_layout([self.cpus], None, math.inf, was_wide=False)

    def submit(self, chunks):
        self.now += TASK_SECONDS + time.thread_time() - self._left_at  # the driver's own work
        replies = [(scorer(items), self._seconds(scorer, items)) for scorer, items in chunks]
        seconds = sum(seconds for _, seconds in replies)
        end = max(self.now, self._free_at[0]) + seconds
        heapq.heapreplace(self._free_at, end)
        heapq.heappush(self._running, (end + ROUND_TRIP, ticket := next(self._tickets), replies))
        self.worked, self._left_at = self.worked + seconds, time.thread_time()
        return ticket

    def wait(self, seconds):
        if not self._running:
            return []
        end, ticket, replies = heapq.heappop(self._running)
        self.now = max(self.now, end)
        return [(ticket, replies)]

    def cancel(self):
        self._running.clear()

    def _seconds(self, scorer, items):
        if isinstance(items, FoldItems):
            return self.seconds_of(items.candidate.unpack()[0]) * len(items) / scorer.separate_folds
        return sum(map(self.seconds_of, items.unpack()))


@dataclass(frozen=True)
class Simulation:
    outcome: Outcome
    seconds: float
    busy: float  # the share of the CPUs' time


def simulate(job, cpus, seconds_of):
    cluster = SimulatedCluster(cpus, seconds_of)
    workload = Workloads(lambda target: target).of(Scorer(job.objective))
    outcome = Driver([Assignment(0, job, workload, [])], cluster).advance(math.inf).ended[0]
    return Simulation(outcome, cluster.now, cluster.worked / cluster.now / cpus)


@dataclass(frozen=True)
class ByFolds:
    """Lets a compiled objective, which is quick to simulate with, be split as an estimator's is."""

    objective: Objective
    folds: range
    memory_bytes = 0

    @property
    def separate_folds(self):
        return len(self.folds)

    def on_folds(self, folds):
        return replace(self, folds=folds)

    def evaluate(self, candidates):
        return Scores(self.objective.evaluate(candidates).values[:, :, self.folds])


def main():
    from sklearn.datasets import make_classification
    from sklearn.svm import SVC

    from benchmarks.problems import search
    from swarm_ray.config import Settings
    from swarm_ray.learners.estimator import EstimatorLearner
    from swarm_ray.search import search_factory

    X, y = make_classification(1000, 300, n_informative=20, random_state=0)
    heading("Search, 10 folds", "An evaluation", "Busy, whole masks", "Busy, by folds", "Speed-up")
    for label, given in {
        "`guided`": {},
        "`pso`, 30 particles": {"algorithm": "pso", "population": {"size": 30}},
        "`pso`, 50 particles": {"algorithm": "pso", "population": {"size": 50}},
        "`pso`, 100 particles": {"algorithm": "pso", "population": {"size": 100}},
        "`pso`, 300 particles": {"algorithm": "pso", "population": {"size": 300}},
    }.items():
        settings = Settings(backend="inline", classifier="nb", folds=10, evaluations=1500, **given)
        begun = search(X, y, settings.model_copy(update={"evaluations": 1}))
        space = begun.space
        if settings.algorithm == "guided":  # it plans fewer evaluations for a slow estimator
            space = replace(
                space, relative_time=EstimatorLearner(SVC()).relative_time(len(y), LogLoss(2))
            )
        whole = SearchJob(label, begun.objective, search_factory(settings, space), 1500)
        split = replace(whole, objective=ByFolds(begun.objective, range(10)))
        for seconds in (10, 100):

            def seconds_of(mask, seconds=seconds):
                return seconds * (0.5 + mask.mean())  # half the features take `seconds`

            before, after = (simulate(job, CPUS, seconds_of) for job in (whole, split))
            assert before.outcome.history == after.outcome.history
            gain = f"{before.seconds / after.seconds:.1f}x"
            row(label, f"{seconds} s", f"{before.busy:.0%}", f"{after.busy:.0%}", gain)


if __name__ == "__main__":
    main()
