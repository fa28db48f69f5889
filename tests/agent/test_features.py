"""An agent whose arms have features."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import fastduel as fd
from fastduel import plugin
from fastduel.agent import live_state
from fastduel.estimators.fading import fading_for
from tests.agent.test_agent import snapshot
from tests.helpers import naive_linear as naive

THETA = np.array([1.5, -1.0])
SET = np.array([[1.0, 0.0], [0.0, 1.0], [0.5, 0.2]])


def random_votes(count, arms=3, evaluators=3, seed=0):
    """Yield the features, and a vote on them."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        features = rng.normal(size=(arms, 2))
        first, second = rng.choice(arms, 2, replace=False).tolist()
        wins = rng.random() < special.expit((features[first] - features[second]) @ THETA)
        yield features, (int(rng.integers(evaluators)), first, second, float(wins))


def taught(policy, count=30, arms=3, **options):
    agent = fd.Agent(policy, arms, 3, dimension=2, **options)
    for features, vote in random_votes(count, arms):
        agent.observe(*vote, features=features)
    return agent


@pytest.mark.parametrize(
    ("policy", "new_twin"),
    [
        ("maxpair-ucb", lambda: naive.Logistic(2)),
        ("maxpair-ucb:update=exact", lambda: naive.Logistic(2, update="exact")),
        ("bs-lin", lambda: naive.Weighted(2, 3)),
        ("bs-lin:half_life=100", lambda: naive.Weighted(2, 3)),
    ],
)
def test_it_learns_as_its_twin_through_growth_new_arms_and_late_votes(
    policy, new_twin, monkeypatch
):
    monkeypatch.setattr(live_state, "_FIRST_CAPACITY", 4)
    agent, twin = fd.Agent(policy, 3, 3, dimension=2), new_twin()
    fading = fading_for(agent.policy.half_life)
    votes = [*random_votes(15), *random_votes(10, 4, seed=1), *random_votes(15, seed=2)]
    for index, (features, vote) in enumerate(votes):
        if index == 15:
            agent.add_arm()
        if index == 20:
            agent.retire(1)
        if index == 30:
            agent = pickle.loads(pickle.dumps(agent))
        if index and index % fading.period == 0:
            twin.fade(fading.factor)
        agent.observe(*vote, features=features)
        twin.hear(features, *vote)
        assert_allclose(agent.theta, twin.theta, atol=1e-6)


@pytest.mark.parametrize("policy", ["bs-lin:half_life=30", "maxpair-ucb:update=exact"])
@pytest.mark.parametrize("place", [0, 20, 29])
def test_an_undone_vote_was_never_cast(policy, place, monkeypatch):
    monkeypatch.setattr(live_state, "_CHECKPOINT_GAP", 6)
    agent, twin = (fd.Agent(policy, 3, 4, dimension=2) for _ in range(2))
    for index, (features, vote) in enumerate(random_votes(30)):
        for one in (agent, twin):
            if index == 10:
                one.add_arm()
            one.observe(*vote, features=features)
        if index == place:
            agent.observe(3, 0, 2, 1, features=SET)
    assert agent.undo(3) == (0, 2, 1)
    assert_allclose(agent.theta, twin.theta, atol=1e-10)
    assert_allclose(agent.reliability, twin.reliability, atol=1e-10)


@pytest.mark.parametrize("policy", ["bs-lin", "maxpair-ucb"])
def test_retiring_an_arm_is_like_never_offering_it(policy):
    agent, twin = taught(policy, arms=4), taught(policy, arms=4)
    agent.retire(1)
    for features, vote in random_votes(25, 4, seed=1):
        pair = agent.select(0, features=features)
        assert pair == twin.select(0, features=features, among=[0, 2, 3])
        for one in (agent, twin):
            one.observe(*vote, features=features)


