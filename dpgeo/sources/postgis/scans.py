"""Two ways to fetch rows: a stored table by ranges of pages, in parallel, and anything else through a cursor."""

import itertools
import os
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from operator import itemgetter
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
from dpgeo.sources.postgis.fields import Field

if TYPE_CHECKING:
    from sqlalchemy import Engine

CONNECTIONS = min(4, max(2, os.cpu_count() or 1))
BATCH_PAGES = 1024
BATCH_ROWS = 1 << 16
Scan = Generator[list[pa.Array], None, None]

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
    """A query for all fields of fixed width joined as `words`, then each of the others as p0, p1 and so on."""
    words = [field.expression for field in fields if field.words] or [sql.SQL("''::bytea")]
    values = [sql.SQL(" || ").join(words) + sql.SQL(" AS words")]
    values += [field.expression + sql.SQL(f" AS p{n}") for n, field in enumerate(fields) if not field.words]
    return sql.SQL("SELECT {} FROM {}").format(sql.SQL(", ").join(values), relation.clause)


def by_cursor(connection: Connection, relation: Relation, fields: Sequence[Field]) -> Scan:
    connection.execute("SET LOCAL cursor_tuple_fraction = 1; SET LOCAL client_encoding = 'UTF8'")
    with connection.cursor(f"dpgeo_{next(_cursors)}", binary=True, scrollable=False) as cursor:
        cursor.execute(selecting(relation, fields))
        while rows := cursor.fetchmany(BATCH_ROWS):
            words, *others = (list(map(itemgetter(n), rows)) for n in range(len(rows[0])))
            yield _columns(fields, b"".join(words), [pa.array(each, pa.binary()) for each in others])


def by_pages(
    engine: "Engine", leader: Connection, relation: Relation, fields: Sequence[Field], pages: Sequence[int]
) -> Scan:
    """Each range of pages comes as one long row, which costs far less than a message for every row."""
    ranges, varying = list(_ranges(pages)), [f"p{n}" for n, field in enumerate(fields) if not field.words]
    packed = "string_agg(words, '')" + "".join(
        f", string_agg(int4send(coalesce(octet_length({name}), -1)), ''), string_agg({name}, '')" for name in varying
    )
    # Those are used twice, and OFFSET keeps the server from making them twice.
    fence = "OFFSET 0" if varying else ""
    idle: SimpleQueue[Connection] = SimpleQueue()

    def fetch(first: int, last: int) -> list[pa.Array]:
        within = f"source.ctid >= '({first},0)' AND source.ctid < '({last},0)'"
        statement = sql.SQL(f"SELECT {packed} FROM ({{}} WHERE {within} {fence}) parts")
        connection = idle.get()
        try:
            [(words, *others)] = connection.execute(
                statement.format(selecting(relation, fields)), binary=True
            ).fetchall()
        finally:
            idle.put(connection)
        return [] if words is None else _columns(fields, words, list(map(_split, others[::2], others[1::2])))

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


def _split(lengths: bytes, joined: bytes | None) -> pa.Array:
    sizes = np.frombuffer(lengths, ">i4")
    offsets = np.concatenate([[0], np.maximum(sizes, 0).cumsum()]).astype(np.int32)
    buffers = np.packbits(sizes >= 0, bitorder="little"), offsets, joined or b""
    return pa.Array.from_buffers(pa.binary(), len(sizes), list(map(pa.py_buffer, buffers)))


def _columns(fields: Sequence[Field], words: bytes, others: Sequence[pa.Array]) -> list[pa.Array]:
    width = sum(field.words for field in fields)
    fixed = (np.frombuffer(words, ">i8")[n::width].astype(np.int64) for n in range(width))
    varying = iter(others)
    return [
        field.from_words([next(fixed) for _ in range(field.words)]) if field.words else next(varying).view(field.type)
        for field in fields
    ]
