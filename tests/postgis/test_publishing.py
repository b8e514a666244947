"""Whole jobs on PostGIS: budgets, failures, readers and passwords."""

import json
import multiprocessing
import shlex
import subprocess
import traceback
from decimal import Decimal

import geopandas as gpd
import numpy as np
import pandas as pd
import psycopg
import pytest
import shapely

import dpgeo
from dpgeo.database import engine_for, is_database, label, scripts
from dpgeo.errors import BudgetError, DpgeoError, InputError
from dpgeo.ledger.book import Ledger
from dpgeo.sinks.postgis import binary
from tests.postgis.server import POSTGIS, as_role, run
from tests.sinks.products import assert_same

REGION = (-122.44, 37.76, -122.40, 37.79)
JOB = {"table": "raw.trips", "person": "rider", "max_points": 2, "region": REGION, "cell": 300, "epsilon": 1}
FLAGS = [f"--{key.replace('_', '-')}={str(value).strip('()').replace(' ', '')}" for key, value in JOB.items()]
ZONES = {"region": None, "cell": None, "zones_table": "zones"}
TRIPS = """
CREATE SCHEMA raw;
CREATE TABLE raw.trips AS SELECT n / 2 AS rider, (ARRAY['bike', 'taxi'])[n % 2 + 1] AS mode,
    ST_Point(-122.42 + 0.015 * sin(n) ^ 3, 37.775 + 0.01 * sin(n * n) ^ 3, 4326)::geometry(Point, 4326) AS geom
FROM generate_series(1, 4000) n
"""


@pytest.fixture
def city(database):
    run(database, TRIPS)
    return database


def spent(url):
    return [(each.dataset, each.spent.epsilon) for each in Ledger(url).balances()]


def test_a_release_goes_from_table_to_tables_to_a_file_and_back(city, cli, tmp_path):
    run(city, f"CREATE TABLE limits AS SELECT ST_MakeEnvelope({str(REGION)[1:-1]}, 4326) AS geom")
    flags = [each for each in FLAGS if not each.startswith("--region")]
    done = cli("publish", city, *flags, "--region-table=limits", "--to", city, "--name=pickups")
    assert done.returncode == 0, done.stderr
    release = dpgeo.read(city)
    assert release.cells["count"].sum() > 1000
    assert release.cells.geometry.equals(dpgeo.grid(REGION, cell=300).geometry)
    assert cli("export", city, "--to", tmp_path / "out.gpkg").returncode == 0
    assert cli("export", tmp_path / "out.gpkg", "--to", city, "--schema=again").returncode == 0
    assert_same(dpgeo.read(city, schema="again"), release)
    assert spent(city) == [("raw.trips", 1)]


def test_a_point_gets_the_same_cell_from_postgis_as_from_a_file(database, tmp_path):
    corners = shapely.get_coordinates(dpgeo.grid(REGION, cell=300, crs=32610).geometry)[::3]
    edges = [(551_100, 4_180_050), (551_100, 4_180_200)]
    points = pd.DataFrame([*corners, *edges], columns=["x", "y"])
    points.to_parquet(tmp_path / "points.parquet")
    run(database, "CREATE TABLE t (geom geometry(Point, 32610))")
    run(
        database,
        "INSERT INTO t SELECT ST_Point(x, y, 32610) FROM unnest(%s::float8[], %s::float8[]) p(x, y)",
        points.T.to_numpy().tolist(),
    )
    for shape in ("hex", "square"):
        # At this epsilon, the chance of any noise at all is under 1e-40.
        job = {"region": REGION, "cell": 300, "shape": shape, "crs": 32610, "method": "flat", "epsilon": 100}
        job |= {"one_row_per_person": True, "ledger": False}
        counts = dpgeo.publish(database, table="t", **job).cells["count"]
        assert counts.sum() > len(points) / 2
        assert counts.equals(dpgeo.publish(tmp_path / "points.parquet", source_crs=32610, **job).cells["count"])


