"""Move each place along a geodesic, and draw again until the snapped result meets every rule."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from dpgeo import progress
from dpgeo.arrays import Bools, Floats, Ints
from dpgeo.lattice.projection import metres_per_unit
from dpgeo.masking.ground import WGS84, along_ground, chord, in_space
from dpgeo.masking.records import Records
from dpgeo.masking.secret import Secret
from dpgeo.masking.surroundings import SLACK, Addresses
from dpgeo.masking.visits import anchors
from dpgeo.options.masking import DONUT, GAUSSIAN, LAPLACE, LONGEST, SHORTEST, MaskOptions

TRIES, HOPELESS = 200, 10_000
"""Draws for each place, and how many places must all fail one draw for the rest to be given up."""
LEAST_REACH, REACH_FOR_K = 30.0, 50.0
"""Metres within which visits are one place by default: never less than a phone's usual error."""
LEAST_FOR_K = 25.0
"""Metres. A tower block holds k addresses at no distance at all, and a point there must still move."""


@dataclass(frozen=True)
class Moved:
    rows: Ints
    """The rows that were moved. The other arrays have an entry for each of them."""
    x: Floats
    y: Floats
    lon: Floats
    lat: Floats
    left_out: dict[str, int]


def same_place(options: MaskOptions) -> float:
    if options.same_place:
        return options.same_place
    if options.k:
        return REACH_FOR_K
    if options.distance:
        return max(options.distance / 4, LEAST_REACH)
    least, most = options.min_distance or 0, options.max_distance or 0
    mean = 2 / 3 * (most**3 - least**3) / (most**2 - least**2)
    # A place that is narrow enough leaves room in the ring for all its visits at once.
    return max(min(mean / 4, 0.3 * (most - least)), LEAST_REACH)


def move(records: Records, options: MaskOptions, addresses: Addresses | None, fence: Any) -> Moved:
    secret, count = Secret(options), len(records)
    zone = fence(records.x, records.y) if fence else np.zeros(count, np.int32)
    anchor = anchors(records, zone, same_place(options))
    places = np.flatnonzero((anchor == np.arange(count)) & (zone >= 0))
    inner, outer = np.zeros((2, count))
    if options.method == DONUT:
        inner[places], outer[places] = _rings(records, places, anchor, options, addresses)
        places = places[outer[places] > inner[places]]
    least = options.min_distance or 0
    ring = np.rint(np.column_stack([inner, outer]) * 10).astype(np.int64) if options.method == DONUT else None

    result, done = np.full((4, count), np.nan), np.zeros(count, bool)
    pending = np.zeros(count, bool)
    pending[places] = True
    rows = np.flatnonzero(pending[anchor])
    for attempt in range(TRIES):
        if not len(places):
            break
        progress.report("Moving points", 1 - len(rows) / count)
        subjects = [records.who[places], records.spot[places], *([] if ring is None else [ring[places]])]
        turn, *draws = secret.uniform(f"{options.method} {options.distance} {attempt}", np.column_stack(subjects))
        length = _lengths(options, draws, inner[places], outer[places])
        lon, lat, _ = WGS84.fwd(records.lon[places], records.lat[places], 360 * turn, length)
        x, y = _snapped(records, *records.to_degrees(lon, lat, back=True))
        lon, lat = records.to_degrees(x, y)
        fits: Bools = (np.abs(lon) <= 180) & (np.abs(lat) <= 90)
        if fence:
            fits &= fence(x, y) == zone[places]
        if options.method == DONUT:
            # The rules hold for every visit, and for the point as it is written.
            space = in_space(np.where(fits, lon, 0), np.where(fits, lat, 0))
            own = slice(None) if len(rows) == len(places) else np.searchsorted(places, anchor[rows])
            chords = chord(records.space[rows], space[own])
            apart = along_ground(chords)
            sound = (apart >= max(least, 1)) & (apart <= _limit(options, outer[anchor[rows]]))
            if options.k and addresses:
                sound &= addresses.reach(space, options.k)[own] <= chords + SLACK
            fits[np.arange(len(places))[own][~sound]] = False
        result[:, places], done[places] = (x, y, lon, lat), fits
        if len(places) > HOPELESS and not fits.any():
            break
        places, rows = places[~fits], rows[~done[anchor[rows]]]

    kept, outside = np.flatnonzero(done[anchor]), int(np.count_nonzero(zone < 0))
    rules = [flag for flag, given in (("--k", options.k), ("--within", fence)) if given]
    left_out = {
        "outside the polygons of --within": outside,
        f"that no move of such a length could fit to {' and '.join(rules) or 'their CRS'}": count - len(kept) - outside,
    }
    x, y, lon, lat = result[:, anchor[kept]]
    return Moved(kept, x, y, lon, lat, left_out)


def _rings(
    records: Records, places: Ints, anchor: Ints, options: MaskOptions, addresses: Addresses | None
) -> tuple[Floats, Floats]:
    """Each place's inner and outer radius. The outer is not the larger where there is no such ring."""
    inner, outer = (
        np.full(len(places), options.min_distance or 0.0),
        np.full(len(places), options.max_distance or LONGEST),
    )
    if options.k and addresses:
        floor = LEAST_FOR_K if options.min_distance is None else max(options.min_distance, SHORTEST)
        inner = np.maximum(np.ceil(along_ground(addresses.reach(records.space[places], options.k))), floor)
        outer = np.minimum(2 * inner, outer)
    if records.person is None:
        return inner, outer
    spread = np.zeros(len(records))
    np.maximum.at(spread, anchor, chord(records.space, records.space[anchor]))
    # No point of a narrow ring is far enough from all the visits of a wide place, so that ring is pushed outwards.
    push = np.where(spread[places] > 0.45 * (outer - inner), 10 * np.ceil(spread[places] / 10), 0)
    return inner + push, outer + push


def _limit(options: MaskOptions, outer: Floats) -> Floats:
    """The longest move of any visit: --max-distance, unless the ring had to be pushed beyond it."""
    most = options.max_distance or np.inf
    return np.where(outer > most, np.inf, most)


def _lengths(options: MaskOptions, draws: list[Floats], inner: Floats, outer: Floats) -> Floats:
    first, second = draws
    mean = options.distance or 0
    if options.method == LAPLACE:  # The radius has the gamma law of shape 2: a sum of two exponential draws.
        return -mean / 2 * np.log(first * second)
    if options.method == GAUSSIAN:  # Rayleigh's law.
        return mean * np.sqrt(-4 / np.pi * np.log(first))
    return np.sqrt(inner**2 + first * (outer**2 - inner**2))


def _snapped(records: Records, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """To a power of ten of the CRS's unit that is about a metre or less. Low bits of a float can betray its making."""
    decimals = math.ceil(math.log10(metres_per_unit(records.to_degrees.source)) - 0.1)
    return np.round(x, decimals) + 0.0, np.round(y, decimals) + 0.0  # Adding zero drops the sign of -0.
