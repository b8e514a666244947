"""What the PostGIS source, destination and ledger share. Importing it loads no driver."""

from dpgeo.database.connections import engine_for, is_database, label, transaction
from dpgeo.database.failures import explained
from dpgeo.database.polygons import read_polygons

__all__ = ["engine_for", "explained", "is_database", "label", "read_polygons", "transaction"]
