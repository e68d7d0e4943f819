"""The fitted way from a data set's columns to a matrix."""

from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from swarm_ray.config.data import DataOptions
from swarm_ray.data import Dataset
from swarm_ray.data.spelling import find_spellings
from swarm_ray.errors import InputError, did_you_mean
from swarm_ray.features.columns import Category, Numbers, Ranks
from swarm_ray.features.extraction import extract
from swarm_ray.features.terms import Terms
from swarm_ray.features.textures import Textures
from swarm_ray.matrix import FeatureMatrix

AnyPart = Annotated[Numbers | Ranks | Category | Terms | Textures, Field(discriminator="kind")]


class Encoder(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    format: Literal[1] = 1
    parts: list[AnyPart]
    sparse: bool
    file_columns: list[str] = Field([], exclude=True)  # for finding a column by its position

    @cached_property
    def names(self) -> list[str]:
        return [name for part in self.parts for name in part.names]

    @cached_property
    def display_names(self) -> list[str]:
        """As `names`, with readable words in place of stems."""
        return [name for part in self.parts for name in part.display_names]

    @property
    def source_columns(self) -> list[str]:
        return [name for part in self.parts for name in part.source_columns]

    def transform(self, dataset: Dataset) -> FeatureMatrix:
        return self._join([part.transform(dataset) for part in self.parts])

    def _join(self, blocks: list[Any]) -> FeatureMatrix:
        if self.sparse:
            from scipy.sparse import csr_matrix, hstack

            blocks = [csr_matrix(block) for block in blocks]
            values = blocks[0] if len(blocks) == 1 else hstack(blocks, format="csr")
            values.sort_indices()
        else:
            values = blocks[0] if len(blocks) == 1 else np.hstack(blocks)
        if all(part.width == 1 for part in self.parts):
            return FeatureMatrix(values)
        widths = np.repeat(
            [part.width for part in self.parts], [len(part.names) for part in self.parts]
        )
        return FeatureMatrix(values, np.repeat(np.arange(len(widths)), widths))

    def select(self, mask: np.ndarray) -> "Encoder":
        """An encoder of only these features, which needs only their columns."""
        ends = np.cumsum([len(part.names) for part in self.parts])
        kept = map(np.flatnonzero, np.split(np.asarray(mask), ends[:-1]))
        parts = [
            part.select(places)
            for part, places in zip(self.parts, kept, strict=True)
            if len(places)
        ]
        return Encoder.model_construct(parts=parts, sparse=self.sparse)

    def find(self, name: str) -> int:
        """The feature for a column's name or position, or for a word."""
        texts = [part for part in self.parts if isinstance(part, Terms)]
        spellings = [name, *(part.term_for(name) for part in texts)]
        if name.isdecimal() and 1 <= int(name) <= len(self.file_columns) and not self._only_terms:
            spellings.insert(1, self.file_columns[int(name) - 1])
        for spelling in spellings:
            if spelling in self.names:
                return self.names.index(spelling)
        if not self._only_terms and (place := find_spellings([name], self.names)[0]) >= 0:
            return int(place)
        if name in self.file_columns:
            why = "name one of its words" if name in self.source_columns else "it was left out"
            raise InputError(f"the column {name!r} is not a feature: {why}")
        if any(name.lower() in part.analyzer.stop_words for part in texts):
            raise InputError(f"{name!r} is a stop word; --set terms.stop_words=false keeps those")
        alike = [known for known in self.display_names if known[:1].lower() == name[:1].lower()]
        raise InputError(f"no feature is called {name!r}{did_you_mean(name, alike[:20_000])}")

    @property
    def _only_terms(self) -> bool:
        return all(isinstance(part, Terms) for part in self.parts)

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Encoder":
        try:
            return cls.model_validate(stored)
        except ValidationError as error:
            where = ".".join(map(str, error.errors()[0]["loc"]))
            raise InputError(
                f"the saved encoder is damaged or from a newer swarm-ray (at {where})"
            ) from None


def fit_encoder(dataset: Dataset, options: DataOptions) -> tuple[Encoder, FeatureMatrix]:
    """An encoder that has seen these rows only, and their matrix."""
    schema = dataset.schema
    sparse = schema.sparse or schema.kind == "text"
    fitted = [
        pair for pair in _fit_parts(extract(dataset, options), options, sparse) if pair[1].shape[1]
    ]
    if not fitted:
        raise InputError(
            f"no term occurs in {options.terms.min_documents} or more of the {dataset.n_rows:,} "
            "training documents; add documents, or use --set terms.min_documents=1"
        )
    parts, blocks = map(list, zip(*fitted, strict=True))
    encoder = Encoder.model_construct(parts=parts, sparse=sparse, file_columns=schema.names)
    return encoder, encoder._join(blocks)


def _fit_parts(dataset: Dataset, options: DataOptions, sparse: bool) -> Iterator[tuple[Any, Any]]:
    """In the file's order. Neighbouring columns of numbers make one part."""
    features = dataset.schema.features
    beside_text = dataset.schema.kind == "text" and not dataset.schema.sparse
    for numeric, run in groupby(features, dataset.positions.__contains__):
        if numeric:
            yield (Ranks if beside_text else Numbers).fit(dataset, list(run))
            continue
        for name in run:
            if features[name] == "category":
                yield Category.fit(dataset, name, sparse)
            elif features[name] == "image":
                yield Textures.fit(dataset.extracted[name], name)
            else:
                prefix = f"{name}: " if len(features) > 1 else ""
                yield Terms.fit(dataset.extracted[name], options.terms.min_documents, name, prefix)
