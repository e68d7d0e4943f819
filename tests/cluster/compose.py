"""The services of docker-compose.yml, run on separate hosts in place of containers."""

import json
import os
import shutil
import subprocess

import pytest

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
        this_machine = {name: value for name, value in os.environ.items() if "OPENBLAS" in name}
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
        return host
