"""Choose the cap from noisy histograms. A low cap distorts the map toward light users; a high one drowns it in noise."""

import numpy as np

from dpgeo.arrays import Floats
from dpgeo.estimate.capping import Capping
from dpgeo.measuring import RUNGS

_CAPS = np.unique(np.rint(2 ** np.arange(0, 19.9, 0.5)).astype(int))


def _candidates(histograms: Floats) -> list[int]:
    highest = RUNGS[np.flatnonzero(np.median(histograms, axis=0) > 0).max(initial=0)]
    return [int(cap) for cap in _CAPS if cap <= highest]


def choose_cap(histograms: Floats, noise: float, bins: int, *, rescaled: bool) -> Capping:
    """The cap with the least predicted error. `noise` is the deviation of one count's noise at a cap of 1."""

    def error(capping: Capping) -> float:
        total = (capping.kept or 0) * capping.factor
        if not rescaled:
            return total - (capping.kept or 0) + 10 * noise * capping.cap * bins**0.5
        return float(
            capping.lump * total + (40 * noise * capping.cap * capping.factor) ** 2 + (capping.doubt * total) ** 2
        )

    return min((Capping.of(cap, histograms) for cap in _candidates(histograms)), key=error)
