"""Find the cell of each point."""

from typing import Any

import numpy as np

from dpgeo.arrays import Floats, Ints
from dpgeo.lattice.cells import Grid
from dpgeo.lattice.projection import Projection, read_crs


class Locator:
    """Call it with x and y in the source's CRS for each point's cell number, or -1. Thread-safe and picklable."""

    def __init__(self, grid: Grid, source_crs: Any) -> None:
        self.grid = grid
        self.projection = Projection(read_crs(source_crs, "--source-crs"), grid.crs)

    def __call__(self, x: Floats, y: Floats) -> Ints:
        x, y = self.projection(np.asarray(x, np.float64), np.asarray(y, np.float64))
        lattice = self.grid.lattice
        real = (np.abs(x) < lattice.width * 2**30) & (np.abs(y) < lattice.height * 2**30)
        cells = np.full(len(x), -1, np.int32)
        cells[real] = self.grid.find(*lattice.index(x[real], y[real]))
        return cells
