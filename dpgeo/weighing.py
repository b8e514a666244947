"""Buy what is needed to cap people well, and choose the cap and the kind of noise.

Exact sums pass from the tally to the account unread. Every decision here rests on noisy answers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from dpgeo.arrays import Floats, Ints
from dpgeo.estimate.capping import Capping
from dpgeo.estimate.sizes import plausible_histograms
from dpgeo.measuring import WHOLE, rungs_through
from dpgeo.methods.cap import candidates, capped_error, rescaled_error
from dpgeo.methods.flat import measure_all
from dpgeo.options.privacy import PersonOptions
from dpgeo.private.account import Account
from dpgeo.private.laws import rho_for
from dpgeo.private.tally import Sums, Tally

HEADCOUNT = Fraction(1, 100)
"""The part of epsilon that buys the number of people, which says how much the histogram needs."""
LEAST_FOR_GAUSSIAN = 8
"""Below this cap a person cannot be spread widely enough for Gaussian noise to win."""


@dataclass(frozen=True)
class _Chooser:
    tally: Tally
    account: Account
    fixed: int | None
    bins: int
    rescaled: bool

    def histograms(self, epsilon: Fraction, blocks: Ints | None = None) -> Floats:
        meter = self.account.meter(self.tally.histogram(self.fixed or 1, blocks), epsilon)
        return plausible_histograms(measure_all(meter), float(meter.noise(WHOLE).scale))

    def best(self, histograms: Floats, noise: float, power: float = 1) -> tuple[float, Capping]:
        """The least predicted error and its cap, where a person's points are their size to this power."""
        sizes = rungs_through(self.fixed or 1)
        points = sizes**power
        caps = (
            [Capping.of(self.fixed, histograms, sizes, points)] if self.fixed else candidates(histograms, sizes, points)
        )
        errors = [
            rescaled_error(each, noise) if self.rescaled else capped_error(each, noise, self.bins) for each in caps
        ]
        return min(errors), caps[int(np.argmin(errors))]


def _histogram_cost(tally: Tally, account: Account) -> tuple[Fraction, float]:
    """What a histogram should cost, and the noisy number of people. The fewer they are, the more it needs."""
    whole = account.epsilon
    meter = account.meter(tally.histogram(), whole * HEADCOUNT)
    people = max(float(meter.measure(np.zeros(meter.size, np.int64), np.array([WHOLE]))[0]), 1)
    return whole * Fraction(int(np.clip(850 / (people * float(whole)) ** 0.5, 1, 22)), 100), people


def weigh(
    tally: Tally,
    account: Account,
    options: PersonOptions,
    bins: int,
    *,
    rescaled: bool,
    blocks: Callable[[float], Ints] | None = None,
    epsilon: Fraction | None = None,
    spendable: Fraction | None = None,
) -> tuple[Sums, Capping]:
    """The capped sums, ready for `account.meter`, and what the cap did.

    With a delta in the account, `blocks(about_so_many)` gives the blocks for Gaussian noise, which is used if it
    promises less error. `epsilon` fixes the histogram's cost, and `spendable` what the counts will then get.
    """
    gaussian = blocks is not None and account.delta > 0 and (options.max_points or np.inf) >= LEAST_FOR_GAUSSIAN
    if options.person is None or (options.max_points and not rescaled and not gaussian):
        return tally.sums(options.max_points or 1), Capping(options.max_points or 1)
    chooser, people = _Chooser(tally, account, options.max_points, bins, rescaled), 1.0
    if epsilon is None:
        epsilon, people = _histogram_cost(tally, account)
    histograms = chooser.histograms(epsilon * Fraction(2, 3) if gaussian else epsilon)
    error, capping = chooser.best(histograms, 2**0.5 / float(spendable or account.epsilon))
    chosen = None
    if gaussian and blocks and capping.cap >= LEAST_FOR_GAUSSIAN:
        trial = blocks(BLOCKS(people))
        norms, sizes = chooser.histograms(epsilon * Fraction(2, 3), trial), rungs_through(options.max_points or 1)
        # An L2 norm lies between the points and their root. Take the power that gives the total that was measured.
        powers = np.linspace(1, 2, 51)
        totals = np.median(norms @ sizes[:, None] ** powers, axis=0)
        power = float(powers[np.abs(totals - np.median(histograms @ sizes)).argmin()])
        error, capping = chooser.best(histograms, 2**0.5 / float(account.epsilon))
        other_error, other = chooser.best(norms, float(2 * rho_for(account.epsilon, account.delta)) ** -0.5, power)
        if other_error < error:
            capping, chosen = other, trial
    return tally.sums(capping.cap, chosen), capping if rescaled else Capping(capping.cap)


BLOCKS = lambda people: 1000
