"""What each column of the training data means. A run keeps this, to read new rows alike."""

from collections.abc import Iterator
from functools import cached_property
from itertools import repeat
from typing import Literal

from pydantic import BaseModel, ConfigDict

from swarm_ray.config.data import DataOptions
from swarm_ray.data.cells import spell_number
from swarm_ray.data.dates import DateOrder, spell_date
from swarm_ray.data.numerals import DecimalMark, is_number
from swarm_ray.data.spelling import fold

Role = Literal[
    "number", "date", "category", "text", "image",
    "target", "id", "group", "time", "weight", "event", "exposure", "ignored", "constant", "empty",
]  # fmt: skip
FEATURE_ROLES = frozenset({"number", "date", "category", "text", "image"})
MOST_LEVELS = 2000  # that a schema keeps of one category

_USUAL_REASONS = {
    "group": "its rows stay together in every split",
    "time": "every split trains on earlier rows and tests on later ones",
    "weight": "how much each row counts",
    "event": "whether the target's time ended in the event",
    "exposure": "the target grows in proportion to it",
    "ignored": "named by --ignore",
    "constant": "the same in every row",
    "empty": "no row has a value",
}


class Schema(BaseModel):
    """Parallel lists, not an object for each column: there may be millions."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    names: list[str]
    roles: list[Role]
    reasons: dict[str, str] = {}
    classes: list[str]  # none in regression
    has_header: bool
    sparse: bool
    float32: bool = False  # how the numbers of a large table were held
    decimal: DecimalMark | None = None
    date_orders: dict[str, DateOrder] = {}
    time_is_date: bool = False  # times are then days since 1970
    units: dict[str, str] = {}
    stray_units: dict[str, list[str]] = {}  # of a few cells, which were read as missing
    durations: list[str] = []  # numbers in seconds, however a row spells them
    # Of the categories whose levels are few or are numbers, to match new values against. A level
    # that only one row has would give that row away, and is not here.
    levels: dict[str, list[str]] = {}
    term_columns: list[str] = []  # texts whose terms are the features; any other is one feature
    id_column: str | None = None  # what names a row in the output; it may be a feature too
    options: DataOptions

    def explanations(self) -> Iterator[str]:
        """For each column, why it has its role; empty when that is plain."""
        return map(self.reasons.get, self.names, map(_USUAL_REASONS.get, self.roles, repeat("")))

    @cached_property
    def features(self) -> dict[str, Role]:
        """The columns that features are made from, in the file's order."""
        pairs = zip(self.names, self.roles, strict=True)
        return {name: role for name, role in pairs if role in FEATURE_ROLES}

    @cached_property
    def whole_columns(self) -> set[str]:
        """Those that are one feature each, unlike a picture or a text that is taken apart."""
        pictures = {name for name, role in self.features.items() if role == "image"}
        return self.features.keys() - pictures - set(self.term_columns)

    @cached_property
    def target(self) -> str:
        return self.names[self.roles.index("target")]

    def column_with(self, role: Role) -> str | None:
        return self.names[self.roles.index(role)] if role in self.roles else None

    def may_be_target(self, cell: str) -> bool:
        return fold(cell) in self._folded_classes if self.classes else is_number(cell)

    @cached_property
    def _folded_classes(self) -> set[str]:
        return set(map(fold, self.classes))

    def spell_time(self, time: float) -> str:
        """One of `Dataset.times`, for a reader: 2024-03-01, 2024-03-01 14:30:00, or 2010."""
        return spell_date(time) if self.time_is_date else spell_number(float(time))

    @cached_property
    def kind(self) -> Literal["table", "text", "images"]:
        return "images" if "image" in self.roles else "text" if self.term_columns else "table"
