"""In `select`, a user's estimator gets the user's own columns, if a trial shows that it takes them.

The first of these forms that it accepts is used: a frame with the user's types; one with categories
for strings and days for dates; the same without names; and last the encoded numbers.
"""

from collections.abc import Iterator
from importlib.util import find_spec
from itertools import product
from typing import Any

import numpy as np

from swarm_ray.config import Settings
from swarm_ray.core.quiet import ignoring_warnings
from swarm_ray.data import Dataset
from swarm_ray.data.cells import Cells, spell_value
from swarm_ray.data.numerals import is_number
from swarm_ray.data.spelling import find_spellings
from swarm_ray.errors import InputError
from swarm_ray.features import fit_encoder
from swarm_ray.features.given import Given, GivenColumn
from swarm_ray.learners.by_column import ByColumn, has_parameters_by_column
from swarm_ray.learners.estimator import CodedEstimatorLearner, EstimatorLearner
from swarm_ray.learners.problem import Problem
from swarm_ray.learners.recognise import is_recognised
from swarm_ray.procedure.inputs import Inputs

TRIAL_ROWS, LEAST_OF_A_CLASS = 500, 10
_NOT_IN_X = ("target", "group", "time", "weight", "event", "exposure", "ignored")


def learner_for(estimator: Any, data: Any, inputs: Inputs, settings: Settings) -> EstimatorLearner:
    trial, dataset = _Trial(estimator, inputs, settings), inputs.train.dataset
    schema, is_by_column = dataset.schema, has_parameters_by_column(estimator)
    if is_by_column and schema.kind != "table":
        raise InputError(
            "the estimator has parameters for single columns, but it would see terms or textures; "
            "remove them, or use SwarmSelector"
        )
    # A frame adds names and categories. Estimators that have a compiled path take no categories.
    is_useful = not is_recognised(estimator) if trial.categories else schema.has_header
    is_useful &= is_by_column or "text" not in schema.roles  # few estimators can read a text
    has_frames = is_useful and schema.kind == "table" and not schema.sparse and find_spec("pandas")
    if not has_frames and not is_by_column:
        return trial.learner(Given())
    frames = list(_frames(data, dataset)) if has_frames else []
    refusals = []
    for given, accepts_missing in [*product(frames, (True, False)), (Given(), None)]:
        learner = trial.learner(given, accepts_missing)
        if (refusal := trial.refusal(learner)) is None:
            return learner
        refusals.append((refusal, learner))
    # Every form failed, and the first real fit will say why. Prefer a form that fails as encoded
    # numbers do, since the fault then lies in a parameter; else the user's own columns.
    shared = (learner for refusal, learner in refusals[:-1] if refusal == refusals[-1][0])
    return next(shared, refusals[0][1])


