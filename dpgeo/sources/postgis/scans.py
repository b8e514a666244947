"""Two ways to fetch rows: a stored table by ranges of pages, in parallel, and anything else through a cursor."""

import itertools
import os
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from queue import SimpleQueue
from typing import TYPE_CHECKING

import numpy as np
import psycopg
import pyarrow as pa
from psycopg import sql
from sqlalchemy.exc import SQLAlchemyError

from dpgeo.database import transaction
from dpgeo.database.catalogue import Relation, scalar, use_postgis
from dpgeo.database.connections import Connection
from dpgeo.sources.postgis.fields import Field, Part

if TYPE_CHECKING:
    from sqlalchemy import Engine

CONNECTIONS = min(4, max(2, os.cpu_count() or 1))
BATCH_PAGES = 1024
BATCH_ROWS = 1 << 16
Scan = Generator[list[pa.Array], None, None]

_ARRAY_HEADER = 20
_cursors = itertools.count()


def measure(connection: Connection, relation: Relation) -> tuple[list[int], int | None]:
    """The pages in each of the table's partitions, or none if it cannot be read by pages; and its rough row count."""
    leaves = connection.execute(
        """
        SELECT pg_relation_size(oid) / current_setting('block_size')::integer, reltuples,
            relam = (SELECT oid FROM pg_am WHERE amname = 'heap') AND NOT relhassubclass
                AND has_table_privilege(%(table)s::oid, 'SELECT')
        FROM pg_class WHERE relkind <> 'p'
            AND (oid = %(table)s::oid OR oid IN (SELECT relid FROM pg_partition_tree(%(table)s::oid)))
        """,
        {"table": relation.oid},
    ).fetchall()
    pages = [size for size, _, _ in leaves]
    # Range scans came with PostgreSQL 14. A table with no pages may keep its rows elsewhere, as one in Citus does.
    paged = connection.info.server_version >= 140000 and any(pages) and all(heap for _, _, heap in leaves)
    return pages if paged else [], int(sum(max(rows, 0) for _, rows, _ in leaves)) or None


def selecting(relation: Relation, fields: Sequence[Field]) -> sql.Composed:
    """A query for the fields' parts, as p0, p1 and so on."""
    values = (sql.SQL(f"{{}} AS p{n}").format(part.expression) for n, part in enumerate(_parts(fields)))
    return sql.SQL("SELECT {} FROM {}").format(sql.SQL(", ").join(values), relation.clause)


def by_cursor(connection: Connection, relation: Relation, fields: Sequence[Field]) -> Scan:
    parts = _parts(fields)
    sent = sql.SQL(", ").join(sql.SQL(f"{part.send or ''}(p{n})") for n, part in enumerate(parts))
    connection.execute("SET LOCAL cursor_tuple_fraction = 1; SET LOCAL client_encoding = 'UTF8'")
    with connection.cursor(f"dpgeo_{next(_cursors)}", binary=True, scrollable=False) as cursor:
        cursor.execute(sql.SQL("SELECT {} FROM ({}) parts").format(sent, selecting(relation, fields)))
        while rows := cursor.fetchmany(BATCH_ROWS):
            arrays = []
            for n, part in enumerate(parts):
                values = [row[n] for row in rows]
                if part.send:
                    arrays.append(pa.array(np.frombuffer(b"".join(values), ">i8").astype(np.int64)))
                else:
                    arrays.append(pa.array(values, pa.binary()))
            yield _assembled(fields, arrays)


