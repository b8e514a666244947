"""The default method: measure in rounds, finely only where the answers so far can bear the noise."""

import numpy as np

from dpgeo.arrays import Floats
from dpgeo.estimate.result import Estimate
from dpgeo.estimate.tree import Tree
from dpgeo.lattice.cells import Grid
from dpgeo.measuring import WHOLE, Meter

ROUNDS = ((50, 0), (350, 30), (900, 7), (1700, 6), (7000, 3))
"""Each round's shares, and the count, in standard deviations of its noise, above which a node is split first."""


def adaptive(meter: Meter, grid: Grid, total: float | None = None, prior: Floats | None = None) -> Estimate:
    """Spend the meter's whole budget on the grid's cells."""
    tree = Tree(grid.i, grid.j)
    top = tree.height
    while meter.blocks is not None and len(tree.nodes(top)) < len(np.unique(meter.blocks)):
        top -= 1
    weighted, precision, count, margin = np.zeros((4, len(tree)))
    front, left = tree.nodes(top), WHOLE
    for shares, bar in ROUNDS:
        while bar and (split := (count[front] > bar * meter.noise(shares).variance ** 0.5) & (front > len(grid))).any():
            below = tree.children(front[split])
            front = np.r_[front[~split], below[below > 0]]
        if not len(front):
            break
        spend = np.where(front <= len(grid), left, shares)
        noise = meter.noise(spend)
        weighted[front] += meter.measure(tree.owners(front), spend) / noise.variance
        precision[front] += 1 / noise.variance
        margin[front] = noise.margin()
        front, left = front[spend < left], left - shares
        count = _counts(tree, weighted, precision)
    finest = np.zeros(len(tree), np.int64)
    finest[tree.root] = tree.root
    for level in range(tree.height, 0, -1):
        below = tree.children(tree.nodes(level))
        finest[below] = np.where(precision[below] > 0, below, finest[tree.nodes(level), None])
    cells = tree.owners(tree.nodes(0)) + 1
    node, count = finest[cells], count[cells]
    seen = weighted[node] / precision[node]
    low = np.where(node == cells, np.clip(seen - margin[node], 0, count), 0)
    return Estimate(count, low, np.maximum(seen + margin[node], count), tree.level[node].astype(np.int64))


def _counts(tree: Tree, weighted: Floats, precision: Floats) -> Floats:
    """Least squares up the tree, then each parent shared among its children."""
    variance = 1 / (precision + 1e-30)
    seen = weighted * variance
    variance[0] = 0
    for level in range(1, tree.height + 1):
        nodes = tree.nodes(level)
        below = tree.children(nodes)
        weight = 1 / variance[below].sum(1)
        variance[nodes] = 1 / (precision[nodes] + weight)
        seen[nodes] = (weighted[nodes] + weight * seen[below].sum(1)) * variance[nodes]
    count = np.maximum(seen, 0)
    for level in range(tree.height, 0, -1):
        nodes = tree.nodes(level)
        below, parent = tree.children(nodes), count[nodes, None]
        even = parent * tree.size[below] / tree.size[nodes, None]
        gain = (even**2 + even) / (even**2 + even + variance[below] + 1e-30)
        guess, slack = even + gain * (seen[below] - even), gain * variance[below] + 1e-30
        guess = (guess + (parent - guess.sum(1)[:, None]) * slack / slack.sum(1)[:, None]).clip(1e-30) * (below > 0)
        count[below] = parent * guess / guess.sum(1)[:, None]
    return count
