"""Time and peak memory of `dpgeo publish` as the rows grow, from Parquet to GeoPackage, with the people held fixed.

    python benchmarks/scale.py [--millions 10 50 100] [--people N] [--ids integer|text|UUID] [--dask]

The points are generated into a temporary folder, about 2 GB for 100M, which is deleted at the end. With --dask each
size is also run on a local cluster, with a worker process for each core; its memory is then the client's alone.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from speed_inputs import CELL, FLAGS, PEOPLE, points, with_ids

FILE_ROWS = 10_000_000


def write(path, seed, people, ids):
    import pyarrow.parquet as pq

    table = points(FILE_ROWS, people, seed)
    pq.write_table(table if ids == "integer" else with_ids(table, ids), path)


def publish(folder, *flags):
    """Seconds, CPU seconds and peak bytes."""
    with tempfile.TemporaryDirectory() as home:
        command = [sys.executable, "-m", "dpgeo", "publish", folder, *FLAGS, f"--cell={CELL}", f"--to={home}/out.gpkg"]
        start, environment = time.perf_counter(), os.environ | {"DPGEO_HOME": home, "PYTHONDONTWRITEBYTECODE": ""}
        job = subprocess.Popen([*command, *flags], env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        said = job.stdout.read().decode()
        _, status, usage = os.wait4(job.pid, 0)
        if status:
            sys.exit(said)
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--millions", type=int, nargs="+", default=[10, 50, 100], help="multiples of 10")
    parser.add_argument("--people", type=int, default=PEOPLE)
    parser.add_argument("--ids", choices=("integer", "text", "UUID"), default="integer")
    parser.add_argument("--dask", action="store_true")
    arguments = parser.parse_args()
    print("| Points | Where | Seconds | CPU seconds | Seconds per 10M | Peak memory |\n|--:|---|--:|--:|--:|--:|")
    with ExitStack() as stack:
        folder, places = stack.enter_context(tempfile.TemporaryDirectory()), {"one process": []}
        if arguments.dask:
            from distributed import LocalCluster

            cluster = LocalCluster(
                n_workers=os.cpu_count(), threads_per_worker=1, host="127.0.0.1", dashboard_address=None
            )
            places["Dask"] = ["--scheduler", stack.enter_context(cluster).scheduler_address]
        for millions in sorted(arguments.millions):
            seeds = range(len(list(Path(folder).iterdir())), millions * 10**6 // FILE_ROWS)
            # In other processes, since a child's peak memory starts from its parent's.
            with ProcessPoolExecutor() as pool:
                given = [(Path(folder, f"{seed}.parquet"), seed, arguments.people, arguments.ids) for seed in seeds]
                for done in [pool.submit(write, *each) for each in given]:
                    done.result()
            for place, flags in places.items():
                wall, cpu, peak = min(publish(folder, *flags) for _ in range(2))
                each = 10 * wall / millions
                print(
                    f"| {millions}M | {place} | {wall:.1f} | {cpu:.1f} | {each:.2f} | {peak / 1e9:.2f} GB |", flush=True
                )


if __name__ == "__main__":
    main()
