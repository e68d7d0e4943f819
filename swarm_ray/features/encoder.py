"""Turns a data set into a matrix: `extract` before any split, `fit_encoder` on training rows."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from swarm_ray.config.data import DataOptions
from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.data import Dataset, Schema
from swarm_ray.data.spelling import find_spellings
from swarm_ray.errors import InputError, did_you_mean
from swarm_ray.features.analyzer import Analyzer
from swarm_ray.features.blocks.block import Block
from swarm_ray.features.columns import MOST_ONE_HOT, Category, LevelCodes, Numbers, Ranks
from swarm_ray.features.counts import count_terms
from swarm_ray.features.given import Given, NumberedCategory
from swarm_ray.features.limits import NO_LIMITS, Limits
from swarm_ray.features.terms import Terms
from swarm_ray.features.textures import MapTasks, Textures, describe_pictures

AnyTransformer = Annotated[
    Numbers | Ranks | Category | NumberedCategory | Block | Terms | Textures,
    Field(discriminator="kind"),
]


class Encoder(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    format: Literal[1] = 1
    parts: list[
        AnyTransformer
    ]  # a transformer for each column or run of numbers, in the matrix's order
    sparse: bool
    given: Given | None = None  # for a user's estimator
    limits: Limits = NO_LIMITS
    file_columns: list[str] = Field([], exclude=True)  # for finding a column by its position

    @cached_property
    def names(self) -> list[str]:
        return [name for transformer in self.parts for name in transformer.names]

    @cached_property
    def display_names(self) -> list[str]:
        """As `names`, with readable words in place of stems."""
        return [name for transformer in self.parts for name in transformer.display_names]

    @property
    def source_columns(self) -> list[str]:
        return [name for transformer in self.parts for name in transformer.source_columns]

    def transform(self, dataset: Dataset) -> FeatureMatrix:
        return self.join([part.transform(dataset) for part in self.parts], dataset.numbers.dtype)

    def join(self, blocks: list[Any], dtype: np.dtype) -> FeatureMatrix:
        if self.sparse:
            from scipy.sparse import csr_matrix, hstack

            blocks = [csr_matrix(block, dtype=float) for block in blocks]
            values = blocks[0] if len(blocks) == 1 else hstack(blocks, format="csr")
            values.sort_indices()
        else:
            dtype = np.result_type(dtype, *{block.dtype for block in blocks})
            is_whole = len(blocks) == 1 and blocks[0].dtype == dtype
            values = blocks[0] if is_whole else np.hstack(blocks, dtype=dtype)
        owners = self.column_owners()
        names = np.array(self.names, object)[owners] if self.given else None
        has_wide_features = any(transformer.width > 1 for transformer in self.parts)
        return FeatureMatrix(values, owners if has_wide_features else None, names, self.directions)

    @property
    def directions(self) -> np.ndarray | None:
        """As a matrix has them. A constrained feature's own value is its first column."""
        if not self.limits.directions:
            return None
        owners = self.column_owners()
        by_feature = np.array([self.limits.directions.get(name, 0) for name in self.names])
        return by_feature[owners] * np.diff(owners, prepend=-1)

    def column_owners(self) -> np.ndarray:
        """The feature of each column of a matrix."""
        counts = [len(transformer.names) for transformer in self.parts]
        widths = np.repeat([transformer.width for transformer in self.parts], counts)
        return np.repeat(np.arange(len(widths)), widths)

    def select(self, mask: np.ndarray) -> "Encoder":
        """An encoder of only these features, which needs only their columns."""
        ends = np.cumsum([len(transformer.names) for transformer in self.parts])
        kept = map(np.flatnonzero, np.split(np.asarray(mask), ends[:-1]))
        parts = [
            transformer.select(places)
            for transformer, places in zip(self.parts, kept, strict=True)
            if len(places)
        ]
        return self.with_parts(parts)

    def with_parts(self, parts: list[Any]) -> "Encoder":
        own: dict[str, Any] = {name: getattr(self, name) for name in Encoder.model_fields}
        own["parts"] = parts
        return Encoder.model_construct(**own)

    def imputing(self) -> "Encoder":
        """An encoder of the same features whose matrices have no NaN."""
        return self.with_parts([part.imputing() for part in self.parts])

    def find(self, name: str) -> int:
        """The feature for a column's name or position, or for a word."""
        texts = [transformer for transformer in self.parts if isinstance(transformer, Terms)]
        spellings = [name, *(transformer.term_for(name) for transformer in texts)]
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
        if any(name.lower() in transformer.analyzer.stop_words for transformer in texts):
            raise InputError(f"{name!r} is a stop word; --set terms.stop_words=false keeps those")
        alike = [known for known in self.display_names if known[:1].lower() == name[:1].lower()]
        raise InputError(f"no feature is called {name!r}{did_you_mean(name, alike[:20_000])}")

    @property
    def _only_terms(self) -> bool:
        return all(isinstance(transformer, Terms) for transformer in self.parts)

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


