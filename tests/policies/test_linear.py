"""The rules and estimators for features, against their naive twins and on awkward features."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import fastduel as fd
from fastduel import plugin
from fastduel.estimators.fading import fading_for
from tests.helpers import naive_linear as naive
from tests.helpers.policies import NEED_FEATURES
from tests.helpers.rounds import rounds_of

ETA = [1.0, 0.9, 0.5, 0.1]
WORLDS = {
    "fresh": fd.Linear(4, 3, reliability=ETA, tie_rate=0.1),
    "fixed": fd.Linear(4, 3, fresh=False, reliability=ETA),
    "delayed": fd.Linear(4, 3, reliability=ETA, delay="geometric(6)", position_bias=0.2),
    "wide": fd.Linear(19, 18, reliability=ETA),
}


def following(twin, problem, policy, horizon, half_life=None):
    """Yield each round and its features, once the twin has heard all that the policy had."""
    rounds = rounds_of(problem, policy, horizon, estimates=True, rounds=range(1, horizon + 1))
    fading = fading_for(half_life)
    for row in rounds:
        assert_allclose(row["theta"], twin.theta, atol=1e-6)
        yield row, np.array(row["features"])
        for old in rounds[: row["round"]]:
            if old["outcome"] is not None and old.get("heard_at", old["round"]) == row["round"]:
                vote = (old[name] for name in ("evaluator", "first", "second", "outcome"))
                twin.hear(np.array(old["features"]), *vote)
        if row["round"] % fading.period == 0:
            twin.fade(fading.factor)


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize(
    ("policy", "values", "beta", "options"),
    [
        ("maxpair-ucb", naive.maxpair_values, 1, {}),
        ("maxpair-ucb", naive.maxpair_values, 1, {"update": "exact", "ridge": 0.01}),
        ("rcdb", naive.maxpair_values, 3, {"corruption": 8}),
        ("rcdb", naive.maxpair_values, 3, {"corruption": 8, "update": "exact"}),
        ("maxinp", naive.maxinp_values, 1, {"ridge": 2}),
    ],
)
def test_a_published_rule_plays_its_twins_best_pair(world, policy, values, beta, options):
    problem = WORLDS[world]
    twin, horizon = naive.Logistic(problem.dimension, **options), 12 if world == "wide" else 60
    for row, features in following(twin, problem, fd.Policy(policy, **options), horizon):
        wanted = values(twin, features, beta * np.sqrt(problem.dimension))
        assert wanted[row["first"], row["second"]] > wanted.max() - 1e-5


def assert_drawn_alike(played, chances):
    """Each round has its own chances, so compare the counts with their means and variances."""
    chances = np.array(chances)
    for order in (np.argsort(-chances, axis=1), np.indices(chances.shape)[1]):
        ranked = np.take_along_axis(chances, order, axis=1)
        counts = (order == np.array(played)[:, None]).sum(axis=0)
        spread = np.sqrt((ranked * (1 - ranked)).sum(axis=0) + 1)
        assert np.abs((counts - ranked.sum(axis=0)) / spread).max() < 3.5


@pytest.mark.parametrize("horizon", [1, 10**6])  # the planned one, which weighs the coin
def test_colstim_draws_its_leader_as_its_twin_does(horizon):
    twin, rng, played, chances = naive.Logistic(3, ridge=3), np.random.default_rng(0), [], []
    policy = fd.Policy("colstim", ridge=3, beta=0.3, cutoff=2.5, horizon=horizon)
    for row, features in following(twin, fd.Linear(4, 3, score_variance=0.1), policy, 400):
        hopes = features @ twin.theta + 0.3 * twin.widths(features)[row["first"]]
        assert row["second"] == hopes.argmax()
        leaders = naive.colstim_leaders(twin, features, 2.5, horizon, row["round"], rng, 500)
        played.append(row["first"])
        chances.append(np.bincount(leaders, minlength=4) / 500)
    assert_drawn_alike(played, chances)


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize(
    ("policy", "options"), [("bs-lin", {}), ("bs-lin", {"trusted": [1]}), ("bs-lin-k", {})]
)
def test_bs_lin_has_its_twins_estimates_and_leader(world, policy, options):
    problem, told = WORLDS[world], ETA if policy == "bs-lin-k" else None
    twin = naive.Weighted(problem.dimension, 4, told=told, **options)
    for row, features in following(twin, problem, fd.Policy(policy, **options), 60):
        assert_allclose(row["reliability"], (1 + twin.w) / 2, atol=1e-6)
        utilities = features @ twin.theta
        assert utilities[[row["first"], row["second"]]].max() > utilities.max() - 1e-5


@pytest.mark.parametrize("world", ["fresh", "fixed"])
def test_bs_lin_forgets_as_its_twin_does(world):
    twin = naive.Weighted(3, 4)
    rows = list(following(twin, WORLDS[world], "bs-lin:half_life=100", 60, half_life=100))
    assert twin.count() < 0.9 * sum(row["outcome"] is not None for row, _ in rows)


def test_bs_lin_draws_its_rival_from_the_narrowed_posterior():
    eta, rng, played, chances = [1.0, 0.8], np.random.default_rng(0), [], []
    problem = fd.Linear(4, 3, score_variance=0.1, reliability=eta, arrivals="round-robin")
    twin = naive.Weighted(3, 2, told=eta)
    narrowing = np.minimum(1, twin.u * twin.u.sum() / (twin.u**2).sum())
    for row, features in following(twin, problem, "bs-lin-k", 250):
        if len(twin.votes) > 3:
            rivals = twin.rivals(features, narrowing[row["evaluator"]], rng, 500)
            played.append(row["second"])
            chances.append(np.bincount(rivals, minlength=4) / 500)
    assert_drawn_alike(played, chances)


def test_bs_lin_tests_the_sign_against_the_worst_arm_as_often_as_it_is_in_doubt():
    tests, chances = [], []
    for replicate in range(150):
        problem = fd.Linear(30, 2, evaluators=1, reliability=0.8)
        rows = rounds_of(problem, "bs-lin", 8, replicate=replicate)
        twin = naive.Weighted(2, 1)
        for row in rows:
            features = np.array(row["features"])
            if twin.votes:
                rivals = twin.rivals(features, 1, np.random.default_rng(0), 200)
                worst, risk = (features @ twin.theta).argmin(), stats.norm.sf(twin.sign_evidence)
                tests.append(row["second"] == worst)
                chances.append(risk + (1 - risk) * np.mean(rivals == worst))
            if row["outcome"] is not None:
                twin.hear(features, 0, row["first"], row["second"], row["outcome"])
    assert abs(np.sum(tests) - np.sum(chances)) < 3.5 * np.sqrt(np.sum(chances))


def test_rescaling_or_shifting_any_feature_changes_nothing_for_bs_lin():
    rng = np.random.default_rng(0)
    pool, theta, scales = rng.normal(size=(50, 5, 3)), rng.normal(size=3), np.array([1e-9, 7, 1e6])
    plain, scaled = (
        fd.trace(fd.Linear(features=features, theta=own), "bs-lin", 300, features=False)
        for features, own in ((pool, theta), ((pool + 3) * scales, theta / scales))
    )
    assert plain.drop_columns("scores").equals(scaled.drop_columns("scores"))


def test_bs_lin_explores_a_feature_that_varies_only_later():
    early = np.array([[1.0, 0], [0, 0], [-1, 0]])
    late = early + np.array([[0, 0], [0, 1], [0, 0]])
    theta = [1, 4]
    phases = {1: fd.Linear(features=early, theta=theta), 301: fd.Linear(features=late, theta=theta)}
    results = fd.simulate(fd.Phases(phases, reliability=1), "bs-lin", 600, 10)
    assert results.summary()["recommended_is_best"][0].as_py() == 1


AWKWARD = {
    "constant": lambda x: np.dstack([x, np.full(x.shape[:2], 0.1 + 0.2)]),
    "collinear": lambda x: np.dstack([x, x, x.sum(axis=2)]),
    "huge and collinear": lambda x: 1e11 * np.dstack([x, x]),
    "tiny": lambda x: 1e-150 * x,
    "equal arms": lambda x: x[:, [0, 0, 1, 1]],
    "far from 0": lambda x: x + 1e9,
}


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("policy", [*NEED_FEATURES, "maxpair-ucb:update=exact,ridge=1e-12"])
def test_awkward_features_give_finite_results(policy, kind):
    pool = AWKWARD[kind](np.random.default_rng(0).normal(size=(5, 4, 2)))
    problems = fd.Instances([fd.Linear(features=pool), fd.Linear(features=pool[0], reliability=1)])
    curves = fd.simulate(problems, policy, 40, 4, metrics=["theta_error"]).curves
    assert all(np.isfinite(curves[name]).all() for name in curves.column_names[1:])


@pytest.mark.compiled
def test_bs_lin_beats_a_blind_rule_in_a_hostile_crowd_and_learns_who_is_who():
    problem = fd.Linear(reliability=[1, 1, 1, 0.5, 0])
    metrics = ["theta_error"]
    ours, blind = (
        fd.simulate(problem, ["bs-lin", "maxpair-ucb"], 2000, 60, metrics=metrics)
        .summary()
        .to_pylist()
    )
    assert ours["cumulative_average_regret"] < 0.7 * blind["cumulative_average_regret"]
    assert ours["reliability_error"] < 0.15
    assert ours["theta_error"] < 0.7 * blind["theta_error"]


def test_a_rare_exact_refit_holds_its_estimate_in_between():
    policy = "maxpair-ucb:update=exact,refit_growth=1"
    rows = rounds_of(fd.Linear(4, 2), f"{policy},beta=99", 20, estimates=True, rounds=range(1, 21))
    changed = [
        now["round"]
        for now, before in zip(rows[1:], rows, strict=False)
        if now["theta"] != before["theta"]
    ]
    assert changed == [2, 3, 5, 9, 17]


def test_a_users_rule_reads_what_the_built_in_ones_do():
    @plugin.rule("my-pair")
    def select(estimates, state, evaluator, t, rng):
        best, most = (0, 0), -np.inf
        for i in range(estimates.arms):
            own = 0.0
            for k in range(estimates.dimension):
                own += plugin.feature(estimates, i, k) * plugin.theta(estimates, k)
            for j in range(i + 1):
                hope = (
                    own + plugin.utility(estimates, j) + 2 * plugin.utility_width(estimates, i, j)
                )
                if hope > most:
                    best, most = (i, j), hope
        return best

    twin = naive.Logistic(3)
    for row, features in following(twin, WORLDS["delayed"], "my-pair", 60):
        wanted = naive.maxpair_values(twin, features, 2)
        assert wanted[row["first"], row["second"]] > wanted.max() - 1e-5
    assert fd.Policy("my-pair").settings()["estimator"] == "linear"


def test_a_users_own_name_theta_does_not_change_the_estimator():
    theta = 0.5

    @plugin.rule("old")
    def select(estimates, state, evaluator, t, rng):
        return 0, 1 if plugin.preference(estimates, 1, 0) > theta else 2

    assert fd.Policy("old").settings()["estimator"] == "pooled"


@pytest.mark.parametrize(
    ("problem", "policy", "message"),
    [
        (fd.BradleyTerry(), "bs-lin", "'bs-lin' needs arms with features"),
        (fd.Linear(), "dts:estimator=linear", "cannot use estimator=linear"),
        (fd.Linear(), "maxinp:estimator=pooled", "works only with estimator=linear"),
        (fd.Linear(), "maxinp:ridge=0", "ridge must be a number from 1e-12"),
    ],
)
def test_what_does_not_go_together_is_refused(problem, policy, message):
    with pytest.raises(fd.InputError, match=message):
        fd.simulate(problem, policy, 10, 1)


def test_theta_does_not_swing_when_the_votes_are_surer_than_it_is_told():
    rng, theta, lengths = np.random.default_rng(0), np.array([1.5, -1, 0.5]), []
    agent = fd.Agent("bs-lin-k", 2, 1, reliability=0.6, dimension=3)
    for features in rng.normal(size=(400, 2, 3)):
        agent.observe(
            0, 0, 1, (features[0] - features[1]) @ theta > rng.logistic(), features=features
        )
        lengths.append(np.linalg.norm(agent.theta))
    assert min(lengths[300:]) > 0.8 * max(lengths[300:])


def test_bs_ts_k_settles_at_once_when_told_another_reliability():
    rng = np.random.default_rng(0)
    retold, told = (fd.Agent("bs-ts-k", 3, 1, reliability=eta) for eta in (0.1, 0.9))
    for _ in range(300):
        first, second = rng.choice(3, 2, replace=False)
        outcome = (first - second > rng.logistic()) == (rng.random() < 0.9)
        for agent in (retold, told):
            agent.observe(0, first, second, outcome)
    retold.set_reliability(0, 0.9)
    assert_allclose(retold.preferences, told.preferences, atol=0.02)
