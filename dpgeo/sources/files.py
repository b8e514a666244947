"""Open files by their format."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

from dpgeo.options.source import SourceOptions
from dpgeo.sources.base import Source, Wanted
from dpgeo.sources.parquet import ParquetTable
from dpgeo.sources.tables import Columns, Selection, Table, TableSource, reading


class CsvTable(Table):
    def __init__(self, path: Path) -> None:
        self._path = path
        self.schema = pa.schema([(name, pa.string()) for name in csv.open_csv(path).schema.names])

    def read(self, selection: Selection) -> Iterator[Columns]:
        convert = csv.ConvertOptions(column_types=self.schema, include_columns=selection.names)
        for batch in csv.open_csv(self._path, convert_options=convert):
            yield {name: batch.column(name) for name in batch.schema.names}


def open_files(options: SourceOptions, wanted: Wanted) -> Source:
    path = Path(options.source).resolve()
    table: Table
    with reading(path.name):
        path.stat()
        if path.suffix in (".parquet", ".csv"):
            table = ParquetTable(path) if path.suffix == ".parquet" else CsvTable(path)
        else:
            from dpgeo.sources.ogr import OgrTable

            table = OgrTable(str(path), options)
    source = TableSource([table], options, wanted)
    source.dataset, source.files = str(path), (path,)
    return source
