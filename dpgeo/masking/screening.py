"""Refuse to carry over a column that gives the true location away, by its name or by its values."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dpgeo.arrays import Floats, Ints
from dpgeo.errors import InputError
from dpgeo.masking.records import Records
from dpgeo.sources.base import Source
from dpgeo.sources.columns import in_degrees, match_column

_NAMES = re.compile(
    r"(^|_)([xy]_?coord(inate)?s?|coord(inate)?s|easting|northing|lat_?(lon|lng|long)|lon_?lat|geom|geometry|wkt|wkb"
    r"|geohash|h3|s2_?cell|quadkey|mgrs|plus_?code|what3words|address|uprn)_?\d*$"
)
_AXIS = re.compile(r"(?:^|(?<=_))[xy](?=_?\d*$)")
_GEOMETRY = "(?i)" + "|".join(
    [
        r"(point|linestring|polygon) ?z?m? ?\([( ]*-?\d",  # WKT
        r'"coordinates"',  # GeoJSON
        r"^(\\x)?(010[1-7]0000[028a]0|01(e9|d1|b9)0[37b]0000|00[02]000000[1-7])[0-9a-f]{32}",  # WKB, in hexadecimal
        r"\d\.\d{4,}[°nsew ]*[,; ][ nsew]*-?\d{1,3}\.\d{4}",  # a pair of degrees
        r"\d°\s*\d+['\x{2032}]",  # degrees and minutes
    ]
)
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")
_SAMPLE = 2000
_NEAR = 0.006
"""Degrees. It finds a coordinate that was rounded to two decimals."""


def _words(name: str) -> str:
    return re.sub(r"\W+|(?<=[a-z])(?=[A-Z])", "_", name).lower().strip("_")


def screen_names(typed: Sequence[str], source: Source) -> None:
    names = [match_column(each, source.names) for each in typed]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"The column {name!r} is listed twice. Keep it, or treat it in one way: not both.")
        if name in source.location:
            raise _refusal(name, "is the true location")
        # A lone x or y may be any variable. With its partner beside it, it is a coordinate.
        partner = _AXIS.sub(lambda axis: "y" if axis[0] == "x" else "x", words := _words(name))
        if in_degrees(name) or _NAMES.search(words) or (partner != words and partner in map(_words, source.names)):
            raise _refusal(name, "is named like a location", " If it holds none, rename it.")


def screen_values(records: Records) -> None:
    for name, values in records.columns.items():
        if pa.types.is_nested(values.type) or values.type == pa.binary():
            raise _refusal(name, "holds bytes or nested values, which may be a geometry", " Or store it as text.")
        text = values.type == pa.string()
        if text and pc.any(pc.match_substring_regex(pc.unique(values), _GEOMETRY)).as_py():
            raise _refusal(name, "holds coordinates or geometries")
        if pa.types.is_temporal(values.type) or values.type == pa.bool_():
            continue
        rows = np.flatnonzero(pc.match_substring_regex(values, r"\d").fill_null(False) if text else values.is_valid())
        rows = rows[:: len(rows) // _SAMPLE + 1]
        numbers = np.full((len(rows), 8), np.nan)
        for place, value in enumerate(values.take(rows).to_pylist()):
            found = [float(each.replace(",", ".")) for each in _NUMBER.findall(str(value))[:8]]
            numbers[place, : len(found)] = found
        if _repeats(numbers, records, rows) or _projects(numbers[:, 0], records.space[rows]):
            raise _refusal(name, "holds the points' coordinates")


def _repeats(numbers: Floats, records: Records, rows: Ints) -> bool:
    """Whether many rows have their own longitude, latitude, x or y among their numbers."""
    numbers = np.abs(numbers)
    fractions = np.where(numbers % 1 > 0, numbers, np.nan)
    large, huge = (np.where(numbers > least, numbers, np.nan) for least in (1e4, 1e6))
    # Some devices store degrees as whole millionths or ten-millionths.
    forms = [(each, true, _NEAR) for each in (fractions, huge / 1e6, huge / 1e7) for true in (records.lon, records.lat)]
    if records.to_degrees.source.is_projected:
        forms += [(large, true, 100) for true in (records.x, records.y)]
    return any(
        4 * (np.abs(each - np.abs(true[rows, None])) < near).any(axis=1).sum() > len(rows) for each, true, near in forms
    )


def _projects(numbers: Floats, space: Floats) -> bool:
    """Whether the numbers rise across the ground as a coordinate in metres or feet does, in whatever CRS."""
    known = np.isfinite(numbers)
    numbers, space = numbers[known], space[known]
    if len(np.unique(numbers)) < 20:
        return False
    # Far strays are left out, since a map is flat only locally.
    space = space - np.median(space, axis=0)
    near = (away := np.abs(space).sum(axis=1)) <= np.quantile(away, 0.75)
    numbers, space = numbers[near] - numbers[near].mean(), space[near] - space[near].mean(axis=0)
    slope = np.linalg.lstsq(space, numbers, rcond=0.02)[0]
    return bool(0.8 < np.linalg.norm(slope) < 7 and np.std(numbers - space @ slope) < 0.05 * np.std(numbers))


def _refusal(name: str, fault: str, remedy: str = "") -> InputError:
    return InputError(f"The column {name!r} {fault}, so carrying it over would undo the mask. Leave it out.{remedy}")