def fit_encoder(
    dataset: Dataset,
    options: DataOptions,
    keep_missing: bool = False,
    given: Given | None = None,
    awaits_blocks: bool = False,
    limits: Limits = NO_LIMITS,
) -> tuple[Encoder, FeatureMatrix]:
    """An encoder that has seen these rows only, and their matrix.

    With `keep_missing`, missing numbers in a dense matrix stay NaN. The matrix of a large data set
    may be float32, column-major, and a read-only view of the data set's own numbers.
    If it `awaits_blocks`, a large category has only a stand-in.
    """
    schema = dataset.schema
    sparse = schema.sparse or schema.kind == "text"
    has_stand_ins = awaits_blocks and takes_blocks(schema, given)
    dataset = extract(dataset, options)
    pairs = _fit_transformers(dataset, options, sparse, keep_missing, given, has_stand_ins, limits)
    fitted = [pair for pair in pairs if pair[1].shape[1]]
    if not fitted:
        raise InputError(
            f"no term occurs in {options.terms.min_documents} or more of the {dataset.n_rows:,} "
            "training documents; add documents, or use --set terms.min_documents=1"
        )
    parts, blocks = map(list, zip(*fitted, strict=True))
    encoder = Encoder.model_construct(
        parts=parts, sparse=sparse, given=given, limits=limits, file_columns=schema.names
    )
    return encoder, encoder.join(blocks, dataset.numbers.dtype)


def takes_blocks(schema: Schema, given: Given | None) -> bool:
    """Not sparse data, nor an estimator that is given the user's own columns."""
    return not (schema.sparse or (given and given.columns))


def _fit_transformers(
    dataset: Dataset,
    options: DataOptions,
    sparse: bool,
    keep_missing: bool,
    given: Given | None,
    has_stand_ins: bool,
    limits: Limits,
) -> Iterator[tuple[Any, Any]]:
    """In the file's order. Neighbouring columns of numbers make one transformer."""
    features = dataset.schema.features
    beside_text = dataset.schema.kind == "text" and not dataset.schema.sparse
    for numeric, run in groupby(features, dataset.positions.__contains__):
        if numeric:
            names = list(run)
            yield (
                Ranks.fit(dataset, names)
                if beside_text
                else Numbers.fit(dataset, names, keep_missing, limits)
            )
            continue
        for name in run:
            if features[name] == "image":
                yield Textures.fit(dataset.extracted[name], name)
            elif name in dataset.schema.term_columns:
                prefix = f"{name}: " if len(features) > 1 else ""
                yield Terms.fit(dataset.extracted[name], options.terms.min_documents, name, prefix)
            elif has_stand_ins and np.count_nonzero(dataset.cells[name].counts()) > MOST_ONE_HOT:
                codes = LevelCodes(column=name)
                yield codes, codes.transform(dataset)
            else:
                category, block = Category.fit(dataset, name, sparse)
                if given and given.columns:
                    category = NumberedCategory.of(category, given.columns[name].levels or [])
                    block = category.transform(dataset)
                yield category, block


def extract(dataset: Dataset, options: DataOptions, map_tasks: MapTasks | None = None) -> Dataset:
    """Counts terms and describes pictures. `map_tasks(function, items)` spreads the pictures.

    This is the costly step. It sees no label and no other row, so it is done once, before splits.
    """
    made, notes = dict(dataset.extracted), list(dataset.notes)
    if dataset.schema.kind == "table":
        return dataset
    for name, role in dataset.schema.features.items():
        if name in made or name not in dataset.cells:
            continue
        cells = dataset.cells[name]
        if role == "image":
            made[name] = describe_pictures(cells, options.images, map_tasks)
        elif name in dataset.schema.term_columns:
            analyzer = Analyzer.from_options(options)
            made[name] = count_terms(cells, analyzer)
            if analyzer.language == "english" and (script := _other_script(cells.values)):
                notes.append(
                    f"The text is mostly in {script} script, so its words are kept as they are; "
                    "--language adds that language's spelling rules and stemming."
                )
    return replace(dataset, extracted=made, notes=list(dict.fromkeys(notes)))


def _other_script(texts: list[str]) -> str | None:
    letters = filter(str.isalpha, "".join(text[:50] for text in texts[:100]))
    scripts = Counter(unicodedata.name(letter, "LATIN").split()[0] for letter in letters)
    script = max(scripts, key=scripts.__getitem__, default="LATIN")
    return None if script == "LATIN" else script.replace("CJK", "Chinese").title()
