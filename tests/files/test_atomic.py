import signal
import subprocess
import sys
from itertools import count

import pytest

from swarm_ray.files.atomic import current, replacing, write_atomically
from swarm_ray.files.storage import files_under

NAMES = ["model.npz", "report.html", "result.json"]

# Every call that opens, renames or removes a file raises an audit event just before it acts.
WRITER_KILLED_AT_STEP = f"""
import itertools, os, pathlib, signal, sys
from swarm_ray.files.atomic import replacing

steps = itertools.count()
def kill(event, _):
    if event.startswith(("open", "os.")) and next(steps) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(kill)
with replacing(pathlib.Path(sys.argv[1])) as staging:
    for name in {NAMES}:
        (staging / name).write_text("new")
"""


def save(folder, text, names=NAMES):
    with replacing(folder) as staging:
        for name in names:
            (staging / name).write_text(text)


def plain_files(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def killed_writers(parent):
    """A folder for each step at which a writer of "new" over "old" can die."""
    for step in count():
        folder = parent / str(step)
        save(folder, "old")
        writer = subprocess.run([sys.executable, "-c", WRITER_KILLED_AT_STEP, folder, str(step)])
        if writer.returncode == 0:
            return
        assert writer.returncode == -signal.SIGKILL
        yield folder


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_kill_at_any_step_leaves_all_the_old_or_all_the_new(tmp_path):
    outcomes = set()
    for folder in killed_writers(tmp_path):
        [text] = {current(folder, name).read_text() for name in NAMES}
        outcomes.add((text, len({(folder / name).read_text() for name in NAMES})))
        copied = {name: path.read_text() for name, path in files_under(folder, "").items()}
        assert copied == dict.fromkeys(NAMES, text)

        write_atomically(folder / "report.html", b"later")
        save(folder, "later", ["other.csv"])
        assert plain_files(folder) == copied | {"report.html": "later", "other.csv": "later"}
    assert outcomes == {("old", 1), ("new", 1), ("new", 2)}  # the last: killed between two moves


def test_an_interrupted_replacement_changes_nothing(tmp_path):
    save(tmp_path, "old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path) as staging:
        write_atomically(staging / "result.json", b"new")
        raise KeyboardInterrupt
    assert plain_files(tmp_path) == dict.fromkeys(NAMES, "old")
