"""The best subset for least squares, by adding, dropping and swapping columns.

Unlike elimination, it finds a few columns among thousands that are correlated with them, and those
that count only once another is in.
"""

from functools import cache, cached_property

import numpy as np

from swarm_ray.rankings.columns import whitened
from swarm_ray.tasks import Target

MOST_MEMBERS = 40
ROWS_PER_MEMBER = 5
PENALTY = 1e-3  # per row; it keeps collinear columns apart
LEAST_GAIN = 1e-3  # of the squared error, for a swap


def stepwise_order(values: np.ndarray, target: Target, seed: int) -> np.ndarray:
    """The best subset from its most needed member on; then what forward selection adds to it."""
    n_rows, n_columns = values.shape
    largest = min(MOST_MEMBERS, n_rows // ROWS_PER_MEMBER + 1, n_columns)
    products = _Products(whitened(values, target), whitened(target.ranking_outputs, target))
    # Growing too far and shrinking again finds columns that an early mistake hid.
    fit, path = _Fit(products, []).grown(largest), []
    while fit.members:
        fit = fit.swapped()
        # The extended Bayesian information criterion.
        cost = len(fit.members) * np.log(n_rows * n_columns)
        path.append((n_rows * np.log(fit.error) + cost, fit.members))
        fit = fit.without(fit.weakest)
    fit, dropped = _Fit(products, min(path)[1]), []
    while fit.members:
        dropped.append(fit.weakest)
        fit = fit.without(fit.weakest)
    order = _Fit(products, dropped[::-1]).grown(largest).members
    return np.concatenate([order, np.delete(np.arange(n_columns), order)])


class _Products:
    """The Gram matrix, of which only the lines of columns that join a subset are worked out."""

    def __init__(self, values: np.ndarray, outputs: np.ndarray) -> None:
        self.penalty = PENALTY * len(values)
        self.diagonal = np.einsum("ij,ij->j", values, values) + self.penalty
        self.with_outputs, self.total = outputs.T @ values, float((outputs**2).sum())
        self.line = cache(lambda column: values[:, column].copy() @ values)


class _Fit:
    """Least squares on `members`, and what each move from there would gain."""

    def __init__(self, products: _Products, members: list[int]) -> None:
        self._products, self.members = products, members
        lines = np.array([products.line(member) for member in members], np.float32)
        self._lines = lines.reshape(len(members), len(products.diagonal))
        inverse = np.linalg.inv(self._lines[:, members] + products.penalty * np.eye(len(members)))
        right = products.with_outputs[:, members].T
        slopes = inverse @ right
        self.error = max(products.total - (slopes * right).sum(), 1e-9)
        self._inverse, self._slopes = inverse.astype(np.float32), slopes.astype(np.float32)

    @property
    def weakest(self) -> int:
        return self.members[((self._slopes**2).sum(axis=1) / self._inverse.diagonal()).argmin()]

    def without(self, member: int) -> "_Fit":
        return _Fit(self._products, [other for other in self.members if other != member])

    def grown(self, size: int) -> "_Fit":
        fit = self
        while len(fit.members) < size:
            _, unexplained, with_errors = fit._residuals
            gains = (with_errors**2).sum(axis=0) / unexplained
            gains[fit.members] = -1
            fit = _Fit(self._products, [*fit.members, int(gains.argmax())])
        return fit

    def swapped(self) -> "_Fit":
        """After the best exchange of a member for another column, for as long as one gains."""
        fit = self
        for _ in range(len(self.members) + 1):
            gains = fit._swap_gains()
            leaving, joining = np.unravel_index(gains.argmax(), gains.shape)
            if gains[leaving, joining] <= LEAST_GAIN * fit.error:
                break
            members = fit.members.copy()
            members[leaving] = int(joining)
            fit = _Fit(self._products, members)
        return fit

    @cached_property
    def _residuals(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For every column: its slopes on the members, the square of what they leave of it, and
        that remainder's product with the errors."""
        products, loadings = self._products, self._inverse @ self._lines
        explained = np.einsum("ij,ij->j", loadings, self._lines)
        unexplained = np.maximum(products.diagonal - explained, products.penalty)
        return loadings, unexplained, products.with_outputs - self._slopes.T @ self._lines

    def _swap_gains(self) -> np.ndarray:
        """(members, columns): a column's gain once the member has left, less the member's own."""
        loadings, unexplained, with_errors = self._residuals
        unique = 1 / self._inverse.diagonal()[:, None]  # what the other members leave of each
        sizes, freed = (self._slopes**2).sum(axis=1, keepdims=True), loadings * unique
        gains = freed * (2 * np.dot(self._slopes, with_errors) + freed * sizes)
        gains += (with_errors**2).sum(axis=0)
        gains /= unexplained + freed * loadings
        gains[:, self.members] = 0
        return gains - sizes * unique
