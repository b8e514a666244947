"""The time that `dpgeo.synthesize` takes on generated Parquet files of 15 columns and a location, by their rows."""

import logging
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import dpgeo

SIZES = (2, 2, 3, 5, 7, 9, 12, 16, 24, 40)
DOMAIN = {f"c{k}": [f"v{code}" for code in range(size)] for k, size in enumerate(SIZES)}
DOMAIN |= {f"n{k}": {"min": -5, "max": 5} for k in range(5)}
REGION = (-122.52, 37.70, -122.36, 37.82)


def table(rows):
    """Every column rests on three hidden factors. A person has five rows on average."""
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(rows, 3))
    lon, lat, *mixed = rng.normal(0, 0.6, (17, 3)) @ hidden.T + rng.normal(0, 0.7, (17, rows))
    frame = pd.DataFrame({"who": rng.integers(rows // 5, size=rows), "lon": lon / 70 - 122.44, "lat": lat / 90 + 37.76})
    for (name, entry), values in zip(DOMAIN.items(), mixed, strict=True):
        if isinstance(entry, list):
            codes = np.clip((values / 6 + 0.5) * len(entry), 0, len(entry) - 1).astype(int)
            values = pd.Categorical.from_codes(codes, entry)
        frame[name] = values
    return frame


def main():
    logging.disable(logging.WARNING)
    synthesize = dpgeo.synthesize
    print("| Rows | CPU s | Wall s | CPU s per million rows |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for rows in (125_000, 250_000, 500_000, 1_000_000, 2_000_000):
            table(rows).to_parquet(source := Path(folder, "rows.parquet"))
            cpu, wall = time.process_time(), time.perf_counter()
            synthesize(source, domain=DOMAIN, person="who", region=REGION, cell=150, epsilon=1, ledger=False)
            cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
            print(f"| {rows:,} | {cpu:.1f} | {wall:.1f} | {cpu / rows * 1e6:.1f} |", flush=True)


if __name__ == "__main__":
    main()
