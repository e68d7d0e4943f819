"""The search and its limits."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from swarm_ray.config.algorithms import ALGORITHMS, plugin_file
from swarm_ray.config.base import Options
from swarm_ray.config.guided import GuidedOptions
from swarm_ray.config.population import (
    AutomataOptions,
    GeneticOptions,
    IslandOptions,
    PluginOptions,
    PopulationOptions,
    PsoOptions,
)
from swarm_ray.errors import did_you_mean


class SearchOptions(Options):
    """Search"""

    algorithm: str = Field(
        "guided", description="guided, pso-la, iagm, ia, pso, nbpso, ga, or your own FILE.py:NAME."
    )
    max_features: int | None = Field(None, ge=1, description="Select at most this many features.")
    min_features: int = Field(1, ge=1, description="Select at least this many features.")
    keep: list[str] = Field([], description="A feature that every subset must have.")
    costs: str | None = Field(
        None, description="A table of each feature and its cost; also its panel and panel_cost."
    )
    budget: float | None = Field(None, ge=0, description="The most that a subset may cost.")
    evaluations: int | None = Field(None, ge=1, description="Score at most this many subsets.")
    stall: int | None = Field(None, ge=1, description="Stop after this many idle generations.")
    seed: int = Field(0, ge=0, lt=2**32, description="One seed gives one result.")
    ranked_start: bool = Field(False, description="Start the papers' algorithms from rankings.")
    prefilter: int | None = Field(None, ge=1, description="Search only the best-ranked features.")
    guided: GuidedOptions = Field(default_factory=GuidedOptions)
    population: PopulationOptions = Field(default_factory=PopulationOptions)
    pso: PsoOptions = Field(default_factory=PsoOptions)
    automata: AutomataOptions = Field(default_factory=AutomataOptions)
    ga: GeneticOptions = Field(default_factory=GeneticOptions)
    island: IslandOptions = Field(default_factory=IslandOptions)
    plugin: PluginOptions = Field(default_factory=PluginOptions)

    @field_validator("algorithm")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name not in ALGORITHMS and not plugin_file(name):
            choices = f"; choose from {', '.join(ALGORITHMS)}, or give FILE.py:NAME"
            raise ValueError(f"unknown algorithm{did_you_mean(name, ALGORITHMS) or choices}")
        return name

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        n_kept = len(set(self.keep))
        if self.max_features and n_kept > self.max_features:
            raise ValueError(
                f"keep names {n_kept} features, but max_features is {self.max_features}"
            )
        if self.max_features and self.min_features > self.max_features:
            raise ValueError(
                f"min_features is {self.min_features}, but max_features is {self.max_features}"
            )
        return self
