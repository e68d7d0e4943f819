import os
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from swarm_ray.errors import InputError, RunError
from swarm_ray.files import mirror
from swarm_ray.files.atomic import current, replacing
from swarm_ray.files.mirror import writable_folder
from swarm_ray.files.storage import (
    UPLOADS_VARIABLE,
    Place,
    inside,
    local_copy,
    refuse_credentials,
    upload_name,
)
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


def products_client():
    """fsspec hands out the same client for the same arguments."""
    return Place(f"s3://{BUCKET}").files


def before_calls(monkeypatch, methods, action):
    """Call `action` with the path, each time that the product calls one of the client's methods."""

    def preceded(method):
        return lambda path, *arguments: (action(path), method(path, *arguments))[1]

    for name in methods:
        monkeypatch.setattr(products_client(), name, preceded(getattr(products_client(), name)))


def test_plain_and_file_paths_are_used_where_they_are(tmp_path):
    for source in (str(tmp_path / "a b.csv"), f"file://{tmp_path}/a b.csv"):
        with local_copy(source) as path, writable_folder(source, new=True) as folder:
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
    [
        "s3://key:hunter2@bucket/a",
        "s3://key:a/hunter2@bucket/a",
        "s3://bucket/a?token=hunter2",
        "abfs://box:hunter2@account/a",
    ],
)
def test_a_secret_in_an_address_is_refused_and_not_repeated(address):
    with pytest.raises(InputError, match="environment") as refusal, local_copy(address):
        pass
    assert "hunter2" not in str(refusal.value)


def test_an_unknown_kind_of_address_is_named():
    with pytest.raises(InputError, match="s4://bucket/a: unknown"), local_copy("s4://bucket/a"):
        pass


def test_an_azure_container_is_not_taken_for_a_password():
    refuse_credentials("abfs://box@account/runs")
    with pytest.raises(InputError, match="password"):
        refuse_credentials("s3://box@account/runs")


