"""Imports run one way, between packages and between modules, also inside functions."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "swarm_ray").glob("*/**/*.py")
}


def imported_by(module):
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.ImportFrom) and node.module in MODULES:
            for name in node.names:
                whole = f"{node.module}.{name.name}"
                yield whole if whole in MODULES else node.module


def test_no_modules_import_each_other_in_a_circle():
    TopologicalSorter({module: imported_by(module) for module in MODULES}).prepare()


def test_a_package_imports_only_those_above_it_in_the_architecture():
    table = (ROOT / "docs" / "architecture.md").read_text()
    order = re.findall(r"^\| `(\w+)/` \|", table, re.MULTILINE)
    level = {module: order.index(module.split(".")[1]) for module in MODULES}
    pairs = [(module, other) for module in MODULES for other in imported_by(module)]
    assert [(module, other) for module, other in pairs if level[other] > level[module]] == []
