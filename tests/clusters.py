"""Real Ray clusters of several nodes, started by the script that operators use.

with Cluster() as cluster:
    cluster.add_node(cpus=0)            # the first node is the head
    node = cluster.add_node(cpus=2)
    subprocess.run([...,  "--address", cluster.address], env=cluster.environment)
    node.kill()
"""

import contextlib
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

REPOSITORY = Path(__file__).resolve().parents[1]
START_NODE = REPOSITORY / "cluster" / "start-node.sh"

# Small, quiet nodes that notice a loss in seconds and stop at once.
TEST_SETTINGS = {
    "RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES": str(300 * 2**20),
    "RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S": "0",
    "RAY_health_check_period_ms": "500",
    "RAY_health_check_timeout_ms": "3000",
    "RAY_health_check_failure_threshold": "3",
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_worker_niceness": "0",  # or other tests would starve the workers
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",  # or an older `ray.init` warns
    "AWS_EC2_METADATA_DISABLED": "true",
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
}


def wait_until(condition, what, seconds=120):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.1)
    return value


def free_ports(count):
    """They are held open together, or the system may give one port twice."""
    with contextlib.ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


def free_port():
    return free_ports(1)[0]


def is_listening(host, port):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


class Service:
    """A process, its descendants and its log."""

    def __init__(self, command, environment, log):
        self.log = log
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )

    def wait_until(self, condition, what):
        def holds():
            assert self.process.poll() is None, self.log.read_text()
            return condition()

        return wait_until(holds, what)

    def processes(self):
        root = psutil.Process(self.process.pid)
        return [root, *root.children(recursive=True)]

    def kill(self):
        """As in a power cut: no process gets to say goodbye."""
        if self.process.poll() is not None:
            return
        for process in self.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()


class Node(Service):
    def wait_until_started(self):
        self.wait_until(lambda: "block forever" in self.log.read_text(), "a node to start")
        return self


class Cluster:
    """Nodes on 127.0.0.2, 127.0.0.3 and so on, that a driver on this machine can join."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="ray"))  # short: it holds Unix sockets
        self.address = f"127.0.0.2:{free_port()}"
        self.environment = os.environ | TEST_SETTINGS
        self.environment |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(16)}
        self.nodes = []

    def add_node(self, cpus, *options):
        """Start a node, with any further options of `ray start`, and wait for it."""
        number = len(self.nodes)
        role = ["worker", self.address]
        if number == 0:
            role = ["head", f"--port={self.address.split(':')[1]}", "--include-dashboard=false"]
        ports = 20_000 + 500 * number
        command = [START_NODE, *role, f"--num-cpus={cpus}", "--dashboard-agent-listen-port=0"]
        command += [f"--min-worker-port={ports}", f"--max-worker-port={ports + 499}", *options]
        own = {"NODE_IP": f"127.0.0.{number + 2}", "RAY_TMPDIR": str(self.folder / str(number))}
        own["TMPDIR"] = str(self.folder)
        self.nodes.append(Node(command, self.environment | own, self.folder / f"{number}.log"))
        return self.nodes[-1].wait_until_started()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for node in reversed(self.nodes):
            node.kill()
        shutil.rmtree(self.folder, ignore_errors=True)
