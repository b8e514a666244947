"""The whole job of `flows`: trips or tracks in, a private table of lines out."""

from typing import Any

from dpgeo import progress
from dpgeo.arrays import Ints
from dpgeo.errors import InputError
from dpgeo.job import Job
from dpgeo.lattice.cells import Grid
from dpgeo.layout import Layout, places_of
from dpgeo.measuring import Meter
from dpgeo.options.declare import takes
from dpgeo.options.flows import USUAL_STOPS, FlowOptions
from dpgeo.private.account import Account
from dpgeo.private.journeys import Journeys
from dpgeo.release import Release
from dpgeo.slicing import Slices
from dpgeo.trips.ends import wanted_by, with_ends
from dpgeo.trips.lines import Drawing
from dpgeo.trips.reading import from_rows, from_tracks
from dpgeo.trips.routes import grow
from dpgeo.trips.table import measure_table
from dpgeo.weighing import weigh

MOST_BINS = 25_000_000


def lay_out(options: FlowOptions, database: Any = None) -> Layout:
    layout = Layout(places_of(options, database), Slices(options, options.timezone))
    places, slices = len(layout.places), len(layout.slices)
    if places * places * slices > MOST_BINS:
        most = int((MOST_BINS / slices) ** 0.5)
        remedy = "fewer zones"
        if isinstance(layout.places, Grid):
            remedy = "--cell " + "x".join(
                f"{edge * 1.1 * (places / most) ** 0.5:.0f}" for edge in dict.fromkeys(layout.places.cell)
            )
        raise InputError(
            f"Every pair of places is measured, so flows{f' in {slices:,} slices' if slices > 1 else ''} can have "
            f"{most:,} places at most, and there are {places:,}. Give {remedy}{' or fewer slices' if slices > 1 else ''}."
        )
    return layout


@takes(FlowOptions)
def flows(options: FlowOptions) -> Release:
    """Count trips between places under differential privacy, charge the ledger, and write them if `to` is given."""
    options = with_ends(options)
    with Job(options, wanted_by(options)) as job:
        layout = lay_out(options, job.source.engine)
        journeys, census = (from_tracks if options.tracked else from_rows)(job.source, layout, options)
        account = job.charge(census)
    return job.deliver(released(journeys, account, layout, options, job.metadata("flows")))


def released(
    journeys: Journeys, account: Account, layout: Layout, options: FlowOptions, metadata: dict[str, Any]
) -> Release:
    """Spend the account. Exact sums pass to it unread, and every decision rests on noisy answers."""
    places, drawing, rescaled = layout.places, Drawing(layout), options.person is not None
    sums, capping = weigh(journeys.trips(), account, options, layout.bins * len(places), rescaled=rescaled)
    levels = (options.max_stops or USUAL_STOPS) - 2 if options.routes else 0
    each = account.epsilon / (levels + 1)
    table = measure_table(account.meter(sums, each), drawing.centres, capping.kept, capping.factor)

    def meter_for(heads: Ints, tails: Ints) -> Meter:
        return account.meter(journeys.lengthened(heads, tails, capping.cap), each)

    progress.report("Drawing lines")
    listed = table.sure if options.min_count is None else table.count >= options.min_count
    layers = {"flows": drawing.flows(table, listed, capping)}
    if options.routes:
        layers["routes"] = drawing.routes(list(grow(table, len(places), levels, meter_for, capping.factor)), capping)
        metadata["max_stops"] = levels + 2
    layers["places"] = drawing.places(table)

    metadata |= places.describe() if isinstance(places, Grid) else {"crs": places.crs.to_string()}
    metadata |= layout.slices.describe() | options.describe_tracks()
    metadata |= {"max_points": capping.cap, "rescaled": rescaled, "rescale_factor": capping.factor}
    metadata |= {"rescale_doubt": capping.doubt, "interval_level": 0.95, "counts": "trips"}
    metadata |= {"total": float(table.count.sum()), "listed": float(table.count[listed].sum())}
    metadata |= {"consecutive": bool(options.tracked), "min_count": options.min_count}
    return Release(metadata, layers)
