"""Converting times by a table of changes gives what Arrow does by asking the zone's rules for each row."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from hypothesis import given
from hypothesis import strategies as st

from dpgeo.system.clocks import from_local, to_local

# Changes at midnight, of half an hour, of a whole day, by odd seconds, and around Ramadan.
CHANGES = [
    ("America/Los_Angeles", "2026-03-08"),
    ("Europe/Paris", "2026-10-25"),
    ("America/Sao_Paulo", "2018-11-04"),
    ("America/Havana", "2025-11-02"),
    ("Australia/Lord_Howe", "2026-04-05"),
    ("Pacific/Apia", "2011-12-30"),
    ("Africa/Monrovia", "1972-01-07"),
    ("Africa/Casablanca", "2024-03-10"),
]


@given(st.sampled_from(CHANGES), st.integers(0, 999), st.sampled_from([3, 400]))
def test_times_around_a_change_of_the_clocks(change, seed, days):
    (zone, date), rng = change, np.random.default_rng(seed)
    quarters = rng.integers(-96 * days, 96 * days, 4000) * 900 * 10**6
    moments = pd.Timestamp(date).value // 1000 + quarters + rng.choice([-1, 0, 12345678], 4000)
    assert pa.array(to_local(moments, zone), pa.timestamp("us")) == pc.local_timestamp(
        pa.array(moments, pa.timestamp("us", zone))
    )
    local = pa.array(moments, pa.timestamp("us"), mask=rng.random(4000) < seed % 2 / 10)
    expected = pc.assume_timezone(local, zone, ambiguous="earliest", nonexistent="latest")
    assert from_local(local, zone) == expected.cast(pa.timestamp("us", "UTC"))


def test_years_that_stand_for_unknown_are_missing():
    local = pa.array(np.array(["0001-01-01", "9999-12-31", "NaT"], "datetime64[us]"))
    assert from_local(local, "Europe/Paris").null_count == 3
    assert len(from_local(local[:0], "Europe/Paris")) == 0


def test_summer_time_goes_on_after_2037():
    moments = np.array(["2040-01-01", "2040-07-01"], "datetime64[us]").astype(np.int64)
    assert ((to_local(moments, "Europe/Paris") - moments) // (3600 * 10**6)).tolist() == [1, 2]
