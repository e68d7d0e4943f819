import shutil
import sys
from pathlib import Path

import onnx
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from swarm_ray import load_run, select
from swarm_ray.errors import InputError
from swarm_ray.export import onnx_nodes
from tests.command import run, swarm_ray
from tests.export.runtime import assert_agrees
from tests.samples import table

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"
FOLDER = FIXTURES / "table-logistic"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "model.onnx"


def refusal(folder, out):
    before = out.read_bytes() if out.exists() else None
    done = swarm_ray("export", folder, "--out", out)
    assert done.status == 2 and (out.read_bytes() if out.exists() else None) == before
    return done.err


@pytest.mark.parametrize(
    "name", ["table-knn", "table-logistic", "corpus-nb", "corpus-svm", "corpus-linear-svm"]
)
def test_folders_of_format_1(name, out):
    assert swarm_ray("export", FIXTURES / name, "--out", out).status == 0
    saved = load_run(FIXTURES / name)
    if name.startswith("table"):
        assert_agrees(saved, out, pd.read_csv(FIXTURES / "table.csv"))
    else:
        terms = saved.transform(FIXTURES / "corpus.tsv").toarray().T
        columns = dict(zip(saved.selected, terms, strict=True))
        assert_agrees(saved, out, FIXTURES / "corpus.tsv", columns)
    second = onnx.load(out).graph.output[1].name
    assert second == ("margins" if "svm" in name else "probabilities")


def test_a_smaller_size_replaces_an_earlier_export(out):
    for size in ([], ["--size", 1]):
        assert swarm_ray("export", FOLDER, "--out", out, *size).status == 0
    assert len(onnx.load(out).graph.input) == 1
    assert_agrees(load_run(FOLDER, size=1), out, pd.read_csv(FIXTURES / "table.csv"))


def test_no_file_of_a_run_and_no_input_is_overwritten(tmp_path):
    data, folder = table(tmp_path / "data.csv"), tmp_path / "run"
    run(data, folder, "--classifier", "nb", "--assess", "none", "--evaluations", 10)
    assert "a file of a run" in refusal(folder, folder / "model.json")
    assert "the data" in refusal(folder, data)
    (link := tmp_path / "link.onnx").symlink_to(data)
    assert "the data" in refusal(folder, link)
    assert "must end in .onnx" in refusal(folder, shutil.copy(data, tmp_path / "other.csv"))
    assert "no folder" in refusal(folder, tmp_path / "absent" / "model.onnx")


def test_without_onnx_the_extra_is_named(out, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert 'pip install ".[onnx]"' in refusal(FOLDER, out)


def test_a_model_that_no_file_could_hold(out, monkeypatch):
    monkeypatch.setattr(onnx_nodes, "MOST_BYTES", 1000)
    assert "--size" in refusal(FIXTURES / "table-knn", out)


def test_an_estimator_object_cannot_be_exported(out, tmp_path):
    quick = {"assess": "none", "backend": "inline", "evaluations": 5}
    selected = select(FIXTURES / "table.csv", estimator=DecisionTreeClassifier(), **quick)
    with pytest.raises(InputError, match="estimator object"):
        selected.export(out)
    with pytest.warns(UserWarning, match="not the model"):
        selected.save(tmp_path / "run")
    assert "estimator object" in refusal(tmp_path / "run", out)
