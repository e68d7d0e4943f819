"""An operator's long job: a node joins and is lost, and the job is stopped and resumed."""

import json
import re
import signal

import pytest

from tests.cluster.runs import files, outcome, result, write_table
from tests.clusters import wait_until

pytestmark = pytest.mark.cluster

ENDLESS = ["wide.csv", "--algorithm=pso", "--assess=none", "--set=population.iterations=100000"]


def is_scoring(host):
    return any(line.startswith("ray::work") for line in host.command_lines())


def test_a_job_outlives_its_submitter_a_lost_node_and_a_stop(laptop, cluster, network):
    def subsets_scored():
        counts = re.findall(r"([\d,]+) subsets", cluster.ask(f"jobs/{job}/logs")["logs"])
        return int(counts[-1].replace(",", "")) if counts else 0

    write_table(laptop.folder / "wide.csv", rows=500, features=300)
    job = laptop.run("submit", *ENDLESS).stdout.strip()
    with laptop.start("jobs", "fetch", job, "--wait") as watcher:
        assert next(watcher.stderr).startswith("Started")
        watcher.send_signal(signal.SIGINT)
        assert "The job goes on" in watcher.stderr.read() and watcher.wait() == 130
    assert "still running" in laptop.run("jobs", "fetch", job, status=2).stderr
    assert "still running" in laptop.run("jobs", "resume", job, status=2).stderr

    wait_until(lambda: is_scoring(network.hosts["worker1"]), "the search to begin")
    newcomer = cluster.up("worker2")
    wait_until(lambda: is_scoring(newcomer), "the new node to get work")
    newcomer.power_off()
    wait_until(lambda: "DEAD" in [n["state"] for n in cluster.state("nodes")], "the loss to show")
    wait_until(lambda: is_scoring(network.hosts["worker1"]), "the other node to take over")
    before = subsets_scored()
    wait_until(lambda: subsets_scored() > before, "more progress")

    # A shell between Ray and the job would die first, and leave an orphan that Ray waits for.
    assert sum("cluster.entry" in line for line in network.hosts["head"].command_lines()) == 1
    assert "has stopped" in laptop.run("jobs", "stop", job).stdout
    assert not any("swarm_ray" in line for line in network.hosts["head"].command_lines())
    assert json.loads(laptop.run("jobs", "status", job, "--json").stdout)["state"] == "stopped"
    assert re.search(f"{job} +stopped .*wide.csv", laptop.run("jobs", "list").stdout)
    assert "Searching" in laptop.run("jobs", "logs", job).stdout
    laptop.run("jobs", "fetch", job, "--out=so-far")
    so_far = result(laptop.folder / "so-far")
    assert so_far["selected"] and so_far["search"]["stop"] == "interrupted"

    budget = f"--evaluations={so_far['search']['evaluations'] + 90}"
    (laptop.folder / "wide.csv").rename(laptop.folder / "moved.csv")  # the head has its own copy
    resumed = laptop.run("jobs", "resume", job, budget).stdout.strip()
    laptop.run("run", "moved.csv", *ENDLESS[1:], budget, "--backend=inline", "--out=unbroken")
    laptop.run("jobs", "fetch", resumed, "--wait", "--out=resumed")
    assert outcome(laptop.folder / "resumed") == outcome(laptop.folder / "unbroken")
    kept, final = (files(laptop.folder / name / "checkpoint") for name in ("so-far", "resumed"))
    assert kept and kept.items() <= final.items()  # it went on, and did not start again
    search = result(laptop.folder / "resumed")["search"]
    assert search["evaluations"] == so_far["search"]["evaluations"] + 90
