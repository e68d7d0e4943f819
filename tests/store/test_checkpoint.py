import errno
import os

import numpy as np
import pytest

from swarm_ray.errors import InputError, RunError
from swarm_ray.files.atomic import write_atomically
from swarm_ray.store import checkpoint as module
from swarm_ray.store.checkpoint import Checkpoint


def save(folder, key, **arrays):
    checkpoint = Checkpoint(folder)
    checkpoint.add(key, arrays)
    checkpoint.save()


def test_records_of_several_runs_come_back_in_order(tmp_path):
    for run in range(12):
        save(tmp_path, "a/../ключ", numbers=np.arange(run), index=np.array(["x"]))
    records = Checkpoint(tmp_path).restored("a/../ключ")
    assert [record["numbers"].tolist() for record in records] == [[*range(n)] for n in range(12)]
    assert records[0]["index"].tolist() == ["x"]
    assert Checkpoint(tmp_path).restored("other") == []


@pytest.mark.parametrize(
    "damage",
    [lambda good: good[:-1], lambda good: b"", lambda good: good[:10] + b"\xff" + good[11:]],
)
def test_a_damaged_file_is_refused_by_name(tmp_path, damage):
    save(tmp_path, "key", numbers=np.arange(100))
    (segment,) = tmp_path.iterdir()
    segment.write_bytes(damage(segment.read_bytes()))
    with pytest.raises(InputError, match=f"{segment.name} is damaged"):
        Checkpoint(tmp_path)


def test_a_later_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(module, "FORMAT", 2)
        save(tmp_path, "key", numbers=np.arange(3))
    with pytest.raises(InputError, match="has format 2"):
        Checkpoint(tmp_path)


def test_objects_are_never_pickled(tmp_path):
    with pytest.raises(ValueError, match="allow_pickle"):
        save(tmp_path, "key", things=np.array([{}]))


def test_a_file_left_half_written_is_ignored(tmp_path):
    save(tmp_path, "key", numbers=np.arange(3))
    (tmp_path / ".000001-0123456789abcdef.npz.tmp").write_bytes(b"PK")
    assert len(Checkpoint(tmp_path).restored("key")) == 1


def test_a_full_disk_keeps_what_was_there(tmp_path, monkeypatch):
    def no_space(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write_atomically(tmp_path / "file", b"old")
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(RunError, match="No space left"):
        write_atomically(tmp_path / "file", b"new")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("file", b"old")]


def test_records_stay_in_order_after_files_are_deleted(tmp_path):
    for run in range(3):
        save(tmp_path, "key", run=np.array(run))
    for segment in sorted(tmp_path.iterdir())[:2]:
        segment.unlink()
    save(tmp_path, "key", run=np.array(3))
    assert [record["run"] for record in Checkpoint(tmp_path).restored("key")] == [2, 3]
