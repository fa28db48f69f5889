import copy
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastduel as fd
from fastduel.agent import live_state
from fastduel.agent.stepper import Stepper
from tests.helpers import naive
from tests.helpers.paths import STORED


def snapshot(agent):
    memory = {name: array.tobytes() for name, array in agent._state.memory().items()}
    return agent.round, agent.arms, agent.evaluators, agent.preferences.tobytes(), memory


def test_names_and_indices_mean_the_same_and_newcomers_join():
    named, numbered = fd.Agent("bs-un", ["1", "0", "x"]), fd.Agent("bs-un", 3, 5)
    named.observe("ann", "1", 1, 1)
    numbered.observe(0, 0, 1, 1)
    assert_array_equal(named.preferences, numbered.preferences)
    assert set(named.select("bo")) <= {"1", "0", "x"}
    assert named.evaluators == ["ann", "bo"]
    assert named.add_arm("y") == numbered.add_arm("y") == 3
    numbered.observe(0, numbered.arms[2], "y", 1)
    assert numbered.preferences[2, 3] == 1


@pytest.mark.parametrize("policy", ["bs-un", "bs-un:refit_every=4", "bs-ts"])
def test_growing_changes_no_estimate(policy, monkeypatch):
    roomy = fd.Agent(policy, 4, [f"e{m}" for m in range(40)])
    monkeypatch.setattr(live_state, "_FIRST_CAPACITY", 4)
    tight = fd.Agent(policy, 4)
    for evaluator, *vote in naive.random_votes(np.random.default_rng(0), 4, 40, 70):
        for agent in (roomy, tight):
            agent.observe(f"e{evaluator}", *vote)
    assert_allclose(tight.preferences, roomy.preferences, atol=1e-12)
    places = [roomy.evaluators.index(name) for name in tight.evaluators]
    assert_allclose(tight.reliability, roomy.reliability[places], atol=1e-12)


def test_pairs_that_are_out_or_voted_on_are_not_warmed_up_again():
    agent = fd.Agent("ucb", 5, 1)
    agent.observe(0, 3, 1, 0.5)
    pairs = [agent.select(0) for _ in range(9)]
    assert len({frozenset(pair) for pair in [*pairs, (1, 3)]}) == 10
    assert len({first < second for first, second in pairs}) == 2
    assert agent.round == 10


@pytest.mark.parametrize("policy", ["mbtw", "rmed1"])
def test_only_a_vote_on_the_current_match_advances_it(policy):
    agent = fd.Agent(policy, 4, 1)
    for first, second in zip(*np.triu_indices(4, 1), strict=True):
        agent.observe(0, first, second, 0)
    match = set(agent.select(0))
    agent.observe(0, *({0, 1, 2, 3} - match), 1)
    assert set(agent.select(0)) == match
    before = agent._state.rule.match.copy()
    agent.observe(0, *match, 1)
    assert not np.array_equal(agent._state.rule.match, before)


def test_a_known_bias_agent_ignores_a_newcomer_until_told():
    agent = fd.Agent("bs-k", 2, ["ann"], reliability=0.9)
    with pytest.warns(UserWarning, match="set_reliability"):
        agent.observe("bo", 0, 1, 1)
    assert agent.preferences[0, 1] == 0.5
    agent.set_reliability("bo", 0.0)
    assert agent.preferences[0, 1] == 0


def test_threads_lose_no_vote():
    agent = fd.Agent("bs-un", 5, distinct=True)

    def vote(number):
        agent.observe(f"e{number % 37}", *agent.select(f"e{number % 37}"), number % 2)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(vote, range(300)))
    assert (agent.round, len(agent.evaluators), agent._state.estimates.votes.sum()) == (
        301,
        37,
        300,
    )


