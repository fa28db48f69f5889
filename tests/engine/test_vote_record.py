"""A vote knows the round in which it was cast, whoever hears it."""

import numpy as np
import pytest

import fastduel as fd
from fastduel import plugin


def start(arms, evaluators):
    return np.zeros(1)


def select(estimates, state, evaluator, t, rng):
    return 0, 1


def add_round(estimates, state, evaluator, first, second, outcome, round):
    state[0] += round


@pytest.mark.parametrize(
    ("conditions", "last"), [({}, 10), ({"position_bias": 0.5}, 10), ({"delay": 3}, 7)]
)
def test_a_rule_hears_the_round_in_which_a_vote_was_cast(conditions, last):
    records = {"rounds": lambda estimates, state: state[0]}
    plugin.rule("adder", start=start, observe=add_round, records=records)(select)
    results = fd.simulate(fd.BradleyTerry(3, **conditions), "adder", 10, 1)
    assert results.curves["rounds"][-1].as_py() == sum(range(last + 1))


def test_an_estimator_hears_a_votes_place_in_an_agents_log():
    @plugin.estimator("dated")
    def update(estimates, state, evaluator, first, second, outcome, round):
        plugin.set_pair(estimates, first, second, round / 10, 1.0, 1.0)

    agent = fd.Agent("ucb:estimator=dated", 3, 1)
    for evaluator in (0, 0, "a newcomer, who makes it recount"):
        agent.observe(evaluator, 0, 1, 1)
    assert agent.preferences[0, 1] == pytest.approx(0.3)


def test_a_python_class_may_name_the_round():
    heard = []

    @plugin.policy_class("listener")
    class Listener:
        def __init__(self, arms, evaluators, rng):
            pass

        def select(self, evaluator):
            return 0, 1

        def observe(self, evaluator, first, second, outcome, round):
            heard.append(round)

    fd.simulate(fd.BradleyTerry(3, delay=2), "listener", 5, 1)
    assert heard[-3:] == [1, 2, 3]


def test_another_name_after_the_outcome_is_refused():
    def observe(estimates, state, evaluator, first, second, outcome, t):
        pass

    with pytest.raises(ValueError, match=r"outcome\), and may then name round"):
        plugin.rule("other", observe=observe)(select)


@pytest.mark.filterwarnings("ignore:this crowd")
@pytest.mark.parametrize("is_right", [True, False])
def test_an_answer_is_judged_by_the_arms_of_the_round_in_which_it_stopped(is_right):
    matrix = np.array([[0.5, 0.99], [0.01, 0.5]])
    phases = {1: fd.Instance(matrix, 1 if is_right else 0), 300: fd.Instance(matrix.T, 1)}
    curves = fd.simulate(fd.Phases(phases), "bs-find", 400, 5, checkpoints=[400]).curves
    assert max(curves["stopped_at"].to_pylist()) < 300
    assert set(curves["wrong_answer"].to_pylist()) == {0 if is_right else 1}
