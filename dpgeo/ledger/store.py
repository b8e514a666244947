"""The ledger's tables, and one locked transaction on them, in SQLite or PostgreSQL."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from dpgeo import database
from dpgeo.errors import DpgeoError, InputError
from dpgeo.system import disk
from dpgeo.system.shell import expanded

FORMAT_VERSION = 1
SCHEMA = "dpgeo_private"
_CREATION_LOCK = int.from_bytes(b"ledger")

# Amounts are text, because SQLite has no exact decimal type.
tables = sa.MetaData()
formats = sa.Table("ledger_format", tables, sa.Column("version", sa.Integer, nullable=False))
budgets = sa.Table(
    "budgets",
    tables,
    sa.Column("dataset", sa.Text, primary_key=True),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("epsilon", "delta")),
)
aliases = sa.Table(
    "aliases", tables, sa.Column("alias", sa.Text, primary_key=True), sa.Column("dataset", sa.Text, nullable=False)
)
charges = sa.Table(
    "charges",
    tables,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("dataset", "date", "name", "epsilon", "delta")),
)

# Default privileges can open a new schema to other roles at birth.
_CLOSE_SCHEMA = f"""
DO $$ DECLARE who text; BEGIN
  FOR who IN
    SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
    FROM pg_namespace, aclexplode(nspacl) WHERE nspname = '{SCHEMA}' AND grantee <> nspowner
  LOOP EXECUTE 'REVOKE ALL ON SCHEMA {SCHEMA} FROM ' || who; END LOOP;
END $$"""
_PRESENT = sa.text(f"SELECT tablename FROM pg_tables WHERE schemaname = '{SCHEMA}'")


class Damaged(Exception):
    """The ledger holds something that dpgeo never writes."""


def _create(connection: sa.Connection) -> None:
    tables.create_all(connection, checkfirst=False)
    connection.execute(formats.insert().values(version=FORMAT_VERSION))


def _sqlite(path: Path) -> sa.Engine:
    def connect() -> sqlite3.Connection:
        return sqlite3.connect(path, timeout=60, isolation_level=None)

    return sa.create_engine("sqlite://", creator=connect, poolclass=sa.NullPool)


def _create_file(path: Path) -> None:
    """Bring the file into being whole, so that one which lacks its tables is known to be damaged."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with disk.staging(path) as folder:
        (draft := folder / "ledger").touch(0o600)
        with _sqlite(draft).begin() as connection:
            connection.exec_driver_sql("BEGIN")
            _create(connection)
        disk.place_new(draft, path)


@contextmanager
def _in_file(path: Path, engine: sa.Engine) -> Iterator[sa.Connection]:
    if not path.exists():
        _create_file(path)
    with engine.connect() as connection:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        if connection.exec_driver_sql("PRAGMA integrity_check").scalar() != "ok":
            raise Damaged("it fails SQLite's integrity check")
        yield connection


def _create_schema(connection: sa.Connection) -> None:
    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_CREATION_LOCK)))
    if connection.scalar(sa.text(f"SELECT 1 FROM pg_namespace WHERE nspname = '{SCHEMA}'")) is None:
        connection.exec_driver_sql(f"CREATE SCHEMA {SCHEMA}")
        connection.exec_driver_sql(_CLOSE_SCHEMA)
    if not connection.scalars(_PRESENT).all():
        _create(connection)


@contextmanager
def _in_database(engine: sa.Engine) -> Iterator[sa.Connection]:
    with database.explained("use the ledger"), engine.connect() as connection:
        # A stricter level would fix the snapshot before the lock is won, and miss the winner's charge.
        connection.execution_options(isolation_level="READ COMMITTED", schema_translate_map={None: SCHEMA})
        try:
            connection.exec_driver_sql("SET LOCAL synchronous_commit = on")
            present = connection.scalars(_PRESENT).all()
            if not present:
                _create_schema(connection)
            elif missing := tables.tables.keys() - present:
                raise Damaged(f"it lacks the table {min(missing)}")
            connection.exec_driver_sql(f"LOCK TABLE {SCHEMA}.{formats.name} IN EXCLUSIVE MODE")
            yield connection
        except sa.exc.DBAPIError as error:
            if getattr(error.orig, "sqlstate", None) not in ("25006", "42501"):  # read-only; not permitted
                raise
            raise InputError(
                f"The ledger cannot be kept in {database.label(engine)}: this connection may not write the schema "
                f"{SCHEMA}. Ask for that right, or give --ledger a file or another database."
            ) from None


class Store:
    def __init__(self, where: Any) -> None:
        if database.is_database(where):
            self._path, self._engine = None, database.engine_for(where)
        elif isinstance(where, str | os.PathLike) and "://" not in os.fspath(where):
            self._path = expanded(where).resolve()
            self._engine = _sqlite(self._path)
        else:
            raise InputError("--ledger is a file's path or a postgresql:// URL.")
        self.label = str(self._path or database.label(self._engine))

    @contextmanager
    def locked(self) -> Iterator[sa.Connection]:
        """A transaction that no other run can enter. It is rolled back unless the caller commits."""
        try:
            with _in_file(self._path, self._engine) if self._path else _in_database(self._engine) as connection:
                versions = connection.scalars(sa.select(formats.c.version)).all()
                if len(versions) != 1 or not isinstance(versions[0], int):
                    raise Damaged("it has no format version")
                if versions[0] > FORMAT_VERSION:
                    raise InputError(f"The ledger {self.label} was written by a newer dpgeo. Upgrade dpgeo to use it.")
                yield connection
        except (Damaged, OSError, sa.exc.DBAPIError) as error:
            raise DpgeoError(
                f"The ledger {self.label} is damaged or cannot be written: {getattr(error, 'orig', error)}. Nothing "
                "was released. Make it writable or restore it from a backup: a new one would forget what was spent."
            ) from None
