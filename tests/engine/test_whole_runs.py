"""The command, killed and stopped as a real process. Each run ends as an unbroken one does."""

import json
import os
import random
import signal
import subprocess
import sys
import time

import pytest

from tests import samples
from tests.clusters import wait_until
from tests.command import swarm_ray
from tests.engine.processes import Marked

OPTIONS = [
    "--classifier",
    "knn",
    "--algorithm",
    "pso-la",
    "--assess",
    "nested",
    "--evaluations",
    "600",
    "--quiet",
]
ONE_WORKER = ["--backend", "ray", "--workers", 1]

# The real command, slowed down and saving all the time, so that a kill finds it mid-search and
# often mid-write however fast the machine is.
SLOWED = """
import time
from swarm_ray.cli import main
from swarm_ray.store import checkpoint
from swarm_ray.engine import supervisor
checkpoint.SAVE_EVERY_SECONDS = 0
supervisor.TICK = 0.005
save = checkpoint.Checkpoint.save
checkpoint.Checkpoint.save = lambda self: (time.sleep(0.03), save(self))
"""


def essence(folder):
    result = json.loads((folder / "result.json").read_text())
    history = (folder / "history.csv").read_text()
    return result["selected"], result["search"]["score"], result["held_out"], history


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return samples.table(tmp_path_factory.mktemp("data") / "data.csv", gap=1, n_noise=30)


@pytest.fixture(scope="module")
def unbroken(data):
    out = data.with_name("unbroken")
    assert swarm_ray("run", data, *OPTIONS, "--backend", "inline", "--out", out).status == 0
    return essence(out)


@pytest.fixture
def marked():
    with Marked() as marked:
        yield marked


def start(marked, *arguments, setup=""):
    command = [sys.executable, "-c", f"{SLOWED}{setup}\nmain()", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=marked.environment, start_new_session=True, **pipes)


def wait_for_segments(process, out, more):
    def count():
        return len(list(out.glob("checkpoint/*.npz")))

    def is_saved():
        assert process.poll() is None, process.stderr.read()
        return count() >= wanted

    wanted = count() + more
    wait_until(is_saved, "a checkpoint")


def finish(out, *options):
    done = swarm_ray("resume", out, "--quiet", *(options or ["--backend", "inline"]))
    assert done.status == 0, done.err
    return essence(out)


@pytest.mark.ray
def test_killed_again_and_again_on_changing_back_ends(data, unbroken, tmp_path, marked):
    out, moments = tmp_path / "out", random.Random(0)
    for arguments in (
        ["run", data, *OPTIONS, "--out", out, *ONE_WORKER],
        ["resume", out, "--backend", "inline", "--workers", 2],
    ):
        with start(marked, *arguments) as process:
            wait_for_segments(process, out, 2)
            time.sleep(moments.uniform(0, 0.05))
            assert marked.processes()
            process.kill()
        wait_until(lambda: not marked.processes(), "every process to end", seconds=10)
    assert list(marked.ray_folder.iterdir()) == []
    assert finish(out, "--backend", "ray", "--workers", 2) == unbroken


@pytest.mark.ray
def test_a_run_whose_ray_dies_says_how_to_go_on(data, unbroken, tmp_path, marked):
    out = tmp_path / "out"
    with start(marked, "run", data, *OPTIONS, "--out", out, *ONE_WORKER) as process:
        wait_for_segments(process, out, 2)
        (raylet,) = [each for each in marked.processes() if each.name() == "raylet"]
        raylet.kill()
        output, errors = process.communicate()
    (line,) = errors.splitlines()
    assert (process.returncode, output) == (1, "")
    assert line.startswith("error: the local Ray") and line.endswith(f"swarm-ray resume {out}")
    wait_until(lambda: not marked.processes(), "every process to end", seconds=10)
    assert list(marked.ray_folder.iterdir()) == []
    assert finish(out) == unbroken


def press_ctrl_c(process):
    os.killpg(process.pid, signal.SIGINT)  # a terminal sends it to the whole group


@pytest.mark.parametrize(
    ("backend", "send"),
    [
        ("inline", subprocess.Popen.terminate),
        pytest.param("ray", press_ctrl_c, marks=pytest.mark.ray),
    ],
    ids=["inline-sigterm", "ray-ctrl-c"],
)
def test_a_stopped_run_saves_its_best_subset(data, unbroken, tmp_path, marked, backend, send):
    out = tmp_path / "out"
    where = ["--backend", backend, "--workers", 1]
    with start(marked, "run", data, *OPTIONS, "--out", out, *where) as process:
        wait_for_segments(process, out, 3)
        send(process)
        assert "Traceback" not in (errors := process.stderr.read())
    assert process.returncode == 130, errors
    assert marked.processes() == []
    so_far = json.loads((out / "result.json").read_text())
    assert so_far["selected"]
    assert so_far["status"] == "interrupted"
    assert finish(out) == unbroken


def test_a_disk_that_fills_keeps_the_last_checkpoint(data, unbroken, tmp_path, marked):
    # After three good segments the kernel refuses to write more than a few bytes to any file.
    setup = """
import resource
write = checkpoint.write_atomically
def write_until_full(path, content):
    if path.name.startswith("000003"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    write(path, content)
checkpoint.write_atomically = write_until_full
"""
    out = tmp_path / "out"
    arguments = ["run", data, *OPTIONS, "--out", out, "--backend", "inline"]
    with start(marked, *arguments, setup=setup) as process:
        (message,) = process.stderr.read().splitlines()
    assert process.returncode == 1
    assert "cannot write" in message
    assert len(list((out / "checkpoint").iterdir())) == 3
    assert finish(out) == unbroken
