"""Fit dpgeo/estimate/weights.npz on generated maps. Needs PyTorch.

python -m scripts.fit_network
"""

import argparse
import time
from collections import deque
from pathlib import Path

import numpy as np
import torch

from benchmarks.accuracy_scores import box_sums
from dpgeo.estimate.cells import spread
from dpgeo.estimate.network import STATE, SUMMARY, Network
from dpgeo.estimate.sweeps import sweep
from dpgeo.methods.adaptive import Policy, descend
from scripts.training.cases import some_case, varied
from scripts.training.optimiser import Soap

WEIGHTS = Path(__file__).parent.parent / "dpgeo/estimate/weights.npz"
NOTES, WIDTH, MESSAGE = 32, 64, 8
LAYERS = {
    "gather1": (48, 48 + 4 * SUMMARY),
    "gather2": (NOTES, 48),
    "gather3": (17 + SUMMARY, NOTES),
    "listen": (WIDTH, 31 + STATE + NOTES),
    "message": (MESSAGE, WIDTH),
    "share1": (WIDTH, WIDTH + 8 * MESSAGE),
    "share2": (WIDTH, WIDTH),
    "share3": (17 + 4 * STATE, WIDTH),
}
MISS_BELOW, MISS_ABOVE = 0.012, 0.007
MAPS_PER_STEP = 3


class Learner(Network):
    xp = torch

    def array(self, values):
        return torch.from_numpy(np.asarray(values, np.float32))

    def plain(self, values):
        return values.detach().numpy()

    def take(self, table, places, axis=1):
        taken = table.index_select(axis, torch.from_numpy(places.ravel().astype(np.int64)))
        return taken.reshape(*table.shape[:axis], *places.shape, *table.shape[axis + 1 :])

    def rectified(self, values):
        return values.relu_()

    def snapshot(self):
        return {name: self.plain(weight).copy() for name, weight in self.weights.items()}


def relative(error, floor):
    """Has the gradient of log(error + floor): every map counts alike, however easy it is."""
    return torch.log(error + floor)


def map_loss(network, case, count, rng):
    scorer = case.scorer(rng)
    estimate = torch.zeros(case.truth.size).index_copy(0, torch.from_numpy(np.flatnonzero(case.inside)), count)
    truth = network.array(case.truth)
    wrong = estimate.reshape(truth.shape) - truth
    areas = box_sums(wrong.double(), scorer.edges, torch) * network.array(scorer.weight)
    # Absolute errors alone reward emptying the countryside, so an error that all areas share counts again.
    areas = areas.abs().mean(1) + 0.5 * areas.mean(1).abs()
    floor = max(float(case.finest.scale), 0.5) / scorer.total
    loss = relative(areas, 10 * floor).sum() + relative(wrong.abs().sum() / scorer.total, 3 * floor)
    real = (truth >= scorer.hot).ravel()
    near = torch.nonzero(estimate.detach() > scorer.hot / 4).ravel()
    found = torch.sigmoid(8 * torch.log(estimate[near] / scorer.hot))
    f1 = 2 * (found * real[near]).sum() / (found.sum() + real.sum() + 3)
    return (loss - 1.5 * f1) / 4 + 0.07 * relative(
        wrong.sum().abs(), 2 * float(case.finest.scale) + 0.003 * scorer.total
    )


def bounds_loss(network, evidence, reading, truth, count, owner):
    """Quantiles for non-empty cells that were not measured alone. The densest 1% weigh as much as all together."""
    cells = np.flatnonzero(truth)
    if not len(cells):
        return 0
    dense = truth[cells] >= np.quantile(truth[cells], 0.99)
    weight = 1 / len(cells) + dense / (dense.sum() + 2)
    hidden = ~evidence.direct(reading.nodes)
    weight, cells = network.array(weight[hidden[owner[cells]]]), cells[hidden[owner[cells]]]
    values, count = network.take(reading.values, owner[cells]), network.take(count, cells, 0).detach()
    below, above = network.bounds(torch.cat([values[:1].detach(), values[1:]]), 1 / evidence.unit)
    exact = network.array(truth[cells] / evidence.unit)
    over = torch.log(exact + evidence.whole / 2 / evidence.unit) - torch.log(count + above)
    under = (count * below - exact) / (count + 0.3)
    return weight @ (over.relu() - MISS_ABOVE * over + under.relu() - MISS_BELOW * under)


def loss_on(network, case, rng):
    """Measure the case afresh, and score the network's estimate."""
    meter, evidence = case.meter(rng), case.evidence()
    descend(meter, evidence, case.total, varied(Policy(), rng))
    reading = sweep(network, evidence)
    count, owner = spread(network, evidence, reading)
    bounds = bounds_loss(network, evidence, reading, meter.counts, count, owner)
    return map_loss(network, case, count * evidence.unit, rng) + 0.5 * bounds


def first_weights(rng):
    weights = {}
    for name, (outputs, inputs) in LAYERS.items():
        weights[name] = rng.normal(0, (0.05 if name.endswith("3") else 1) / inputs**0.5, (outputs, inputs))
        weights[name + "_bias"] = np.zeros((outputs, 1))
    return weights


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=6000)
    parser.add_argument("--minutes", type=float, default=np.inf, help="finish by then, even if steps remain")
    parser.add_argument("--rate", type=float, default=3e-3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--start", type=Path, help="weights to go on from")
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    rng = np.random.default_rng(options.seed)
    network = Learner(dict(np.load(options.start)) if options.start else first_weights(rng))
    weights = [weight.requires_grad_() for weight in network.weights.values()]
    optimiser, cases, typical = Soap(weights), deque(maxlen=1500), 1.0
    began = time.monotonic()
    for step in range(options.steps):
        done = max((step + 1) / options.steps, (time.monotonic() - began) / 60 / options.minutes)
        for _ in range(1 if cases else 60):
            cases.append(some_case(rng))
        for _ in range(MAPS_PER_STEP):
            loss = loss_on(network, cases[rng.integers(len(cases))], rng)
            gradients = torch.autograd.grad(loss, weights)
            size = float(torch.cat([gradient.ravel() for gradient in gradients]).norm())
            if not np.isfinite(size):
                raise ArithmeticError(f"The gradient at step {step} is {size}.")
            typical *= 1.02 if size > typical else 0.98  # follows the median, so that no one map throws the weights
            for weight, gradient in zip(weights, gradients, strict=True):
                weight.grad = gradient / max(size, typical) + (0 if weight.grad is None else weight.grad)
        optimiser.step(options.rate * np.clip(1.2 * (1 - done), 0, min((step + 1) / 50, 1)))
        if step % 250 == 0 or done >= 1:
            print(f"step {step}, {time.process_time():.0f} s, gradient {typical:.2f}", flush=True)
            np.savez_compressed(options.out, **{k: v.astype(np.float16) for k, v in network.snapshot().items()})
        if done >= 1:
            break


if __name__ == "__main__":
    main()
