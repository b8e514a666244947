"""Options that say where the points are and how to read them."""

from dataclasses import dataclass
from typing import Any

from dpgeo.options.declare import Options, option


@dataclass(kw_only=True)
class SourceOptions(Options):
    source: Any = option(
        "Points",
        "A file, a folder or pattern of files, or a postgresql:// URL.",
        kind="source",
        required=True,
        positional=True,
        advanced=False,
    )
    layer: str | None = option("Layer", "The layer or sheet, in a file that has several.")
    table: str | None = option("Table", "The table or view, in a database: schema.table.")
    query: str | None = option(
        "Query", "A SELECT to read in place of a table. It must not mix one person with another."
    )
    x: str | None = option("X column", "The column of longitudes or eastings. Usual names are found.", kind="column")
    y: str | None = option("Y column", "The column of latitudes or northings. Usual names are found.", kind="column")
    geometry: str | None = option("Geometry column", "The column of points, where there are several.", kind="column")
    source_crs: Any = option("CRS of the points", "The CRS of the points, where the source does not say.", kind="crs")
    timezone: str | None = option(
        "Time zone", "The zone of local times, such as Europe/Paris: for times that name no offset. Default: UTC."
    )