@pytest.mark.parametrize(
    "options",
    [{}, {"shape": "square", "method": "flat", "crs": 2227}, {"by": "mode", "categories": ["bike", "taxi"]}, ZONES],
)
def test_count_in_agrees_with_release_count(city, options):
    run(city, f"CREATE TABLE zones AS SELECT geom FROM ST_HexagonGrid(0.01, ST_MakeEnvelope{(*REGION, 4326)})")
    release = dpgeo.publish(city, **JOB | options, to=city, name="a")
    ring = shapely.Point(-122.42, 37.775).buffer(0.012).difference(shapely.Point(-122.421, 37.776).buffer(0.003))
    areas = gpd.GeoSeries(
        [ring, shapely.box(-122.4201, 37.7751, -122.42, 37.7752), shapely.box(-125, 30, -122.42, 37.775)], crs=4326
    )
    for srid in (4326, 3857, 32610):
        for area in areas.to_crs(srid):
            for slices in ({}, {"category": ["bike", "other"]}) if "by" in options else ({},):
                call = "SELECT * FROM dpgeo.count_in('a', ST_GeomFromWKB(%s, %s), %s)"
                [found] = run(city, call, [area.wkb, srid, json.dumps(slices)])
                assert found == pytest.approx(tuple(release.count(area, srid, **slices)), rel=1e-4, abs=0.01)
    [(*top, wkb)] = run(city, "SELECT count, count_low, count_high, ST_AsBinary(geom) FROM dpgeo.hotspots('a', 1)")
    assert top == pytest.approx(tuple(release.count(shapely.from_wkb(wkb), release.metadata["crs"])))


def test_count_in_works_across_the_antimeridian(database):
    points = pd.DataFrame({"lon": np.repeat([179.99, -179.99], [30, 12]), "lat": -17.0})
    job = {"region": (179.9, -17.1, -179.9, -16.9), "cell": 400, "method": "flat", "epsilon": 100, "ledger": False}
    dpgeo.publish(points, one_row_per_person=True, **job, to=database, name="a")
    for box, count in [
        ("-180, -90, 180, 90", 42),
        ("170, -20, 190, 0", 42),
        ("0, -20, 180, 0", 30),
        ("-180, -20, 0, 0", 12),
    ]:
        assert run(database, f"SELECT count FROM dpgeo.count_in('a', ST_MakeEnvelope({box}, 4326))") == [
            (pytest.approx(count),)
        ]


def _race(url, barrier, codes):
    barrier.wait()
    try:
        dpgeo.publish(url, **JOB | {"epsilon": "0.1", "budget": "0.3"})
        codes.put(0)
    except DpgeoError as error:
        codes.put(error.exit_code)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_eight_processes_racing_for_a_budget_of_three_get_three(city):
    # The ledger does not exist yet, and a stricter isolation level must not hide one racer's charge from the next.
    run(
        city,
        "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET default_transaction_isolation = serializable',"
        " current_database()); END $$",
    )
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["dpgeo.pipeline", "dpgeo.sources.postgis", "dpgeo.ledger.book", __name__])
    barrier, codes = context.Barrier(8), context.Queue()
    racers = [context.Process(target=_race, args=(city, barrier, codes), daemon=True) for _ in range(8)]
    for racer in racers:
        racer.start()
    assert sorted(codes.get(timeout=200) for _ in racers) == [0] * 3 + [3] * 5
    assert spent(city) == [("raw.trips", Decimal("0.3"))]


def test_a_table_has_one_budget_however_it_is_spelt_or_filtered(city):
    dpgeo.publish(city, **JOB)
    filtered = {"table": None, "query": "SELECT * FROM raw.trips WHERE mode = 'bike'"}
    for options in ({"table": '"raw"."trips"'}, {"table": "RAW.Trips"}, filtered | {"dataset": '"raw"."trips"'}):
        with pytest.raises(BudgetError):
            dpgeo.publish(city, **JOB | options)
    with pytest.raises(InputError, match="--dataset"):
        dpgeo.publish(city, **JOB | filtered)


def test_a_connection_killed_in_mid_write_leaves_the_old_release_and_saves_the_new(city, cli, monkeypatch):
    old = dpgeo.publish(city, **JOB, budget=2, to=city, name="a")
    blocks, written = binary.blocks, []

    def killed(table):
        written.append(table)
        for number, block in enumerate(blocks(table)):
            if (len(written), number) == (2, 1):  # The cells are replaced by now, and the clusters half way.
                run(city, "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE query LIKE 'COPY%'")
            yield block

    monkeypatch.setattr(binary, "blocks", killed)
    failed = cli("publish", city, *FLAGS, "--to", city, "--name=a", "--overwrite")
    assert failed.returncode == 1
    assert_same(dpgeo.read(city), old)
    remedy = shlex.split(failed.stderr.split("dpgeo export")[1])
    assert cli("export", *remedy[:-1], city, "--overwrite").returncode == 0
    assert dpgeo.read(city).cells["count"].tolist() == written[0].attributes["count"].to_pylist()
    assert spent(city) == [("raw.trips", 2)]


