"""Turns each fold's trained SVMs into predictions for its test rows."""

from dataclasses import dataclass

import numpy as np

from swarm_ray.fitness.family import Predictions
from swarm_ray.fitness.margins import credit_for
from swarm_ray.fitness.svm.model import class_scores
from swarm_ray.fitness.svm.solver import Solver
from swarm_ray.fitness.svm.trainer import Solved, Trainer


@dataclass(frozen=True)
class SvmValidator:
    trainer: Trainer
    y: np.ndarray

    @property
    def memory_bytes(self) -> int:
        return self.trainer.sizes.total_bytes

    def predict(self, masks: np.ndarray, out: Predictions) -> None:
        solver = self.trainer.solver()
        for number, mask in enumerate(masks):
            for solved in self.trainer.train(solver, np.flatnonzero(mask)):
                self._read(solver, solved, out, (number, solved.group.round))

    def _read(self, solver: Solver, solved: Solved, out: Predictions, at: tuple[int, int]) -> None:
        rows, problems, machines = solved.group.tested, solved.group.problem, solved.machines
        points, truth = solved.points.of_row[rows], self.y[rows]
        margins = machines.margin[problems, points]
        margins[~machines.present[problems, truth]] = -np.inf
        out.credit[at][rows] = credit_for(margins)
        wants_scores = out.scores.shape[-1] > 0
        if len(machines.class_start) == 3:
            decisions = np.where(truth == 1, margins, -margins)
            out.labels[at][rows] = decisions >= 0
            if wants_scores:
                out.scores[at][rows, 0], out.scores[at][rows, 1] = -decisions, decisions
            return
        # A row whose own class wins all its duels needs no count of the other duels.
        unsure = np.flatnonzero((margins <= 0) | wants_scores)
        votes, confidence = solver.vote(machines, problems[unsure], points[unsure])
        truth[unsure] = votes.argmax(axis=1)
        out.labels[at][rows] = truth
        if wants_scores:
            out.scores[at][rows] = class_scores(votes, confidence)
