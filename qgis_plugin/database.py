"""QGIS's PostgreSQL connections, as dpgeo takes them."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from qgis.core import (
    QgsCredentials,
    QgsDataSourceUri,
    QgsProcessingException,
    QgsProviderConnectionException,
    QgsProviderRegistry,
)

_SETTING = re.compile(r"(\w+)=(?:'((?:\\.|[^'\\])*)'|(\S+))", re.DOTALL)


def quoted(*names: str) -> str:
    """An SQL identifier, such as "schema"."table"."""
    return ".".join('"' + name.replace('"', '""') + '"' for name in names if name)


class Database:
    """It prints as a URL without the password."""

    def __init__(self, uri: Any) -> None:
        self.uri = QgsDataSourceUri(uri.connectionInfo(False))
        self._settings = {
            key: bare or re.sub(r"\\(.)", r"\1", inside)
            for key, inside, bare in _SETTING.findall(uri.connectionInfo(True))
        }
        self.password: str = self._settings.pop("password", "")

    @classmethod
    def saved(cls, name: str) -> Database:
        connections = saved_connections()
        if name not in connections:
            known = ", ".join(connections) or "none yet: add one in the Browser, under PostgreSQL"
            raise QgsProcessingException(f"There is no saved PostgreSQL connection {name!r}. QGIS has {known}.")
        return cls(QgsDataSourceUri(connections[name].uri()))

    def __str__(self) -> str:
        settings = dict(self._settings)
        name = quote(settings.pop("dbname", ""), safe="")
        return f"postgresql:///{name}?{urlencode(settings, safe='/', quote_via=quote)}".rstrip("?")

    def rows(self, statement: str) -> list[list[Any]]:
        try:
            return list(_provider().createConnection(self.uri.uri(False), {}).executeSql(statement))
        except QgsProviderConnectionException as error:
            raise QgsProcessingException(f"The database refused: {error}") from None

    def ask_password(self) -> bool:
        """Get a password that is not saved: QGIS remembers one that was typed in this session, or asks for it."""
        realm, credentials = self.uri.connectionInfo(False), QgsCredentials.instance()
        given, user, password = credentials.get(realm, self.uri.username(), "")
        if given:
            credentials.put(realm, user, password)
            self.password = password
            self._settings.update({"user": user} if user else {})
        return bool(given)

    def forget(self) -> None:
        """For a login by certificate, QGIS writes the keys to temporary files and leaves it to us to remove them."""
        for key in ("sslcert", "sslkey", "sslrootcert") if self.uri.authConfigId() else ():
            if (path := Path(self._settings.get(key, ""))).name.startswith("tmp"):
                path.unlink(missing_ok=True)


def saved_connections() -> dict[str, Any]:
    return dict(_provider().connections(False))


def _provider() -> Any:
    return QgsProviderRegistry.instance().providerMetadata("postgres")