def test_a_read_only_source_needs_a_ledger_of_its_own(city, postgis_server, tmp_path, home):
    analyst = postgis_server.create_role()
    run(city, f"GRANT USAGE ON SCHEMA raw TO {analyst}; GRANT SELECT ON raw.trips TO {analyst}")
    for number, url in enumerate((as_role(city, analyst), f"{city}&options=-cdefault_transaction_read_only%3Don")):
        with pytest.raises(InputError, match="--ledger"):
            dpgeo.publish(url, **JOB)
        dpgeo.publish(url, **JOB, ledger=tmp_path / f"{number}.sqlite")
        assert spent(tmp_path / f"{number}.sqlite") == [("raw.trips", 1)]
    assert not (home / "ledger.sqlite").exists()


def readable(url):
    """Every table outside the system's own that this role can select from."""
    rows = run(
        url,
        """SELECT nspname || '.' || relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relkind = 'r' AND nspname !~ '^(pg_|information_schema)' AND relname <> 'spatial_ref_sys'
        AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')""",
    )
    return {name for (name,) in rows}


def test_a_reader_gets_the_published_tables_and_nothing_else(city, postgis_server):
    role = postgis_server.create_role('Map "Readers"')
    reader = as_role(city, "Map%20%22Readers%22")
    run(city, "ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC")
    with pytest.raises(InputError, match="--same-database"):
        dpgeo.publish(city, **JOB, to=as_role(city, "postgres"), name="a", readers=[role])
    release = dpgeo.publish(city, **JOB, to=city, name="hidden")
    assert readable(reader) == set()
    with pytest.raises(InputError, match="--same-database"):
        release.write(city, name="a", readers=[role])
    release.write(city, name="a", readers=[role], same_database=True)

    assert readable(reader) == {
        "public.layer_styles",
        *(f"dpgeo.{each}" for each in ("a_cells", "a_clusters", "a_hulls", "releases")),
    }
    run(city, "INSERT INTO layer_styles (f_table_schema, f_table_name) VALUES ('raw', 'trips')")
    assert set(run(reader, "SELECT f_table_name FROM layer_styles")) == {("a_cells",), ("a_clusters",), ("a_hulls",)}
    assert run(reader, "SELECT count FROM dpgeo.hotspots('a', 1)") == [(release.cells["count"].max(),)]
    assert (
        run(reader, "SELECT proname FROM pg_proc WHERE pronamespace::regnamespace::text ~ 'dpgeo' AND prosecdef") == []
    )
    assert run(reader, "SELECT * FROM pg_stats WHERE tablename = 'trips'") == []
    for statement in (
        "TABLE raw.trips",
        "TABLE dpgeo_private.charges",
        "SELECT dpgeo.hotspots('hidden')",
        "DELETE FROM dpgeo.a_cells",
        "DELETE FROM dpgeo.releases",
        "CREATE TABLE dpgeo.mine ()",
        "SELECT dpgeo.dpgeo_filter('{\"slices\": [\"rider\"]}', '{\"rider\": 1}', 'raw.trips', NULL)",
    ):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            run(reader, statement)


def test_readers_are_not_let_into_a_schema_that_was_all_that_kept_them_from_raw_rows(city, postgis_server):
    job = JOB | {"to": city, "name": "a", "schema": "raw", "same_database": True}
    job["readers"] = [postgis_server.create_role()]
    for hole, name in [
        ("GRANT SELECT (geom) ON raw.trips TO PUBLIC", "raw.trips"),
        ("REVOKE ALL ON raw.trips FROM PUBLIC", "raw.peek"),
    ]:
        run(city, "CREATE OR REPLACE FUNCTION raw.peek() RETURNS bigint SECURITY DEFINER RETURN 1")
        run(city, hole)
        with pytest.raises(InputError, match=f"would also open {name}"):
            dpgeo.publish(city, **job)
    run(city, "DROP FUNCTION raw.peek")
    dpgeo.publish(city, **job)
    assert "raw.trips" not in readable(as_role(city, job["readers"][0]))


def test_custodians_who_act_as_one_role_share_its_ledger_and_tables(city, postgis_server):
    for role in (postgis_server.create_role(), postgis_server.create_role()):
        postgis_server.admin(f"GRANT owner TO {role}; ALTER ROLE {role} SET role = owner")
        dpgeo.publish(as_role(city, role), **JOB, budget=2, to=as_role(city, role), name="a", overwrite=True)
    assert spent(city) == [("raw.trips", 2)]


