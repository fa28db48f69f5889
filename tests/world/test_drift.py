"""Drift against a slow version that builds each round's whole matrix from the traced scores."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import fastduel as fd
from fastduel import plugin
from fastduel.problems.instance import instance_of
from tests.helpers.logs import LOG
from tests.helpers.problems import CYCLE, traced

CHANGING = fd.Phases(
    {
        1: fd.Mallows(4, evaluators=3),
        20: fd.BradleyTerry(4, 3),
        40: {"drift": 0.3},
        80: {"delay": 4, "taste_variance": 1},
        120: {"drift": 0},
        160: {"drift": 0.1},
        200: fd.BradleyTerry(4, 3, drift=0.2, change_at=250, reliability_after=0.9),
    }
)


def scores_in(rounds):
    return np.stack(rounds.scores)


def matrix_of(scores):
    return special.expit(scores[:, None] - scores)


def gaps_in(rounds, gap="borda"):
    return np.array([fd.Instance(matrix_of(scores)).gaps(gap) for scores in scores_in(rounds)])


def test_scores_start_as_drawn_and_take_independent_normal_steps():
    problem = fd.BradleyTerry(3, 2, drift=0.05)
    one, other = (scores_in(traced(problem, 1500, replicate=r)) for r in (0, 1))
    assert_allclose(matrix_of(one[0]), instance_of(fd.BradleyTerry(3, 2), 0, 0).preferences)
    steps = np.diff(np.hstack([one, other]), axis=0)
    assert stats.kstest(steps.ravel(), stats.norm(0, 0.05).cdf).pvalue > 1e-3
    assert_allclose(np.corrcoef(np.hstack([steps[1:], steps[:-1]]).T), np.eye(12), atol=0.11)
    assert_array_equal(scores_in(traced(problem, 300, "dts", budget=20)), one[:300])


@pytest.mark.parametrize("gap", ["borda", "condorcet", "copeland"])
@pytest.mark.parametrize(("policy", "drift"), [("uniform", 0.3), ("dts", 0.1), ("uniform", 200)])
def test_regret_is_against_the_arms_of_each_round(policy, drift, gap):
    problem = fd.BradleyTerry(5, 2, drift=drift, reliability=1, budget=200)
    rounds = traced(problem, 300, policy, replicate=1)
    gaps = np.take_along_axis(gaps_in(rounds, gap), rounds[["first", "second"]].to_numpy(), 1)
    every, last = (
        fd.simulate(problem, policy, 300, 2, gap=gap, checkpoints=count).curves
        for count in (300, 1)
    )
    assert_allclose(every["cumulative_average_regret"][300:], gaps.mean(1).cumsum(), atol=1e-9)
    assert_allclose(every["cumulative_weak_regret"][300:], gaps.min(1).cumsum(), atol=1e-9)
    assert every[-1:].equals(last[-1:])


def test_votes_follow_the_scores_of_their_round_and_the_tastes():
    @plugin.voter("tells")
    def vote(state, p, eta, evaluator, first, second, t, rng):
        return p

    def chances(rounds):
        own = scores_in(rounds) + np.array([1, 0, -2])
        return special.expit(
            own[rounds.index, rounds["first"]] - own[rounds.index, rounds["second"]]
        )

    conditions = {"drift": 0.1, "tastes": [[1, 0, -2]], "reliability": 1, "delay": 5}
    told = traced(fd.BradleyTerry(3, voter="tells", **conditions), 100)
    assert_allclose(told.outcome, chances(told), atol=1e-12)
    rounds = traced(fd.BradleyTerry(3, **conditions))
    p = chances(rounds)
    misses, weights = rounds.outcome - p, p - 0.5
    assert abs((misses * weights).sum()) < 4 * np.sqrt((p * (1 - p) * weights**2).sum())


def test_metrics_are_against_the_arms_of_their_checkpoint():
    @plugin.metric("lead")
    def lead(estimates, merit, preferences, reliability, t):
        return preferences[0, 1]

    problem = fd.BradleyTerry(4, 2, drift=0.3, budget=10)
    rounds = traced(problem, 200, "mbtw", estimates=True)
    results = fd.simulate(problem, "mbtw", 200, 1, metrics=["lead", "recommended_gap"])
    curves = results.curves.to_pandas()[10:]
    truth = np.array([matrix_of(scores) for scores in scores_in(rounds)])[curves["round"] - 1]
    assert_allclose(curves.lead, truth[:, 0, 1])
    misses = (truth - np.stack(rounds.preferences.iloc[-1])) ** 2
    assert_allclose(curves.preference_error, np.sqrt(misses.sum(axis=(1, 2)) / 12))
    gaps = gaps_in(rounds)[curves["round"] - 1, rounds["first"].iloc[-1]]
    assert_allclose(curves.recommended_gap, gaps, atol=1e-12)
    assert_array_equal(curves.recommended_is_best, gaps == 0)


def test_an_answer_is_judged_by_the_arms_of_the_round_in_which_it_is_given():
    @plugin.rule("hasty", stop=lambda estimates, state, t: t >= 9)
    def select(estimates, state, evaluator, t, rng):
        return 0, 1

    problem = fd.BradleyTerry(2, 1, drift=1)
    curves = fd.simulate(problem, "hasty", 30, 25, checkpoints=1).curves.to_pandas()
    for replicate, wrong in enumerate(curves.wrong_answer):
        rounds = traced(problem, 10, "hasty", replicate=replicate)
        assert wrong == (rounds["first"][9] != rounds.scores[8].argmax())
    assert 0 < curves.wrong_answer.mean() < 1


@pytest.mark.compiled
def test_skipping_changes_no_number_of_a_rule_that_idles_for_certain():
    problem = fd.BradleyTerry(4, 1, reliability=1, drift=0.02, delay="batch(50)")
    results = fd.simulate(problem, ["rmed1", "rmed1:skip=false"], 20_000, 5, metrics="votes")
    curves = results.curves.drop_columns("policy")
    assert curves[:500].equals(curves[500:])
    assert min(curves["votes"].to_pylist()[99::100]) < 5000


def test_a_phase_that_keeps_the_arms_goes_on_from_where_they_are():
    rounds = traced(CHANGING, 300, replicate=1)
    scores, played = scores_in(rounds), instance_of(CHANGING, 0, 1)
    steps = np.abs(np.diff(scores, axis=0, prepend=np.nan)).max(axis=1)
    assert np.isnan(scores[:39]).all()
    assert not steps[119:159].any()
    assert np.r_[steps[40:119], steps[159:199], steps[200:]].min() > 0
    assert np.r_[steps[40:199], steps[200:]].max() < 1.4
    assert_allclose(matrix_of(scores[39]), played.phases[20].preferences)
    assert_allclose(matrix_of(scores[199]), played.phases[200].preferences)
    early = [played.phases[1].gaps()] * 19 + [played.phases[20].gaps()] * 20
    gaps = np.vstack([early, gaps_in(rounds[39:])])
    regret = np.take_along_axis(gaps, rounds[["first", "second"]].to_numpy(), 1).mean(axis=1)
    for same in (CHANGING, played, fd.Generated(lambda rng: CHANGING)):
        curves = fd.simulate(same, "uniform", 300, 2, checkpoints=[150]).curves
        assert_allclose(curves["cumulative_average_regret"][2:], regret.cumsum()[[149, 299]])
        assert_allclose(scores_in(traced(same, 300, replicate=1)), scores, atol=1e-9)


def test_a_trace_keeps_the_scores_of_the_rows_that_it_keeps():
    problem = fd.BradleyTerry(3, 2, drift=0.1)
    every = scores_in(traced(problem, 200, "dts"))
    for options in ({"duels_only": True}, {"rounds": [1, 77, 200]}):
        rounds = traced(problem, 200, "dts", **options)
        assert 2 < len(rounds) < 200
        assert_array_equal(scores_in(rounds), every[rounds["round"] - 1])


@pytest.mark.compiled
def test_a_trace_needs_room_only_for_the_scores_that_it_keeps(monkeypatch):
    monkeypatch.setenv("FASTDUEL_MAX_MEMORY_GB", "0.5")
    problem = fd.BradleyTerry(200, 1, drift=0.1)
    assert len(traced(problem, 200_000, rounds=[200_000]).scores[0]) == 200
    with pytest.raises(ValueError, match="list fewer rounds"):
        traced(problem, 200_000)


def test_replicates_may_differ_in_their_drift_and_their_size():
    def draw(rng):
        return fd.BradleyTerry(rng.integers(3, 5), 2, drift=rng.choice([0, 0.2, 0.5]))

    results, kinds = fd.simulate(fd.Generated(draw), "uniform", 40, 12, checkpoints=1), set()
    for replicate, regret in enumerate(results.curves["cumulative_average_regret"].to_pylist()):
        rounds = traced(fd.Generated(draw), 40, replicate=replicate)
        played = results.instance(replicate)
        gaps = gaps_in(rounds) if played.drift else np.tile(played.gaps(), (40, 1))
        paid = np.take_along_axis(gaps, rounds[["first", "second"]].to_numpy(), 1)
        assert_allclose(regret, paid.mean(axis=1).sum())
        kinds.add((played.arms, played.drift))
    assert len(kinds) > 3


def test_drift_is_a_flag_and_an_axis_and_is_saved(cli, tmp_path):
    wanted = fd.simulate(fd.table1_instance(drift=0.1), "ucb", 30, 2)
    command = ["run", "--policy", "ucb", "--horizon", 30, "--replicates", 2, "--table1", 2]
    assert cli(*command, "--drift", 0.1, "--out", tmp_path / "run")[1] == f"{wanted}\n"
    assert fd.load(tmp_path / "run").problem.drift == 0.1
    spec = {"policies": ["ucb"], "horizon": 30, "replicates": 2}
    fd.sweep(spec | {"problem": {"table1": 2}}, tmp_path / "sweep")
    results = fd.sweep(spec | {"problem": {"table1": 2, "drift": [0, 0.1]}}, tmp_path / "sweep")
    assert results.axes == {"drift": [0, 0.1]}
    curves = results.filter(drift=0.1).curves
    assert curves.select(wanted.curves.column_names).equals(wanted.curves)


@pytest.mark.filterwarnings("ignore:The ranking may be")
def test_any_arms_with_scores_can_drift():
    matrix = matrix_of(np.array([30.0, -30, 0, 1]))
    for problem in (fd.Submatrix(matrix, 3, drift=1), fd.Replay(LOG, drift=1)):
        start = scores_in(traced(problem, 2))[0]
        assert_allclose(matrix_of(start), instance_of(problem, 0, 0).preferences, atol=1e-9)


@pytest.mark.filterwarnings("ignore:The ranking may be")
@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: fd.BradleyTerry(drift=-1), "drift must be"),
        (lambda: fd.Mallows(drift=0.1), "Mallows arms have none"),
        (lambda: fd.Intransitive(drift=0.1), "cycles"),
        (lambda: fd.Instance(CYCLE, drift=0.1), "this matrix has none"),
        (lambda: fd.Submatrix(CYCLE, 3, drift=0.1), "this matrix has none"),
        (lambda: fd.Phases({1: fd.Mallows(), 9: {"drift": 0.1}}), "Mallows arms have none"),
        (lambda: fd.Replay(LOG, "logged", drift=0.1), "source 'model'"),
        (lambda: fd.theory.lower_bound(fd.table1_instance(drift=0.1), 100), "not cover drift"),
    ],
)
def test_drift_is_refused_where_it_has_no_meaning(build, message):
    with pytest.raises(ValueError, match=message):
        build()
