"""A grid: the cells of a lattice that cover a region."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pyproj import CRS

from dpgeo.arrays import Ints
from dpgeo.lattice.shapes import Lattice

if TYPE_CHECKING:
    import geopandas as gpd


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells in order of i, then j. A cell's number is its place in that order."""

    shape: str
    cell: tuple[float, float]
    """Width and height of an edge, in metres."""
    crs: CRS
    i: Ints
    j: Ints

    def __len__(self) -> int:
        return len(self.i)

    @cached_property
    def metres_per_unit(self) -> float:
        return float(self.crs.axis_info[0].unit_conversion_factor)

    @cached_property
    def lattice(self) -> Lattice:
        return Lattice(self.shape, self.cell[0] / self.metres_per_unit, self.cell[1] / self.metres_per_unit)

    def find(self, i: Ints, j: Ints) -> Ints:
        """Each cell's number, or -1 for a cell that is not in the grid."""
        keys, wanted = (self.i << 32) + self.j, (i << 32) + j
        place = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return np.where(keys[place] == wanted, place, -1)

    def frame(self) -> "gpd.GeoDataFrame":
        import geopandas as gpd

        return gpd.GeoDataFrame(
            {"i": self.i, "j": self.j}, geometry=self.lattice.polygons(self.i, self.j), crs=self.crs
        )

    def describe(self) -> dict[str, Any]:
        """The grid's entries in a release's metadata."""
        crs = self.crs.to_string()
        return {"shape": self.shape, "cell_width": self.cell[0], "cell_height": self.cell[1], "crs": crs}

    @classmethod
    def described(cls, metadata: Mapping[str, Any], i: Ints, j: Ints) -> Self:
        """The grid of a release, from its metadata and its cells in order."""
        cell = metadata["cell_width"], metadata["cell_height"]
        return cls(metadata["shape"], cell, CRS(metadata["crs"]), i.astype(np.int64), j.astype(np.int64))
