"""Files that users have stored. Every later version must open them whole, so the samples are never regenerated."""

import json
import shutil
from decimal import Decimal
from pathlib import Path

import pytest

import dpgeo
from dpgeo.ledger.balance import Cost
from dpgeo.ledger.book import Ledger
from tests import city
from tests.postgis.server import run

FORMATS = sorted(Path(__file__).parent.glob("format-*"))


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def stored(request, tmp_path):
    """A function from a sample's name to where a copy of it is."""
    folder = shutil.copytree(request.param, tmp_path / "stored")

    def place(name):
        if name != "postgis.sql":
            return folder / name
        database = request.getfixturevalue("database")
        run(database, (folder / name).read_text())
        return database

    return place


@pytest.mark.parametrize("name", ["release.gpkg", "release.parquet", "release.geojson", "unsent.dpgeo", "postgis.sql"])
def test_a_stored_release_opens_whole_and_can_be_used(stored, name):
    release, expected = dpgeo.read(stored(name), "sample"), json.loads(stored("expected.json").read_text())
    assert {key: len(layer) for key, layer in release.layers.items()} == expected["rows"]
    assert {key: list(layer) for key, layer in release.layers.items()} == expected["columns"]
    assert release.cells["count"].tolist() == pytest.approx(expected["count"])
    assert release.metadata | {"name": "sample"} == expected["metadata"]
    assert release.count(city.box(0, 0, 1600, 1600)).count == pytest.approx(sum(expected["count"]), rel=1e-4)
    assert len(release.recluster(threshold=300).clusters) == 2


@pytest.mark.parametrize("name", ["ledger.sqlite", "postgis.sql"])
def test_a_stored_ledger_remembers_what_was_spent(stored, name):
    ledger = Ledger(stored(name))
    (balance,) = ledger.balances("moved trips")
    assert (balance.dataset, balance.spent) == ("trips", (Decimal("0.3"), Decimal("1e-7")))
    assert [charge.name for charge in balance.charges] == ["first", "second"]
    assert ledger.charge("trips", Cost(Decimal("0.7")), None, "third").left == (0, 0)
