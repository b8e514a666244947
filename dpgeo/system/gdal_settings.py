"""GDAL's settings belong to the whole process, so dpgeo's hold only while it reads or writes."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyogrio


@contextmanager
def configured(**settings: str) -> Iterator[None]:
    before = {name: pyogrio.get_gdal_config_option(name) for name in settings}
    pyogrio.set_gdal_config_options(settings)
    try:
        yield
    finally:
        pyogrio.set_gdal_config_options(before)
