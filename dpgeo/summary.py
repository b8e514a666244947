"""A release in plain words. All of it comes from the release's own noisy numbers."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dpgeo.arrays import Floats

if TYPE_CHECKING:
    from dpgeo.release import Release

CLEAR = 2.5
"""A count is clear of the noise from this many of its deviations."""


def rounded(number: float, digits: int = 2) -> str:
    """A figure with no more digits than it deserves."""
    return f"{float(f'{number:.{digits}g}'):,.10g}"


def deviation(release: "Release") -> float:
    """Of the noise on one cell that is measured with the whole budget."""
    return float(release.metadata["noise_scale"] * (1 if release.metadata["noise"] == "gaussian" else 2**0.5))


def doublings_needed(release: "Release") -> int | None:
    """How often the cell's edge must double before half of the count lies in cells that are clear of the noise."""
    grid, cells = release.grid, release.cells
    count: Floats = cells["count"].to_numpy().reshape(-1, len(grid))
    i, j, noise, total = grid.i - grid.i.min(), grid.j - grid.j.min(), deviation(release), count.sum()
    flat = release.metadata["method"] != "adaptive"
    for doublings in range(int(max(i.max(), j.max())).bit_length() + 1):
        # In a flat map the noise of joined cells adds up, and some of it passes any low bar.
        bar = noise * (2 * CLEAR * 2**doublings if flat else CLEAR)
        if total > 0 and count[count > bar].sum() >= total / 2:
            return doublings
        keys, parent = np.unique((i >> 1 << 32) + (j >> 1), return_inverse=True)
        i, j, count = keys >> 32, keys & 0xFFFFFFFF, np.stack([np.bincount(parent, row) for row in count])
    return None


def _typical(layer: pd.DataFrame, noun: str) -> str:
    """The row that the median point lies in."""
    count = np.maximum(layer["count"].to_numpy(), 0)
    order = np.argsort(count)
    row = layer.iloc[order[np.searchsorted(count[order].cumsum(), count.sum() / 2)]]
    width = max(row["count_high"] - row["count_low"], 0.1)
    decimals = 1 - math.floor(math.log10(width))  # enough to tell the ends of the range apart
    middle, low, high = (f"{round(max(row[name], 0), decimals):,.12g}" for name in ("count", "count_low", "count_high"))
    return (
        f"A typical busy {noun} reads {middle}, and is probably between {low} and {high}. "
        "Each row has its own range in count_low and count_high (95%)."
    )


def _trust(release: "Release") -> list[str]:
    key, layer = next(iter(release.layers.items()))
    lines = [_typical(layer, key.removesuffix("s"))] if "count_low" in layer and len(layer) else []
    if key == "cells":
        doublings = doublings_needed(release)
        if doublings is None:
            lines.append("This map is mostly noise at any cell size: it needs more people or a larger epsilon.")
        elif doublings:
            size = "x".join(f"{edge * 2**doublings:g}" for edge in dict.fromkeys(release.grid.cell))
            lines.append(
                f"Single cells are mostly noise at this size. Read areas and clusters; --cell {size} would suit."
            )
    if key == "flows":
        lines.append(_listed(release))
    return lines


def _listed(release: "Release") -> str:
    facts = release.metadata
    share = facts["listed"] / facts["total"] if facts["total"] > 0 else 0
    if facts["min_count"] is not None:
        return f"The lines hold {share:.0%} of the trips. One whose count_low is 0 may have no trips at all."
    line = f"The lines hold {share:.0%} of the trips: only flows that stand out from the noise have one."
    remedy = "Read the corridors, which join places into districts." if "corridors" in release.layers else ""
    return line if share > 0.5 else f"{line} {remedy or 'Fewer, larger places would show more.'}"


def _capping(release: "Release") -> list[str]:
    facts = release.metadata
    if facts["person"] == "row" or "rescaled" not in facts:
        return []
    line = f"Each {facts['person']} weighs at most {facts['max_points']:,} {'trips' if facts['kind'] == 'flows' else 'points'}"
    if facts.get("noise") == "gaussian":
        line += " in any one area"
    if not facts["rescaled"]:
        return [f"{line}. The counts leave out what is above that."]
    if facts["rescale_factor"] < 1.005:
        return [f"{line}, which loses next to nothing."]
    return [f"{line}. The counts are multiplied by {rounded(facts['rescale_factor'], 3)} to make up for that."]


def summarise(release: "Release") -> str:
    facts, rows = release.metadata, []
    held = ", ".join(f"{key} ({len(layer):,})" for key, layer in release.layers.items())
    rows.append(("Layers", [held]))
    if "total" in facts:
        rows.append(("Total", [f"About {rounded(facts['total'], 3)} {facts['counts']}."]))
    rows += [("Trust", _trust(release) + _capping(release)), ("Privacy", [facts["notice"]])]
    if balance := release.balance:
        rows.append(("Budget", [f"Left for {balance.dataset}: {balance.left}, of a total of {balance.total}."]))
    return "\n".join(f"{'' if n else title:9}{line}" for title, lines in rows for n, line in enumerate(lines))
