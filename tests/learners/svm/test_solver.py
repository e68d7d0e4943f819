import tracemalloc

import numpy as np
import pytest
from sklearn.svm import SVC

from benchmarks.problems import build_objective
from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.errors import InputError
from tests.learners.svm.cases import blobs, documents, five_folds, ours, theirs, validator_for

MIB = 2**20


@pytest.mark.parametrize("make", [blobs, documents])
def test_a_kernel_matrix_that_does_not_fit_runs_within_the_budget(make):
    values, y = make(0, 1500, n_classes=2)  # 9 MiB of kernel, and more free points than members
    estimator, splits, budget = SVC(C=10, gamma=1.0), five_folds(y), 3 * MIB
    expected = theirs(estimator, values, y, splits[:1], "decision_function")
    found = ours(estimator, values, y, splits, budget=budget)[1][: len(expected), 1]
    assert found == pytest.approx(expected, abs=0.01)

    objective = build_objective(FeatureMatrix(values), y, splits, estimator, memory_budget=budget)
    objective.evaluate(np.eye(1, values.shape[1], dtype=bool))  # compiles
    objective = build_objective(FeatureMatrix(values), y, splits, estimator, memory_budget=budget)
    tracemalloc.start()
    objective.evaluate(np.ones((2, values.shape[1]), bool))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert budget / 2 < peak <= budget


def test_ample_budgets_give_one_result_whether_or_not_the_kernel_fits():
    values, y = blobs(1, 9000, 12, 2)
    values[:, 0] += 4 * y
    estimator, splits = SVC(gamma=0.1), five_folds(y)
    tight, loose = (
        validator_for(estimator, values, y, splits, budget)[0].trainer.sizes
        for budget in (256 * MIB, 1024 * MIB)
    )
    assert tight.slots < loose.slots == loose.points
    results = [ours(estimator, values, y, splits, budget=mib * MIB)[1] for mib in (256, 1024)]
    np.testing.assert_array_equal(*results)


def test_a_job_that_cannot_fit_is_refused_with_the_figure():
    values, y = blobs(2, 20_000, 2, 2)
    with pytest.raises(InputError, match=r"20,000 rows of 2 classes needs \d+ MiB.*has 2;"):
        validator_for(SVC(gamma=1.0), values, y, five_folds(y), 2 * MIB)
