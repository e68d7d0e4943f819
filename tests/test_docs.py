"""The docs' `python` blocks, and the `swarm-ray` lines of their `sh` blocks, run page by page."""

import re
import shlex
from pathlib import Path

import pytest

from swarm_ray.config.writing import reference_tables
from tests.command import swarm_ray

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAPERS_SECTIONS = tuple(
    f"### `[{section}]`" for section in ("population", "pso", "automata", "ga", "island")
)


def name(page):
    return str(page.relative_to(ROOT))


def run_line(line):
    arguments, _, file = line.partition(" > ")
    done = swarm_ray(*shlex.split(arguments, comments=True)[1:])
    assert done.status == 0, f"{line}\n{done.err}"
    if file:
        Path(file).write_text(done.out, encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "configs").symlink_to(ROOT / "configs")
    names = {"__name__": "__main__"}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, name(page), "exec"), names)
        else:
            for line in re.findall(r"^swarm-ray .*", code.replace("\\\n", " "), re.MULTILINE):
                run_line(line)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", ["settings.md", "papers.md"])
def test_the_settings_reference_is_current(page):
    tables = re.split(r"\n\n(?=### )", reference_tables().strip())
    own = [table for table in tables if table.startswith(PAPERS_SECTIONS) == (page == "papers.md")]
    text = (ROOT / "docs" / page).read_text("utf-8")
    assert own
    assert text.endswith("\n\n".join(own) + "\n")
