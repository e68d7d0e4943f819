"""The roles that the options and the file's format give to columns, before any is inferred."""

from swarm_ray.config import Settings
from swarm_ray.config.data import DataOptions
from swarm_ray.data.schema import FEATURE_ROLES, Role
from swarm_ray.data.table import RawTable
from swarm_ray.data.target import (
    guess_target,
)
from swarm_ray.errors import InputError

_LEFT_OUT = ("id", "ignored")
_COMPATIBLE = {("time", "group"), ("time", "ignored"), ("weight", "ignored")}


def stated_task(options: DataOptions) -> str | None:
    return options.stated_task if isinstance(options, Settings) else options.task


def position_with(role: Role, given: dict[int, Role]) -> int | None:
    return next((position for position, other in given.items() if other == role), None)


def given_roles(
    table: RawTable, options: DataOptions, kept: set[int], own_target: bool
) -> dict[int, Role]:
    """The roles that the options state, then those that the file's format does."""
    own_target = own_target and bool(options.target)
    requests: list[tuple[str, Role, list]] = [
        ("--target", "target", [options.target] if own_target else []),
        ("--event", "event", [options.event] if options.event else []),
        ("--exposure", "exposure", [options.exposure] if options.exposure else []),
        ("--weight", "weight", [options.weight] if options.weight else []),
        ("--time", "time", [options.time] if options.time else []),
        ("--group", "group", [options.group] if options.group else []),
        ("--text", "text", options.text),
        ("--categorical", "category", options.categorical),
        ("--ignore", "ignored", options.ignore),
    ]
    given: dict[int, Role] = {}
    flags: dict[int, str] = {}
    for flag, role, columns in requests:
        for position in (table.find(column, flag) for column in columns):
            first = given.setdefault(position, role)
            if first not in (role, "group") and (first, role) not in _COMPATIBLE:
                raise InputError(
                    f"{flags[position]} and {flag} both name the column "
                    f"{table.names[position]!r}; give it to one of them"
                )
            flags[position] = flag
    for position, role in table.declared.items():
        overruled = own_target if role == "target" else position in kept and role in _LEFT_OUT
        if overruled or position in given:
            table.reasons.pop(position, None)
        elif role != "category":  # a declared category may still be the target, or an id
            given[position] = role
    return given


def find_target(table: RawTable, given: dict[int, Role]) -> int:
    """The stated one, or else a guess, which is announced."""
    if (stated := position_with("target", given)) is not None:
        return stated
    if table.default_target is not None and table.default_target not in given:
        target, why = table.default_target, "the file's format puts it there"
    else:
        features = {position for position, role in given.items() if role in FEATURE_ROLES}
        target, why = guess_target(table, set(given), features)
    table.notes.append(
        f"Took the column {table.names[target]!r} as the target: {why}. --target names another."
    )
    table.reasons[target] = f"a guess: {why}"
    return target
