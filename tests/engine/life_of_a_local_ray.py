"""A script that uses a local Ray in every way, and prints what it saw: one start serves many tests.

It imports Ray first, as a user's script may.
"""

import json
import os
import signal
from pathlib import Path

import grpc
import ray

from swarm_ray.config.engine import EngineOptions
from swarm_ray.engine import Engine, SearchJob, stop_ray
from tests.engine.toys import Climber, Weights, toy_job


class Doubled(Weights):
    def evaluate(self, candidates):
        return Weights(2 * self.weights).evaluate(candidates)


class Mine(Climber):
    pass


def new_engine(backend="ray"):
    return Engine(EngineOptions(backend=backend, workers=1))


def score(engine, job=None):
    return engine.run([job or toy_job()])[0].chosen.score


def answer(token):
    """The status with which Ray's control server answers a request for its nodes."""
    with grpc.insecure_channel(ray.get_runtime_context().gcs_address) as channel:
        ask = channel.unary_unary("/ray.rpc.NodeInfoGcsService/GetAllNodeInfo")
        try:
            ask(b"", timeout=30, metadata=[("authorization", f"Bearer {token}")] if token else [])
        except grpc.RpcError as error:
            return error.code().name
    return "OK"


def surroundings(_):
    return str(Path.home()), os.environ.get("http_proxy"), str(Path("/proc/self/fd/0").readlink())


seen = {"inline": score(new_engine("inline"))}
handler = signal.getsignal(signal.SIGTERM)
with new_engine() as first:
    seen["doubled"] = score(first, SearchJob("mine", Doubled.of(), Mine))
node = ray.get_runtime_context().get_node_id()

with new_engine() as engine:
    (seen["in_a_worker"],) = engine.map(surroundings, [0])
    seen["is_reused"] = ray.get_runtime_context().get_node_id() == node
    seen["has_same_handler"] = signal.getsignal(signal.SIGTERM) == handler

    if not os.fork():
        signal.alarm(60)
        is_right = score(new_engine()) == score(engine) == seen["inline"]
        engine.close()
        stop_ray()
        os._exit(not is_right)  # as a child of multiprocessing does
    seen["child_status"] = os.wait()[1]
    seen["works_after_fork"] = engine.map(lambda _: os.getpid(), [0]) != [os.getpid()]

    seen["answers"] = {"no token": answer(None), "token": answer(os.environ["RAY_AUTH_TOKEN"])}
print(json.dumps(seen), flush=True)
signal.pause()  # until the test ends it
