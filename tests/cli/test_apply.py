"""Where `predict` and `transform` may write, and what they show."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from swarm_ray.data.formats import delimited
from swarm_ray.progress.display import printable
from tests.command import read_table, swarm_ray

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"


@pytest.fixture(autouse=True)
def two_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("run", "other"):
        shutil.copytree(FIXTURES / "table-knn", name)
    for name in ("table.csv", "new.csv"):  # the first is the runs' own data
        shutil.copy(FIXTURES / "table.csv", name)


@pytest.mark.parametrize(
    ("data", "out"),
    [
        ("new.csv", "run/features.csv"),
        ("new.csv", "other/folds.csv"),
        ("new.csv", "study/results.csv"),
        ("new.csv", "link.csv"),
        ("new.csv", "table.csv"),
        ("new.csv", "run/../new.csv"),
        ("new.csv", "same.csv"),
        ("file://{here}/new.csv", "new.csv"),
        ("parts", "parts/1.csv"),
    ],
)
def test_no_file_of_a_run_and_no_input_is_overwritten(data, out, tmp_path):
    for name in ("study/study.json", "study/results.csv", "parts/1.csv"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("kept")
    Path("link.csv").symlink_to("other/history.csv")
    os.link("new.csv", "same.csv")
    before = Path(out).read_bytes()
    done = swarm_ray("predict", f"file://{tmp_path}/run", data.format(here=tmp_path), "--out", out)
    assert (done.status, "would overwrite" in done.err) == (2, True)
    assert Path(out).read_bytes() == before


def test_an_earlier_output_is_replaced():
    Path("calls.csv").write_text("earlier")
    assert swarm_ray("predict", "run", "new.csv", "--out", "calls.csv").status == 0
    assert len(read_table(Path("calls.csv"))) == len(read_table(Path("new.csv")))


@pytest.mark.parametrize("is_terminal", [True, False])
def test_an_escape_in_a_label_reaches_a_pipe_but_not_a_terminal(is_terminal, capsys, monkeypatch):
    from swarm_ray.cli.apply import predict

    model = Path("run/model.json")
    model.write_text(model.read_text().replace('"sick"', r'"sick\u001b[2J"'))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    predict("run", "new.csv")
    assert ("sick [2J" if is_terminal else "sick\x1b[2J") in capsys.readouterr().out


def test_printable_text_is_one_line_in_its_own_order():
    assert printable("a\x1b[2J\x9b\r\u2028\u202eb") == "a [2J    b"
    assert printable("می\u200cخواهم") == "می\u200cخواهم"  # Persian needs its zero-width non-joiner


@pytest.mark.parametrize("command", [("predict", "--scores"), ("transform",)])
def test_a_file_that_is_read_in_batches_gives_the_same_output(command, monkeypatch):
    whole = swarm_ray(*command, "run", "new.csv")
    monkeypatch.setattr(delimited, "PIECE_BYTES", 200)
    assert whole.status == 0 and swarm_ray(*command, "run", "new.csv").out == whole.out
