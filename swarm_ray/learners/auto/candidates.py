"""The learners, and the few settings that matter, among which `auto` chooses."""

from dataclasses import dataclass, field
from typing import Any

from swarm_ray.config.learners import LEARNERS, LearnerOptions, names_for
from swarm_ray.core import plan
from swarm_ray.core.matrix import is_shared
from swarm_ray.kernels.loss_cases import COX, SQUARED, USUAL_CASES
from swarm_ray.learners.base import Training
from swarm_ray.learners.compiled import CompiledLearner
from swarm_ray.learners.registry import package_named
from swarm_ray.tasks import Target
from swarm_ray.tasks.numeric_losses import are_skewed_amounts

MOST_COLUMNS_FOR_NARROW_NET = 24  # more would have to squeeze through its 32 units
MOST_COLUMNS_FOR_NET = 200  # on more, it is slow and adds nothing to a linear model
MOST_OUTPUTS_FOR_SEARCH = 100_000  # rows times classes, in a search with many classes
# Columns times classes, as each class has its own trees. With more, trees are slow and seldom lead.
MOST_COLUMNS_FOR_TREES, MOST_TERMS_FOR_TREES = 1000, 20_000
MANY_CLASSES = 12
MOST_CLASSES_FOR_ALL = 100  # trees are grown for each class, and an SVM is fitted for each pair


@dataclass(frozen=True)
class Candidate:
    name: str
    settings: dict[str, Any] = field(default_factory=dict)  # sections of `LearnerOptions`

    @property
    def grows_trees(self) -> bool:
        return self.name == _TREES.name

    @property
    def keeps_rows(self) -> bool:
        return self.name in (_NEIGHBORS.name, _SVM.name)

    def refined(self, n_rows: int) -> "Candidate":
        """For the last fit. More and shorter steps of boosting gain a little, and lose nothing."""
        if self not in (_TREES, _LOG_TREES) or n_rows > plan.MOST_ROWS_FOR_REFINED_TREES:
            return self
        # A short table does as well with fewer trees, which leaves time for its net.
        trees = 200 if n_rows <= plan.MOST_ROWS_FOR_PAIRS else 300
        return Candidate(
            self.name, {"boosting": self.settings.get("boosting", {}) | {"trees": trees}}
        )

    def learner(self, sparse: bool) -> CompiledLearner:
        options = LearnerOptions.model_validate(self.settings)
        return package_named(self.name).from_options(self.name, options, sparse)


_TREES, _BAYES, _RIDGE = Candidate("boosting"), Candidate("nb"), Candidate("ridge")
_NEIGHBORS = Candidate("knn", {"knn": {"neighbors": 15, "weights": "distance"}})
_FOREST = Candidate("boosting", {"boosting": {"forest": True, "trees": 60}})
_SHALLOW = Candidate("boosting", {"boosting": {"depth": 2}})
_FEW_SHALLOW = Candidate("boosting", {"boosting": {"depth": 2, "trees": 50}})
_LOG_TREES = Candidate("boosting", {"boosting": {"log_link": True}})
_STUMPS = Candidate("boosting", {"boosting": {"depth": 1}})
_COX, _SHRUNK_COX = (Candidate("cox", {"cox": {"alpha": alpha}}) for alpha in (10.0, 100.0))
_HAZARD_FOREST = Candidate(
    "boosting", {"boosting": {"forest": True, "trees": 60, "leaf_rows": 8, "l2": 2.0}}
)
_SVM = Candidate("svm", {"svm": {"c": 3.0}})
_NET, _WIDE_NET = Candidate("mlp"), Candidate("mlp", {"mlp": {"units": 64, "decay": 0.25}})


def to_search_with(training: Training, whole: Target, options: LearnerOptions) -> list[Candidate]:
    """KNN and the SVM score a subset much sooner than the net does."""
    return [each for each in _candidates(training, whole, options) if each.name != _NET.name]


def to_deliver(training: Training, whole: Target, options: LearnerOptions) -> list[Candidate]:
    """A model is handed to others, so it must not hold the training rows."""
    return [each for each in _candidates(training, whole, options) if not each.keeps_rows]


