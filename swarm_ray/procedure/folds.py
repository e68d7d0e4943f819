"""The job is done once on all the training rows, and again on each outer fold."""

import copy
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from swarm_ray import features
from swarm_ray.config import Settings
from swarm_ray.config.learners import require_monotone
from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.core.objective import Splits
from swarm_ray.core.plan import Plan
from swarm_ray.data import Dataset
from swarm_ray.data.cells import Cells
from swarm_ray.errors import InputError, counted
from swarm_ray.features.blocks.cross_fitting import CrossFitting
from swarm_ray.features.limits import find_limits
from swarm_ray.features.supervised import Blocks
from swarm_ray.learners import Learner, make_learner
from swarm_ray.learners.problem import Problem
from swarm_ray.procedure.assessment import TestedFold
from swarm_ray.procedure.inputs import Inputs, Labelled
from swarm_ray.procedure.predictions import Tested, TestRows
from swarm_ray.procedure.selection import with_inner_folds
from swarm_ray.resampling import Resampling, choose_resampling
from swarm_ray.resampling.samples import Sample, rows_to_test, training_sample
from swarm_ray.tasks.scorers import takes_weights

COPIES = 3  # of its matrix that a fold takes: as encoded, as scored, and while it is ranked
TEST_FILE_RUNS = 20


@dataclass(frozen=True)
class HeldOut:
    """Rows that a fold's selection and model never see."""

    labelled: Labelled
    rows: np.ndarray  # their positions in their file
    units: np.ndarray  # rows with the same number are one piece of evidence


@dataclass(frozen=True)
class Fold:
    """Training rows, with an encoder fitted on them alone."""

    problem: Problem
    encoder: features.Encoder
    rows: np.ndarray  # the positions of the problem's rows
    fitted_on: Sample  # those rows, and any that the problem leaves out
    held_out: HeldOut | None
    plain: features.Encoder  # these two make up `encoder`, and can encode all of `fitted_on`
    blocks: Blocks

    @property
    def is_sampled(self) -> bool:
        return len(self.rows) < len(self.fitted_on.rows)

    def names(self, features: Any) -> list[str]:
        return [self.encoder.names[feature] for feature in features]

    def test_rows(self) -> TestRows:
        assert self.held_out
        rows = self.held_out.labelled
        return TestRows(self.encoder.transform(rows.dataset), rows.target, self.problem.scoring)

    def tested(self, selected: list[str], models: dict[str, Tested]) -> TestedFold:
        held_out = self.held_out
        assert held_out
        return TestedFold(selected, held_out.rows, held_out.labelled.target, held_out.units, models)


