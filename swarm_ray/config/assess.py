"""How the selection is scored on rows that it never saw."""

from typing import Literal, Self

from pydantic import Field, model_validator

from swarm_ray.config.base import Options


class OuterOptions(Options):
    """The splits that repeat the whole job."""

    folds: int = Field(5, ge=2, description="Outer folds.")
    repeats: int | None = Field(
        None, ge=1, description="Rounds of outer folds; by default 3 under 200 rows, 2 under 500."
    )
    holdout_rows: int = Field(
        10_000, ge=1, description="Above this many rows, auto takes one hold-out."
    )
    holdout_share: float = Field(0.25, gt=0, lt=1, description="The share of rows held out.")


class AssessOptions(Options):
    """Assessment"""

    test: str | None = Field(None, description="Labelled rows to score the selection on.")
    assess: Literal["auto", "nested", "holdout", "none"] = Field(
        "auto",
        description="auto takes the test file, else outer folds, else a hold-out on large data.",
    )
    split: Literal["auto", "shuffled", "runs", "forward"] = Field(
        "auto",
        description="auto keeps copies together, and takes runs if neighbouring rows are alike.",
    )
    gap: float | None = Field(
        None, ge=0, description="Rows (or time, with --time) left out next to the tested rows."
    )
    positive: str | None = Field(
        None, description="Of two classes, the one to detect; by default the rarer."
    )
    permutations: int = Field(
        0, ge=0, description="Repeat the job this often on shuffled targets, for a p-value."
    )
    relevant: bool = Field(
        False, description="List every feature that carries information about the target."
    )
    false_discovery_rate: float = Field(
        0.1, ge=0.005, lt=1, description="The share of that list that may be there by chance."
    )
    outer: OuterOptions = Field(default_factory=OuterOptions)

    @model_validator(mode="after")
    def _has_a_score_to_test(self) -> Self:
        if self.permutations and self.assess == "none":
            raise ValueError("permutations test the held-out score, so assess cannot be none")
        return self
