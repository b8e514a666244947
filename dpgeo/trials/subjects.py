"""The commands that are audited. Each reads its rows once, and gives a function that repeats only the noisy part.

That function returns every figure that the release's layers and metadata are made from, in a fixed order.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from typing import Any

import numpy as np

from dpgeo.arrays import Floats
from dpgeo.intake import gather, wanted_by
from dpgeo.layout import lay_out
from dpgeo.options.publish import PublishOptions
from dpgeo.private.account import Account
from dpgeo.sources import open_source
from dpgeo.survey import Survey, survey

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
    with closing(open_source(options, wanted_by(options))) as source:
        tallies, _ = gather(source, layout, options)
    return lambda: _figures(survey(tallies, Account(options.epsilon, options.delta), layout, options))
