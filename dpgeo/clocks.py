"""Between local time and UTC. A zone's rules are asked once a day, and for each row only on days when clocks change."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dpgeo.arrays import Ints

_DAY = 86_400_000_000
_LOCAL, _UTC = pa.timestamp("us"), pa.timestamp("us", "UTC")


def _by_day(moments: Ints, convert: Callable[[Ints], Ints]) -> Ints:
    """The same as `convert(moments)`, in microseconds, since no zone has changed its clocks twice in one day."""
    if not len(moments):
        return moments
    day = moments // _DAY
    first, last = int(day.min()), int(day.max())
    if last - first > len(moments) // 4 or max(-first, last) > 100_000:
        return convert(moments)
    starts = np.arange(first, last + 1) * _DAY
    shift, by_night = (convert(each) - each for each in (starts, starts + _DAY - 1))
    day -= first
    converted, changing = moments + shift.take(day), np.flatnonzero((shift != by_night).take(day))
    converted[changing] = convert(moments[changing])
    return np.asarray(converted)


def to_local(moments: Ints, zone: str) -> Ints:
    """Microseconds of UTC, as the zone's clocks show them."""

    def convert(some: Ints) -> Ints:
        return np.asarray(pc.local_timestamp(pa.array(some, pa.timestamp("us", zone))).cast(pa.int64()))

    return _by_day(moments, convert)


def from_local(local: pa.Array, zone: str | None) -> pa.Array:
    """A time that the clocks repeat is its first occurrence; one that they skip is the moment of the jump."""
    if zone in (None, "UTC"):
        return local.cast(_UTC)

    def convert(some: Ints) -> Ints:
        zoned = pc.assume_timezone(pa.array(some, _LOCAL), zone, ambiguous="earliest", nonexistent="latest")
        return np.asarray(zoned.cast(pa.int64()))

    # Far outside these years, which stand for "unknown" in many databases, zone rules overflow.
    least, most = np.array(["1678", "2262"], "datetime64[us]").astype(np.int64)
    moments = np.asarray(local.cast(pa.int64()).fill_null(most))
    known = (moments >= least) & (moments < most)
    if known.all():
        return pa.array(_by_day(moments, convert), _UTC)
    return pa.array(
        _by_day(np.where(known, moments, moments[known.argmax()] * known.any()), convert), _UTC, mask=~known
    )
