"""What a reader is told about the file that it is to read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from swarm_ray.config.data import DataOptions
from swarm_ray.data.schema import Schema


@dataclass(frozen=True)
class Request:
    options: DataOptions
    schema: Schema | None = None  # of the training data, when these are new rows
    needed: Sequence[str] = ()  # the columns that new rows must have
    labelled: bool = True
    sample_ids: frozenset[str] = frozenset()  # folded; a row with one of these is no header

    @cached_property
    def verbatim(self) -> frozenset[str]:
        """Names and positions of the columns whose spelling matters: 007 is not 7 there."""
        options = self.options
        columns = [options.target, options.group, *options.text, *options.categorical]
        if self.schema:
            columns += [self.schema.target, self.schema.id_column]
        return frozenset(column.strip().casefold() for column in columns if column)

    @property
    def wants_documents(self) -> bool:
        """Whether plain text is enough to predict from."""
        if self.schema is None or self.labelled:
            return False
        texts = [name for name, role in self.schema.features.items() if role == "text"]
        return len(texts) == 1 and list(self.needed) == texts
