"""Options that turn a noisy map into clusters. They read only the release, so changing them costs no budget."""

from dataclasses import dataclass

from dpgeo.options.declare import Options, option


@dataclass(kw_only=True)
class ClusterOptions(Options):
    threshold: float | None = option(
        "Dense from (count per cell)",
        "The count at which a cell is dense and may join a cluster. Default: derived from the noisy map.",
        kind="number",
    )
    min_cells: int = option(
        "Smallest cluster (cells)", "Leave out clusters with fewer cells than this.", kind="integer", default=1
    )
    split: bool = option("Split clusters at their peaks", "Split a cluster that has several clear peaks.", kind="flag")
    merge: float | None = option(
        "Merge like clusters within (metres)",
        "Merge clusters of like density whose outlines are at most this many metres apart.",
        kind="number",
    )
    rectangles: bool = option("Bounding rectangles", "Add a layer with each cluster's bounding rectangle.", kind="flag")