@pytest.mark.parametrize("policy", ["bs-lin", "maxpair-ucb"])
def test_readings_follow_the_features_given_or_else_the_latest(policy):
    agent = taught(policy)
    with_last_vote = agent.leaderboard(list(random_votes(30))[-1][0])
    assert agent.leaderboard().arms == with_last_vote.arms
    assert "latest features" in repr(agent.leaderboard())
    assert "latest features" not in repr(with_last_vote)
    agent.select(0, features=SET)
    agent.observe(0, 0, 1, 0, features=-SET)  # a late one
    before = snapshot(agent)
    assert agent.leaderboard(-SET).arms["arm"].to_pylist() == [1, 2, 0]
    assert snapshot(agent) == before
    assert agent.leaderboard().arms["arm"].to_pylist() == [0, 2, 1]
    utilities = SET @ agent.theta
    assert_allclose(agent.leaderboard().arms["utility"], utilities[[0, 2, 1]])
    assert_allclose(agent.preferences, special.expit(utilities[:, None] - utilities), atol=0.05)
    agent.add_arm()
    with pytest.raises(fd.InputError, match="those of all 4 arms; pass features="):
        agent.leaderboard()


def test_the_leaderboard_has_the_intervals_of_the_posterior():
    agent = fd.Agent("bs-lin-k", 3, 3, reliability=1, dimension=2)
    twin = naive.Weighted(2, 3, told=[1, 1, 1])
    for features, vote in random_votes(12):
        agent.observe(*vote, features=features)
        twin.hear(features, *vote)
    features = np.array([[1, 1], [0, 0], [0, 0]])
    board = agent.leaderboard(features).arms.sort_by("arm")
    mean, deviation = twin.theta.sum(), np.sqrt(twin.covariance.sum())
    ends = special.expit(mean + np.array([-1.96, 1.96]) * deviation)
    assert_allclose([board["low"][0].as_py(), board["high"][0].as_py()], ends, atol=0.02)
    ahead = special.ndtr(mean / deviation)
    assert_allclose(board["chance_best"], [ahead, (1 - ahead) / 2, (1 - ahead) / 2], atol=0.02)
    agent.retire(0)
    assert agent.leaderboard(features).arms["chance_best"].to_pylist() == [0.5, 0.5, 0]


@pytest.mark.filterwarnings("ignore:.*not told")
@pytest.mark.parametrize("policy", ["bs-lin-k", "bs-ts-k"])
def test_a_newcomer_counts_for_nothing_until_their_reliability_is_told(policy):
    agent = taught(policy, reliability=0.9)
    for name in "abcdefghijklmnopqrst":
        agent.observe(name, 0, 1, 0, features=SET)
    assert agent.reliability.tolist() == [0.9] * 3 + [0.5] * 20


@pytest.mark.parametrize("wrong", [0, 0.5, 0.6])
def test_a_corrected_reliability_applies_to_past_votes(wrong):
    agent = taught("bs-lin-k", 60, reliability=[wrong, wrong, 1])
    for evaluator in (0, 1):
        agent.set_reliability(evaluator, 1)
    assert_allclose(agent.theta, taught("bs-lin-k", 60, reliability=1).theta, rtol=0.1)


def test_a_policy_that_ignores_features_plays_as_it_does_without():
    agent, plain = fd.Agent("mbtw", 3, 3, dimension=2), fd.Agent("mbtw", 3, 3)
    assert agent.leaderboard() == plain.leaderboard()
    for index, (features, (evaluator, *_, outcome)) in enumerate(random_votes(30)):
        pair = plain.select(evaluator)
        assert agent.select(evaluator, features=features) == pair
        agent.observe(evaluator, *pair, outcome, features=features)
        plain.observe(evaluator, *pair, outcome)
        if index == 20:
            agent = copy.deepcopy(agent)
            assert agent.undo(evaluator) == plain.undo(evaluator)


