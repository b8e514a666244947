import shutil

import numpy as np
import pytest
from geopandas.testing import assert_geodataframe_equal

from dpgeo.measuring import WHOLE
from dpgeo.pooling import tasks
from dpgeo.pooling.faults import PoolError
from dpgeo.pooling.journal import Journal
from dpgeo.pooling.messages import parse
from dpgeo.private import shares
from dpgeo.release import Release
from tests import city
from tests.pooling.sites import Pool
from tests.pooling.test_misbehaviour import resign, stopped

TOWN = city.town(600, rider=np.arange(600) % 200)


@pytest.fixture
def pool(tmp_path):
    return Pool(tmp_path, TOWN, 2, method="flat")


def test_sites_that_stop_at_every_round_pay_once_and_draw_once_for_each_question(tmp_path, monkeypatch):
    pool, draws, draw = Pool(tmp_path, TOWN, 2, person="rider"), [], shares.laplace_share
    monkeypatch.setattr(shares, "laplace_share", lambda *given: draws.append(1) or draw(*given))
    turns = 0
    while not all(isinstance(each, Release) for each in [pool.step(name) for name in "ab"]):
        turns += 1
        assert turns < 50
    actions = [parse(each).facts.get("action") for each in pool.files().values()]
    assert turns > 3
    assert len(draws) == 2 * (actions.count("measure") + actions.count("nest"))
    assert pool.charges("a") == pool.charges("b") == [1]


def test_nested_answers_share_one_stock_of_noise_across_restarts(pool, monkeypatch):
    answers = []

    def nested(task, exact, account):
        nest = account.meter(exact.sums(1), account.epsilon).nest(np.arange(256)[::-1], WHOLE)
        whole = nest.ask(np.array([0]), np.array([256]))
        answers[:] = whole, nest.ask(np.arange(256), np.ones(256, int))
        raise PoolError("Enough.")

    monkeypatch.setattr(tasks.MapTask, "lead", nested)
    pool.advance(5)
    whole, cells = answers
    assert whole == cells.sum()
    noise = cells[::-1] - city.tallies(TOWN)[0][0].sums(1).values
    assert 1.5 < noise.std() < 8  # It is 4: two sites, each with all the noise for a person at both.


def test_a_finished_run_is_delivered_again_for_free_from_the_same_messages(tmp_path):
    pool = Pool(tmp_path, TOWN, 2, person="rider")
    first, sent = pool.run(), pool.files()
    for path in pool.folder.iterdir():
        path.unlink()
    again = pool.run({"b": {"source": pool.data["b"][::-1]}})
    assert_geodataframe_equal(again[1].cells, first[0].cells)
    assert pool.files() == sent
    assert pool.charges("b") == [1]


def test_changed_data_is_noticed_once_it_has_been_paid_for(pool):
    fewer = pool.data["b"][1:]
    pool.step("b", source=fewer)
    pool.advance(1)
    stopped(pool.site("b", source=fewer), "data has changed")
    assert not any(b"data has changed" in path.read_bytes() for path in pool.folder.iterdir())
    assert all(isinstance(each, Release) for each in pool.run())


def test_state_that_has_gone_or_been_put_back_is_noticed(pool):
    pool.advance(0)
    shutil.copy(pool.state("b"), pool.root / "backup")
    pool.advance(3)
    sent = pool.files()
    shutil.copy(pool.root / "backup", pool.state("b"))
    stopped(pool.site("b"), "has gone or is older", "--run")
    pool.state("b").unlink()
    stopped(pool.site("b"), "has gone or is older")
    pool.state("b").write_bytes(b"not a database" * 100)
    stopped(pool.site("b"), "cannot be used")
    assert pool.files() == sent


def test_a_question_that_changes_after_it_was_answered_gets_no_second_answer(pool):
    pool.advance(3)
    answer, arrays = pool.file(3, "b").read_bytes(), pool.message(2, "a").arrays
    pool.file(3, "b").unlink()
    resign(pool, 2, "a", arrays=arrays | {"groups": arrays["groups"][::-1]})
    stopped(pool.site("b"), "of a in round 2 has changed since b read it")
    assert not pool.file(3, "b").exists()
    pool.step("a")
    pool.step("b")
    assert pool.file(3, "b").read_bytes() == answer


def test_a_resumed_leader_that_would_ask_otherwise_stops(pool, monkeypatch):
    pool.advance(3)

    def otherwise(task, exact, account):
        account.meter(exact.sums(1), account.epsilon).measure(np.zeros(256, int), np.array([1]))

    monkeypatch.setattr(tasks.MapTask, "lead", otherwise)
    stopped(pool.site("a"), "asks otherwise")


def test_a_site_runs_once_at_a_time(pool):
    other = Journal(pool.state("a"))
    stopped(pool.site("a"), "already running")
    other.close()