class _Trial:
    def __init__(self, estimator: Any, inputs: Inputs, settings: Settings) -> None:
        self._estimator, self._inputs, self._settings = estimator, inputs, settings
        schema = inputs.train.dataset.schema
        roles = list(zip(schema.names, schema.roles, strict=True))
        self._names = [name for name, role in roles if role not in _NOT_IN_X]
        self.categories = [name for name, role in roles if role in ("category", "text")]

    def learner(self, given: Given, accepts_missing: bool | None = None) -> EstimatorLearner:
        by_column = ByColumn(self._names, () if given.columns else self.categories)
        if classes := self._inputs.train.dataset.schema.classes:
            return CodedEstimatorLearner(
                self._estimator, classes, by_column, given, accepts_missing
            )
        return EstimatorLearner(self._estimator, by_column, given, accepts_missing)

    def refusal(self, learner: EstimatorLearner) -> str | None:
        """None if it fits a sample, and then predicts a row that lacks all that a row may lack."""
        sample, given = self._inputs.train.take(self._rows()), learner.given
        matrix = fit_encoder(sample.dataset, self._settings, learner.accepts_missing, given)[1]
        problem = Problem(matrix, sample.target, [], seed=self._settings.seed)
        row = matrix.values[:1].copy()
        if given and given.columns:
            is_level = np.isin(matrix.column_names, self.categories)
            row = np.where(is_level, 0, row * np.nan if learner.accepts_missing else row)
        try:
            with ignoring_warnings():
                learner.train(problem).predict(row)
                if given and (worded := _in_words(given)) != given:
                    self.learner(worded).train(problem)
        except InputError:
            raise
        except Exception as error:  # every library refuses its input in a way of its own
            return str(error)
        return None

    def _rows(self) -> np.ndarray:
        """Some of each class, and one of each level, since an estimator may limit their number."""
        strata = self._inputs.train.target.strata
        order, kinds = np.random.default_rng(0).permutation(len(strata)), np.unique(strata)
        count, shuffled = max(TRIAL_ROWS // len(kinds), LEAST_OF_A_CLASS), strata[order]
        rows = [order[shuffled == kind][:count] for kind in kinds]
        for name in self.categories:
            codes = self._inputs.train.dataset.cells[name].codes
            rows.append(np.unique(codes, return_index=True)[1][:TRIAL_ROWS])
        return np.unique(np.concatenate(rows))


def _frames(data: Any, dataset: Dataset) -> Iterator[Given]:
    """In the order of preference. A file's types are those that pandas would give it."""
    schema, tried = dataset.schema, []
    types = dict(zip(schema.names, data.dtypes, strict=False)) if hasattr(data, "iloc") else {}
    for (is_plain, is_named), fills in product([(0, 1), (1, 1), (1, 0)], (False, True)):
        columns = {
            name: _category(dataset.cells[name], types.get(name), bool(is_plain), fills)
            if role in ("category", "text")
            else _number(role, types.get(name), bool(is_plain))
            for name, role in schema.features.items()
        }
        given = Given(columns=columns, is_named=bool(is_named) and schema.has_header)
        if given not in tried:
            tried.append(given)
            yield given


def _number(role: str, dtype: Any, is_plain: bool) -> GivenColumn:
    kind = getattr(dtype, "kind", "O")
    if role == "date":
        return GivenColumn(dtype=str(dtype) if kind == "M" and not is_plain else "float64")
    return GivenColumn(
        dtype=str(getattr(dtype, "numpy_dtype", dtype)) if kind in "iuf" else "int64"
    )


def _category(cells: Cells, dtype: Any, is_plain: bool, fills: bool) -> GivenColumn:
    """With `fills`, a missing value is a level of its own, and a new one is the commonest."""
    import pandas as pd

    cells, kind = cells.compact(), getattr(dtype, "kind", "O")
    levels: list[Any] = sorted(filter(None, cells.values))
    name = "category" if is_plain else str(pd.Series([""]).dtype if dtype is None else dtype)
    if isinstance(dtype, pd.CategoricalDtype):
        own = dtype.categories.tolist()
        levels = [each if isinstance(each, int | float) else spell_value(each) for each in own]
    elif set(map(str.lower, levels)) <= {"false", "true"}:
        levels, name = [False, True], "bool"
    elif kind in "iuf":  # codes that the user called categories, or a tick box
        levels = sorted(pd.to_numeric(levels).tolist())
        name = "category" if len(levels) > 1 else "float64"
    ordered = bool(getattr(dtype, "ordered", False))
    if not fills:
        return GivenColumn(dtype=name, levels=levels, ordered=ordered)
    usual = cells.values[cells.counts().argmax()]
    if "" in cells.values and name not in ("bool", "float64"):
        levels = [*map(spell_value, levels), ""]
    unknown = max(int(find_spellings([usual], list(map(spell_value, levels)))[0]), 0)
    return GivenColumn(dtype=name, levels=levels, ordered=ordered, unknown=unknown)


def _in_words(given: Given) -> Given:
    """With levels such as 98101 as "#98101", which an estimator of plain numbers must refuse."""
    columns = dict(given.columns)
    for name, column in given.columns.items():
        levels = list(map(spell_value, column.levels or ()))
        if column.dtype != "float64" and levels and all(map(is_number, filter(None, levels))):
            columns[name] = column.model_copy(update={"levels": [f"#{each}" for each in levels]})
    return given.model_copy(update={"columns": columns})
