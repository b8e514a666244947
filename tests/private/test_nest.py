import numpy as np
import pytest

from dpgeo.private.nest import ExactNest

SIZE = 12


def nest(sums=None, draws=None):
    zeros = np.zeros(SIZE, np.int64)
    return ExactNest(zeros if sums is None else sums, zeros if draws is None else draws, lambda noisy: noisy)


def ask(asked, starts, draws):
    return asked.ask(np.array(starts), np.array(draws))


def questions(rng):
    """A random sequence of questions that keeps the rules."""
    groups = [(0, SIZE, SIZE)]
    for _ in range(4):
        parts = []
        for start, end, draws in groups:
            number = rng.integers(min(end - start, draws, 3)) + 1
            edges = [start, *sorted(rng.choice(np.arange(start + 1, end), number - 1, replace=False)), end]
            dealt = 1 + rng.multinomial(draws - number, np.ones(number + 1) / (number + 1))[:-1]
            parts += zip(edges[:-1], edges[1:], dealt, strict=True)
        groups = parts
        yield [start for start, _, _ in groups], [draws for _, _, draws in groups]


def test_an_answer_is_the_exact_sum_plus_that_many_draws():
    asked = nest(np.arange(SIZE), np.full(SIZE, 1000))
    assert ask(asked, [0], [12]).tolist() == [12_066]
    assert ask(asked, [0, 3], [2, 7]).tolist() == [2003, 7063]
    assert ask(asked, [0, 1, 3, 11], [1, 1, 4, 1]).tolist() == [1000, 1003, 4052, 1011]


@pytest.mark.parametrize("seed", range(50))
def test_moving_one_draw_by_one_hides_a_point_from_every_answer(seed):
    rng = np.random.default_rng(seed)
    plan, (sums, draws), single = list(questions(rng)), rng.integers(-99, 99, (2, SIZE)), np.eye(SIZE, dtype=int)

    def answers(sums, draws):
        asked = nest(sums, draws)
        return np.concatenate([ask(asked, *question) for question in plan]).tolist()

    moved = [answers(sums, draws + one) for one in single]
    assert all(answers(sums + point, draws) in moved for point in single)


@pytest.mark.parametrize(
    ("starts", "draws", "message"),
    [
        ([0], [1], "only cut"),
        ([0, 5], [1, 1], "only cut"),
        ([4], [1], "only cut"),
        ([-1, 0, 4], [1, 1, 1], "only cut"),
        ([0, 4, 4], [1, 1, 1], "only cut"),
        ([0, 4, 12], [1, 1, 1], "only cut"),
        ([0, 6, 4], [1, 1, 1], "only cut"),
        ([0, 4], [0, 1], "at least one"),
        ([0, 4], [1], "at least one"),
        ([0, 1, 2, 4], [2**63 - 1, 2**63 - 1, 3, 1], "at least one"),
        ([0, 4], [3, 1], "more draws"),
        ([0, 1, 2, 4], [1, 1, 1, 1], "more draws"),
    ],
)
def test_a_question_that_would_cost_more_is_refused(starts, draws, message):
    asked = nest()
    ask(asked, [0, 4], [2, 6])
    with pytest.raises(ValueError, match=message):
        ask(asked, starts, draws)


def test_a_question_cannot_be_altered_once_it_is_answered():
    asked, starts, draws = nest(), np.array([0, 4]), np.array([1, 1])
    asked.ask(starts, draws)
    draws[:] = 6
    with pytest.raises(ValueError, match="more draws"):
        asked.ask(starts, draws)
