"""Where spending is recorded, for those who do not want the usual place."""

from __future__ import annotations

import re
from typing import Any

from qgis.core import QgsProcessingException, QgsProcessingParameterBoolean, QgsProcessingParameterString

from .call import Call
from .database import Database, saved_connections
from .declaration import Option
from .tool import Tool

OFF = "Keep no record of spending"


def parameters(option: Option, tool: Tool) -> list[Any]:
    where = QgsProcessingParameterString("LEDGER", option.label, optional=True)
    where.setHelp(
        "Where spending is recorded: a file, or the name of a saved PostgreSQL connection. "
        "Default: the points' database, or your data folder."
    )
    off = QgsProcessingParameterBoolean("NO_LEDGER", OFF, False)
    off.setHelp("Nothing then stops repeated releases from wearing the protection away.")
    return [where, off] if tool.reads_points else [where]


def read(option: Option, call: Call) -> None:
    where = call.read("String", "LEDGER") if call.given("LEDGER") else None
    if call.tool.reads_points and call.read("Boolean", "NO_LEDGER"):
        if where:
            raise QgsProcessingException(f"Give either a “{option.label}” or “{OFF}”, not both.")
        call.options[option.name] = False
    elif where and re.search(r"password\s*=|://[^/@]*:[^/@]*@", where):
        raise QgsProcessingException(
            f"A password in “{option.label}” would show to others. Give the name of a saved connection."
        )
    elif where:
        call.options[option.name] = Database.saved(where) if where in saved_connections() else where
