"""The layers of a release of flows, from noisy estimates and public geometry."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from dpgeo.arrays import Bools, Floats, Ints
from dpgeo.estimate.capping import Capping
from dpgeo.estimate.result import Estimate
from dpgeo.lattice.cells import Grid
from dpgeo.layout import Layout
from dpgeo.trips.routes import Level
from dpgeo.trips.table import Table

ARROW = " → "
BEND = 0.1
"""A line bows to its right by this part of its length, so that the two directions lie apart."""
_PIECES = 12
_ALONG = np.linspace(0, 1, _PIECES + 1)


class Drawing:
    """Positions are complex numbers here, which makes a turn to the right a product."""

    def __init__(self, layout: Layout) -> None:
        places, self._slices = layout.places, layout.slices.labels
        self._frame, self._crs = places.frame(), places.crs
        if isinstance(places, Grid):
            x, y = places.lattice.centres(places.i, places.j)
            self._labels = np.array([f"{i},{j}" for i, j in zip(places.i, places.j, strict=True)], object)
        else:
            (x, y), self._labels = places.centres(), np.array(places.labels, object)
        self.centres: Floats = np.column_stack([x, y])
        self._at = x + 1j * y

    def _arcs(self, stops: Ints) -> Any:
        """A line through each row of places. A trip within one place is a small loop from its centre."""
        start, end = self._at[stops[:, :-1, None]], self._at[stops[:, 1:, None]]
        radius = np.sqrt(self._frame.area.to_numpy())[stops[:, :-1, None]] / 8
        points = start * (1 - _ALONG) + end * _ALONG - 4j * BEND * (end - start) * _ALONG * (1 - _ALONG)
        points = np.where(start == end, start + 1j * radius * (1 - np.exp(-2j * np.pi * (_ALONG % 1))), points)
        points = np.column_stack([points[:, :, :-1].reshape(len(stops), points.shape[1] * _PIECES), points[:, -1, -1]])
        return shapely.linestrings(np.stack([points.real, points.imag], axis=-1))

    def _lines(self, stops: Ints, slices: Ints, found: Iterable[Floats], capping: Capping) -> gpd.GeoDataFrame:
        count, low, high = (each / capping.factor for each in found)
        # Frequent travellers, whom the cap scales down, also take other trips than the rest. The factor is fitted.
        tilted = replace(capping, doubt=math.hypot(capping.doubt, 1.5 * capping.shift**2))
        restored = tilted.restore(Estimate(count, low, high, np.zeros(len(count), np.int64)))
        columns = {"origin": self._labels[stops[:, 0]], "destination": self._labels[stops[:, -1]]}
        if stops.shape[1] > 2:
            names = np.array([ARROW.join(each) for each in self._labels[stops]], object)
            columns = {"route": names, "stops": np.full(len(stops), stops.shape[1])} | columns
        columns = {name: pd.array(each, "string") if each.dtype == object else each for name, each in columns.items()}
        columns |= {name: self._slices[name].array.take(slices) for name in self._slices}
        columns |= {"count": restored.count, "count_low": restored.low, "count_high": restored.high}
        return gpd.GeoDataFrame(columns, geometry=self._arcs(stops), crs=self._crs)

    def flows(self, table: Table, listed: Bools, capping: Capping) -> gpd.GeoDataFrame:
        """The listed bins, largest first."""
        bins = np.flatnonzero(listed)
        bins = bins[np.argsort(-table.count[bins], kind="stable")]
        slices, *stops = np.unravel_index(bins, (len(self._slices), len(self._at), len(self._at)))
        found = (each[bins] for each in (table.count, table.low, table.high))
        return self._lines(np.column_stack(stops), slices, found, capping)

    def routes(self, levels: list[Level], capping: Capping) -> gpd.GeoDataFrame:
        none = Level(np.zeros((0, 3), np.int64), np.zeros(0, np.int64), np.zeros(0), 0)
        frames = []
        for each in [level for level in levels if len(level.count)] or [none]:
            found = each.count, np.maximum(each.count - each.margin, 0), each.count + each.margin
            frames.append(self._lines(each.stops, each.slice, found, capping))
        return pd.concat(frames).sort_values("count", ascending=False, kind="stable", ignore_index=True)

    def places(self, table: Table) -> gpd.GeoDataFrame:
        """Every place in every slice, with all of its trips, listed or not."""
        count = table.count.reshape(len(self._slices), len(self._at), -1)
        slices, place = np.divmod(np.arange(count.shape[0] * count.shape[1]), count.shape[1])
        columns = {"place": pd.array(self._labels[place], "string")}
        columns |= {name: self._slices[name].array.take(slices) for name in self._slices}
        columns |= {"departures": count.sum(axis=2).ravel(), "arrivals": count.sum(axis=1).ravel()}
        return gpd.GeoDataFrame(columns, geometry=self._frame.geometry.array.take(place), crs=self._crs)
