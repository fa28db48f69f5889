"""`undo`, `retire` and `fresh=True`."""

import copy
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastduel as fd
from fastduel import plugin
from fastduel.agent import live_state
from fastduel.agent.replaying import Replay
from fastduel.agent.stepper import Stepper
from fastduel.estimators.estimates import preference_matrix
from fastduel.estimators.scoring.crowd import WORTH
from tests.agent.test_agent import snapshot
from tests.helpers import naive


def vote_until_done(agent, scores, most=20_000):
    """Return the pairs that it asked for. The arm with the higher score always wins."""
    pairs = []
    while not agent.done:
        assert len(pairs) < most
        evaluator = f"e{len(pairs) % 7}"
        pairs.append(agent.select(evaluator))
        agent.observe(evaluator, *pairs[-1], scores[pairs[-1][0]] > scores[pairs[-1][1]])
    return pairs


def assert_alike(agent, twin):
    assert_allclose(agent.preferences, twin.preferences, atol=1e-10)
    assert_allclose(agent.reliability, twin.reliability, atol=1e-10)
    assert_array_equal(agent._live.history.votes.rows(), twin._live.history.votes.rows())
    assert (agent.round, agent.answer) == (twin.round, twin.answer)


@pytest.mark.parametrize("is_asked", [False, True])
@pytest.mark.parametrize("policy", ["bs-ts", "bs-un", "bs-ts:half_life=30", "ucb:half_life=4"])
def test_an_undone_vote_was_never_cast(policy, is_asked, monkeypatch):
    monkeypatch.setattr(live_state, "_CHECKPOINT_GAP", 12)
    votes = list(naive.random_votes(np.random.default_rng(0), 4, 5, 32))
    for place in (0, 14, 30, 31):
        agent, twin = fd.Agent(policy, 4, 6), fd.Agent(policy, 4, 6)
        for index, vote in enumerate(votes):
            for one in (agent, twin):
                if is_asked:
                    one.select(0)
                if index != place:
                    one.observe(*vote)
            if index == place:
                agent.observe(5, 3, 1, 0.5)
        assert agent.undo(5) == (3, 1, 0.5)
        for one in (agent, copy.deepcopy(agent)):
            assert_alike(one, twin)


@pytest.mark.parametrize("policy", ["mbtw", "active-ranking", "bs-un:refit_every=3", "bs-ts-k"])
def test_a_recent_vote_is_undone_from_a_checkpoint(policy, monkeypatch):
    monkeypatch.setattr(live_state, "_CHECKPOINT_GAP", 10)
    agent, twin = (fd.Agent(policy, 3, 2, reliability=0.9) for _ in range(2))
    for one in (agent, twin):
        for n in range(45):
            if n == 20:
                one.add_arm()
            if n == 42 and policy == "bs-ts-k":
                one.set_reliability(0, 0.7)
            one.observe(0, *sorted(one.select(0, distinct=True)), n % 4 > 0)
    agent.observe(1, 0, 1, 0)
    heard, observe = [], Stepper.observe
    monkeypatch.setattr(Stepper, "observe", lambda *vote: heard.append(observe(*vote)))
    agent.undo(1)
    assert len(heard) == (3 if policy == "bs-ts-k" else 5)
    assert snapshot(agent) == snapshot(twin)


def test_undo_goes_back_one_vote_at_a_time():
    agent = fd.Agent("ucb", ["a", "b", "c"])
    for vote in (("ann", "a", "b", 1), ("ann", "c", "a", 0), ("bo", "b", "c", 1)):
        agent.observe(*vote)
    assert [agent.undo("ann"), agent.undo("ann")] == [("c", "a", 0), ("a", "b", 1)]
    assert (len(agent.votes), agent.evaluators) == (1, ["ann", "bo"])


STOPPERS = ["bs-find", "knockout", "borda-elimination", "active-ranking:kappa=0.5"]


@pytest.mark.parametrize("policy", STOPPERS)
def test_a_stop_falls_with_its_last_vote_but_not_with_a_later_one(policy):
    agent = fd.Agent(policy, 3)
    last = f"e{(len(vote_until_done(agent, [0, 2, 1])) - 1) % 7}"
    agent.observe("late", 0, 1, 1)
    agent = copy.deepcopy(agent)
    agent.undo("late")
    assert agent.answer == 1
    agent.undo(last)
    assert not agent.done
    vote_until_done(agent, [0, 2, 1], most=12)  # it has kept its progress
    assert agent.answer == 1


@pytest.mark.parametrize("policy", STOPPERS)
def test_it_stops_among_the_arms_that_remain(policy):
    agent, scores = fd.Agent(policy, 4), [0, 3, 1, 2, 4]
    vote_until_done(agent, scores)
    agent.retire(1)
    assert agent.answer != 1
    assert 1 not in np.ravel(vote_until_done(agent, scores))
    assert agent.answer == copy.deepcopy(agent).answer == 3
    assert agent.select(0, distinct=False) == (3, 3)
    agent.add_arm()
    agent.observe("late", 1, 4, 1)
    agent.undo("late")
    assert not agent.done
    vote_until_done(agent, scores)
    assert agent.answer == 4


