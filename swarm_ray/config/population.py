"""The papers' algorithms. Whatever their texts leave open is a setting here."""

from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from swarm_ray.config.base import Options


class PopulationOptions(Options):
    """What every algorithm but `guided` shares."""

    size: int = Field(30, ge=3, le=100_000, description="Particles, plants or individuals.")
    iterations: int | None = Field(
        None, ge=0, description="Iterations; by default 100, or as many as `evaluations` allows."
    )
    size_weight: float | None = Field(
        None,
        ge=0,
        le=1,
        description="Weight of the subset's size against its score; "
        "by default 0.01 for ia and iagm, else 0.",
    )


class PsoOptions(Options):
    """`pso`, `pso-la` and `nbpso`."""

    c1: float = Field(2.0, ge=0, description="Pull towards the particle's own best.")
    c2: float = Field(2.0, ge=0, description="Pull towards the neighbourhood's best.")
    inertia: float | None = Field(
        None, ge=0, le=1, description="Inertia at the start; by default 0.9, or 1 for sigmoid bits."
    )
    final_inertia: float | None = Field(
        None, ge=0, le=1, description="Inertia at the end; by default 0.4, or 1 for sigmoid bits."
    )
    max_velocity: float = Field(6.0, gt=0, le=50, description="Largest velocity of a bit.")
    max_step: float = Field(
        0.2, gt=0, le=1, description="Longest step on a function, as a share of the box."
    )
    rebound: float = Field(0.5, ge=0, le=1, description="Share of speed kept on hitting a wall.")
    neighborhood: Literal["global", "ring"] = Field(
        "global", description="Follow the best of the swarm, or of the neighbours on a ring."
    )
    ring_radius: int = Field(1, ge=1, description="Neighbours on each side in the ring.")
    newcomer_rate: float = Field(
        0.5, ge=0, le=1, description="Chance that a particle at `max_features` tries a new feature."
    )


class AutomataOptions(Options):
    """The mutation and the learning automata of `pso-la`."""

    mutation_rate: float = Field(0.1, ge=0, le=1, description="Chance that a particle mutates.")
    mutate: Literal["velocity", "position"] = Field(
        "velocity", description="What the Cauchy number is added to."
    )
    states: int = Field(5, ge=1, le=100, description="States for each action.")
    start_state: int = Field(1, ge=1, description="The first state; 1 is the boundary.")
    protect: bool = Field(
        True, description="A PSO draw rewards or penalises a bit; if false, it overwrites the bit."
    )
    trial_particles: int = Field(3, ge=0, description="Particles tried with flipped bits.")
    trial_bits: int = Field(2, ge=1, description="Bits flipped in each trial.")
    remember_trials: bool = Field(True, description="A better trial becomes the particle's best.")
    undo_trials: bool = Field(True, description="Undo a trial's flips, even if they helped.")

    @model_validator(mode="after")
    def _starts_in_a_state(self) -> Self:
        if self.start_state > self.states:
            raise ValueError(f"start_state is {self.start_state}, past the {self.states} states")
        return self


class GeneticOptions(Options):
    """`ga`."""

    tournament: int = Field(3, ge=1, description="Individuals that compete to be a parent.")
    crossover_rate: float = Field(0.9, ge=0, le=1, description="Chance of a uniform crossover.")
    mutated_bits: float = Field(1.0, ge=0, description="Bits flipped in a child, on average.")
    elites: int = Field(2, ge=0, description="Best individuals that survive unchanged.")


class IslandOptions(Options):
    """`ia` and `iagm`."""

    min_eliminated: float = Field(
        0.8, gt=0, le=1, description="Share of plants eliminated after a large change of range."
    )
    max_eliminated: float = Field(
        0.95, gt=0, le=1, description="Share eliminated after no change; two always survive."
    )
    max_shrink: float | None = Field(
        None,
        ge=0,
        le=1,
        description="Largest share of its width that the island loses at once; "
        "by default 0.02 on subsets, and 2 / dimensions (at most 0.1) on a function.",
    )
    pull: float = Field(2.0, ge=0, description="How far a new plant moves towards the best.")
    bound: float = Field(1.0, gt=0, le=1e6, description="Feature positions lie within ± this.")
    patience: int = Field(3, ge=1, description="Idle iterations before iagm mutates the best.")
    threshold: float = Field(1e-6, gt=0, description="A smaller gain than this is idle.")
    mutation: Literal["box", "island", "proportional"] | None = Field(
        None,
        description="The mutation's unit: the box's width (the default on subsets), "
        "the island's (on a function), or the best position.",
    )
    mutation_scale: float = Field(0.1, gt=0, description="Its standard deviation in those units.")
    gaussian_move: Literal["towards", "either-way"] | None = Field(
        None,
        description="A new plant's step after a failed mutation: |N(0, 1)| of its way to the best "
        "(the default on a function), or `pull` times N(0, 1) of it (on subsets).",
    )
    gaussian_spread: float = Field(
        1.0, gt=0, description="Standard deviation of the Gaussian move after a failed mutation."
    )
    start_gaussian: bool = Field(False, description="Start with the Gaussian move (flag 0).")

    @model_validator(mode="after")
    def _elimination_falls(self) -> Self:
        if self.min_eliminated > self.max_eliminated:
            raise ValueError("min_eliminated is above max_eliminated")
        return self


class PluginOptions(Options):
    """Any keys, handed to an algorithm of your own as `problem.parameters`."""

    model_config = ConfigDict(extra="allow")
