"""The model as plain data: JSON and arrays, never a pickle."""

import hashlib
import io
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from swarm_ray.config.learners import LearnerOptions
from swarm_ray.core.cost import Cost
from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.core.objective import Splits
from swarm_ray.data import Schema
from swarm_ray.errors import InputError
from swarm_ray.features import Encoder
from swarm_ray.files.atomic import current, write_atomically
from swarm_ray.kernels.folds import Folds, lay_out
from swarm_ray.learners import make_learner
from swarm_ray.learners.decision import Decision, FinalModel
from swarm_ray.learners.fitted import FittedLearner
from swarm_ray.learners.model import matrix_arrays
from swarm_ray.learners.problem import Problem
from swarm_ray.learners.saved import ANY, Saved
from swarm_ray.procedure.predictor import CurveRows, Predictor
from swarm_ray.procedure.profiles import Profile
from swarm_ray.procedure.result import Summary
from swarm_ray.store.folder import read_json, reading, write_json
from swarm_ray.store.migration import upgraded_arrays
from swarm_ray.tasks import TASKS, Task

DESCRIPTION, ARRAYS, TRAINING_ROWS = "model.json", "model.npz", "sizes.npz"


def save_model(
    folder: Path, predictor: Predictor, rows: CurveRows, options: LearnerOptions, summary: Summary
) -> None:
    """Store the model, and the rows to fit one for any other point of the curve."""
    assert predictor.model
    task, state = predictor.task, predictor.model.fitted.state()
    arrays = {TRAINING_ROWS: _problem_arrays(rows.problem), ARRAYS: state} if state else {}
    costs = [point.get("cost", point["size"]) for point in summary["curve"]]
    description = {
        "checksums": {name: _write_arrays(folder / name, each) for name, each in arrays.items()},
        "schema": predictor.schema.model_dump(mode="json"),
        "encoder": rows.encoder.to_json(),
        "profiles": {
            name: profile.model_dump(mode="json", exclude_defaults=True)
            for name, profile in predictor.profiles.items()
        },
        **task.to_json(),
        "decision": asdict(predictor.model.decision),
        "options": options.model_dump(mode="json", include=set(LearnerOptions.model_fields)),
        "seed": rows.problem.seed,
        "memory_budget": rows.problem.memory_budget,
        "size": len(predictor.encoder.names),
        "cost": summary.get("cost"),
        "subsets": {cost: each.tolist() for cost, each in zip(costs, rows.subsets, strict=True)},
    }
    write_json(folder / DESCRIPTION, description, indent=None)


def load_model(folder: Path, size: int | None = None, budget: float | None = None) -> Predictor:
    """The run's model, or the one on the costliest saved subset within these limits."""
    description = read_json(folder / DESCRIPTION)
    with reading(folder / DESCRIPTION):
        task = TASKS[description["task"]].from_json(description)
        encoder = Encoder.from_json(description["encoder"])
        subset = _saved_subset(description, size, budget)
        features = np.array(subset)
        selected = encoder.select(np.isin(np.arange(len(encoder.names)), features))
        model = None
        if description["checksums"] and subset == _saved_subset(description):
            with reading(folder / ARRAYS):
                fitted = FittedLearner.load(_saved(folder / ARRAYS, description, task, selected))
            model = FinalModel(fitted, Decision(**description["decision"]))
        elif description["checksums"]:  # a user's own estimator is not saved
            model = _refit(folder, description, selected.names)
        schema = Schema.model_validate(description["schema"])
        stored = description.get("profiles", {})
        profiles = {name: Profile.model_validate(each) for name, each in stored.items()}
        return Predictor(schema, selected, task, model, profiles)


