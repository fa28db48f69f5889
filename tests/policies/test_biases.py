"""Favourites and tastes in bs-ts, bs-find and the agent."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastduel as fd
from fastduel.estimators.priors import pull_prior
from fastduel.estimators.scoring.crowd import WORTH
from fastduel.kernels.gaussian import exponential
from fastduel.storage.agent_file import read_agent, write_agent
from tests.helpers import naive_scores

HONEST = "beta(2,1,min_mean=0.55)"
SCORES = np.linspace(1, -1, 5)
MATRIX = 1 / (1 + np.exp(SCORES - SCORES[:, None]))


def uniform_votes(problem, count):
    columns = fd.trace(problem, "uniform", count).to_pydict()
    names = ("evaluator", "first", "second", "outcome")
    rows = zip(*(columns[name] for name in names), strict=True)
    return [row for row in rows if row[1] != row[2]]


def agent_after(votes, evaluators, policy="bs-ts", arms="abcde"):
    agent = fd.Agent(policy, list(arms), evaluators)
    for vote in votes:
        agent.observe(*vote)
    return agent


def with_a_fan(bias, evaluators=6):
    biases = [bias] + [0] * (evaluators - 1)
    return fd.Instance(MATRIX, [0.95] * evaluators, favourite_bias=biases, favourites=3)


@pytest.mark.parametrize(
    ("problem", "trusted", "policy", "risk", "learnt"),
    [
        (with_a_fan(0.9, 4), [], "bs-ts", 0.5, "fan"),
        (fd.Instance(MATRIX, [1] * 6, taste_variance=4), [], "bs-ts", 0.5, "own"),
        (fd.Instance(MATRIX, [0.9] * 3, taste_variance=[0, 1, 1]), [0], "bs-find", 0.025, "shared"),
    ],
)
def test_the_biases_match_the_formulas_after_every_vote(problem, trusted, policy, risk, learnt):
    count = problem.evaluators
    agent = fd.Agent(f"{policy}:ask=thompson", 5, count, trusted=trusted)
    slow = naive_scores.Posterior(5, count, trusted, risk)
    for vote in uniform_votes(problem, 700):
        agent.observe(*vote)
        slow.observe(*vote)
        assert_allclose(agent.preferences, 0.5 + slow.q / 2, atol=1e-4)
    estimator = agent._state.estimator
    keys, beliefs, crowd = (
        estimator.records.keys,
        estimator.records.in_use,
        estimator.posterior.crowd,
    )
    assert_allclose(beliefs["chance"], slow.fans.chance[keys.group, keys.pair], atol=1e-3)
    assert_allclose(agent.reliability, 0.5 + slow.w / 2, atol=1e-4)
    assert crowd["own_taste"] == pytest.approx(slow.tastes.own, rel=1e-3)
    assert crowd["shared_taste"] == pytest.approx(slow.tastes.shared, rel=1e-3)
    slow.refit()
    agent._state.policy.estimator_code.refit_now(estimator)
    agent.ask()
    assert_allclose(estimator.posterior.evaluators[WORTH, :count], slow.worth(), atol=1e-3)
    shown = {"fan": slow.fans.pull.max(), "own": slow.tastes.own, "shared": slow.tastes.shared}
    assert shown[learnt] > 0.1


def test_the_exponential_is_close_where_it_matters_and_never_rises():
    x = np.linspace(0, -1000, 1600)
    found = np.concatenate([exponential(part) for part in x.reshape(-1, 16)])
    assert_allclose(found[x > -20], np.exp(x[x > -20]), rtol=1e-5)
    assert np.all(np.diff(found) <= 0) and 0 < found[-1] < 1e-100


def test_the_three_pulls_keep_the_mean_of_the_prior_that_fit_uses():
    pulls, chances = pull_prior(3)
    assert chances.sum() == pytest.approx(1) and pulls @ chances == pytest.approx(0.3 + 0.7 * 0.6)


@pytest.mark.parametrize("bias", [0, 0.6, 1])
def test_the_agent_and_fit_agree_on_a_log(bias):
    agent = agent_after(uniform_votes(with_a_fan(bias), 3000), 6)
    board, fit = agent.leaderboard(), fd.fit(agent.votes)
    favours = ["d" if bias else None] + [None] * 5
    assert board.evaluators["favours"].to_pylist() == favours
    assert fit.evaluators.sort_by("evaluator")["favours"].to_pylist() == favours
    assert board.arms["arm"].to_pylist() == fit.arms["arm"].to_pylist() == list("abcde")
    assert_allclose(agent.preferences, MATRIX, atol=0.08)


@pytest.mark.parametrize("place", ["first", "last"])
@pytest.mark.parametrize("rivals", [[0], [0, 1, 2, 4]])
def test_a_fan_with_most_of_the_votes_does_not_capture_the_agent(place, rivals):
    honest = uniform_votes(fd.Instance(MATRIX, [0.9] * 8), 800)
    fan = [(8, 3, rivals[n % len(rivals)], 1) for n in range(1500)]
    board = agent_after(fan + honest if place == "first" else honest + fan, 9).leaderboard()
    assert board.arms["arm"][0].as_py() == "a"
    assert board.evaluators["favours"][:8].null_count == 8
    if len(rivals) > 1:  # on one pair, an attacker would vote much the same
        assert board.evaluators["favours"][8].as_py() == "d"


def test_a_lone_judge_is_never_called_a_fan_and_their_votes_keep_counting():
    agent = agent_after(uniform_votes(with_a_fan(1, evaluators=1), 1500), 3)
    board = agent.leaderboard()
    assert board.evaluators["favours"].null_count == 3
    assert board.arms["arm"][0].as_py() == "d" and board.arms["chance_best"][0].as_py() > 0.5
    assert not agent._state.estimator.records.in_use["square"].any()


def test_a_trusted_evaluator_has_no_favourite():
    agent = agent_after(uniform_votes(with_a_fan(1), 2000), 6, "bs-ts:trusted=0")
    board = agent.leaderboard()
    assert board.evaluators["favours"][0].as_py() is None and board.arms["arm"][0].as_py() == "d"


def test_a_saved_agent_keeps_its_fans_through_growth_and_fading(tmp_path):
    votes = uniform_votes(with_a_fan(1), 1500)
    agent = agent_after(votes[:600], 6, "bs-ts:half_life=500")
    agent.save(tmp_path / "agent")
    loaded = fd.Agent.load(tmp_path / "agent")
    loaded.select("newcomer")
    for vote in votes[600:]:
        agent.observe(*vote)
        loaded.observe(*vote)
    assert_allclose(loaded.preferences, agent.preferences, atol=1e-12)
    assert loaded.leaderboard().evaluators["favours"][0].as_py() == "d"


@pytest.mark.parametrize(("stored", "kept"), [(0, "a"), (3, None)])
def test_an_older_agent_withdraws_an_answer_that_the_new_model_rejects(stored, kept, tmp_path):
    agent_after(uniform_votes(with_a_fan(0), 1500), 6, "bs-find").save(tmp_path / "agent")
    header, arrays = read_agent(tmp_path / "agent")
    arrays = {name: arrays[name] for name in arrays if not name.startswith("estimator.")}
    arrays["rule.verdict.order"] = np.roll(np.arange(5), -stored)
    write_agent(tmp_path / "agent", header, arrays, overwrite=True)
    assert fd.Agent.load(tmp_path / "agent").answer == kept


@pytest.mark.compiled
def test_bs_ts_finds_the_best_arm_among_fans():
    problem = fd.BradleyTerry(reliability=HONEST, favourite_bias=0.9)
    (row,) = fd.simulate(problem, "bs-ts", replicates=200).summary().to_pylist()
    assert row["recommended_is_best"] > 0.85 and row["cumulative_average_regret"] < 400


@pytest.mark.compiled
def test_bs_ts_does_not_settle_on_a_partial_judges_word():
    crowd = {"reliability": [0.9, 0.9], "cost": [20, 1], "taste_variance": [0, 1]}
    problem = fd.BradleyTerry(arrivals="chosen", **crowd)
    results = fd.simulate(problem, "bs-ts:trusted=0,ask=thompson", replicates=200)
    assert results.summary()["recommended_is_best"][0].as_py() > 0.8


@pytest.mark.compiled
def test_a_cheap_judge_saves_money_if_fair_and_does_no_harm_if_not():
    def wrong_and_cost(**crowd):
        problem = fd.BradleyTerry(arrivals="chosen", **crowd)
        policy = "bs-find:trusted=0,ask=thompson"
        curves = fd.simulate(
            problem, policy, 10**6, 300, checkpoints=1, metrics=["cumulative_cost"]
        ).curves
        return curves["wrong_answer"].to_numpy().mean(), np.median(curves["cumulative_cost"])

    _, alone = wrong_and_cost(reliability=[0.9], cost=20)
    both = {"reliability": [0.9, 0.9], "cost": [20, 1]}
    wrong, cost = wrong_and_cost(**both, taste_variance=[0, 1])
    assert wrong < 0.07 and cost < 1.15 * alone
    assert wrong_and_cost(**both)[1] < 0.8 * alone
