"""What `submit` adds to a run: whole commands, against a one-node cluster on this machine."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.cluster.runs import write_table
from tests.clusters import Cluster, free_port

OPTIONS = ["--algorithm=pso", "--evaluations=300", "--assess=none", "--quiet"]


def seconds(words: list[str], folder: str, environment: dict[str, str]) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-m", "swarm_ray", *words]
    subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> None:
    port = free_port()
    with Cluster() as cluster, tempfile.TemporaryDirectory() as folder:
        cluster.add_node(2, "--include-dashboard=true", f"--dashboard-port={port}")
        tables = {
            "first job, 180 x 13": (180, 13),
            "180 x 13": (180, 13),
            "500 x 9,000": (500, 9000),
        }
        submit = ["submit", "--wait", f"--address=http://127.0.0.1:{port}"]
        print("| Table | File | `run --backend inline` | `submit --wait` |\n|---|---|---|---|")
        for name, shape in tables.items():
            table = write_table(Path(folder, "table.csv"), *shape)
            local, submitted = (
                seconds([*command, table.name, *OPTIONS], folder, cluster.environment)
                for command in (["run", "--backend=inline"], submit)
            )
            size = table.stat().st_size / 1e6
            print(f"| {name} | {size:.2f} MB | {local:.1f} s | {submitted:.1f} s |", flush=True)


if __name__ == "__main__":
    main()
