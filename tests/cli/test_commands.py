import json
import os
import subprocess
import sys
import tomllib

import pytest

from swarm_ray import __version__
from tests import samples
from tests.command import run, swarm_ray


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return samples.table(tmp_path / "data.csv")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.csv", "absent.csv"),
        ("one.csv", "one class"),
        ("ragged.csv", "line 41"),
        ("data.csv --config bad.toml", "did you mean 'max_features'"),
        ("data.csv --max-feature 3", "--max-features"),
        ("data.csv --target clas", "did you mean 'class'"),
        ("data.csv --target class --keep noize0", "did you mean 'noise0'"),
        ("data.csv --algorithm psola", "did you mean 'pso-la'"),
        ("data.csv --target class --scoring acuracy", "did you mean 'accuracy'"),
        ("data.csv --positive ill", "'sick' and 'well'"),
        ("data.csv --time-limit soon", "time_limit"),
        ("data.csv --set knn", "KEY=VALUE"),
        ("data.csv --test absent.csv", "absent.csv"),
    ],
)
def test_bad_input_is_one_line_and_leaves_nothing(arguments, cause, data, tmp_path):
    lines = data.read_text().splitlines()
    (tmp_path / "one.csv").write_text(data.read_text().replace("sick", "well"))
    (tmp_path / "ragged.csv").write_text("\n".join([*lines[:40], "x,1,sick", *lines[40:]]))
    (tmp_path / "bad.toml").write_text("max_feature = 3")
    done = swarm_ray("run", *arguments.split(), "--out", "out", "--quiet")
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert cause in done.err
    assert not (tmp_path / "out").exists()


def test_a_run_folder_is_never_overwritten(data, tmp_path):
    run(data, "out", "--assess", "none")
    before = {path: path.read_bytes() for path in (tmp_path / "out").glob("*.*")}
    done = swarm_ray("run", data, "--out", "out", "--seed", 1)
    assert (done.status, "never overwritten" in done.err) == (2, True)
    assert before == {path: path.read_bytes() for path in before}


def test_runs_without_out_get_folders_of_their_own(data, tmp_path):
    assert "swarm-ray predict" in swarm_ray("run", data, "--assess", "none").out
    quiet = swarm_ray("run", data, "--assess", "none", "--quiet")
    assert (quiet.status, quiet.out, quiet.err) == (0, "", "")
    assert sorted(path.name for path in (tmp_path / "swarm-runs").iterdir()) == ["data-1", "data-2"]


def test_a_runs_config_reproduces_it(data):
    first = run(data, "1", "--algorithm", "ga", "--seed", 4, "--set", "knn.neighbors=3")
    second = run(data, "2", "--config", "1/config.toml")
    assert first["search"]["classifier"] == second["search"]["classifier"]
    assert (first["curve"], first["held_out"]) == (second["curve"], second["held_out"])


def test_config_prints_the_settings_it_is_given():
    written = swarm_ray("config", "--classifier", "nb", "--set", "ignore=a,b").out
    assert "# How many neighbours vote." in written
    assert [tomllib.loads(written)[key] for key in ("classifier", "ignore")] == ["nb", ["a", "b"]]


def test_inspect_gives_each_columns_role(data):
    summary = json.loads(swarm_ray("inspect", data, "--json", "--ignore", "a").out)
    assert [summary[key] for key in ("rows", "features", "classes", "target")] == [
        120,
        7,
        2,
        "class",
    ]
    words = [
        line.split()[:2] for line in swarm_ray("inspect", data, "--ignore", "a").out.split("\n")
    ]
    assert ["id", "id"] in words and ["a", "ignored"] in words and ["b", "number"] in words


def test_help_and_version_load_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "swarm_ray", "run", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded and not loaded & {"numpy", "ray", "numba", "sklearn"}
    assert all(word in done.stdout for word in ("Assessment", "Examples", "max-features"))
    assert swarm_ray("--version").out == f"swarm-ray {__version__}\n"


@pytest.mark.slow
def test_compiling_is_announced_once_and_only_when_it_happens(data, tmp_path):
    def notes(*words):
        command = [sys.executable, "-m", "swarm_ray", *map(str, words)]
        cold = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
        done = subprocess.run(command, env=cold, capture_output=True, text=True, check=True)
        return done.stderr.count("note: Compiling kernels")

    quick = ["--algorithm=ga", "--evaluations=5", "--assess=none", "--backend=inline"]
    assert [notes("run", data, *quick), notes("run", data, *quick)] == [1, 0]


def test_a_size_that_was_not_saved_says_which_one_is_used(data):
    largest = max(point["size"] for point in run(data, "out", "--assess=none")["curve"])
    assert f"the one of {largest}." in swarm_ray("predict", "out", data, "--size=99").err
    assert "saved subset" not in swarm_ray("transform", "out", data, f"--size={largest}").err


def test_submit_explains_its_own_address_and_refuses_to_stay_inline():
    text = swarm_ray("submit", "--help").out
    assert "RAY_API_SERVER_ADDRESS" in text and text.count("Example") == 1
    done = swarm_ray("submit", "example:wine", "--backend=inline")
    assert (done.status, "cannot be inline" in done.err) == (2, True)
