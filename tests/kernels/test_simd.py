import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np

from swarm_ray.kernels.simd import WIDE

BUILD = """
from benchmarks.problems import build_objective
from tests.learners.svm.cases import blobs, documents, five_folds

objectives = [
    build_objective(values, y, five_folds(y), name)
    for values, y in (blobs(0, 130, 12, 2), documents(0, 130, 12, 2))
    for name in ("svm", "logistic", "knn")
]
"""

LAUNCHER = f"""
import pickle, sys
from swarm_ray.kernels import jit
jit.WIDE = {16 if WIDE == 64 else 64}
{BUILD}
pickle.dump(objectives, sys.stdout.buffer)
"""


def test_an_objective_built_on_a_processor_of_another_width_scores_the_same():
    root = Path(__file__).parents[2]
    received = pickle.loads(subprocess.check_output([sys.executable, "-c", LAUNCHER], cwd=root))
    here = {}
    exec(BUILD, here)
    masks = np.tri(12, dtype=bool)[3::4]
    for theirs, ours in zip(received, here["objectives"], strict=True):
        np.testing.assert_array_equal(theirs.evaluate(masks).values, ours.evaluate(masks).values)