def load_training(folder: Path, features: list[str]) -> Problem:
    """The saved training rows, on the features of these names."""
    description = read_json(folder / DESCRIPTION)
    with reading(folder / DESCRIPTION):
        task = TASKS[description["task"]].from_json(description)
        options = LearnerOptions.model_validate(description["options"])
        encoder = Encoder.from_json(description["encoder"])
    with reading(folder / TRAINING_ROWS):
        saved = _saved(folder / TRAINING_ROWS, description, task, encoder)
        values = saved.matrix("values", allows_nan=True)
        matrix = FeatureMatrix(values, encoder.column_owners(), directions=encoder.directions)
        target, splits = saved.target(matrix.n_rows, "weights"), _saved_splits(saved, matrix.n_rows)
    memory = description["memory_budget"]
    problem = Problem(matrix, target, splits, options.scoring, description["seed"], memory)
    return problem.select(np.flatnonzero(np.isin(encoder.names, features)))


def _refit(folder: Path, description: dict[str, Any], features: list[str]) -> FinalModel:
    """The saved model's learner, on other features."""
    options = LearnerOptions.model_validate(description["options"])
    problem = load_training(folder, features)
    with reading(folder / ARRAYS):
        model = _read_arrays(folder / ARRAYS, description)
        learner = make_learner(str(model["name"]), problem.task, problem.matrix.is_sparse, options)
        learner = learner.with_parameters(json.loads(str(model["parameters"])))
    return FinalModel.train(learner, problem, options)


def _saved_splits(saved: Saved, n_rows: int) -> Splits:
    if "first_fold" not in saved.arrays:
        return []
    roles = saved.array("fold_of_row", int, ANY, n_rows)
    firsts = saved.array("first_fold", int, len(roles) + 1, within=(0, roles.size))
    if firsts[0] or not np.array_equal(np.unique(roles[roles >= 0]), range(firsts[-1])):
        raise ValueError("its folds do not fit together")
    folds = Folds(roles, firsts)
    return [folds.split(fold) for fold in range(folds.n_folds)]


def _saved(path: Path, description: dict[str, Any], task: Task, encoder: Encoder) -> Saved:
    return Saved(
        _read_arrays(path, description), task, len(encoder.column_owners()), encoder.sparse
    )


def _saved_subset(
    description: dict[str, Any], size: int | None = None, budget: float | None = None
) -> list[int]:
    """Subsets are saved by their cost, which without prices is their size."""
    subsets = {float(cost): subset for cost, subset in description["subsets"].items()}
    chosen = description.get("cost")
    if size is None and budget is None:
        return subsets[description["size"] if chosen is None else chosen]
    if budget is not None:
        if chosen is None:
            raise InputError("this run has no costs, so it takes no budget; give a size")
        if not Cost(budget).allows(least := min(subsets)):
            raise InputError(
                f"no saved subset costs {budget:g} or less; the cheapest costs {least}"
            )
        subsets = {cost: each for cost, each in subsets.items() if Cost(budget).allows(cost)}
    sizes = sorted(set(map(len, subsets.values())))
    if size is not None and size < sizes[0]:
        raise InputError(f"no saved subset has {size} features or fewer; the sizes are {sizes}")
    return subsets[max(cost for cost, each in subsets.items() if size is None or len(each) <= size)]


def _write_arrays(path: Path, arrays: dict[str, Any]) -> str:
    stream = io.BytesIO()
    np.savez(stream, **arrays)
    content = stream.getvalue()
    write_atomically(path, content)
    return hashlib.sha256(content).hexdigest()


def _read_arrays(path: Path, description: dict[str, Any]) -> dict[str, np.ndarray]:
    content = current(path.parent, path.name).read_bytes()
    if hashlib.sha256(content).hexdigest() != description["checksums"][path.name]:
        raise ValueError(f"it does not match {DESCRIPTION}; `swarm-ray resume` writes both anew")
    return upgraded_arrays(dict(np.load(io.BytesIO(content), allow_pickle=False)))


def _problem_arrays(problem: Problem) -> dict[str, np.ndarray]:
    arrays = {"y": problem.y, **vars(lay_out(problem.splits, problem.n_rows))}
    if problem.weights is not None:
        arrays["weights"] = problem.weights
    return arrays | matrix_arrays("values", problem.matrix.values)
