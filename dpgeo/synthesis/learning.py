"""Learn a network: measure each variable alone, then choose and measure one family after another.

As in PrivBayes, the network grows greedily. As in AIM, a candidate scores by how badly the model so far predicts its
marginal, less the noise that measuring it would bring. Parents and child may each be on any rung of their ladders.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import convolve1d

from dpgeo import progress
from dpgeo.arrays import Floats
from dpgeo.measuring import Noise
from dpgeo.synthesis.asking import Table, Variable
from dpgeo.synthesis.axes import Axis
from dpgeo.synthesis.denoising import Answer, View, reconcile, shrink
from dpgeo.synthesis.ladders import Ladder, neighbours_first, rarest_first, rungs_within
from dpgeo.synthesis.network import Family, Sample, alone, family_of

MOST_PARENTS = {"network": 7, "tree": 1, "independent": 0}
MOST_CELLS = 8192
SAMPLE = 30_000
"""The synthetic rows that stand for the model while it grows."""
CANDIDATES = 2500
"""About the most sets of variables that are scored, in all."""
CHOOSING = 0.2
"""The part of the families' shares that pays for choosing them."""
HANDICAP = 0.2
"""What a cell costs a candidate, in deviations of its noise."""
LIMITS = (1, 1 / 3, 1 / 9)
FILL = 2.0
OWN = 0.5
TYPICAL = 0.3
LEAST = 12


def _deviation(noise: Noise) -> float:
    return math.sqrt(noise.variance)


def _sample(total: float, rng: np.random.Generator, *, remember: bool = False) -> Sample:
    return Sample(int(min(total + 1000, SAMPLE)), rng, remember=remember)


def chances_of(variable: Variable, counts: Floats, noise: Noise, total: float) -> Floats:
    """Of one variable's values. Ordered ones are also guessed from their neighbours."""
    guesses = [np.full(len(counts), total / len(counts))]
    for reach in (1, 4) if variable.ordered and len(counts) > 4 else ():
        kernel = np.r_[1 : reach + 1, 0, reach:0:-1] / (reach * (reach + 1))
        guesses.append(np.maximum(convolve1d(counts, kernel, mode="mirror"), 0.1 * _deviation(noise)))
    shrunk = shrink(counts, guesses, noise)
    return np.asarray(shrunk / shrunk.sum())


def _measure_alone(table: Table, variable: Variable, shares: int, total: float) -> tuple[Ladder, Answer]:
    """A spare code is a value only if its count stands clear of the noise. Otherwise it reads as the commonest."""
    codes, noise = np.arange(variable.size + variable.spare), table.noise(shares)
    counts = table.measure([Axis(variable.column, codes)], shares)
    kept = (codes < variable.size) | (counts > np.clip(total / 5, noise.margin(0.99), noise.margin(1 - 1e-6)))
    chances = chances_of(variable, counts[kept], noise, total)
    values = np.where(kept, kept.cumsum() - 1, chances.argmax())
    merges = neighbours_first(chances, variable.size) if variable.ordered else rarest_first(chances)
    ladder = Ladder(variable, values, chances, merges, codes[kept])
    return ladder, Answer(((ladder, 0),), counts[kept], noise)


class _Search:
    """The candidates for the next family. Each is scored once, since the variables that it rests on do not change."""

    def __init__(self, table: Table, sample: Sample, total: float, noise: Noise) -> None:
        self._table, self._sample, self._total = table, sample, total
        self._cost = HANDICAP * _deviation(noise)
        most = min(total / _deviation(noise) / FILL, MOST_CELLS)
        self._limits = [max(most * each, 4) for each in LIMITS]
        self.views: dict[int, View] = {}

    def enter(self, parents: Sequence[Ladder], child: Ladder) -> None:
        ladders = [*parents, child]
        for rungs in rungs_within(ladders, self._limits):
            view = tuple(zip(ladders, rungs, strict=True))
            before = parents[0].chances_on(rungs[0]) if len(parents) == 1 else self._sample.chances(view[:-1])
            expected = np.outer(self._total * before, child.chances_on(rungs[-1]))
            self.views[self._table.enter_misfit(_real(view), expected, self._cost * expected.size)] = view

    def choose(self, shares: int) -> View:
        view = self.views[self._table.choose(list(self.views), shares)]
        self.views = {entry: each for entry, each in self.views.items() if each[-1][0] is not view[-1][0]}
        return view


