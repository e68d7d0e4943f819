"""Which way a feature points: to a class, or to a higher or lower target."""

import numpy as np

from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.data.cells import Cells
from swarm_ray.features.blocks.block import Block
from swarm_ray.features.blocks.column import Column
from swarm_ray.features.blocks.word_scores import WordScores
from swarm_ray.features.columns import LEAST_ROWS, MOST_SHOWN_LEVELS
from swarm_ray.learners.problem import Problem

MOST_WORDS = 12


def direction_of_numbers(matrix: FeatureMatrix, problem: Problem) -> list[str]:
    """For each feature, where high values of its first column point."""
    firsts = np.unique(matrix.column_owners(), return_index=True)[1]
    return _directions(matrix.values[:, firsts], problem)


def direction_of_levels(cells: Cells, problem: Problem) -> str:
    """Such as "Month-to-month → Yes; Two year → No". No level is named that only one row has."""
    counts = cells.counts()
    levels = np.argsort(-counts, kind="stable")[:MOST_SHOWN_LEVELS]
    levels = levels[counts[levels] >= LEAST_ROWS]
    directions = _directions((cells.codes[:, None] == levels).astype(float), problem)
    names = [cells.values[level] or "(missing)" for level in levels]
    return with_arrows(dict(zip(names, directions, strict=True)))


def direction_of_words(block: Block, column: Column, problem: Problem) -> dict[str, str]:
    """The telling words of a feature that has any. `column` has the problem's rows."""
    if not (scores := block.component(WordScores)):
        return {}
    words, has_word = scores.telling_terms(column, MOST_WORDS)
    return dict(zip(words, _directions(has_word.astype(float), problem), strict=True))


def with_arrows(directions: dict[str, str]) -> str:
    return "; ".join(f"{name} → {way}" for name, way in directions.items())


def _directions(values: np.ndarray, problem: Problem) -> list[str]:
    return problem.task.directions(values, problem.y, problem.target.row_weights)
