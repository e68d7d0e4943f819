import numpy as np
import pytest

from swarm_ray.engine.on_ray.nodes import choose_layout
from swarm_ray.engine.scheduler import PoolShape, Scheduler, Workload
from swarm_ray.engine.tasks import LONGEST_TASK, Failure


class SimulatedPool:
    """A target is its cost an item. Tasks end in random order; some are lost or cut short."""

    def __init__(self, workers, seed=0, mishaps=0.0, width=1):
        self.fixed, self.mishaps = PoolShape(workers, width, workers + 1, 0.005), mishaps
        self.rng, self.out, self.history = np.random.default_rng(seed), {}, []

    def layout(self, cost):
        return self.fixed

    def submit(self, chunks):
        assert len(self.out) < self.fixed.depth
        self.history.append(chunks)
        self.out[len(self.history)] = chunks
        return len(self.history)

    def wait(self, seconds):
        ticket = self.rng.choice(list(self.out))
        chunks = self.out.pop(ticket)
        if self.rng.random() < self.mishaps:
            return [(ticket, Failure("lost", attempts=100))]
        if self.rng.random() < self.mishaps:
            chunks = [(cost, items[:2]) for cost, items in chunks]
        return [(ticket, [(list(items), cost * len(items)) for cost, items in chunks])]


def drain(scheduler):
    done = []
    while scheduler.is_busy:
        done += scheduler.poll(0)
    return done


@pytest.mark.parametrize("seed", range(25))
def test_every_item_comes_back_once_at_its_position(seed):
    rng = np.random.default_rng(seed)
    scheduler = Scheduler(SimulatedPool(int(rng.integers(1, 9)), seed, 0.2, width=1 + seed % 3))
    sizes = {
        Workload(10 ** rng.uniform(-6, 0), batch_size=batch_size): int(rng.integers(1, 200))
        for batch_size in (1, 1, 1, 16, 16)
    }
    for workload, size in sizes.items():
        scheduler.add(workload, range(size))
    seen = {workload: [] for workload in sizes}
    for chunk, results in drain(scheduler):
        assert results == list(range(chunk.start, chunk.start + len(results)))
        seen[chunk.workload] += results
    assert all(sorted(seen[workload]) == list(range(size)) for workload, size in sizes.items())


def tasks_for(cost, batches, size, workers, batch_size=1):
    pool = SimulatedPool(workers)
    scheduler = Scheduler(pool)
    for _ in range(batches):
        scheduler.add(Workload(cost, cost, batch_size=batch_size), range(size))
    drain(scheduler)
    return [sum(len(items) for _, items in chunks) for chunks in pool.history]


def test_cheap_batches_of_several_searches_share_a_task():
    assert tasks_for(2e-5, batches=5, size=30, workers=2) == [150]


def test_slow_items_go_alone():
    assert tasks_for(1.0, batches=2, size=30, workers=2) == [1] * 60


def test_tasks_are_bounded_and_shrink_towards_the_end():
    sizes = tasks_for(0.01, batches=1, size=300, workers=4)
    assert sizes == sorted(sizes, reverse=True)
    assert (sizes[0], sizes[-1]) == (LONGEST_TASK / 0.01, 1)


@pytest.mark.parametrize(
    ("searches", "size", "workers", "pieces"),
    [
        (1, 30, 1, [30]),
        (1, 30, 2, [15, 15]),
        (1, 33, 2, [16, 17]),
        (1, 3, 2, [1, 2]),
        (1, 30, 8, [3, 3, 4, 4, 4, 4, 4, 4]),
        (2, 30, 4, [15] * 4),
    ],
)
def test_batches_are_cut_small_only_to_occupy_idle_workers(searches, size, workers, pieces):
    assert tasks_for(0.01, searches, size, workers, batch_size=16) == pieces


@pytest.mark.parametrize(
    ("nodes", "limit", "cost", "width"),
    [
        ([16] * 4, None, 0.05, 16),
        ([16] * 4, None, 0.5, 1),  # few enough tasks as it is
        ([16] * 4, None, np.inf, 1),  # needs a process of its own
        ([16] * 4, 6, 0.01, 1),
        ([16, 16, 16, 18], None, 0.05, 2),  # no CPU of any node is left over
        ([2], None, 0.01, 1),
        ([], None, 0.01, 1),
    ],
)
def test_only_quick_evaluations_on_large_clusters_share_a_task(nodes, limit, cost, width):
    assert choose_layout(nodes, limit, cost, was_wide=False).width == width


def test_a_limit_on_workers_bounds_the_tasks_that_are_out():
    assert choose_layout([16] * 4, 3, 1.0, was_wide=False).depth == 3
    assert choose_layout([4], 4, 1.0, was_wide=False, can_grow=True).depth == 4
