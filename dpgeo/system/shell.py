"""Paths and commands as the user's shell writes them."""

import os
import re
import shlex
import sys
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """With ~ as the home folder. A name such as ~draft.gpkg stays a name, and is not taken for a user's."""
    path = Path(path)
    return path.expanduser() if path.parts[:1] == ("~",) else path


def quoted(word: str) -> str:
    """One word of a command that a message offers for pasting. On Windows, cmd knows no single quotes."""
    if sys.platform != "win32":
        return shlex.quote(word)
    return word if re.fullmatch(r"[\w.:/\\-]+", word) else '"' + word.replace('"', '""') + '"'
