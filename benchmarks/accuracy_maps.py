"""Generated maps of several kinds. Each is a square array of expected counts that adds up to 1."""

import numpy as np
from scipy import fft, ndimage


def between(rng, low, high, size=None):
    """Log-uniform draws."""
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def terrain(rng, side, slope):
    """A random field of deviation 1: rough at slope 0.5, smooth at 2."""
    frequency = np.hypot(fft.fftfreq(side)[:, None], fft.rfftfreq(side)) + between(rng, 1, 6) / side
    white = fft.rfft2(rng.standard_normal((side, side), np.float32))
    field = fft.irfft2(white * (frequency**-slope).astype(np.float32), (side, side))
    return (field - field.mean()) / (field.std() + 1e-9)


def centres(rng, side, number, radius, profile):
    """Oval places, a few large and many small."""
    result, axis = np.zeros((side, side), np.float32), np.arange(side, dtype=np.float32)
    fall = rng.uniform(0.6, 1.6)
    for rank in range(1, number + 1):
        size = max(radius * rank ** (-fall / 2) * between(rng, 0.5, 1.5), 0.4)
        middle, stretch, angle = rng.uniform(0.05, 0.95, 2) * side, between(rng, 1, 2), rng.uniform(0, np.pi)
        reach = side if rank < 3 else 10 * size
        window = tuple(slice(int(max(at - reach, 0)), int(at + reach) + 1) for at in middle)
        x, y = axis[window[0], None] - float(middle[0]), axis[window[1]] - float(middle[1])
        along, across = float(np.cos(angle)), float(np.sin(angle))
        distance = np.hypot((x * along + y * across) / float(stretch), (y * along - x * across) * float(stretch))
        result[window] += profile(distance / float(size)) * float(rank**-fall / size**2)
    return result + 1e-30


PROFILES = (
    lambda r: np.exp(-r),
    lambda r: np.exp(-r * r / 2),
    lambda r: (1 + r * r) ** -1.5,
    lambda r: (1 + r * r) ** -2.2,
    lambda r: 1 / (1 + (r / 1.5) ** 8),
)


def binned(x, y, weight, side, staggered):
    """`staggered` shifts odd columns by half a cell, as hexagons are."""
    i = np.floor(x).astype(int)
    j = np.floor(y - staggered * (i & 1) / 2).astype(int)
    inside = (i >= 0) & (i < side) & (j >= 0) & (j < side)
    return unit(np.bincount((i * side + j)[inside], weight[inside], side * side).reshape(side, side))


def unit(density):
    density = density.astype(float) + 1e-200
    return density / density.sum()