def _candidates(training: Training, whole: Target, options: LearnerOptions) -> list[Candidate]:
    """For a model of the rows of `whole`, of which `training` may be a sample.

    A learner whose settings the user has changed is a candidate with just those settings.
    """
    is_usual = whole.loss.case in USUAL_CASES
    suited = [name for name in names_for(whole.task.name) if is_usual or LEARNERS[name].any_loss]
    suited = [name for name in suited if training.directions is None or LEARNERS[name].monotone]
    n_columns = training.values.shape[1]
    usual = _for_terms(whole, training) if training.is_sparse else _for_columns(whole, n_columns)
    usual = [each for each in usual if each.name in suited]
    if training.n_classes > MOST_CLASSES_FOR_ALL:
        usual = [each for each in usual if each != _SVM and not each.grows_trees]
    changed = options.model_dump(exclude_defaults=True)
    own = [
        Candidate(name, {section: changed[section]})
        for name in suited
        if changed.get(section := LEARNERS[name].section)
    ]
    return own + [each for each in usual if each.name not in {other.name for other in own}]


def quick_versions(candidates: list[Candidate], n_rows: int, n_classes: int) -> list[Candidate]:
    """Those that are cheap enough to score hundreds of subsets with."""
    if n_classes > MANY_CLASSES and n_rows * n_classes > MOST_OUTPUTS_FOR_SEARCH:
        # These two fit no model for each class, or each pair of classes.
        candidates = [
            each for each in candidates if each.name in (_NEIGHBORS.name, _BAYES.name)
        ] or candidates
    return [_with_fewer_trees(each) for each in candidates if each not in (_FOREST, _HAZARD_FOREST)]


def _with_fewer_trees(candidate: Candidate) -> Candidate:
    """Fewer, longer steps order subsets as well as many short ones."""
    if not candidate.grows_trees:
        return candidate
    own = candidate.settings.get("boosting", {})
    return Candidate("boosting", {"boosting": own | {"trees": 40, "bins": 32}})


def _for_columns(target: Target, n_columns: int) -> list[Candidate]:
    """Of any task; the caller drops those that do not suit its own."""
    has_trees = n_columns * target.loss.n_outputs <= MOST_COLUMNS_FOR_TREES
    most_rows = plan.MOST_ROWS_FOR_PAIRS if has_trees else plan.MOST_ROWS_FOR_PAIRS_ALONE
    has_pairs = len(target) <= most_rows
    if target.loss.case not in USUAL_CASES:
        trees = [_TREES, _SHALLOW, _STUMPS, *[_HAZARD_FOREST] * (target.loss.case == COX)]
        return [_RIDGE, _COX, _SHRUNK_COX, *trees * has_trees]
    is_numeric = target.loss.case == SQUARED
    is_wide = n_columns > MOST_COLUMNS_FOR_NARROW_NET or target.loss.n_outputs > MANY_CLASSES
    net = _WIDE_NET if is_wide else _NET
    suits = [
        (Candidate("logistic"), True),
        (_RIDGE, True),
        (_TREES, has_trees),
        (_FEW_SHALLOW, has_trees and target.informative_rows <= plan.MOST_ROWS_FOR_SHALLOW_TREES),
        (_LOG_TREES, has_trees and is_numeric and are_skewed_amounts(target.y)),
        (_NEIGHBORS, has_pairs),
        (_SVM, has_pairs),
        (_BAYES, has_pairs),
        (net, has_pairs and n_columns <= MOST_COLUMNS_FOR_NET),  # delivered in place of KNN and SVM
        (_FOREST, has_pairs and has_trees and is_numeric),  # no gain for classes
    ]
    return [candidate for candidate, is_suited in suits if is_suited]


def _for_terms(target: Target, training: Training) -> list[Candidate]:
    """Terms gain nothing by trees, but the numbers and categories beside them do."""
    owners, width = training.feature_of_column, training.values.shape[1] * target.loss.n_outputs
    has_trees = owners is not None and is_shared(owners).any() and width <= MOST_TERMS_FOR_TREES
    by_pairs = [_NEIGHBORS, _SVM] if len(target) <= plan.MOST_ROWS_FOR_PAIRS_ALONE else []
    return [
        Candidate("linear-svm"),
        _BAYES,
        _RIDGE,
        _COX,
        *by_pairs,
        *([_TREES] if has_trees else []),
    ]
