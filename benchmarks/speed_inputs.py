"""Generated points for the speed benchmarks: a city of hotspots, whose people have from one row to thousands."""

import uuid

import numpy as np
import pyarrow as pa

REGION, CELL = (-122.55, 37.64, -122.33, 37.88), 90
"""About 25,000 hexagons."""
OPTIONS = {"person": "unit", "region": REGION, "cell": CELL, "epsilon": 1, "ledger": False}
FLAGS = ["--person=unit", "--region=" + ",".join(map(str, REGION)), "--epsilon=1"]
PEOPLE = 500_000


def points(rows, people=PEOPLE, seed=0):
    """Rows in no order, a few of them outside the region. Every seed gives more rows of the same city and people."""
    city, random = np.random.default_rng(0), np.random.default_rng(seed + 1)
    centres, spreads = city.normal((-122.44, 37.76), 0.035, (60, 2)), city.uniform(0.002, 0.025, 60)
    activity = city.lognormal(0, 1, people)
    unit = random.permutation(np.arange(people).repeat(random.multinomial(rows, activity / activity.sum())))
    spot = random.integers(0, 60, rows)
    lon, lat = (random.normal(centres[spot, axis], spreads[spot]).round(6) for axis in (0, 1))
    return pa.table({"unit": unit, "lon": lon, "lat": lat})


def with_ids(table, kind):
    """The same rows with ids such as rider-1234, or with UUIDs as text."""
    people = range(int(np.max(table["unit"].to_numpy())) + 1)
    ids = [
        str(uuid.uuid5(uuid.NAMESPACE_OID, str(number))) if kind == "UUID" else f"rider-{number}" for number in people
    ]
    return table.set_column(0, "unit", pa.array(ids).take(table["unit"]))
