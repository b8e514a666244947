"""A lower bound on epsilon, from releases made with and without one person.

(epsilon, delta)-DP says that P(event | one dataset) <= exp(epsilon) P(event | the other) + delta for every event. Some
runs choose an event. Fresh runs count how often it happens, and since those counts are binomial, Clopper and Pearson's
exact limits on the two chances give a bound that holds whatever the event and however it was chosen.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from dpgeo.arrays import Floats, Ints

Statistics = Callable[[Floats], Floats]
"""From (runs, figures of a release) to (runs, statistics)."""


def epsilon_bound(likelier: Ints, rarer: Ints, runs: int, delta: float, doubt: float) -> Floats:
    """From how often an event happened in `runs` of each dataset. It is too high with chance `doubt` at most."""
    least = np.r_[0, betaincinv(np.arange(1, runs + 1), np.arange(runs, 0, -1), doubt / 2)]
    return np.asarray(np.log(np.maximum(least[likelier] - delta, 1e-300) / (1 - least[runs - rarer])))


def _statistics(absent: Floats, present: Floats) -> Statistics:
    """Each figure, its distance from the usual, and the likelihood ratios under Laplace and Gaussian noise."""
    centre = absent.mean(axis=0)
    shift = present.mean(axis=0) - centre
    scatter = np.vstack([absent - centre, present - centre - shift])
    spread = scatter.std(axis=0) + 1e-3 * np.abs(shift) + 1e-9
    scatter, shift = scatter / spread, shift / spread
    # Most figures do not move, and summing them would only add noise, so sums stop at various ranks.
    ranks = np.argsort(np.argsort(-np.abs(shift)))
    leading = ranks[:, None] < np.unique(np.geomspace(1, len(shift), 12).round())
    ridge = 1e-4 + (len(shift) / len(scatter)) ** 2  # Few runs say little of how the figures move together.
    covariance = scatter.T @ scatter / len(scatter) + ridge * np.eye(len(shift))
    weights = np.zeros(leading.shape)
    for column, chosen in enumerate(leading.T):
        weights[chosen, column] = np.linalg.solve(covariance[np.ix_(chosen, chosen)], shift[chosen])

    def statistics(figures: Floats) -> Floats:
        z = (figures - centre) / spread
        return np.hstack([z, np.abs(z), (np.abs(z) - np.abs(z - shift)) @ leading, z @ weights])

    return statistics


@dataclass(frozen=True)
class Event:
    """That one statistic of a release lies on one side of a threshold."""

    statistics: Statistics
    column: int
    threshold: float
    above: bool
    present: bool
    """Whether it is likelier with the person than without."""

    def bound(self, absent: Floats, present: Floats, delta: float, doubt: float) -> float:
        """From runs that had no part in choosing the event."""
        counts = [
            np.sum((self.statistics(figures)[:, self.column] > self.threshold) == self.above, keepdims=True)
            for figures in ((present, absent) if self.present else (absent, present))
        ]
        return max(float(epsilon_bound(counts[0], counts[1], len(absent), delta, doubt)[0]), 0)


def telling_event(absent: Floats, present: Floats, delta: float, doubt: float) -> Event:
    """The event that best tells these runs apart. There are as many of each."""
    statistics, runs = _statistics(absent, present), len(absent)
    values = statistics(np.vstack([absent, present]))
    order = np.argsort(values, axis=0)
    values = np.take_along_axis(values, order, axis=0)
    gaps = np.diff(values, axis=0) / (np.ptp(values, axis=0) + 1e-300)
    present_below, absent_below = np.cumsum(order >= runs, axis=0)[:-1], np.cumsum(order < runs, axis=0)[:-1]
    likelier = np.array([[absent_below, present_below], [runs - absent_below, runs - present_below]])
    bounds = epsilon_bound(likelier, likelier[:, ::-1], runs, delta, doubt)
    # Among equals, the threshold with the most room on both sides is the likeliest to hold up.
    merit = np.where(gaps > 1e-9, bounds + 1e-6 * gaps, -np.inf)
    above, with_person, row, column = np.unravel_index(merit.argmax(), merit.shape)
    return Event(statistics, int(column), float(values[row : row + 2, column].mean()), bool(above), bool(with_person))
