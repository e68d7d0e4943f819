"""The learners that score subsets, and their settings."""

from typing import TYPE_CHECKING, Literal, NamedTuple, Self, TypeAlias

from pydantic import Field, PositiveFloat, model_validator

from swarm_ray.config.base import Options
from swarm_ray.errors import InputError


class Listing(NamedTuple):
    package: str  # in swarm_ray.learners
    label: str  # as a sentence names it
    tasks: tuple[str, ...]
    estimators: tuple[str, ...] = ()  # the scikit-learn classes that it can stand in for
    any_loss: bool = False  # whether it can be fitted to every loss of its tasks
    own_section: str = ""
    monotone: bool = False  # whether it can keep to `increasing` and `decreasing`

    @property
    def section(self) -> str:
        """Its settings' key in `LearnerOptions`."""
        return self.own_section or self.package


CUSTOM_SCORE = "custom_score"  # what a result calls a `scoring` that was given as a function
_CLASSES, _NUMBERS, _TIMES = ("classification",), ("regression",), ("survival",)
_EVERY_TASK = _CLASSES + _NUMBERS + _TIMES
_LINEAR = ("Ridge", "LinearRegression", "PoissonRegressor", "GammaRegressor", "TweedieRegressor")
LEARNERS = {
    "auto": Listing(
        "auto", "the leading candidate models", _EVERY_TASK, any_loss=True, monotone=True
    ),
    "knn": Listing(
        "knn",
        "nearest neighbours",
        _CLASSES + _NUMBERS,
        ("KNeighborsClassifier", "KNeighborsRegressor"),
    ),
    "svm": Listing("svm", "a support vector machine", _CLASSES, ("SVC",)),
    "linear-svm": Listing(
        "linear", "a linear support vector machine", _CLASSES, ("LinearSVC",), monotone=True
    ),
    "logistic": Listing(
        "linear", "logistic regression", _CLASSES, ("LogisticRegression",), monotone=True
    ),
    "nb": Listing(
        "bayes", "naive Bayes", _CLASSES, ("GaussianNB", "MultinomialNB"), own_section="nb"
    ),
    "boosting": Listing("boosting", "boosted trees", _EVERY_TASK, any_loss=True, monotone=True),
    "additive": Listing("additive", "an additive model", _EVERY_TASK, any_loss=True, monotone=True),
    "mlp": Listing("mlp", "a neural net", _CLASSES + _NUMBERS),
    "ridge": Listing("ridge", "ridge regression", _NUMBERS, _LINEAR, any_loss=True, monotone=True),
    "cox": Listing("ridge", "a Cox model", _TIMES, any_loss=True, own_section="cox", monotone=True),
}
# The loss that a model is fitted to, if only a scoring is named.
IMPLIED_LOSSES = {
    "neg_mean_absolute_error": "absolute",
    "neg_median_absolute_error": "absolute",
    "d2_absolute_error_score": "absolute",
    "neg_mean_poisson_deviance": "poisson",
    "neg_mean_gamma_deviance": "gamma",
    "neg_mean_tweedie_deviance": "tweedie",
}


def implied_task(name: str) -> str | None:
    """The task of a learner that serves only one."""
    only, *others = LEARNERS[name].tasks
    return None if others else only


def names_for(task: str) -> tuple[str, ...]:
    return tuple(name for name, listing in LEARNERS.items() if task in listing.tasks)


def require_monotone(name: str) -> None:
    """`name` is a learner's, or that of an estimator's class."""
    able = [each for each, listing in LEARNERS.items() if listing.monotone]
    if name not in able:
        raise InputError(
            f"{name} cannot keep to --increasing or --decreasing; use one of {', '.join(able)}"
        )


if TYPE_CHECKING:
    ModelName: TypeAlias = str
    ClassifierName: TypeAlias = str
    RegressorName: TypeAlias = str
else:
    ModelName = Literal[tuple(LEARNERS)]
    ClassifierName = Literal[names_for("classification")]
    RegressorName = Literal[names_for("regression")]

_BALANCED = "Weigh rows so that every class counts the same."


class KnnOptions(Options):
    """Nearest neighbours."""

    neighbors: int = Field(5, ge=1, description="How many neighbours vote.")
    weights: Literal["uniform", "distance"] = Field(
        "uniform", description="Equal votes, or votes of 1 / distance."
    )
    metric: Literal["auto", "euclidean", "cosine", "manhattan"] = Field(
        "auto", description="auto is cosine on text and other sparse data, else euclidean."
    )


class SvmOptions(Options):
    """The one-against-one kernel SVM."""

    kernel: Literal["rbf", "linear"] = Field("rbf", description="rbf or linear.")
    c: float = Field(10.0, gt=0, description="Cost of a margin violation.")
    gamma: Literal["scale", "auto"] | PositiveFloat = Field(
        "scale",
        description="Of the RBF kernel: a number, scale (1 / the subset's variance summed over its "
        "columns) or auto (1 / its columns).",
    )
    balanced: bool = Field(False, description=_BALANCED)


class LinearOptions(Options):
    """`linear-svm` and `logistic`."""

    c: float = Field(1.0, gt=0, description="Inverse strength of the penalty.")
    balanced: bool = Field(False, description=_BALANCED)