def by_pages(
    engine: "Engine", leader: Connection, relation: Relation, fields: Sequence[Field], pages: Sequence[int]
) -> Scan:
    """Each range of pages comes as one row of arrays, which costs far less than a message for every row."""
    parts, ranges = _parts(fields), list(_ranges(pages))
    packed = ", ".join(
        f"array_send(array_agg(p{n}))"
        if part.send
        else f"array_send(array_agg(coalesce(octet_length(p{n}), -1))), string_agg(p{n}, '')"
        for n, part in enumerate(parts)
    )
    # Bytes are used twice, and OFFSET keeps the server from making them twice.
    fence = "" if all(part.send for part in parts) else "OFFSET 0"
    idle: SimpleQueue[Connection] = SimpleQueue()

    def fetch(first: int, last: int) -> list[pa.Array]:
        within = f"source.ctid >= '({first},0)' AND source.ctid < '({last},0)'"
        statement = sql.SQL(f"SELECT {packed} FROM ({{}} WHERE {within} {fence}) parts")
        connection = idle.get()
        try:
            [row] = connection.execute(statement.format(selecting(relation, fields)), binary=True).fetchall()
        finally:
            idle.put(connection)
        return [] if row[0] is None else _assembled(fields, _unpacked(parts, iter(row)))

    with ExitStack() as stack:
        _prepare(leader)
        idle.put(leader)
        for _ in range(min(CONNECTIONS, len(ranges)) - 1):
            try:
                idle.put(stack.enter_context(_follower(engine, leader, relation)))
            except (psycopg.Error, SQLAlchemyError):
                break  # The server has no connection to spare, or the table has a change waiting: use fewer.
        ahead = idle.qsize() + 1
        pool = ThreadPoolExecutor(idle.qsize(), "dpgeo-read")
        stack.callback(pool.shutdown, cancel_futures=True)
        pending: deque[Future[list[pa.Array]]] = deque()
        for place in range(len(ranges) + ahead):
            if place < len(ranges):
                pending.append(pool.submit(fetch, *ranges[place]))
            if place >= ahead and (arrays := pending.popleft().result()):
                yield arrays


@contextmanager
def _follower(engine: "Engine", leader: Connection, relation: Relation) -> Iterator[Connection]:
    """Another connection that sees just what the leader sees."""
    snapshot = scalar(leader, "SELECT pg_export_snapshot()")
    with transaction(engine, snapshot=True) as connection:
        connection.execute(sql.SQL("SET TRANSACTION SNAPSHOT {}").format(snapshot))
        # An ALTER TABLE that waits for the leader would hold this up for ever.
        connection.execute(sql.SQL("SET LOCAL lock_timeout = '1s'; SELECT FROM {} LIMIT 0").format(relation.body))
        use_postgis(connection)
        _prepare(connection)
        yield connection


def _prepare(connection: Connection) -> None:
    connection.execute(
        "SET LOCAL jit = off; SET LOCAL enable_seqscan = off; SET LOCAL max_parallel_workers_per_gather = 0;"
        " SET LOCAL client_encoding = 'UTF8'"
    )


def _ranges(pages: Sequence[int]) -> Iterator[tuple[int, int]]:
    """A range takes its pages from every partition that is long enough. The sizes are newer than the snapshot."""
    first = 0
    while longer := sum(size > first for size in pages):
        last = first + max(BATCH_PAGES // longer, 1)
        yield first, last
        first = last


def _parts(fields: Sequence[Field]) -> list[Part]:
    return [part for field in fields for part in field.parts]


def _unpacked(parts: Sequence[Part], values: Iterator[bytes]) -> list[pa.Array]:
    arrays = []
    for part in parts:
        elements = [("length", ">i4"), ("value", ">i8" if part.send else ">i4")]
        numbers = np.frombuffer(next(values), elements, offset=_ARRAY_HEADER)["value"].astype(np.int64)
        if part.send:
            arrays.append(pa.array(numbers))
        else:
            offsets = np.concatenate([[0], np.maximum(numbers, 0).cumsum()]).astype(np.int32)
            buffers = (np.packbits(numbers >= 0, bitorder="little"), offsets, next(values) or b"")
            arrays.append(pa.Array.from_buffers(pa.binary(), len(numbers), list(map(pa.py_buffer, buffers))))
    return arrays


def _assembled(fields: Sequence[Field], arrays: Sequence[pa.Array]) -> list[pa.Array]:
    each = iter(arrays)
    return [field.assemble([next(each) for _ in field.parts]) for field in fields]
