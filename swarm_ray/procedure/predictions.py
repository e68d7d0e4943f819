"""Fit the selection and its baselines on a fold's training rows, and predict its held-out ones."""

import hashlib
import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from swarm_ray.config import Settings
from swarm_ray.core import plan
from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.engine import Engine
from swarm_ray.learners import Learner, make_learner
from swarm_ray.learners.decision import FinalModel
from swarm_ray.learners.problem import Problem
from swarm_ray.procedure.baselines import sparse_linear_features
from swarm_ray.progress.listener import Stages
from swarm_ray.tasks import Prediction, Target

SELECTED, FILTER, ALL_FEATURES, SIZE = "selected", "filter", "all_features", "size "
KEPT = "kept"  # the features of --keep alone
COMPARED = "compared"  # the selection, fitted on no more rows than its baselines


class Tested(NamedTuple):
    answer: Prediction
    size: int
    custom_score: float = math.nan  # by a scorer that the user gave as a function
    cost: float = 0


@dataclass(frozen=True)
class TestRows:
    """A fold's held-out rows, encoded as its training rows are."""

    matrix: FeatureMatrix
    target: Target
    scoring: Any  # as in `Problem`

    def test(self, model: FinalModel, features: np.ndarray) -> Tested:
        """Of a model that was fitted on these features."""
        matrix, score = self.matrix, math.nan
        if len(features) < matrix.n_features:
            matrix = matrix.select(matrix.mask(features))
        if callable(self.scoring):
            from swarm_ray.learners.callable_scorer import score_model

            # Scorers refuse rows that lack a class, and a baseline may lack what one asks of it.
            # A fault in the scorer itself has already stopped the search.
            with suppress(ValueError, AttributeError, LookupError):
                score = score_model(self.scoring, model, matrix.values, self.target)
        return Tested(model.predict(matrix.values), len(features), score)


@dataclass(frozen=True)
class Entry:
    """One model to fit and test."""

    name: str
    learner: Learner
    features: np.ndarray | None  # None: those that a sparse linear model buys for the same money
    is_tuned: bool = False  # already, on the selected features


@dataclass(frozen=True)
class Comparison:
    """A fold's training rows, its held-out rows, and the models to compare on them."""

    problem: Problem
    test: TestRows
    selected: np.ndarray
    is_calibrated: bool  # the selection's model, whose class factors the sparse baseline then gets
    filter_order: np.ndarray
    entries: list[Entry]


def filtered(problem: Problem, filter_order: np.ndarray, selected: np.ndarray) -> np.ndarray:
    """The filter's features, the best first, for the money that the selection had."""
    return problem.cost.for_rivals_of(selected).affordable(filter_order)


def baseline_entries(
    problem: Problem,
    learner: Learner,
    selected: np.ndarray,
    filter_order: np.ndarray,
    settings: Settings,
) -> list[Entry]:
    task, sparse = problem.task, problem.matrix.is_sparse
    entries = [
        Entry(ALL_FEATURES, learner, np.arange(problem.matrix.n_features)),
        Entry(FILTER, learner, np.sort(filtered(problem, filter_order, selected))),
        Entry(
            task.sparse_baseline, make_learner(task.linear_learner, task, sparse, settings), None
        ),
    ]
    if len(problem.keep):
        entries.append(Entry(KEPT, learner, np.sort(problem.keep)))
    if (
        0 < task.n_classes <= plan.MOST_SECOND_OPINION_CLASSES
        and problem.n_rows <= plan.MOST_SECOND_OPINION_ROWS
    ):
        others = (name for name in settings.second_opinions if name != learner.name)
        entries += [
            Entry(name, make_learner(name, task, sparse, settings), selected) for name in others
        ]
    return entries


def predict_held_out(
    comparisons: list[Comparison], settings: Settings, engine: Engine, stages: Stages
) -> list[dict[str, Tested]]:
    """For each comparison, each entry's answers by its name."""
    items = [(at, entry) for at, each in enumerate(comparisons) for entry in each.entries]
    # The long ones first, so that the workers finish together.
    items.sort(key=lambda item: item[1].name != ALL_FEATURES)
    keys = [_key(comparisons[at], entry) for at, entry in items]
    threads = all(entry.learner.releases_gil for _, entry in items)
    records = stages.map(engine, _predict, items, (comparisons, settings), keys, threads=threads)
    tested: list[dict[str, Tested]] = [{} for _ in comparisons]
    for (at, entry), record in zip(items, records, strict=True):
        answer = Prediction(record["predicted"], record["scores"])
        figures = int(record["size"]), float(record["custom_score"]), float(record["cost"])
        tested[at][entry.name] = Tested(answer, *figures)
    for each, own in zip(comparisons, tested, strict=True):
        target = each.problem.target
        own[target.task.dummy_baseline] = Tested(target.dummy(each.test.matrix.n_rows), 0)
    return tested


def _key(comparison: Comparison, entry: Entry) -> str:
    """The subsets are part of the key: a resumed run with a larger budget may change them."""
    subsets = comparison.selected, entry.features
    content = b"/".join(subset.tobytes() for subset in subsets if subset is not None)
    digest = hashlib.sha256(content).hexdigest()[:16]
    return f"held-out/{comparison.problem.name}/{entry.name} {digest}"


def _predict(
    shared: tuple[list[Comparison], Settings], item: tuple[int, Entry]
) -> dict[str, np.ndarray]:
    (comparisons, settings), (at, entry) = shared, item
    comparison, features = comparisons[at], entry.features
    whole = comparison.problem
    if features is None:
        allowed = whole.cost.for_rivals_of(comparison.selected)
        features = sparse_linear_features(whole, allowed, comparison.filter_order)
    problem = whole.select(features) if len(features) < whole.matrix.n_features else whole
    learner = entry.learner if entry.is_tuned else entry.learner.tuned(problem)
    if entry.name in settings.second_opinions:  # their few distinct scores cannot carry a threshold
        settings = settings.model_copy(update={"min_recall": None, "min_precision": None})
    balances = entry.features is None and comparison.is_calibrated
    model = FinalModel.train(learner, problem, settings, balances)
    answer, size, custom_score, _ = comparison.test.test(model, features)
    figures = {"size": size, "custom_score": custom_score, "cost": whole.cost.total(features)}
    return answer._asdict() | {key: np.array(value) for key, value in figures.items()}
