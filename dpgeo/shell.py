"""Paths and commands as the user's shell writes them."""

import os
import re
import shlex
import sys
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """With ~ as the home folder. Path.expanduser would raise for a name such as ~$book.xlsx."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def quoted(word: str) -> str:
    """One word of a command that a message offers for pasting. On Windows, cmd knows no single quotes."""
    if sys.platform != "win32":
        return shlex.quote(word)
    return word if re.fullmatch(r"[\w.:/\\-]+", word) else '"' + word.replace('"', '""') + '"'
