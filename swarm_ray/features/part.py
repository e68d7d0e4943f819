"""What the encoders of all kinds of column have in common."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from swarm_ray.data import Dataset


class Part(BaseModel):
    """Makes some of the features. Its fields are plain data, and are saved with the model."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """One for each feature."""

    @property
    def display_names(self) -> list[str]:
        return self.names

    @property
    def source_columns(self) -> list[str]:
        return self.names

    @property
    def width(self) -> int:
        """Matrix columns for each feature."""
        return 1

    @abstractmethod
    def transform(self, dataset: Dataset) -> Any:
        """An array or a CSR matrix, without NaN."""

    @abstractmethod
    def select(self, kept: np.ndarray) -> Self:
        """Only the features at these places; there is at least one."""


def pick(values: list, places: np.ndarray) -> list:
    return [values[place] for place in places.tolist()]
