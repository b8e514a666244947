"""Small products of every kind, made without the rest of dpgeo."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from geopandas.testing import assert_geodataframe_equal

from dpgeo.product import FORMAT_VERSION, Product

CRS = "EPSG:32610"
WEST, SOUTH = 550_000.0, 4_180_000.0


def metadata(**changes):
    return {
        "kind": "grid",
        "date": "2026-03-01",
        "format_version": FORMAT_VERSION,
        "epsilon": 0.5,
        "delta": 0.0,
        "person": "rider",
        "max_points": 5,
        "counts": "points",
        "shape": "square",
        "cell_width": 100.0,
        "cell_height": 100.0,
        "crs": CRS,
        "method": "adaptive",
        "rescaled": True,
        "interval_level": 0.95,
        "checks": True,
        "notice": "Counts carry noise that hides any one rider.",
    } | changes


def counted(count):
    count = np.asarray(count, dtype=float)
    return {"count": count, "count_low": np.maximum(count * 0.9 - 5, 0), "count_high": count * 1.1 + 5}


def grid(side=6, peak=400.0, crs=CRS, **changes):
    """Squares of 100 m with a hill in the middle, a cluster of one part and a cluster of two."""
    i, j = (each.ravel() for each in np.indices((side, side), dtype=np.int32))
    x, y = WEST + 100 * i, SOUTH + 100 * j
    boxes = shapely.box(x, y, x + 100, y + 100)
    count = peak * np.exp(-30 * ((i / side - 0.5) ** 2 + (j / side - 0.5) ** 2))
    cluster = pd.array(np.where(count >= peak / 2, 1, None), dtype="Int64")
    cells = {"i": i, "j": j, **counted(count), "resolution_m": 100.0, "cluster_id": cluster}
    outlines = [shapely.coverage_union_all(boxes[count >= peak / 2]), shapely.MultiPolygon([boxes[0], boxes[2]])]
    clusters = {"cluster_id": [1, 2], **counted([count[count >= peak / 2].sum(), 12])}
    layers = {
        "cells": gpd.GeoDataFrame(cells, geometry=boxes, crs=crs),
        "clusters": gpd.GeoDataFrame(clusters, geometry=outlines, crs=crs),
        "hulls": gpd.GeoDataFrame(clusters, geometry=shapely.convex_hull(outlines), crs=crs),
    }
    return Product(metadata(**changes), layers)


def assert_same(found, expected):
    assert found.metadata == expected.metadata
    assert list(found.layers) == list(expected.layers)
    for key, frame in expected.layers.items():
        assert type(found.layers[key]) is type(frame)
        pd.testing.assert_frame_equal(found.layers[key], frame, check_exact=True)
        if isinstance(frame, gpd.GeoDataFrame):
            assert_geodataframe_equal(found.layers[key], frame, check_geom_type=True)