def test_a_users_rule_and_estimator_read_each_calls_features_again_in_a_replay():
    @plugin.estimator("adding", start=lambda arms, evaluators: np.zeros(1))
    def update(estimates, state, evaluator, first, second, outcome):
        state[0] += plugin.feature(estimates, first, 0)

    def observe(estimates, state, evaluator, first, second, outcome):
        state[1] += plugin.feature(estimates, 0, 0)

    def ask(estimates, state, t, rng):
        return int(plugin.feature(estimates, 0, 0) > 0)

    @plugin.rule("tally", start=lambda arms, evaluators: np.zeros(2), observe=observe, ask=ask)
    def select(estimates, state, evaluator, t, rng):
        state[0] += plugin.feature(estimates, 0, 0)
        return 0, 1

    agent = fd.Agent("tally:estimator=adding", 3, 2, dimension=2)
    agent.retire(0)  # so the rule's arm 0 is the second
    for scale in (1, 10, 100):
        agent.select(0, features=np.full((3, 2), scale) * [[0], [1], [2]])
        agent.observe(int(scale == 10), 2, 1, 1, features=np.full((3, 2), scale) * [[0], [3], [4]])
    agent = copy.deepcopy(agent)
    agent.undo(1)
    memory = agent._state.memory()
    assert (memory["rule.state"].tolist(), memory["estimator.state"].tolist()) == (
        [111, 303],
        [404],
    )
    assert [agent.ask(), agent.ask(features=-np.ones((3, 2)))] == [1, 0]


def test_a_python_class_is_given_the_features():
    class Greedy:
        def __init__(self, arms, evaluators, rng):
            self.theta = np.zeros(2)

        def select(self, evaluator, features):
            return np.argsort(features @ self.theta)[-2:]

        def observe(self, evaluator, first, second, outcome, features):
            self.theta += (2 * outcome - 1) * (features[first] - features[second])

    agent = fd.Agent(fd.Policy(Greedy), 3, 1, dimension=2)
    agent.observe(0, 0, 1, 1, features=SET)
    agent.observe(0, 0, 1, 1, features=-3 * SET)
    assert set(agent.select(0, features=SET)) == {1, 2}
    agent.undo(0)
    assert set(agent.select(0, features=SET)) == {0, 2}


def test_a_set_is_copied_and_is_stored_once(tmp_path):
    agent, features = fd.Agent("bs-lin", 3, dimension=2), SET.copy()
    for _ in range(2):
        for sign in (1, -1, 1):
            features[:] = sign * SET
            agent.observe("ann", 0, 1, 1, features=features)
            agent.select("ann", features=2 * features)
        agent.save(tmp_path / "agent.npz")
        agent = fd.Agent.load(tmp_path / "agent.npz")
    with np.load(tmp_path / "agent.npz") as arrays:
        assert_array_equal(arrays["features"], [*SET, *-SET])


@pytest.mark.parametrize("scale", [1e-150, 0, 1e11])
@pytest.mark.parametrize("policy", ["bs-lin", "maxpair-ucb"])
def test_features_of_any_scale_are_saved_and_ranked(policy, scale):
    agent = fd.Agent(policy, 3, 3, dimension=2)
    for features, vote in random_votes(12):
        agent.observe(*vote, features=scale * features)
    board = copy.deepcopy(agent).leaderboard()
    assert board == agent.leaderboard()
    assert all(np.isfinite(column.to_numpy()).all() for column in board.arms.columns)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: a.select("new"), r"pass features=, of shape \(4, 2\)"),
        (lambda a: a.observe("new", 0, 1, 1), "pass features="),
        (lambda a: a.select("new", features=SET), r"shape \(4, 2\).* not \(3, 2\)"),
        (lambda a: a.select("new", features=np.ones((2, 4))), r"not \(2, 4\)"),
        (lambda a: a.select("new", features=1.0), r"not \(\)"),
        (lambda a: a.select("new", features=[[1, 2], [3]]), "rows of one length"),
        (lambda a: a.select("new", features=np.ones((4, 2)), among=[0]), "among"),
        (lambda a: a.observe("new", 0, 1, 1, features=SET[:2]), r"not \(2, 2\)"),
        (lambda a: a.observe("new", 0, 3, 1, features=SET), "none for arm 3"),
        (lambda a: a.observe("new", 0, 1, 1, features=SET * np.nan), r"features\[0, 0\] is nan"),
        (lambda a: a.observe("new", 0, 1, 1, features=SET * 1e13), "must be a finite number"),
        (lambda a: a.ask(["new"], features=SET), "shape"),
        (lambda a: a.leaderboard(SET), "shape"),
        (lambda a: fd.Agent("bs-lin", 3), "give the agent dimension="),
        (lambda a: fd.Agent("bs-lin", 3, dimension=0), "dimension must be"),
        (lambda a: fd.Agent("ucb", 3).select("ann", features=SET), "takes no features"),
        (lambda a: fd.Agent("ucb", 3).observe("ann", 0, 1, 1, features=SET), "takes no features"),
        (lambda a: fd.Agent("ucb", 3, dimension=2).theta, "estimates no theta"),
        (lambda a: fd.Agent.from_votes(a.votes, "bs-lin"), "a log of votes has no features"),
    ],
)
def test_a_rejected_call_changes_nothing(call, message):
    agent = taught("bs-lin", 3)
    agent.add_arm()
    agent.select(0, features=np.eye(4, 2))
    before = snapshot(agent), agent._live.history.sets.table().tolist()
    with pytest.raises(fd.InputError, match=message):
        call(agent)
    assert (snapshot(agent), agent._live.history.sets.table().tolist()) == before