@pytest.mark.parametrize("policy", ["bs-find", "knockout"])
def test_a_winner_stands_when_a_loser_is_retired(policy):
    agent = fd.Agent(policy, 4)
    vote_until_done(agent, [0, 1, 3, 2])
    agent.retire(0)
    assert agent.answer == 2
    assert agent.leaderboard().arms["arm"].to_pylist()[::3] == [2, 0]


def test_a_full_ranking_leaves_a_retired_arm_out():
    agent = fd.Agent("active-ranking:k=all,kappa=0.5", 4)
    agent.retire(2)
    vote_until_done(agent, [0, 3, 9, 2])
    assert agent.answer == [1, 3, 0]


@pytest.mark.parametrize("policy", ["bs-ts", "bs-un", "bs-un:refit_every=5", "ucb:half_life=20"])
def test_a_retired_arms_votes_count_and_the_rule_sees_the_result(policy):
    agent, twin, kept = fd.Agent(policy, 5, 4), fd.Agent(policy, 5, 4), [0, 2, 4]
    for index, vote in enumerate(naive.random_votes(np.random.default_rng(0), 5, 4, 90)):
        if index in (30, 50):
            agent.retire({30: 3, 50: 1}[index])
        for one in (agent, twin):
            one.observe(*vote)
        if index >= 50:
            seen = preference_matrix(agent._state.remaining.estimates)
            assert_allclose(seen, twin.preferences[np.ix_(kept, kept)], atol=1e-10)
    assert_alike(agent, twin)
    if policy == "bs-ts":
        own, whole = agent._state.remaining.posterior.root, twin._state.estimator.posterior.root
        assert_allclose((own.T @ own)[:3, :3], (whole.T @ whole)[np.ix_(kept, kept)], atol=1e-10)
        assert not np.triu(own, 1).any()


def test_the_leaderboard_marks_a_retired_arm_and_gives_its_chance_to_the_rest():
    agent = fd.Agent("bs-ts", ["top", "b", "c"])
    for n in range(60):
        agent.observe(f"e{n % 10}", "top", "bc"[n % 2], 1)
        agent.observe(f"e{n % 10}", "b", "c", 0.5)
    before = agent.leaderboard()
    agent.retire("top")
    agent.retire("top")
    board = agent.leaderboard()
    assert ("retired" in repr(before), "retired" in repr(board)) == (False, True)
    assert board.arms["retired"].to_pylist() == [False, False, True]
    changed = {"rank": None, "chance_best": 0, "retired": True}
    assert board.arms.to_pylist()[2] == before.arms.to_pylist()[0] | changed
    assert board.arms["chance_best"].to_pylist()[:2] == pytest.approx([0.5, 0.5], abs=0.1)


def test_the_worth_of_an_evaluator_follows_the_leader_that_remains():
    agent = fd.Agent("bs-ts:ask=thompson", 4, 9)
    for n in range(240):
        agent.observe(1 + n % 8, n % 3, n % 3 + 1, 1)
    for n in range(60):  # a fan of arm 1 has little to say once that arm leads
        agent.observe(0, 1, (0, 2, 3)[n % 3], 1)
    agent.retire(0)
    agent.ask()
    asked = agent._state.remaining.estimator_for_asking().posterior
    assert asked.merit[:4].argmax() == 1
    assert asked.evaluators[WORTH, :9].argmin() == 0


def test_a_users_rule_reads_the_raw_wins_of_the_remaining_arms():
    @plugin.rule("avenger")
    def select(estimates, state, evaluator, t, rng):
        return 0, int(1 + (plugin.raw_wins(estimates, 2, 0) > plugin.wins_by(estimates, 0, 1, 0)))

    agent = fd.Agent("avenger", 4, 2)
    agent.observe(0, 2, 1, 1)
    agent.retire(0)
    agent.observe(1, 3, 1, 1)
    assert set(agent.select(0)) == {1, 2}
    agent.observe(1, 3, 1, 1)
    assert set(agent.select(0)) == set(copy.deepcopy(agent).select(0)) == {1, 3}
    agent.undo(1)
    assert set(agent.select(0)) == {1, 2}


def test_a_python_class_can_undo_and_retire():
    class Tally:
        def __init__(self, arms, evaluators, rng):
            self.wins = np.zeros(arms)

        def select(self, evaluator):
            return np.argsort(self.wins)[-2:]

        def observe(self, evaluator, first, second, outcome):
            self.wins[first if outcome else second] += 1

    agent = fd.Agent(fd.Policy(Tally), 4, 2)
    for evaluator, winner in zip([0] * 6 + [1] * 3, [1, 1, 1, 2, 2, 0, 0, 0, 0], strict=True):
        agent.observe(evaluator, winner, 3, 1)
    assert set(agent.select(0)) == {0, 1}
    for _ in range(3):
        agent.undo(1)
    assert set(agent.select(0)) == {1, 2}
    agent.retire(1)
    assert set(agent.select(0)) == {0, 2}


