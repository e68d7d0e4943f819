import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from swarm_ray.errors import InputError, RunError
from swarm_ray.store import mirror
from swarm_ray.store.storage import UPLOADS_VARIABLE, inside, local_copy, run_folder, upload_name
from tests.clusters import wait_until
from tests.s3 import BUCKET, s3_server


@pytest.fixture(scope="module")
def s3_variables(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as variables:
        yield variables


@pytest.fixture
def s3(s3_variables, monkeypatch):
    import s3fs

    for name, value in s3_variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(mirror, "SYNC_SECONDS", 0.2)
    s3fs.S3FileSystem.clear_instance_cache()
    return s3fs.S3FileSystem(use_listings_cache=False, skip_instance_cache=True)


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_plain_and_file_paths_are_used_where_they_are(tmp_path):
    for source in (str(tmp_path / "a b.csv"), f"file://{tmp_path}/a b.csv"):
        with local_copy(source) as path, run_folder(source, new=True) as folder:
            assert Path(path) == folder == tmp_path / "a b.csv"


@pytest.mark.parametrize("source", ["/home/ann/wine.csv", r"C:\Users\ann\wine.csv"])
def test_a_job_reads_the_upload_in_place_of_the_submitters_file(source, tmp_path, monkeypatch):
    uploaded = tmp_path / upload_name(source)
    uploaded.parent.mkdir(parents=True)
    uploaded.touch()
    monkeypatch.setenv(UPLOADS_VARIABLE, str(tmp_path))
    with local_copy(source) as path, local_copy("/mnt/shared.csv") as shared:
        assert Path(path).is_relative_to(tmp_path) and Path(path).name == "wine.csv"
        assert shared == "/mnt/shared.csv"


@pytest.mark.parametrize(
    "address",
    ["s3://key:hunter2@bucket/a", "s3://key:a/hunter2@bucket/a", "s3://bucket/a?token=hunter2"],
)
def test_a_secret_in_an_address_is_refused_and_not_repeated(address):
    with pytest.raises(InputError, match="environment") as refusal, local_copy(address):
        pass
    assert "hunter2" not in str(refusal.value)


def test_an_unknown_kind_of_address_is_named():
    with pytest.raises(InputError, match="s4://bucket/a: unknown"), local_copy("s4://bucket/a"):
        pass


@pytest.mark.parametrize("name", ["../up", "a/../../up", "/etc/up"])
def test_a_downloaded_name_cannot_leave_its_folder(name, tmp_path):
    with pytest.raises(InputError, match="leads out"):
        inside(tmp_path, name)


@pytest.mark.cluster
class TestS3:
    def test_a_file_keeps_its_name_and_is_removed_afterwards(self, s3):
        s3.pipe_file(f"{BUCKET}/data/wine.csv.gz", b"rows")
        with local_copy(f"s3://{BUCKET}/data/wine.csv.gz") as path:
            assert (Path(path).name, Path(path).read_bytes()) == ("wine.csv.gz", b"rows")
        assert not Path(path).exists()

    def test_a_folder_comes_whole_whatever_its_names(self, s3):
        files = {"cats/a[1].jpg": b"1", "cats/é *.jpg": b"2", "dogs/b.jpg": b""}
        for name, content in files.items():
            s3.pipe_file(f"{BUCKET}/pets/{name}", content)
        s3.pipe_file(f"{BUCKET}/pets-2/other.jpg", b"not ours")
        with local_copy(f"s3://{BUCKET}/pets/") as path:
            assert contents(path) == files

    def test_a_missing_file_is_named(self, s3):
        address = f"s3://{BUCKET}/absent.csv"
        with pytest.raises(InputError, match=f"{address}: not found"), local_copy(address):
            pass

    def test_wrong_credentials_get_one_line_without_them(self, s3, monkeypatch):
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
        with pytest.raises(InputError, match="credentials") as refusal:
            run_folder(f"s3://{BUCKET}/denied", new=True).__enter__()
        assert "hunter2" not in str(refusal.value) and "\n" not in str(refusal.value)

    def test_a_run_folder_is_mirrored_as_it_changes(self, s3):
        with run_folder(f"s3://{BUCKET}/live", new=True) as folder:
            (folder / "checkpoint").mkdir(parents=True)
            (folder / "checkpoint" / "1").write_text("first")
            wait_until(lambda: s3.exists(f"{BUCKET}/live/checkpoint/1"), "the upload")
            (folder / "checkpoint" / "1").unlink()
            (folder / "result.json").write_text("done")
        with run_folder(f"s3://{BUCKET}/live", new=False) as again:
            assert contents(again) == {"result.json": b"done"}
        assert s3.find(f"{BUCKET}/live") == [f"{BUCKET}/live/result.json"]

    def test_an_interrupted_run_is_saved(self, s3):
        with pytest.raises(KeyboardInterrupt), run_folder(f"s3://{BUCKET}/cut", new=True) as folder:
            folder.mkdir()
            (folder / "best").write_text("so far")
            raise KeyboardInterrupt
        assert s3.cat_file(f"{BUCKET}/cut/best") == b"so far"

    def test_a_new_run_never_overwrites_a_folder(self, s3):
        s3.pipe_file(f"{BUCKET}/taken/result.json", b"old")
        with pytest.raises(InputError, match="exists already"):
            run_folder(f"s3://{BUCKET}/taken", new=True).__enter__()
        assert s3.find(f"{BUCKET}/taken") == [f"{BUCKET}/taken/result.json"]

    def test_two_writers_cannot_share_a_folder(self, s3):
        address = f"s3://{BUCKET}/busy"
        with run_folder(address, new=True), pytest.raises(InputError, match="another process"):
            run_folder(address, new=False).__enter__()

    def test_a_killed_writer_does_not_block_the_next(self, s3, tmp_path):
        address = f"s3://{BUCKET}/orphan"
        script = f"""
import os
from swarm_ray.store.storage import run_folder
with run_folder({address!r}, new=True):
    os._exit(9)
"""
        killed = subprocess.run(
            [sys.executable, "-c", script], env=os.environ | {"TMPDIR": tmp_path}
        )
        assert killed.returncode == 9
        s3.pipe_file(f"{BUCKET}/orphan/checkpoint", b"scores")
        with run_folder(address, new=False) as folder:
            assert contents(folder) == {"checkpoint": b"scores"}

    def test_a_writer_that_was_replaced_stops_and_keeps_its_copy(self, s3, monkeypatch):
        monkeypatch.setattr(mirror, "SYNC_SECONDS", 60)
        address = f"s3://{BUCKET}/replaced"
        with (
            pytest.raises(RunError, match="taken it over"),
            run_folder(address, new=True) as folder,
        ):
            s3.pipe_file(f"{BUCKET}/replaced/.lease", b"someone else")
            folder.mkdir()
            (folder / "result.json").write_text("mine")
        assert not s3.exists(f"{BUCKET}/replaced/result.json")
        assert contents(folder) == {"result.json": b"mine"}
        shutil.rmtree(folder.parent)
