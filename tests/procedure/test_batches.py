"""A table so wide that its outer folds are worked on a few at a time."""

import json

import pytest

from swarm_ray.engine import Engine
from tests import samples
from tests.command import run, swarm_ray

OPTIONS = ("--classifier", "knn", "--evaluations", 40, "--set", "outer.repeats=1")
SMALL_MEMORY = ("--worker-memory", 0.05)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return samples.table(tmp_path_factory.mktemp("wide") / "data.csv", n_noise=7000)


@pytest.fixture(scope="module")
def all_at_once(data):
    return essence(run(data, data.with_name("whole"), *OPTIONS))


@pytest.fixture
def batches(monkeypatch):
    """The number of searches in each batch."""
    seen, search = [], Engine.run

    def counting(self, jobs, *rest):
        seen.append(len(jobs))
        return search(self, jobs, *rest)

    monkeypatch.setattr(Engine, "run", counting)
    return seen


def essence(result):
    return [result[key] for key in ("selected", "held_out", "stability", "features", "curve")]


@pytest.mark.parametrize("backend", ["inline", pytest.param("ray", marks=pytest.mark.ray)])
def test_batches_change_no_result(data, all_at_once, batches, backend, tmp_path):
    result = run(data, tmp_path / "out", *OPTIONS, *SMALL_MEMORY, "--backend", backend)
    assert batches == [2, 2, 2]
    assert result["search"]["backend"] == backend
    assert essence(result) == all_at_once


def test_a_stop_between_batches_saves_the_final_subset(data, all_at_once, tmp_path, monkeypatch):
    def stop(_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr(Engine, "release", stop)
    out = tmp_path / "out"
    done = swarm_ray("run", data, "--out", out, "--backend", "inline", *OPTIONS, *SMALL_MEMORY)
    saved = json.loads((out / "result.json").read_text())
    assert (done.status, saved["status"], saved["selected"]) == (130, "interrupted", all_at_once[0])
    assert essence(json.loads(swarm_ray("resume", out, "--json").out)) == all_at_once
