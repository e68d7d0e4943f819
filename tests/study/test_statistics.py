import numpy as np
import pytest
from scipy import stats

from swarm_ray.study.statistics import compare_means, holm, sets_needed


def test_holm_steps_down_and_never_reverses_an_order():
    assert holm([0.04, 0.01, 0.03, 0.005, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.6])
    assert holm([0.7, 0.8]) == [1, 1]


def test_one_order_on_every_set_gives_the_textbook_figures():
    costs = np.arange(1, 9)[:, None] * [1.0, 2, 4]
    comparison = compare_means(costs)
    assert comparison.mean_ranks.tolist() == [1, 2, 3]
    assert comparison.friedman_p == pytest.approx(stats.chi2.sf(2 * 8, df=2))
    for test in comparison.paired_tests:
        assert (test.wins, test.ties, test.losses) == (8, 0, 0)
        assert (test.p, test.holm_p) == pytest.approx((2 / 2**8, 3 * 2 / 2**8))


def test_rounding_noise_is_a_tie_but_a_tiny_value_is_not():
    (test,) = compare_means(np.array([[0.1 + 0.2, 0.3], [1e-30, 1e-20], [2, 1]])).paired_tests
    assert (test.wins, test.ties, test.losses) == (1, 1, 1)


def test_identical_algorithms_show_no_difference():
    comparison = compare_means(np.ones((4, 3)))
    assert comparison.friedman_p == 1 and comparison.mean_ranks.tolist() == [2, 2, 2]
    assert {test.holm_p for test in comparison.paired_tests} == {1}


@pytest.mark.parametrize("n_algorithms", [2, 3, 7])
def test_sets_needed_is_where_a_clean_sweep_becomes_significant(n_algorithms):
    def least_p(n_sets):
        costs = np.outer(np.arange(1, n_sets + 1), np.arange(n_algorithms))
        return min(test.holm_p for test in compare_means(costs).paired_tests)

    needed = sets_needed(n_algorithms)
    assert least_p(needed) < 0.05 <= least_p(needed - 1)
