"""Which values are wild, and which only look so."""

import numpy as np
import pytest

from swarm_ray.data.outliers import find_bounds, is_outside, slips_and_codes, without_wild

CLEAN = {
    "normal": lambda rng, n: rng.normal(size=n),
    "age": lambda rng, n: rng.normal(45, 12, n).round(),
    "percent": lambda rng, n: rng.uniform(0, 100, n),
    "grade": lambda rng, n: rng.integers(1, 6, n),
    "flag": lambda rng, n: rng.random(n) < 0.3,
    "with blanks": lambda rng, n: np.where(rng.random(n) < 0.3, np.nan, rng.normal(size=n)),
}


def wild_rows(column):
    column = np.asarray(column, float)
    return np.flatnonzero(is_outside(column, find_bounds(column[:, None]))).tolist()


@pytest.mark.parametrize("kind", CLEAN)
@pytest.mark.parametrize("n_rows", [40, 5000])
@pytest.mark.parametrize("cells", [[], [999], [-999], [1e12], [999, -9999, 1e100], [999] * 4])
def test_the_cells_that_were_put_in_are_found(kind, n_rows, cells):
    column = CLEAN[kind](np.random.default_rng(0), n_rows).astype(float)
    column[: len(cells)] = cells
    assert wild_rows(column) == list(range(len(cells)))


@pytest.mark.parametrize(
    "column",
    [
        np.arange(200_000) < 100,
        np.append(np.zeros(998), [12.5, 300]),  # a refund
        np.append(np.zeros(900), [0.001, *np.ones(99)]),  # a stray cell does not make the flag wild
        np.append(np.zeros(300), np.linspace(995, 1005, 700)),
        np.append(np.linspace(0, 1, 199_900), np.linspace(1000, 1001, 100)),
        np.append(np.full(960, 999), np.arange(40)),
        np.repeat([1, 10, 100, 1000], [50, 50, 50, 50]),
        np.repeat([1, 10, 100, 1000], [20, 20, 140, 20]),
        np.repeat([0, 1, 2, 5, 10, 100], 50),
        2.0 ** np.arange(40),
        np.full(5, np.nan),
        [7],
    ],
)
def test_honest_columns_have_nothing_wild(column):
    assert wild_rows(column) == []


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, shape: rng.lognormal(0, 2, shape),
        lambda rng, shape: rng.pareto(1.2, shape),
        lambda rng, shape: rng.lognormal(5, 1.5, shape) * (rng.random(shape) < 0.05),
        lambda rng, shape: rng.negative_binomial(0.1, 0.05, shape).astype(float),
    ],
)
def test_heavy_tails_are_seldom_wild(draw):
    columns = draw(np.random.default_rng(0), (1000, 400))
    assert is_outside(columns, find_bounds(columns)).any(axis=0).mean() < 0.03
    assert np.mean([len(slips_and_codes(column)[0]) > 0 for column in columns.T]) <= 0.01


def test_a_column_is_judged_alone():
    rng = np.random.default_rng(0)
    columns = np.column_stack([np.full(60, np.nan), *(draw(rng, 60) for draw in CLEAN.values())])
    columns[:5, 3], columns[0, 4] = -9999, 999
    alone = [find_bounds(column[:, None]) for column in columns.T]
    np.testing.assert_array_equal(find_bounds(columns), np.hstack(alone))


def test_a_matrix_is_copied_only_if_a_cell_is_wild():
    values = np.random.default_rng(0).normal(size=(100, 3)).astype(np.float32)
    assert without_wild(values, find_bounds(values)) is values
    values[7, 1] = 999
    tamed = without_wild(values, find_bounds(values))
    assert tamed.dtype == np.float32 and values[7, 1] == 999
    assert np.argwhere(np.isnan(tamed)).tolist() == [[7, 1]]


@pytest.mark.parametrize(("row", "cell"), [(20, 1e12), (150, 1e12), (20, 9999), (280, 0)])
def test_growth_may_go_on_despite_one_bad_training_cell(row, cell):
    users = 1.03 ** np.arange(450) * np.exp(0.02 * np.random.default_rng(0).normal(size=450))
    users[row] = cell
    assert not is_outside(users[300:], find_bounds(users[:300, None])).any()
