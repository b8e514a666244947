"""Refuse public inputs that are really the private data."""

import os
from typing import Any

from dpgeo import database
from dpgeo.errors import InputError
from dpgeo.options.source import SourceOptions
from dpgeo.sources.base import Source
from dpgeo.system.shell import expanded


def refuse_private_polygons(options: SourceOptions, source: Source) -> None:
    """Regions and zones are published as they are. Another layer of the source's file may serve, but not its own."""
    for option in options.declared():
        if option.kind == "polygons":
            given = [getattr(options, f"{option.name}{suffix}", None) for suffix in ("", "_layer", "_table")]
            if _is_source(options, source, *given):
                raise InputError(
                    f"{option.flag} is the source itself. Its outlines would be published with no noise, so give "
                    "public polygons, such as a city's or its districts'."
                )


def same_shapes(one: Any, other: Any) -> bool:
    """Whether both are frames or series with equal geometry."""
    first, second = (getattr(getattr(each, "geometry", None), "array", None) for each in (one, other))
    return first is not None and second is not None and bool(first.equals(second))


def _is_source(options: SourceOptions, source: Source, polygons: Any, layer: str | None, table: str | None) -> bool:
    if table is not None:
        home = polygons if database.is_database(polygons) else source.engine
        if home is None or source.engine is None or database.label(home) != database.label(source.engine):
            return False
        return table == options.table or (database.dataset_name(home, table) or "") == source.dataset
    if not isinstance(polygons, str | os.PathLike):
        return same_shapes(polygons, options.source)
    path = expanded(polygons)
    if not os.path.isfile(path) or not any(map(path.samefile, source.files)):  # noqa: PTH113 - WKT is too long for it
        return False
    own = (source.dataset or "").partition(f"{path.resolve()}#")[2]
    return layer is None or not own or layer.casefold() == own.casefold()
