"""Tables that are named beside the points: regions, zones and datasets."""

from typing import TYPE_CHECKING

from dpgeo.database.connections import engine_for, transaction
from dpgeo.database.failures import explained
from dpgeo.errors import InputError

if TYPE_CHECKING:
    import geopandas as gpd
    from sqlalchemy import Engine

_PLAIN = ("bool", "int2", "int4", "int8", "float4", "float8")


def dataset_name(database: "str | Engine", typed: str) -> str | None:
    """The ledger's name for a table, however it is spelt. None if there is no such table, or it is a view."""
    from dpgeo.database import catalogue

    with explained(f"look for {typed}"), transaction(engine_for(database), snapshot=True) as connection:
        try:
            return catalogue.dataset_of(connection, catalogue.find_table(connection, typed))
        except InputError:
            return None


def read_polygons(database: "str | Engine", table: str) -> "gpd.GeoDataFrame":
    """A table's geometry and attributes, ordered by their content: where rows are stored must not show in a release.

    The frame has no CRS if the table has no SRID. Whether the shapes are polygons is for the caller to check.
    """
    import geopandas as gpd
    import pandas as pd
    from psycopg import sql

    from dpgeo.database import catalogue

    with explained(f"read {table}"), transaction(engine_for(database), snapshot=True) as connection:
        catalogue.use_postgis(connection)
        relation = catalogue.find_table(connection, table)
        column = catalogue.geometry_column(relation, "Make a view with one of them.")
        if column is None:
            raise InputError(f"{relation.title} has no geometry column.\nGive a table of polygons.")
        others = [each for each in relation.columns if each is not column]
        shape = sql.SQL("{}::geometry").format(column.reference)
        values = [sql.SQL("{}" if c.type in _PLAIN else "{}::text").format(c.reference) for c in others]
        values += [sql.SQL("ST_AsBinary(ST_Force2D(ST_CurveToLine({})))").format(shape)]
        order = sql.SQL(", ").join(sql.Literal(n + 1) for n in range(len(values)))
        statement = sql.SQL("SELECT {}, ST_SRID({}) FROM {} ORDER BY {}")
        rows = connection.execute(
            statement.format(sql.SQL(", ").join(values), shape, relation.clause, order), binary=True
        ).fetchall()
        srids = {row[-1] for row in rows} - {None} or {catalogue.declared_srid(connection, column)}
        if len(srids) > 1:
            raise InputError(f"{relation.title} mixes the SRIDs {sorted(srids)}.\nTransform its shapes to one.")
        crs = catalogue.crs_of(connection, srid) if (srid := srids.pop()) else None
    attributes = pd.DataFrame({each.name: pd.array([row[n] for row in rows]) for n, each in enumerate(others)})
    return gpd.GeoDataFrame(attributes, geometry=gpd.GeoSeries.from_wkb([row[-2] for row in rows], crs=crs))
