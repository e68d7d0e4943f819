"""The default search."""

from typing import Literal

from pydantic import Field

from swarm_ray.config.base import Options

RankingName = Literal[
    "anova", "information-gain", "mrmr", "ridge", "margin", "neighbors", "stepwise", "boosting"
]


class GuidedOptions(Options):
    """The `guided` search."""

    rankings: list[RankingName] | None = Field(
        None, min_length=1, description="The rankings to start from; by default, those that suit."
    )
    trials: int = Field(
        5,
        ge=0,
        description="Most times that each ranking is refitted, to judge it on rows it never saw.",
    )
    smoothing: float = Field(
        0.5, ge=0, description="How widely the curve of score against log size is averaged."
    )
    size_penalty: float = Field(
        0.02, ge=0, description="Standard errors charged for the square root of a subset's size."
    )
    share_penalty: float | None = Field(
        None,
        ge=0,
        description="Standard errors charged for keeping all the features, and in proportion for "
        "fewer; by default 3 for auto without max_features, or 0.5 where its trees search alone; "
        "else 0.",
    )
    score_weight: float | None = Field(
        None,
        ge=0,
        le=1,
        description="The score's share of the fitness, beside the smooth criterion; by default it "
        "follows the scoring and the classifier.",
    )
    moves: int | None = Field(
        None,
        ge=0,
        description="Most subsets that add, drop and swap steps, or with costs the population, may "
        "score; by default it follows the data's shape.",
    )
    automaton_depth: int = Field(
        3, ge=0, le=16, description="States of a feature's automaton; 0 tries all features in turn."
    )
