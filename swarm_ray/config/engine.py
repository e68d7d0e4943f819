"""Where the work runs. Only the time limit can change a result."""

import re
from typing import Any, Literal

from pydantic import Field, field_validator

from swarm_ray.config.base import Options

SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


class EngineOptions(Options):
    """Computing"""

    backend: Literal["auto", "inline", "ray"] = Field(
        "auto", description="auto runs compiled learners on threads, and other long work on Ray."
    )
    workers: int | None = Field(
        None,
        ge=1,
        description="Threads or Ray workers; by default one per CPU, or 1 if inline.",
    )
    address: str | None = Field(None, description="An existing Ray cluster to run on.")
    time_limit: float | None = Field(
        None, gt=0, description="Deliver a result within 90s, 10m, 2h."
    )
    evaluation_timeout: float = Field(
        3600, gt=0, description="Take an evaluation that runs this long (90s, 10m, 2h) for hung."
    )
    worker_memory: float = Field(
        1.0, ge=0.05, description="GiB that a worker may use, beside the shared data."
    )

    @property
    def memory_budget(self) -> int:
        """`worker_memory` in bytes."""
        return int(self.worker_memory * 2**30)

    @field_validator("time_limit", "evaluation_timeout", mode="before")
    @classmethod
    def _as_seconds(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        duration = re.fullmatch(r"(\d+\.?\d*|\.\d+) *([smhd]?)", value.strip().lower())
        if not duration:
            raise ValueError(f"{value!r} is not a duration; write it like 90s, 10m or 2h")
        return float(duration[1]) * SECONDS_IN[duration[2]]


def for_n_jobs(n_jobs: int | None, address: str | None) -> dict[str, Any]:
    """The settings that scikit-learn's `n_jobs` stands for."""
    if isinstance(n_jobs, int) and n_jobs < -1 and address is None:
        from joblib import effective_n_jobs

        n_jobs = effective_n_jobs(n_jobs)
    alone = n_jobs == 1 and address is None
    return {
        "backend": "inline" if alone else "auto" if n_jobs is None and not address else "ray",
        "workers": None if n_jobs in (None, -1) or (address and n_jobs == 1) else n_jobs,
        "address": address,
    }