@pytest.mark.parametrize("policy", ["bs-ts", "bs-un"])
def test_the_leaderboard(policy):
    agent = fd.Agent(policy, ["<b>", "mid", "top"], ["ann", "bo", "eve"])
    for evaluator, first, second, outcome in naive.random_votes(
        np.random.default_rng(0), 3, 3, 400
    ):
        agent.observe(evaluator, first, second, outcome if evaluator == 2 else 1 - outcome)
    board = agent.leaderboard()
    assert board.arms["arm"].to_pylist() == ["top", "mid", "<b>"]
    assert all(row["low"] < row["score"] < row["high"] for row in board.arms.to_pylist())
    assert [eta > 0.5 for eta in board.evaluators["reliability"].to_pylist()] == [True, True, False]
    assert sum(board.evaluators["votes"].to_pylist()) == 400
    assert "<b>" not in board._repr_html_()
    if policy == "bs-ts":
        chances = board.arms["chance_best"].to_numpy()
        assert (chances.sum(), chances.argmax()) == (pytest.approx(1), 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: a.observe("new", "alpha", "betta", 1), "Did you mean 'beta'"),
        (lambda a: a.observe("new", 0, 2, 1), "no arm 2; give an index from 0 to 1"),
        (lambda a: a.observe("new", 0, -1, 1), "no arm -1"),
        (lambda a: a.observe("new", 0, 1, 0.7), "not 0.7"),
        (lambda a: a.observe("new", 0, 1, None), "not None"),
        (lambda a: a.observe("new", 0, 1, "1"), "not '1'"),
        (lambda a: a.observe(1, 0, 1, 1), "no evaluator 1"),
        (lambda a: a.select(0.0), "no evaluator 0.0"),
        (lambda a: a.select("new", among=["alpha", 0]), "two different arms"),
        (lambda a: a.ask(among=["new", 7]), "no evaluator 7"),
        (lambda a: a.ask(among=[]), "no evaluator to ask"),
        (lambda a: a.add_arm("beta"), "used twice"),
        (lambda a: a.add_arm(), "a name"),
        (lambda a: fd.Agent("bs-k", 2, 1), "must be told"),
        (lambda a: fd.Agent("ucb", 2, 1, trusted=[0]), "does not apply"),
    ],
)
def test_a_rejected_call_changes_nothing(call, message):
    agent = fd.Agent("bs-ts", ["alpha", "beta"], 1)
    agent.observe(0, 0, 1, 1)
    before = snapshot(agent)
    with pytest.raises(ValueError, match=message):
        call(agent)
    assert snapshot(agent) == before


