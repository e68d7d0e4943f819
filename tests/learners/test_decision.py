import numpy as np
import pytest
from scipy.stats import norm

from swarm_ray.config.learners import LearnerOptions
from swarm_ray.learners.decision import _threshold

GAP = 2  # between the classes' scores, in standard deviations


def true_recall(threshold):
    return norm.sf(threshold - GAP)


def true_precision(threshold):
    return true_recall(threshold) / (true_recall(threshold) + norm.sf(threshold))


@pytest.mark.parametrize(
    ("setting", "truth"), [("min_recall", true_recall), ("min_precision", true_precision)]
)
def test_a_threshold_mostly_keeps_its_promise_on_new_rows(setting, truth):
    rng, is_positive = np.random.default_rng(0), np.arange(400) < 200
    options = LearnerOptions(**{setting: 0.9})
    samples = rng.normal(GAP * is_positive, size=(100, 400))
    reached = truth(np.array([_threshold(is_positive, each, None, options) for each in samples]))
    assert np.mean(reached >= 0.9) > 0.7
    assert reached.mean() < 0.94
