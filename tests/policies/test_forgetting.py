"""The option `half_life`: its counts, every rule that takes it, skipping, and the agent."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastduel as fd
from benchmarks.check_skipping import CLEAR, PROBLEMS, differences
from fastduel import plugin
from fastduel.estimators import terms, unknown
from fastduel.estimators.fading import fading_for
from fastduel.kernels.pairs import as_matrix
from fastduel.problems.instance import instance_of
from tests.helpers import naive, naive_fading
from tests.helpers.policies import NEED_NO_FEATURES
from tests.helpers.problems import WILD
from tests.helpers.rounds import rounds_of

FORGETFUL = [name for name in NEED_NO_FEATURES if "half_life" in fd.Policy(name).options]
each_policy = pytest.mark.parametrize("name", FORGETFUL)
CLOSE = {"rtol": 1e-7, "atol": 1e-7}
ETA = [0.9, 0.55, 0.1, 0.8, 1.0, 0.62]


def forgetful(name, half_life):
    skip = {"skip": False} if "skip" in fd.Policy(name).options else {}
    return fd.Policy(name, half_life=half_life, **skip)


@pytest.mark.parametrize("half_life", [1, 2.5, 10, 39, 1000, 10**6, 10**12])
def test_a_vote_counts_half_after_a_half_life(half_life):
    period, factor = fading_for(half_life)
    assert factor ** (half_life / period) == pytest.approx(0.5)
    assert period == 1 or 0.93 < factor < 0.97


@pytest.mark.parametrize("half_life", [1, 7, 30])
@pytest.mark.parametrize("name", ["ucb", "bs-k", "bs-k-pooled"])
def test_estimates_match_the_formulas_after_every_vote(name, half_life):
    agent = fd.Agent(f"{name}:half_life={half_life}", 4, 6, reliability=ETA)
    options = {key: agent.policy.options[key] for key in ("weighting", "radius")}
    votes = list(naive.random_votes(np.random.default_rng(3), 4, 6, 100))
    if name == "ucb":
        votes = [(4, *vote[1:]) for vote in votes]  # pooling takes all to be one perfect evaluator
    for t, vote in enumerate(votes, 1):
        agent.observe(*vote)
        wins = naive_fading.wins_of(votes[:t], (6, 4, 4), half_life)
        p, radius = naive_fading.least_squares(wins, ETA, t + 1, **options)
        assert_allclose(agent.preferences, p, **CLOSE)
        # A pair's total may still hold the last millionths of cells that have vanished.
        assert_allclose(1 / (1 + agent.radius**2), 1 / (1 + radius**2), atol=1e-5)


@pytest.mark.parametrize("layout", [terms.dense_terms, terms.sparse_terms])
@pytest.mark.parametrize("more", ["", ",refit_every=1000"])
def test_the_descent_runs_on_faded_counts(layout, more, monkeypatch):
    monkeypatch.setattr(unknown, "fastest_terms", layout)
    # A huge ridge holds each reliability at the prior, so that the formulas for known ones apply.
    agent = fd.Agent(f"bs-un:half_life=2,gamma=1e12,prior=0.9{more}", 4, 6)
    votes = list(naive.random_votes(np.random.default_rng(3), 4, 6, 90))
    for vote in votes:
        agent.observe(*vote)
    agent.select(0)
    wins = naive_fading.wins_of(votes, (6, 4, 4), 2) * 2**-0.5
    wins[wins + wins.transpose(0, 2, 1) < 1e-6] = 0
    p, radius = naive_fading.least_squares(wins, [0.9] * 6, 91)
    assert_allclose(agent.preferences, p, **CLOSE)
    assert_allclose(agent.radius, radius, **CLOSE)


@pytest.mark.parametrize("evaluators", [3, 900])
def test_sparse_cells_that_vanish_are_given_up_and_the_others_are_still_found(evaluators):
    eta = np.linspace(0.6, 1, evaluators)
    agent = fd.Agent("bs-k:half_life=1", 5, evaluators, reliability=eta)
    votes = list(naive.random_votes(np.random.default_rng(0), 5, evaluators, 150))
    for vote in votes + votes[-10:]:
        agent.observe(*vote)
    wins = naive_fading.wins_of(votes + votes[-10:], (evaluators, 5, 5), 1)
    state = agent._state.estimator.terms.cells
    assert state.hashed == (evaluators == 900)
    alive = np.count_nonzero(wins + wins.transpose(0, 2, 1)) // 2
    assert state.used[0] == np.count_nonzero(state.table) == alive <= 20
    assert_allclose(agent.preferences, naive_fading.least_squares(wins, eta, 161)[0], **CLOSE)


def test_a_liar_who_has_left_is_forgotten():
    agent = fd.Agent("dts-b:half_life=20,gamma=2", 2, 3)
    for t in range(60):
        agent.observe(t % 3, 0, 1, int(t % 3 < 2))
    assert agent.reliability[2] < 0.2
    for t in range(300):
        agent.observe(t % 2, 0, 1, 1)
    assert agent.reliability[2] > 0.99


@pytest.mark.parametrize("name", ["dts", "dts-b", "bs-k", "bs-ts", "bs-ts-k"])
def test_an_agent_that_hears_no_votes_forgets_everything(name):
    agent = fd.Agent(f"{name}:half_life=3", 3, 2, reliability=0.9)
    for _ in range(9):
        agent.observe(0, 0, 1, 1)
    assert agent.preferences[0, 1] > 0.6
    for _ in range(80):
        agent.select(1)
    assert_allclose(agent.preferences, 0.5, atol=1e-6)
    assert not as_matrix(agent._state.estimates.votes, 3).any()
    assert len(agent.votes) == 9


@each_policy
def test_vanishing_counts_give_finite_results_in_a_world_with_every_behaviour(name):
    curves = fd.simulate(WILD, f"{name}:half_life=1", 70, 2, checkpoints=9).curves
    for column in ("cumulative_average_regret", "preference_error", "reliability_error"):
        assert np.isfinite(curves[column]).all()


@each_policy
@pytest.mark.parametrize("half_life", [1, 35])
def test_an_agent_plays_the_same_pairs_as_the_simulator(name, half_life, monkeypatch):
    # An agent has doubles. Singles round a faded p̂ to exactly 1, which takes other draws.
    monkeypatch.setattr(unknown, "Single", unknown.Double)
    policy, problem = forgetful(name, half_life), instance_of(fd.BradleyTerry(4, 3), 1, 0)
    agent = fd.Agent(policy, 4, 3, seed=5, reliability=problem.reliability)
    for row in rounds_of(problem, policy, 80, seed=5):
        assert sorted(agent.select(row["evaluator"])) == sorted([row["first"], row["second"]])
        agent.observe(row["evaluator"], row["first"], row["second"], row["outcome"])


def play(agent, seed, rounds):
    """Play rounds by old and new evaluators, with some votes lost and some unasked."""
    rng, pairs = np.random.default_rng(seed), []
    for _ in range(rounds):
        evaluator = f"e{rng.integers(3 + agent.round // 10)}"
        pairs.append(agent.select(evaluator))
        for _ in range(rng.choice(3, p=[0.2, 0.7, 0.1])):
            agent.observe(evaluator, *pairs[-1], float(rng.random() < 0.7))
    return pairs


@each_policy
@pytest.mark.parametrize("half_life", [1, 25])
@pytest.mark.filterwarnings("ignore:.*not told")
def test_a_loaded_agent_continues_exactly(name, half_life, tmp_path):
    told = {f"e{m}": (0.9, 0.7)[m % 2] for m in range(6)}
    agent = fd.Agent(fd.Policy(name, half_life=half_life), 4, seed=2, reliability=told)
    agent.observe("e0", 0, 1, 1)
    play(agent, 0, 40)
    agent.add_arm()
    play(agent, 1, 30)
    agent.save(tmp_path / "agent")
    loaded = fd.Agent.load(tmp_path / "agent")
    assert play(agent, 2, 50) == play(loaded, 2, 50)
    assert np.array_equal(agent.preferences, loaded.preferences)
    assert np.array_equal(agent.radius, loaded.radius)


@pytest.mark.parametrize("fadings", [[1, 2], [1, 3, 2, 4], [1, 2, 3, 9], [1.0, 2.0, 3.0, 4.0]])
def test_a_file_with_wrong_fadings_is_refused(fadings, tmp_path):
    agent, path = fd.Agent("dts:half_life=5", 3, 1), tmp_path / "agent.npz"
    for _ in range(5):
        agent.observe(0, 0, 1, 1)
    agent.save(path)
    arrays = dict(np.load(path))
    assert arrays["fadings"].tolist() == [1, 2, 3, 4]
    np.savez(path, **arrays | {"fadings": np.array(fadings)})
    with pytest.raises(ValueError, match="its fadings are not valid"):
        fd.Agent.load(path)


@pytest.mark.parametrize("name", ["dts", "bs-ts", "bs-un"])
def test_checkpoints_and_earlier_replicates_change_no_number(name):
    problem, policy = fd.Instance(CLEAR, [1, 0.9]), f"{name}:half_life=70"
    few, many = (
        fd.simulate(problem, policy, 210, 2, checkpoints=count, n_jobs=1).curves
        for count in ([210], list(range(1, 211)))
    )
    assert few[-1:].equals(many[-1:])
    rounds = fd.trace(problem, policy, 210, replicate=1)
    paid = problem.gaps()[[rounds["first"].to_numpy(), rounds["second"].to_numpy()]].mean(0).sum()
    assert few["cumulative_average_regret"][-1].as_py() == pytest.approx(paid)


@pytest.mark.compiled
@pytest.mark.parametrize("problem", PROBLEMS)
def test_skipping_changes_no_number_of_a_rule_that_idles_for_certain(problem):
    both = ["ecw-rmed:half_life=900", "ecw-rmed:half_life=900,skip=false"]
    curves = fd.simulate(PROBLEMS[problem], both, 20_000, 10, gap="copeland").curves
    assert curves.drop_columns("policy")[:1000].equals(curves.drop_columns("policy")[1000:])


@pytest.mark.slow
@pytest.mark.compiled
@pytest.mark.parametrize("name", ["rucb", "rcs", "rmed1", "rmed2", "dts", "dts-b", "ccb", "bs-ts"])
@pytest.mark.parametrize("problem", ["perfect", "eventful"])
def test_skipping_keeps_the_distributions(name, problem):
    policy = f"{name}:half_life=300"
    for metric, difference, error in differences(policy, PROBLEMS[problem], 1200, 2000):
        assert abs(difference) <= 4 * error, metric


@pytest.mark.compiled
def test_a_long_half_life_still_skips():
    results = fd.simulate(fd.Instance(CLEAR, 1), "dts:half_life=1e9", 10**11, 2, metrics="votes")
    assert max(results.curves["recommended_is_best"].to_pylist()) == 1


@pytest.mark.slow
@pytest.mark.compiled
@pytest.mark.parametrize("name", [name for name in FORGETFUL if name != "bs-find"])
def test_it_finds_the_new_winner_after_a_change(name):
    problem = fd.Phases({1: fd.Instance(CLEAR, 0.95), 4001: fd.Instance(np.transpose(CLEAR), 0.95)})
    results = fd.simulate(problem, f"{name}:half_life=300", 6500, 30, checkpoints=1)
    assert results.summary()["recommended_is_best"][0].as_py() > 0.75


@pytest.mark.parametrize("name", sorted({*NEED_NO_FEATURES} - {*FORGETFUL}))
def test_a_rule_with_a_memory_of_its_own_refuses_it(name):
    with pytest.raises(ValueError, match="keeps counts of its own or drops arms for good"):
        fd.Policy(name, half_life=100)


@pytest.mark.parametrize("value", [0, 0.5, -3, "soon", float("inf"), float("nan")])
def test_a_wrong_half_life_is_refused(value):
    with pytest.raises(ValueError, match="half_life"):
        fd.Policy("dts", half_life=value)


def test_a_users_rule_reads_faded_counts_and_may_have_its_own_option_of_that_name():
    def start(arms, evaluators, half_life=3.0):
        return np.full(1, half_life)

    def raw(estimates, state):
        return plugin.votes_by(estimates, 0, 0, 1)

    def heard(estimates, state):
        return plugin.votes(estimates, 0, 1)

    @plugin.rule("steady", start=start, records={"raw": raw, "heard": heard})
    def select(estimates, state, evaluator, t, rng):
        return 0, 1

    policies = ["steady:half_life=20", "steady:estimator.half_life=20"]
    curves = fd.simulate(fd.BradleyTerry(2, 1), policies, 50, 1, checkpoints=[50]).curves
    wanted = [50, naive_fading.weights(range(1, 51), 50, 20).sum()]
    assert_allclose([curves["raw"], curves["heard"]], [wanted, wanted])


def test_a_users_estimator_and_a_python_class_refuse_it():
    @plugin.estimator("deaf")
    def update(estimates, state, evaluator, first, second, outcome):
        pass

    class Fixed:
        def __init__(self, arms, evaluators, rng):
            pass

        select = observe = print

    with pytest.raises(ValueError, match="the counts of estimator 'deaf' are its own"):
        fd.Policy("dts:estimator=deaf,half_life=9")
    with pytest.raises(ValueError, match="keeps counts of its own"):
        fd.Policy(Fixed, half_life=9)
