"""How Ray is started, joined and left. Each case is a script in a process of its own."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.clusters import REPOSITORY, Cluster, Service, free_port, is_listening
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


def run(body, environment=None):
    command = script(body)
    done = subprocess.run(
        command, env=environment, cwd=REPOSITORY, capture_output=True, text=True, timeout=150
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout.splitlines()


def without_ray_settings(**more):
    return {key: value for key, value in os.environ.items() if not key.startswith("RAY_")} | more


def test_a_short_job_imports_neither_ray_nor_scikit_learn():
    assert run("search(); print({'ray', 'sklearn'} & set(sys.modules))") == ["set()"]


@pytest.fixture(scope="module")
def local_ray(tmp_path_factory):
    """What the script `life_of_a_local_ray` saw, and its calls to the network."""
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    home, trace = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("strace") / "calls"
    calls = "trace=bind,connect,sendto,sendmsg,sendmmsg"
    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-s0", "-e", calls, "-o", trace]
    body = f"import sys; sys.path.insert(0, {str(REPOSITORY)!r})\n"
    body += (Path(__file__).parent / "life_of_a_local_ray.py").read_text()
    with Marked(without_ray_settings(HOME=str(home))) as marked:
        service = Service(
            [*strace, sys.executable, "-c", body], marked.environment, trace.with_name("log")
        )
        try:
            service.wait_until(lambda: service.log.read_text().endswith("}\n"), "the script")
        finally:
            service.kill()  # strace first: it fails at times when what it traces is killed
    (line,) = service.log.read_text().splitlines()
    return SimpleNamespace(**json.loads(line), home=str(home), trace=trace.read_text())


@pytest.mark.ray
class TestALocalRay:
    def test_it_listens_on_loopback_and_contacts_nothing_else(self, local_ray):
        pattern = r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"'
        addresses = set(re.findall(pattern, local_ray.trace))
        assert addresses and addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
        assert "htons(1)," not in local_ray.trace  # nothing was even stopped by the closed proxy

    def test_it_needs_a_token(self, local_ray):
        assert local_ray.answers == {"no token": "UNAUTHENTICATED", "token": "OK"}

    def test_it_writes_nothing_to_the_home_folder(self, local_ray):
        assert list(Path(local_ray.home).iterdir()) == []

    def test_it_takes_classes_from_a_script(self, local_ray):
        assert local_ray.doubled == 2 * local_ray.inline

    def test_it_serves_later_engines_and_leaves_signals_alone(self, local_ray):
        assert local_ray.is_reused and local_ray.has_same_handler

    def test_its_workers_have_the_users_home_and_no_input(self, local_ray):
        assert local_ray.in_a_worker == [local_ray.home, os.environ.get("http_proxy"), os.devnull]

    def test_a_forked_child_works_and_leaves_it_alone(self, local_ray):
        assert local_ray.child_status == 0 and local_ray.works_after_fork


@pytest.mark.ray
def test_a_dead_local_ray_is_an_error_is_replaced_and_neither_leaves_anything_behind():
    body = """
import psutil
from swarm_ray.errors import RayDied
def kill_the_control_server(progress):
    for process in psutil.Process().children(recursive=True) if progress.evaluations else ():
        if process.as_dict(["name"])["name"] == "gcs_server":
            process.kill()
try:
    with Engine(EngineOptions(backend="ray", workers=1)) as engine:
        engine.run([toy_job(generations=10**9)], kill_the_control_server)
except RayDied:
    print("connected:", sys.modules["ray"].is_initialized())
print(search(backend="ray", workers=1) == search(backend="inline"))
"""
    with Marked() as marked:
        assert run(body, marked.environment) == ["connected: False", "True"]
        assert [*marked.processes(), *marked.ray_folder.iterdir()] == []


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
        path = [str(REPOSITORY), os.environ.get("PYTHONPATH", "")]
        cluster.environment["PYTHONPATH"] = os.pathsep.join(path)
        client_port = free_port()
        head = cluster.add_node(1, f"--ray-client-server-port={client_port}")
        head.wait_until(lambda: is_listening("127.0.0.2", client_port), "the client server")
        client = f"ray://127.0.0.2:{client_port}"
        yield cluster.environment | {"ADDRESS": cluster.address, "CLIENT": client}


@pytest.mark.cluster
def test_the_callers_own_session_is_waited_for_used_and_left_running(environment):
    body = """
import ray, time
from swarm_ray.engine import stop_ray
from swarm_ray.engine.on_ray import backend
backend.QUIET_WAIT_SECONDS = 0.1
ray.init(os.environ["ADDRESS"], logging_level="CRITICAL")
hog = ray.util.placement_group([{"CPU": 1}])
hog.wait(60)
while ray.available_resources().get("CPU"):
    time.sleep(0.05)
def make_room(notice):
    print(notice)
    ray.util.remove_placement_group(hog)
with Engine(EngineOptions(address=os.environ["ADDRESS"]), on_notice=make_room) as engine:
    print(*engine.map(lambda _: ray.get_runtime_context().get_job_id(), [0]))
stop_ray()
print(ray.get(ray.remote(lambda: ray.get_runtime_context().get_job_id()).remote()))
"""
    notice, used, theirs = run(body, environment)
    assert notice == "Waiting for a free CPU on the Ray cluster." and used == theirs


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
    """It gets that far with only a token: older versions of Ray also want RAY_AUTH_MODE."""
    environment = {name: value for name, value in environment.items() if name != "RAY_AUTH_MODE"}
    body = "import swarm_ray; swarm_ray.__version__ = '99.0'" + REFUSAL
    (message,) = run(body, environment)
    assert "this machine has 99.0" in message
