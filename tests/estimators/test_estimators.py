import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastduel as fd
from fastduel.estimators import terms, unknown
from tests.helpers import naive

CLOSE = {"rtol": 1e-9, "atol": 1e-9}
ETA = [0.9, 0.5, 0.1, 0.9, 1.0, 0.62]


@pytest.fixture(params=["dense", "sparse"])
def layout(request, monkeypatch):
    """An agent is always sparse, but here it also stands in for the simulator's dense state."""
    monkeypatch.setattr(unknown, "fastest_terms", getattr(terms, f"{request.param}_terms"))


def follow(text, arms, eta, votes, every=1):
    policy = fd.Policy(text)
    agent = fd.Agent(policy, arms, len(eta), reliability=eta)
    slow = naive.Estimator(policy, arms, eta)
    history = naive.random_votes(np.random.default_rng(3), arms, len(eta), votes)
    for count, vote in enumerate(history, 1):
        agent.observe(*vote)
        slow.observe(*vote)
        if count % every == 0:
            assert_allclose(agent.preferences, slow.p, **CLOSE)
            assert_allclose(agent.reliability, slow.eta, **CLOSE)
            assert_allclose(agent.radius, slow.radius(count + 1), **CLOSE)
    return agent


@pytest.mark.parametrize(
    "policy",
    [
        "ucb",
        "ucb:alpha=2",
        "bs-k",
        "bs-k:alpha_rule=fixed,alpha=1.5",
        "bs-k:weighting=counts",
        "bs-k-pooled",
        "bs-un",
        "bs-un:alpha_rule=fixed,sweeps=1",
        "bs-un:gamma=0",
        "bs-un:prior=0.8,gamma=5",
        "bs-un:gamma=2,sweeps=3,weighting=counts",
        "bs-un-pooled",
        "bs-un:refit_every=7",
        "bs-un:refit_growth=0.2",
        "bs-un-pooled:refit_every=7",
    ],
)
def test_estimates_match_the_formulas_after_every_vote(policy, layout):
    follow(policy, 4, ETA, 120)


@pytest.mark.parametrize("policy", ["bs-k", "bs-un", "bs-un-pooled:refit_every=5"])
def test_a_large_crowd_is_stored_sparsely_with_the_same_estimates(policy):
    eta = np.random.default_rng(0).random(400).round(2).tolist()
    assert follow(policy, 6, eta, 60)._state.estimator.terms.cells.hashed


@pytest.mark.slow
@pytest.mark.compiled
def test_running_sums_do_not_drift(layout):
    # Pairs and evaluators each fill more than one vector.
    follow("bs-un", 7, [0.8] * 18, 1300, every=100)


@pytest.mark.parametrize("name", ["bs-un", "dts-b"])
def test_an_evaluators_one_vote_is_not_counted_again_when_others_vote(name):
    agent = fd.Agent(name, 2, 2)
    agent.observe(1, 0, 1, 0)
    for _ in range(300):
        agent.observe(0, 0, 1, 1)
    assert agent.reliability[1] > 0.95  # one ridge step from 1 gives at least 50/52


@pytest.mark.parametrize("name", ["bs-un", "dts-b"])
def test_a_trusted_dissenter_gives_the_mirror_image_of_the_estimates(name):
    plain, trusting = fd.Agent(name, 3, 4), fd.Agent(name, 3, 4, trusted=0)
    mirrored = []
    for evaluator, first, second, outcome in naive.random_votes(
        np.random.default_rng(0), 3, 4, 300
    ):
        for agent in (plain, trusting):
            agent.observe(evaluator, first, second, outcome if evaluator else 1 - outcome)
        mirrored.append(trusting._state.estimator.mirrored[0])
        for found, wanted in (
            (trusting.reliability, plain.reliability),
            (trusting.preferences, plain.preferences),
        ):
            assert_allclose(found, 1 - wanted if mirrored[-1] else wanted, **CLOSE)
    assert all(mirrored[-100:])


def test_a_mirrored_agent_treats_newcomers_as_if_they_were_listed_at_first():
    names = [f"e{number}" for number in range(40)]
    listed, growing = (fd.Agent("dts-b", 2, known, trusted="e0") for known in (names, ["e0"]))
    for name in names:
        for agent in (listed, growing):
            agent.observe(name, 0, 1, int(name != "e0"))
    assert listed.preferences[0, 1] < 0.5
    assert_allclose(growing.reliability, listed.reliability, **CLOSE)


