"""`run --address` and the Python classes, started on a node of an existing cluster."""

import json

import pytest

from tests.cluster.runs import QUICK
from tests.clusters import REPOSITORY

pytestmark = pytest.mark.cluster

SCRIPT = f"""
import json, sys
import numpy as np
from PIL import Image
from pathlib import Path
from swarm_ray import Evaluator, SwarmSelector
sys.path.append({str(REPOSITORY)!r})
from tests.command import swarm_ray

random = np.random.default_rng(0)
for number in range(24):
    folder = Path("pictures", "ab"[number % 2])
    folder.mkdir(parents=True, exist_ok=True)
    grey = random.integers(0, 2 + 200 * (number % 2), (32, 32), dtype=np.uint8)
    Image.fromarray(grey).save(folder / f"{{number}}.png")
X, y, masks = random.normal(size=(60, 8)), np.arange(60) % 2, random.random((9, 8)) < 0.6

def outcomes(address):
    where = [f"--address={{address}}"] if address else ["--backend=inline"]
    command = ["run", "pictures", *{QUICK}, *where, "--json"]
    finished = swarm_ray(*command)
    assert finished.status == 0, finished.err
    run = json.loads(finished.out)
    with Evaluator(X, y, "knn", address=address) as evaluator:
        scores = evaluator.evaluate(masks).tolist()
    selector = SwarmSelector("knn", algorithm="pso", max_evaluations=60, address=address).fit(X, y)
    return run["search"]["backend"], run["selected"], scores, selector.get_support().tolist()

print(json.dumps([outcomes(None), outcomes("head:6379")]))
"""


def test_the_command_and_the_classes_give_the_results_of_one_process(cluster, network):
    pytest.importorskip("skimage")
    finished = network.hosts["head"].run(["python", "-c", SCRIPT], cluster.environment("head"))
    assert finished.returncode == 0, finished.stderr
    alone, spread = json.loads(finished.stdout)
    assert (alone[0], spread[0]) == ("inline", "ray")
    assert alone[1:] == spread[1:]
