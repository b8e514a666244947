"""Exact trips, and the routes that follow on from them.

Each trip is one row, so the bound of tally.py holds for flows as it stands. For routes, the same rows keep the same
weights. A trip lies in the bin of the one candidate route that starts with it, if there is one, and otherwise in a
spare bin that is never answered. Which bin depends on that person's own trips and on the list of candidates, which is
made from earlier noisy answers. So one person adds at most M to the sums of each length of route, and the lengths, each
with a meter of its own, compose.
"""

from dataclasses import replace

import numpy as np

from dpgeo.arrays import Bools, Ints
from dpgeo.private.tally import HeldTally, Rows, Sums


class Journeys:
    def __init__(self, places: int, slices: int, bins: Ints, person: Ints | None, goes_on: Bools | None = None) -> None:
        """`goes_on` says, for each trip, whether the next one continues that person's track."""
        self._slices, self._pairs = slices, places * places
        self._bins, self._person, self._goes_on = bins, person, goes_on
        self._route: Ints | None = None

    def _tally(self, size: int, bins: Ints) -> HeldTally:
        people = None if self._person is None else int(self._person.max(initial=0)) + 1
        return HeldTally(size, [Rows(bins, self._person)], people)

    def trips(self) -> HeldTally:
        return self._tally(self._slices * self._pairs, self._bins)

    def lengthened(self, heads: Ints, tails: Ints, cap: int) -> Sums:
        """The sums, slice by slice, of routes that are one place longer than those of the last call.

        Route n is `heads[n]` and, starting one trip later, `tails[n]`. Both are numbers of routes in the last call, or
        at first of pairs of places. The list is in order of head and then tail, and is not empty.
        """
        assert self._goes_on is not None
        route = self._bins.astype(np.int64) % self._pairs if self._route is None else self._route
        own, listed = route << 32 | np.roll(route, -1), heads.astype(np.int64) << 32 | tails
        found = np.minimum(np.searchsorted(listed, own), len(listed) - 1)
        # Where either part is -1, `own` is negative and matches nothing.
        self._route = np.where(self._goes_on & (listed[found] == own), found, -1)
        size = self._slices * len(listed)
        bins = np.where(self._route < 0, size, self._bins // self._pairs * len(listed) + self._route)
        sums = self._tally(size + 1, bins).sums(cap)
        return replace(sums, values=sums.values[:size])
