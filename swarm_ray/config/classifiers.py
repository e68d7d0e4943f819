"""The classifier that scores subsets."""

from typing import Literal

from pydantic import Field

from swarm_ray.config.base import Options
from swarm_ray.config.margins import LinearOptions, SvmOptions

ClassifierName = Literal["knn", "svm", "linear-svm", "logistic", "nb"]


class KnnOptions(Options):
    """Nearest neighbours."""

    neighbors: int = Field(5, ge=1, description="How many neighbours vote.")
    weights: Literal["uniform", "distance"] = Field(
        "uniform", description="Equal votes, or votes of 1 / distance."
    )
    metric: Literal["auto", "euclidean", "cosine", "manhattan"] = Field(
        "auto", description="auto is cosine on text and other sparse data, else euclidean."
    )


class BayesOptions(Options):
    """Naive Bayes: multinomial on text and other sparse data, else Gaussian."""

    alpha: float = Field(0.1, gt=0, description="Multinomial: added to each term's count.")
    var_smoothing: float = Field(
        1e-9, gt=0, description="Gaussian: this share of the largest variance is added to all."
    )


class ClassifierOptions(Options):
    """Classifier"""

    classifier: ClassifierName = Field("knn", description="The classifier that scores subsets.")
    scoring: str = Field("accuracy", description="A scikit-learn scorer's name.")
    folds: int = Field(10, ge=2, description="Cross-validation folds that score each subset.")
    knn: KnnOptions = Field(default_factory=KnnOptions)
    svm: SvmOptions = Field(default_factory=SvmOptions)
    linear: LinearOptions = Field(default_factory=LinearOptions)
    nb: BayesOptions = Field(default_factory=BayesOptions)
