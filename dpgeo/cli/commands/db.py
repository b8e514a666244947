"""dpgeo db install."""

from dpgeo.cli.command import Command, Outcome
from dpgeo.options.database import InstallOptions


def _install(options: InstallOptions) -> Outcome:
    from dpgeo.database import engine_for, explained, label, scripts, transaction

    engine = engine_for(options.database)
    with explained(f"install in {label(engine)}"), transaction(engine) as connection:
        scripts.install(connection, options.schema, again=True)
    return Outcome(
        f"The schema {options.schema} of {label(engine)} has the table releases and the functions "
        "count_in, cell_at, hotspots, compare and tile.",
        {"database": label(engine), "schema": options.schema, "version": scripts.version()},
    )


COMMANDS = [
    Command(
        "db install",
        "Install the SQL functions for readers in a PostGIS database.",
        InstallOptions,
        _install,
        "dpgeo db install postgresql:///portal",
    )
]
