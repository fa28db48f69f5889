"""Fans, tastes, corrections, and the scale of a fit."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import fastduel as fd
from benchmarks import check_fit
from benchmarks.vote_logs import biased_log, joined, simulated_log
from tests.helpers.logs import AWKWARD, METHODS, SCORES, log_of

pytestmark = pytest.mark.filterwarnings("ignore:Fans", "ignore:There are too few")


@pytest.mark.slow
@pytest.mark.compiled
@pytest.mark.parametrize("repeats", [100, 2000])
@pytest.mark.parametrize("kind", ["pair", "arm", "hidden, pair", "hidden, arm"])
def test_a_fan_is_flagged_and_cannot_move_a_gap(kind, repeats):
    for moved, unbounded, flagged in check_fit.fan_effects(kind, repeats, 3):
        assert moved < 0.3 < unbounded
        assert flagged


@pytest.mark.compiled
@pytest.mark.parametrize("arms", [2, 3, 8])
def test_a_busy_judge_who_is_sharper_than_the_crowd_keeps_its_weight(arms):
    rng, scores = np.random.default_rng(0), np.linspace(2.5, -2.5, arms)
    votes = joined(
        simulated_log(rng, scores, np.full(20, 0.7), 400),
        simulated_log(rng, scores, np.ones(1), 5000),
    )
    fit, unbounded = fd.fit(votes), fd.fit(votes, bound_repeats=False)
    assert_allclose(fit.arms["score"], unbounded.arms["score"], atol=0.01)
    assert fit.evaluators["verdict"][-1].as_py() != "fan"


@pytest.mark.compiled
def test_a_minority_taste_is_not_an_attack():
    rng, scores = np.random.default_rng(0), np.linspace(1.5, -1.5, 8)
    majority = simulated_log(rng, scores, np.full(35, 0.95), 7000)
    for theirs, verdict, note in (
        (scores[[3, 7, 6, 5, 4, 0, 2, 1]], "dissenter", "splits in taste"),
        (-scores, "attacker", "15 evaluators surely vote against"),
    ):
        fit = fd.fit(joined(majority, simulated_log(rng, theirs, np.full(15, 0.95), 3000)))
        verdicts = fit.evaluators["verdict"].to_pylist()
        assert set(verdicts[:35]) - {"too few votes to tell"} == {"reliable"}
        assert verdicts[35:] == [verdict] * 15
        assert note in repr(fit)
    assert "splits" not in repr(fd.fit(majority))


@pytest.mark.parametrize("method", METHODS)
def test_a_count_is_the_same_as_repeating_the_row(method):
    rng = np.random.default_rng(0)
    frame = biased_log(rng, SCORES, np.array([0.9, 0.8, 0.7]), 90).assign(prompt=np.arange(90) % 30)
    counted = frame.assign(count=rng.integers(1, 4, 90))
    options = {"cluster": "prompt"} | ({"position": True} if method == METHODS[0] else {})
    one, other = (
        fd.fit(log, method, **options)
        for log in (counted, frame.loc[frame.index.repeat(counted["count"])])
    )
    for table in ("arms", "evaluators"):
        pd.testing.assert_frame_equal(
            *(getattr(fit, table).to_pandas() for fit in (one, other)), atol=2e-3
        )


@pytest.mark.parametrize("cluster", [None, "prompt"])
def test_the_corrected_fit_is_a_logistic_regression(cluster):
    log = biased_log(np.random.default_rng(0), SCORES, np.ones(1), 600).assign(
        prompt=np.arange(600) // 4
    )
    arms = pd.get_dummies(log.left).astype(float) - pd.get_dummies(log.right)
    columns = arms.iloc[:, 1:].assign(length=log.length, seat=1.0)
    theirs = sm.Logit(log.winner == "left", columns).fit(disp=0)
    fit = fd.fit(
        log, position=True, covariates=["length"], anchor=0, prior_variance=1e9, cluster=cluster
    )
    ours = pd.concat(
        [
            fit.arms.sort_by("arm")[1:].to_pandas().rename(columns={"score": "effect"}),
            fit.effects.to_pandas(),
        ]
    )
    assert_allclose(ours.effect, theirs.params, atol=1e-6)
    assert_allclose(fit.predict(log), theirs.predict(columns), atol=1e-6)
    reach = 1.96 * theirs.bse
    if cluster:
        robust = theirs.model.fit(disp=0, cov_type="cluster", cov_kwds={"groups": log.prompt})
        reach = np.maximum(reach, 1.976 * robust.bse)  # Student's t, with 149 degrees of freedom
    assert_allclose(ours.high - ours.effect, reach, rtol=0.01)


@pytest.mark.compiled
def test_corrected_intervals_cover_the_truth():
    covered = []
    for rng in check_fit.seeded(20):
        log = biased_log(rng, SCORES, np.ones(20), 3000)
        for options in ({"covariates": "length"}, check_fit.PLAIN):
            arms = fd.fit(log, **options).arms.sort_by("arm").to_pandas()
            covered.append(((arms.low < SCORES) & (arms.high > SCORES)).mean())
    assert np.mean(covered[::2]) > 0.88
    assert np.mean(covered[1::2]) < 0.7


def test_covariates_that_cannot_work_are_named():
    log = biased_log(np.random.default_rng(0), SCORES, np.ones(1), 100)
    log["size"], log["words"] = log.left.astype(int) - log.right.astype(int), log.length.abs()
    with pytest.warns(UserWarning, match="cannot separate the effect of 'size'"):
        effects = fd.fit(log, covariates=["size", "length"]).effects
    assert effects["effect"].is_null().to_pylist() == [True, False]
    with pytest.warns(UserWarning, match="'words' is always positive"):
        fd.fit(log, covariates="words")
    with pytest.raises(ValueError, match=r"row 0 .*'winner' cell.*write a number"):
        fd.fit(log, covariates="winner")
    with pytest.raises(ValueError, match="need the method bradley-terry"):
        fd.fit(log, "pairwise", position=True)
    with pytest.raises(ValueError, match="which arm came first"):
        fd.fit(pd.DataFrame({"winner": ["x"], "loser": ["y"]}), position=True)


def test_swapping_turns_the_covariates_too():
    log = biased_log(np.random.default_rng(0), SCORES, np.ones(1), 100)
    written = log.assign(left=log.right, right=log.left, length=-log.length, flip=1)
    fits = (
        fd.fit(one, position=True, covariates="length")
        for one in (log, fd.read_votes(written, swapped="flip"))
    )
    assert_allclose(*(fit.effects["effect"] for fit in fits))


def test_anchors_and_elo_change_only_the_zero_and_the_unit():
    votes = simulated_log(np.random.default_rng(0), SCORES, np.full(3, 0.9), 300)
    plain, elo = fd.fit(votes), fd.fit(votes, anchor=votes.arms[2], scale="elo")
    assert_allclose(elo.preferences, plain.preferences)
    assert elo.arms.select(["rank", "rank_low", "rank_high"]) == plain.arms.select(
        ["rank", "rank_low", "rank_high"]
    )
    for row in elo.arms.to_pylist():
        wanted = 1000 + 400 / np.log(10) * np.array(plain.difference(row["arm"], 2))
        assert_allclose([row["score"], row["low"], row["high"]], wanted)
    with pytest.raises(ValueError, match="no chain of votes links"):
        fd.fit(log_of(*AWKWARD["2 groups"])).difference("x", "u")
    with pytest.raises(ValueError, match="unknown arm 'nobody'"):
        fd.fit(votes, anchor="nobody")


@pytest.mark.compiled
def test_a_replay_reproduces_seats_and_ties():
    seats, ties = [0.4, 0, -0.3], [0, 0.3, 0.1]
    problem = fd.Instance(
        1 / (1 + np.exp(SCORES - SCORES[:, None])), [1, 0.9, 1], position_bias=seats, tie_rate=ties
    )

    def habits(problem):
        rounds = fd.trace(problem, "uniform", 30_000).to_pandas()
        rounds["right"] = np.where(
            rounds["first"] < rounds["second"], rounds.outcome, 1 - rounds.outcome
        )
        return rounds, rounds.assign(tie=rounds.outcome == 0.5).groupby("evaluator")[
            ["outcome", "tie", "right"]
        ].mean()

    rounds, logged = habits(problem)
    assert_allclose(logged.outcome, 0.5 + np.multiply(seats, 1 - np.array(ties)) / 2, atol=0.015)
    votes = fd.read_votes(rounds.drop(columns="right"), first_wins=1)
    assert_allclose(habits(fd.Replay(votes, position=True))[1], logged, atol=0.03)
    with pytest.raises(ValueError, match="their own habits"):
        fd.Replay(votes, "logged", position=True)


def test_an_agent_takes_whole_counts_and_refuses_shares():
    votes = dataclasses.replace(
        fd.read_votes(log_of("x y left a 1", "x y right a 1")), count=np.array([9.0, 3.0])
    )
    assert fd.Agent.from_votes(votes, "ucb").preferences[0, 1] == 0.75
    with pytest.raises(ValueError, match="only whole votes"):
        fd.Agent.from_votes(dataclasses.replace(votes, count=votes.count / 2))
