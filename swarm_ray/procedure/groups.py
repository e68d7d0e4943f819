"""The score group by group: for each site, month or subgroup."""

import re
from typing import cast

from swarm_ray.data import Dataset
from swarm_ray.data.cells import Cells
from swarm_ray.errors import InputError
from swarm_ray.procedure.assessment import Evidence, known
from swarm_ray.procedure.predictions import SELECTED
from swarm_ray.procedure.result import GroupScores

MOST_GROUPS_OF_A_RUN = 20  # more are patients or customers, and not sites
NO_GROUP = "(missing)"


def describe_own_groups(evidence: Evidence, metric: str, tested: Dataset) -> list[GroupScores]:
    """Those of --group, if they are few. `tested` is the file that the held-out rows are in."""
    if tested.group_values is None:
        return []
    values = tested.group_values.take(evidence.rows)
    groups = values.compact() if isinstance(values, Cells) else Cells.of_numbers(values)
    is_few = len(groups.values) <= MOST_GROUPS_OF_A_RUN
    return describe_groups(evidence, metric, groups) if is_few else []


def describe_groups(evidence: Evidence, metric: str, groups: Cells) -> list[GroupScores]:
    """`groups` has a cell for each row of the evidence."""
    groups = groups.compact()
    described = [
        _describe(name or NO_GROUP, evidence.among(groups.codes == code), metric)
        for code, name in enumerate(groups.values)
    ]
    return sorted(described, key=lambda each: _natural_order(each["group"]))


def _describe(name: str, own: Evidence, metric: str) -> GroupScores:
    try:
        value, interval = known(own.score(metric, SELECTED)), own.interval(metric, SELECTED)
    except InputError:  # some scorers refuse rows that lack a class
        value, interval = None, None
    scores = {"value": value, "value_interval": interval, **own.figures(SELECTED)}
    return cast(GroupScores, {"group": name, "rows": own.n_rows, **scores, "brier": own.brier()})


def _natural_order(name: str) -> list[str]:
    """Site 2 comes before site 10."""
    return [part.zfill(30) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]
