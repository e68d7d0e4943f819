"""The way back from a matrix to the user's own columns, for an estimator that takes them."""

from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from swarm_ray.data import Dataset
from swarm_ray.data.cells import spell_value
from swarm_ray.data.spelling import find_spellings
from swarm_ray.features.columns import Category

# A level's number is held in this unit, which is too small to sway a baseline's distances or
# slopes. As a power of two, it loses nothing.
_UNIT = 2.0**-30


class NumberedCategory(Category):
    """One-hot columns for the rankings and baselines, and a last one that numbers every level."""

    kind: Literal["numbered"] = "numbered"  # type: ignore[assignment]
    numbered: list[str]  # from 1; any other value is 0

    @classmethod
    def of(cls, category: Category, levels: list[Any]) -> "NumberedCategory":
        fields = category.model_dump(exclude={"kind"})
        return cls.model_construct(**fields, numbered=list(map(spell_value, levels)))

    @property
    def width(self) -> int:
        return super().width + 1

    def transform(self, dataset: Dataset) -> np.ndarray:
        cells, block = dataset.cells[self.column].compact(), super().transform(dataset).astype("f4")
        block[:, -1] = _UNIT * (find_spellings(cells.values, self.numbered) + 1)[cells.codes]
        return block


class GivenColumn(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    dtype: str  # as pandas names it
    levels: list[Any] | None = None  # None for numbers and dates
    ordered: bool = False
    unknown: int = -1  # the place of the level that any other value becomes; -1 leaves it missing

    def restore(self, encoded: np.ndarray) -> Any:
        import pandas as pd

        if self.levels is not None:
            places = np.where(encoded, np.rint(encoded / _UNIT) - 1, self.unknown).astype(int)
            values = pd.Categorical.from_codes(places, self.levels, self.ordered)
            if self.dtype == "bool":
                return np.asarray(values, bool if places.min() >= 0 else float)
            return pd.Series(values).astype(self.dtype)
        if self.dtype.startswith("datetime"):
            moments = pd.to_datetime(
                np.rint(encoded.astype(float) * 86_400_000), unit="ms", utc=True
            )
            zone = getattr(pd.api.types.pandas_dtype(self.dtype), "tz", None)
            return moments.tz_convert(zone).astype(self.dtype)
        with np.errstate(invalid="ignore"):
            typed = encoded.astype(self.dtype)
        return typed if np.array_equal(typed, encoded, equal_nan=True) else encoded


class Given(BaseModel):
    """What a user's estimator is given: a pandas frame, or with no `columns` the matrix itself."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    columns: dict[str, GivenColumn] = {}
    is_named: bool = True  # LightGBM and XGBoost refuse some characters in a name

    @property
    def are_numbers(self) -> bool:
        return all(
            each.levels is None and not each.dtype.startswith("datetime")
            for each in self.columns.values()
        )

    def table(self, values: Any, names: list[str]) -> tuple[Any, list[str]]:
        """With its columns' names. `names` has that of the feature of each column of `values`."""
        if not self.columns:
            return values, names
        import pandas as pd

        lasts = {name: place for place, name in enumerate(names)}
        if isinstance(values, pd.DataFrame):  # a scorer hands back what it was given
            return values, list(lasts)
        columns = [self.columns[name].restore(values[:, place]) for name, place in lasts.items()]
        labels = lasts if self.is_named else range(len(lasts))
        return pd.DataFrame(dict(zip(labels, columns, strict=True))), list(lasts)
