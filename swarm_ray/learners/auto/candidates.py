"""The learners, and the few settings that matter, among which `auto` chooses."""

from dataclasses import dataclass, field
from typing import Any

from swarm_ray.config.learners import LEARNERS, LearnerOptions, names_for
from swarm_ray.learners.base import Training
from swarm_ray.learners.compiled import CompiledLearner
from swarm_ray.learners.registry import package_named

MOST_ROWS_FOR_PAIRS = 3000  # the time of KNN and the SVM grows with their square
MOST_DOCUMENTS_FOR_PAIRS = 12_000
# Times the classes, each of which has its own trees. Past this they are slow, and seldom lead.
MOST_COLUMNS_FOR_TREES = 1000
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
        quick = {"trees": 40, "bins": 32}
        return Candidate(self.name, {"boosting": self.settings.get("boosting", {}) | quick})


_NEIGHBORS = Candidate("knn", {"knn": {"neighbors": 15, "weights": "distance"}})
FOREST = Candidate(
    "boosting", {"boosting": {"forest": True, "trees": 60}}
)  # too slow to search with
_SVM = Candidate("svm", {"svm": {"c": 3.0}})


def candidates_for(training: Training, n_rows: int, options: LearnerOptions) -> list[Candidate]:
    """For a model of `n_rows`, of which `training` may be a sample.

    A learner whose settings the user has changed is a candidate with just those settings.
    """
    n_classes, n_columns = training.n_classes, training.values.shape[1]
    usual = _for_terms(n_rows, n_classes) if training.is_sparse else _for_columns(n_rows, n_classes)
    if n_columns * (n_classes if n_classes > 2 else 1) > MOST_COLUMNS_FOR_TREES:
        usual = [each for each in usual if each.name != "boosting"]
    changed = options.model_dump(exclude_defaults=True)
    task = "classification" if n_classes else "regression"
    own = [
        Candidate(name, {section: changed[section]})
        for name in names_for(task)
        if changed.get(section := LEARNERS[name].section)
    ]
    return own + [each for each in usual if each.name not in {other.name for other in own}]


def _for_columns(n_rows: int, n_classes: int) -> list[Candidate]:
    found = [Candidate("logistic" if n_classes else "ridge"), Candidate("boosting")]
    if n_rows <= MOST_ROWS_FOR_ALL:
        found.append(Candidate("boosting", {"boosting": {"depth": 2}}))
    if n_rows <= MOST_ROWS_FOR_PAIRS:
        found.append(_NEIGHBORS)
        found += [_SVM, Candidate("nb")] if n_classes else [FOREST]
    return found


def _for_terms(n_rows: int, n_classes: int) -> list[Candidate]:
    found = [Candidate("linear-svm"), Candidate("nb")] if n_classes else [Candidate("ridge")]
    if n_rows <= MOST_DOCUMENTS_FOR_PAIRS:
        found += [_NEIGHBORS, _SVM] if n_classes else [_NEIGHBORS]
    return found
