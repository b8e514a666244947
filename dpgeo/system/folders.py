"""Where dpgeo keeps the user's own records."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    """The folder of the ledger and of releases that wait to be written. DPGEO_HOME moves it."""
    return Path(os.environ.get("DPGEO_HOME") or platformdirs.user_data_dir("dpgeo", appauthor=False))
