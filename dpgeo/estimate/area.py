"""The interval of a sum over cells or zones. dpgeo.count_in, in sql/, holds the same formula."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dpgeo.arrays import Floats, Ints
from dpgeo.estimate.result import Estimate


def area_sums(
    estimate: Estimate, facts: Mapping[str, Any], bins: Ints, groups: Ints, number: int, parts: Floats | float = 1.0
) -> tuple[Floats, Floats, Floats]:
    """Count, low and high of each of `number` groups, which hold these `parts` of these `bins`."""

    def total(values: Floats) -> Floats:
        return np.bincount(groups, values, number).astype(float)

    count, low, high = (each[bins] * parts for each in (estimate.count, estimate.low, estimate.high))
    sums = total(count)
    shared = (facts["rescale_doubt"] * sums) ** 2
    below, above = (np.sqrt(total(side**2) + shared) for side in (count - low, high - count))
    return sums, np.maximum(sums - below, total(low)), np.minimum(sums + above, total(high))
