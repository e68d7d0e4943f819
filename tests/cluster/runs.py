"""Small inputs, and what must be equal between two runs of them."""

import json

import numpy as np

SWARM = ["--classifier=knn", "--algorithm=pso", "--assess=none"]
QUICK = [*SWARM, "--evaluations=90"]


def write_table(path, rows=90, features=12, seed=0):
    random = np.random.default_rng(seed)
    labels = np.arange(rows) % 2
    values = random.normal(size=(rows, features))
    values[:, :3] += labels[:, None]
    header = ",".join([*(f"x{number}" for number in range(features)), "class"])
    np.savetxt(path, np.column_stack([values, labels]), "%.4g", ",", header=header, comments="")
    return path


def result(folder):
    return json.loads((folder / "result.json").read_text())


def outcome(folder):
    found = result(folder)
    history = (folder / "history.csv").read_text()
    return found["selected"], found["search"]["score"], found["held_out"], history


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}
