"""Refuse a file that was cut short or spoiled, in the formats of which GDAL would read a part and say nothing."""

import struct
from contextlib import closing
from dataclasses import replace
from pathlib import PurePosixPath
from xml.parsers import expat

from dpgeo.errors import InputError
from dpgeo.sources.paths import File


def check_whole(file: File, driver: str, rows: int | None) -> None:
    """`rows` is the number of features that GDAL found."""
    if driver == "ESRI Shapefile" and file.suffix in (".shp", ".dbf"):
        _check_shapefile(file)
    elif driver == "GeoJSONSeq" and rows is not None:
        with closing(file.open()) as stream:
            records = sum(line.startswith((b"{", b"\x1e", b"\xef\xbb\xbf{")) for line in stream)
        if rows < records:
            raise InputError(f"Only {rows:,} of its {records:,} lines are valid GeoJSON. Mend or remove the others.")
    elif driver in ("GML", "GPX", "KML", "GeoRSS"):
        with closing(file.open()) as stream:
            try:
                expat.ParserCreate().ParseFile(stream)
            except expat.ExpatError as error:
                raise InputError(
                    f"Line {error.lineno} is not valid XML, so rows would be lost. Save it again."
                ) from None


def _check_shapefile(file: File) -> None:
    for suffix in (".shp", ".dbf"):
        for spelled in (suffix, suffix.upper()):
            if file.member:
                part = replace(file, member=str(PurePosixPath(file.member).with_suffix(spelled)))
            else:
                part = replace(file, path=file.path.with_suffix(spelled))
            try:
                with closing(part.open()) as stream:
                    header, size = stream.read(32).ljust(32, b"\xff"), stream.seek(0, 2)
            except (FileNotFoundError, KeyError):
                continue
            records, header_size, record_size = struct.unpack_from("<IHH", header, 4)
            stated = (
                2 * struct.unpack_from(">I", header, 24)[0] if suffix == ".shp" else header_size + records * record_size
            )
            if size < stated:
                raise InputError(f"Its {suffix} file is cut short, so rows would be lost. Copy it again.")
