"""The CSV files of a run folder."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from swarm_ray.files.atomic import current
from swarm_ray.files.spreadsheet import write_csv
from swarm_ray.procedure.result import RATIOS
from swarm_ray.store.folder import FEATURES, FOLDS, HELD_OUT, HISTORY, RELEVANT, reading


def write_features(
    folder: Path, features: Sequence[Mapping[str, Any]], classes: Sequence[str] = ()
) -> None:
    rows = [{**each, "substitutes": "; ".join(each["substitutes"])} for each in features]
    for row in rows:
        row.pop("telling_words", None)  # a text has them under `points_to`
        if "coefficient" in row:
            row |= _coefficient_cells(row.pop("coefficient"), classes)
        for key in [key for key in row if key in RATIOS]:
            row[key] = _by_level(row.pop(key))  # after the coefficient
    _write_records(folder / FEATURES, rows)


def _coefficient_cells(coefficient: Any, classes: Sequence[str]) -> dict[str, Any]:
    """One column, or one for each of more than two classes. A category's cell lists its levels."""
    if len(classes) <= 2:
        cells = {"coefficient": coefficient}
    elif isinstance(next(iter(coefficient.values())), dict):
        cells = {
            f"coefficient_{name}": {level: each[name] for level, each in coefficient.items()}
            for name in classes
        }
    else:
        cells = {f"coefficient_{name}": coefficient[name] for name in classes}
    return {column: _by_level(cell) for column, cell in cells.items()}


def _by_level(cell: Any) -> Any:
    if isinstance(cell, dict):
        return "; ".join(f"{level}: {number}" for level, number in cell.items())
    return cell


def write_relevant(folder: Path, features: Sequence[Mapping[str, Any]]) -> None:
    header = ["feature", "q_value"]
    write_csv(folder / RELEVANT, header, ([each[key] for key in header] for each in features))


def write_history(folder: Path, history: list[dict[str, Any]]) -> None:
    _write_records(folder / HISTORY, history)


def read_history(folder: Path) -> list[dict[str, Any]]:
    with reading(folder / HISTORY), current(folder, HISTORY).open(newline="") as file:
        rows = csv.DictReader(file)
        return [{key: float(value or "nan") for key, value in row.items()} for row in rows]


def write_folds(
    folder: Path, rows: np.ndarray, search: list[np.ndarray], outer: list[np.ndarray]
) -> None:
    """For each of `rows`, the fold that tests it in each round; both count from 1.

    `search` and `outer` hold the rows that each fold tests.
    """
    columns: dict[str, list[Any]] = {"row": (rows + 1).tolist()}
    for name, tests in (("search", search), ("outer", outer)):
        for number, folds in enumerate(_rounds(tests, rows), start=1):
            columns[f"{name}_{number}"] = [fold or None for fold in folds.tolist()]
    write_csv(folder / FOLDS, list(columns), zip(*columns.values(), strict=True))


def write_held_out(folder: Path, columns: list[tuple[str, np.ndarray]]) -> None:
    rows = zip(*(column.tolist() for _, column in columns), strict=True)
    write_csv(folder / HELD_OUT, [name for name, _ in columns], rows)


def _rounds(tests: list[np.ndarray], rows: np.ndarray) -> list[np.ndarray]:
    rounds: list[np.ndarray] = []
    for test in (np.isin(rows, each) for each in tests):
        if not rounds or rounds[-1][test].any():
            rounds.append(np.zeros(len(rows), dtype=int))
        rounds[-1][test] = rounds[-1].max() + 1
    return rounds


def _write_records(path: Path, records: list[dict[str, Any]]) -> None:
    header = list(records[0]) if records else []
    write_csv(path, header, ([record[key] for key in header] for record in records))