def _real(view: View) -> list[Axis]:
    return [ladder.real[rung] for ladder, rung in view]


def _parent_sets(
    network: Sequence[Family], most: int, target: Ladder | None, count: int, rng: np.random.Generator
) -> set[tuple[Ladder, ...]]:
    """About `count` sets that hold the newest variable: alone, with its own parents, or with others at random."""
    fixed = dict.fromkeys([*([target] if target else []), network[-1].child][:most])
    others = [each.child for each in network if each.child not in fixed]
    own = np.array([each in dict(network[-1].parents) for each in others])
    sets = {tuple(fixed)}
    for _ in range(count if others and most > len(fixed) else 0):
        size = rng.integers(min(most - len(fixed), len(others))) + 1
        picked = np.argsort(rng.random(len(others)) - own * (rng.random() < OWN))[:size]
        sets.add((*fixed, *(others[k] for k in sorted(picked))))
    return sets


def _grow(
    table: Table, ladders: Sequence[Ladder], total: float, most: int, target: Ladder | None, rng: np.random.Generator
) -> list[Answer]:
    """Spend what the table has left on a marginal for each variable but the first."""
    rounds, sample = len(ladders) - 1, _sample(total, rng, remember=True)
    choosing = max(int(table.left * CHOOSING / rounds), 1)
    search = _Search(table, sample, total, table.noise(table.left // rounds - choosing))
    pairs = [(target, each) for each in ladders if each is not target] if target else None
    pairs = pairs or list(itertools.combinations(ladders, 2))
    for k in rng.permutation(len(pairs))[:CANDIDATES]:
        search.enter(pairs[k][:1], pairs[k][1])
    network: list[Family] = []
    answers: list[Answer] = []
    while (left := rounds - len(answers)) > 0:
        progress.report("Learning the model", len(answers) / rounds)
        view, shares = search.choose(choosing), (table.left + choosing) // left - choosing
        if not network:
            search.views.clear()
            network.append(alone(view[0][0]))
            sample.add(network[0])
        answers.append(Answer(view, table.measure(_real(view), shares), table.noise(shares)))
        network.append(family_of(answers[-1], sample, total))
        sample.add(network[-1])
        waiting = [each for each in ladders if each.variable.column not in sample.coded.columns]
        sets = _parent_sets(network, most, target, 2 * CANDIDATES // rounds**2 + 1, rng)
        for parents, child in itertools.product(sets | ({(network[0].child,)} if left == rounds else set()), waiting):
            search.enter(parents, child)
    return answers


def learn(
    table: Table,
    variables: Sequence[Variable],
    known: Sequence[Ladder],
    total: float,
    model: str,
    target: Variable | None,
    rng: np.random.Generator,
) -> list[Family]:
    """Spend all that the table has left. `known` variables have their chances already."""
    rounds = len(variables) + len(known) - 1
    cells = total / _deviation(table.noise(table.left // (rounds + 1)))
    linked = rounds > 0 and MOST_PARENTS[model] > 0 and cells > LEAST
    # The total error is least when each marginal's shares go by the root of its cells.
    roots = np.sqrt([each.size for each in variables])
    whole = roots.sum() + linked * rounds * math.sqrt(min(cells * TYPICAL, MOST_CELLS))
    spare = table.left - len(variables) - 2 * rounds * linked
    measured = [
        _measure_alone(table, variable, 1 + int(spare * root / whole), total)
        for variable, root in zip(variables, roots, strict=True)
    ]
    ladders = [*known, *(ladder for ladder, _ in measured)]
    if not linked:
        return [alone(each) for each in ladders]
    first = next((each for each in ladders if each.variable is target), None)
    answers = _grow(table, ladders, total, MOST_PARENTS[model], first, rng)
    reconcile([answer for _, answer in measured] + answers)
    for ladder, answer in measured:
        ladder.chances = chances_of(ladder.variable, answer.counts, answer.noise, total)
    network, sample = [alone(answers[0].view[0][0])], _sample(total, rng)
    for answer in answers:
        sample.add(network[-1])
        network.append(family_of(answer, sample, total))
    return network
