"""What the procedure returns. `Summary` is the content of result.json."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NotRequired, TypedDict, cast

import numpy as np

from swarm_ray.config import Settings
from swarm_ray.data import Dataset
from swarm_ray.explanations.dependence import Dependence
from swarm_ray.procedure.assessment import Evidence
from swarm_ray.procedure.predictor import CurveRows, Predictor
from swarm_ray.tasks.calibration import CalibrationSummary

RATIOS = ("odds_ratio", "rate_ratio", "hazard_ratio")


class DataSummary(TypedDict):
    task: str
    rows: int
    used_rows: int  # for the selection and its assessment; fewer under a time limit
    features: int
    classes: int
    target: str
    kind: str
    source: str
    class_counts: dict[str, int]
    loss: NotRequired[str]  # in regression; with the quantile, or Tweedie's power
    loss_parameter: NotRequired[float]
    events: NotRequired[int]  # in survival


class SplitSummary(TypedDict):
    kind: str
    reason: str


class PlanSummary(TypedDict):
    """How much work the job did."""

    rows: int
    encoded_rows: int
    searched_rows: int
    search_folds: int
    trials: int
    assessment: str | None
    outer_splits: int


class SearchSummary(TypedDict):
    algorithm: str
    backend: str
    evaluations: int
    rows: int
    score: float
    seconds: float
    scoring: str
    fold_scores: list[float]
    cache_hits: int
    stop: str
    seed: int
    classifier: dict[str, Any]  # the learner's name, path and parameters


class ModelSummary(TypedDict):
    name: str
    parameters: dict[str, Any]
    has_probabilities: bool
    threshold: float | None
    min_recall: float | None  # what the threshold was set for; likewise the next
    min_precision: float | None
    rows: int  # that it was fitted on
    intercept: NotRequired[float | dict[str, float]]  # of a linear model; by class past two
    positive: NotRequired[str]  # of two classes, the one that the coefficients point to


class FeatureSummary(TypedDict):
    feature: str
    word: str
    importance: float | None
    stability: float | None
    points_to: str | None
    substitutes: dict[str, float]
    telling_words: NotRequired[dict[str, str]]  # of a text that is one feature; where each points
    coefficient: NotRequired[float | dict[str, Any]]  # by a category's level, then as `intercept`
    # The coefficient's exponential, under the one of these keys that suits the loss.
    odds_ratio: NotRequired[float | dict[str, float]]
    rate_ratio: NotRequired[float | dict[str, float]]
    hazard_ratio: NotRequired[float | dict[str, float]]


class StabilitySummary(TypedDict):
    index: float | None
    sizes: list[int]
    frequencies: dict[str, float]


class CurvePoint(TypedDict):
    size: int
    score: float
    selected: list[str]
    cost: NotRequired[float]  # where features have prices, as are all keys of that name


class RelevantFeature(TypedDict):
    feature: str
    q_value: float


class ModelScores(TypedDict):
    """Of one model on held-out rows. The task's `figures` are beside these, under their keys."""

    size: float
    cost: NotRequired[float]
    score: float | None  # by the search's scoring
    value: float | None  # by the headline's metric
    value_interval: list[float] | None
    lead: NotRequired[list[float] | None]  # of the selection, over a baseline


class Permutations(TypedDict):
    count: int
    observed: float
    scores: list[float]


class GroupScores(TypedDict):
    """Of the rows of one site, month or subgroup. The task's `figures` are beside these."""

    group: str
    rows: int
    value: float | None  # by the headline's metric
    value_interval: list[float] | None
    brier: float | None


class FeatureDrift(TypedDict):
    """How a feature differs from the training rows. A figure that cannot be known is None."""

    feature: str
    psi: float | None  # the population stability index
    missing: float | None  # a share of the new rows, as are the next two
    unseen: float | None  # with a level that the model does not know
    out_of_range: float | None
    missing_before: float | None  # the share of the training rows
    moves_on: bool  # a date or a running number, for which a high PSI is to be expected
    note: str | None  # a sentence, if the change is gross


class Scored(TypedDict):
    """What `score` gives. With labels, the task's `figures` and `details` are beside these."""

    source: str
    selected: list[str]  # the features of the model that was scored
    size: int
    method: NotRequired[str]
    rows: int  # that were scored; without labels, all of them
    one_outcome: NotRequired[bool]  # the rows all have the same, so they cannot judge a model
    score: NotRequired[float | None]  # by the search's metric
    metric: str
    metrics: dict[str, str]  # the metric behind each of the task's figures
    value: float | None  # None without labels, as are the next two
    value_interval: list[float] | None
    interval: list[float] | None
    intervals: dict[str, list[float] | None]
    baselines: dict[str, ModelScores]  # only the best constant guess for these rows
    brier: float | None
    calibration: CalibrationSummary | None
    claimed: ModelScores | None  # the run's held-out figures for the model of this size
    by_column: str | None
    by: list[GroupScores]
    drift: list[FeatureDrift]
    notes: list[str]


class HeldOutSummary(ModelScores):
    """The selection's scores. The task adds its `details`."""

    method: str
    rows: int
    splits: int
    metric: str
    interval: list[float] | None
    intervals: dict[str, list[float] | None]
    baselines: dict[str, ModelScores]
    by_size: dict[str, ModelScores]
    by_cost: NotRequired[dict[str, ModelScores]]  # in its place, where features have prices
    skewed: bool
    periods: list[dict[str, Any]]
    # Runs of earlier releases lack these three.
    brier: NotRequired[float | None]  # None without probabilities
    calibration: NotRequired[CalibrationSummary | None]
    by: NotRequired[list[GroupScores]]  # for the groups of --group; empty unless they are few
    p_value: NotRequired[float]
    permutations: NotRequired[Permutations]


class Summary(TypedDict):
    status: Literal["complete", "interrupted"]
    data: DataSummary
    split: SplitSummary
    plan: NotRequired[PlanSummary]  # format 1 has none
    selected: list[str]
    cost: NotRequired[float]
    budget: NotRequired[float | None]
    search: SearchSummary
    model: ModelSummary | None
    held_out: HeldOutSummary | None
    outer: HeldOutSummary | None
    stability: StabilitySummary | None
    features: list[FeatureSummary]
    filter_selected: list[str]  # as many, by the filter that the selection is compared with
    curve: list[CurvePoint]
    empty_documents: float | None
    notes: list[str]
    seconds: dict[str, float]
    versions: dict[str, str]
    relevant: NotRequired[list[RelevantFeature]]  # best first
    settings_digest: NotRequired[str]


@dataclass(frozen=True)
class Result:
    """Nothing changes one once it is built; `updated` gives another."""

    summary: Summary
    settings: Settings
    history: list[dict[str, float]]
    predictor: Predictor
    curve_rows: CurveRows
    rows: np.ndarray  # the positions of `curve_rows` in their file
    search_tests: list[np.ndarray]  # the rows that each of the final search's folds tests
    outer_tests: list[np.ndarray]
    evidence: Evidence | None  # behind `summary["held_out"]`
    tested_file: Dataset  # the one that its rows are in
    words: Mapping[str, str]  # the readable form of each candidate feature that is a stem
    score_weight: float  # the score's share of the search's fitness, beside the smooth criterion
    is_smoothed_by_loss: bool  # whether that criterion was the task's loss
    dependence: Sequence[Dependence] = ()  # of the leading features, in their order

    def updated(self, **entries: Any) -> "Result":
        """With these entries in its summary."""
        return replace(self, summary=cast(Summary, self.summary | entries))
