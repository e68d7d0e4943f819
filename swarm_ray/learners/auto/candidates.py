"""The learners, and the few settings that matter, among which `auto` chooses."""

from dataclasses import dataclass, field
from typing import Any

from swarm_ray.config.learners import LearnerOptions
from swarm_ray.learners.compiled import CompiledLearner
from swarm_ray.learners.registry import package_named

MOST_ROWS_FOR_PAIRS = 3000  # the time of KNN and the SVM grows with their square
MOST_ROWS_FOR_ALL = 25_000  # on more, deep trees lead unless the truth is linear


@dataclass(frozen=True)
class Candidate:
    name: str
    settings: dict[str, Any] = field(default_factory=dict)  # sections of `LearnerOptions`

    def learner(self, sparse: bool) -> CompiledLearner:
        options = LearnerOptions.model_validate(self.settings)
        return package_named(self.name).from_options(self.name, options, sparse)

    def for_search(self) -> "Candidate":
        """Fewer, longer steps order subsets as well as many short ones."""
        if self.name != "boosting":
            return self
        quick = {"trees": 40, "learning_rate": 0.25, "bins": 32}
        return Candidate(self.name, {"boosting": self.settings.get("boosting", {}) | quick})


def candidates_for(n_rows: int, n_classes: int, sparse: bool) -> list[Candidate]:
    shallow, deep = Candidate("boosting", {"boosting": {"depth": 2}}), Candidate("boosting")
    if sparse:
        return [Candidate("linear-svm"), Candidate("nb")] if n_classes else [Candidate("ridge")]
    linear = Candidate("logistic" if n_classes else "ridge")
    if n_rows > MOST_ROWS_FOR_ALL:
        return [linear, deep]
    found = [linear, shallow, deep]
    if n_rows <= MOST_ROWS_FOR_PAIRS:
        found.append(Candidate("knn", {"knn": {"neighbors": 15, "weights": "distance"}}))
        found += [Candidate("svm", {"svm": {"c": 3.0}}), Candidate("nb")] if n_classes else []
    return found
