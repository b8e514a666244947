"""A PostGIS table, view or query as a source of points."""

from dpgeo.sources.postgis.source import PostgisSource

__all__ = ["PostgisSource"]
