"""Where the work runs. Only the time limit can change a result."""

from typing import Literal

from pydantic import Field

from swarm_ray.config.base import Options


class EngineOptions(Options):
    """Computing"""

    backend: Literal["auto", "inline", "ray"] = Field(
        "auto", description="auto stays in this process for short jobs, and uses Ray for the rest."
    )
    workers: int | None = Field(None, ge=1, description="Workers; by default, one per usable CPU.")
    address: str | None = Field(None, description="An existing Ray cluster to run on.")
    time_limit: float | None = Field(None, gt=0, description="Stop searching after 90s, 10m, 2h.")
