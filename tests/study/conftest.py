import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

from swarm_ray.progress.listener import Listener
from swarm_ray.study.runner import run_study


def write_table(path, seed, rows=60, classes=("no", "yes")):
    """Two of the six columns tell the classes apart."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % 2
    values = rng.normal(size=(rows, 6)) + y[:, None] * [2, 1, 0, 0, 0, 0]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow([*"abcdef", "class"])
        writer.writerows([*row, classes[label]] for row, label in zip(values, y, strict=True))


class Bench:
    """A folder with two small tables, a file of plug-ins, and a study to run on them."""

    def __init__(self, folder):
        self.folder, self.out, self.file = folder, folder / "out", folder / "study.toml"
        write_table(folder / "one.csv", 1)
        write_table(folder / "two.csv", 2)
        shutil.copy(Path(__file__).parents[1] / "search" / "plugins.py", folder / "mine.py")

    def write(self, algorithms='["ga", "iagm"]', top="seeds = 2", settings="", data='["one.csv"]'):
        lines = [f"algorithms = {algorithms}", top, f"data = {data}" if data else "", "[settings]"]
        lines += ["population.size = 6", "evaluations = 40", "folds = 3", settings]
        self.file.write_text("\n".join(lines), encoding="utf-8")
        return self.file

    def run(self, *arguments, backend="inline", **keywords):
        study = self.write(*arguments, **keywords)
        return run_study(study, self.out, {"backend": backend}, Listener())

    def text(self, name):
        return (self.out / name).read_text(encoding="utf-8")

    def rows(self, name="results.csv", **where):
        rows = csv.DictReader(self.text(name).splitlines())
        return [row for row in rows if where.items() <= row.items()]

    def figures(self):
        return [row | {"seconds": None} for row in self.rows()]


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)
