"""The commands that are audited. Each reads its rows once, and gives a function that repeats only the noisy part.

That function returns every figure that the release's layers and metadata are made from, in a fixed order.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from typing import Any

import numpy as np

from dpgeo.arrays import Floats
from dpgeo.itemsets import reading as baskets
from dpgeo.itemsets.items import list_items
from dpgeo.itemsets.mining import mine
from dpgeo.options.flows import FlowOptions
from dpgeo.options.publish import PublishOptions
from dpgeo.options.rules import RulesOptions
from dpgeo.options.synthesis import SynthesizeOptions
from dpgeo.private.account import Account
from dpgeo.publishing.intake import wanted_by
from dpgeo.publishing.layout import lay_out
from dpgeo.publishing.survey import Survey, survey
from dpgeo.publishing.tallying import tallied
from dpgeo.sources import open_source
from dpgeo.trials.rehearsal import Rehearsal, wanted_for
from dpgeo.trips import ends
from dpgeo.trips import pipeline as trips
from dpgeo.trips.lines import Drawing
from dpgeo.trips.reading import read_trips
from dpgeo.trips.spending import measure

Noisy = Callable[[], Floats]
Subject = Callable[[dict[str, Any]], Noisy]
"""It takes the command's options."""


def _numbers(facts: Mapping[str, Any]) -> Iterator[float]:
    for fact in facts.values():
        if isinstance(fact, Mapping):
            yield from _numbers(fact)
        elif isinstance(fact, int | float):
            yield fact


def _figures(found: Survey) -> Floats:
    estimate = found.estimate
    amounts = np.r_[estimate.count, estimate.low, estimate.high, [] if found.sums is None else found.sums]
    # The factor is published, so anyone can take its noise out of the counts.
    figures = [amounts / found.facts["rescale_factor"], estimate.level, list(_numbers(found.facts))]
    if found.clustering:
        clusters = found.clustering.layers["clusters"]
        measured = [clusters[name].to_numpy().sum() for name in ("count", "centre_x", "centre_y", "std_distance")]
        figures += [found.clustering.labels, measured]
    return np.concatenate(figures)


def published(given: dict[str, Any]) -> Noisy:
    options = PublishOptions(**given)
    layout = lay_out(options)
    with closing(open_source(options, wanted_by(options))) as source, tallied(source, layout, options) as found:
        tallies, _ = found  # Those of a frame are in memory, and outlast the block.
    return lambda: _figures(survey(tallies, Account(options.epsilon, options.delta), layout, options))


def synthesized(given: dict[str, Any]) -> Noisy:
    """The figures are those of the model, which tells at least as much as any rows that are drawn from it."""
    options = SynthesizeOptions(**given)
    with closing(open_source(options, wanted_for(options))) as source:
        return Rehearsal(source, options).figures


def flowed(given: dict[str, Any]) -> Noisy:
    options = ends.with_ends(FlowOptions(**given))
    layout = trips.lay_out(options)
    centres = Drawing(layout).centres
    with closing(open_source(options, ends.wanted_by(options))) as source:
        journeys, _ = read_trips(source, layout, options)

    def figures() -> Floats:
        found = measure(journeys, Account(options.epsilon), centres, options)
        table, capping, amounts = found.table, found.capping, []
        for stops in range(3, (options.max_stops or 0) + 1):
            amounts.append(routes := np.zeros((len(centres),) * stops))
            for level in found.levels[stops - 3 : stops - 2]:
                routes[tuple(level.stops.T)] = level.count
        scaled = np.concatenate([table.count, table.low, table.high, *amounts], axis=None) / capping.factor
        return np.concatenate([scaled, table.sure, [capping.cap, capping.factor, capping.doubt]])

    return figures


def mined(given: dict[str, Any]) -> Noisy:
    options = RulesOptions(**given)
    items = list_items(options)
    with closing(open_source(options, baskets.wanted_by(options))) as source:
        supports, _ = baskets.gather(source, items, options)

    def figures() -> Floats:
        found = mine(supports, Account(options.epsilon), items, options)
        counts = np.zeros((2 ** len(items.labels), 3))  # A set's row has a bit for each of its items.
        counts[np.exp2(found.members).astype(int).sum(axis=1)] = found.counts
        factors = np.ones(options.max_size + 1)
        for level in found.facts["levels"]:
            factors[level["size"]] = level["rescale_factor"]
        sizes = [min(each.bit_count(), options.max_size) for each in range(len(counts))]
        return np.concatenate([(counts / factors[sizes, None]).ravel(), factors, [found.facts["people"]]])

    return figures
