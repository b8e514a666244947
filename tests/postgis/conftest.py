import pytest

from tests.postgis.city import TRIPS
from tests.postgis.server import run


@pytest.fixture
def city(database):
    run(database, TRIPS)
    return database
