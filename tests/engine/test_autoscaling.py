"""What a job asks of Ray's autoscaler. The test adds and removes the nodes in its place."""

import math
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from swarm_ray.engine.on_ray.demand import usable_cpus
from swarm_ray.engine.scheduler import Chunk, Workload
from tests.clusters import REPOSITORY, Cluster, Service, wait_until
from tests.engine.test_sessions import script


@pytest.mark.parametrize(
    ("workload", "searches", "cpus"),
    [
        (Workload(None, 10.0), 1, 30),
        (Workload(None, 10.0), 6, 180),
        (Workload(None, 10.0, separate_folds=10), 1, 300),
        (Workload(None, 10.0, batch_size=16), 1, 2),
        (Workload(None, 1e-5), 6, 1),  # a second task would cost more than all the work
        (Workload(None, None), 1, 30),
    ],
)
def test_the_cpus_that_batches_of_thirty_can_use(workload, searches, cpus):
    assert usable_cpus([Chunk(workload, range(30))] * searches, 1, math.inf) == cpus


# Prints how many more pods Ray's own planner would start. A pod has memory for one evaluation.
AUTOSCALER = """
import logging, time
from ray._raylet import GcsClient
from ray.autoscaler.v2.instance_manager.config import NodeTypeConfig
from ray.autoscaler.v2.scheduler import ResourceDemandScheduler, SchedulingRequest
from ray.autoscaler.v2.sdk import get_cluster_resource_state
logging.disable()
client = GcsClient(os.environ["ADDRESS"])
pods = {"pod": NodeTypeConfig("pod", 0, 100, resources={"CPU": 4, "memory": 2**27 + 2**21})}
while True:
    waiting = get_cluster_resource_state(client).pending_resource_requests
    request = SchedulingRequest(True, node_type_configs=pods, resource_requests=waiting)
    plan = ResourceDemandScheduler().schedule(request)
    print(sum(each.count for each in plan.to_launch), flush=True)
    time.sleep(0.2)
"""

JOB = """
import ray, signal, time
from pathlib import Path
from ray._raylet import GcsClient
from ray.core.generated.autoscaler_pb2 import DRAIN_NODE_REASON_IDLE_TERMINATION as IDLE
from swarm_ray.engine import Interrupted
from swarm_ray.engine.on_ray import backend
backend.QUIET_WAIT_SECONDS = 0.1
signal.signal(signal.SIGINT, signal.default_int_handler)
address, folder = os.environ["ADDRESS"], Path(os.environ["FOLDER"])

class Signing(Weights):
    def evaluate(self, candidates):
        (folder / ray.get_runtime_context().get_node_id()).touch()
        return super().evaluate(candidates)

endless = toy_job(objective=Signing.of(pause=0.05, memory_bytes=2**27), generations=10**6)
with Engine(EngineOptions(address=address, workers=6), on_notice=print) as engine:
    try:
        engine.run([endless])
    except Interrupted as stop:
        history = stop.outcomes[0].history[:-1]
    (alone,) = Engine(EngineOptions(backend="inline")).run([toy_job(generations=len(history))])
    print("same history:", history == alone.history)
    while not (folder / "go on").exists():
        time.sleep(0.1)
    idle = next(node["NodeID"] for node in ray.nodes() if "CPU" in node["Resources"])
    while all(node["Alive"] for node in ray.nodes()):
        GcsClient(address).drain_node(idle.encode(), IDLE, b"idle", 0)
        time.sleep(0.1)
    engine.run([endless])
"""


@pytest.mark.cluster
def test_a_job_asks_for_cpus_uses_those_that_come_and_gives_them_back(tmp_path):
    with ThreadPoolExecutor() as later, Cluster() as cluster, ExitStack() as services:
        path = os.pathsep.join([str(REPOSITORY), os.environ.get("PYTHONPATH", "")])
        cluster.environment |= {"PYTHONPATH": path, "PYTHONUNBUFFERED": "1"}
        cluster.environment |= {"ADDRESS": cluster.address, "FOLDER": str(tmp_path)}
        cluster.add_node(0)
        job = Service(script(JOB), cluster.environment, cluster.folder / "job")
        services.callback(job.kill)
        autoscaler = Service(script(AUTOSCALER), cluster.environment, cluster.folder / "plans")
        services.callback(autoscaler.kill)

        def wait_for_plan(pods):
            def is_planned():
                assert autoscaler.process.poll() is None, autoscaler.log.read_text()
                return autoscaler.log.read_text().split()[-1:] == [str(pods)]

            job.wait_until(is_planned, f"a plan for {pods} pods")

        job.wait_until(job.log.read_text, "the notice that there is no CPU")
        wait_for_plan(1)
        later.submit(cluster.add_node, 1)
        wait_for_plan(5)
        later.submit(cluster.add_node, 1)
        job.wait_until(lambda: len(list(tmp_path.iterdir())) == 2, "both nodes to score")
        wait_for_plan(4)

        job.process.send_signal(signal.SIGINT)
        wait_for_plan(0)

        (tmp_path / "go on").touch()
        wait_for_plan(5)
        job.kill()
        wait_until(lambda: autoscaler.log.read_text().split()[-1] == "0", "the demand to go")
        assert job.log.read_text().splitlines() == [
            "Waiting for a free CPU on the Ray cluster.",
            "same history: True",
        ]
