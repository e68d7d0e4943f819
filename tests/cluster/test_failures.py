"""An operator's long job, which is stopped and resumed."""

import json
import re
import signal

import pytest

from tests.cluster.runs import SWARM, files, outcome, result, write_table
from tests.clusters import wait_until

pytestmark = pytest.mark.cluster

ENDLESS = ["wide.csv", *SWARM, "--set=population.iterations=100000"]


def test_a_job_outlives_its_submitter_and_a_stop(laptop, cluster, network):
    write_table(laptop.folder / "wide.csv", features=100)
    job = laptop.run("submit", *ENDLESS).out.strip()
    with laptop.start("jobs", "fetch", job, "--wait") as watcher:
        assert next(watcher.stderr).startswith("Started")
        watcher.send_signal(signal.SIGINT)
        assert "The job goes on" in watcher.stderr.read() and watcher.wait() == 130
    assert "still running" in laptop.run("jobs", "fetch", job, status=2).err
    assert "still running" in laptop.run("jobs", "resume", job, status=2).err

    wait_until(lambda: " subsets" in cluster.log(job), "the search to begin")

    # A shell between Ray and the job would die first, and leave an orphan that Ray waits for.
    assert sum("cluster.entry" in line for line in network.hosts["head"].command_lines()) == 1
    assert "has stopped" in laptop.run("jobs", "stop", job).out
    assert not any("swarm_ray" in line for line in network.hosts["head"].command_lines())
    assert json.loads(laptop.run("jobs", "status", job, "--json").out)["state"] == "stopped"
    assert re.search(f"{job} +stopped .*wide.csv", laptop.run("jobs", "list").out)
    assert "Searching" in laptop.run("jobs", "logs", job).out
    laptop.run("jobs", "fetch", job, "--out=so-far")
    so_far = result(laptop.folder / "so-far")
    assert so_far["selected"] and so_far["search"]["stop"] == "interrupted"

    budget = f"--evaluations={so_far['search']['evaluations'] + 90}"
    (laptop.folder / "wide.csv").rename(laptop.folder / "moved.csv")  # the head has its own copy
    resumed = laptop.run("jobs", "resume", job, budget).out.strip()
    laptop.run("run", "moved.csv", *ENDLESS[1:], budget, "--backend=inline", "--out=unbroken")
    laptop.run("jobs", "fetch", resumed, "--wait", "--out=resumed")
    assert outcome(laptop.folder / "resumed") == outcome(laptop.folder / "unbroken")
    kept, final = (files(laptop.folder / name / "checkpoint") for name in ("so-far", "resumed"))
    assert kept and kept.items() <= final.items()  # it went on, and did not start again
    search = result(laptop.folder / "resumed")["search"]
    assert search["evaluations"] == so_far["search"]["evaluations"] + 90
