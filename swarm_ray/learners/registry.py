"""The families of tuned classifiers. Each is imported when first used."""

from importlib import import_module
from typing import Any

from swarm_ray.errors import InputError, did_you_mean

FAMILY_OF_NAME = {
    "knn": "knn",
    "svm": "svm",
    "linear-svm": "linear",
    "logistic": "linear",
    "nb": "bayes",
}
FAMILY_OF_ESTIMATOR = {
    "KNeighborsClassifier": "knn",
    "SVC": "svm",
    "LinearSVC": "linear",
    "LogisticRegression": "linear",
    "GaussianNB": "bayes",
    "MultinomialNB": "bayes",
}


def family(package: str) -> Any:
    return import_module(f"swarm_ray.learners.{package}")


def family_named(name: str) -> Any:
    if name not in FAMILY_OF_NAME:
        choices = did_you_mean(name, FAMILY_OF_NAME) or f"; use one of {', '.join(FAMILY_OF_NAME)}"
        raise InputError(f"there is no classifier {name!r}{choices}")
    return family(FAMILY_OF_NAME[name])
