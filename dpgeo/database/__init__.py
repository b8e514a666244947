"""What the PostGIS source, destination and ledger share. Importing it loads no driver."""

from dpgeo.database.connections import engine_for, is_database, label, transaction
from dpgeo.database.failures import explained

__all__ = ["engine_for", "explained", "is_database", "label", "transaction"]
