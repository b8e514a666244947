"""The pooled measuring object. The leader runs the method, and every site's own account and meters guard its people.

Methods use floating point, whose last bit may differ between machines, so the sites do not each work out the
questions. The leader states them, and is not trusted: the proofs in private/ hold for any questions whatever.

Each site's account holds epsilon / s, where a person may have rows at s sites. Their rows at one site are capped there
like one person's, so by group privacy they have epsilon in all, for the histograms as for the counts.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from dpgeo.arrays import Floats, Ints
from dpgeo.options.privacy import cap_value
from dpgeo.pooling.exchange import Exchange
from dpgeo.pooling.faults import MALFORMED, Breach, PoolError
from dpgeo.pooling.journal import NEW_RUN
from dpgeo.pooling.messages import Arrays, Message
from dpgeo.private.account import Account
from dpgeo.private.laws import Laplace, Law
from dpgeo.private.meter import ExactMeter, Overspent
from dpgeo.private.shares import SharedLaplace
from dpgeo.private.tally import Sums

MOST_QUESTIONS, MOST_METERS = 400, 40


class Recipe(NamedTuple):
    """A call of a `Tally` or of `Supports`, which every site makes on its own data."""

    method: str
    number: int
    candidates: Ints | None

    def follow(self, exact: Any) -> Sums:
        call = {"histogram": exact.histogram, "sums": exact.sums}[self.method]
        sums: Sums = call(cap_value(self.number), self.candidates)
        return sums


class SiteAccount(Account):
    """Its meters add this site's share of the noise, and answer with the total of all sites."""

    def __init__(self, paid: Account, exchange: Exchange) -> None:
        super().__init__(paid.take(paid.epsilon) / exchange.plan.sites_per_person)
        self._exchange, self._meters = exchange, 0

    def _laplace(self, epsilon: Fraction, bound: int) -> Law:
        plan = self._exchange.plan
        return SharedLaplace(Laplace(epsilon, bound), len(plan.keys), plan.honest, self._exchange.add_up)

    def meter(self, sums: Sums, epsilon: Fraction) -> ExactMeter:
        self._exchange.journal.unchanged(f"meter {self._meters}", sums.values)
        self._meters += 1
        return super().meter(sums, epsilon)


@dataclass
class Recorded:
    """The leader's exact data. It remembers how each `Sums` was made, so that the others can make theirs alike."""

    exact: Any
    made: list[tuple[Sums, Recipe]] = field(default_factory=list)

    def _make(self, recipe: Recipe) -> Sums:
        self.made.append((recipe.follow(self.exact), recipe))
        return self.made[-1][0]

    def histogram(self, through: int = 1, candidates: Ints | None = None, /) -> Sums:
        return self._make(Recipe("histogram", through, candidates))

    def sums(self, cap: int, candidates: Ints | None = None, /) -> Sums:
        return self._make(Recipe("sums", cap, candidates))


class _Announced(ExactMeter):
    """A meter that tells each question before it takes part in the answer."""

    def __init__(self, meter: ExactMeter, tell: Callable[[Arrays], None]) -> None:
        vars(self).update(vars(meter))
        self._tell = tell

    def measure(self, groups: Ints, shares: Ints) -> Floats:
        self._tell({"groups": groups.astype(np.int32), "shares": shares.astype(np.int32)})
        return super().measure(groups, shares)


class LeaderAccount(SiteAccount):
    def __init__(self, paid: Account, exchange: Exchange, data: Recorded) -> None:
        super().__init__(paid, exchange)
        self._data = data
        self._untold: list[tuple[Recipe, Fraction]] = []

    def meter(self, sums: Sums, epsilon: Fraction) -> ExactMeter:
        number = self._meters
        self._untold.append((next(recipe for made, recipe in self._data.made if made is sums), epsilon))
        return _Announced(super().meter(sums, epsilon), lambda arrays: self._ask(number, arrays))

    def _ask(self, meter: int, arrays: Arrays) -> None:
        """A question also opens the meters that are new since the last, which saves a round."""
        opened = [[recipe.method, recipe.number, *cost.as_integer_ratio()] for recipe, cost in self._untold]
        lists = {f"candidates {n}": each.candidates for n, (each, _) in enumerate(self._untold)}
        facts = {"meter": meter, "open": opened}
        arrays = {name: each.astype(np.int32) for name, each in lists.items() if each is not None} | dict(arrays)
        told, self._untold = self._exchange.state("question", facts, arrays), []
        if told.facts != facts or not all(np.array_equal(told.arrays.get(name, []), arrays[name]) for name in arrays):
            raise PoolError(f"The method now asks otherwise. Resume on the machine that began this run. {NEW_RUN}")


def follow(paid: Account, exchange: Exchange, exact: Any, *, with_candidates: bool) -> Message:
    """Answer the leader's questions, as far as this site's budget allows, until it states the result."""
    account, meters, leader = SiteAccount(paid, exchange), list[ExactMeter](), exchange.plan.leader
    for _ in range(MOST_QUESTIONS):
        message = exchange.listen("question", "result")
        if message.kind == "result":
            return message
        arrays, where = message.arrays, f"The question of {leader} in round {message.address.round}"
        try:
            if any(each.dtype != "<i4" for each in arrays.values()) or arrays["shares"].ndim != 1:
                raise TypeError
            for n, (method, number, numerator, denominator) in enumerate(message.facts["open"]):
                if len(meters) == MOST_METERS:
                    raise ValueError
                recipe = Recipe(method, number, arrays[f"candidates {n}"] if with_candidates else None)
                meters.append(account.meter(recipe.follow(exact), Fraction(numerator, denominator)))
            meters[message.facts["meter"]].measure(arrays["groups"], arrays["shares"])
        except Overspent:
            raise Breach(f"{where} would spend more than the plan allows.") from None
        except MALFORMED as error:
            raise Breach(f"{where} is malformed.") from error
    raise Breach(f"{leader} asks more than {MOST_QUESTIONS} questions, which no method needs.")
