"""What every policy must do."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastduel as fd
from fastduel.policies.catalogue import POLICIES
from fastduel.problems.instance import instance_of
from tests.helpers.problems import EVERYTHING, WILD
from tests.helpers.rounds import rounds_of

pytestmark = pytest.mark.parametrize("policy", list(POLICIES))

LONG_MATCHES = ("mbtw", "knockout")
SURE = np.triu(np.ones((4, 4)), 1)
ODD_PROBLEMS = [
    fd.BradleyTerry(2, 1),
    fd.BradleyTerry(3, reliability=0.5),
    fd.BradleyTerry(3, reliability=0.0),
    fd.Instance(np.full((3, 3), 0.5), 0.9),
    fd.Instance(SURE, 1.0),
    fd.BradleyTerry(12, 2),  # the horizon ends before the warm-up does
]
ODD_FEATURES = [
    fd.Linear(2, 1, evaluators=1),
    fd.Linear(3, reliability=0.5),
    fd.Linear(3, reliability=0.0, fresh=False),
    fd.Linear(features=np.ones((3, 2)), theta=[1, 1], reliability=0.9),
    fd.Linear(features=np.eye(4), theta=[3000, 2000, 1000, 0], reliability=1.0),
    fd.Linear(3, 50, evaluators=2),  # the horizon ends before each feature has a vote
]
WILD_FEATURES = fd.Phases(
    {
        1: fd.Linear(4, 2, fresh=False),
        21: {"tie_rate": 0.5, "delay": 7},
        41: fd.Linear(4, 2),
        51: {"delay": "batch(8)"},
    },
    **EVERYTHING,
)


def has_features(policy):
    return fd.Policy(policy).estimator_code.needs_features


def four_arms(policy, fresh=False, **conditions):
    """Return a problem of the kind that the policy needs."""
    if has_features(policy):
        return fd.Linear(4, 2, fresh=fresh, **conditions)
    return fd.BradleyTerry(4, **conditions)


def is_finite(curves):
    """Leave out the columns that are null until a policy stops."""
    names = set(curves.column_names[1:]) - {"stopped_at", "votes_to_stop", "wrong_answer"}
    return len(curves) > 0 and all(np.isfinite(curves[name]).all() for name in names)


def with_options(policy, **options):
    """Set those of the options that the policy has."""
    return fd.Policy(policy, **{k: v for k, v in options.items() if k in fd.Policy(policy).options})


@pytest.mark.filterwarnings("ignore:this crowd")
def test_odd_problems_give_finite_results(policy):
    problems = ODD_FEATURES if has_features(policy) else ODD_PROBLEMS
    curves = fd.simulate(fd.Instances(problems), policy, 40, len(problems)).curves
    assert is_finite(curves)


def test_a_run_leaves_nothing_behind_for_the_next(policy):
    problem = four_arms(policy, evaluators=3)
    results = fd.simulate(problem, policy, 60, 3, checkpoints=7, n_jobs=1)
    rounds = fd.trace(problem, policy, 60, replicate=2)
    played = results.instance(2).gaps()[[rounds["first"].to_numpy(), rounds["second"].to_numpy()]]
    assert_allclose(results.curves["cumulative_average_regret"][-1].as_py(), played.mean(0).sum())
    self_duels = np.equal(rounds["first"], rounds["second"])
    assert rounds["outcome"].is_null().to_pylist() == self_duels.tolist()


def test_an_agent_plays_the_same_pairs_as_the_simulator(policy):
    problem = instance_of(four_arms(policy, fresh=True, evaluators=3), 1, 0)
    policy, dimension = with_options(policy, skip=False, horizon=120), problem.dimension or None
    agent = fd.Agent(policy, 4, 3, seed=5, reliability=problem.reliability, dimension=dimension)
    for row in rounds_of(problem, policy, 120, seed=5):
        evaluator, pair, features = (
            row["evaluator"],
            [row["first"], row["second"]],
            row.get("features"),
        )
        assert sorted(agent.select(evaluator, features=features)) == sorted(pair)
        agent.observe(evaluator, *pair, row["outcome"], features=features)


@pytest.mark.compiled
def test_it_finds_a_clear_winner_wherever_it_stands(policy):
    scores = np.array([0.0, 0.3, 2.5, -0.5])
    family = [np.roll(scores, shift) for shift in range(4)]
    problem = fd.Instances(fd.Instance(1 / (1 + np.exp(s - s[:, None])), [1, 0.8]) for s in family)
    if has_features(policy):
        problem = fd.Instances(
            fd.Linear(features=np.eye(4), theta=s, reliability=[1, 0.8]) for s in family
        )
    assert fd.simulate(problem, policy, 2000, 40).summary()["recommended_is_best"][0].as_py() > 0.9


def features_for(agent, rng=None):
    """Return None, or features of which the first follows the arms' names, as the votes do."""
    if not agent.policy.estimator_code.needs_features:
        return None
    noise = (rng or np.random.default_rng(0)).normal(size=(len(agent.arms), 2))
    return noise + np.array([[ord("a") - ord(arm), 0] for arm in agent.arms])


