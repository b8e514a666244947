"""Between local time and UTC, in microseconds.

The rules come from zoneinfo. Arrow's own functions for this find no database of zones on Windows, and know no summer
time after 2037.
"""

from bisect import bisect_left
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from dpgeo.arrays import Ints

_SECOND, _DAY_S = 1_000_000, 86_400
_SPAN_S = 256 * _DAY_S
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Times outside these years stand for "unknown" in many databases.
_LEAST, _MOST = np.array(["1678", "2262"], "datetime64[us]").astype(np.int64).tolist()


def _offset(second: int, zone: str) -> int:
    ahead = (_EPOCH + timedelta(seconds=second)).astimezone(ZoneInfo(zone)).utcoffset() or timedelta()
    return ahead // timedelta(seconds=1)


@cache
def _changes(zone: str, span: int) -> list[int]:
    """The seconds in one span at which the clocks change. No zone has changed them twice in one day."""

    def between(start: int, end: int, before: int) -> int:
        return start + bisect_left(range(start, end), True, key=lambda second: _offset(second, zone) != before)

    days = [(day, _offset(day, zone)) for day in range(span * _SPAN_S, (span + 1) * _SPAN_S + 1, _DAY_S)]
    return [between(start, end, before) for (start, before), (end, after) in pairwise(days) if before != after]


def _rules(moments: Ints, zone: str) -> tuple[Ints, Ints]:
    """When each stretch of unchanged clocks about these moments starts, and how far ahead of UTC it is."""
    ends = np.clip([moments.min(), moments.max()] if len(moments) else [0, 0], _LEAST, _MOST) // _SECOND
    first, last = int(ends[0]) - 2 * _DAY_S, int(ends[1]) + 2 * _DAY_S
    spans = range(first // _SPAN_S, last // _SPAN_S + 1)
    starts = [first, *(each for span in spans for each in _changes(zone, span) if first < each < last)]
    offsets = [_offset(each, zone) for each in starts]
    return np.array(starts, np.int64) * _SECOND, np.array(offsets, np.int64) * _SECOND


def to_local(moments: Ints, zone: str) -> Ints:
    """Moments of UTC, as the zone's clocks show them."""
    starts, offsets = _rules(moments, zone)
    return np.asarray(moments + offsets.take(np.searchsorted(starts[1:], moments, "right")))


def to_utc(local: Ints, zone: str) -> Ints:
    """A time that the clocks repeat is its first occurrence; one that they skip is the moment of the jump."""
    starts, offsets = _rules(local, zone)
    stretch = np.searchsorted(starts[1:] + offsets[:-1], local, "right")
    return np.asarray(np.maximum(local - offsets.take(stretch), starts.take(stretch)))


def from_local(local: pa.Array, zone: str | None) -> pa.Array:
    """`to_utc` for a column of timestamps. A year that stands for "unknown" becomes missing."""
    in_utc = pa.timestamp("us", "UTC")
    if zone is None or zone == "UTC":
        return local.cast(in_utc)
    moments = np.asarray(local.cast(pa.int64()).fill_null(_MOST))
    known = (moments >= _LEAST) & (moments < _MOST)
    if known.all():
        return pa.array(to_utc(moments, zone), in_utc)
    return pa.array(to_utc(np.where(known, moments, moments[known.argmax()] * known.any()), zone), in_utc, mask=~known)
