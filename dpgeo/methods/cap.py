"""Choose the cap from noisy histograms. A low cap tilts the map toward light users; a high one drowns it in noise."""

import math

import numpy as np

from dpgeo.arrays import Floats
from dpgeo.estimate.capping import Capping
from dpgeo.options.privacy import MOST_POINTS


def rescaled_error(capping: Capping, noise: float) -> float:
    """The predicted relative error of an adaptive map, when noise has this deviation per point of cap.

    The constants are fitted to area counts on check-in and taxi data. The optimum is broad, so rough ones serve.
    """
    drowning = 7.5 * (noise * capping.cap / max(capping.kept or 0, 1e-9)) ** 0.42
    return float(np.linalg.norm([drowning, 0.5 * capping.shift, 0.3 * capping.doubt]))


def capped_error(capping: Capping, noise: float, bins: int) -> float:
    """The same for flat counts, in points: what the cap cuts off, and the noise on the thousandths of the map."""
    return (capping.kept or 0) * (capping.factor - 1) + 0.8 * noise * capping.cap * math.sqrt(bins * min(bins, 1000))


def candidates(histograms: Floats, sizes: Floats, points: Floats) -> list[Capping]:
    """A cap at each rung, up to the highest that probably has people."""
    highest = min(sizes[np.flatnonzero(np.median(histograms, axis=0) > 0).max(initial=0)], MOST_POINTS)
    return [Capping.of(int(size), histograms, sizes, points) for size in sizes if 1 <= size <= highest]
