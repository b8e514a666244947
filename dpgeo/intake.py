"""From a source's batches to a tally. A row's fate depends on that row and on public options alone."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from dpgeo import progress
from dpgeo.arrays import Bools, Ints
from dpgeo.layout import Layout, locator_of
from dpgeo.options.publish import PublishOptions
from dpgeo.private.census import UNLOCATED, Census
from dpgeo.private.people import number_people
from dpgeo.private.tally import POINT, HeldTally, Rows, Tally, once_per_bin, renumbered
from dpgeo.sources.base import Batch, ColumnKind, Source, Wanted
from dpgeo.threads import mapped

DWELL = "dwell time"


def wanted_by(options: PublishOptions) -> Wanted:
    kinds: list[tuple[str | None, ColumnKind]] = [
        (options.time, "time"),
        (options.by, "text"),
        (options.value or options.weight, "number"),
    ]
    return Wanted(options.person, {name: kind for name, kind in kinds if name})


def missing(column: pa.Array) -> Bools:
    return np.asarray(column.is_null())


def place_rows(
    batch: Batch, locate: Any, census: Census, unusable: dict[str, Bools], outside: dict[str, Bools]
) -> Ints:
    """Each row's place. Rows that have none are added to `unusable` or `outside`."""
    place: Ints = locate(batch.x, batch.y)
    astray = outside["the region"] = place < 0
    if count := np.count_nonzero(astray):
        unusable[UNLOCATED] = ~(np.isfinite(batch.x) & np.isfinite(batch.y))
        if 2 * count > len(place):
            some = np.flatnonzero(astray)[:: count // 1000 + 1]
            census.swapped += int(np.mean(locate(batch.y[some], batch.x[some]) >= 0) * count)
    return place


class Sorter:
    """Puts a batch's rows in their bins. It is thread-safe, and can be sent to a worker."""

    def __init__(self, layout: Layout, options: PublishOptions, source_crs: Any) -> None:
        self._locate, self._places, self._slices = (
            locator_of(layout.places, source_crs),
            len(layout.places),
            layout.slices,
        )
        self._amount = DWELL if options.dwell else options.value or options.weight
        self._person, self._bounds, self._weighted = options.person, options.bounds, options.weighted

    def __call__(self, batch: Batch) -> tuple[Rows, pa.Array | None, Census]:
        """The rows that are kept, their ids, and a count of the others."""
        census = Census()
        unusable: dict[str, Bools] = {}
        outside: dict[str, Bools] = {}
        bins = place_rows(batch, self._locate, census, unusable, outside)
        if batch.person is not None and batch.person.null_count:
            unusable[f"a blank {self._person}"] = missing(batch.person)
        slices = self._slices.of(batch.columns, unusable, outside)
        if len(self._slices) > 1:
            bins = (bins + slices * self._places).astype(np.int32)
        rows = Rows(bins)
        if self._amount and self._bounds:
            amounts = np.asarray(batch.columns[self._amount], float)
            unusable[f"a missing or unreadable {self._amount}"] = ~np.isfinite(amounts)
            least, most = self._bounds
            zero = 0 if self._weighted else least
            parts = np.rint((np.nan_to_num(amounts).clip(least, most) - zero) / (most - zero) * POINT).astype(np.int32)
            rows = Rows(bins, mass=parts) if self._weighted else Rows(bins, value=parts)
        keep = census.sift(unusable, outside)
        if census.kept == census.rows:
            return rows, batch.person, census
        return rows.where(keep), None if batch.person is None else batch.person.filter(keep), census


def gather(source: Source, layout: Layout, options: PublishOptions) -> tuple[list[Tally], Census]:
    """Read the source once. The result has a tally for each of the layout's parts."""
    census, chunks, ids = Census(), [], []
    for rows, people_ids, counted in mapped(Sorter(layout, options, source.crs), source.batches()):
        chunks.append(rows)
        ids.append(people_ids)
        census.add(counted)
        progress.report("Reading points", min(census.rows / source.rows, 1) if source.rows else None)
    people = None
    if options.person:
        numbers, people = number_people(ids)
        chunks = [replace(rows, person=person) for rows, person in zip(chunks, numbers, strict=True)]
        if options.count == "people":
            chunks = once_per_bin(chunks, layout.bins)
    tallies: list[Tally] = []
    for cells, part in layout.parts():
        own = chunks if cells is None else renumbered(chunks, np.tile(cells, len(layout.slices)))
        size = part.bins * (2 if options.valued else 1)
        tallies.append(HeldTally(size, own, people, fractional=options.bounds is not None))
    return tallies, census
