"""The study file of `compare`."""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, PositiveInt, field_validator, model_validator

from swarm_ray.config.base import Options
from swarm_ray.config.learners import ClassifierName, ModelName, RegressorName

Measure = Literal[
    "fitness", "search_score", "size",
    "score", "accuracy", "balanced_accuracy", "macro_f1", "roc_auc", "r2", "rmse", "mae",
    "deviance", "pinball", "concordance",
]  # fmt: skip


class DataEntry(Options):
    """One data set. Any other key is a setting for this set alone."""

    model_config = ConfigDict(extra="allow")
    path: str
    name: str | None = None


class AlgorithmEntry(Options):
    """One algorithm. Any other key is a search setting for it alone."""

    model_config = ConfigDict(extra="allow")
    algorithm: str
    name: str | None = None


class FunctionsEntry(Options):
    """Test functions: every name in every number of dimensions, plain or shifted."""

    names: list[str] = Field(min_length=1)
    dimensions: list[PositiveInt] = Field([30], min_length=1)
    shifted: list[bool] = Field([False], min_length=1)


class StudyFile(Options):
    title: str | None = None
    data: list[DataEntry] = Field([])
    functions: FunctionsEntry | None = None
    algorithms: list[AlgorithmEntry] = Field(min_length=1)
    classifiers: list[ClassifierName] = Field([])
    regressors: list[RegressorName] = Field([])
    models: list[ModelName] = Field([])  # for any task
    seeds: list[Annotated[int, Field(ge=0, lt=2**32)]] = Field(list(range(10)), min_length=1)
    also_assess_with: list[ModelName] = Field([])
    held_out_points: int = Field(0, ge=0, le=100)
    rank_by: Measure | None = None
    config: str | None = None
    settings: dict[str, Any] = Field({})

    @property
    def learners(self) -> list[str]:
        return self.classifiers or self.regressors or self.models

    @property
    def kind_of_learner(self) -> str:
        return "model" if self.models else "regressor" if self.regressors else "classifier"

    @field_validator("data", mode="before")
    @classmethod
    def _from_paths(cls, entries: object) -> object:
        return _as_tables(entries, "path")

    @field_validator("algorithms", mode="before")
    @classmethod
    def _from_names(cls, entries: object) -> object:
        return _as_tables(entries, "algorithm")

    @field_validator("seeds", mode="before")
    @classmethod
    def _from_count(cls, seeds: object) -> object:
        if isinstance(seeds, int) and not 1 <= seeds <= 100_000:
            raise ValueError("give a count from 1 to 100000, or a list of seeds")
        return list(range(seeds)) if isinstance(seeds, int) else seeds

    @model_validator(mode="after")
    def _has_one_kind_of_problem(self) -> Self:
        if bool(self.data) == bool(self.functions):
            raise ValueError("a study needs either `data` or `[functions]`")
        if sum(map(bool, (self.classifiers, self.regressors, self.models))) > 1:
            raise ValueError("give only one of `classifiers`, `regressors` and `models`")
        if self.functions and (self.learners or self.also_assess_with or self.held_out_points):
            raise ValueError("a study of functions has no models and no held-out rows")
        return self


def _as_tables(entries: object, key: str) -> object:
    """A bare string stands for a table with only that key."""
    if not isinstance(entries, list):
        return entries
    return [{key: entry} if isinstance(entry, str) else entry for entry in entries]
