"""A fitted blend."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from swarm_ray.learners.base import State
from swarm_ray.learners.fitted import FittedLearner
from swarm_ray.learners.model import Model, OnnxAnswer, Resolution, nested
from swarm_ray.learners.saved import ANY, Saved
from swarm_ray.tasks.losses import Formula

if TYPE_CHECKING:
    from swarm_ray.core.onnx_graph import Tensor


@dataclass(frozen=True)
class BlendModel(Model):
    members: list[FittedLearner]
    weights: np.ndarray
    calibrations: np.ndarray  # (members, 2)
    baseline: np.ndarray  # as the loss gives it

    def predict(self, values: Any) -> tuple[np.ndarray, np.ndarray]:
        loss = self.members[0].loss
        mean = np.zeros((values.shape[0], loss.n_scores))
        for member, weight, own in zip(self.members, self.weights, self.calibrations, strict=True):
            logits = loss.link(member.predict(values).scores, member.has_probabilities)
            mean += weight * loss.calibrated(logits, own, self.baseline)
        return loss.predictions(mean), mean

    def to_onnx(self, values: "Tensor", sparse: bool) -> OnnxAnswer:
        terms = []
        for member, weight, own in zip(self.members, self.weights, self.calibrations, strict=True):
            scores = member.to_onnx(values, sparse).scores
            scores = member.loss.calibrated_onnx(
                scores, member.has_probabilities, own, self.baseline
            )
            terms.append(scores * weight)
        return OnnxAnswer(sum(terms[1:], terms[0]))

    @property
    def keeps_rows(self) -> bool:
        """Only in a blend that an earlier version chose."""
        return any(member.model.keeps_rows for member in self.members)

    def formula(self) -> Formula | None:
        """That of a blend with one linear member."""
        (member, *others), own = self.members, self.calibrations[0]
        if others or (formula := member.formula()) is None:
            return None
        return member.loss.calibrated_formula(formula, member.has_probabilities, own, self.baseline)

    def summands(self, values: Any) -> None:
        """Even a lone linear member is bent a little by its calibration."""

    @property
    def work(self) -> int:
        return sum(member.work for member in self.members)

    def resolutions(self, center: np.ndarray, spread: np.ndarray) -> Iterator[Resolution]:
        return (each for member in self.members for each in member.resolutions())

    def state(self) -> State:
        state = {
            "weights": self.weights,
            "calibrations": self.calibrations,
            "log_shares": self.baseline,
        }
        for number, member in enumerate(self.members):
            state |= nested(f"{number}.", member.state())
        return state


def load(saved: Saved) -> BlendModel:
    n_members = max(1, len(saved.arrays["weights"]))
    return BlendModel(
        [FittedLearner.load(saved.under(f"{number}.")) for number in range(n_members)],
        saved.array("weights", float, n_members),
        saved.array("calibrations", float, n_members, 2),
        saved.array("log_shares", float, saved.task.n_classes or ANY),
    )