def roads(rng, side, number, staggered=False, land=None):
    """Winding lines whose traffic varies along them."""
    steps, angle = 3 * side, rng.uniform(0, 2 * np.pi, (number, 1))
    heading = angle + (rng.normal(size=(number, steps)) * between(rng, 0.002, 0.08, (number, 1))).cumsum(1)
    start = rng.uniform(0, side, (2, number))
    if land is not None:
        start = np.divmod(rng.choice(side * side, number, p=unit(land**0.7).ravel()), side)
    blur = between(rng, 0.03, 0.8)
    x, y = (
        at[:, None] + path - path[:, [steps // 2]] + rng.normal(0, blur, path.shape)
        for at, path in zip(start, (np.cos(heading).cumsum(1) / 3, np.sin(heading).cumsum(1) / 3), strict=True)
    )
    traffic = rng.normal(0, 1, (number, 1)) + rng.normal(0, between(rng, 0.005, 0.1), x.shape).cumsum(1)
    return binned(x.ravel(), y.ravel(), np.exp(traffic).ravel(), side, staggered)


def settled(rng, side):
    """Where people live, before streets and addresses: towns on uneven land, cut by water and parks."""
    number = int(between(rng, 1, 120))
    land = centres(rng, side, number, side * between(rng, 0.02, 0.3), PROFILES[rng.integers(len(PROFILES))])
    land = unit(land) + between(rng, 3e-3, 0.4) / side**2 * (rng.random() < 0.75)
    land *= np.exp(rng.uniform(0.3, 1.7) * terrain(rng, side, rng.uniform(0.9, 1.7)))
    if rng.random() < 0.5:  # built-up land has a ceiling, and ends abruptly
        ceiling = (land * land).sum() / land.sum() * between(rng, 0.05, 1)
        land = land / (land + ceiling)
        land = land * (0.03 + land**2 / (land**2 + between(rng, 0.02, 0.5) ** 2))
    if rng.random() < 0.7:
        land *= np.where(terrain(rng, side, rng.uniform(1.7, 2.6)) > rng.uniform(-1, 0.6), 1, between(rng, 1e-6, 3e-3))
    if rng.random() < 0.5:
        land *= np.where(terrain(rng, side, rng.uniform(1, 1.8)) > rng.uniform(-1.5, 0), 1, between(rng, 1e-3, 0.1))
    land = unit(land)
    if rng.random() < 0.6:  # outskirts, and stray fixes that land in the water
        halo = ndimage.uniform_filter(ndimage.uniform_filter(land, side // 6 + 1), side // 3).clip(0)
        land += between(rng, 1e-3, 0.2) * unit(halo ** rng.uniform(0.3, 1) * np.exp(terrain(rng, side, 1.2)))
    return unit(land)


def on_streets(rng, side, x, y):
    """Move places to the nearest street of their district's grid. Returns them, and how busy each street is."""
    districts = rng.integers(1, 6)
    seeds = rng.integers(len(x), size=districts)
    district = np.argmin((x - x[seeds, None]) ** 2 + (y - y[seeds, None]) ** 2, 0)
    angle = np.where(rng.random(districts) < 0.35, rng.normal(0, 0.015, districts), rng.uniform(0, np.pi, districts))
    cos, sin = np.cos(angle)[district], np.sin(angle)[district]
    u, v = x * cos + y * sin, y * cos - x * sin
    spacing = (between(rng, 0.8, 7) * between(rng, 0.7, 1.5, (2, districts)))[:, district]
    crossing, corner = rng.random(len(x)) < rng.uniform(0.3, 0.7), rng.random(len(x)) < rng.random() ** 2
    street_u, street_v = np.rint(u / spacing[0]), np.rint(v / spacing[1])
    u, v = np.where(crossing | corner, street_u * spacing[0], u), np.where(~crossing | corner, street_v * spacing[1], v)
    busy = between(rng, 1, between(rng, 1.5, 8), 997)
    busy[:: rng.integers(3, 9)] *= between(rng, 1, 8)
    street = np.where(crossing, street_u, street_v + 500).astype(int) + 131 * district
    return u * cos - v * sin, u * sin + v * cos, busy[street % 997]


def addresses(rng, land, per_cell, lumpiness, streets, staggered):
    """Gather the land's people at places, `per_cell` to a built-up cell, with log-normal weights."""
    side, bend = len(land), rng.uniform(0.55, 1)
    chance = unit(land**bend).ravel()
    number = int(np.clip(per_cell / (chance @ chance), 30, 150_000))
    cell = np.repeat(np.arange(land.size), rng.multinomial(number, chance))
    x, y = (index + rng.random(number) for index in np.divmod(cell, side))
    weight = land.ravel()[cell] ** (1 - bend) * np.exp(lumpiness * rng.normal(size=number))
    if streets:
        x, y, busy = on_streets(rng, side, x, y)
        weight *= busy
    return binned(x, y, weight, side, staggered)


def spikes(rng, side, number, land=None):
    result = np.zeros(side * side)
    cells = rng.choice(side * side, number, p=None if land is None else unit(land ** rng.random()).ravel())
    result[cells] = np.exp(rng.normal(size=number))
    return unit(result.reshape(side, side))


def _inhabited(rng, side, staggered, per_cell, lumpiness, streets):
    land = settled(rng, side)
    if rng.random() < 0.5:
        ways = roads(rng, side, int(between(rng, 2, 40)), land=land)
        land = unit(land + between(rng, 0.02, 0.7) * unit(ways * land ** rng.uniform(0.2, 0.9)))
    result = addresses(rng, land, per_cell, lumpiness, streets, staggered)
    if rng.random() < 0.5:
        result += between(rng, 0.003, 0.15) * spikes(rng, side, int(between(rng, 1, 60)), land)
    if rng.random() < 0.35:  # the scatter of satellite fixes
        result += between(rng, 0.1, 3) * ndimage.gaussian_filter(result, between(rng, 0.35, 1))
    return unit(result)


def streets(rng, side, staggered=False):
    """Trips or incidents along a city's streets."""
    return _inhabited(rng, side, staggered, between(rng, 1, 30), rng.uniform(0.3, 1.3), True)


def towns(rng, side, staggered=False):
    """Records snapped to addresses, or cells too large to show streets."""
    return _inhabited(rng, side, staggered, between(rng, 0.3, 40), rng.uniform(0.4, 1.3), False)


def venues(rng, side, staggered=False):
    """Check-ins: a few places hold most points."""
    return _inhabited(rng, side, staggered, between(rng, 0.1, 5), rng.uniform(1, 1.9), rng.random() < 0.4)


def blobs(rng, side, staggered=False):
    """Smooth clusters, sometimes ring-shaped, on thin even ground."""
    ring = rng.random() < 0.25
    profile = (lambda r: np.exp(-30 * (r - 1.5) ** 2)) if ring else PROFILES[rng.choice([0, 1, 1, 1, 4])]
    result = unit(centres(rng, side, int(between(rng, 1, 20)), side * between(rng, 0.02, 0.2), profile))
    return unit(result + between(rng, 1e-3, 1) / side**2 * (rng.random() < 0.6))


def lines(rng, side, staggered=False):
    """Routes, with nothing between them."""
    return roads(rng, side, int(between(rng, 1, 30)), staggered)


def even(rng, side, staggered=False):
    """Even or gently varying ground."""
    return unit(np.exp(terrain(rng, side, rng.uniform(1, 2.5)) * rng.choice([0, 0, between(rng, 0.05, 1)])))


def villages(rng, side, staggered=False):
    """Lone busy cells in the countryside."""
    return unit(even(rng, side) + between(rng, 0.01, 10) * spikes(rng, side, int(between(rng, 1, 100))))


KINDS = {streets: 0.26, towns: 0.24, venues: 0.19, blobs: 0.08, lines: 0.04, even: 0.12, villages: 0.07}
"""Each kind, and how often training draws it."""