class BayesOptions(Options):
    """Naive Bayes: multinomial on text and other sparse data, else Gaussian."""

    alpha: float = Field(0.1, gt=0, description="Multinomial: added to each term's count.")
    var_smoothing: float = Field(
        1e-9, gt=0, description="Gaussian: this share of the largest variance is added to all."
    )


class RidgeOptions(Options):
    """Ridge regression, with any loss."""

    alpha: float = Field(1.0, gt=0, description="Strength of the penalty on the squared slopes.")


class CoxOptions(Options):
    """The Cox model."""

    alpha: float = Field(0.01, gt=0, description="Strength of the penalty on the squared slopes.")


class BoostingOptions(Options):
    """Gradient-boosted trees. What has no default follows the number of rows."""

    trees: int = Field(100, ge=1, description="Rounds; each adds a tree, or one for each class.")
    depth: int = Field(32, ge=1, le=127, description="The most splits from a root to a leaf.")
    leaves: int | None = Field(None, ge=2, le=128, description="The most leaves of a tree.")
    learning_rate: float | None = Field(
        None, gt=0, le=1, description="The share of each tree's correction that is applied."
    )
    bins: int | None = Field(None, ge=2, le=255, description="Ranges that a number is cut into.")
    leaf_rows: int | None = Field(None, ge=1, description="About the fewest rows in a leaf.")
    l2: float | None = Field(
        None, ge=0, le=1e4, description="Penalty on leaf values: 2, or 0.5 in a forest of classes."
    )
    row_share: float | None = Field(
        None, gt=0, le=1, description="Of the rows, drawn anew for each round."
    )
    log_link: bool = Field(
        False, description="For amounts that are never negative: effects multiply (Poisson's loss)."
    )
    forest: bool = Field(
        False, description="Average extremely randomised trees, which need no learning rate."
    )


class AdditiveOptions(Options):
    """The additive model."""

    bins: int | None = Field(
        None,
        ge=2,
        le=255,
        description="The most ranges of a number; by default it follows the rows.",
    )
    smoothing: float = Field(
        1.0, ge=1e-3, le=1e3, description="More gives flatter and straighter shapes."
    )


class MlpOptions(Options):
    """The neural net."""

    units: Literal[32, 64, 128, 256] = Field(32, description="In each of its two hidden layers.")
    steps: int | None = Field(
        None, ge=1, le=10**6, description="Batches of 32 rows; by default 16 times the rows' root."
    )
    decay: float = Field(0.07, ge=0, le=10, description="How fast weights shrink towards zero.")


class LearnerOptions(Options):
    """Model"""

    model: ModelName = Field(
        "auto", description="The model, for any task; auto chooses and blends the others."
    )
    classifier: ClassifierName = Field(
        "auto", description="As model, and says that the target is classes."
    )
    regressor: RegressorName | None = Field(
        None, description="As model, and says that the target is a number."
    )
    scoring: str | None = Field(
        None,
        description="A scikit-learn scorer's name; by default accuracy, r2 or the loss.",
    )
    loss: Literal["squared", "absolute", "poisson", "gamma", "tweedie"] | None = Field(
        None, description="What a model of a number minimises; by default what scoring implies."
    )
    quantile: float | None = Field(
        None, gt=0, lt=1, description="Predict this quantile of the target, such as 0.9."
    )
    tweedie_power: float = Field(
        1.5, gt=1, lt=2, description="Near 1 is like poisson, and near 2 like gamma."
    )
    horizon: float | None = Field(
        None, gt=0, description="For survival: the time at which calibration is checked."
    )
    increasing: list[str] = Field(
        [], description="The prediction, or the positive class's chance, never falls as this rises."
    )
    decreasing: list[str] = Field([], description="Likewise, it never rises as this column rises.")
    folds: int | None = Field(
        None, ge=2, description="Folds that score each subset; by default 10, or 5 with trees."
    )
    min_recall: float | None = Field(
        None, gt=0, le=1, description="Set the threshold to find this share of the positive class."
    )
    min_precision: float | None = Field(
        None, gt=0, le=1, description="Set the threshold so that this share of its calls is right."
    )
    knn: KnnOptions = Field(default_factory=KnnOptions)
    svm: SvmOptions = Field(default_factory=SvmOptions)
    linear: LinearOptions = Field(default_factory=LinearOptions)
    nb: BayesOptions = Field(default_factory=BayesOptions)
    boosting: BoostingOptions = Field(default_factory=BoostingOptions)
    additive: AdditiveOptions = Field(default_factory=AdditiveOptions)
    mlp: MlpOptions = Field(default_factory=MlpOptions)
    ridge: RidgeOptions = Field(default_factory=RidgeOptions)
    cox: CoxOptions = Field(default_factory=CoxOptions)

    @property
    def named_learner(self) -> str:
        by_task = self.regressor or self.classifier
        return self.model if by_task == "auto" else by_task

    @model_validator(mode="after")
    def _asks_for_one_thing(self) -> Self:
        if self.regressor and self.classifier != "auto":
            raise ValueError("give a classifier or a regressor, not both")
        if self.model not in ("auto", self.named_learner):
            raise ValueError("give the model as model, classifier or regressor, but only once")
        if self.quantile and self.loss:
            raise ValueError("a quantile has a loss of its own: give quantile or loss, not both")
        if self.min_recall and self.min_precision:
            raise ValueError("one threshold cannot promise both: give min_recall or min_precision")
        if self.increasing or self.decreasing:
            require_monotone(self.named_learner)
        return self
