"""How the selection is scored on rows that it never saw."""

from typing import Literal

from pydantic import Field

from swarm_ray.config.base import Options


class AssessOptions(Options):
    """Assessment"""

    test: str | None = Field(None, description="Labelled rows to score the selection on.")
    assess: Literal["auto", "nested", "holdout", "none"] = Field(
        "auto",
        description="auto takes the test file, else outer folds, else a hold-out on large data.",
    )
    positive: str | None = Field(
        None, description="Of two classes, the one to detect; by default the rarer."
    )
