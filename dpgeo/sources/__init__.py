"""Files, frames and PostGIS, read as batches of points."""

import os

from dpgeo.database import is_database
from dpgeo.errors import InputError
from dpgeo.options.source import SourceOptions
from dpgeo.sources.base import Batch, Source, Wanted

__all__ = ["Batch", "Source", "Wanted", "open_source"]


def open_source(options: SourceOptions, wanted: Wanted) -> Source:
    """Open `options.source`, whatever it is, and check that it has the wanted columns and a CRS."""
    if is_database(options.source):
        from dpgeo.sources.postgis import PostgisSource

        return PostgisSource(options, wanted)
    if options.table or options.query:
        raise InputError("--table and --query are for a database. In a file, choose a layer or sheet with --layer.")
    if isinstance(options.source, str | os.PathLike):
        from dpgeo.sources.files import open_files

        return open_files(options, wanted)
    from dpgeo.sources.frames import open_frame

    return open_frame(options, wanted)
