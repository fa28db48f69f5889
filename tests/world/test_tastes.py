"""Tastes against their definition, and how they are drawn, shown and stored."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import special, stats

import fastduel as fd
from fastduel.problems.instance import instance_of
from fastduel.problems.stored import decode_problem, encode_problem
from tests.helpers.logs import LOG
from tests.helpers.problems import CYCLE, traced
from tests.helpers.statistics import assert_share


def test_an_evaluator_votes_by_the_log_odds_plus_their_offsets():
    problem = fd.Instance(CYCLE, [1, 0.8], taste_variance=[0, 4])
    tastes = instance_of(problem, 0, 1).tastes
    rounds = traced(problem, 6000, replicate=1).groupby(["evaluator", "first", "second"])
    assert not tastes[0].any()
    assert len(rounds) >= 6
    for (who, first, second), own in rounds:
        odds = special.logit(CYCLE[first][second]) + tastes[who, first] - tastes[who, second]
        assert_share(own.outcome, 0.5 + (1, 0.6)[who] * (special.expit(odds) - 0.5))


def test_no_taste_overturns_a_sure_preference():
    rounds = traced(fd.Instance([[0.5, 1], [0, 0.5]], 1, tastes=[[-1e9, 1e9]]), 50)
    assert (rounds.outcome == (rounds["first"] == 0)).all()


def test_tastes_are_normal_and_change_neither_the_arms_nor_regret():
    problem = fd.BradleyTerry(10, 100, taste_variance=4)
    one, other = (instance_of(problem, 0, replicate).tastes for replicate in (0, 1))
    assert stats.kstest(one.ravel(), stats.norm(0, 2).cdf).pvalue > 1e-3
    assert abs(np.corrcoef(one.ravel(), other.ravel())[0, 1]) < 0.1
    regrets = [
        fd.simulate(each, "uniform", 50, 3).curves["cumulative_average_regret"]
        for each in (problem, fd.BradleyTerry(10, 100))
    ]
    assert regrets[0] == regrets[1]


def test_a_phase_keeps_the_tastes_unless_it_names_their_variance():
    changes = {5: {"tie_rate": 0.1}, 9: {"taste_variance": 2}, 20: {"taste_variance": 0}}
    problem = fd.Phases({1: fd.Instance(CYCLE, 1, tastes=[[1, 2, 3]]), **changes})
    played = instance_of(problem, 0, 0)
    first, kept, drawn, gone = (phase.tastes for phase in played.phases.values())
    assert_array_equal(first, kept)
    assert (drawn != first).all()
    assert gone is None
    stored = decode_problem(json.loads(json.dumps(encode_problem(played))))
    assert traced(stored, 60).equals(traced(problem, 60))


def test_tastes_are_a_flag_and_a_sweep_key(cli, tmp_path):
    tastes = [[0, 0, 0], [3, 0, -3.5]]
    wanted = fd.simulate(fd.BradleyTerry(3, tastes=tastes), "ucb", 30, 2)
    command = ["run", "--policy", "ucb", "--horizon", 30, "--replicates", 2, "--arms", 3]
    assert cli(*command, "--tastes", tastes)[1] == f"{wanted}\n"
    spec = {"policies": ["ucb"], "horizon": 30, "problem": {"arms": 3, "tastes": tastes}}
    curves = fd.sweep(spec, tmp_path / "given", replicates=2).curves
    assert curves.select(wanted.curves.column_names).equals(wanted.curves)
    spec["problem"] = {"arms": 3, "taste_variance": [0, 1]}
    assert fd.sweep(spec, tmp_path / "drawn", replicates=2).axes == {"taste_variance": [0, 1]}


def test_tastes_count_towards_the_memory_limit(monkeypatch):
    monkeypatch.setenv("FASTDUEL_MAX_MEMORY_GB", "0.5")
    with pytest.raises(ValueError, match="GB of memory"):
        fd.simulate(fd.BradleyTerry(100, 1_000_000, taste_variance=1), "ucb", 10, 1)


@pytest.mark.filterwarnings("ignore:The ranking may be")
@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: fd.BradleyTerry(taste_variance=-1), "taste_variance is -1"),
        (lambda: fd.BradleyTerry(3, tastes=[1, 2, 3]), "a row for each evaluator"),
        (lambda: fd.BradleyTerry(3, tastes="1,2,3;0,0,0"), "write a row for each evaluator"),
        (lambda: fd.BradleyTerry(3, tastes=[[1, 2]]), "2 columns for 3 arms"),
        (lambda: fd.BradleyTerry(2, tastes=[[1, np.nan]]), "nan"),
        (lambda: fd.Replay(LOG, "logged", taste_variance=1), "source 'model'"),
    ],
)
def test_bad_tastes_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()
