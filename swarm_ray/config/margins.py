"""Support vector machines and logistic regression."""

from pydantic import Field

from swarm_ray.config.base import Options


class SvmOptions(Options):
    """The one-against-one kernel SVM."""

    c: float = Field(10.0, gt=0, description="Cost of a margin violation.")


class LinearOptions(Options):
    """`linear-svm` and `logistic`."""

    c: float = Field(1.0, gt=0, description="Inverse strength of the penalty.")
