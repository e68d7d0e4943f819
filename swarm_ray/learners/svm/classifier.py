"""The SVM as a compiled learner, from settings or in place of an `SVC`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_ray.config.learners import LearnerOptions
from swarm_ray.kernels.folds import TRAIN_ONLY, Folds
from swarm_ray.learners.base import FoldScaling, NoFastPath, Training, require_defaults
from swarm_ray.learners.compiled import CompiledLearner
from swarm_ray.learners.margins import ClassWeight, positive
from swarm_ray.learners.svm.model import SvmModel
from swarm_ray.learners.svm.trainer import SvmSettings, Trainer
from swarm_ray.learners.svm.validator import SvmValidator

HANDLED = ("kernel", "C", "gamma", "class_weight", "tol")
# None of these can change what an SVC with one of our kernels predicts.
WITHOUT_EFFECT = ("cache_size", "shrinking", "random_state", "degree", "coef0")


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

    def cost(self, n_rows: int, n_classes: int) -> float:
        return max(10, n_classes)

    def validator(
        self, training: Training, folds: Folds, scaling: FoldScaling | None
    ) -> SvmValidator:
        return SvmValidator(Trainer(self.settings, training, folds, scaling), training.y)

    def fit(self, training: Training) -> SvmModel:
        n_rows, n_columns = training.values.shape
        everything = Folds(np.full((1, n_rows), TRAIN_ONLY, np.int32), np.arange(2, dtype=np.int32))
        trainer = Trainer(self.settings, training, everything, None)
        solved = next(trainer.train(trainer.solver(), np.arange(n_columns)))
        points, machines = solved.points, solved.machines
        support = np.flatnonzero(machines.alpha[0].any(axis=0))
        unseen = (0, training.n_classes - trainer.sizes.classes)
        return SvmModel(
            training.values[points.row[support]],
            np.pad(np.searchsorted(support, points.class_start), unseen, "edge"),
            np.pad(machines.alpha[0][:, support].astype(float), (unseen, (0, 0))),
            np.pad(machines.bias[0], unseen),
            np.pad(machines.cost[0] > 0, unseen),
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
