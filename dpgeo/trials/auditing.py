"""Test the guarantee from outside: can a release tell whether one person is in the data more surely than it may?"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from dpgeo import progress
from dpgeo.errors import InputError
from dpgeo.options.declare import takes
from dpgeo.options.trials import AuditOptions
from dpgeo.trials.membership import epsilon_bound, telling_event
from dpgeo.trials.scenarios import SCENARIOS, Scenario
from dpgeo.trials.wording import table

LEAST_FOR_CHOOSING = 20
LEAST_WHEN_SLOW = 200


@dataclass(frozen=True)
class Finding:
    scenario: str
    about: str
    delta: float
    runs: int
    bound: float
    """The true epsilon is at least this."""
    violated: bool


@dataclass(frozen=True, repr=False)
class Audit:
    epsilon: float
    confidence: float
    """That all the bounds hold together."""
    passed: bool
    findings: list[Finding]

    @property
    def reach(self) -> float:
        """The bound that the weakest test would give if it never erred."""
        runs, doubt = min(each.runs for each in self.findings), (1 - self.confidence) / len(self.findings)
        return max(float(epsilon_bound(np.array(runs), np.array(0), runs, 0, doubt)), 0)

    def summary(self) -> str:
        rows = [
            (each.scenario, f"{each.runs:,}", f"{each.bound:.2f}", "VIOLATED" if each.violated else "ok", each.about)
            for each in self.findings
        ]
        if self.passed:
            verdict = f"No violation: no bound exceeds the promised epsilon of {self.epsilon:g}."
            if self.reach <= self.epsilon:
                verdict += f"\nBut so few runs could prove no bound above {self.reach:.2f}. Give more --runs."
        else:
            verdict = (
                f"VIOLATION: a bound exceeds the promised epsilon of {self.epsilon:g}. "
                "Do not publish with this installation, and report the fault."
            )
        sure = f"{100 * self.confidence:.12g}% confidence"
        method = f"The bounds hold together with {sure}. Each run makes a release with the person and one without."
        return "\n".join(
            [table(("Scenario", "Runs", "Epsilon at least", "", "Test"), rows, "<>><<"), "", verdict, method]
        )

    __repr__ = summary


def _chosen(names: tuple[str, ...] | None) -> dict[str, Scenario]:
    for name in names or ():
        if name not in SCENARIOS:
            raise InputError(f"There is no scenario {name!r}. Choose from {', '.join(SCENARIOS)}.")
    return {name: SCENARIOS[name] for name in names or SCENARIOS}


@contextmanager
def _hushed() -> Iterator[None]:
    """Notes and stages about invented rows would only mislead."""
    disabled, progress.log.disabled = progress.log.disabled, True
    try:
        with progress.listening(lambda *_: None):
            yield
    finally:
        progress.log.disabled = disabled


@takes(AuditOptions)
def audit(options: AuditOptions) -> Audit:
    """Bound the true epsilon from below, by membership tests on generated people. It spends nothing."""
    scenarios, findings = _chosen(options.scenarios), []
    doubt = (1 - options.confidence) / len(scenarios)
    for done, (name, scenario) in enumerate(scenarios.items()):
        runs = max(options.runs // 4, min(options.runs, LEAST_WHEN_SLOW)) if scenario.slow else options.runs
        choosing = max(runs // 3, LEAST_FOR_CHOOSING)
        with _hushed():
            releases = scenario.neighbours(options.epsilon)
        drawn = []
        for run in range(choosing + runs):
            progress.report(f"Auditing {name}", (done + run / (choosing + runs)) / len(scenarios))
            with _hushed():
                drawn.append([release() for release in releases])
        absent, present = np.nan_to_num(np.array(drawn, float)).swapaxes(0, 1)
        event = telling_event(absent[:choosing], present[:choosing], scenario.delta, doubt)
        bound = event.bound(absent[choosing:], present[choosing:], scenario.delta, doubt)
        findings.append(Finding(name, scenario.about, scenario.delta, runs, bound, bound > float(options.epsilon)))
    passed = not any(each.violated for each in findings)
    return Audit(float(options.epsilon), options.confidence, passed, findings)
