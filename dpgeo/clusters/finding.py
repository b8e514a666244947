"""Find the clusters of a noisy map. This reads only what a release holds, so it costs no budget."""

from collections.abc import Callable

import numpy as np

from dpgeo.arrays import Floats, Ints
from dpgeo.clusters.chance import Chance
from dpgeo.clusters.dense import dense_patches
from dpgeo.clusters.layers import Clustering, Figures, centres, describe
from dpgeo.clusters.refine import refined
from dpgeo.estimate.result import Estimate
from dpgeo.lattice.cells import Grid
from dpgeo.options.clusters import ClusterOptions

Interval = Callable[[Ints, int], tuple[Floats, Floats]]
"""From each cell's group (-1 for none) and the number of groups to the 95% interval of each group's count."""


def find_clusters(
    grid: Grid, estimate: Estimate, options: ClusterOptions, interval: Interval, chance: Chance | None = None
) -> Clustering:
    """Without `chance`, the counts are taken to be exact, with one row per person."""
    chance = chance or Chance()
    threshold, patches = dense_patches(grid, estimate, chance, options.threshold)
    patches = refined(grid, estimate, chance, patches, options)
    low, high = interval(patches.groups(grid), len(patches)) if len(patches) else (np.empty(0), np.empty(0))
    figures = Figures(patches.total(estimate.count[patches.cells]), low, high, *centres(grid, estimate.count, patches))
    return describe(grid, threshold, patches, figures, options.rectangles)