def test_broken_and_foreign_files_are_refused(tmp_path):
    agent, path = fd.Agent("mbtw", 3, 1), tmp_path / "agent.npz"
    agent.observe(0, 0, 1, 1)
    agent.save(path)
    agent.save(path)
    whole, arrays = path.read_bytes(), dict(np.load(path))
    np.savez(path, **arrays)
    assert snapshot(fd.Agent.load(path)) == snapshot(agent)
    for content in (b"", b"text", whole[: len(whole) // 2], whole[:200] + b"?" + whole[201:]):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="cut short, damaged or not a saved agent"):
            fd.Agent.load(path)
    for change, message in (
        ({"rule.match": np.array([0, 7])}, "an arm that does not exist"),
        ({"votes": np.array([[0.0, 0, 3, 1]])}, "votes are not valid"),
        ({"rule.scores": np.array([print] * 3)}, "not a saved agent"),
    ):
        np.savez(path, **{**arrays, **change})
        with pytest.raises(ValueError, match=message):
            fd.Agent.load(path)
    np.savez(path, other=[1])
    with pytest.raises(ValueError, match="not a fastduel agent"):
        fd.Agent.load(path)
    with pytest.raises(ValueError, match="overwrite=True"):
        agent.save(path)


def test_the_second_agent_format_still_opens():
    agent = fd.Agent.load(STORED / "agent-2.npz")
    assert (agent.ask(), agent.round, agent.preferences[0, 1]) == ("bo", 2, 1)


@pytest.mark.parametrize("policy", ["bs-ts", "dts-b", "bs-k", "rucb", "rcs", "mbtw", "rmed1"])
def test_the_first_agent_format_still_opens(policy):
    agent = fd.Agent.load(STORED / "agents-1" / f"{policy}.npz")
    expected = json.loads((STORED / "agents-1.json").read_text())[policy]
    if policy in ("bs-ts", "dts-b"):  # they take up a new model
        fresh = fd.Agent(policy, agent.arms)
        for vote in np.load(STORED / "agents-1" / f"{policy}.npz")["votes"].tolist():
            fresh.observe(f"e{vote[0]}", int(vote[1]), int(vote[2]), vote[3])
        expected = {"preferences": fresh.preferences, "reliability": fresh.reliability}
    assert_allclose(agent.preferences, expected["preferences"], atol=1e-12)
    assert_allclose(agent.reliability, expected["reliability"], atol=1e-12)
    assert (agent.arms, agent.round) == (["a", "b", "c"], 31)
    assert set(copy.deepcopy(agent).select("ann")) <= {"a", "b", "c"}
    if policy in ("bs-ts", "dts-b", "rcs"):  # engine 2 draws in another way for these
        return
    assert expected["next_pairs"]
    for t, pair in enumerate(expected["next_pairs"]):
        assert list(agent.select("ann")) == pair
        agent.observe("ann", *pair, t % 3 % 2)


@pytest.mark.parametrize(
    ("policy", "count", "tolerance"),
    [("dts-b", 0, 0), ("dts-b:trusted=0", 90, 1e-9), ("bs-un", 90, 1e-9), ("dts-b", 1500, 0.02)],
)
def test_an_older_agent_learns_from_its_votes_again(policy, count, tolerance, tmp_path):
    agent, path = fd.Agent(policy, 3, 12), tmp_path / "agent.npz"
    rng = np.random.default_rng(0)
    for evaluator in rng.integers(12, size=count).tolist():
        is_first = rng.random() < (0.8 if evaluator > 2 else 0.2)
        agent.observe(evaluator, *sorted(agent.select(evaluator, distinct=True)), int(is_first))
    agent.save(path)
    arrays = dict(np.load(path))
    header = json.loads(bytes(arrays["fastduel_agent"])) | {"format_version": 2}
    arrays["fastduel_agent"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    arrays["estimator.estimates.weight"][:] = -1  # the ridge of that format left extremes
    del arrays["estimator.centre"], arrays["estimator.next_centre"], arrays["fadings"]
    np.savez(path, **arrays)
    older = fd.Agent.load(path)
    for _ in range(2):
        assert_allclose(older.reliability, agent.reliability, atol=tolerance + 1e-12)
        assert_allclose(older.preferences, agent.preferences, atol=tolerance + 1e-12)
        for one in (agent, older):
            one.observe(0, 0, 1, 1)


def test_half_an_emoji_in_a_name_breaks_nothing(tmp_path):
    agent = fd.Agent("bs-ts", ["\ud83d", "b"])
    agent.observe("\ud83d!", "\ud83d", "b", 1)
    agent.save(tmp_path / "agent")
    for one in (agent, fd.Agent.load(tmp_path / "agent")):
        assert one.leaderboard().evaluators["evaluator"].to_pylist() == ["\\ud83d!"]
        assert one.arms[0] == "\ud83d"
        assert fd.fit(one.votes).arms["arm"][0].as_py() == "\\ud83d"


@pytest.mark.slow
@pytest.mark.compiled
def test_no_call_compiles_once_the_agent_is_built(tmp_path):
    script = """
import sys, fastduel as fd
from numba.core.dispatcher import Dispatcher
for policy in ("bs-find:ask=thompson", "dts-b:ask=best", "bs-k"):
    agent = fd.Agent(policy, 3, 2, reliability=0.9)
    compile, Dispatcher.compile = Dispatcher.compile, None
    for n in range(1100):
        agent.observe(f"e{n % 40}", 0, 1, n % 2)
    agent.add_arm(), agent.ask(), agent.select(0, among=[0, 3]), agent.answer, agent.radius
    agent.retire(2), agent.undo("e0"), agent.observe(0, 0, 1, 1), agent.select(0, fresh=True)
    agent.ask()
    repr(agent.leaderboard()), agent.save(sys.argv[1])
    Dispatcher.compile = compile
"""
    subprocess.run([sys.executable, "-W", "ignore", "-c", script, tmp_path / "agent"], check=True)


def test_other_calls_go_on_while_room_is_made_for_a_newcomer(monkeypatch):
    agent, count, waited = fd.Agent("ucb", 2, 1), Stepper.count, []

    def vote_meanwhile(state, *history):
        monkeypatch.undo()
        voter = threading.Thread(target=agent.observe, args=(0, 0, 1, 1))
        voter.start()
        voter.join(60)
        waited.append(voter.is_alive())
        count(state, *history)

    monkeypatch.setattr(Stepper, "count", vote_meanwhile)
    agent.observe("newcomer", 0, 1, 1)
    assert (waited, len(agent.votes), agent.preferences[0, 1]) == ([False], 2, 1)


@pytest.mark.parametrize("evaluator", [0, "one more than there is room for"])
@pytest.mark.parametrize("policy", ["ucb", "ucb:half_life=2"])
def test_votes_that_come_during_a_rebuild_are_kept(monkeypatch, evaluator, policy):
    agent, count = fd.Agent(policy, 2, 1), Stepper.count

    def vote():
        agent.observe(agent.ask(among=[evaluator]), 0, 1, 1)

    def vote_meanwhile(state, *history):
        monkeypatch.undo()
        voter = threading.Thread(target=vote)
        voter.start()
        voter.join(60)
        assert not voter.is_alive()
        count(state, *history)

    agent.observe(0, 0, 1, 0)
    monkeypatch.setattr(Stepper, "count", vote_meanwhile)
    agent.add_arm()
    for _ in range(2):
        agent.observe(evaluator, 0, 1, 0.5)
    twin = fd.Agent.from_votes(agent.votes, policy)
    assert len(agent.votes) == 4
    assert np.array_equal(agent.preferences, twin.preferences)
