"""Divide each place's count among its parts, such as hours or categories, borrowing from the places around it."""

from dataclasses import dataclass

import numpy as np

from dpgeo.arrays import Floats, Ints

_LUMPS = np.array([0.03, 0.3, 1, 3, 10, 30, 100, 1000])
_SPREADS = np.array([0, 0.03, 0.08, 0.2, 0.4, 0.8, 1.6])
_SAMPLE = 1500


@dataclass(frozen=True)
class Division:
    """Arrays of (places, parts)."""

    share: Floats
    """Each row adds up to 1."""
    variance: Floats
    """Of the count in each part."""
    lump: float = 1.0
    spread: float = 0.0
    """A part's count varies about the m that its surroundings predict, with variance lump m + (spread m)**2."""


def sum_by(parent: Ints, values: Floats) -> Floats:
    """Add up the rows that have the same parent. Parents are numbered from 0, with none missing."""
    order = np.argsort(parent, kind="stable")
    return np.add.reduceat(values[order], np.flatnonzero(np.diff(parent[order], prepend=-1)))


def _dispersion(expected: Floats, misses: Floats, noise: Floats) -> tuple[float, float]:
    """The lump and spread under which the misses are most likely."""
    some = np.linspace(0, expected.size - 1, min(expected.size, _SAMPLE)).astype(int)
    mean, miss, noise = expected.ravel()[some], misses.ravel()[some], noise[some // expected.shape[1], 0]
    variance = _LUMPS[:, None, None] * mean + (_SPREADS[:, None] * mean) ** 2 + noise
    surprise = (miss**2 / variance + np.log(variance)).sum(axis=2)
    lump, spread = np.unravel_index(surprise.argmin(), surprise.shape)
    return float(_LUMPS[lump]), float(_SPREADS[spread])


def divide(measured: Floats, noise: Floats, totals: Floats, around: Floats) -> Division:
    """Pull each place's noisy parts toward the shares `around` it, as far as the noise (a variance per place) asks."""
    noise, totals = noise[:, None], np.maximum(totals, 1e-9)[:, None]
    expected = around * totals
    misses = measured - expected
    lump, spread = _dispersion(expected, misses - misses.mean(axis=1, keepdims=True), noise)
    prior = lump * expected + (spread * expected) ** 2
    # A miss that is far beyond both doubts is a real exception, such as a festival.
    prior = np.maximum(prior, misses**2 - 25 * noise) + 1e-12
    gain = prior / (prior + noise)
    parts = expected + gain * misses
    parts += (totals - parts.sum(axis=1, keepdims=True)) * gain / gain.sum(axis=1, keepdims=True)
    parts = np.maximum(parts, 1e-3 * (1 - gain) * expected + 1e-15)
    return Division(parts / parts.sum(axis=1, keepdims=True), gain * noise, lump, spread)


def non_negative(counts: Floats) -> Floats:
    """The nearest counts of 0 or more with the same total. Merely clamping them would inflate it."""
    falling = np.sort(counts)[::-1]
    cuts = (falling.cumsum() - max(counts.sum(), 0)) / np.arange(1, len(counts) + 1)
    return np.asarray(np.maximum(counts - cuts[np.flatnonzero(falling >= cuts)[-1]], 0))
