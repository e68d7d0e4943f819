import io
import json
import random
import subprocess
import sys

import pytest

from swarm_ray.cluster import submission
from swarm_ray.cluster.archive import pack
from swarm_ray.cluster.client import Job, JobsClient
from swarm_ray.cluster.submission import Upload
from swarm_ray.cluster.ticket import TICKET_FILE, Ticket
from swarm_ray.config import Settings
from swarm_ray.errors import InputError
from swarm_ray.store.folder import write_record
from tests.cluster.runs import write_table


def test_what_does_not_fit_the_upload_is_left_for_the_cluster_to_find(tmp_path, monkeypatch):
    monkeypatch.setattr(submission, "UPLOAD_LIMIT", 10_000)
    paths = [tmp_path / name for name in ("first", "second", "small")]
    for path, size in zip(paths, (6000, 6000, 10), strict=True):
        path.write_bytes(random.Random(0).randbytes(size))
    upload = Upload([*map(str, paths), "example:wine", "s3://bucket/far.csv"])
    assert list(upload.members.values()) == [paths[0], paths[2]]
    assert upload.shared == {str(paths[1]): 6000, "s3://bucket/far.csv": None}


@pytest.mark.parametrize("rows", [10, 250, 350])
def test_the_upload_limit_is_on_the_archive(tmp_path, monkeypatch, rows):
    monkeypatch.setattr(submission, "UPLOAD_LIMIT", 20_000)
    table = write_table(tmp_path / "table.csv", rows)
    upload, archive = Upload([str(table)]), io.BytesIO()
    pack(upload.members, archive)
    assert not upload.shared and len(archive.getvalue()) <= 20_000
    assert rows == 10 or table.stat().st_size > 20_000


def test_a_strangers_run_folder_cannot_get_our_files_uploaded(server, tmp_path):
    private = write_table(tmp_path / "private.csv")
    write_record(tmp_path / "run", str(private), {"data": "a guess"}, Settings())
    client = JobsClient(server.address)
    with pytest.raises(InputError, match="not what"):
        submission.resume_folder(client, str(tmp_path / "run"), {}, None)
    assert len(server.authorizations) == 1  # the greeting


def test_a_studys_settings_are_not_silently_dropped(server):
    with pytest.raises(InputError, match="'seed' from its file"):
        submission.submit_study(JobsClient(server.address), "s.toml", Settings(seed=3), None, None)


def test_an_old_ray_is_refused_before_anything_is_sent(server):
    server.answer = 200, json.dumps({"ray_version": "2.9.0"})
    command = ["-m", "swarm_ray", "submit", "example:wine", "--quiet", "--address", server.address]
    refusal = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    (line,) = refusal.stderr.splitlines()
    assert refusal.returncode == 2 and "(it has 2.9.0)" in line
    assert len(server.authorizations) == 1


def test_the_head_names_a_missing_library_before_it_imports_any(tmp_path):
    ticket = Ticket("a", "a", "run", "example:wine", requirements=["no-such-library>=1"])
    (tmp_path / TICKET_FILE).write_text(ticket.to_json())
    command = [sys.executable, "-X", "importtime", "-m", "swarm_ray.cluster.entry"]
    refusal = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert refusal.returncode == 2 and "no-such-library>=1 (it has none)" in refusal.stderr
    assert "pydantic" not in refusal.stderr and "filelock" not in refusal.stderr


def test_a_study_is_not_resumed_with_a_setting_that_it_cannot_take(server):
    job = Job(Ticket("a", "a", "compare", "s.toml"), "stopped", "", None, 0, 1, None)
    with pytest.raises(InputError, match="'evaluations' from its file"):
        submission.resume_job(JobsClient(server.address), job, {"evaluations": "100"})
    assert len(server.authorizations) == 1