@pytest.mark.parametrize("address", ["memory://run", "zip://run", "s4://bucket/run"])
def test_a_run_is_refused_a_place_that_cannot_keep_it(address):
    with pytest.raises(InputError, match="use s3:// or file://"):
        writable_folder(address, new=True).__enter__()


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
            writable_folder(f"s3://{BUCKET}/denied", new=True).__enter__()
        assert "hunter2" not in str(refusal.value) and "\n" not in str(refusal.value)

    def test_a_run_folder_is_mirrored_as_it_changes(self, s3):
        with writable_folder(f"s3://{BUCKET}/live", new=True) as folder:
            (folder / "checkpoint").mkdir(parents=True)
            (folder / "checkpoint" / "1").write_text("first")
            wait_until(lambda: s3.exists(f"{BUCKET}/live/checkpoint/1"), "the upload")
            (folder / "checkpoint" / "1").unlink()
            (folder / "result.json").write_text("done")
        with writable_folder(f"s3://{BUCKET}/live", new=False) as again:
            assert contents(again) == {"result.json": b"done"}
        assert s3.find(f"{BUCKET}/live") == [f"{BUCKET}/live/result.json"]

    def test_an_interrupted_run_is_saved(self, s3):
        with (
            pytest.raises(KeyboardInterrupt),
            writable_folder(f"s3://{BUCKET}/cut", new=True) as folder,
        ):
            folder.mkdir()
            (folder / "best").write_text("so far")
            raise KeyboardInterrupt
        assert s3.cat_file(f"{BUCKET}/cut/best") == b"so far"

    def test_a_new_run_never_overwrites_a_folder(self, s3):
        s3.pipe_file(f"{BUCKET}/taken/result.json", b"old")
        with pytest.raises(InputError, match="exists already"):
            writable_folder(f"s3://{BUCKET}/taken", new=True).__enter__()
        assert s3.find(f"{BUCKET}/taken") == [f"{BUCKET}/taken/result.json"]

    def test_two_writers_cannot_share_a_folder(self, s3):
        address = f"s3://{BUCKET}/busy"
        with writable_folder(address, new=True), pytest.raises(InputError, match="another process"):
            writable_folder(address, new=False).__enter__()

    def test_a_killed_writer_does_not_block_the_next(self, s3, tmp_path):
        address = f"s3://{BUCKET}/orphan"
        script = f"""
import os
from swarm_ray.files import mirror
from swarm_ray.files.mirror import writable_folder
mirror.SYNC_SECONDS = 0.2
with writable_folder({address!r}, new=True):
    os._exit(9)
"""
        killed = subprocess.run(
            [sys.executable, "-c", script], env=os.environ | {"TMPDIR": tmp_path}
        )
        assert killed.returncode == 9
        s3.pipe_file(f"{BUCKET}/orphan/checkpoint", b"scores")
        with writable_folder(address, new=False) as folder:
            assert contents(folder) == {"checkpoint": b"scores"}

    def test_a_writer_that_was_replaced_stops_and_keeps_its_copy(self, s3):
        address = f"s3://{BUCKET}/replaced"
        with (
            pytest.raises(RunError, match="taken it over"),
            writable_folder(address, new=True) as folder,
        ):
            folder.mkdir()
            try:
                for _ in range(5000):  # as a rival keeps renewing its lease
                    s3.pipe_file(f"{BUCKET}/replaced/.lease", b"someone else")
            except KeyboardInterrupt:
                (folder / "result.json").write_text("mine")
                raise
        assert not s3.exists(f"{BUCKET}/replaced/result.json")
        assert contents(folder) == {"result.json": b"mine"}
        shutil.rmtree(folder.parent)

    def test_of_two_writers_that_start_together_only_the_later_goes_on(self, s3, monkeypatch):
        def rival_writes(path):
            if s3.exists(path):
                s3.pipe_file(path, b"rival")

        before_calls(monkeypatch, ["cat_file"], rival_writes)
        with pytest.raises(InputError, match="another process"):
            writable_folder(f"s3://{BUCKET}/race", new=True).__enter__()
        assert s3.cat_file(f"{BUCKET}/race/.lease") == b"rival"

    def test_a_long_upload_keeps_the_lease(self, s3, monkeypatch):
        leases = set()

        def renewed_twice():
            leases.add(s3.cat_file(f"{BUCKET}/slow/.lease"))
            return len(leases) > 2

        def stall(path):
            if path.endswith("model.npz"):
                wait_until(renewed_twice, "renewals during the upload")

        before_calls(monkeypatch, ["pipe_file"], stall)
        with writable_folder(f"s3://{BUCKET}/slow", new=True) as folder:
            folder.mkdir()
            (folder / "model.npz").write_text("large")
        assert len(leases) > 2 and s3.cat_file(f"{BUCKET}/slow/model.npz") == b"large"

    def test_revoked_credentials_stop_the_work_and_keep_it(self, s3):
        with (
            pytest.raises(RunError, match="credentials") as stop,
            writable_folder(f"s3://{BUCKET}/revoked", new=True) as folder,
        ):
            folder.mkdir()
            client = products_client()
            client.key, client.secret = "revoked", "revoked"
            try:
                client.connect(refresh=True)  # from here on, the server itself refuses it
                wait_until(lambda: False, "the interruption")
            except KeyboardInterrupt:
                (folder / "checkpoint").write_text("saved on the way out")
                raise
        assert str(folder) in str(stop.value)
        assert contents(folder) == {"checkpoint": b"saved on the way out"}
        shutil.rmtree(folder.parent)

    def test_an_expired_token_stops_the_work(self, s3, monkeypatch):
        from botocore.exceptions import ClientError
        from s3fs.errors import translate_boto_error

        def expire(_):
            raise translate_boto_error(ClientError({"Error": {"Code": "400"}}, "HeadObject"))

        with (
            pytest.raises(RunError, match="credentials expired") as stop,
            writable_folder(f"s3://{BUCKET}/expired", new=True) as folder,
        ):
            before_calls(monkeypatch, ["cat_file"], expire)
            wait_until(lambda: False, "the interruption")
        assert isinstance(stop.value.__context__.__context__, KeyboardInterrupt)
        shutil.rmtree(folder.parent)

    def test_an_outage_does_not_stop_the_work(self, s3, monkeypatch):
        calls = count()

        def fail_at_first(path):
            if not path.endswith(".lease") and next(calls) < 2:
                raise ConnectionResetError

        before_calls(monkeypatch, ["pipe_file"], fail_at_first)
        with writable_folder(f"s3://{BUCKET}/outage", new=True) as folder:
            folder.mkdir()
            (folder / "run.json").write_text("begun")
            wait_until(lambda: s3.exists(f"{BUCKET}/outage/run.json"), "the upload")
        assert s3.find(f"{BUCKET}/outage") == [f"{BUCKET}/outage/run.json"]

    def test_a_cut_at_any_step_leaves_all_the_old_or_all_the_new(self, s3, monkeypatch):
        names, cuts = ["model.npz", "result.json"], []
        for name in names:
            s3.pipe_file(f"{BUCKET}/swap/{name}", b"old")

        def copy_the_bucket(path):
            """What a kill just before this request would leave."""
            if "/swap/" in path and not path.endswith(".lease"):
                cuts.append(f"{BUCKET}/swap-{len(cuts)}")
                for key in s3.find(f"{BUCKET}/swap"):
                    if not key.endswith(".lease"):
                        s3.pipe_file(key.replace(f"{BUCKET}/swap", cuts[-1]), s3.cat_file(key))

        before_calls(monkeypatch, ["pipe_file", "cp_file", "rm_file"], copy_the_bucket)
        with (
            writable_folder(f"s3://{BUCKET}/swap", new=False) as folder,
            replacing(folder) as staging,
        ):
            for name in names:
                (staging / name).write_text("new")

        seen = []
        for cut in cuts:
            with local_copy(f"s3://{cut}") as copy:
                [text] = {current(Path(copy), name).read_bytes() for name in names}
            with writable_folder(f"s3://{cut}", new=False):
                seen.append(text)
            assert s3.cat(s3.find(cut)) == {f"{cut}/{name}": text for name in names}
        assert seen == sorted(seen, reverse=True) and set(seen) == {b"old", b"new"}