@pytest.mark.slow
@pytest.mark.compiled
def test_a_large_crowd_needs_no_option():
    results = fd.simulate(fd.BradleyTerry(10, 1000), "dts-b", replicates=40, checkpoints=1)
    assert results.summary()["recommended_is_best"][0].as_py() > 0.85


@pytest.mark.slow
@pytest.mark.compiled
def test_a_small_honest_crowd_is_seldom_turned_upside_down():
    problem = fd.BradleyTerry(reliability="beta(2,1,min_mean=0.55)")
    curves = fd.simulate(problem, "dts-b", replicates=600, checkpoints=1).curves
    assert np.mean(curves["cumulative_weak_regret"].to_numpy() > 2500) < 0.015


def test_votes_by_spammers_alone_say_nothing():
    agent = fd.Agent("bs-k-pooled", 2, 1, reliability=[0.5])
    agent.observe(0, 0, 1, 1)
    assert agent.preferences[0, 1] == 0.5
    assert agent.radius.tolist() == [[0, np.inf], [np.inf, 0]]


@pytest.mark.parametrize("weighting", ["equal", "counts"])
@pytest.mark.parametrize("seed", range(3))
def test_public_functions_match_the_formulas(seed, weighting):
    rng = np.random.default_rng(seed)
    wins = rng.integers(0, 8, (6, 5, 5)) * (rng.random((6, 5, 5)) < 0.3) / 2
    prior = rng.random(6)
    p = fd.estimate_preferences(wins, ETA, weighting=weighting)
    assert_allclose(p, naive.preferences(*naive.by_value(wins, ETA), weighting), **CLOSE)
    assert_allclose(
        fd.estimate_reliability(wins, p, prior=prior, gamma=3, weighting=weighting),
        naive.reliability(wins, p, prior, 3, weighting),
        **CLOSE,
    )
    for clip in (False, True):
        ours = fd.estimate_jointly(wins, prior=prior, gamma=3, weighting=weighting, clip=clip)
        for found, wanted in zip(
            ours, naive.descent(wins, prior, 3, 2, weighting, clip), strict=True
        ):
            assert_allclose(found, wanted, **CLOSE)
    for options in ({}, {"alpha_rule": "fixed", "alpha": 2}, {"radius": "pooled"}):
        pooled = naive.radius(*naive.by_value(wins, ETA), 50, **options)
        assert_allclose(fd.confidence_radius(wins, ETA, 50, **options), pooled, **CLOSE)
        apart = fd.confidence_radius(wins, ETA, 50, pool_equal=False, **options)
        assert_allclose(apart, naive.radius(wins, ETA, 50, **options), **CLOSE)


def test_the_estimate_is_unbiased_under_non_adaptive_sampling():
    # Every pair of 60 arms is an independent trial of p = 0.9, and clipping would bias the mean.
    rng, eta, trials = np.random.default_rng(0), np.array([0.7, 0.2, 0.55]), (3, 60, 60)
    chance = (eta * 0.9 + (1 - eta) * 0.1)[:, None, None]
    won = rng.binomial(3, chance, trials)
    wins = np.triu(won, 1) + np.triu(3 - won, 1).transpose(0, 2, 1)
    estimates = fd.estimate_preferences(wins, eta)[np.triu_indices(60, 1)]
    error = estimates.std() / np.sqrt(len(estimates))
    assert abs(estimates.mean() - 0.9) < 3 * error
    assert abs(estimates.clip(0, 1).mean() - 0.9) > 6 * error


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fd.estimate_preferences(np.ones((2, 3, 4))), r"\(2, 3, 4\)"),
        (lambda: fd.estimate_preferences(-np.ones((2, 2))), r"wins\[0, 0\] is -1"),
        (lambda: fd.estimate_preferences(np.ones((2, 3, 3)), [1, 1, 1]), "each of the 2"),
        (lambda: fd.estimate_reliability(np.ones((3, 3)), np.ones((2, 2))), "to match wins"),
        (lambda: fd.estimate_jointly(np.ones((3, 3)), gamma=-1), "gamma"),
        (lambda: fd.confidence_radius(np.ones((3, 3)), 1, 0), "t must be"),
    ],
)
def test_public_functions_refuse_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
