import geopandas as gpd

import dpgeo

BOX = (-122.45, 37.74, -122.39, 37.79)


def test_the_bare_grid_is_written_and_costs_nothing(cli, tmp_path, home):
    done = cli("grid", "--region", ",".join(map(str, BOX)), "--cell", "400x200", "--to", tmp_path / "bare.gpkg")
    assert done.returncode == 0, done.stderr
    written, expected = gpd.read_file(tmp_path / "bare.gpkg", layer="bare_grid"), dpgeo.grid(BOX, "400x200")
    assert written[["i", "j"]].values.tolist() == expected[["i", "j"]].values.tolist()
    assert set(written.area.round()) == {80_000}
    assert not list(home.iterdir())
