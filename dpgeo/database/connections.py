"""From a URL, a libpq string or an engine to connections. A password goes to the driver and nowhere else."""

import re
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from dpgeo.errors import InputError

if TYPE_CHECKING:
    import psycopg
    from sqlalchemy import Engine

Connection: TypeAlias = "psycopg.Connection[Any]"

_URL = re.compile(r"^\s*postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)
_KEYWORDS = re.compile(r"\s*(?:PG:\s*)?(?:service|host|hostaddr|port|dbname|user|password|sslmode)\s*=")
_SHOWN = ("host", "hostaddr", "port", "service")


def is_database(value: object) -> bool:
    """Whether this is a postgresql:// URL, a libpq string such as `service=city`, or a SQLAlchemy engine."""
    if isinstance(value, str):
        return bool(_URL.match(value) or _KEYWORDS.match(value))
    sqlalchemy = sys.modules.get("sqlalchemy")
    return sqlalchemy is not None and isinstance(value, sqlalchemy.Engine)


def engine_for(value: "str | Engine") -> "Engine":
    """A psycopg 3 engine. One made here pools nothing, so it needs no disposal, and its URL holds no password."""
    import psycopg
    from sqlalchemy import URL, NullPool, create_engine

    if not isinstance(value, str):
        if value.dialect.name != "postgresql":
            raise InputError(f"The engine is for {value.dialect.name}, and dpgeo needs PostgreSQL with PostGIS.")
        if value.dialect.driver == "psycopg" and not value.dialect.is_async:
            return value
        return create_engine(value.url.set(drivername="postgresql+psycopg"), poolclass=NullPool)
    settings = _settings(value)
    shown = {key: settings[key] for key in _SHOWN if key in settings}
    url = URL.create("postgresql+psycopg", settings.get("user"), database=settings.get("dbname"), query=shown)
    settings = {"fallback_application_name": "dpgeo", **settings, "client_encoding": "utf8"}
    return create_engine(url, creator=lambda: psycopg.connect(**settings), poolclass=NullPool)


def label(value: "str | Engine") -> str:
    """The database's address without its password, fit for a message and for use as an address again."""
    from urllib.parse import quote, urlencode

    url = engine_for(value).url
    settings = {"host": url.host, "port": url.port} | {key: url.query[key] for key in _SHOWN if key in url.query}
    server = f"{quote(url.username, safe='')}@" if url.username else ""
    if re.fullmatch(r"[\w.-]+", str(settings["host"] or "")):
        host, port = settings.pop("host"), settings.pop("port")
        server += f"{host}:{port}" if port else f"{host}"
    query = urlencode({key: each for key, each in settings.items() if each}, doseq=True, safe="/", quote_via=quote)
    return f"postgresql://{server}/{quote(url.database or '', safe='')}" + (f"?{query}" if query else "")


@contextmanager
def transaction(engine: "Engine", *, snapshot: bool = False) -> Iterator[Connection]:
    """A driver connection in one transaction. With `snapshot` it is read-only and sees one moment throughout."""
    with closing(engine.raw_connection()) as pooled:
        connection = cast(Connection, pooled.driver_connection)
        # A transaction block of psycopg's also works on an engine that is set to autocommit.
        with connection.transaction():
            level = "REPEATABLE READ, READ ONLY" if snapshot else "READ COMMITTED"
            connection.execute(f"SET TRANSACTION ISOLATION LEVEL {level}")
            yield connection


def _settings(text: str) -> dict[str, Any]:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict

    if not is_database(text):
        raise InputError("A database is given as postgresql://user@host/name or as service=NAME.")
    text = _URL.sub("postgresql://", text.strip().removeprefix("PG:"))
    try:
        settings = conninfo_to_dict(text)
    except (psycopg.Error, UnicodeError):
        settings = None
    # A bare @ or / in a password makes libpq take the rest of it for the host, port or name, which messages show.
    # An older libpq also takes what follows a space for part of them.
    split = re.match(r"postgresql://([^/@]*(@[^/?]*@|(@[^/?]*)?/[^?]*@)|.*\s)", text)
    if settings is None or split or not re.fullmatch(r"[\d,]*", str(settings.get("port", ""))):
        raise InputError(
            "The database address cannot be read. It is not repeated here, as it may hold a password.\n"
            "Write postgresql://user@host:port/name, with @ as %40, / as %2F, % as %25 and a space as %20 inside "
            "any part, or leave the password to PGPASSWORD or ~/.pgpass."
        )
    return settings
