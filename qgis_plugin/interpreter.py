"""The Python that runs dpgeo, always in its own process: inside QGIS, pyproj crashes on an algorithm's second run."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path

from processing.core.ProcessingConfig import ProcessingConfig
from qgis.core import QgsProcessingException

SETTING = "DPGEO_PYTHON"
WHERE = "Settings > Options > Processing > Providers > dpgeo"
# These point into QGIS's own installation, whose files another Python's libraries may be unable to read.
_QGIS_OWN = ("PYTHON", "PROJ_", "GDAL_", "GEOTIFF_")


def chosen() -> tuple[str, dict[str, str]]:
    """The interpreter and its environment."""
    if not (named := os.environ.get(SETTING) or ProcessingConfig.getSetting(SETTING)):
        return _own(), {**os.environ, "PROJ_NETWORK": "OFF"}
    if not (found := shutil.which(Path(named).expanduser().as_posix())):
        where = f"the environment variable {SETTING}" if os.environ.get(SETTING) else WHERE
        raise QgsProcessingException(f"There is no program {named}. Give the path of a Python in {where}.")
    return found, {key: value for key, value in os.environ.items() if not key.startswith(_QGIS_OWN)}


def _own() -> str:
    """On Windows and macOS, sys.executable is QGIS itself."""
    running, prefix, version = Path(sys.executable), Path(sys.prefix), f"python3.{sys.version_info.minor}"
    candidates = [running] if running.name.lower().startswith("python") and not running.stem.endswith("w") else []
    candidates += [prefix / "python.exe", prefix / "bin" / version]
    candidates += [running.with_name(name) for name in ("python", version)] if running.name else []
    for candidate in candidates:
        if candidate.is_file():
            return str(candidate)
    raise QgsProcessingException(f"QGIS's Python was not found under {prefix}. Name a Python under {WHERE}.")
