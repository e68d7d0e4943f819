"""What a job forbids its encoders: to break a column's order, or to outgrow a scorecard."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from swarm_ray.config.learners import LearnerOptions
from swarm_ray.data import Schema
from swarm_ray.data.table import position_among
from swarm_ray.errors import InputError, did_you_mean

if TYPE_CHECKING:  # reading a saved encoder should not import SciPy
    from swarm_ray.tasks import Task


class Limits(NamedTuple):
    directions: Mapping[str, int] = {}  # by column: 1 for --increasing, and -1 for --decreasing
    is_scorecard: bool = False


NO_LIMITS = Limits()
_WHY_NOT = {
    "category": "it is a category, whose levels have no order",
    "text": "it is text, which has no order",
    "target": "it is the target",
}


def find_limits(
    options: LearnerOptions, schema: Schema, task: "Task", is_scorecard: bool
) -> Limits:
    """Refuses what this data cannot take."""
    if is_scorecard and schema.kind != "table":
        name = next(name for name in schema.features if name not in schema.whole_columns)
        raise InputError(
            f"an additive model cannot list the terms or pictures of {name!r} in a scorecard; "
            "leave that column out, or use another --model"
        )
    directions: dict[str, int] = {}
    for flag, direction in (("increasing", 1), ("decreasing", -1)):
        for given in getattr(options, flag):
            name = _column_named(given, schema, flag)
            if why := _refusal(name, schema, task):
                raise InputError(f"--{flag} cannot take {name!r}: {why}")
            if directions.setdefault(name, direction) != direction:
                raise InputError(f"{name!r} cannot be both --increasing and --decreasing")
    return Limits(directions, is_scorecard)


def _column_named(given: str, schema: Schema, flag: str) -> str:
    names = schema.names
    if (place := position_among(names, given)) < 0:
        hint = did_you_mean(given, names[:20_000])
        raise InputError(f"the data has no column {given!r} for --{flag}{hint}")
    return names[place]


def _refusal(name: str, schema: Schema, task: "Task") -> str | None:
    role = schema.roles[schema.names.index(name)]
    if role not in ("number", "date", "constant", "empty"):  # no prediction follows the last two
        return _WHY_NOT.get(role, f"it is not a feature (its role is {role})")
    if schema.sparse or schema.kind == "text":
        return "sparse rows and those with terms are scaled as a whole, which breaks its order"
    if task.n_classes > 2:
        return f"{schema.target!r} has {task.n_classes} classes, and a direction needs two"
    return None
