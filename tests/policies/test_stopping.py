"""Policies that stop: their columns, summaries, plots and agents."""

import numpy as np
import pytest
from scipy import special, stats

import fastduel as fd
from fastduel import plugin
from fastduel.estimators.scoring.posterior import LOG_ODDS, VARIANCE
from fastduel.kernels.pairs import as_matrix
from tests.helpers.problems import LADDER

STOPPING = ("knockout", "borda-elimination", "active-ranking", "bs-find")
# Arm 0 beats all narrowly, and arm 1 has the best Borda score by 0.1.
SPLIT = [[0.5, 0.6, 0.6], [0.4, 0.5, 1.0], [0.4, 0.0, 0.5]]


def register_stop_after(goal="best"):
    """It stops after a number of votes that is uniform from 1 to 10, and ranks by index."""

    def start(arms, evaluators, rng, epsilon=0.0, k=1):
        return np.zeros(1), 1.0 * rng.integers(1, 11)

    def observe(estimates, state, evaluator, first, second, outcome):
        state[0][0] += 1

    def recommend(estimates, state, merit):
        merit[:] = -np.arange(len(merit))

    def stop(estimates, state, t):
        return state[0][0] >= state[1]

    @plugin.rule("hasty", start=start, observe=observe, recommend=recommend, stop=stop, goal=goal)
    def select(estimates, state, evaluator, t, rng):
        return 1, 2


def test_summaries_count_unfinished_runs_as_unfinished(tmp_path):
    register_stop_after()
    results = fd.simulate(fd.Instance(SPLIT, 1), ["hasty", "uniform"], 7, 60)
    curves = results.curves.to_pandas().query("policy == 'hasty'")
    assert (curves.stopped_at.isna() == (curves.stopped == 0)).all()
    assert not (curves.stopped_at > curves["round"]).any()
    times = np.sort(curves.query("round == 7").stopped_at)
    results.save(tmp_path)
    hasty, plain = fd.load(tmp_path).summary().to_pylist()
    assert 0.5 < hasty["stopped"] == np.isfinite(times).mean() < 0.95
    assert (hasty["stopped_at_q25"], hasty["stopped_at_median"]) == (times[14], times[29])
    assert hasty["stopped_at_q95"] is None and hasty["stopped_at"] is None
    assert hasty["wrong_answer"] == 1
    assert plain["stopped"] is plain["stopped_at_median"] is plain["wrong_answer"] is None
    assert "unfinished" in repr(results)
    (panel,) = results.plot_stopping().axes
    assert panel.lines[0].get_xydata().tolist() == [[times[29], 1]]


@pytest.mark.parametrize(
    ("goal", "cases"),
    [
        ("unbeaten", {"012:epsilon=0": 0, "102:epsilon=0.09": 1, "102:epsilon=0.1": 0}),
        ("borda", {"012:epsilon=0.09": 1, "012:epsilon=0.1": 0, "012:k=2": 0, "120:k=2": 1}),
    ],
)
def test_an_answer_is_judged_by_its_goal(goal, cases):
    register_stop_after(goal)
    for case, wrong in cases.items():
        order = [int(arm) for arm in case[:3]]
        results = fd.simulate(
            fd.Instance(np.array(SPLIT)[order][:, order], 1), f"hasty{case[3:]}", 20, 1
        )
        assert results.summary()["wrong_answer"][0].as_py() == wrong, case


def test_a_stopped_policy_plays_its_answer_and_counts_only_heard_votes():
    register_stop_after()
    problem = fd.Instance(SPLIT, 1, abstain_rate=0.5, delay=3)
    (last,) = fd.simulate(problem, "hasty", 90, 1, checkpoints=1).curves.to_pylist()
    rounds = fd.trace(problem, "hasty", 90).to_pandas()
    assert (rounds.heard_at <= last["stopped_at"]).sum() == last["votes_to_stop"]
    assert ((rounds["second"] == 0) == (rounds["round"] > last["stopped_at"])).all()


def test_only_results_with_a_stopping_policy_have_its_columns():
    results = fd.simulate(LADDER, "uniform", 5, 1)
    assert "stopped_at" not in results.curves.column_names
    with pytest.raises(ValueError, match="add one such as bs-find"):
        results.plot_stopping()


