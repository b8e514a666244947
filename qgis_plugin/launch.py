"""The start of dpgeo's own process: check the libraries, and run the bundled command line. It imports no QGIS."""

from __future__ import annotations

import io
import json
import os
import re
import signal
import sys
from importlib import metadata, util
from pathlib import Path
from typing import Any
from urllib.parse import quote

PASSWORDS = "DPGEO_QGIS_PASSWORDS"
"""The environment variable that maps each database's URL to its password. A command line is open to all users."""
END_OF_ROWS = b"\0"
HERE = Path(__file__).resolve().parent


class Rows(io.RawIOBase):
    """Standard input, which must end with a mark. If QGIS stops halfway, half a layer must not be paid for."""

    ended = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self.ended:
            return 0
        if not (data := os.read(0, len(buffer))):
            raise OSError("QGIS stopped before it had sent the whole layer")
        self.ended = data.endswith(END_OF_ROWS)
        size = len(data) - self.ended
        buffer[:size] = data[:size]
        return size


def _numbers(version: str) -> list[int]:
    return [int(each) for each in re.findall(r"\d+", version)[:3]]


def _has(package: str, least: str) -> bool:
    try:
        return _numbers(metadata.version(package)) >= _numbers(least)
    except metadata.PackageNotFoundError:
        return util.find_spec(package) is not None


def _lack(uses_database: bool) -> str | None:
    """What this interpreter lacks, and the remedy."""
    needs = json.loads((HERE / "declaration.json").read_text(encoding="utf-8"))["needs"]
    python = needs.pop("python")["least"]
    missing = [
        f'"{need["requirement"]}"'
        for package, need in needs.items()
        if (uses_database or package != "psycopg") and not _has(package, need["least"])
    ]
    if not (old := list(sys.version_info[:3]) < _numbers(python)) and not missing:
        return None
    folder = Path.home() / "dpgeo-python"
    inside = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    everything = " ".join(f'"{need["requirement"]}"' for need in needs.values())
    apart = (
        f'  "{"python3" if old else sys.executable}" -m venv "{folder}"\n  "{inside}" -m pip install {everything}\n'
        f"and then give {inside} under Settings > Options > Processing > Providers > dpgeo."
    )
    if old:
        return f"dpgeo needs Python {python} or later, and {sys.executable} is older. With a newer one, run\n{apart}"
    return (
        f"dpgeo needs libraries that {sys.executable} lacks, or has in too old a version. In a terminal, run\n"
        f'  "{sys.executable}" -m pip install {" ".join(missing)}\n'
        f"Or, to leave that Python as it is, run\n{apart}"
    )


def _with_password(argument: str, passwords: dict[str, str]) -> str:
    url = argument.partition("=")[2] if argument.startswith("--") else argument
    if url not in passwords:
        return argument
    return f"{argument}{'&' if '?' in url else '?'}password={quote(passwords[url], safe='')}"


def main(arguments: list[str]) -> int:
    sys.path[:] = [str(HERE / "bundle"), *(each for each in sys.path if Path(each).resolve() != HERE)]
    if lack := _lack(any("postgresql://" in each for each in arguments)):
        print(f"dpgeo: {lack}", file=sys.stderr)
        return 1
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Cancel is then Ctrl-C, after which dpgeo tidies up.
    sys.stdin = io.TextIOWrapper(io.BufferedReader(Rows()))
    passwords = json.loads(os.environ.pop(PASSWORDS, "{}"))
    from dpgeo import cli

    return cli.main([_with_password(each, passwords) for each in arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
