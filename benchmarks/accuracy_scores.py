"""How an estimated map is scored against the true one. Maps are arrays indexed by i and j."""

import numpy as np

AREAS = {"small": (1e-4, 1e-3), "medium": (1e-3, 1e-2), "large": (1e-2, 1e-1)}
"""The part of the map that a query of each size covers."""


def boxes(rng, shape, parts, number):
    """Random rectangles, up to twice as long as wide: (first i, last i + 1, first j, last j + 1)."""
    scale, stretch = np.sqrt(rng.uniform(*parts, number)), 2 ** rng.uniform(-0.5, 0.5, number)
    edges = []
    for side, extent in zip(shape, (scale * stretch, scale / stretch), strict=True):
        length = np.clip(np.rint(side * extent), 1, side).astype(int)
        start = rng.integers(0, side - length + 1)
        edges += [start, start + length]
    return np.array(edges)


def box_sums(counts, edges, xp=np):
    running = xp.zeros((counts.shape[0] + 1, counts.shape[1] + 1), dtype=counts.dtype)
    running[1:, 1:] = counts.cumsum(0).cumsum(1)
    corners = running[edges[[1, 0, 0, 1]], edges[[3, 2, 3, 2]]]
    return corners[0] + corners[1] - corners[2] - corners[3]


class Scorer:
    def __init__(self, truth, rng, queries=2000, zoom=1):
        """With a `zoom`, the map is scored as one part in so many of a larger map."""
        self.truth, self.total = truth, max(truth.sum(), 1)
        self.edges = np.stack(
            [
                boxes(rng, truth.shape, np.multiply(parts, zoom).clip(0, (0.1, 0.4)), queries)
                for parts in AREAS.values()
            ],
            1,
        )
        self.exact = box_sums(truth, self.edges)
        self.weight = 1 / np.maximum(self.exact, zoom * self.total / 1000)
        self.hot = np.quantile(truth[truth > 0], 0.98) if truth.any() else 1

    def errors(self, estimate):
        """Mean relative error for each query size, then the cells' absolute errors over the total."""
        wrong = estimate - self.truth
        return np.append((abs(box_sums(wrong, self.edges)) * self.weight).mean(1), abs(wrong).sum() / self.total)

    def f1(self, estimate):
        """How well the densest 2% of non-empty cells are found."""
        real, found = self.truth >= self.hot, estimate >= self.hot
        return 2 * (real & found).sum() / max(real.sum() + found.sum(), 1)
