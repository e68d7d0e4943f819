import numpy as np
import pytest
from scipy import sparse

from benchmarks.problems import fit_learner, reloaded
from swarm_ray.config import Settings
from swarm_ray.core.matrix import FeatureMatrix


@pytest.mark.parametrize("name", ["knn", "svm"])
def test_a_stored_model_cannot_point_outside_its_columns(name):
    values = sparse.random(30, 20, 0.2, format="csr", random_state=0)
    model = fit_learner(FeatureMatrix(values), np.arange(30) % 2, Settings(classifier=name), 0)
    state = model.state()
    with pytest.raises(ValueError, match="indices"):
        reloaded(model, values, state | {"model.indices": state["model.indices"] + 20})
