"""A run with a budget against the same run without one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastduel as fd
from tests.helpers.problems import CYCLE, LADDER, WILD, traced
from tests.helpers.sweeps import rows


@pytest.mark.parametrize("policy", ["uniform", "dts", "dts:skip=false", "bs-k:ask=best"])
@pytest.mark.parametrize("budget", [0, 3, 50.5, 120])
def test_duels_are_those_of_a_free_run_up_to_the_first_that_is_too_dear(policy, budget):
    free, limited = (traced(WILD, 200, policy, budget=most) for most in (None, budget))
    prices = np.where(free["first"] != free["second"], 2**free.evaluator, 0)
    spent = prices.cumsum()
    kept = int(((spent <= budget) & (spent - prices < budget)).sum())
    assert kept < 200
    assert limited[:kept].equals(free[:kept].astype(limited.dtypes))
    assert (limited["first"] == limited["second"])[kept:].all()
    curves = fd.simulate(WILD, policy, 200, 1, checkpoints=200, budget=budget).curves
    assert_array_equal(curves["cumulative_cost"], np.minimum(spent, prices[:kept].sum()))


@pytest.mark.parametrize("policy", ["uniform", "dts", "dts:half_life=20", "bs-find"])
def test_the_arm_played_follows_the_recommendation_as_late_votes_come_in(policy):
    problem = fd.BradleyTerry(5, 3, delay="geometric(40)", budget=25)
    results = fd.simulate(problem, policy, 400, 4, checkpoints=400, metrics="recommended_gap")
    changes = 0
    for replicate, own in results.curves.to_pandas().groupby("replicate"):
        rounds = traced(problem, 400, policy, replicate=replicate)
        gaps = results.instance(replicate).gaps()[rounds[["first", "second"]]].mean(axis=1)
        assert_allclose(own.cumulative_average_regret, gaps.cumsum())
        spent = rounds["round"][rounds["first"] != rounds["second"]].max()
        changes += rounds["first"][spent:].nunique() > 1
        # The mean gap of arms that tie in merit is no arm's own.
        advised = own.recommended_gap.to_numpy()[spent - 1 :]
        is_sole = np.isin(advised[:-1], results.instance(replicate).gaps())
        follows = gaps[spent:] == advised[:-1]
        if "half_life" in policy:  # a fading comes between a checkpoint and the next round
            follows |= gaps[spent:] == advised[1:]
        assert follows[is_sole].all()
    assert changes


def test_a_budget_buys_what_it_should_despite_rounding():
    for price, budget, votes in ((0.1, 0.3, 3), (0.1, 1, 10), (0.7, 2.09, 2), (0, 1, 20)):
        problem = fd.Instance(CYCLE, 1, cost=price)
        last = fd.simulate(problem, "uniform", 20, 1, budget=budget, metrics="votes").curves[-1:]
        assert last["votes"][0].as_py() == votes
        assert last["cumulative_cost"][0].as_py() <= budget


def test_with_no_money_no_arm_is_preferred():
    curves = fd.simulate(LADDER, "uniform", 1, 500, budget=0).curves
    counts = np.unique(curves["cumulative_weak_regret"], return_counts=True)[1]
    assert len(counts) == 5
    assert stats.chisquare(counts).pvalue > 1e-3


def test_a_policy_stops_only_on_votes_that_it_could_pay_for():
    problem = fd.Instance([[0.5, 1], [0, 0.5]], 1, delay="batch(500)")
    poor, rich = (
        fd.simulate(
            problem, "knockout", 10**12, 1, checkpoints=1, budget=budget
        ).curves.to_pylist()[0]
        for budget in (2, 400)
    )
    assert (poor["stopped"], poor["wrong_answer"]) == (0, None)
    assert (rich["stopped_at"], rich["wrong_answer"], rich["cumulative_cost"]) == (500, 0, 400)


def test_a_python_class_keeps_to_a_budget():
    class Stubborn:
        def __init__(self, arms, evaluators, rng):
            pass

        def select(self, evaluator):
            return 0, 1

        def observe(self, evaluator, first, second, outcome):
            pass

        def recommend(self):
            return 2

    assert traced(LADDER, 5, fd.Policy(Stubborn), budget=2)["second"].tolist() == [1, 1, 2, 2, 2]


def test_a_budget_is_a_flag_and_an_axis_and_is_saved(cli, tmp_path):
    problem = fd.BradleyTerry(3)
    wanted = fd.simulate(problem, "ucb", 30, 2, budget=10)
    command = ["run", "--policy", "ucb", "--horizon", 30, "--replicates", 2, "--arms", 3]
    assert cli(*command, "--budget", 10, "--out", tmp_path / "run")[1] == f"{wanted}\n"
    assert fd.load(tmp_path / "run").problem.budget == 10
    spec = {"policies": ["ucb"], "horizon": 30, "replicates": 2}
    places = (
        {"budget": [10, 20], "problem": {"arms": 3}},
        {"budget": [10, 20], "problem": problem},
        {"problem": {"arms": 3, "budget": [10, 20]}},
    )
    for number, place in enumerate(places):
        results = fd.sweep(spec | place, tmp_path / f"{number}")
        curves = results.filter(budget=10).curves
        assert curves.select(wanted.curves.column_names).equals(wanted.curves)
        assert results.summary()["cumulative_cost"].to_pylist() == [10, 20]
    assert rows(fd.sweep(spec | places[0], tmp_path / "2")) == rows(results)


def test_a_sweep_without_a_budget_can_gain_one_as_an_axis(tmp_path):
    spec = {"policies": ["ucb"], "horizon": 30, "replicates": 2}
    free = fd.sweep(spec, tmp_path).curves
    results = fd.sweep(spec | {"budget": [10, "none"]}, tmp_path)
    assert results.filter(budget=None).curves.select(free.column_names).equals(free)
    assert results.filter(budget=10).summary()["cumulative_cost"].to_pylist() == [10]


def test_a_budget_reaches_every_kind_of_problem():
    family = [fd.Generated(lambda rng: CYCLE), fd.BradleyTerry(3, change_at=4, reliability_after=1)]
    summary = fd.simulate(fd.Instances(family), "uniform", 20, 4, budget=7).summary()
    assert summary["cumulative_cost"].to_pylist() == [7]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: fd.simulate(LADDER, "ucb", budget=-1), "budget must be"),
        (lambda: fd.simulate(LADDER, "ucb", budget=np.nan), "budget must be"),
        (lambda: fd.Phases({1: LADDER, 9: {"budget": 5}}), "whole run"),
        (lambda: fd.plan_sweep({"policies": "ucb", "budget": 1, "problem": {"budget": 2}}), "both"),
    ],
)
def test_bad_budgets_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()
