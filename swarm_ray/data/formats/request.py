"""What a reader is told about the file that it is to read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from swarm_ray.config.data import DataOptions
from swarm_ray.data.names import names_text
from swarm_ray.data.schema import Schema
from swarm_ray.data.spelling import fold_name

# An earlier release, to read as it did. Its runs resume only on the rows and features it found.
Release = Literal[None, "0.2.0", "0.1.0"]


@dataclass(frozen=True)
class ReadRequest:
    options: DataOptions
    schema: Schema | None = None  # of the training data, when these are new rows
    needed: Sequence[str] = ()  # the columns that new rows must have
    labelled: bool = True
    release: Release = None
    takes_weights: bool = True  # if not, a sample of the rows must not favour rare classes
    sample_ids: frozenset[str] = frozenset()  # folded; a row with one of these is no header
    by: str | None = None  # a column whose values name groups of the rows

    @cached_property
    def verbatim(self) -> frozenset[str]:
        """Names and positions of the columns whose spelling matters: 007 is not 7 there."""
        options = self.options
        columns = [options.target, options.group, self.by, *options.text, *options.categorical]
        if self.schema:
            spelled = (name for name, role in self.schema.features.items() if role != "number")
            columns += [self.schema.target, self.schema.id_column, *spelled]
        return frozenset(column.strip().casefold() for column in columns if column)

    def verbatim_positions(self, header: Sequence[str] | None, width: int) -> set[int]:
        numbered = {int(column) - 1 for column in self.verbatim if column.isdecimal()}
        named = enumerate(header if header and self.verbatim else ())
        return {position for position in numbered if 0 <= position < width} | {
            position for position, name in named if name.strip().casefold() in self.verbatim
        }

    def names_sole_column(self, data: bytes) -> bool:
        """Whether the first line is just the name of the one column that new rows need."""
        if self.schema is None or len(self.needed) != 1:
            return False
        name = data[:1000].partition(b"\n")[0].decode(errors="replace").strip().strip('"')
        if self.wants_documents and name.isalpha() and names_text(name):
            return True
        return self.schema.has_header and fold_name(name) == fold_name(self.needed[0])

    @cached_property
    def wants_documents(self) -> bool:
        """Whether plain text is enough to predict from."""
        if self.schema is None or self.labelled:
            return False
        texts = [name for name, role in self.schema.features.items() if role == "text"]
        return len(texts) == 1 and list(self.needed) == texts
