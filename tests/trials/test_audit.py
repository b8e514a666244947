"""The quick audit, and faults planted in private/ to prove that it can fail."""

import json
from decimal import Decimal

import numpy as np
import pytest

from dpgeo.estimate.capping import Capping
from dpgeo.private import account, laws, tally
from dpgeo.trials.auditing import audit
from dpgeo.trials.scenarios import SCENARIOS

NEVER = 1 - 1e-10
"""With this confidence, sound code fails an audit once in ten billion, by the audit's own guarantee."""
# So few runs prove a bound above 0.1 only if they tell the datasets apart every time: they show gross leaks alone.
QUICK = {"epsilon": 0.1, "runs": 43, "confidence": NEVER}


def without_cap(monkeypatch):
    monkeypatch.setattr(tally, "weights_of", lambda sizes, cap: np.full(len(sizes), tally.M // cap))


def test_no_scenario_shows_a_violation():
    found = audit(**QUICK)
    assert [each.scenario for each in found.findings if each.violated] == []
    assert found.passed
    assert len(found.findings) == len(SCENARIOS)
    assert found.reach > found.epsilon


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_target_shows_where_there_is_next_to_no_noise(name):
    absent, present = (release() for release in SCENARIOS[name].neighbours(Decimal(100_000)))
    assert np.abs(present - absent).max() > 0.2


@pytest.mark.parametrize("name", [name for name, each in SCENARIOS.items() if each.delta])
def test_scenarios_with_a_delta_draw_gaussian_noise(name, monkeypatch):
    draws, draw = [], laws.discrete_gaussian
    monkeypatch.setattr(laws, "discrete_gaussian", lambda *given: draws.append(given) or draw(*given))
    _, release = SCENARIOS[name].neighbours(Decimal(1))
    assert any(release() is not None and draws for _ in range(100))


def test_half_the_noise_is_caught(monkeypatch):
    # The test then errs in 1.8% of runs. The bound would fall to 2 only if that rate more than tripled.
    monkeypatch.setattr(account.Account, "_laplace", lambda _, epsilon, bound: laws.Laplace(2 * epsilon, bound))
    found = audit(scenarios="flat", epsilon=2, runs=1500, confidence=NEVER)
    assert not found.passed
    assert 2 < found.findings[0].bound <= 4


def test_a_missing_cap_is_caught(monkeypatch):
    without_cap(monkeypatch)
    found = audit(scenarios="flat-cap,values,weights,zones,sensitive", **QUICK)
    assert [each.scenario for each in found.findings if not each.violated] == []


def test_a_cap_that_is_read_off_the_data_is_caught(monkeypatch):
    def largest(rows, *_, **__):
        cap = int(rows._masses.max()) // tally.POINT
        return rows.sums(cap), Capping(cap)

    monkeypatch.setattr("dpgeo.publishing.survey.weigh", largest)
    assert not audit(scenarios="flat-auto", **QUICK).passed


def test_the_command_exits_with_1_on_a_violation_alone(cli, monkeypatch, home):
    arguments = ["audit", "--scenarios", "flat-cap", "--json", *(f"--{key}={value}" for key, value in QUICK.items())]
    sound = cli(*arguments)
    assert (sound.returncode, json.loads(sound.stdout)["passed"]) == (0, True)
    assert "No violation" in sound.stderr
    assert "Give more --runs" not in sound.stderr
    without_cap(monkeypatch)
    broken = cli(*arguments)
    assert (broken.returncode, json.loads(broken.stdout)["passed"]) == (1, False)
    assert "VIOLATION" in broken.stderr
    assert list(home.iterdir()) == []


def test_an_audit_that_could_not_have_failed_says_so():
    assert "Give more --runs" in audit(scenarios="flat", runs=20, confidence=NEVER).summary()


@pytest.mark.parametrize(
    ("option", "hint"),
    [("--scenarios=flta", "Choose from flat,"), ("--confidence=95", "such as 0.99"), ("--runs=3", "from 20")],
)
def test_bad_options_are_refused(cli, option, hint):
    done = cli("audit", option)
    assert done.returncode == 2
    assert hint in done.stderr
