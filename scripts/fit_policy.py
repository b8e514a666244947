"""Improve the constants in dpgeo/methods/adaptive.py on generated maps, and print them.

    python -m scripts.fit_policy

An evolution strategy: each map is measured under two opposite changes of the constants, with the same noise.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from dpgeo.estimate.cells import conclude
from dpgeo.estimate.network import Network, fitted
from dpgeo.methods.adaptive import Policy, descend
from scripts.training.cases import some_case

SIDES = {64: 0.05, 128: 0.3, 180: 0.25, 256: 0.35, 512: 0.05}
PAIRS = 40


def changed(policy, change):
    """Multiply each constant by the exponential of its entry in `change`. Those of the reserve move further."""
    parts = np.split(change, np.cumsum([np.size(value) for value in vars(policy).values()]))
    values = {}
    for (name, value), part in zip(vars(policy).items(), parts, strict=False):
        listed = isinstance(value, tuple)
        new = [float(f"{each:.3g}") for each in value * np.exp(part * (1 if listed else 2.5))]
        values[name] = tuple(new) if listed else new[0]
    return replace(policy, **values)


def badness(case, scorer, network, policy, seed):
    """Mostly the mean log of the four errors. The squared error and F1 speak for hotspots."""
    meter, evidence = case.meter(seed), case.evidence()
    descend(meter, evidence, case.total, policy)
    estimate = np.zeros(case.truth.shape)
    estimate[case.inside] = conclude(evidence, meter.noise, network).count
    errors = np.log(scorer.errors(estimate) + 3 * evidence.unit / scorer.total)
    squared = np.log(((estimate - case.truth) ** 2).sum() + evidence.unit**2) / 2
    return errors.mean() + 0.08 * squared - 0.3 * scorer.f1(estimate)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--rate", type=float, default=0.05)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--weights", type=Path)
    options = parser.parse_args()
    rng, policy = np.random.default_rng(options.seed), Policy()
    network = Network(dict(np.load(options.weights))) if options.weights else fitted(np.float32)
    position = np.zeros(sum(np.size(value) for value in vars(policy).values()))
    for step in range(options.steps):
        slope = np.zeros_like(position)
        for _ in range(PAIRS):
            case = some_case(rng, 0, SIDES)
            scorer, seed, change = case.scorer(rng), rng.integers(1 << 30), rng.choice([-1, 1], len(position))
            up, down = (
                badness(case, scorer, network, changed(policy, position + way * change), seed) for way in (0.15, -0.15)
            )
            slope += np.tanh((up - down) / 0.15) * change / PAIRS**0.5
        position -= options.rate * min(1, 2 * (1 - step / options.steps)) * slope
        if step % 5 == 4:
            print(changed(policy, position), flush=True)


if __name__ == "__main__":
    main()
