"""From a noisy histogram of points per person to plausible true ones.

The top rungs are nearly always empty, and a little noise there would stand for millions of points. So the log of the
count is taken to follow a smooth curve that tends to bend down, and whole curves are drawn from the posterior.
"""

import numpy as np

from dpgeo.arrays import Floats, Ints

_STEP = 0.4  # between the levels that the log of a count may take
_LEAST = 0.05  # people at the level above the lowest, which stands for nobody
_SLOPES = np.arange(-9, 10)  # levels per rung
_DRAWS = 200
_BEND, _WOBBLE = -0.45, 0.9  # mean and deviation of the change in slope
_BREAK = 0.01  # the chance that the slope changes to anything
_END = 0.03  # the chance that the curve stops short
_JUMP = 0.002  # the chance that it starts anew at any level, as when everyone has the same number of points


def _pick(weights: Floats, rng: np.random.Generator) -> Ints:
    sums = weights.cumsum(axis=1)
    return np.asarray((sums < rng.random((len(sums), 1)) * sums[:, -1:]).sum(axis=1))


def plausible_histograms(noisy: Floats, scale: float) -> Floats:
    """Draws of the people on each rung, given their count with Laplace noise of that scale: (draws, rungs)."""
    top = max(noisy.max(), 0) + 5 * scale + 1
    people = np.append(0, _LEAST * np.exp(_STEP * np.arange(int(np.log(top / _LEAST) / _STEP) + 2)))
    levels, slopes = len(people), len(_SLOPES)
    # A level stands for all counts near it, so a precise measurement fits the nearest one.
    spread = scale + 0.1 * people + 0.01
    fit = np.exp(-np.abs(noisy[:, None] - people) / spread) / spread + 1e-300
    bend = np.exp(-(((_SLOPES - _SLOPES[:, None] - _BEND) / _WOBBLE) ** 2) / 2)
    bend = (1 - _BREAK) * bend / bend.sum(axis=1, keepdims=True) + _BREAK / slopes
    fresh = np.exp(-(((_SLOPES + 1) / 3) ** 2) / 2)
    fresh /= fresh.sum() * levels
    came_from = np.arange(levels)[:, None] - _SLOPES
    possible = (came_from > 0) & (came_from < levels) & (np.arange(levels)[:, None] > 0)
    came_from = came_from.clip(0, levels - 1)
    ending = np.where(np.arange(levels)[:, None] + _SLOPES <= 0, 1, _END) @ bend.T
    ending[0] = 1
    # A fresh start is less likely after the curve has ended than before it has begun.
    jump = _JUMP / 2.0 ** np.maximum(np.arange(len(noisy)) - 12, 0)

    beliefs = [np.ones((levels, 1)) * fresh]
    beliefs[0][0] *= levels / 4
    for rung in range(len(noisy)):
        if rung:
            before = beliefs[-1]
            belief = (before @ bend)[came_from, np.arange(slopes)] * possible * (1 - _END) + jump[rung] * fresh
            belief[0, 0] += (before * ending).sum()
            beliefs.append(belief)
        beliefs[-1] = beliefs[-1] * fit[rung, :, None]
        beliefs[-1] /= beliefs[-1].sum()

    rng = np.random.default_rng(0)  # This only summarises numbers that are already noisy.
    level, slope = np.divmod(rng.choice(levels * slopes, _DRAWS, p=beliefs[-1].ravel()), slopes)
    drawn = [level]
    for rung in range(len(noisy) - 1, 0, -1):
        before, source = beliefs[rung - 1], came_from[level, slope]
        smooth = before[source] * bend[:, slope].T * possible[level, slope, None] * (1 - _END)
        ended = before * ending
        ways = np.column_stack([smooth, ((level == 0) & (slope == 0)) * ended.sum(), jump[rung] * fresh[slope]])
        way = _pick(ways, rng)
        others = [rng.choice(levels * slopes, _DRAWS, p=each.ravel() / each.sum()) for each in (ended, before)]
        level, slope = np.divmod(
            np.select([way < slopes, way == slopes], [source * slopes + way, others[0]], others[1]), slopes
        )
        drawn.append(level)

    rough = people[np.column_stack(drawn[::-1])]
    trust = (0.12 * rough) ** 2 / ((0.12 * rough) ** 2 + 2 * scale**2)
    measured = noisy + rng.laplace(0, scale, rough.shape)
    return np.asarray(np.maximum(rough + trust * (measured - rough), 0))
