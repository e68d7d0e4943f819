"""The compiled learners, scored on several threads at once."""

import numpy as np
import pytest
from scipy import sparse

from swarm_ray import Evaluator
from swarm_ray.engine import inline


@pytest.mark.parametrize("is_sparse", [False, True], ids=["dense", "sparse"])
@pytest.mark.parametrize("learner", ["knn", "svm", "linear-svm", "logistic", "nb"])
def test_threads_give_the_scores_of_one_thread(make_engine, monkeypatch, learner, is_sparse):
    monkeypatch.setattr(inline, "SHORTEST_TASK", 0)
    rng = np.random.default_rng(0)
    X = rng.random((900, 40))
    y = (X[:, :4].sum(axis=1) * 1.5).astype(int).clip(2, 3)
    X = sparse.csr_array(X * (X > 0.7)) if is_sparse else X
    objective = Evaluator(X, y, learner, cv=3)._objective
    assert objective.releases_gil
    # Families of near copies, so that the threads replace each other's KNN parent.
    masks = np.repeat(rng.random((4, 40)) < 0.6, 12, axis=0) ^ (rng.random((48, 40)) < 0.03)
    together = make_engine(workers=4).evaluate(objective, masks)
    assert np.array_equal(together.values, objective.evaluate(masks).values)
