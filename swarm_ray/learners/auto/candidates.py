"""The learners, and the few settings that matter, among which `auto` chooses."""

from dataclasses import dataclass, field
from typing import Any

from swarm_ray.config.learners import LearnerOptions
from swarm_ray.learners.base import Training
from swarm_ray.learners.compiled import CompiledLearner
from swarm_ray.learners.registry import package_named

MOST_ROWS_FOR_SVM = 4000  # its time grows with their square


@dataclass(frozen=True)
class Candidate:
    name: str
    settings: dict[str, Any] = field(default_factory=dict)  # sections of `LearnerOptions`

    def learner(self, sparse: bool) -> CompiledLearner:
        options = LearnerOptions.model_validate(self.settings)
        return package_named(self.name).from_options(self.name, options, sparse)


def candidates_for(training: Training, options: LearnerOptions) -> list[Candidate]:
    if training.is_sparse:
        return [Candidate("linear-svm"), Candidate("nb")]
    found = [Candidate("logistic")]
    if len(training.y) <= MOST_ROWS_FOR_SVM:
        found.append(Candidate("svm", {"svm": {"c": 3.0}}))
    return found