def test_unanswered_pairs_come_again_last_and_in_order():
    agent = fd.Agent("bs-ts", 4)
    agent.observe("ann", 0, 1, 1)
    pairs = [frozenset(agent.select("ann", fresh=True)) for _ in range(5)]
    assert len({*pairs, frozenset((0, 1))}) == 6
    agent.observe("ann", *pairs[1], 1)
    agent = copy.deepcopy(agent)
    again = [frozenset(agent.select("ann", fresh=True)) for _ in range(5)]
    assert again == [pairs[place] for place in (0, 2, 3, 4, 0)]
    agent.undo("ann")
    assert frozenset(agent.select("ann", fresh=True)) == pairs[1]


def test_fresh_pairs_keep_to_the_policys_preference():
    agent = fd.Agent("bs-ts", 6, distinct=True)
    for n, (low, high) in enumerate([*itertools.combinations(range(6), 2)] * 12):
        agent.observe(f"e{n % 11}", high, low, 1)
    plain = copy.deepcopy(agent)
    pairs = [agent.select("ann", fresh=True) for _ in range(9)]
    assert pairs[0] == plain.select("ann")
    assert [max(pair) for pair in pairs] == [5] * 5 + [4] * 4


def test_when_no_pair_is_fresh_the_policy_chooses_freely():
    agent = fd.Agent("bs-ts", 4, distinct=True)
    agent.observe("ann", 2, 3, 1)
    assert set(agent.select("ann", among=[2, 3], fresh=True)) == {2, 3}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: a.undo("an"), "Did you mean 'ann'"),
        (lambda a: a.undo("bo"), "'bo' has no vote to undo"),
        (lambda a: a.retire("e"), "unknown arm 'e'"),
        (lambda a: a.retire("a"), "retiring 'a' would leave too few arms: k=2"),
        (lambda a: a.select("new", among=["a", "d"]), "two arms that are not retired"),
        (lambda a: a.select("new", fresh="yes"), "fresh"),
        (lambda a: fd.Agent("ucb", 2).retire(0), "would leave one arm"),
    ],
)
def test_a_rejected_call_changes_nothing(call, message):
    agent = fd.Agent("active-ranking:k=2", list("abcd"), ["ann", "bo"])
    agent.retire("d")
    agent.observe("ann", *agent.select("ann"), 1)
    before = snapshot(agent)
    with pytest.raises(ValueError, match=message):
        call(agent)
    assert snapshot(agent) == before


@pytest.mark.parametrize(
    ("name", "column", "value"),
    [("selections", 1, 9), ("selections", 2, 0), ("selections", 8, 0), ("unanswered", 2, 3)],
)
def test_damaged_requests_are_refused(name, column, value, tmp_path):
    agent, path = fd.Agent("mbtw", 3), tmp_path / "agent.npz"
    agent.select("ann", fresh=True)
    agent.save(path)
    arrays = dict(np.load(path))
    arrays[name][0, column] = value
    np.savez(path, **arrays)
    with pytest.raises(ValueError, match=f"its {name}.* are not valid"):
        fd.Agent.load(path)


@pytest.mark.parametrize("policy", ["bs-ts", "mbtw", "ucb:half_life=4"])
def test_calls_go_on_during_an_undo_and_are_kept(policy, monkeypatch):
    monkeypatch.setattr(live_state, "_FIRST_CAPACITY", 16)
    agent, twin, catch_up = fd.Agent(policy, 3, 1), fd.Agent(policy, 3, 1), Replay.catch_up

    def vote(one, evaluators):
        for n, evaluator in enumerate(evaluators):
            one.select(evaluator)
            one.observe(evaluator, n % 3, (n + 1) % 3, n % 2)

    def vote_meanwhile(replay, history):
        monkeypatch.undo()
        voter = threading.Thread(target=vote, args=(agent, later))
        voter.start()
        voter.join(60)
        assert not voter.is_alive()
        catch_up(replay, history)

    later = [0, *"abcdefghijklmnopqrst"]  # they outgrow its room for votes and for evaluators
    for one in (agent, twin):
        vote(one, [0] * 10)
        one.select(0)
    agent.observe(0, 0, 1, 1)
    monkeypatch.setattr(Replay, "catch_up", vote_meanwhile)
    agent.undo(0)
    vote(twin, later)
    assert_alike(agent, twin)
    assert_array_equal(agent._state.merit().round(9), twin._state.merit().round(9))


def test_threads_get_no_pair_twice_and_lose_no_vote():
    agent = fd.Agent("bs-ts", 8)

    def work(number):
        evaluator = f"e{number % 5}"
        agent.observe(evaluator, *agent.select(evaluator, fresh=True), 1)
        if number % 12 == 0:
            agent.undo(evaluator)
        if number == 30:
            agent.retire(2)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(60)))
    rows = agent._live.history.votes.rows().tolist()
    assert len({(evaluator, frozenset(pair)) for evaluator, *pair, _ in rows}) == len(rows) == 55
    assert agent._state.estimates.votes.sum() == 55
    assert agent._state.arms == [0, 1, 3, 4, 5, 6, 7]
