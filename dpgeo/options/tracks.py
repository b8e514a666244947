"""Options that follow each person's points through time, and clean them."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from dpgeo.errors import InputError
from dpgeo.options.declare import option
from dpgeo.options.privacy import PersonOptions
from dpgeo.options.slices import TimeOptions

_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400}
_CLEANING = ("drop_repeats", "max_speed", "smooth", "fill_gaps")
MOST_FILLED = 1000


def duration_value(value: Any) -> timedelta:
    if isinstance(value, str) and (found := re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?(s|min|h|d)", value.strip().lower())):
        value = timedelta(seconds=float(found[1]) * _SECONDS[found[2]])
    if not isinstance(value, timedelta) or not timedelta(0) < value < timedelta(100_000):
        raise ValueError("give a length of time with its unit, such as 30s, 5min, 2h or 1d")
    return value


@dataclass(kw_only=True)
class TrackOptions(TimeOptions, PersonOptions):
    drop_repeats: bool = option(
        "Drop repeated fixes", "Drop a point that has the time or the position of that person's last.", kind="flag"
    )
    max_speed: float | None = option(
        "Top speed (km/h)", "Drop points that a person could reach only faster than this, in km/h.", kind="number"
    )
    smooth: float | None = option(
        "Smooth GPS error (metres)",
        "Smooth each track with a Kalman filter, given the usual error of a fix in metres, such as 10.",
        kind="number",
    )
    fill_gaps: timedelta | None = option(
        "Fill gaps up to", "Add points along a straight line in gaps up to this long: 5min.", parse=duration_value
    )
    fill_every: timedelta | None = option(
        "Fill with a point every", "The usual time between fixes, such as 30s.", parse=duration_value
    )
    max_gap: timedelta | None = option(
        "Longest gap in a track",
        "A longer silence, such as 2h, ends a track: no dwell time, trip or route spans it.",
        parse=duration_value,
    )

    @property
    def cleaning(self) -> str | None:
        """The flag of a cleaning option that was given, if any."""
        return next(("--" + name.replace("_", "-") for name in _CLEANING if getattr(self, name)), None)

    def need_tracks(self, flag: str) -> None:
        if not (self.person and self.time):
            raise InputError(f"{flag} follows each person through time, so it needs --person and --time.")

    def describe_tracks(self) -> dict[str, Any]:
        """These options' entry in a release's metadata. Lengths of time are in seconds."""
        given = {name: value for name in (*_CLEANING, "fill_every", "max_gap") if (value := getattr(self, name))}
        facts = {name: each.total_seconds() if isinstance(each, timedelta) else each for name, each in given.items()}
        return {"tracks": facts} if facts else {}

    def check(self) -> None:
        if self.cleaning:
            self.need_tracks(self.cleaning)
        if (self.fill_gaps is None) != (self.fill_every is None):
            raise InputError("--fill-gaps and --fill-every go together, such as --fill-gaps 5min --fill-every 30s.")
        if self.fill_gaps and self.fill_every and not 1.5 <= self.fill_gaps / self.fill_every <= MOST_FILLED:
            raise InputError(f"--fill-gaps must be from 1.5 to {MOST_FILLED:,} times as long as --fill-every.")
        if self.smooth and not 0.01 <= self.smooth <= 10_000:
            raise InputError("--smooth is the usual error of a fix in metres, from 0.01 to 10,000. Try 10.")
