"""`example:digits` and the other classification sets that scikit-learn ships."""

from swarm_ray.data.cells import Cells
from swarm_ray.data.formats.memory import table_of_matrix
from swarm_ray.data.table import RawTable
from swarm_ray.errors import InputError

EXAMPLES = ("breast_cancer", "digits", "iris", "wine")


def read_example(source: str) -> RawTable:
    name = source.removeprefix("example:").lower().replace("-", "_")
    if name not in EXAMPLES:
        choices = ", ".join(f"example:{known}" for known in EXAMPLES)
        raise InputError(f"{source} is not a classification example; choose from {choices}")
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    labels = Cells.of(map(str, bunch.target_names[bunch.target]))
    table = table_of_matrix(source, bunch.data, bunch.feature_names)
    return table.with_column("target", labels, "target")
