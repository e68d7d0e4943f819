import io
import zipfile

import pytest

from swarm_ray.cluster.archive import pack, unpack
from swarm_ray.errors import InputError, RunError
from swarm_ray.files.storage import files_under


def packed(members):
    archive = io.BytesIO()
    pack(members, archive)
    return archive


def names(folder):
    return sorted(files_under(folder, ""))


def test_a_folder_travels_without_its_hidden_files(tmp_path):
    for name in ("é a/b.txt", "top.txt", ".env", ".git/config", "é a/.DS_Store"):
        (tmp_path / "here" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "here" / name).write_text(name, encoding="utf-8")
    archive = packed(files_under(tmp_path / "here", ""))
    assert sorted(zipfile.ZipFile(archive).namelist()) == ["top.txt", "é a/b.txt"]
    unpack(archive, tmp_path / "there", "run")
    assert (tmp_path / "there" / "é a" / "b.txt").read_text(encoding="utf-8") == "é a/b.txt"


def test_nothing_is_unpacked_outside_the_run_folder(tmp_path):
    unpack(packed({"../up": "1", f"{tmp_path}/absolute": "2"}), tmp_path / "runs" / "run", "run")
    assert len(names(tmp_path)) == 2
    assert all(name.startswith("runs/run/") for name in names(tmp_path))


def test_an_existing_run_folder_is_never_overwritten(tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "result.json").write_text("mine")
    with pytest.raises(InputError, match="never overwritten"):
        unpack(packed({"result.json": "theirs"}), tmp_path / "run", "run")
    assert (tmp_path / "run" / "result.json").read_text() == "mine"


@pytest.mark.parametrize(
    "damage",
    [lambda raw: raw[:-30], lambda raw: raw[:300] + b"!" + raw[301:]],
    ids=["end lost", "byte changed"],
)
def test_a_damaged_download_leaves_nothing_and_can_be_fetched_again(damage, tmp_path):
    whole = packed({"a": "first", "b": str(list(range(999)))})
    with pytest.raises(RunError, match="damaged"):
        unpack(io.BytesIO(damage(whole.getvalue())), tmp_path / "run", "run")
    assert names(tmp_path) == []
    unpack(whole, tmp_path / "run", "run")
    assert names(tmp_path / "run") == ["a", "b"]


def test_a_study_adds_to_a_studys_folder_and_to_no_other(tmp_path):
    unpack(packed({"cells/1": "first", "results.csv": "one"}), tmp_path / "study", "compare")
    unpack(packed({"cells/2": "second", "results.csv": "two"}), tmp_path / "study", "compare")
    assert names(tmp_path / "study") == ["cells/1", "cells/2", "results.csv"]
    assert (tmp_path / "study" / "results.csv").read_text() == "two"
    with pytest.raises(InputError, match="not a study's folder"):
        unpack(packed({"cells/1": "first"}), tmp_path, "compare")
