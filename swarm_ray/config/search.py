"""The search and its limits."""

from pydantic import Field

from swarm_ray.config.base import Options
from swarm_ray.config.guided import GuidedOptions


class SearchOptions(Options):
    """Search"""

    algorithm: str = Field("guided", description="guided, pso-la, iagm, ia, pso, nbpso or ga.")
    max_features: int | None = Field(None, ge=1, description="Select at most this many features.")
    keep: list[str] = Field([], description="A feature that every subset must have.")
    evaluations: int | None = Field(None, ge=1, description="Score at most this many subsets.")
    stall: int | None = Field(None, ge=1, description="Stop after this many idle generations.")
    seed: int = Field(0, ge=0, lt=2**32, description="One seed gives one result.")
    ranked_start: bool = Field(False, description="Start the papers' algorithms from rankings.")
    prefilter: int | None = Field(None, ge=1, description="Search only the best-ranked features.")
    guided: GuidedOptions = Field(default_factory=GuidedOptions)
