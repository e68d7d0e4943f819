import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from unittest import mock

import pytest

from tests.cluster.compose import ComposeCluster
from tests.cluster.hosts import Network
from tests.cluster.runs import QUICK, write_table
from tests.clusters import TEST_SETTINGS
from tests.command import swarm_ray
from tests.s3 import s3_server


@pytest.fixture(scope="package")
def network():
    for program in ("ip", "nsenter", "setpriv", "taskset", "unshare", "wget"):
        if not shutil.which(program):
            pytest.skip(f"needs {program}")
    if subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("needs root, to make network namespaces")
    # A short path: Ray's sockets go below it.
    with (
        tempfile.TemporaryDirectory(prefix="", dir="/tmp") as folder,
        Network(Path(folder)) as made,
    ):
        yield made


@pytest.fixture(scope="package")
def credentials(network, tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3"), network.laptop_ip) as variables:
        yield variables | {"RAY_AUTH_TOKEN": secrets.token_hex(16)}


@pytest.fixture(scope="package")
def cluster(network, credentials):
    """A head without CPUs and one worker."""
    cluster = ComposeCluster(network, credentials)
    cluster.up("head")
    cluster.up("worker1")
    return cluster


class Laptop:
    """Runs swarm-ray in a folder that no host can see."""

    def __init__(self, folder, environment):
        self.folder, self.environment = folder, environment

    def start(self, *words, **variables):
        """As a process of its own."""
        return subprocess.Popen(
            [sys.executable, "-m", "swarm_ray", *map(str, words)],
            cwd=self.folder,
            env=self.environment | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *words, status=0, **variables):
        """In this process, which has imported and compiled everything already."""
        with mock.patch.dict(os.environ, self.environment | variables), chdir(self.folder):
            finished = swarm_ray(*words)
        assert finished.status == status, finished.err
        return finished


@pytest.fixture(scope="package")
def laptop(network, cluster, credentials):
    environment = os.environ | TEST_SETTINGS | credentials
    laptop = Laptop(network.disk, environment | {"RAY_API_SERVER_ADDRESS": cluster.url})
    # Kernels that are compiled by now go along with the first job, and no host compiles them again.
    laptop.run("run", write_table(network.disk / "first.csv"), *QUICK)
    return laptop
