"""Options that divide the rows by time or category, or attach a value to them. Lists and limits are public."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from dpgeo.errors import InputError
from dpgeo.options import parsers
from dpgeo.options.declare import Options, option

STEPS = {"min": "minutes", "h": "hours", "d": "days", "w": "weeks", "mo": "months", "y": "years"}


def _moment(value: Any) -> datetime:
    text = value.isoformat() if isinstance(value, date) else str(value).strip()
    if re.fullmatch(r"\d{4}(-\d\d)?", text):
        text = (text + "-01-01")[:10]
    return datetime.fromisoformat(text)


def period_value(value: Any) -> tuple[datetime, datetime]:
    try:
        start, end = map(_moment, value.split("/") if isinstance(value, str) else value)
    except ValueError:
        raise ValueError("give START/END with the year first, such as 2026-01-01/2026-02-01") from None
    return start, end


def step_value(value: Any) -> tuple[int, str]:
    if isinstance(value, tuple):
        value = "".join(map(str, value))
    found = re.fullmatch(rf"([1-9]\d{{0,3}}) ?({'|'.join(STEPS)})", parsers.text(value).strip().lower())
    if not found:
        raise ValueError("give a step such as 15min, 1h, 1d, 1w, 1mo or 1y; for hours of the day, use --cycle hour")
    return int(found[1]), found[2]


def bounds_value(value: Any) -> tuple[float, float]:
    bounds = [parsers.number(each) for each in (value.split(",") if isinstance(value, str) else value)]
    if len(bounds) != 2 or not -1e15 <= bounds[0] < bounds[1] <= 1e15:
        raise ValueError("give the least and the most, such as 0,80")
    return bounds[0], bounds[1]


def _needs(flag: str, other: str, what: str) -> InputError:
    return InputError(f"{flag} needs {other}: {what}. It is public, so it is never taken from the data.")


@dataclass(kw_only=True)
class TimeOptions(Options):
    time: str | None = option("Time column", "The column of dates or times.", kind="column")


@dataclass(kw_only=True)
class SliceOptions(TimeOptions):
    period: tuple[datetime, datetime] | None = option(
        "Period", "Use the rows from START up to, not including, END: 2026-01-01/2026-02-01.", parse=period_value
    )
    every: tuple[int, str] | None = option(
        "One map every", "Cut the period into slices: 15min, 1h, 1d, 1w, 1mo, 1y or a multiple.", parse=step_value
    )
    cycle: str | None = option(
        "One map for each", "A slice for each hour (0 to 23) or weekday (1 is Monday).", choices=("hour", "weekday")
    )
    by: str | None = option("Category column", "Make a map for each category in this column.", kind="column")
    categories: tuple[str, ...] | None = option(
        "Categories", "The public list of categories, with commas. All the rest count as 'other'.", kind="list"
    )

    def check(self) -> None:
        if (self.period or self.every or self.cycle) and not self.time:
            raise InputError("--period, --every and --cycle need --time: the column of dates or times.")
        if self.every and self.cycle:
            raise InputError("Give --every or --cycle, not both.")
        if self.every and not self.period:
            raise _needs("--every", "--period", "the time to cover, such as 2026-01-01/2026-02-01")
        if self.by and not self.categories:
            raise _needs("--by", "--categories", "the list to count, such as bike,bus")
        if self.categories and not self.by:
            raise InputError("--categories needs --by: the column that holds them.")


@dataclass(kw_only=True)
class ValueOptions(Options):
    count: str = option(
        "What to count",
        "Count points, or people: each person then counts once in each cell and slice that they appear in.",
        choices=("points", "people"),
        default="points",
    )
    value: str | None = option("Value column", "Add the sum and mean of this column, such as a fare.", kind="column")
    weight: str | None = option("Weight column", "Count each row as this column's value, not as 1.", kind="column")
    dwell: str | None = option(
        "Dwell time as",
        "Use the minutes until each person's next point as the value or as the weight.",
        choices=("value", "weight"),
    )
    bounds: tuple[float, float] | None = option(
        "Bounds",
        "The public least and most for the value or weight, such as 0,80. Rows are clamped.",
        parse=bounds_value,
    )

    @property
    def valued(self) -> bool:
        return bool(self.value) or self.dwell == "value"

    @property
    def weighted(self) -> bool:
        return bool(self.weight) or self.dwell == "weight"

    def describe_values(self) -> dict[str, Any]:
        """These options' entries in a release's metadata."""
        amount = self.value or self.weight or "minutes of dwell time"
        facts: dict[str, Any] = {"counts": amount if self.weighted else self.count}
        return (
            facts | ({"value": amount} if self.valued else {}) | ({"bounds": list(self.bounds)} if self.bounds else {})
        )

    def check(self) -> None:
        given = [f"--{name}" for name in ("value", "weight", "dwell") if getattr(self, name)]
        if len(given) + (self.count == "people") > 1:
            raise InputError("Give only one of --value, --weight, --dwell and --count people.")
        if given and not self.bounds:
            raise _needs(given[0], "--bounds", "the least and the most that a row can have, such as 0,80")
        if self.bounds and not given:
            raise InputError("--bounds needs --value, --weight or --dwell.")
        if self.bounds and self.weighted and self.bounds[0] < 0:
            raise InputError(f"A weight cannot be negative, and --bounds starts at {self.bounds[0]:g}. Use --value.")
