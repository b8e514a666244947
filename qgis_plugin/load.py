"""Load a published release. QGIS does this alone, so a reader needs none of dpgeo's libraries."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingException,
    QgsProcessingParameterFile,
    QgsProcessingParameterProviderConnection,
    QgsProcessingParameterString,
)

from . import results
from .base import Algorithm
from .catalogue import MAP, REUSE
from .database import Database
from .releases import Place

_ABOUT = """Adds a release to the project as a styled group, from a GeoPackage or from PostGIS. It costs nothing.

To see how far each count can be trusted, right-click the cells and choose Styles > Uncertainty, or turn on map tips."""


class LoadRelease(Algorithm):
    def __init__(self) -> None:
        super().__init__("loadrelease", "Load a release", REUSE, _ABOUT)

    def createInstance(self) -> LoadRelease:
        return LoadRelease()

    def initAlgorithm(self, config: Any = None) -> None:
        self.add(
            QgsProcessingParameterFile("FILE", "GeoPackage", extension="gpkg", optional=True),
            "The file that the release was written to.",
        )
        self.add(
            QgsProcessingParameterProviderConnection(
                "CONNECTION", "Or a PostgreSQL connection", "postgres", None, True
            ),
            "The saved connection to the database that holds the release.",
        )
        self.add(QgsProcessingParameterString("NAME", "Name", optional=True), "Which release, where there are several.")
        self.add(QgsProcessingParameterString("SCHEMA", "Schema", "dpgeo"), "The PostGIS schema.", advanced=True)
        for output in results.outputs(MAP):
            self.addOutput(output)

    def processAlgorithm(self, parameters: dict[str, Any], context: Any, feedback: Any) -> dict[str, Any]:
        path, connection, name, schema = (
            self.parameterAsString(parameters, key, context) for key in ("FILE", "CONNECTION", "NAME", "SCHEMA")
        )
        if bool(path) == bool(connection):
            raise QgsProcessingException("Give either a GeoPackage or a PostgreSQL connection.")
        if path and not Path(path).is_file():
            raise QgsProcessingException(f"There is no file {path}.")
        place = Place(str(Path(path).absolute()) if path else Database.saved(connection), schema)
        stored = place.release(name)
        feedback.pushInfo(stored.metadata.get("notice", ""))
        return results.deliver(place, stored, context, load=True)
