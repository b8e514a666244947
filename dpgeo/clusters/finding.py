"""Find the clusters of a noisy map. This reads only what a release holds, so it costs no budget."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from dpgeo.arrays import Floats, Ints
from dpgeo.clusters import graph
from dpgeo.clusters.chance import Chance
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
    count = estimate.count
    threshold = options.threshold or max(2 * float(np.mean(count)), 1.0)
    (cells,) = np.nonzero(count >= threshold)
    part = graph.components(len(cells), *graph.pairs(graph.neighbours(grid.lattice, grid.i[cells], grid.j[cells])))
    groups = np.full(len(grid), -1)
    groups[cells] = part
    size = np.bincount(part)
    low, high = interval(groups, len(size)) if len(size) else (np.empty(0), np.empty(0))
    sure = (chance or Chance()).stands_out(
        np.bincount(part, count[cells]), size * np.abs(count.mean()), size * 1.0, len(grid)
    )
    (kept,) = np.nonzero((size >= options.min_cells) & sure)
    kept = kept[np.argsort(-np.bincount(part, count[cells])[kept], kind="stable")]
    ids = np.zeros(len(size) + 1, np.int64)
    ids[kept] = np.arange(1, len(kept) + 1)
    labels = ids[groups]
    return Clustering(labels, threshold, describe(grid, count, labels, low[kept], high[kept], options.rectangles))
