import json

import pytest

from swarm_ray.data import room
from swarm_ray.data.formats import delimited
from swarm_ray.engine import Engine
from swarm_ray.errors import RunError
from swarm_ray.procedure import time_limit
from swarm_ray.store.folder import locked
from tests import samples
from tests.command import run, swarm_ray

OPTIONS = ("--algorithm", "pso-la", "--assess", "holdout")


@pytest.fixture
def data(tmp_path):
    data = samples.table(tmp_path / "data.csv", gap=1, n_noise=20)
    run(data, tmp_path / "out", *OPTIONS, "--evaluations", 100)
    return data


def test_a_larger_budget_gives_the_result_of_one_long_run(data, tmp_path):
    whole = run(data, tmp_path / "whole", *OPTIONS, "--evaluations", 400)
    done = swarm_ray("resume", tmp_path / "out", "--evaluations", 400, "--json")
    extended = json.loads(done.out)
    assert extended["search"]["evaluations"] == 400
    assert [extended[key] for key in ("selected", "held_out")] == [
        whole[key] for key in ("selected", "held_out")
    ]
    history = [(tmp_path / name / "history.csv").read_text() for name in ("out", "whole")]
    assert history[0] == history[1]


def test_changed_data_is_refused_and_moved_data_is_found(data, tmp_path):
    moved = data.rename(tmp_path / "moved.csv")
    samples.table(data, seed=9, n_noise=20)
    done = swarm_ray("resume", tmp_path / "out")
    assert (done.status, "data.csv is not what this run began with" in done.err) == (2, True)
    assert swarm_ray("resume", tmp_path / "out", "--data", moved).status == 0


def test_a_resume_with_more_memory_takes_the_same_sample(data, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "PIECE_BYTES", 1000)
    monkeypatch.setattr(room, "memory_for_rows", lambda: 40_000)
    rows = run(data, tmp_path / "part", *OPTIONS, "--evaluations", 50)["data"]["rows"]
    assert rows < len(data.read_text().splitlines()) - 1
    monkeypatch.undo()
    done = swarm_ray("resume", tmp_path / "part", "--evaluations", 100, "--json")
    assert json.loads(done.out)["data"]["rows"] == rows


def test_two_processes_cannot_write_one_folder(data, tmp_path):
    with locked(tmp_path / "out"):
        done = swarm_ray("resume", tmp_path / "out")
    assert (done.status, "in use" in done.err) == (2, True)
    assert f"delete {tmp_path / 'out' / '.lock'}" in done.err


def test_a_folder_cannot_name_code_to_run(data, tmp_path):
    (tmp_path / "out/plug.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = tmp_path / "out/config.toml"
    config.write_text(config.read_text().replace('"pso-la"', '"plug.py:Search"'))
    done = swarm_ray("resume", tmp_path / "out")
    assert (done.status, "if you trust it" in done.err) == (2, True)
    assert swarm_ray("predict", tmp_path / "out", data).status == 0
    assert not (tmp_path / "ran").exists()


def stored(folder):
    return {name: (folder / name).read_bytes() for name in ("result.json", "model.npz")}


def test_a_smaller_budget_leaves_a_finished_run_as_it_is(data, tmp_path):
    before, config = stored(tmp_path / "out"), (tmp_path / "out/config.toml").read_text()
    done = swarm_ray("resume", tmp_path / "out", "--evaluations", 3)
    assert (done.status, "The finished result stays" in done.err) == (0, True)
    assert stored(tmp_path / "out") == before
    assert (tmp_path / "out/config.toml").read_text() == config


def test_an_interrupted_extension_leaves_the_finished_result(data, tmp_path, monkeypatch):
    def stop(_):
        raise KeyboardInterrupt

    before = stored(tmp_path / "out")
    monkeypatch.setattr(Engine, "release", stop)
    assert swarm_ray("resume", tmp_path / "out", "--evaluations", 400).status == 130
    assert stored(tmp_path / "out") == before
    monkeypatch.undo()
    resumed = json.loads(swarm_ray("resume", tmp_path / "out", "--json").out)
    assert resumed["search"]["evaluations"] == 400


@pytest.mark.parametrize(
    ("old", "new"), [("seed = 0", "seed = 5"), ('classifier = "auto"', 'classifier = "nb"')]
)
def test_edited_settings_get_no_old_scores(data, tmp_path, old, new):
    config = tmp_path / "out/config.toml"
    config.write_text(config.read_text().replace(old, new))
    resumed = json.loads(swarm_ray("resume", tmp_path / "out", "--json").out)
    fresh = run(data, tmp_path / "fresh", "--config", config)
    assert resumed["search"]["fold_scores"] == fresh["search"]["fold_scores"]
    assert resumed["held_out"] == fresh["held_out"]


def test_a_result_that_a_time_limit_cut_is_replaced_by_the_whole_job(tmp_path, monkeypatch):
    monkeypatch.setattr(time_limit, "QUICK_ROWS", 60)
    data, options = samples.table(tmp_path / "data.csv"), ("--classifier", "nb")
    whole = run(data, tmp_path / "whole", *options, "--evaluations", 20)
    cut = run(data, tmp_path / "out", *options, "--evaluations", 20, "--time-limit", 0.01)
    assert cut["model"]["rows"] < whole["model"]["rows"]
    resumed = json.loads(swarm_ray("resume", tmp_path / "out", "--time-limit", "1h", "--json").out)
    assert (resumed["model"], resumed["held_out"]) == (whole["model"], whole["held_out"])
    assert "result stays" in swarm_ray("resume", tmp_path / "out", "--time-limit", 0.01).err


@pytest.mark.parametrize("step", ["procedure.procedure.with_p_value", "report.run._plots"])
def test_the_model_is_saved_although_an_extra_fails(tmp_path, monkeypatch, step):
    def fail(*_):
        raise RunError("out of luck")

    monkeypatch.setattr(f"swarm_ray.{step}", fail)
    data, out = samples.table(tmp_path / "data.csv"), tmp_path / "out"
    options = *OPTIONS, "--evaluations", 30, "--permutations", 2, "--backend", "inline"
    done = swarm_ray("run", data, "--out", out, *options)
    assert (done.status, "out of luck" in done.err) == (1, True)
    assert swarm_ray("predict", out, data).status == 0
    monkeypatch.undo()
    assert "p_value" in json.loads(swarm_ray("resume", out, "--json").out)["held_out"]
