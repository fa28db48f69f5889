"""Choosing whom to ask."""

import numpy as np
import pytest
from scipy import stats

import fastduel as fd
from fastduel import plugin
from fastduel.problems.instance import instance_of
from tests.helpers.problems import traced

ARMS = instance_of(fd.BradleyTerry(4), 1, 0).preferences


def chosen(reliability, **conditions):
    return fd.Instance(ARMS, reliability, arrivals="chosen", **conditions)


def test_a_told_policy_asks_the_most_information_for_its_cost():
    # w² is 1, 0.64, 0.64 and 0: an attacker is as useful as an honest evaluator.
    crowd = [1, 0.9, 0.1, 0.5]
    assert set(traced(chosen(crowd), 50, "bs-k:ask=best").evaluator) == {0}
    asked = traced(chosen(crowd, cost=[2, 1, 1, 0.01]), 300, "bs-k:ask=best").evaluator
    assert set(asked) == {1, 2}
    assert stats.binomtest(int((asked == 1).sum()), 300).pvalue > 1e-3


@pytest.mark.slow
@pytest.mark.compiled
@pytest.mark.parametrize("policy", ["bs-ts:ask=best", "bs-ts:ask=thompson", "dts-b:ask=best"])
@pytest.mark.parametrize(("cost", "best"), [([1, 1, 1, 1], 2), ([1, 1, 100, 1], 1)])
def test_a_learner_comes_to_ask_the_best_value(policy, cost, best):
    problem = chosen([0.55, 0.75, 0.99, 0.5], cost=cost)
    asked = [traced(problem, 4000, policy, replicate=r).evaluator[2000:] for r in range(10)]
    assert np.bincount(np.concatenate(asked)).argmax() == best


def test_an_agent_asks_as_the_simulator_does_and_after_loading(tmp_path):
    problem = chosen([0.9, 0.6, 0.8], cost=[3, 1, 2])
    agent = fd.Agent("bs-ts:ask=thompson,skip=false", 4, 3, cost=problem.cost)
    for row in fd.trace(problem, agent.policy, 90).to_pylist():
        if row["round"] == 50:
            agent.save(tmp_path / "agent")
            agent = fd.Agent.load(tmp_path / "agent")
        assert agent.ask() == row["evaluator"]
        agent.select(row["evaluator"])
        agent.observe(row["evaluator"], row["first"], row["second"], row["outcome"])


def test_an_agent_asks_among_those_present():
    told = {"ann": 1, "bo": 0.9, "cy": 0.6}
    agent = fd.Agent("bs-k:ask=best", 3, reliability=told, cost={"ann": 5})
    assert (agent.ask(), agent.ask(among=["cy", "ann"])) == ("bo", "ann")
    assert fd.Agent("dts", 3).ask(["newcomer"]) == "newcomer"
    with pytest.raises(ValueError, match="no evaluator to ask"):
        fd.Agent("dts", 3).ask()


def test_a_rule_may_bring_its_own_ask():
    def whom(estimates, state, t, rng):
        return t % 4 if plugin.cost(estimates, 1) == 7 else 0

    plugin.rule("turns", ask=whom)(lambda estimates, state, evaluator, t, rng: (0, 1))
    assert traced(chosen(1, cost=[1, 7, 1, 1]), 5, "turns").evaluator.tolist() == [1, 2, 3, 0, 1]
    assert len(set(traced(chosen([1, 1]), 30, "turns:ask=uniform").evaluator)) == 2
    with pytest.raises(ValueError, match=r"'turns'.*an evaluator who does not exist"):
        traced(chosen(1, cost=[1, 7]), 5, "turns")
    assert fd.Agent("turns", 3, 4).ask(among=[2]) == 2


def test_an_ask_that_cannot_work_is_named():
    with pytest.raises(ValueError, match=r"unknown ask 'best'.*uniform"):
        fd.Policy("dts:ask=best")
    with pytest.warns(UserWarning, match="has no effect"):
        fd.simulate(fd.BradleyTerry(3), "bs-k:ask=best", 3, 1)
