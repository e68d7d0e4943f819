"""A whole job, on a cluster whose only worker is lost and replaced."""

import numpy as np
import pytest

from tests.cluster.runs import outcome, result
from tests.clusters import wait_until
from tests.command import write_table

pytestmark = pytest.mark.cluster

JOB = [
    "prices.csv",
    "--target=price",
    "--task=regression",
    "--regressor=ridge",
    "--permutations=59",
]


def is_scoring(host):
    return any(line.startswith("ray::work") for line in host.command_lines())


def test_a_regression_with_permutations_loses_a_worker_and_gives_the_local_result(
    laptop, cluster, network
):
    X = np.random.default_rng(0).normal(size=(13, 150))
    columns = {f"x{number}": column for number, column in enumerate(X[1:])}
    write_table(laptop.folder / "prices.csv", columns | {"price": X[:4].sum(axis=0)})
    laptop.run("run", *JOB, "--backend=inline", "--out=local")

    job = laptop.run("submit", *JOB).out.strip()
    wait_until(lambda: "Shuffling" in cluster.log(job), "the permutations to begin")
    wait_until(lambda: is_scoring(network.hosts["worker1"]), "the worker to be busy")
    network.hosts["worker1"].power_off()
    cluster.up("worker2")
    fetched = laptop.run("jobs", "fetch", job, "--wait", "--out=submitted")

    assert "A node of the cluster was lost" in fetched.err
    assert outcome(laptop.folder / "submitted") == outcome(laptop.folder / "local")
    held_out = result(laptop.folder / "submitted")["held_out"]
    assert held_out["r2"] > 0.5 and held_out["p_value"] == 1 / 60
