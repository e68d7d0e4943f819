"""How Ray is started, joined and left. Each case is a script in a process of its own."""

import os
import re
import secrets
import shutil
import subprocess
import sys

import pytest

from tests.clusters import REPOSITORY, Cluster, free_port, is_listening
from tests.engine.processes import Marked

PRELUDE = """
import os, sys, numpy as np
from swarm_ray.config.engine import EngineOptions
from swarm_ray.engine import Engine, SearchJob
from tests.engine.toys import Climber, Weights, toy_job

def search(job=toy_job(), **options):
    with Engine(EngineOptions(**options), on_notice=lambda text: print(text, flush=True)) as engine:
        return engine.run([job])[0].chosen.score
"""


def script(body):
    return [sys.executable, "-c", PRELUDE + body]


def run(body, environment=None, before=()):
    command = [*before, *script(body)]
    done = subprocess.run(
        command, env=environment, cwd=REPOSITORY, capture_output=True, text=True, timeout=150
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def without_ray_settings(**more):
    return {key: value for key, value in os.environ.items() if not key.startswith("RAY_")} | more


def test_a_short_job_imports_neither_ray_nor_scikit_learn():
    assert run("search(); print({'ray', 'sklearn'} & set(sys.modules))") == ["set()"]


@pytest.mark.ray
@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_local_ray_keeps_to_itself(tmp_path):
    """Also: Ray imported beforehand, classes from __main__, and one Ray for several engines."""
    body = """
import ray, signal, time
class Doubled(Weights):
    def evaluate(self, masks):
        return Weights(2 * self.weights).evaluate(masks)
class Mine(Climber):
    pass
job, handler = SearchJob("mine", Doubled.of(), Mine), signal.getsignal(signal.SIGTERM)
assert search(job, backend="ray", workers=1) == 2 * search(backend="inline")
node = ray.get_runtime_context().get_node_id()
search(backend="ray", workers=1)
assert ray.get_runtime_context().get_node_id() == node
assert signal.getsignal(signal.SIGTERM) == handler
time.sleep(2)  # Ray's look-ups of cloud metadata would come by now
"""
    (home := tmp_path / "home").mkdir()
    calls = "trace=bind,connect,sendto,sendmsg,sendmmsg"
    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-s0", "-e", calls, "-o", tmp_path / "trace"]
    with Marked(without_ray_settings(HOME=str(home))) as marked:
        assert run(body, marked.environment, strace) == []
        assert marked.processes() == []
        assert list(marked.ray_folder.iterdir()) == []
    assert list(home.iterdir()) == []
    trace = (tmp_path / "trace").read_text()
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', trace))
    assert addresses
    assert addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}


@pytest.mark.ray
def test_the_callers_own_session_is_used_and_left_running():
    # A LocalRay stands in for one that the caller started: it is safe on any network.
    body = """
import ray
from swarm_ray.engine import stop_ray
from swarm_ray.engine.on_ray.local import LocalRay
theirs = LocalRay(1)
ray.init(theirs.address(), logging_level="CRITICAL")
with Engine(EngineOptions(backend="ray")) as engine:
    print(*engine.map(lambda _: ray.get_runtime_context().get_job_id(), [0]))
stop_ray()
print(ray.get(ray.remote(lambda: ray.get_runtime_context().get_job_id()).remote()))
ray.shutdown()
"""
    used, theirs = run(body)
    assert used == theirs


@pytest.mark.ray
def test_a_child_forked_after_ray_works_and_leaves_the_parents_ray_alone():
    body = """
import signal
from swarm_ray.engine import stop_ray
engine = Engine(EngineOptions(backend="ray", workers=1))
expected = engine.run([toy_job()])[0].chosen.score
if not os.fork():
    signal.alarm(60)
    assert search(backend="ray") == engine.run([toy_job()])[0].chosen.score == expected
    engine.close()
    stop_ray()
    os._exit(0)  # as a child of multiprocessing does
print(os.wait()[1], engine.map(lambda _: os.getpid(), [0]) != [os.getpid()])
"""
    assert run(body) == ["0 True"]


REFUSAL = """
from swarm_ray.errors import InputError
try:
    search(address=os.environ["ADDRESS"])
except InputError as error:
    print(error)
"""


@pytest.fixture(scope="module")
def environment():
    with Cluster() as cluster:
        cluster.environment["PYTHONPATH"] = str(REPOSITORY)
        client_port = free_port()
        head = cluster.add_node(1, f"--ray-client-server-port={client_port}")
        head.wait_until(lambda: is_listening("127.0.0.2", client_port), "the client server")
        client = f"ray://127.0.0.2:{client_port}"
        yield cluster.environment | {"ADDRESS": cluster.address, "CLIENT": client}


@pytest.mark.cluster
def test_it_says_when_it_waits_for_a_cpu(environment):
    body = """
import ray, time
ray.init(os.environ["ADDRESS"], logging_level="CRITICAL")
hog = ray.util.placement_group([{"CPU": 1}])
hog.wait(60)
while ray.available_resources().get("CPU"):
    time.sleep(0.05)
def make_room(notice):
    print(notice)
    ray.util.remove_placement_group(hog)
with Engine(EngineOptions(address=os.environ["ADDRESS"]), on_notice=make_room) as engine:
    print(engine.map(abs, [-1]))
"""
    assert run(body, environment) == ["Waiting for a free CPU on the Ray cluster.", "[1]"]


@pytest.mark.cluster
def test_a_ray_client_address(environment):
    body = "print(search(address=os.environ['CLIENT']) == search(backend='inline'))"
    assert run(body, environment) == ["True"]


@pytest.mark.cluster
def test_a_wrong_token(environment):
    (message,) = run(REFUSAL, environment | {"RAY_AUTH_TOKEN": secrets.token_hex(16)})
    assert "needs its token" in message


@pytest.mark.cluster
def test_another_version_of_ray(environment):
    (message,) = run("import ray; ray.__version__ = '2.0.0'" + REFUSAL, environment)
    assert "Version mismatch" in message
    assert "2.0.0" in message


@pytest.mark.cluster
def test_another_version_of_swarm_ray(environment):
    body = "import swarm_ray; swarm_ray.__version__ = '99.0'" + REFUSAL
    (message,) = run(body, environment)
    assert "this machine has 99.0" in message
