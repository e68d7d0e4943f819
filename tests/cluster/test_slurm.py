"""cluster/slurm.sh, with a stand-in for `srun` that starts every node on one host."""

import json
import re

import pytest

from tests.cluster.runs import QUICK
from tests.clusters import REPOSITORY, START_NODE, wait_until

pytestmark = pytest.mark.cluster

SRUN = '#!/bin/sh\nwhile [ "${1#--}" != "$1" ]; do shift; done\nexec "$@"\n'


def test_two_jobs_share_a_node(network, cluster):
    (srun := network.folder / "srun").write_text(SRUN)
    srun.chmod(0o755)
    host, environment = network.boot("slurm"), cluster.environment("worker")
    environment |= {
        "PATH": f"{network.folder}:{environment['PATH']}",
        "START_NODE": str(START_NODE),
        "NODE_IP": network.laptop_ip,  # as exported where the job was submitted
        "SLURMD_NODENAME": "slurm",
        "SLURM_CPUS_ON_NODE": "1",
        "SLURM_MEM_PER_CPU": "1000",
    }

    def start(number):
        command = [REPOSITORY / "cluster" / "slurm.sh", "run", "example:wine", *QUICK]
        own = {"SLURM_JOB_ID": number, "SLURM_JOB_NUM_NODES": number}
        return host.start([*command, f"--out=run{number}"], environment | own)

    def raylets():
        return [line for line in host.command_lines() if "--raylet_socket_name" in line]

    try:
        for number, job in {number: start(number) for number in "12"}.items():
            assert job.process.wait(200) == 0, job.log.read_text()
            result = json.loads(host.run(["cat", f"run{number}/result.json"]).stdout)
            assert result["search"]["backend"] == "ray"
        # Without Slurm to end them, the nodes are still there: one of job 1, and two of job 2.
        wait_until(lambda: len(raylets()) == 3, "every node to be up")
        assert len({re.search(r"--gcs-address=(\S+)", line)[1] for line in raylets()}) == 2
        for line in raylets():
            assert f"--node_ip_address={host.ip}" in line
            assert f"CPU,1,memory,{700 * 2**20}," in line
    finally:
        host.power_off()
