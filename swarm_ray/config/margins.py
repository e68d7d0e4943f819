"""Support vector machines and logistic regression."""

from typing import Literal

from pydantic import Field, PositiveFloat

from swarm_ray.config.base import Options

_BALANCED = "Weigh rows so that every class counts the same."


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
