"""`submit` from a laptop to separate hosts that share no disk with it."""

import json
import os
import shutil

import psutil
import pytest

import swarm_ray
from tests.cluster.runs import QUICK, files, outcome, result, write_table
from tests.clusters import REPOSITORY
from tests.command import Finished
from tests.s3 import BUCKET
from tests.tasks.test_survival import cohort

pytestmark = pytest.mark.cluster

AWKWARD_NAME = "my 'wine' $(exit 7); é.csv"
SETTINGS = 'algorithm = "iagm"\nclassifier = "knn"\n[knn]\nneighbors = 3\n'


@pytest.fixture(scope="module")
def waited(laptop):
    """One run on the laptop, and the same run submitted from a newer copy of swarm-ray."""
    newer = laptop.folder / "newer" / "swarm_ray"
    words = [AWKWARD_NAME, "--test=test.csv", "--config=settings.toml", "--evaluations=90"]
    write_table(laptop.folder / AWKWARD_NAME)
    write_table(laptop.folder / "test.csv", seed=1)
    (laptop.folder / "settings.toml").write_text(SETTINGS)
    laptop.run("run", *words, "--out=here")
    shutil.copytree(REPOSITORY / "swarm_ray", newer)
    with (newer / "__init__.py").open("a") as source:
        source.write('__version__ += "+newer"\n')
    path = os.pathsep.join([str(newer.parent), os.environ.get("PYTHONPATH", "")])
    with laptop.start("submit", *words, "--out=there", "--wait", PYTHONPATH=path) as process:
        output, errors = process.communicate()
    assert process.returncode == 0, errors
    return Finished(0, output, errors)


def test_waiting_gives_the_run_folder_that_run_gives(waited, laptop):
    here, there = laptop.folder / "here", laptop.folder / "there"
    assert outcome(there) == outcome(here)
    assert files(there).keys() == files(here).keys()
    for name in ("config.toml", "run.json", "features.csv"):
        assert files(there)[name] == files(here)[name]
    assert result(there)["search"]["backend"] == "ray"
    assert "session_" not in str(files(there))  # no path of the head's
    assert "swarm-ray predict there" in waited.out


def test_a_cohort_gives_the_same_run_on_the_cluster(laptop):
    cohort(0, 200)[0].to_csv(laptop.folder / "cohort.csv", index=False)
    words = ["cohort.csv", "--target=months", "--event=died", "--model=cox", "--assess=holdout"]
    laptop.run("run", *words, "--out=cohort-here")
    laptop.run("submit", *words, "--out=cohort-there", "--wait")
    here, there = (result(laptop.folder / name) for name in ("cohort-here", "cohort-there"))
    assert there["held_out"] == here["held_out"] and there["held_out"]["concordance"] > 0.6


def test_waiting_shows_what_the_job_prints(waited):
    assert "Took the column 'class' as the target" in waited.err


def test_the_job_runs_the_submitters_version(waited):
    assert f"with swarm-ray {swarm_ray.__version__}+newer" in waited.err


def test_data_and_run_folder_live_in_s3_and_the_run_goes_on_from_there(laptop, credentials):
    import s3fs

    s3 = s3fs.S3FileSystem(
        key=credentials["AWS_ACCESS_KEY_ID"],
        secret=credentials["AWS_SECRET_ACCESS_KEY"],
        endpoint_url=credentials["AWS_ENDPOINT_URL"],
    )
    data, out = f"s3://{BUCKET}/table.csv", f"s3://{BUCKET}/runs/first"
    s3.put_file(str(write_table(laptop.folder / "table.csv")), data)
    laptop.run("submit", data, *QUICK, "--set=population.iterations=9", "--out", out, "--wait")
    assert json.loads(s3.cat_file(f"{out}/result.json"))["search"]["evaluations"] == 90

    laptop.run("jobs", "resume", out, "--evaluations=150", "--wait", "--out=longer")
    stored = json.loads(s3.cat_file(f"{out}/result.json"))
    assert stored == result(laptop.folder / "longer") and stored["search"]["evaluations"] == 150
    assert len(laptop.run("predict", out, data).out.splitlines()) == 1 + 90


def test_data_too_large_to_upload_must_be_at_the_same_path_on_the_cluster(laptop, monkeypatch):
    monkeypatch.setattr("swarm_ray.cluster.submission.UPLOAD_LIMIT", 2**20)
    (laptop.folder / "huge.csv").write_bytes(os.urandom(2 * 2**20))
    (line,) = laptop.run("submit", "huge.csv", "--quiet", status=2).err.splitlines()
    assert "huge.csv (2 MiB)" in line and "shared disk" in line


@pytest.mark.parametrize(
    ("words", "variables", "cause"),
    [
        (["absent.csv"], {}, "absent.csv: no such file"),
        (["plain.csv", "--target=clas"], {}, "did you mean 'class'"),
        (["plain.csv", "--out=."], {}, "never overwritten"),
        (["plain.csv"], {"RAY_AUTH_TOKEN": "wrong"}, "refused the token"),
        (["plain.csv"], {"RAY_AUTH_MODE": "disabled"}, "needs a token"),
    ],
)
def test_a_mistake_gets_one_line_and_no_job(laptop, cluster, words, variables, cause):
    write_table(laptop.folder / "plain.csv")
    before = len(cluster.ask("jobs/"))
    (line,) = laptop.run("submit", *words, "--quiet", status=2, **variables).err.splitlines()
    assert cause in line and len(cluster.ask("jobs/")) == before


def test_no_secret_reaches_a_run_folder_a_log_a_job_or_a_command_line(
    waited, laptop, cluster, network, credentials
):
    secrets = [credentials[name] for name in ("RAY_AUTH_TOKEN", "AWS_SECRET_ACCESS_KEY")]
    seen = [waited.out, waited.err, cluster.ask("jobs/"), files(laptop.folder / "there")]
    seen += [each.info["cmdline"] for each in psutil.process_iter(["cmdline"])]
    assert not any(secret in str(seen) for secret in secrets)
    for host in network.hosts.values():
        search = ["grep", "-rlF", "-D", "skip", "-e", secrets[0], "-e", secrets[1], "-e", "raylet"]
        assert host.run([*search, "."]).stdout  # the search does see Ray's logs
        assert host.run([*search[:-2], "."]).stdout == ""
