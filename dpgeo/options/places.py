"""Options that say which places are counted: the cells of a grid, or zones."""

from dataclasses import dataclass
from typing import Any

from dpgeo.errors import InputError
from dpgeo.options.declare import Options, option
from dpgeo.options.grid import GridOptions


@dataclass(kw_only=True)
class ZoneOptions(Options):
    zones: Any = option("Zones", "Public polygons, such as districts or census tracts.", kind="polygons")
    zones_layer: str | None = option("Layer of the zones", "The layer, where the zones' file has several.")
    zones_table: str | None = option("Table of the zones", "A PostGIS table of zones, in --zones or in the source.")
    zone_label: str | None = option("Zone name column", "The zones' column that names each one.")

    @property
    def zoned(self) -> bool:
        return self.zones is not None or self.zones_table is not None


@dataclass(kw_only=True)
class PlaceOptions(ZoneOptions, GridOptions):
    def check(self) -> None:
        grid = [name for name in ("region", "region_table", "cell", "like") if getattr(self, name, None) is not None]
        if self.zoned and grid:
            raise InputError(f"Zones take the place of a grid. Leave out --{grid[0].replace('_', '-')}.")
        if not self.zoned and (self.zones_layer or self.zone_label):
            raise InputError("--zones-layer and --zone-label need --zones.")
