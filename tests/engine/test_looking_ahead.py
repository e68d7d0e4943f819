"""Where an objective scores masks in batches, the engine works ahead. No outcome may show it."""

from dataclasses import dataclass, field
from functools import partial

import pytest

from swarm_ray.engine import SearchJob
from swarm_ray.search import SubsetSpace
from swarm_ray.store.checkpoint import Checkpoint
from tests.engine.toys import Weights, essence
from tests.search.drive import start


@dataclass
class Batched(Weights):
    batch_size: int = 16
    calls: list = field(default_factory=list)

    def evaluate(self, candidates):
        self.calls.append(len(candidates))
        return super().evaluate(candidates)


def job_for(algorithm, objective, evaluations=1000):
    search = partial(start, SubsetSpace(200), algorithm=algorithm, evaluations=1000)
    return SearchJob("job", objective, search, evaluations)


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("algorithm", ["pso", "pso-la", "iagm"])
def test_the_outcome_is_that_of_a_plain_objective(make_engine, algorithm, workers):
    (plain,) = make_engine().run([job_for(algorithm, Weights.of(200))])
    batched = Batched.of(200, pause=1e-4, releases_gil=True)
    (outcome,) = make_engine(workers=workers).run([job_for(algorithm, batched)])
    assert essence(outcome) == essence(plain)


def test_the_trials_of_pso_la_are_scored_with_the_swarm(make_engine):
    objective = Batched.of(200)
    make_engine().run([job_for("pso-la", objective, evaluations=30 + 4 * 33)])
    assert objective.calls[-4:] == [33] * 4


@pytest.mark.parametrize("algorithm", ["pso-la", "iagm"])
def test_a_resumed_search_counts_the_same_cache_hits(make_engine, tmp_path, algorithm):
    (plain,) = make_engine().run([job_for(algorithm, Weights.of(200))])
    for evaluations in (490, 1000):
        engine = make_engine(checkpoint=Checkpoint(tmp_path))
        (outcome,) = engine.run([job_for(algorithm, Batched.of(200), evaluations)])
    assert essence(outcome) == essence(plain)
