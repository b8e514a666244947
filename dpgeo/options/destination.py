"""Options that say where a result is written."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dpgeo.options.declare import Options, option


@dataclass(kw_only=True)
class DestinationOptions(Options):
    to: Any = option(
        "Output",
        "Where to write: a .gpkg, .parquet or .geojson file, or a postgresql:// URL.",
        kind="destination",
        advanced=False,
    )
    name: str | None = option("Name", "The name that the layers start with. Default: the output file's name.")
    overwrite: bool = option("Replace", "Replace an earlier result of the same name.", kind="flag")
    map: Path | None = option("Web map", "Also write an interactive map to this .html file.", kind="output")
    schema: str = option("Schema", "The PostGIS schema for the tables.", default="dpgeo")
    readers: tuple[str, ...] | None = option("Readers", "PostGIS roles that may read the tables.", kind="list")
    same_database: bool = option(
        "Allow readers in the source's database",
        "Grant readers in the database that holds the points, where they can see the raw table's row count.",
        kind="flag",
    )
