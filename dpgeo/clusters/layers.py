"""The layers that describe clusters. Every figure in them comes from the noisy counts of whole cells."""

from typing import TYPE_CHECKING

import numpy as np
import shapely

from dpgeo.arrays import Floats, Ints
from dpgeo.clusters.outlines import outlines
from dpgeo.lattice.cells import Grid

if TYPE_CHECKING:
    import geopandas as gpd


def describe(
    grid: Grid, count: Floats, labels: Ints, low: Floats, high: Floats, rectangles: bool
) -> "dict[str, gpd.GeoDataFrame]":
    """Layers for the clusters that `labels` numbers from 1, given the interval of each one's count."""
    import geopandas as gpd

    (cells,) = np.nonzero(labels)
    i, j, count, cluster = grid.i[cells], grid.j[cells], count[cells], labels[cells] - 1
    number = len(low)

    def total(values: Floats) -> Floats:
        return np.bincount(cluster, values, number).astype(float)

    x, y = grid.lattice.centres(i, j)
    weight = np.maximum(count, 1e-9)
    weight = weight / total(weight)[cluster]
    centre_x, centre_y = total(weight * x), total(weight * y)
    spread = total(weight * ((x - centre_x[cluster]) ** 2 + (y - centre_y[cluster]) ** 2))
    size = np.bincount(cluster, minlength=number)
    names = {"cluster_id": np.arange(1, number + 1), "count": total(count)}
    figures = {
        "count_low": np.asarray(low, float),
        "count_high": np.asarray(high, float),
        "cells": size,
        "area_m2": size * grid.lattice.area * grid.metres_per_unit**2,
        "centre_x": centre_x,
        "centre_y": centre_y,
        "std_distance": np.sqrt(spread) * grid.metres_per_unit,
    }
    shapes = outlines(grid.lattice, i, j, cluster)
    layers = {"clusters": (names | figures, shapes), "hulls": (names, shapely.convex_hull(shapes))}
    if rectangles:
        layers["rectangles"] = names, shapely.envelope(shapes)
    return {key: gpd.GeoDataFrame(data, geometry=geometry, crs=grid.crs) for key, (data, geometry) in layers.items()}
