"""PostGIS as a destination: a table for each layer, and a row in `releases`."""

from dpgeo.sinks.postgis.destination import PostgisDestination
from dpgeo.sinks.postgis.reading import load

__all__ = ["PostgisDestination", "load"]