def test_rows_that_are_named_in_another_order_are_refused():
    pandas = pytest.importorskip("pandas")
    agent = fd.Agent("bs-lin", ["a", "b", "c"], dimension=2)
    table = pandas.DataFrame(SET, index=["a", "c", "b"])
    with pytest.raises(fd.InputError, match="row 1 of features is named 'c', but arm 1 is 'b'"):
        agent.observe("ann", "a", "b", 1, features=table)
    agent.observe("ann", "a", "b", 1, features=table.loc[list(agent.arms)])
    assert agent.theta[0] > 0 > agent.theta[1]


def with_cell(column, value):
    def change(rows):
        rows[0, column] = value
        return rows

    return change


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("votes", with_cell(4, 4)),
        ("votes", with_cell(4, -1)),
        ("votes", with_cell(4, np.nan)),
        ("votes", with_cell(5, 2)),
        ("votes", with_cell(5, 4)),
        ("votes", lambda rows: rows[:, :4]),
        ("selections", with_cell(-1, 2**64 - 1)),
        ("features", with_cell(0, np.inf)),
        ("features", lambda rows: rows[:-1]),
        ("features", lambda rows: rows[:, :1]),
        ("features", lambda rows: rows.astype(np.float32)),
        ("last_selected", lambda rows: rows[:, :1]),
    ],
)
def test_damaged_features_are_refused(name, change, tmp_path):
    agent, path = fd.Agent("mbtw", 3, dimension=2), tmp_path / "agent.npz"
    agent.select("ann", features=SET)
    agent.observe("ann", 0, 1, 1, features=-SET)
    agent.save(path)
    arrays = dict(np.load(path))
    np.savez(path, **arrays | {name: change(arrays[name])})
    with pytest.raises(fd.InputError, match=r"cannot be loaded: it.* features"):
        fd.Agent.load(path)


def test_threads_keep_each_vote_with_its_features(monkeypatch):
    monkeypatch.setattr(live_state, "_FIRST_CAPACITY", 4)
    agent, votes = fd.Agent("maxpair-ucb:update=exact", 3, dimension=2), list(random_votes(40))

    def work(number):
        features, (_, *vote) = votes[number]
        agent.leaderboard(-features)
        agent.select(f"e{number}", features=2 * features)
        agent.observe(f"e{number}", *vote, features=features)
        if number >= 30:
            agent.undo(f"e{number}")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, np.random.default_rng(0).permutation(40)))
    twin = naive.Logistic(2, update="exact")
    for features, vote in votes[:30]:
        twin.hear(features, *vote)
    assert_allclose(agent.theta, twin.theta, atol=1e-6)