def test_default_privileges_do_not_open_the_ledger_nor_readers_the_styles_of_others(city, postgis_server, caplog):
    role, portal = postgis_server.create_role(), postgis_server.create_database()
    run(
        city,
        f"ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO PUBLIC, {role};"
        f" ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC, {role}",
    )
    dpgeo.publish(city, **JOB, to=portal, name="a")
    assert readable(as_role(city, role)) == set()
    run(portal, "DROP POLICY dpgeo_readable ON layer_styles; ALTER TABLE layer_styles DISABLE ROW LEVEL SECURITY")
    dpgeo.read(portal).write(portal, name="a", overwrite=True, readers=[role])
    assert "public.layer_styles" not in readable(as_role(portal, role))
    assert "until you grant it SELECT on public.layer_styles" in caplog.text


def test_no_password_is_shown_or_stored(city, postgis_server, cli, caplog, home):
    caplog.set_level("DEBUG")
    role = postgis_server.create_role(password="hunter2@/x")
    postgis_server.admin(f"GRANT owner TO {role}")
    right, wrong = as_role(city, f"{role}:hunter2%40%2Fx"), as_role(city, f"{role}:hunter2")
    keywords = psycopg.conninfo.make_conninfo(right)
    absent = f"?host={postgis_server.folder}/absent"
    runs = [
        (0, right, "--to", right, "--json"),
        (3, keywords, "--to", keywords, "--overwrite"),
        (3, right, "--to", right, "--overwrite", "--ledger", right),
        (2, right, "--to", right),
        (2, right, "--to", right, "--table=absent"),
        (2, wrong, "--to", right),
        (2, right, "--to", wrong),
        (2, right, "--to", right, "--overwrite", "--no-ledger", "--region", wrong, "--region-table=t"),
        (2, f"postgresql://me:hunter2@/city{absent}", "--to", right),
        *(
            (2, f"postgresql://me:{each}@/city{absent}", "--to", right)
            for each in ("a@hunter2", "hunter2/a", "1/hunter2", "hunter2%")
        ),
        (2, f"{keywords} hunter2", "--to", right),
        (2, right, "--to", right, "--overwrite", "--no-ledger", "--region", keywords, "--region-table=t"),
        (2, right.replace("postgresql", "postgis"), "--to", right),
    ]
    shown = []
    for code, source, *flags in runs:
        done = cli("publish", source, *FLAGS, "--name=a", *flags)
        assert done.returncode == code, done.stderr
        shown += [done.stdout, done.stderr]
    with pytest.raises(InputError, match="password authentication failed") as raised:
        dpgeo.read(wrong)
    shown += [*traceback.format_exception(raised.value), repr(engine_for(right)), caplog.text]
    shown += [cli("budget", "show", right).stdout, cli("db", "install", right, "--json").stdout]
    dump = subprocess.run(
        [POSTGIS / "bin/pg_dump", as_role(city, "postgres")], capture_output=True, text=True, check=True
    )
    assert "dpgeo_private.charges" in dump.stdout
    assert [each for each in [*shown, dump.stdout] if "hunter2" in each] == []


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        (
            "postgres://me:secret@db.example:5433/my%20city?sslpassword=secret",
            "postgresql://me@db.example:5433/my%20city",
        ),
        ("postgresql+psycopg2:///city?password=secret", "postgresql:///city"),
        ("PG:dbname='city' host=/run/postgresql password='se cret'", "postgresql:///city?host=/run/postgresql"),
        ("service=city", "postgresql:///?service=city"),
    ],
)
def test_a_label_is_the_address_without_its_secrets(address, shown):
    assert is_database(address)
    assert label(address) == label(engine_for(address)) == label(shown) == shown
    assert not is_database("postgresql.csv")


def test_the_scripts_run_again_and_without_python(database, cli):
    functions = "SELECT proname, prosrc FROM pg_proc WHERE pronamespace = %s::regnamespace ORDER BY 1"
    for _ in range(2):
        assert cli("db", "install", database, "--schema=maps").returncode == 0
        psql = [POSTGIS / "bin/psql", "--single-transaction", "-v", "ON_ERROR_STOP=1", database]
        subprocess.run(psql, input=scripts.script(), text=True, capture_output=True, check=True)
    assert run(database, functions, ["maps"]) == run(database, functions, ["dpgeo"])
    assert run(database, "SELECT dpgeo.dpgeo_version(), count(*) FROM maps.releases") == [(scripts.version(), 0)]
