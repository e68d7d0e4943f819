"""The SVM as a compiled learner, from settings or in place of an `SVC`."""

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from swarm_ray.config.learners import LearnerOptions
from swarm_ray.kernels.folds import TRAIN_ONLY, Folds
from swarm_ray.learners.base import FoldScaling, NoFastPath, Predictions, Training, require_defaults
from swarm_ray.learners.compiled import CompiledLearner
from swarm_ray.learners.margins import ClassWeight, margin_surrogate, positive
from swarm_ray.learners.svm.model import SvmModel
from swarm_ray.learners.svm.solver import Solver
from swarm_ray.learners.svm.trainer import SvmSettings, Trainer
from swarm_ray.learners.svm.voting import predict_tested
from swarm_ray.tasks.losses import Loss

HANDLED = ("kernel", "C", "gamma", "class_weight", "tol")
# None of these can change what an SVC with one of our kernels predicts.
WITHOUT_EFFECT = ("cache_size", "shrinking", "random_state", "degree", "coef0")
# New memory is slow to touch, so the last trainer's solvers are kept for its next batches.
_spare: WeakKeyDictionary[Trainer, list[Solver]] = WeakKeyDictionary()


@dataclass(frozen=True)
class SvmValidator:
    trainer: Trainer

    @property
    def memory_bytes(self) -> int:
        return self.trainer.sizes.total_bytes

    def predict(self, masks: np.ndarray, out: Predictions) -> None:
        if self.trainer not in _spare:
            _spare.clear()
        spare = _spare.setdefault(self.trainer, [])
        try:
            solver = spare.pop()
        except IndexError:  # other threads hold them
            solver = self.trainer.solver()
        margins = np.zeros(out.surrogate.shape)
        for number, mask in enumerate(masks):
            for solved in self.trainer.train(solver, np.flatnonzero(mask)):
                at = number, solved.round
                results = out.labels[at], margins[at], out.scores[at]
                predict_tested(solved.solutions, solved.kernel, solved.rows, *results, solver.votes)
        spare.append(solver)
        out.surrogate[:] = margin_surrogate(margins)


@dataclass(frozen=True)
class Svm(CompiledLearner):
    settings: SvmSettings
    name = "svm"
    has_probabilities = False

    @property
    def parameters(self) -> dict[str, Any]:
        settings = self.settings
        gamma = {"gamma": settings.gamma} if settings.kernel == "rbf" else {}
        weight = settings.class_weight.setting
        return {"kernel": settings.kernel, "C": settings.c, **gamma, "class_weight": weight}

    def relative_time(self, n_rows: int, loss: Loss) -> float:
        return max(10, loss.n_scores)

    def validator(
        self, training: Training, folds: Folds, scaling: FoldScaling | None
    ) -> SvmValidator:
        return SvmValidator(Trainer(self.settings, training, folds, scaling))

    def fit(self, training: Training) -> SvmModel:
        n_rows, n_columns = training.values.shape
        everything = Folds(np.full((1, n_rows), TRAIN_ONLY, np.int32), np.arange(2, dtype=np.int32))
        trainer = Trainer(self.settings, training, everything, None)
        solved = next(trainer.train(trainer.solver(), np.arange(n_columns)))
        points, solutions = solved.points, solved.solutions
        support = np.flatnonzero(solutions.alpha[0].any(axis=0))
        unseen = (0, training.n_classes - trainer.sizes.classes)
        return SvmModel(
            training.values[points.row[support]],
            np.pad(np.searchsorted(support, points.class_start), unseen, "edge"),
            np.pad(solutions.alpha[0][:, support].astype(float), (unseen, (0, 0))),
            np.pad(solutions.bias[0], unseen),
            np.pad(solutions.cost[0] > 0, unseen),
            solved.gamma,
        )


def from_options(name: str, options: LearnerOptions, sparse: bool) -> Svm:
    svm = options.svm
    weight = ClassWeight("balanced" if svm.balanced else None)
    return Svm(SvmSettings(svm.kernel, svm.c, svm.gamma, weight))


def from_estimator(estimator: Any) -> Svm:
    require_defaults(estimator, HANDLED + WITHOUT_EFFECT)
    if estimator.kernel not in ("rbf", "linear"):
        raise NoFastPath(f"SVC(kernel={estimator.kernel!r}) has no compiled path")
    # Stopped any earlier, a solution depends on the solver's own route.
    if not 1e-8 <= positive(estimator.tol, "tol") <= 1e-3:
        raise NoFastPath(f"SVC(tol={estimator.tol!r}) has no compiled path")
    gamma = estimator.gamma
    settings = SvmSettings(
        estimator.kernel,
        positive(estimator.C, "C"),
        gamma if gamma in ("scale", "auto") else positive(gamma, "gamma"),
        ClassWeight.of_estimator(estimator),
        float(estimator.tol),
        is_estimator=True,
    )
    return Svm(settings)
