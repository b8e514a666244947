"""Spend a release's budget: choose the cap, run the method, and put back what the cap took.

Exact sums pass from the tally to the account unread. Every decision here rests on noisy answers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from dpgeo.arrays import Floats
from dpgeo.estimate.capping import Capping
from dpgeo.estimate.result import Estimate
from dpgeo.estimate.sizes import plausible_histograms
from dpgeo.lattice.cells import Grid
from dpgeo.layout import Layout
from dpgeo.measuring import WHOLE, Meter
from dpgeo.methods.adaptive import adaptive
from dpgeo.methods.cap import choose_cap
from dpgeo.methods.flat import flat, measure_all
from dpgeo.methods.sliced import sliced, zoned
from dpgeo.options.publish import PublishOptions
from dpgeo.private.account import Account
from dpgeo.private.tally import Sums, Tally

HISTOGRAM = Fraction(1, 10)
"""The part of epsilon that buys the histogram of points per person."""


@dataclass(frozen=True)
class Survey:
    """What was found, bin by bin."""

    estimate: Estimate
    sums: Floats | None
    """Of the value column."""
    facts: dict[str, Any]
    """Entries for the metadata."""


def histograms_of(sums: Sums, account: Account, epsilon: Fraction) -> Floats:
    """Plausible histograms of people by size, at a cost of `epsilon`."""
    meter = account.meter(sums, epsilon)
    return plausible_histograms(measure_all(meter), float(meter.noise(WHOLE).scale))


def capped_meter(tally: Tally, account: Account, layout: Layout, options: PublishOptions) -> tuple[Meter, Capping]:
    """A meter that takes all that the account has left, and the cap under it."""
    rescaled = options.method != "flat"
    capping = Capping(options.max_points or 1)
    if options.person and (rescaled or not options.max_points):
        histograms = histograms_of(tally.histogram(), account, account.epsilon * HISTOGRAM)
        if options.max_points:
            capping = Capping.of(options.max_points, histograms)
        else:
            capping = choose_cap(histograms, 2**0.5 / float(account.epsilon), layout.bins, rescaled=rescaled)
    return account.meter(tally.sums(capping.cap), account.epsilon), capping if rescaled else Capping(capping.cap)


def _run(meter: Meter, layout: Layout, options: PublishOptions, total: float | None) -> tuple[Estimate, Floats | None]:
    """The counts, and how much of each lies at the upper bound of the value."""
    places, twins = layout.places, 2 if options.valued else 1
    if options.method == "flat":
        estimate, answers = flat(meter, twins)
        return estimate, answers[-1]
    if not isinstance(places, Grid):
        estimate, upper = zoned(meter, len(places), twins)
    elif meter.size > len(places):
        estimate, upper = sliced(meter, places, twins, total, layout.prior)
    else:
        return adaptive(meter, places, total, layout.prior), None
    return estimate, estimate.count * upper


def _survey_part(tally: Tally, account: Account, layout: Layout, options: PublishOptions) -> Survey:
    meter, capping = capped_meter(tally, account, layout, options)
    estimate, upper = _run(meter, layout, options, capping.kept)
    if options.method != "flat" and options.person:
        estimate = capping.restore(estimate)
    least, most = options.bounds or (0, 1)
    unit = most if options.weighted else 1
    if options.weighted:
        estimate = Estimate(estimate.count * unit, estimate.low * unit, estimate.high * unit, estimate.level)
    noise = meter.noise(WHOLE)
    facts = {
        "max_points": capping.cap,
        "rescaled": options.method != "flat" and options.person is not None,
        "rescale_factor": capping.factor,
        "rescale_doubt": capping.doubt,
        "lump": capping.lump * unit,
        "person_weight": capping.cap * capping.factor * unit,
        "noise": "gaussian" if noise.gaussian else "laplace",
        "noise_scale": float(noise.scale) * capping.factor * unit,
    }
    valued = options.valued and upper is not None
    return Survey(estimate, least * estimate.count + (most - least) * capping.factor * upper if valued else None, facts)


def survey(tallies: Sequence[Tally], account: Account, layout: Layout, options: PublishOptions) -> Survey:
    """Measure each part of the layout with its own budget, cap and tree, and join them."""
    if layout.sensitive is None or options.sensitive_epsilon is None:
        return _survey_part(tallies[0], account, layout, options)
    apart = Account(account.take(Fraction(options.sensitive_epsilon)))
    rest, inside = (
        _survey_part(tally, own, part, options)
        for tally, own, (_, part) in zip(tallies, (account, apart), layout.parts(), strict=True)
    )
    order = np.argsort(np.argsort(np.tile(layout.sensitive, len(layout.slices)), kind="stable"))
    columns = zip(vars(rest.estimate).values(), vars(inside.estimate).values(), strict=True)
    sums = None if rest.sums is None or inside.sums is None else np.concatenate([rest.sums, inside.sums])[order]
    facts = rest.facts | {"sensitive_epsilon": float(options.sensitive_epsilon), "sensitive": inside.facts}
    return Survey(Estimate(*(np.concatenate(pair)[order] for pair in columns)), sums, facts)
