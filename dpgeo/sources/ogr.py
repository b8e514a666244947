"""GeoPackage, Shapefile, GeoJSON and whatever else GDAL reads."""

from collections.abc import Iterator

import pyarrow as pa
import pyogrio

from dpgeo.options.source import SourceOptions
from dpgeo.sources.tables import BATCH_ROWS, Columns, Selection, Table


class OgrTable(Table):
    def __init__(self, path: str, options: SourceOptions) -> None:
        self._path, self._layer = path, options.layer
        with pyogrio.open_arrow(path, layer=self._layer, use_pyarrow=True) as (meta, reader):
            self.schema = reader.schema
            self.geometries = {meta["geometry_name"] or "wkb_geometry": meta["crs"]} if meta["geometry_type"] else {}

    def read(self, selection: Selection) -> Iterator[Columns]:
        with pyogrio.open_arrow(self._path, layer=self._layer, columns=selection.names, use_pyarrow=True) as (
            _,
            reader,
        ):
            for batch in reader:
                yield {name: batch.column(name) for name in selection.names}
