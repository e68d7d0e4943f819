"""Turns each fold's trained SVMs into predictions for its test rows."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from swarm_ray.learners.base import Predictions
from swarm_ray.learners.margins import credit_for
from swarm_ray.learners.svm.model import class_scores
from swarm_ray.learners.svm.solver import Solver
from swarm_ray.learners.svm.trainer import Trainer
from swarm_ray.learners.svm.verdicts import judge

# Fresh memory is slow to touch, so one solver waits for the next batch while its trainer lives.
_spare: WeakKeyDictionary[Trainer, Solver] = WeakKeyDictionary()


@dataclass(frozen=True)
class SvmValidator:
    trainer: Trainer
    y: np.ndarray

    @property
    def memory_bytes(self) -> int:
        return self.trainer.sizes.total_bytes

    def predict(self, masks: np.ndarray, out: Predictions) -> None:
        solver = _spare.pop(self.trainer, None)
        _spare.clear()
        solver = solver or self.trainer.solver()
        margins = np.zeros(out.credit.shape)
        for number, mask in enumerate(masks):
            self._predict(solver, mask, out.labels[number], margins[number], out.scores[number])
        _spare[self.trainer] = solver
        out.credit[:] = credit_for(margins)
        if out.scores.shape[-1] == 2:
            out.scores[..., 1] = np.where(self.y == 1, margins, -margins)
            out.scores[..., 0] = -out.scores[..., 1]

    def _predict(
        self,
        solver: Solver,
        mask: np.ndarray,
        labels: np.ndarray,
        margins: np.ndarray,
        scores: np.ndarray,
    ) -> None:
        tallied = scores.shape[-1] > 2
        tallies = np.zeros((len(self.y) if tallied else 1, 2, self.trainer.sizes.classes))
        for number, _, machines, kernel, rows, _ in self.trainer.train(
            solver, np.flatnonzero(mask)
        ):
            judge(machines, kernel, rows, labels[number], margins[number], tallies, solver.ballot)
            if tallied:
                scores[number] = class_scores(tallies[:, 0], tallies[:, 1])
