"""The services of docker-compose.yml, run on separate hosts in place of containers."""

import json
import os
import shutil
import subprocess

import pytest
import requests

from tests.clusters import REPOSITORY, TEST_SETTINGS


def compose_config(variables):
    """The compose client's verdict on the file, and its reading of it."""
    if not shutil.which("docker-compose"):
        pytest.skip("needs docker-compose; .ci/install-services installs it")
    return subprocess.run(
        ["docker-compose", "--env-file", os.devnull, "config", "--format", "json"],
        cwd=REPOSITORY,
        env={"PATH": os.environ["PATH"], **variables},
        capture_output=True,
        text=True,
    )


class ComposeCluster:
    def __init__(self, network, variables):
        self.network = network
        self.unroutable_at_start = {}
        self.services = json.loads(compose_config(variables).stdout)["services"]
        self.url = f"http://{network.ips['head']}:{self.services['head']['ports'][0]['target']}"

    def environment(self, service):
        disk = str(self.network.disk)
        given = {
            name: value for name, value in self.services[service]["environment"].items() if value
        }
        image = {
            "PATH": f"{REPOSITORY / 'cluster'}:{TEST_SETTINGS['PATH']}",
            "HOME": disk,
            "TMPDIR": disk,
            "RAY_TMPDIR": disk,
        }
        passed_on = ("OPENBLAS", "PYTHONPATH")  # the path may lead to another version of Ray
        this_machine = {name: os.environ[name] for name in os.environ if name.startswith(passed_on)}
        return TEST_SETTINGS | this_machine | image | given

    def up(self, name):
        """Boot a host, run its service's command on one CPU, and wait for its health check."""
        service = name.rstrip("0123456789")
        host, environment = self.network.boot(name), self.environment(service)
        cpus = sorted(os.sched_getaffinity(0))
        limit = [] if service == "head" else ["taskset", "-c", str(cpus[int(name[-1]) % len(cpus)])]
        node = host.start([*limit, *self.services[service]["command"]], environment)
        check = ["sh", "-c", self.services[service]["healthcheck"]["test"][1]]
        node.wait_until(lambda: host.run(check, environment).returncode == 0, f"{name}'s health")
        self.unroutable_at_start[name] = host.unroutable_attempts()
        return host

    def ask(self, path, **query):
        """Ray's own answer, from its HTTP API."""
        token = self.services["head"]["environment"]["RAY_AUTH_TOKEN"]
        headers = {"Authorization": f"Bearer {token}"}
        response = requests.get(f"{self.url}/api/{path}", query, headers=headers, timeout=60)
        response.raise_for_status()
        return response.json()

    def log(self, job):
        return self.ask(f"jobs/{job}/logs")["logs"]

    def state(self, kind, **query):
        return self.ask(f"v0/{kind}", **query)["data"]["result"]["result"]
