"""Published private histograms, for comparison only. Each takes a square array whose side is a power of two.

Their noise is seeded, and the two grids are told the exact total for nothing, which favours them.
"""

import numpy as np


def flat(counts, epsilon, rng):
    """Whole-number Laplace noise on every cell."""
    up, down = np.floor(rng.standard_exponential((2, *np.shape(counts))) / epsilon)
    return counts + up - down


def _bands(length, number):
    """The band of each row, when `length` rows are cut into about `number` even bands."""
    return np.arange(length) * int(np.clip(np.ceil(number), 1, length)) // length


def _blocked(counts, number, epsilon, rng):
    """Each cell's block in a `number` by `number` grid, and the blocks' noisy counts."""
    rows, columns = (_bands(length, number) for length in counts.shape)
    block = rows[:, None] * (columns[-1] + 1) + columns
    return block, flat(np.bincount(block.ravel(), counts.ravel()), epsilon, rng)


def _evenly(block, sums):
    return (sums / np.bincount(block.ravel()))[block]


def uniform_grid(counts, epsilon, rng):
    """UG, from Qardaji, Yang and Li (2013): one grid, sized for about 10 / epsilon points a block."""
    return _evenly(*_blocked(counts, np.sqrt(counts.sum() * epsilon / 10), epsilon, rng))


def adaptive_grid(counts, epsilon, rng):
    """AG, from the same paper: half the budget on a coarse grid, and half on a finer grid in each of its blocks."""
    number = max(np.sqrt(counts.sum() * epsilon / 10) / 4, 10)
    block, coarse = _blocked(counts, number, epsilon / 2, rng)
    wanted = np.ceil(np.sqrt(coarse.clip(1e-9) * epsilon / 10)).astype(int)[block]
    band = _bands(len(counts), number)
    length, offset = np.bincount(band)[band], np.arange(len(counts)) - np.searchsorted(band, band)
    first = np.arange(len(counts)) - offset
    row = first[:, None] + offset[:, None] * np.minimum(wanted, length[:, None]) // length[:, None]
    column = first + offset * np.minimum(wanted, length) // length
    keys = row * len(counts) + column
    inner = (np.cumsum(np.bincount(keys.ravel()) > 0) - 1)[keys]
    fine = flat(np.bincount(inner.ravel(), counts.ravel()), epsilon / 2, rng)
    outer = np.empty(len(fine), int)
    outer[inner] = block
    fine += ((coarse - np.bincount(outer, fine)) / (np.bincount(outer) + 1))[outer]
    return _evenly(inner, fine)


def privtree(counts, epsilon, rng):
    """PrivTree, from Zhang, Xiao and Xie (2016): half the budget chooses a quadtree, and half counts its leaves."""
    scale = (2 * 4 - 1) / (4 - 1) / (epsilon / 2)
    penalty, side = scale * np.log(4), len(counts)
    estimate, i, j = np.zeros(counts.shape), np.zeros(1, int), np.zeros(1, int)
    for depth in range(side.bit_length()):
        width = side >> depth
        shape = (1 << depth, width, 1 << depth, width)
        exact = counts.reshape(shape)[i, :, j].sum((1, 2))
        split = (np.maximum(exact - depth * penalty, -penalty) + rng.laplace(0, scale, len(i)) > 0) & (width > 1)
        estimate.reshape(shape)[i[~split], :, j[~split]] = (
            flat(exact[~split], epsilon / 2, rng)[:, None, None] / width**2
        )
        i, j = (2 * i[split, None] + [0, 0, 1, 1]).ravel(), (2 * j[split, None] + [0, 1, 0, 1]).ravel()
    return estimate


BASELINES = {"flat": flat, "UG": uniform_grid, "AG": adaptive_grid, "PrivTree": privtree}
