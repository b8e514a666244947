"""Options for setting up a database."""

from dataclasses import dataclass
from typing import Any

from dpgeo.options.declare import Options, option


@dataclass(kw_only=True)
class InstallOptions(Options):
    database: Any = option(
        "Database",
        "A postgresql:// URL, or service=NAME.",
        kind="destination",
        required=True,
        positional=True,
        advanced=False,
    )
    schema: str = option("Schema", "The schema that releases are published in.", default="dpgeo")