def play(agent, rng, rounds, **limits):
    """Play rounds by old and new evaluators, with some votes lost and some tied."""
    pairs = []
    for _ in range(rounds):
        evaluator = f"e{rng.integers(3 + agent.round // 10)}"
        features = features_for(agent, rng)
        pairs.append(agent.select(evaluator, features=features, **limits))
        if rng.random() < 0.9:
            ahead = pairs[-1][0] < pairs[-1][1]
            outcome = rng.choice([ahead, not ahead, 0.5], p=[0.8, 0.17, 0.03])
            agent.observe(evaluator, *pairs[-1], outcome, features=features)
    return pairs


def live_agent(policy):
    policy, dimension = with_options(policy, horizon=1000), 2 if has_features(policy) else None
    told = {f"e{m}": (0.9, 0.7)[m % 2] for m in range(10)}
    return fd.Agent(policy, list("bcde"), seed=2, reliability=told, dimension=dimension)


@pytest.mark.filterwarnings("ignore:.*not told")
def test_a_loaded_agent_continues_exactly_and_looking_changes_nothing(policy, tmp_path):
    watched, untouched = live_agent(policy), live_agent(policy)
    for agent in (watched, untouched):
        play(agent, np.random.default_rng(0), 70)
        agent.add_arm("a")
        play(agent, np.random.default_rng(1), 2)
    watched.leaderboard()
    watched.save(tmp_path / "agent")
    agents = (untouched, watched, fd.Agent.load(tmp_path / "agent"))
    futures = [play(agent, np.random.default_rng(2), 90) for agent in agents]
    assert futures[0] == futures[1] == futures[2]
    assert any("a" in pair for pair in futures[0]) or policy in LONG_MATCHES
    assert agents[2].leaderboard() == untouched.leaderboard()
    assert np.array_equal(agents[2].radius, untouched.radius)


@pytest.mark.filterwarnings("ignore:.*not told")
def test_an_agent_keeps_to_its_menu(policy):
    agent, rng = live_agent(policy), np.random.default_rng(0)
    for _ in range(40):
        among = set(rng.choice(list("bcde"), rng.integers(2, 5), replace=False).tolist())
        play(agent, rng, 1)
        assert set(play(agent, rng, 1, among=among)[0]) <= among
        (pair,) = play(agent, rng, 1, among=among, distinct=True)
        assert len(among & set(pair)) == 2


@pytest.mark.filterwarnings("ignore:.*not told")
def test_an_agent_that_undoes_a_vote_is_as_if_it_had_been_lost(policy):
    agent, twin = live_agent(policy), live_agent(policy)
    for one in (agent, twin):
        play(one, np.random.default_rng(0), 15, among=list("bcd"))
        play(one, np.random.default_rng(1), 25)
        pair = one.select("e9", distinct=True, features=features_for(one))
    agent.observe("e9", *pair, 0, features=features_for(agent))
    for one in (agent, twin):
        one.observe("e0", "b", "e", 1, features=features_for(one))
    agent = copy.deepcopy(agent)
    agent.undo("e9")
    assert agent.leaderboard() == twin.leaderboard()
    assert np.array_equal(agent.preferences, twin.preferences)


@pytest.mark.filterwarnings("ignore:.*not told")
def test_an_agent_shows_no_retired_arm_and_every_fresh_pair(policy):
    agent, rng = live_agent(policy), np.random.default_rng(0)
    play(agent, rng, 30)
    agent.retire("b")  # the best
    agent.add_arm("f")
    agent.observe("e0", "b", "c", 1, features=features_for(agent))
    loaded = copy.deepcopy(agent)
    futures = [play(one, np.random.default_rng(1), 20) for one in (agent, loaded)]
    assert futures[0] == futures[1]
    assert "b" not in np.ravel(futures[0])
    assert agent.leaderboard().arms["arm"][-1].as_py() == "b"
    shown, features = [], features_for(agent)
    for among in [list("bcde")] * 3 + [None] * 3:
        pair = agent.select("e9", among=among, fresh=True, features=features)
        shown.append("".join(sorted(pair)))
        agent.observe("e9", *shown[-1], 1, features=features)
    assert sorted(shown[:3]) + sorted(shown[3:]) == ["cd", "ce", "de", "cf", "df", "ef"]


def test_it_keeps_to_a_budget_and_then_plays_its_recommendation(policy):
    problem = four_arms(policy, cost=[1, 2, 4], delay=3, budget=30)
    results = fd.simulate(problem, policy, 10**6, 3, checkpoints=[10**6 - 1])
    before, last = (results.curves.to_pandas()[row::2].reset_index() for row in (0, 1))
    assert last.cumulative_cost.between(27, 30).all()
    regret = last.cumulative_weak_regret - before.cumulative_weak_regret
    assert (regret[last.recommended_is_best == 1] == 0).all()
    assert (regret[last.recommended_is_best == 0] > 0).all()


def test_it_runs_in_a_world_with_every_behaviour(policy):
    problem = WILD_FEATURES if has_features(policy) else WILD
    results = fd.simulate(problem, policy, 70, 2, metrics=["votes", "cumulative_cost"])
    rounds = fd.trace(problem, policy, 70, replicate=1).to_pandas()
    assert is_finite(results.curves)
    assert results.curves["votes"][-1].as_py() == (rounds.heard_at <= 70).sum()
    asked = rounds.evaluator[rounds["first"] != rounds["second"]]
    assert results.curves["cumulative_cost"][-1].as_py() == (2**asked).sum()