@pytest.mark.compiled
def test_stopping_policies_are_seldom_wrong_in_a_sweep(tmp_path):
    problem = {"reliability": "beta(2,1,min_mean=0.55)"}
    spec = {"policies": STOPPING, "horizon": 10**9, "replicates": 100, "problem": problem}
    results = fd.sweep(spec | {"options": {"epsilon": [0.05, 0.1]}}, tmp_path)
    summary = results.summary().to_pandas()
    assert (summary.stopped == 1).all() and (summary.wrong_answer < 0.05).all()
    medians = summary.pivot(index="policy", columns="epsilon", values="votes_to_stop_median")
    assert (medians[0.1] <= medians[0.05]).all() and medians[0.05].idxmin() == "bs-find"
    assert len(results.plot_stopping().legends[0].get_texts()) == 8


@pytest.mark.slow
@pytest.mark.compiled
def test_a_full_ranking_meets_its_delta_in_a_careless_crowd_only_with_the_default_kappa():
    problem = fd.BradleyTerry(reliability="beta(2,1,min_mean=0.55)")
    policies = ["active-ranking:k=all", "active-ranking:k=all,kappa=1"]
    summary = fd.simulate(problem, policies, 10**9, 200, checkpoints=1).summary()
    default, authors = summary["wrong_answer"].to_pylist()
    assert default <= 0.05 < authors


def vote_until_done(agent, rng, strength):
    while not agent.done:
        first, second = agent.select("ann")
        chance = special.expit(strength[first] - strength[second])
        agent.observe("ann", first, second, int(rng.random() < chance))


@pytest.mark.compiled
@pytest.mark.parametrize("policy", [*STOPPING, "active-ranking:k=all"])
def test_an_agent_answers_and_takes_the_question_up_again_for_a_new_arm(policy, tmp_path):
    strength, rng = {"b": 1, "c": -1, "a": 3, "top": 6}, np.random.default_rng(0)
    agent = fd.Agent(policy, ["b", "c", "a"])
    assert (agent.done, agent.answer) == (False, None)
    vote_until_done(agent, rng, strength)
    agent.save(tmp_path / "agent")
    agent = fd.Agent.load(tmp_path / "agent")
    assert agent.answer == (["a", "b", "c"] if "all" in policy else "a")
    assert agent.select("ann") == ("a", "a")
    agent.add_arm("top")
    assert not agent.done
    vote_until_done(agent, rng, strength)
    assert agent.answer == (["top", "a", "b", "c"] if "all" in policy else "top")


@pytest.mark.compiled
def test_bs_find_stops_at_the_first_refit_where_its_formula_holds():
    agent, rng, risks = fd.Agent("bs-find", 5, 3), np.random.default_rng(1), []
    while not agent.done:
        first, second = agent.select(evaluator := int(rng.integers(3)))
        assert first != second
        agent.observe(
            evaluator, first, second, int(rng.random() < LADDER.preferences[first, second])
        )
        posterior = agent._state.estimator.posterior
        leader, z = posterior.merit[:5].argmax(), posterior.crowd[0]["sign_evidence"]
        x = np.delete(as_matrix(posterior.pairs[LOG_ODDS], 5, -1)[leader], leader)
        variance = np.delete(as_matrix(posterior.pairs[VARIANCE], 5)[leader], leader)
        risks.append(stats.norm.sf((x + 0.2) / np.sqrt(variance)).sum() + stats.norm.sf(z))
    assert risks[-1] < 0.05 <= min(risks[:-1])


@pytest.mark.compiled
def test_one_trusted_evaluator_saves_bs_find_from_a_hostile_crowd():
    problem = fd.Instance(LADDER.preferences, [0.9, 0.1, 0.1, 0.1])
    with pytest.warns(UserWarning, match="no better than chance"):
        results = fd.simulate(problem, ["bs-find", "bs-find:trusted=0"], 10**6, 200)
    misled, saved = results.summary()["wrong_answer"].to_pylist()
    assert misled > 0.9 and saved < 0.05


def test_as_asked_gives_a_users_rule_its_own_order_and_nothing_unasked():
    def observe(estimates, state, evaluator, first, second, outcome):
        state[first, second] += outcome

    @plugin.rule("seats", start=lambda k, m: np.zeros((k, k)), observe=observe, as_asked=True)
    def select(estimates, state, evaluator, t, rng):
        return 2, plugin.argmax(rng, np.array([0.0, 1.0])) * plugin.choice(
            rng, np.array([0.0, 3.0])
        )

    agent = fd.Agent("seats", 3, 1)
    for _ in range(9):
        first, second = agent.select(0)
        agent.observe(0, first, second, int(first == 2))
    agent.observe(0, 2, 1, 1)
    assert agent._state.rule.state.tolist() == [[0, 0, 0], [0, 0, 0], [0, 9, 0]]
