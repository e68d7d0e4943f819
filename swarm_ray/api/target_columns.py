"""The columns of the selector's X that belong to its target: an event, or an exposure."""

from typing import Any

import numpy as np

from swarm_ray.api.arguments import as_frame
from swarm_ray.api.selector_columns import find_columns
from swarm_ray.config import Settings
from swarm_ray.config.data import FileOptions
from swarm_ray.core.matrix import by_position
from swarm_ray.data.events import read_events, split_structured
from swarm_ray.data.formats.memory import table_of_columns
from swarm_ray.data.row_facts import read_exposures
from swarm_ray.data.table import RawTable
from swarm_ray.errors import InputError
from swarm_ray.tasks import Target


class TargetColumns:
    """They are read as a file's would be, and are never features."""

    def __init__(self, X: Any, names: list[str], event: Any, exposure: Any) -> None:
        self._X, self._names = X, names or [str(at + 1) for at in range(X.shape[1])]
        stated = {"event": event, "exposure": exposure}
        self._places = {
            role: find_columns(column, names, X.shape[1], role)[0]
            for role, column in stated.items()
            if column is not None
        }
        self.positions = list(self._places.values())
        self.exposure_name = None if exposure is None else self._names[self._places["exposure"]]

    def outcomes(self, y: np.ndarray) -> np.ndarray:
        """With an event column, `y` as a structured array."""
        if "event" not in self._places or split_structured(y) is not None:
            return y
        if np.isnan(events := read_events(self._table("event"), 0)).any():
            raise InputError(f"the event is missing at position {np.isnan(events).argmax()}")
        return np.rec.fromarrays([events == 1, y])

    def per_exposure(self, target: Target) -> Target:
        if "exposure" not in self._places:
            return target
        return target.per(read_exposures(self._table("exposure"), 0, FileOptions()))

    def ignored(self, settings: Settings) -> Settings:
        names = [self._names[place] for place in self.positions]
        return settings.model_copy(update={"ignore": names, "exposure": None})

    def _table(self, role: str) -> RawTable:
        place = self._places[role]
        column = by_position(as_frame(self._X))[:, [place]]
        column = column.toarray() if hasattr(column, "toarray") else np.asarray(column)
        return table_of_columns("X", [self._names[place]], [column.ravel()])
