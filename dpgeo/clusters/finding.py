"""Find the clusters of a noisy map. This reads only what a release holds, so it costs no budget."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from dpgeo.arrays import Floats, Ints
from dpgeo.clusters import refine
from dpgeo.clusters.chance import Chance
from dpgeo.clusters.dense import automatic, standing_out
from dpgeo.clusters.layers import describe
from dpgeo.estimate.result import Estimate
from dpgeo.lattice.cells import Grid
from dpgeo.options.clusters import ClusterOptions

if TYPE_CHECKING:
    import geopandas as gpd

Interval = Callable[[Ints, int], tuple[Floats, Floats]]
"""From each cell's group (-1 for none) and the number of groups to the 95% interval of each group's count."""


@dataclass(frozen=True, eq=False)
class Clustering:
    labels: Ints
    """Each cell's cluster, numbered from 1 by falling count; 0 outside the clusters."""
    threshold: float
    """The count at which a cell is dense."""
    layers: "dict[str, gpd.GeoDataFrame]"


def find_clusters(
    grid: Grid, estimate: Estimate, options: ClusterOptions, interval: Interval, chance: Chance | None = None
) -> Clustering:
    """Without `chance`, the counts are taken to be exact, with one row per person."""
    chance = chance or Chance()
    if options.threshold is None:
        threshold, whole = automatic(grid, estimate, chance)
    else:
        threshold, whole = options.threshold, standing_out(grid, estimate, chance, options.threshold)
    patches = refine.split(grid, estimate, chance, whole) if options.split else whole
    if options.merge and len(patches):
        patches = refine.merge(grid, estimate.count, patches, options.merge, whole)
    order = np.argsort(-patches.total(estimate.count), kind="stable")
    patches = patches.only(order[patches.sizes[order] >= options.min_cells])

    labels = np.zeros(len(grid), np.int64)
    labels[patches.cells] = patches.patch + 1
    low, high = interval(labels - 1, len(patches)) if len(patches) else (np.empty(0), np.empty(0))
    return Clustering(labels, threshold, describe(grid, estimate.count, labels, low, high, options.rectangles))
