"""Parameters that a user gives by column, such as constraints, follow the subset.

The rule: each is read as the names of the columns that it means, and written again as positions
among the columns that its estimator now sees.
"""

import json
from ast import literal_eval
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property, partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from swarm_ray.errors import InputError, did_you_mean


@dataclass(frozen=True)
class _Subset:
    """Rewrites one estimator's parameters."""

    whole: list[str]  # the columns that the user wrote them for
    part: list[str]  # those that it sees; a category's name is repeated for its one-hot columns
    is_xgboost: bool

    def columns(self, wanted: Any) -> list[int]:
        return [place for name in self.names(wanted) for place in self._places.get(name, ())]

    def groups(self, groups: Any) -> list[list[int]]:
        is_one = any(isinstance(each, str | Integral) for each in groups)
        return list(filter(None, map(self.columns, [groups] if is_one else groups)))

    def boosting_groups(self, groups: Any) -> Any:
        """To LightGBM and XGBoost, no group at all would allow every interaction."""
        left = self.groups(groups) or [[place] for place in range(len(self.part))]
        return json.dumps(left) if self.is_xgboost else left

    def values(self, given: Any, default: Any = None) -> Sequence[Any]:
        """A list with a value for each column, or a dictionary with one for some."""
        if isinstance(given, Mapping):
            given = dict(zip(self.names(given), given.values(), strict=True))
        elif len(given := np.ravel(given).tolist()) == len(self.whole):
            given = dict(zip(self.whole, given, strict=True))
        else:
            raise InputError(f"has {len(given)} values for {len(self.whole)} columns")
        values = [given.get(name, default) for name in self.part]
        return tuple(values) if self.is_xgboost else values

    def directions(self, given: Any) -> Sequence[int]:
        if not set(directions := self.values(given, default=0)) <= {-1, 0, 1}:
            raise InputError("may hold only -1, 0 and 1")
        return type(directions)(map(int, directions))  # type: ignore[call-arg]

    def transformers(self, transformers: Any) -> list[tuple]:
        return [(name, step, self._selection(wanted)) for name, step, wanted in transformers]

    def _selection(self, wanted: Any) -> Any:
        if callable(wanted):
            return wanted
        places = self.columns(wanted)
        # One column that is not in a list reaches its transformer as a vector.
        return places[0] if len(places) == 1 and np.isscalar(wanted) else places

    def names(self, wanted: Any) -> list[str]:
        """From names, positions, a mask or a slice."""
        if isinstance(wanted, slice):
            start, stop = wanted.start, wanted.stop
            start = self.whole.index(self._name(start)) if isinstance(start, str) else start
            stop = self.whole.index(self._name(stop)) + 1 if isinstance(stop, str) else stop
            return self.whole[start : stop : wanted.step]
        wanted = [wanted] if np.isscalar(wanted) else list(wanted)
        if len(wanted) == len(self.whole) and np.array(wanted).dtype == bool:
            wanted = np.flatnonzero(wanted)
        return list(map(self._name, wanted))

    def _name(self, column: Any) -> str:
        if isinstance(column, str) and column in self._known:
            return column
        if np.issubdtype(type(column), np.integer) and -len(self.whole) <= column < len(self.whole):
            return self.whole[column]
        hint = did_you_mean(column, self.whole) if isinstance(column, str) else ""
        raise InputError(f"names {column!r}, which is not among {len(self.whole)} columns{hint}")

    @cached_property
    def _known(self) -> set[str]:
        return set(self.whole)

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, name in enumerate(self.part):
            places.setdefault(name, []).append(place)
        return places


# As scikit-learn, LightGBM, XGBoost and CatBoost call them.
_MONOTONE = ("monotonic_cst", "monotone_constraints", "monotone_constraint", "mc")
_CATEGORICAL = (
    *("categorical_features", "categorical_feature", "categorical_column"),
    *("cat_features", "cat_feature", "cat_column"),
)
_REWRITERS: dict[str, Callable[[_Subset, Any], Any]] = {
    **dict.fromkeys(_MONOTONE, _Subset.directions),
    **dict.fromkeys((*_CATEGORICAL, "text_features", "ignored_features"), _Subset.columns),
    **dict.fromkeys(("feature_types", "max_bin_by_feature"), _Subset.values),
    **dict.fromkeys(("cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled"), _Subset.values),
    **dict.fromkeys(("feature_weights", "feature_contri"), partial(_Subset.values, default=1)),
    "interaction_cst": _Subset.groups,
    "interaction_constraints": _Subset.boosting_groups,
    "transformers": _Subset.transformers,  # of a ColumnTransformer
}


