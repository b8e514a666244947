import geopandas as gpd
import pandas as pd
import pytest

import dpgeo
from tests import city
from tests.postgis.server import run

HOMES = gpd.GeoDataFrame({"id": ["a", "b"]}, geometry=pd.concat([city.box(0, 0, 9, 9), city.box(500, 0, 509, 9)]).array)
JOB = {"person": "id", "centroids": True, "epsilon": 1, "ledger": False}


def test_the_sources_own_outlines_are_never_published_as_zones_or_region(tmp_path):
    HOMES.to_file(tmp_path / "homes.shp")
    for source in (HOMES, tmp_path / "homes.shp"):
        for public in ({"zones": source}, {"region": source, "cell": 100}):
            with pytest.raises(dpgeo.InputError, match="is the source itself"):
                dpgeo.publish(source, **public, **JOB)
    with pytest.raises(dpgeo.InputError, match="is the source itself"):
        dpgeo.publish(HOMES, zones=HOMES.geometry.copy(), **JOB)


def test_another_layer_of_the_sources_file_may_serve(tmp_path):
    path = tmp_path / "all.gpkg"
    HOMES.to_file(path, layer="homes")
    city.box(0, 0, 900, 900).to_file(path, layer="city")
    assert len(dpgeo.publish(path, layer="homes", zones=path, zones_layer="city", **JOB).zones) == 1
    with pytest.raises(dpgeo.InputError, match="is the source itself"):
        dpgeo.publish(path, layer="homes", zones=path, zones_layer="HOMES", **JOB)


def test_nor_is_the_sources_own_table(database):
    run(database, "CREATE TABLE homes AS SELECT 'a' id, ST_MakeEnvelope(2, 48, 2.01, 48.01, 4326) geom")
    with pytest.raises(dpgeo.InputError, match="is the source itself"):
        dpgeo.publish(database, table="homes", zones_table="public.homes", **JOB)
