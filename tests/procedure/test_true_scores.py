"""Default runs on rows that would flatter a shuffled split."""

import numpy as np
import pytest

from benchmarks.generated import generate
from swarm_ray import select
from swarm_ray.report.verdict import findings

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("kind", ["oversampled", "near_copied", "interpolated", "drifting"])
def test_noise_scores_as_it_does_on_fresh_rows(kind):
    job = generate(kind, 300, seed=0, noise=True, n_features=10)
    result = select(job.X, job.y, outer={"repeats": 1}).result
    low, high = result["held_out"]["value_interval"]
    assert low < 0.5 < high
    assert "did not help" in " ".join(findings(result))


def test_two_genotypes_that_act_only_together_are_selected_alone():
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.integers(3, size=(800, 12))
        y = (X[:, 3] > 0) ^ (X[:, 7] > 0) ^ (rng.random(800) < 0.2)
        assert select(X, y, assess="none", seed=seed).selected == ["4", "8"]
