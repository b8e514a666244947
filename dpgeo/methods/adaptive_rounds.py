"""The two ways to pay for the rounds of a descent.

`ask` gives each block's count and its standard deviation, both in standard deviations of the last round's noise.
"""

import numpy as np

from dpgeo.arrays import Floats, Ints
from dpgeo.estimate.evidence import Evidence
from dpgeo.measuring import WHOLE, Meter, Nest


class NestedRounds:
    """Only the last round's answers are evidence: the earlier ones are their sums, plus noise."""

    first = 9
    """The highest round that can be paid for."""

    def __init__(self, meter: Meter, evidence: Evidence, nest: Nest, shares: int) -> None:
        self.evidence, self.nest, self.shares = evidence, nest, shares
        self.deviation = float(np.sqrt(meter.noise(shares).variance))

    def ask(self, nodes: Ints, turn: int) -> tuple[Floats, Floats]:
        tree = self.evidence.tree
        draws = np.minimum(tree.size[nodes], 4**turn)
        answers = self.nest.ask(tree.start[nodes], draws)
        if not turn:
            self.evidence.add(nodes, self.shares, answers, self.deviation**2)
        return answers / self.deviation, np.sqrt(draws, dtype=float)

    def chose(self, nodes: Ints, excess: Floats, noise: Floats) -> None:
        """Note how close each choice was, given the answers' excess over their bars.

        A block whose noise is high gets split and keeps it, while the others drop theirs, so the leaves add up to too
        much. By Stein's lemma, the surplus is the variance at stake times the density of the answers at the bar.
        """
        width = 0.5 * noise + 0.1
        density = np.exp(-0.5 * np.minimum((excess / width) ** 2, 100)) / (width * (2 * np.pi) ** 0.5)
        at_stake = 1.2 * (np.minimum(self.evidence.tree.size[nodes], 4) - 1)
        self.evidence.surplus[nodes] += at_stake * density * (self.deviation / self.evidence.unit)


class PlainRounds:
    """For Gaussian noise, which cannot be nested: each round is measured afresh, on four times the last one's shares."""

    first = 6

    def __init__(self, meter: Meter, evidence: Evidence) -> None:
        self.meter, self.evidence, self.left = meter, evidence, WHOLE
        self.deviation = float(np.sqrt(meter.noise(WHOLE * 3 // 4).variance))

    def ask(self, nodes: Ints, turn: int) -> tuple[Floats, Floats]:
        evidence = self.evidence
        shares = WHOLE * 3 // 4 ** (turn + 1) if turn else self.left
        self.left -= shares
        answers = self.meter.measure(evidence.tree.owners(nodes), np.full(len(nodes), shares))
        evidence.add(nodes, shares, answers, float(self.meter.noise(shares).variance))
        scale = evidence.unit / self.deviation
        return evidence.value[nodes] * scale, scale / np.sqrt(evidence.precision[nodes])

    def chose(self, nodes: Ints, excess: Floats, noise: Floats) -> None:
        """No answer is dropped, so there is no surplus."""
