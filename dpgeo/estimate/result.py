"""What a method finds."""

from dataclasses import dataclass

from dpgeo.arrays import Floats, Ints


@dataclass(frozen=True)
class Estimate:
    """A count and its 95% interval for each bin, in points, computed from noisy measurements alone."""

    count: Floats
    low: Floats
    high: Floats
    level: Ints
    """The finest block that the bin was measured in is 2**level cells across, counted from the grid's least i and j."""
