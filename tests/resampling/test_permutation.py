"""How often a permutation test passes a feature, with a correlation in place of a whole job."""

import numpy as np
import pytest

from benchmarks.generated import Process
from swarm_ray.resampling import Resampling
from swarm_ray.resampling.permutation import donor_rows

ROWS = np.arange(300)
LAYOUTS = {  # each row's group and time
    "side by side": lambda rng: (ROWS % 5, ROWS // 5),
    "one after another": lambda rng: (np.sort(rng.integers(30, size=300)), ROWS),
    "interleaved": lambda rng: (rng.integers(15, size=300), ROWS),
}


def in_time(groups, times):
    return Resampling("time", "", np.zeros(len(times), int), times, times * 1.0, groups)


def p_value(x, y, resampling, count, rng):
    targets = y[[ROWS, *(donor_rows(resampling, rng) for _ in range(count))]]
    correlations = targets @ (x - x.mean()) / targets.std(axis=1)
    return np.mean(correlations >= correlations[0] - 1e-9)


def test_unrelated_slow_series_pass_at_the_stated_rate():
    rng, resampling = np.random.default_rng(0), in_time(None, ROWS)
    pairs = Process(rng, 1, True).series(300, 800, memory=33).T.reshape(400, 2, 300)
    assert np.mean([p_value(x, y, resampling, 99, rng) <= 0.01 for x, y in pairs]) < 0.03


@pytest.mark.parametrize("layout", LAYOUTS)
def test_groups_and_time_both_hold(layout):
    rng, passed = np.random.default_rng(0), []
    for _ in range(100):
        groups, times = LAYOUTS[layout](rng)
        of_time = Process(rng, 1, True).series(300, 2, memory=times.max() / 10)[times].T
        of_group, noise = rng.normal(size=(2, 30))[:, groups], rng.normal(size=(2, 300))
        pairs = of_time, of_group, (noise[0], noise.sum(axis=0))
        passed.append([p_value(*xy, in_time(groups, times), 19, rng) <= 0.05 for xy in pairs])
    by_time, by_group, related = np.mean(passed, axis=0)
    assert by_time < 0.12 and by_group < 0.12 and related > 0.6


def test_each_group_of_a_panel_gets_one_shifted_series():
    groups, days = LAYOUTS["side by side"](None)
    donors = donor_rows(in_time(groups, days), np.random.default_rng(1))
    assert sorted(donors) == list(ROWS)
    assert len(set(zip(groups, groups[donors], strict=True))) == 5
    assert len(set(zip(groups, (days[donors] - days) % 60, strict=True))) == 5