@dataclass(frozen=True)
class ByColumn:
    """The first call of `follow` must be with all the columns."""

    names: list[str]  # the user's columns, which positions refer to
    one_hot: Iterable[str] = ()  # those that reach the estimator encoded
    # For each estimator with such parameters, the columns that reach it when none is left out.
    _wholes: dict[int, list[str]] = field(default_factory=dict)

    def follow(self, estimator: Any, values: Any, names: list[str], y: np.ndarray) -> bool:
        """Rewrite the parameters in place. False if the estimator then reads no column at all."""
        for number, (owner, given, steps) in enumerate(_with_parameters(estimator)):
            seen, part = _after(steps, values, names, y)
            whole = self._wholes.setdefault(number, self.names if part == names else part)
            subset, rewritten = _Subset(whole, part, hasattr(owner, "get_booster")), {}
            for key, value in given.items():
                try:
                    rewritten[key] = _REWRITERS[key](subset, value)
                except (InputError, TypeError) as error:
                    why = error if isinstance(error, InputError) else f"cannot be {value!r}"
                    raise InputError(f"{type(owner).__name__}'s {key} {why}") from None
            _refuse_monotone_categories(rewritten, seen, part, self.one_hot)
            owner.set_params(**rewritten)
            is_step = any(step is owner for step in _steps(estimator))
            if is_step and isinstance(owner, ColumnTransformer) and _drops_all(owner, seen):
                return False
        return True


def has_parameters_by_column(estimator: Any) -> bool:
    return any(_with_parameters(estimator))


def _with_parameters(
    estimator: Any, steps: Sequence[Any] = ()
) -> Iterator[tuple[Any, dict[str, Any], Sequence[Any]]]:
    """Each estimator that has some, with them, and the pipeline's steps that come before it."""
    if isinstance(estimator, Pipeline):
        for _, step in estimator.steps:
            yield from _with_parameters(step, steps)
            steps = [*steps, step] if hasattr(step, "transform") else steps
        return
    if not hasattr(estimator, "get_params") or isinstance(estimator, type):
        return
    own = {key: each for key, each in estimator.get_params().items() if "__" not in key}
    is_transformer = isinstance(estimator, ColumnTransformer)
    keys = [key for key in _REWRITERS if key in own and is_transformer == (key == "transformers")]
    given = {key: _parsed(own[key]) for key in keys}
    if given := {key: each for key, each in given.items() if each is not None}:
        yield estimator, given, steps
    if not is_transformer:
        for key in sorted(own.keys() - {"final_estimator"}):  # that one sees predictions
            yield from _with_parameters(own[key], steps)


def _parsed(value: Any) -> Any:
    """Text such as "(1, 0)", "name:a,b" or "a:1,3:-1". None for a word such as "auto"."""
    if not isinstance(value, str):
        is_empty = hasattr(value, "__len__") and not len(value)
        return None if is_empty or callable(value) or isinstance(value, bool) else value
    if value.startswith("name:"):
        return value.removeprefix("name:").split(",")
    with suppress(ValueError, SyntaxError):
        if ":" not in value:
            return _parsed(literal_eval(value))
        pairs = (pair.strip().rsplit(":", 1) for pair in value.split(","))
        return {int(key) if key.isdecimal() else key: float(each) for key, each in pairs}
    return None


def _after(steps: Sequence[Any], values: Any, names: list[str], y: Any) -> tuple[Any, list[str]]:
    """What these steps make of the columns. One that names no output is taken to keep them."""
    for step in map(deepcopy, steps):
        values = step.fit_transform(values, y)
        if hasattr(step, "get_feature_names_out"):
            names = list(step.get_feature_names_out(names))
    return values, names


def _steps(estimator: Any) -> list[Any]:
    """A pipeline's steps, also inside a calibration, a grid search or a transformed target."""
    for key in ("estimator", "regressor"):
        if hasattr(estimator, key):
            return _steps(getattr(estimator, key))
    return [step for _, step in getattr(estimator, "steps", ())]


def _drops_all(transformer: ColumnTransformer, values: Any) -> bool:
    kept = (wanted for _, step, wanted in transformer.transformers if step != "drop")
    sizes = (np.size(wanted(values) if callable(wanted) else wanted) for wanted in kept)
    return transformer.remainder == "drop" and not any(sizes)


def _refuse_monotone_categories(
    parameters: dict[str, Any], values: Any, names: list[str], one_hot: Iterable[str]
) -> None:
    """LightGBM would abort the whole process."""
    types = zip(names, map(str, getattr(values, "dtypes", ())), strict=False)
    listed = (names[place] for key in _CATEGORICAL for place in parameters.get(key, ()))
    typed = (name for name, dtype in types if dtype.lower().startswith(("categor", "enum")))
    categories = {*one_hot, *listed, *typed}
    for key in parameters.keys() & _MONOTONE:
        for name, direction in zip(names, parameters[key], strict=True):
            if direction and name in categories:
                raise InputError(f"{key} must be 0 for {name!r}: a category has no order")
