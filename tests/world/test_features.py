"""Worlds whose arms have features."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import fastduel as fd
from fastduel import plugin
from fastduel.problems.gaps import GAPS, gaps_of_scores

POOL = np.random.default_rng(0).normal(size=(7, 4, 3))
SOURCES = {
    "fresh": {"arms": 4, "dimension": 3},
    "drawn once": {"arms": 4, "dimension": 3, "fresh": False},
    "fixed": {"features": POOL[0]},
    "pool": {"features": POOL},
    "one of the pool": {"features": POOL, "fresh": False},
}
each_source = pytest.mark.parametrize("source", SOURCES)


def column(rounds, name):
    return np.array(rounds[name].to_pylist())


@each_source
def test_features_depend_on_the_seed_the_replicate_and_the_round_alone(source):
    problem = fd.Linear(**SOURCES[source])
    shown = column(fd.trace(problem, "bs-lin", 30, replicate=1), "features")
    noisy = fd.Linear(**SOURCES[source], delay=4, tie_rate=0.5, evaluators=3)
    assert np.array_equal(shown[:20], column(fd.trace(noisy, "dts", 20, replicate=1), "features"))
    assert (np.ptp(shown, axis=0).max() > 0) == problem.fresh
    others = [column(fd.trace(problem, "dts", 30, replicate=r), "features") for r in (2, 3)]
    assert all(np.array_equal(shown, other) for other in others) == (source == "fixed")


@each_source
@pytest.mark.parametrize("gap", GAPS)
def test_regret_is_the_gaps_of_each_rounds_own_features(source, gap):
    problem = fd.Linear(**SOURCES[source], delay=2)
    results = fd.simulate(problem, "bs-lin", 50, 3, gap=gap, checkpoints=7)
    rounds = fd.trace(problem, "bs-lin", 50, replicate=2)
    utilities = column(rounds, "features") @ results.instance(2).theta
    assert_allclose(column(rounds, "scores"), utilities, atol=1e-12)
    gaps = gaps_of_scores(utilities, gap)
    paid = np.array([gaps[np.arange(50), column(rounds, side)] for side in ("first", "second")])
    last = results.curves.to_pylist()[-1]
    assert_allclose(last["cumulative_average_regret"], paid.mean(axis=0).sum())
    assert_allclose(last["cumulative_weak_regret"], paid.min(axis=0).sum(), atol=1e-12)


def test_the_gap_is_utility_by_default_and_needs_features():
    assert fd.simulate(fd.Linear(), "uniform", 5, 1).settings["gap"] == "utility"
    assert gaps_of_scores(np.array([[1.0, 3, 0]]), "utility").tolist() == [[2, 0, 3]]
    with pytest.raises(fd.InputError, match="'utility' needs arms with features"):
        fd.simulate(fd.BradleyTerry(), "uniform", 5, 1, gap="utility")
    with pytest.raises(fd.InputError, match="'theta_error' needs arms with features"):
        fd.simulate(fd.BradleyTerry(), "uniform", 5, 1, metrics=["theta_error"])


def test_random_features_are_uniform_and_independent():
    shown = column(fd.trace(fd.Linear(17, 2, feature_range=3), "uniform", 400), "features")
    assert stats.kstest(shown.ravel(), stats.uniform(-3, 6).cdf).pvalue > 1e-3
    with_next_round = np.hstack([shown[:-1].reshape(399, -1), shown[1:].reshape(399, -1)])
    assert np.abs(np.corrcoef(with_next_round.T) - np.eye(68)).max() < 0.25


def test_a_pool_is_drawn_from_evenly():
    shown = column(fd.trace(fd.Linear(features=POOL), "uniform", 700), "features")
    counts = [(shown == one).all(axis=(1, 2)).sum() for one in POOL]
    assert sum(counts) == 700
    assert stats.chisquare(counts).pvalue > 1e-3


@pytest.mark.parametrize("source", ["drawn once", "one of the pool"])
def test_a_utility_has_the_score_variance(source):
    problem = fd.Linear(**SOURCES[source], score_variance=3)
    results = fd.simulate(problem, "uniform", 1, 1000)
    played = map(results.instance, range(1000))
    variances = [np.var(one.features @ one.theta, ddof=1) for one in played]
    assert np.mean(variances) == pytest.approx(3, rel=0.15)


def test_votes_follow_the_logistic_of_the_rounds_utilities():
    rounds = fd.trace(fd.Linear(4, 2, reliability=0.9), "uniform", 3000, features=False)
    scores, places = column(rounds, "scores"), np.arange(3000)
    lead = scores[places, column(rounds, "first")] - scores[places, column(rounds, "second")]
    chance = 0.1 + 0.8 * special.expit(lead)
    surprise = (column(rounds, "outcome") - chance) * lead
    assert abs(surprise.sum()) < 3.5 * np.sqrt((chance * (1 - chance) * lead**2).sum())
    assert "features" not in rounds.column_names


def test_a_delayed_vote_is_heard_with_the_features_of_its_round_across_phases():
    heard = []

    class Listener:
        def __init__(self, arms, evaluators, rng):
            pass

        def select(self, evaluator, features):
            return 0, 1 + int(features[:, 0].argmax() == 2)

        def observe(self, evaluator, first, second, outcome, round, features):
            heard.append((round, features))

    phases = {1: fd.Linear(4, 3), 11: fd.Linear(features=POOL[0]), 16: fd.Linear(features=POOL)}
    rounds = fd.trace(fd.Phases(phases, delay="geometric(8)"), Listener, 40)
    shown = column(rounds, "features")
    assert len(heard) > 20
    assert all(np.array_equal(features, shown[t - 1]) for t, features in heard)
    assert np.array_equal(column(rounds, "second") == 2, shown[:, :, 0].argmax(axis=1) == 2)


def test_a_spent_budget_leaves_the_best_estimated_arm_of_each_round():
    problem = fd.Linear(5, 3, budget=20)
    rounds = fd.trace(problem, "maxinp", 80, estimates=True, rounds=range(1, 81))
    estimated = np.einsum("tad,td->ta", column(rounds, "features"), column(rounds, "theta"))
    assert np.array_equal(column(rounds, "first")[50:], estimated.argmax(axis=1)[50:])
    assert np.array_equal(column(rounds, "first")[50:], column(rounds, "second")[50:])
    gaps = gaps_of_scores(column(rounds, "scores"), "utility")
    paid = sum(gaps[np.arange(80), column(rounds, side)].sum() for side in ("first", "second"))
    regret = fd.simulate(problem, "maxinp", 80, 1, checkpoints=1).curves[
        "cumulative_average_regret"
    ]
    assert regret[0].as_py() == pytest.approx(paid / 2)


def test_the_metrics_of_a_linear_policy_are_those_of_the_checkpoints_features():
    problem, metrics = fd.Linear(4, 3), ["theta_error"]
    results = fd.simulate(
        problem, ["maxpair-ucb", "uniform"], 30, 1, checkpoints=1, metrics=metrics
    )
    ours, blind = results.curves.to_pylist()
    last, after = fd.trace(problem, "maxpair-ucb", 31, estimates=True, rounds=[30, 31]).to_pylist()
    assert ours["theta_error"] == pytest.approx(
        np.linalg.norm(after["theta"] - results.instance(0).theta)
    )
    recommended = (np.array(last["features"]) @ after["theta"]).argmax()
    assert ours["recommended_is_best"] == (recommended == np.argmax(last["scores"]))
    assert blind["theta_error"] is None
    estimated = np.array(after["features"]) @ after["theta"]
    assert np.array_equal(np.array(after["preferences"]) > 0.5, estimated[:, None] > estimated)


@each_source
def test_a_replicates_instance_and_a_saved_run_play_the_same_again(source, tmp_path):
    problem = fd.Linear(**SOURCES[source], change_at=10, reliability_after="beta(1,2)")
    results = fd.simulate(problem, "bs-lin", 30, 2)
    results.save(tmp_path)
    again = fd.simulate(fd.load(tmp_path).instance(1), "bs-lin", 30, 2)
    assert again.curves.to_pylist()[-1] == pytest.approx(results.curves.to_pylist()[-1])


def test_fixed_features_are_the_matrix_that_they_imply_for_a_rule_without_features():
    theta = np.array([1.0, -1, 0.5])
    utilities = POOL[0] @ theta
    matrix = fd.Instance(special.expit(utilities[:, None] - utilities))
    assert_allclose(fd.Linear(features=POOL[0], theta=theta).preferences, matrix.preferences)
    ours, plain = (
        fd.simulate(problem, "dts", 3000, 3, gap="borda").curves["cumulative_average_regret"]
        for problem in (fd.Linear(features=POOL[0], theta=theta), matrix)
    )
    assert_allclose(ours, plain)


def test_a_users_function_may_draw_linear_problems_and_a_voter_sees_their_chances():
    @plugin.voter("sure")
    def vote(state, p, eta, evaluator, first, second, t, rng):
        return 1.0 * (p > 0.5)

    def draw(rng):
        return fd.Linear(features=rng.normal(size=(3, 4, 2)), theta=rng.normal(size=2))

    problem = fd.Generated(draw, voter="sure")
    together = fd.simulate(problem, "uniform", 20, 3, n_jobs=1).curves.to_pylist()[-1]
    rounds = fd.trace(problem, "uniform", 20, replicate=2)
    scores, places = column(rounds, "scores"), np.arange(20)
    first, second = (scores[places, column(rounds, side)] for side in ("first", "second"))
    assert np.array_equal(column(rounds, "outcome"), first > second)
    regret = (scores.max(axis=1) - (first + second) / 2).sum()
    assert together["cumulative_average_regret"] == pytest.approx(regret)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"features": [1, 2, 3]}, r"shape \(arms, dimension\).*not \(3,\)"),
        ({"features": [[1, 2, 3]]}, "the number of arms is 1"),
        ({"features": [[1, np.nan], [0, 1]]}, r"features\[0, 1\] is nan"),
        ({"features": [[1, 2], [0]]}, "rows of one length"),
        ({"features": "pool.npy"}, r"not the path 'pool.npy'; pass np.load"),
        ({"arms": POOL}, "an array as features="),
        ({"dimensions": 3}, "Did you mean 'dimension'"),
        ({"features": np.ones((3, 2))}, "all arms have the same features"),
        ({"features": np.broadcast_to(0.0, (10**6, 10, 10))}, "the limit is 50,000,000"),
        ({"features": np.zeros((2, 1025))}, "the limit is 1,024"),
        ({"features": POOL, "theta": [1, 2]}, "theta has 2 numbers, but each arm has 3"),
        ({"features": POOL, "arms": 5}, "arms is 5, but the shape of features makes it 4"),
        ({"features": POOL[0], "fresh": True}, "cannot be fresh"),
        ({"features": POOL, "feature_range": 2}, "feature_range is for random features"),
        ({"theta": [1, 2], "dimension": 3}, "the shape of theta makes it 2"),
        ({"theta": [1, 2], "score_variance": 3}, "score_variance is for a random theta"),
        ({"theta": [[1, 2]]}, "theta must be a list"),
        ({"dimension": 0}, "dimension must be a whole number from 1 to 1,024"),
        ({"drift": 0.1}, "give Phases of Linear problems"),
    ],
)
def test_a_mistake_is_named(keywords, message):
    with pytest.raises(fd.InputError, match=message):
        fd.Linear(**keywords)


def test_phases_keep_one_dimension():
    with pytest.raises(fd.InputError, match="same number of features, not 0 and 5"):
        fd.Phases({1: fd.Linear(), 5: fd.BradleyTerry()})
