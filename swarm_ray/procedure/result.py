"""What the procedure returns. `Summary` is the content of result.json."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NotRequired, TypedDict, cast

import numpy as np

from swarm_ray.config import Settings
from swarm_ray.data import Dataset
from swarm_ray.explanations.dependence import Dependence
from swarm_ray.procedure.assessment import Evidence
from swarm_ray.procedure.predictor import CurveRows, Predictor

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


class CalibrationBin(TypedDict):
    """Means over rows with similar predictions: chances of an outcome, or the target's numbers."""

    predicted: float
    observed: float
    rows: int


class CalibrationSummary(TypedDict):
    """Predicted against observed. A slope of 1 and an intercept of 0 are perfect.

    The outcome is the positive one of two classes, being right among more, or the event by the
    horizon. The two figures are on the link's scale: log odds, logarithms, or the target's unit.
    """

    slope: float | None  # below 1, the predictions are too extreme; None if they are all alike
    intercept: float | None  # with the slope held at 1; above 0, the predictions are too low
    bins: list[CalibrationBin]  # from the lowest predictions to the highest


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
    note: str | None  # a sentence, if the change is gross


class Scored(TypedDict):
    """What `score` gives. With labels, the task's `figures` and `details` are beside these."""

    source: str
    selected: list[str]  # the features of the model that was scored
    rows: int  # that were scored; without labels, all of them
    metric: str
    value: float | None  # None without labels, as are the next two
    value_interval: list[float] | None
    interval: list[float] | None
    intervals: dict[str, list[float] | None]
    baselines: dict[str, ModelScores]  # only the task's `dummy_baseline`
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
    dependence: Sequence[Dependence] = ()  # of the leading features, in their order

    def updated(self, **entries: Any) -> "Result":
        """With these entries in its summary."""
        return replace(self, summary=cast(Summary, self.summary | entries))
