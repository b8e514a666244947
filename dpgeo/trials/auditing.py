"""Test the guarantee from outside: can a release tell whether one person is in the data more surely than it may?"""

import math
from dataclasses import dataclass

import numpy as np

from dpgeo import progress
from dpgeo.errors import InputError
from dpgeo.options.declare import takes
from dpgeo.options.trials import AuditOptions
from dpgeo.trials.membership import telling_event
from dpgeo.trials.scenarios import SCENARIOS, Scenario
from dpgeo.trials.wording import table

LEAST_FOR_CHOOSING = 20


@dataclass(frozen=True)
class Finding:
    scenario: str
    about: str
    delta: float
    bound: float
    """The true epsilon is at least this."""
    violated: bool


@dataclass(frozen=True, repr=False)
class Audit:
    epsilon: float
    runs: int
    confidence: float
    """That all the bounds hold together."""
    passed: bool
    findings: list[Finding]

    def summary(self) -> str:
        rows = [
            (each.scenario, f"{each.bound:.2f}", "VIOLATED" if each.violated else "ok", each.about)
            for each in self.findings
        ]
        if self.passed:
            verdict = f"No violation: no bound exceeds the promised epsilon of {self.epsilon:g}."
            if (reach := -math.log(((1 - self.confidence) / 2 / len(rows)) ** (-1 / self.runs) - 1)) <= self.epsilon:
                verdict += f"\nBut {self.runs} runs can prove no bound above {max(reach, 0):.2f}. Give more --runs."
        else:
            verdict = (
                f"VIOLATION: a bound exceeds the promised epsilon of {self.epsilon:g}. "
                "Do not publish with this installation, and report the fault."
            )
        sure = f"{100 * self.confidence:.12g}% confidence"
        method = f"The bounds hold together with {sure}, from {self.runs:,} runs with the person and as many without."
        return "\n".join([table(("Scenario", "Epsilon at least", "", "Test"), rows, "<><<"), "", verdict, method])

    __repr__ = summary


def _chosen(names: tuple[str, ...] | None) -> dict[str, Scenario]:
    for name in names or ():
        if name not in SCENARIOS:
            raise InputError(f"There is no scenario {name!r}. Choose from {', '.join(SCENARIOS)}.")
    return {name: SCENARIOS[name] for name in names or SCENARIOS}


@takes(AuditOptions)
def audit(options: AuditOptions) -> Audit:
    """Bound the true epsilon from below, by membership tests on generated people. It reads no data and spends nothing."""
    scenarios, findings = _chosen(options.scenarios), []
    doubt = (1 - options.confidence) / len(scenarios)
    choosing = max(options.runs // 3, LEAST_FOR_CHOOSING)
    for done, (name, scenario) in enumerate(scenarios.items()):
        releases, drawn = scenario.neighbours(options.epsilon), []
        for run in range(choosing + options.runs):
            progress.report(f"Auditing {name}", (done + run / (choosing + options.runs)) / len(scenarios))
            drawn.append([release() for release in releases])
        absent, present = np.nan_to_num(np.array(drawn, float)).swapaxes(0, 1)
        event = telling_event(absent[:choosing], present[:choosing], scenario.delta, doubt)
        bound = event.bound(absent[choosing:], present[choosing:], scenario.delta, doubt)
        findings.append(Finding(name, scenario.about, scenario.delta, bound, bound > float(options.epsilon)))
    passed = not any(each.violated for each in findings)
    return Audit(float(options.epsilon), options.runs, options.confidence, passed, findings)
