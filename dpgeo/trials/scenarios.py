"""Pairs of generated datasets that differ by one person, who is placed where a fault would show the most.

A heavy person in one bin moves it by the whole cap, which is the sharpest test of the noise. One who is in three bins
shows a cap that is wrongly applied to each apart.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from dpgeo.arrays import Ints
from dpgeo.trials import subjects

CRS, WEST, SOUTH, EDGE, SIDE = 32610, 550_000, 4_180_000, 100, 4
START = np.datetime64("2026-01-01T00:00:00")
MODES = ("bike", "bus", "taxi")
HEAVY, CAP = 3000, 4


def _box(west: float, south: float, east: float, north: float) -> shapely.Polygon:
    """In cells from the region's corner."""
    return shapely.box(WEST + west * EDGE, SOUTH + south * EDGE, WEST + east * EDGE, SOUTH + north * EDGE)


def _areas(*boxes: tuple[float, float, float, float]) -> gpd.GeoSeries:
    return gpd.GeoSeries([_box(*each) for each in boxes], crs=CRS)


@dataclass(frozen=True)
class People:
    """People with the same number of points, each of whom goes round the given cells, days and modes in turn."""

    number: int
    points: int
    cells: tuple[int, ...] = tuple(range(SIDE**2))
    days: int = 1
    modes: int = 1
    fare: float = 5
    minutes: float = 0.25
    """From one of a person's points to the next."""
    side: int = SIDE
    """The cells across the region."""

    def rows(self, first_id: int) -> pd.DataFrame:
        person, step = np.divmod(np.arange(self.number * self.points), self.points)
        turn = person + step

        def centres(turn: Ints) -> tuple[Any, Any]:
            i, j = np.divmod(np.array(self.cells)[turn % len(self.cells)], self.side)
            return WEST + (i + 0.5) * EDGE * SIDE / self.side, SOUTH + (j + 0.5) * EDGE * SIDE / self.side

        seconds = turn % self.days * 86_400 + step * self.minutes * 60
        columns = dict(zip(("x", "y", "end_x", "end_y"), (*centres(turn), *centres(turn + 1)), strict=True))
        columns |= {"who": first_id + person, "time": START + seconds.astype("timedelta64[s]")}
        return pd.DataFrame(columns | {"mode": np.array(MODES)[turn % self.modes], "fare": float(self.fare)})


CROWD, SINGLES = People(4000, CAP), People(4000, 1)
ONE, AT_HOME, ROAMING = People(1, 1, (0,)), People(1, HEAVY, (0,)), People(1, HEAVY, (0, 6, 15))


@dataclass(frozen=True)
class Scenario:
    about: str
    options: Mapping[str, Any]
    target: People = AT_HOME
    others: People = CROWD
    subject: subjects.Subject = subjects.published
    costs: Mapping[str, Decimal] = field(default_factory=lambda: {"epsilon": Decimal(1)})
    """Options that are multiples of the epsilon which the target is promised."""
    located: bool = True
    slow: bool = False
    """Whether it gets only a quarter of the runs."""

    @property
    def delta(self) -> float:
        return float(self.options.get("delta", 0))

    def neighbours(self, epsilon: Decimal) -> list[subjects.Noisy]:
        """The command on the rows without the target, and with."""
        given: dict[str, Any] = {"x": "x", "y": "y", "source_crs": CRS} if self.located else {}
        if self.located and "zones" not in self.options:
            given |= {"region": _areas((0, 0, SIDE, SIDE)), "cell": EDGE, "shape": "square", "crs": CRS}
        given |= {"one_row_per_person": True} if self.target.points == 1 else {"person": "who"}
        given |= {**self.options, **{name: epsilon * times for name, times in self.costs.items()}}
        others = self.others.rows(1)
        both = pd.concat([self.target.rows(0), others], ignore_index=True)
        return [self.subject(given | {"source": rows}) for rows in (others, both)]


FLAT = {"method": "flat", "max_points": CAP}
FIXED = {"max_points": CAP}
DAYS = {"time": "time", "period": "2026-01-01/2026-01-04", "every": "1d"}
BY_MODE = {"by": "mode", "categories": MODES}
FARES = {"value": "fare", "bounds": (0, 10)}
ZONES = {"zones": _areas((0, 0, 2, 2), (0, 0, 1, 4), (0, 0, 4, 1), (0, 0, 4, 4))}
CLINIC = {"sensitive": _areas((0, 0, 2, 2))}
DOMAIN = {"domain": {"mode": ["bus", "bike"], "fare": 11}}
DWELL = {"time": "time", "dwell": "weight", "bounds": (0, 10)}
CLEANING = {"drop_repeats": True, "max_speed": 100, "smooth": 10, "fill_gaps": "5min", "fill_every": "30s"}
QUARTERS = {"cell": 2 * EDGE}
RICH = People(1, HEAVY, (0,), fare=1e6)
# Gaussian noise is chosen only where people are spread over many blocks.
GAUSSIAN, WANDERERS = {"delta": 1e-3, "max_points": 8}, People(400, 32)

