"""What the messages of a real run show. False alarms are under one in a billion."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from dpgeo.pooling.journal import Journal
from dpgeo.pooling.masks import Masks, new_secret, public_half
from dpgeo.private.shares import SharedLaplace
from tests import city
from tests.pooling.sites import Pool
from tests.private.test_noise import gap, limit

TOWN = city.town(600, rider=np.arange(600) % 200)
FINE = {"cell": 8, "method": "flat", "epsilon": 0.1}
CELLS, ANSWER = 40_000, 3


def uniform(words):
    """Every byte, and the whole word, has the law of a fair draw."""
    gaps = [gap(each.astype(int), lambda v: (v + 1) / 256) for each in words.view(np.uint8).reshape(-1, 8).T]
    return max(*gaps, gap(words / 2.0**64 * 2**40, lambda v: v / 2**40)) < limit(len(words))


def follows(noise, scale):
    return gap(noise, stats.dlaplace(1 / scale).cdf) < limit(len(noise))


def exact(pool, name):
    (tally,), _ = city.tallies(pool.data[name], cell=FINE["cell"])
    return tally.sums(1).values


def test_colluders_see_uniform_messages_and_a_total_with_the_full_noise(tmp_path):
    """Sites a and c of four collude. They use their secrets to take their masks off all that b and d sent."""
    pool = Pool(tmp_path, TOWN, 4, colluders=2, sites_per_person=1, **FINE)
    pool.advance(ANSWER)
    sent = {name: pool.message(ANSWER, name).arrays["masked"] for name in pool.names}
    assert len(sent["b"]) == CELLS
    assert all(uniform(each) for each in sent.values())
    left = {name: sent[name].copy() for name in "bd"}
    for colluder in "ac":
        journal = Journal(pool.state(colluder))
        for name in left:
            masks = Masks(colluder, journal.get("secret key"), {name: pool.message(0, name).facts["key"]})
            left[name] += masks.hide(np.zeros(CELLS, np.int64), pool.message(ANSWER, name).transcript)
        journal.close()
    assert uniform(left["b"])
    assert uniform(left["d"])
    total = left["b"] + left["d"]
    assert not uniform(total)
    noise = total.view(np.int64) - exact(pool, "b") - exact(pool, "d")
    assert [follows(noise, scale) for scale in (7, 10, 13)] == [False, True, False]


def test_a_person_at_three_sites_gets_three_times_the_noise(tmp_path):
    pool = Pool(tmp_path, TOWN, 3, colluders=0, **FINE)
    pool.advance(ANSWER)
    total = sum(pool.message(ANSWER, name).arrays["masked"] for name in pool.names).view(np.int64)
    noise = total - sum(exact(pool, name) for name in pool.names)
    assert [follows(noise, scale) for scale in (21, 30, 39)] == [False, True, False]


def test_the_histograms_too_are_paid_for_at_every_site_that_a_person_may_be_at(tmp_path, monkeypatch):
    laws, share = {}, SharedLaplace.share

    def noted(law, shares):
        laws.setdefault(law.add_up.__self__.site, {})[id(law)] = law
        return share(law, shares)

    monkeypatch.setattr(SharedLaplace, "share", noted)
    Pool(tmp_path, TOWN, 3, person="rider", sites_per_person=2).run()
    for name in "abc":
        assert len(laws[name]) >= 3
        assert sum(each.law.epsilon for each in laws[name].values()) == Fraction(1, 2)


def test_a_second_run_of_a_plan_has_new_masks_and_a_new_charge(tmp_path):
    pool = Pool(tmp_path, TOWN, 2, **FINE | {"cell": 32})
    for run in ("1", "june"):
        pool.advance(ANSWER, run=run, budget=1)
    first, second = (pool.message(ANSWER, "b", run).arrays["masked"] for run in ("1", "june"))
    assert uniform(first - second)
    assert sum(pool.charges("b")) == pytest.approx(Fraction(2, 10))


def test_masks_cancel_only_between_sites_that_saw_the_same_transcript():
    secrets, zeros = {"a": new_secret(), "b": new_secret()}, np.zeros(5000, np.int64)
    a, b = (Masks(own, secrets[own], {other: public_half(secrets[other])}) for own, other in ("ab", "ba"))
    assert not (a.hide(zeros, "00") + b.hide(zeros, "00")).any()
    assert uniform(a.hide(zeros, "00") + b.hide(zeros, "01"))


def test_secrets_are_private_and_are_forgotten_at_the_end(tmp_path):
    pool = Pool(tmp_path, TOWN, 2, method="flat")
    pool.advance(1)
    journal = Journal(pool.state("a"))
    secret = journal.get("secret key")
    journal.close()
    assert secret in pool.state("a").read_bytes()
    pool.run()
    for path in (*pool.state("a").parent.iterdir(), tmp_path / "a.key"):
        assert path.stat().st_mode & 0o777 == 0o600
        assert secret not in path.read_bytes()
    assert not any(secret in each or secret.hex().encode() in each for each in pool.files().values())