class OuterFolds:
    """`final` has all the training rows, and holds out the test file. Others are made on demand."""

    def __init__(
        self, inputs: Inputs, settings: Settings, learner: Learner | None = None, scorer: Any = None
    ) -> None:
        self.inputs, self._settings, self._scoring = inputs, settings, scorer or settings.scoring
        self.learner = learner or _named_learner(settings.learner_name, inputs, settings)
        # What is fitted on the selected features. It differs from the above if `auto` is quick.
        self.final_learner = learner or _named_learner(settings.named_learner, inputs, settings)
        dataset, target = inputs.train.dataset, inputs.train.target
        _require_later(inputs.test, dataset)
        self._limits = find_limits(settings, dataset.schema, inputs.task, self.learner.is_scorecard)
        if self._limits.directions:
            require_monotone(self.learner.name)
        self._encoded = self._encode(dataset)
        self.resampling = choose_resampling(
            self._encoded[1],
            target,
            settings,
            groups=dataset.groups,
            times=dataset.times,
            content_keys=None if dataset.schema.kind == "table" else dataset.row_keys(),
        )
        weighs = self.learner.takes_weights and takes_weights(scorer)
        self.resampling = replace(self.resampling, takes_weights=weighs)
        encoder = self._encoded[0]
        self._kept = [
            encoder.names[feature] for feature in sorted(set(map(encoder.find, settings.keep)))
        ]
        self._blocks = self._fit_blocks(encoder, Sample(np.arange(len(target)), target.weights))
        self._lay_out(Plan.of(len(target), inputs.test is not None, settings), prefix="")

    def with_plan(self, plan: Plan, prefix: str) -> "OuterFolds":
        """The same job with less work. `prefix` keeps its checkpoint apart."""
        folds = copy.copy(self)
        folds._lay_out(plan, prefix)
        return folds

    def with_targets_of(self, donors: np.ndarray) -> "OuterFolds":
        """The same job, with each row's target taken from another, and one round of outer folds."""
        folds, train = copy.copy(self), self.inputs.train
        # Weights may follow from the target, as those that balance classes do, so they move too.
        folds.inputs = replace(self.inputs, train=replace(train, target=train.target.take(donors)))
        folds.resampling = replace(self.resampling, strata=self.resampling.strata[donors])
        every_row = Sample(self._blocks.rows, folds.inputs.train.target.weights)
        folds._blocks = folds._fit_blocks(self._encoded[0], every_row)
        folds._lay_out(replace(self.plan, outer_repeats=1), self._prefix)
        return folds

    def outer(self) -> Iterator[Fold]:
        for number, (inside, outside) in enumerate(self.splits, start=1):
            rows = outside
            if len(rows) > (count := self.plan.tested_rows):
                rows = rows[rows_to_test(*self._to_sample(rows), count, self._settings.seed)]
            held_out = HeldOut(self.inputs.train.take(rows), rows, self.resampling.units[rows])
            yield self._fold(f"{self.plan.assessment}-{number}", inside, held_out)

    def batch_sizes(self) -> list[int]:
        """How many folds to work on at a time, so that their matrices fit in memory."""
        total, problem = 1 + len(self.splits), self.final.problem
        at_once = max(problem.memory_budget // (COPIES * problem.matrix.n_bytes), 1)
        return [len(batch) for batch in np.array_split(range(total), -(-total // at_once))]

    def on_all_rows(self, fold: Fold, selected: np.ndarray) -> Problem:
        """The fold's problem on these features, without the sampling."""
        if not fold.is_sampled:
            return fold.problem.select(selected)
        plain, rows = fold.plain.select(fold.problem.matrix.mask(selected)), fold.fitted_on.rows
        matrix = plain.transform(self.inputs.train.dataset)
        if len(rows) < matrix.n_rows:
            matrix = matrix.take(rows)
        return self._pose(
            fold.problem.name, fold.blocks.matrix(plain, matrix, rows), fold.fitted_on
        )

    def _lay_out(self, plan: Plan, prefix: str) -> None:
        self.plan, self._prefix, test = plan, prefix, self.inputs.test
        self.splits = self._outer_splits()
        every_row = np.arange(len(self.inputs.train.target))
        self.final = self._fold(
            "final", every_row, _whole_file(test, self.resampling) if test else None
        )

    def _outer_splits(self) -> Splits:
        plan, seed, y = self.plan, self._settings.seed, self.inputs.train.target.y
        if plan.assessment is None:
            return []
        if plan.assessment == "holdout":
            splits = self.resampling.holdout(self._settings.outer.holdout_share, seed)
        else:
            splits = self.resampling.folds(plan.outer_folds, seed, plan.outer_repeats)
        for train, _ in splits:
            if np.ptp(y[train]) == 0:
                (value,) = self.inputs.task.decode(y[train[:1]]).tolist()
                others = counted(int(np.sum(y != y[train[0]])), "row")
                raise InputError(
                    f"an outer split has nothing to learn from, as its target is always {value!r}: "
                    f"it holds out every row with another value ({others}). Add such rows, "
                    "in more groups or periods if there are any, or pass --assess none"
                )
        return splits

    def _encode(self, dataset: Dataset) -> tuple[features.Encoder, FeatureMatrix]:
        takes = self.learner.accepts_missing, self.learner.given
        return features.fit_encoder(
            dataset, self._settings, *takes, awaits_blocks=True, limits=self._limits
        )

    def _fit_blocks(self, plain: features.Encoder, sample: Sample) -> Blocks:
        (rows, weights), train = sample, self.inputs.train
        target = train.target.take(rows).weighted(weights)
        cross_fitting = CrossFitting(target, self.resampling.take(rows), self._settings.seed)
        return Blocks.fit(plain, train.dataset, rows, cross_fitting, self.learner.accepts_missing)

    def _fold(self, name: str, inside: np.ndarray, held_out: HeldOut | None) -> Fold:
        weights = self.inputs.train.target.weights
        fitted_on = self._sample(
            Sample(inside, None if weights is None else weights[inside]), self.plan.rows
        )
        sample, dataset = self._sample(fitted_on, self.plan.encoded_rows), self.inputs.train.dataset
        rows, (plain, matrix), blocks = sample.rows, self._encoded, self._blocks
        if len(inside) < dataset.n_rows:
            plain, matrix = self._encode(dataset.take(rows))
            # Blocks learn from all the rows, since a sample would hold few of each level.
            blocks = self._fit_blocks(plain, fitted_on)
        elif len(rows) < dataset.n_rows:
            matrix = matrix.take(rows)
        encoder, matrix = blocks.encoder(plain), blocks.matrix(plain, matrix, rows)
        # A rare kept term may be missing from the vocabulary of fewer rows.
        keep = [encoder.names.index(each) for each in self._kept if each in encoder.names]
        problem = self._pose(self._prefix + name, matrix, sample)
        problem = self.inputs.with_limits(problem, encoder, keep, self._settings)
        return Fold(problem, encoder, rows, fitted_on, held_out, plain, blocks)

    def _sample(self, whole: Sample, count: int) -> Sample:
        if len(whole.rows) <= count:
            return whole
        seed = self._settings.seed
        places, weights = training_sample(*self._to_sample(whole.rows), whole.weights, count, seed)
        return Sample(whole.rows[places], weights)

    def _to_sample(self, rows: np.ndarray) -> tuple[Resampling, np.ndarray]:
        return self.resampling.take(rows), self.inputs.train.target.take(rows).sampling_classes

    def _pose(self, name: str, matrix: FeatureMatrix, sample: Sample) -> Problem:
        settings, train, (rows, weights) = self._settings, self.inputs.train, sample
        problem = Problem(
            matrix,
            train.target.take(rows).weighted(weights),
            splits=[],
            scoring=self._scoring,
            seed=settings.seed,
            memory_budget=settings.memory_budget,
            name=name,
        )
        return with_inner_folds(problem, self.resampling.take(rows), self.learner, settings)


def _named_learner(name: str, inputs: Inputs, settings: Settings) -> Learner:
    schema = inputs.train.dataset.schema
    sparse = schema.sparse or schema.kind == "text"
    return make_learner(name, inputs.task, sparse, settings)


def _require_later(test: Labelled | None, training: Dataset) -> None:
    if test is None or test.dataset.times is None or training.times is None:
        return
    times, last = test.dataset.times, training.times.max()
    if n_earlier := np.count_nonzero(times < last):
        first, end = map(training.schema.spell_time, (np.nanmin(times), last))
        raise InputError(
            f"--time tests on later rows, but {n_earlier:,} of the test rows are earlier than the "
            f"last training row ({end}), starting at {first}; split the files by time, or drop "
            "--time or --test"
        )


def _whole_file(test: Labelled, resampling: Resampling) -> HeldOut:
    rows = np.arange(len(test.target))
    return HeldOut(
        test, rows, runs_of(len(rows)) if resampling.kind == "runs" else units_of(test.dataset)
    )


def runs_of(n_rows: int) -> np.ndarray:
    """The units of new rows, where the training file's neighbouring rows were alike."""
    return np.arange(n_rows) * TEST_FILE_RUNS // n_rows


def units_of(dataset: Dataset, rows_before: int = 0) -> np.ndarray:
    """Numbers that the rows of one group share, or copies of a document, in any batch of a file."""
    rows = rows_before + np.arange(dataset.n_rows)
    if (groups := dataset.group_values) is not None:
        cells = groups.compact() if isinstance(groups, Cells) else Cells.of_numbers(groups)
        keys = np.array([zlib.crc32(name.encode(errors="replace")) for name in cells.values])
        return np.where(cells.where(bool), -1 - keys[cells.codes], rows)  # a blank is no group
    return rows if dataset.schema.kind == "table" else dataset.row_keys()