SCENARIOS = {
    "flat": Scenario("flat, one row per person", {"method": "flat"}, ONE, SINGLES),
    "flat-cap": Scenario("flat, fixed cap, a heavy person in one cell", FLAT),
    "flat-spread": Scenario("flat, fixed cap, a heavy person in three cells", FLAT, ROAMING),
    "flat-auto": Scenario("flat, automatic cap", {"method": "flat"}),
    "adaptive": Scenario("adaptive, one row per person", {}, ONE, SINGLES),
    "adaptive-empty": Scenario("adaptive, one row on empty ground", {}, ONE, People(30, 1, (15,))),
    "adaptive-cap": Scenario("adaptive, fixed cap, a heavy person in one cell", FIXED),
    "adaptive-auto": Scenario("adaptive, automatic cap, a heavy person in one cell", {}),
    "adaptive-spread": Scenario("adaptive, automatic cap, a heavy person in three cells", {}, ROAMING),
    "adaptive-few": Scenario("adaptive, automatic cap, a heavy person among 30", {}, others=People(30, CAP, (15,))),
    "staged": Scenario("staged, fixed cap", FIXED | {"method": "staged", "threshold": 500}),
    "delta": Scenario("flat, Gaussian noise", GAUSSIAN | {"method": "flat"}, others=WANDERERS),
    "delta-adaptive": Scenario(
        "adaptive, Gaussian noise, among people who are seen all over",
        GAUSSIAN | {"cell": EDGE / 2, "max_points": 64},
        People(1, HEAVY, (0,), side=8),
        People(200, 64, tuple(range(64)), side=8),
    ),
    "people": Scenario("counting people, seen in three cells", FLAT | {"count": "people", "max_points": 1}, ROAMING),
    "time": Scenario("a heavy person on three days", FLAT | DAYS, People(1, HEAVY, (0,), days=3)),
    "categories": Scenario("a heavy person in three categories", FLAT | BY_MODE, People(1, HEAVY, (0,), modes=3)),
    "slices-adaptive": Scenario("adaptive with days, one row per person", DAYS, ONE, People(12_000, 1, days=3)),
    "values": Scenario("a heavy person with values beyond the bounds", FLAT | FARES, RICH),
    "values-adaptive": Scenario("adaptive, one row with such a value", FARES, People(1, 1, (0,), fare=1e6), SINGLES),
    "weights": Scenario(
        "a heavy person with weights beyond the bounds", FLAT | {"weight": "fare", "bounds": (0, 10)}, RICH
    ),
    "zones": Scenario("a heavy person where four zones overlap", FLAT | ZONES),
    "zones-adaptive": Scenario("adaptive, one row where four zones overlap", ZONES, ONE, SINGLES),
    "sensitive": Scenario(
        "in a sensitive area, against its own epsilon: a quarter of the whole",
        FLAT | CLINIC,
        costs={"epsilon": Decimal(4), "sensitive_epsilon": Decimal(1)},
    ),
    "sensitive-both": Scenario(
        "inside and outside a sensitive area, against the whole epsilon",
        FLAT | CLINIC,
        People(1, HEAVY, (0, 15)),
        costs={"epsilon": Decimal(1), "sensitive_epsilon": Decimal("0.5")},
    ),
    "dwell": Scenario("a heavy person with long stays", FLAT | DWELL, People(1, HEAVY, (0,), minutes=60)),
    "tracks": Scenario(
        "cleaned tracks, a heavy person whose gaps are filled",
        FLAT | CLEANING | {"time": "time"},
        People(1, HEAVY, (0, 1), minutes=4),
    ),
    "flows": Scenario("flows, a heavy person on one trip", FIXED | QUARTERS, subject=subjects.flowed),
    "routes": Scenario(
        "routes, a heavy person going to and fro",
        QUARTERS | {"time": "time", "routes": True, "max_stops": 3, "max_points": 3},
        People(1, HEAVY, (0, 15)),
        People(4000, 4, (0, 15)),
        subjects.flowed,
    ),
    "rules": Scenario(
        "rules, a heavy person with two items",
        BY_MODE | {"max_size": 2, "max_points": 2, "min_support": 0},
        People(1, HEAVY, modes=2),
        People(3000, 2, modes=3),
        subjects.mined,
        located=False,
    ),
    "synthesize": Scenario(
        "synthesize, a heavy person with a rare value", FIXED | DOMAIN, RICH, subject=subjects.synthesized, slow=True
    ),
    "synthesize-table": Scenario(
        "synthesize, one column and no location, one row per person",
        {"domain": {"mode": MODES}},
        ONE,
        People(3000, 1, modes=3),
        subjects.synthesized,
        located=False,
    ),
}
