import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastduel as fd
from tests.helpers.logs import AWKWARD, log_of
from tests.helpers.paths import STORED

LOG = log_of("x y left a 6", "y x tie a 3", "y x left a 3", "z y right a 8", "x z left b 5")


def played(source):
    rounds = fd.trace(fd.Replay(LOG, source), "uniform", 3000).to_pandas()
    rounds["pair"] = rounds["first"] + rounds["second"]  # 1: x, y; 2: x, z; 3: y, z
    rounds["for_low"] = np.where(
        rounds["first"] < rounds["second"], rounds.outcome, 1 - rounds.outcome
    )
    return rounds


def test_a_replay_plays_the_fit_with_the_logs_arrivals():
    replay, rounds = fd.Replay(LOG), played("model")
    assert replay.names == ("x", "y", "z")
    assert_allclose(replay.preferences, fd.fit(LOG).preferences)
    assert_array_equal(replay.reliability, fd.fit(LOG).evaluators["reliability"])
    assert stats.binomtest(int(rounds.evaluator.sum()), 3000, 5 / 25).pvalue > 1e-3
    assert set(rounds.outcome) == {0, 1}


def test_logged_votes_are_repeated_and_the_fit_fills_the_gaps():
    rounds, model = played("logged"), played("model")
    own = rounds.query("evaluator == 0 and pair == 1").for_low.value_counts().sort_index()
    assert stats.chisquare(own, own.sum() * np.array([0.25, 0.25, 0.5])).pvalue > 1e-3
    assert (rounds.query("evaluator == 0 and pair == 3").for_low == 1).all()
    unseen = "evaluator == 1 and pair != 2"
    assert rounds.query(unseen).equals(model.query(unseen))


def test_a_saved_replay_opens_and_can_be_played_again():
    stored = fd.load(STORED / "replay-1")
    assert stored.curves.to_pydict() == json.loads((STORED / "replay-1.json").read_text())
    assert_allclose(stored.problem.preferences[0], [0.5, 0.622613, 0.967254], atol=1e-6)
    assert 0.5 in fd.trace(stored.instance(0), "uniform", 200)["outcome"].to_pylist()


def test_groups_that_never_met_get_a_warning():
    with pytest.warns(UserWarning, match="never compared"):
        fd.Replay(log_of(*AWKWARD["2 groups"]))


def test_an_agent_starts_from_a_log():
    votes = fd.read_votes(LOG)
    agent, stepped = fd.Agent.from_votes(votes, trusted="a"), fd.Agent("bs-ts:trusted=0", 3, 2)
    for vote in zip(votes.evaluator, votes.first, votes.second, votes.outcome, strict=True):
        stepped.observe(*vote)
    assert_array_equal(agent.preferences, stepped.preferences)
    assert (agent.round, agent.evaluators) == (26, ["a", "b"])
    assert set(agent.select("newcomer")) <= {"x", "y", "z"}


def test_the_command_line_replays_a_log(cli, tmp_path):
    LOG.to_csv(tmp_path / "v.csv", index=False)
    command = ["run", "--votes", tmp_path / "v.csv", "--policy", "ucb", "--horizon", 30]
    status, out, _ = cli(*command, "--replicates", 2, "--source", "logged")
    assert (status, out) == (0, f"{fd.simulate(fd.Replay(LOG, 'logged'), 'ucb', 30, 2)}\n")
    assert "the log decides it" in cli(*command, "--evaluators", 3)[2]
    assert "add --votes" in cli("run", "--source", "logged")[2]


@pytest.mark.filterwarnings("ignore:The ranking may be")
def test_trusted_names_reach_the_policies_and_are_checked(cli, tmp_path):
    LOG.to_csv(tmp_path / "v.csv", index=False)
    command = ["run", "--votes", tmp_path / "v.csv", "--policy", "bs-un", "--trusted", "b"]
    assert cli(*command, "--horizon", 9, "--replicates", 1, "--out", tmp_path)[0] == 0
    assert fd.load(tmp_path).settings["policies"][0]["options"]["trusted"] == [1]
    with pytest.raises(ValueError, match="unknown evaluator 'c'"):
        fd.trace(fd.Replay(LOG), "bs-un:trusted=c")
    with pytest.raises(ValueError, match="unknown evaluator 'A'"):
        fd.Agent.from_votes(LOG, trusted="A")
