"""How each type of column crosses the wire: as numbers of a fixed width or as bytes, never as text to parse."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from psycopg import sql

from dpgeo.database.catalogue import Column

_INT64 = np.iinfo(np.int64)
_EPOCH_MICROSECONDS = 946_684_800_000_000
"""PostgreSQL counts from 2000, and Arrow from 1970."""
_PLAIN = {"bool": pa.bool_(), "int2": pa.int16(), "int4": pa.int32(), "int8": pa.int64()}


@dataclass(frozen=True)
class Part:
    """An SQL expression. `send` is the function that gives its eight bytes; without one it is a bytea."""

    expression: sql.Composable
    send: str | None = None


@dataclass(frozen=True)
class Field:
    """One wanted column. A null number travels as NaN, or as the lowest int64, which is also -infinity in time."""

    type: pa.DataType
    parts: tuple[Part, ...]

    def assemble(self, parts: Sequence[pa.Array]) -> pa.Array:
        """The column, from its parts as binary arrays or as the int64 that have their bits."""
        kind = self.type
        if pa.types.is_struct(kind):
            return pa.StructArray.from_arrays([part.view(pa.float64()) for part in parts], fields=list(kind))
        if self.parts[0].send is None:
            return parts[0].view(kind)
        bits = parts[0].to_numpy()
        if pa.types.is_floating(kind):
            return pa.array(bits.view(np.float64), from_pandas=True).cast(kind)
        missing = bits == _INT64.min
        if pa.types.is_temporal(kind):
            missing |= bits > _INT64.max - _EPOCH_MICROSECONDS
            times = pa.array(bits + _EPOCH_MICROSECONDS, mask=missing)
            return times.view(pa.timestamp("us", getattr(kind, "tz", None))).cast(kind)
        return (pa.array(bits, mask=missing) if missing.any() else parts[0]).cast(kind)


def _part(template: str, value: sql.Composable, send: str | None = None) -> Part:
    return Part(sql.SQL(template).format(value), send)


def point(value: sql.Composable) -> Field:
    parts = (_part(f"coalesce(ST_{axis}({{}}), 'NaN')", value, "float8send") for axis in "XY")
    return Field(pa.struct({"x": pa.float64(), "y": pa.float64()}), tuple(parts))


def shape(value: sql.Composable) -> Field:
    return Field(pa.binary(), (_part("ST_AsBinary({})", value),))


def marked_shape(value: sql.Composable, srid: int) -> Field:
    """Shapes in this SRID, and any in another marked as such. One with none is null: its neighbours do not tell it."""
    template = f"CASE ST_SRID({{0}}) WHEN {srid} THEN ST_AsBinary({{0}}) WHEN 0 THEN NULL ELSE ST_AsEWKB({{0}}) END"
    return Field(pa.binary(), (_part(template, value),))


def attribute(column: Column, kinds: Set[str]) -> Field:
    """`kinds` are the ways in which the job reads the column."""
    value, stored = column.reference, column.type
    if stored in _PLAIN:
        whole = "{}::integer::bigint" if stored == "bool" else "{}::bigint"
        return Field(_PLAIN[stored], (_part(f"coalesce({whole}, '{_INT64.min}')", value, "int8send"),))
    if stored in ("timestamp", "timestamptz"):
        kind = pa.timestamp("us", "UTC" if stored == "timestamptz" else None)
        return Field(kind, (_part("coalesce({}, '-infinity')", value, f"{stored}_send"),))
    if stored == "date":
        template = "CASE WHEN {0} < '200000-01-01' THEN {0}::timestamp ELSE '-infinity' END"
        return Field(pa.date32(), (_part(template, value, "timestamp_send"),))
    if stored in ("float4", "float8"):
        kind = pa.float32() if stored == "float4" else pa.float64()
        return Field(kind, (_part("coalesce({}::float8, 'NaN')", value, "float8send"),))
    if stored == "numeric" and "text" not in kinds and not ("stored" in kinds and _is_long_integer(column)):
        # The cast would stop the whole query at one number that no double can hold.
        template = "CASE WHEN abs({0}) < 1e-300 THEN 0 WHEN abs({0}) < 1e300 THEN {0}::float8 ELSE 'NaN' END"
        return Field(pa.float64(), (_part(template, value, "float8send"),))
    if stored == "bytea":
        return Field(pa.binary(), (Part(value),))
    # Values that the database holds equal must be spelt alike, or one person would pass for two.
    text = {"numeric": "trim_scale({})", "citext": "{}" if kinds == {"stored"} else "lower({}::text)"}.get(stored, "{}")
    text = "ST_AsEWKT({})" if column.spatial else text
    return Field(pa.string(), (_part(f"textsend({text}::text)", value),))


def _is_long_integer(column: Column) -> bool:
    precision, scale = divmod(column.modifier - 4, 1 << 16)
    return precision > 15 and scale == 0
