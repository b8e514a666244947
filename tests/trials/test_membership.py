"""The audit's statistics, on seeded mechanisms whose true epsilon is known."""

import numpy as np
import pytest
from scipy.stats import binomtest

from dpgeo.trials.membership import epsilon_bound, telling_event


def bound(absent, present, delta=0.0, doubt=0.01):
    cut = len(absent) // 4
    return telling_event(absent[:cut], present[:cut], delta, doubt).bound(absent[cut:], present[cut:], delta, doubt)


def laplace(seed, figures=10, runs=8000):
    return np.random.default_rng(seed).laplace(size=(2, runs, figures))


@pytest.mark.parametrize(("likelier", "rarer"), [(500, 180), (1000, 0), (40, 3)])
def test_the_bound_comes_from_exact_binomial_limits(likelier, rarer):
    low, high = (binomtest(count, 1000).proportion_ci(0.99, "exact") for count in (likelier, rarer))
    found = epsilon_bound(np.array(likelier), np.array(rarer), 1000, 0.001, 0.01)
    assert found == pytest.approx(np.log((low.low - 0.001) / high.high))


@pytest.mark.parametrize("shift", [1, -1])
def test_one_moved_figure_among_many_gives_nearly_its_epsilon(shift):
    absent, present = laplace(1)
    present[:, 3] += shift
    assert 0.8 < bound(absent, present) <= 1


def test_small_moves_in_several_figures_are_added_up():
    absent, present = laplace(2)
    present[:, :3] += 0.5
    assert 1 < bound(absent, present) <= 1.5


def test_a_move_that_hides_under_shared_noise_is_found():
    absent, present = (each + 50 * each[:, :1] for each in laplace(3))
    present[:, 3] += 4
    assert bound(absent, present) > 3


@pytest.mark.parametrize("wider", [0, 1])
def test_a_change_of_spread_is_found_whichever_dataset_has_it(wider):
    runs = laplace(4)
    runs[wider, :, 5] *= 3
    assert bound(*runs) > 2


def test_choosing_among_many_figures_proves_nothing_where_there_is_nothing():
    assert bound(*laplace(5, figures=100, runs=400)) == 0
    assert bound(np.ones((100, 3)), np.ones((100, 3))) == 0


def test_a_rare_outright_leak_counts_only_beyond_delta():
    absent, present = laplace(6, figures=2)
    present[::20, 0] = 1000
    assert bound(absent, present) > 2
    assert bound(absent, present, delta=0.05) == 0
