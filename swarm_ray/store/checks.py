"""Checks saved arrays before they are used: a checksum can be renewed, and kernels trust indices.

A failed check raises ValueError, or KeyError for an absent array.
"""

import math
import sys
from dataclasses import dataclass, replace

import numpy as np

from swarm_ray.config.learners import LEARNERS
from swarm_ray.data.numerals import LARGEST_NUMBER
from swarm_ray.features import Encoder
from swarm_ray.learners.base import State
from swarm_ray.learners.fitted import under
from swarm_ray.matrix import checked_csr

_TYPES = {float: (np.float32, np.float64), int: (np.int32, np.int64), bool: (np.bool_,)}
_ABOVE_ZERO, _LARGEST = math.ulp(0), sys.float_info.max
_DATA = (-LARGEST_NUMBER, LARGEST_NUMBER)
_ANY = None  # as a length


@dataclass(frozen=True)
class SavedArrays:
    arrays: State
    encoder: Encoder  # of the features that they are for
    n_classes: int  # 0 for a numeric target

    def check_training_rows(self) -> None:
        n_rows = self._rows("values", has_gaps=True)
        self._targets(n_rows, "weights")
        owners = self._array("feature_of_column", int, _ANY)
        if not np.array_equal(owners, self.encoder.column_owners()):
            raise ValueError("its columns are not those of the features")
        if "first_fold" in self.arrays:
            roles = self._array("fold_of_row", int, _ANY, n_rows)
            firsts = self._array("first_fold", int, len(roles) + 1, within=(0, roles.size))
            if firsts[0] or not np.array_equal(np.unique(roles[roles >= 0]), range(firsts[-1])):
                raise ValueError("its folds do not fit together")

    def check_model(self) -> None:
        """What `FittedLearner.state` gives, with each package's own arrays under `model.`."""
        self._array("center", float, self._n_columns)
        self._array("scale", float, self._n_columns)
        if len(self._array("empty_shares", float, _ANY)):
            n_outputs = (self.n_classes or 1) if self.encoder.sparse else 0
            within = (0, _LARGEST) if self.n_classes else _DATA
            self._array("empty_shares", float, n_outputs, within=within)
        package = LEARNERS[str(self.arrays["name"])].package
        getattr(self._under("model."), f"_{package}")()

    def _auto(self) -> None:
        n_members = max(1, len(self.arrays["weights"]))
        self._array("weights", float, n_members)
        self._array("calibrations", float, n_members, 2)
        self._array("log_shares", float, self.n_classes)
        for member in range(n_members):
            self._under(f"{member}.").check_model()

    def _bayes(self) -> None:
        self._array("log_priors", float, self.n_classes, within=(-np.inf, _LARGEST))
        if self.encoder.sparse:
            signed = self._array("signed", int, _ANY, within=(0, self._n_columns - 1))
            self._array("log_rates", float, self.n_classes, self._n_columns + len(signed))
        else:
            self._array("means", float, self.n_classes, self._n_columns)
            self._array(
                "variances", float, self.n_classes, self._n_columns, within=(_ABOVE_ZERO, _LARGEST)
            )

    def _boosting(self) -> None:
        """Given these two, `boosting.load` checks the trees' columns and links."""
        self._constant("n_columns", self._n_columns)
        self._constant("n_classes", self.n_classes)
        self._array("baseline", float, _ANY, within=(-np.inf, _LARGEST))
        self._array("value", float, _ANY)

    def _knn(self) -> None:
        from swarm_ray.learners.knn.spaces import METRICS

        self._targets(self._rows("values"), "row_weights")
        self._constant("n_classes", self.n_classes)
        self._array("neighbors", int, within=(1, _LARGEST))
        if (metric := str(self.arrays["metric"])) not in METRICS:
            raise ValueError(f"its metric {metric!r} is unknown")

    def _linear(self) -> None:
        n_outputs = 1 if self.n_classes == 2 else self.n_classes
        self._array("weights", float, self._n_columns, n_outputs)
        self._array("intercepts", float, n_outputs)
        self._array("present", bool, self.n_classes)

    def _ridge(self) -> None:
        self._array("weights", float, self._n_columns, 1)
        self._array("intercepts", float, 1)

    def _svm(self) -> None:
        n_vectors, n_classes = self._rows("vectors"), self.n_classes
        self._array("class_start", int, n_classes + 1, within=(0, n_vectors))
        self._array("alpha", float, n_classes, n_vectors)
        self._array("bias", float, n_classes, n_classes)
        self._array("present", bool, n_classes)
        self._array("gamma", float, within=(0, _LARGEST))

    def _rows(self, name: str, has_gaps: bool = False) -> int:
        """Checks a matrix, which is called `name` if it is dense. Returns its number of rows."""
        if not self.encoder.sparse:
            dense = self._array(name, float, _ANY, self._n_columns, within=_DATA, has_gaps=has_gaps)
            return len(dense)
        n_entries = len(self._array("data", float, _ANY, within=_DATA))
        self._array("indices", int, n_entries)
        shape = len(self._array("indptr", int, _ANY, within=(0, n_entries))) - 1, self._n_columns
        is_sorted = checked_csr(self.arrays, shape).has_canonical_format
        if name in self.arrays or tuple(self.arrays.get("shape", shape)) != shape or not is_sorted:
            raise ValueError("its sparse matrix does not fit together")
        return shape[0]

    def _targets(self, n_rows: int, weights: str) -> None:
        if self.n_classes:
            y = self._array("y", int, n_rows, within=(0, self.n_classes - 1))
        else:
            y = self._array("y", float, n_rows, within=_DATA)
        if len(np.unique(y)) < (2 if self.n_classes else 1):
            raise ValueError("it has no rows, or only one class")
        if weights in self.arrays:
            self._array(weights, float, n_rows, within=(_ABOVE_ZERO, LARGEST_NUMBER))

    def _constant(self, name: str, value: int) -> None:
        self._array(name, int, within=(value, value))

    def _array(
        self,
        name: str,
        kind: type,
        *shape: int | None,
        within: tuple[float, float] = (-_LARGEST, _LARGEST),
        has_gaps: bool = False,
    ) -> np.ndarray:
        array, (low, high) = self.arrays[name], within
        if array.dtype not in _TYPES[kind]:
            raise ValueError(f"its array {name!r} holds {array.dtype}, not {kind.__name__}")
        lengths = zip(shape, array.shape, strict=False)
        if array.ndim != len(shape) or any(wanted not in (_ANY, own) for wanted, own in lengths):
            raise ValueError(f"its array {name!r} has the wrong shape, {array.shape}")
        ends = (np.fmin, np.fmax) if has_gaps else (np.minimum, np.maximum)
        if array.size and not all(low <= float(end.reduce(array, None)) <= high for end in ends):
            raise ValueError(f"its array {name!r} has values out of range")
        return array

    def _under(self, prefix: str) -> "SavedArrays":
        return replace(self, arrays=under(prefix, self.arrays))

    @property
    def _n_columns(self) -> int:
        return sum(part.width * len(part.names) for part in self.encoder.parts)
