"""The later baselines against their slow twins, and the properties that their papers prove."""

import copy
import doctest
import importlib
import pkgutil

import numpy as np
import pytest
from scipy import optimize, special, stats

import fastduel as fd
from fastduel.kernels.jit import JIT_ENABLED
from fastduel.policies import rules
from fastduel.problems.instance import instance_of
from tests.helpers import naive_baselines as naive
from tests.helpers.naive_rules import best, shares
from tests.helpers.problems import LADDER
from tests.helpers.rounds import rounds_of
from tests.helpers.statistics import assert_share

pytestmark = pytest.mark.slow

ROUNDS = 6000 if JIT_ENABLED else 150
TANGLED = instance_of(fd.Intransitive(6, score_variance=0.1, pair_variance=4, reliability=1), 3, 0)
AVERAGE, WEAK = "cumulative_average_regret", "cumulative_weak_regret"


def follow(twin, rounds):
    """Return the round after which the twin ended, and its answer."""
    allowed = next(twin)
    for row in rounds:
        assert (row["first"], row["second"]) in allowed, row
        try:
            allowed = twin.send((row["first"], row["second"], row["outcome"]))
        except StopIteration as end:
            return row["round"], end.value
    return None, None


@pytest.mark.parametrize("problem", [LADDER, TANGLED], ids=["ladder", "tangled"])
@pytest.mark.parametrize(
    ("policy", "twin"),
    [
        ("rmed2", lambda arms, first: naive.rmed2(arms)),
        ("rmed2fh", lambda arms, first: naive.rmed2(arms, ROUNDS)),
        ("ecw-rmed", lambda arms, first: naive.ecw_rmed(arms)),
        ("if2", lambda arms, first: naive.if2(arms, ROUNDS, first)),
        ("savage", lambda arms, first: naive.savage(arms, ROUNDS)),
        ("ws-w", lambda arms, first: naive.winner_stays(arms)),
        ("ws-s", lambda arms, first: naive.winner_stays(arms, 1.1)),
        ("btw-reset", naive.btw_reset),
    ],
)
def test_a_rule_follows_its_definition_in_every_round(policy, twin, problem):
    rounds = rounds_of(problem, policy, ROUNDS)
    follow(twin(problem.arms, rounds[0]["first"]), rounds)


@pytest.mark.parametrize("policy", ["if2", "savage"])
def test_a_rule_commits_to_the_arm_that_its_definition_leaves(policy):
    problem = fd.Instance([[0.5, 0.02, 0.9], [0.98, 0.5, 0.98], [0.1, 0.02, 0.5]], 1)
    rounds = rounds_of(problem, policy, 1000)
    twin = naive.if2(3, 1000, rounds[0]["first"]) if policy == "if2" else naive.savage(3, 1000)
    end, answer = follow(twin, rounds)
    assert answer == [1]
    assert {(row["first"], row["second"]) for row in rounds[end:]} == {(1, 1)}


@pytest.mark.compiled
@pytest.mark.parametrize("problem", [LADDER, TANGLED], ids=["ladder", "tangled"])
@pytest.mark.parametrize(
    ("policy", "twin"),
    [
        ("knockout:", naive.knockout),
        ("borda-elimination:", naive.borda_elimination),
        (
            "active-ranking:k=2,kappa=1,",
            lambda arms, *rest: naive.active_ranking(arms, [2, arms], *rest),
        ),
        (
            "active-ranking:k=all,kappa=1,",
            lambda arms, *rest: naive.active_ranking(arms, range(1, arms + 1), *rest),
        ),
    ],
)
def test_a_rule_stops_when_its_definition_does(policy, twin, problem):
    policy += "epsilon=0.1,delta=0.2"
    rounds = fd.trace(problem, policy, 10**6, duels_only=True).to_pylist()
    end, answer = follow(twin(problem.arms, 0.1, 0.2), rounds)
    curves = fd.simulate(problem, policy, 10**6, 1, checkpoints=1).curves
    # A sweep of borda-elimination may end with a score for no duel, which the next vote finds.
    assert 0 <= curves["stopped_at"][0].as_py() - end <= ("borda" in policy)
    assert fd.trace(problem, policy, 10**6, rounds=[10**6])["first"][0].as_py() in answer


def tsallis(losses, rate):
    def chances(x):
        return 4 / (rate * (losses - x)) ** 2

    return chances(optimize.brentq(lambda x: chances(x).sum() - 1, -1e9, losses.min() - 1 / rate))


def softmax(scores, mixing):
    return (1 - mixing) * special.softmax(scores) + mixing / len(scores)


def among(arms, size=5):
    return np.isin(np.arange(size), arms) / len(arms)


def versatile(low_variance, shared):
    def rate(t):
        return (4 if low_variance else 2) / np.sqrt(t)

    def chances(state, t):
        return [tsallis(own, rate(t)) for own in state.losses]

    def learn(state, t, arms, outcome):
        estimates = np.zeros(state.losses.shape)
        for seat, (w, loss) in enumerate(
            zip(chances(state, t), (1 - outcome, outcome), strict=True)
        ):
            estimates[seat] = base = 0.5 * (w >= rate(t) ** 2) * low_variance
            estimates[seat, arms[seat]] += (loss - base[arms[seat]]) / w[arms[seat]]
        return state.losses + (estimates.mean(axis=0) if shared else estimates) - low_variance / 2

    return chances, learn, "losses"


def sparring():
    def chances(state, t):
        n = state.plays.clip(1e-300)
        upper = np.where(state.plays, state.wins / n + np.sqrt(0.51 * np.log(t) / n), 1e9)
        return [among(best(row)) for row in upper]

    def learn(state, t, arms, outcome):
        return state.wins + np.eye(5)[list(arms)] * [[outcome], [1 - outcome]]

    return chances, learn, "wins"


def self_sparring():
    grid = np.linspace(0, 1, 801)[1:-1, None]

    def chances(state, t):
        posterior = stats.beta(1 + state.wins, 1 + state.losses)
        below = posterior.cdf(grid).clip(1e-300)
        highest = (posterior.pdf(grid) * below.prod(axis=1)[:, None] / below).sum(axis=0)
        return [highest / highest.sum()] * 2

    def learn(state, t, arms, outcome):
        return state.wins + 0.5 * np.eye(5)[list(arms)].T @ [outcome, 1 - outcome]

    return chances, learn, "wins"


def rex3():
    gamma = np.sqrt(5 * np.log(5) / 1000)

    def learn(state, t, arms, outcome):
        p, psi = softmax(state.scores, gamma), 2 * outcome - 1
        return state.scores + gamma / 5 * psi / (2 * p) * (np.eye(5)[arms[0]] - np.eye(5)[arms[1]])

    return lambda state, t: [softmax(state.scores, gamma)] * 2, learn, "scores"


def dueling_exp3():
    rate = (np.log(5) / (1000 * np.sqrt(5))) ** (2 / 3)

    def chances(state, t):
        return [softmax(state.scores, np.sqrt(5 * rate))] * 2

    def learn(state, t, arms, outcome):
        both = chances(state, t)[0][list(arms)].prod()
        return state.scores + rate * outcome / (5 * both) * np.eye(5)[arms[0]]

    return chances, learn, "scores"


def btm():
    def chances(state, t):
        duels = np.where(state.alive, state.duels_with[:, state.alive].sum(axis=1), np.inf)
        return [among(best(-duels)), state.alive / state.alive.sum()]

    def learn(state, t, arms, outcome):
        state.wins_over[arms] += outcome
        state.duels_with[arms] += 1
        live = np.flatnonzero(state.alive)
        won, n = (grid[live][:, live].sum(axis=1) for grid in (state.wins_over, state.duels_with))
        r = 0.2 * np.sqrt(np.log(2 * 1000 * 5) / n.min()) if n.min() else 1
        share = won / n.clip(1)
        return state.alive & (
            np.arange(5) != live[share.argmin()] if np.ptp(share) >= 2 * r else True
        )

    return chances, learn, "alive"


@pytest.mark.parametrize(
    ("policy", "twin"),
    [
        ("versatile-db", versatile(True, False)),
        ("versatile-db:low_variance=false,shared=true", versatile(False, True)),
        ("sparring", sparring()),
        ("self-sparring:rate=0.5", self_sparring()),
        ("rex3:horizon=1000", rex3()),
        ("dueling-exp3:horizon=1000", dueling_exp3()),
        ("btm:horizon=1000,kappa=0.2", btm()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_learner_draws_and_learns_as_its_formulas_say(policy, twin):
    (chances, learn, learnt), agent, rng = twin, fd.Agent(policy, 5, 1), np.random.default_rng(0)
    state, surprise, variance = agent._state.rule.state, 0, 1e-9
    for t in range(1, 1000 if JIT_ENABLED else 60):
        before, shown = copy.deepcopy(state), agent.select(0)
        ledger = agent._state.rule.ledger
        arms = (
            shown[::-1] if ledger.size and not ledger[1][shown] and len(set(shown)) > 1 else shown
        )
        outcome = float(rng.random() < LADDER.preferences[arms])
        agent.observe(0, *shown, outcome if arms == shown else 1 - outcome)
        p = np.array(chances(before, t))
        assert p[0, arms[0]] * p[1, arms[1]] > 0
        surprise, variance = surprise + np.eye(5)[list(arms)] - p, variance + p * (1 - p)
        fits = [
            np.allclose(
                getattr(state, learnt), learn(copy.deepcopy(before), t, arms, side), atol=1e-3
            )
            for side in (0.0, 1.0)
        ]
        assert any(fits) if arms[0] == arms[1] else fits[int(outcome)]
    assert np.all(np.abs(surprise) < 4 * np.sqrt(variance))


@pytest.mark.parametrize(
    ("policy", "gain_of_first_seat"),
    [
        ("versatile-db", lambda state: state.losses[1].sum() - state.losses[0].sum()),
        ("sparring", lambda state: state.wins[0].sum()),
        ("dueling-exp3:horizon=1000", lambda state: state.scores.sum()),
        ("btm:horizon=1000", lambda state: state.wins.sum()),
    ],
    ids=["versatile-db", "sparring", "dueling-exp3", "btm"],
)
def test_an_arm_that_meets_itself_tosses_a_fair_coin(policy, gain_of_first_seat):
    heads = []
    for seed in range(400):
        agent = fd.Agent(policy, 2, 1, seed)
        first, second = agent.select(0)
        if first == second:
            heads.append(gain_of_first_seat(agent._state.rule.state) > 0)
    assert_share(np.array(heads), 0.5)


@pytest.mark.parametrize("policy", ["merge-rucb", "merge-dts"])
def test_merging_rules_duel_within_batches_and_delete_only_beaten_arms(policy):
    problem, rng = instance_of(fd.BradleyTerry(13, 1, 9, 1), 0, 0), np.random.default_rng(0)
    agent, wins = fd.Agent(f"{policy}:batch=3,offset=5,alpha=0.3", 13, 1), np.zeros((13, 13))
    for t in range(1, ROUNDS):
        alive, (first, second) = agent._state.rule.state.alive.copy(), agent.select(0)
        state = agent._state.rule.state
        upper = shares(wins) + np.sqrt(0.3 * np.log(t + 5) / (wins + wins.T).clip(1e-6))
        assert all(upper[arm, alive].min() < 0.5 for arm in np.flatnonzero(alive & ~state.alive))
        batch = np.flatnonzero(state.alive & (state.batch_of == state.batch_of[first])).tolist()
        assert {first, second} <= set(batch) and upper[batch][:, batch].min() >= 0.5
        assert (first == second) == (state.alive.sum() == 1)
        if policy == "merge-rucb" and first != second:
            assert any(
                upper[one, other]
                == pytest.approx(max(upper[j, other] for j in batch if j != other))
                for one, other in ((first, second), (second, first))
            )
        outcome = float(rng.random() < problem.preferences[first, second])
        agent.observe(0, first, second, outcome)
        naive.count(wins, first, second, outcome)
    assert state.alive.sum() <= (1 if JIT_ENABLED else 12)


def test_ccb_meets_the_likeliest_refuter_of_a_leader_or_checks_a_shortlist():
    wins, rounds = np.zeros((6, 6)), rounds_of(TANGLED, "ccb", 6000)
    assert {row["first"] == row["second"] for row in rounds} == {True, False}
    for row in rounds:
        arm, other, n = row["first"], row["second"], (wins + wins.T).clip(1e-6)
        r = np.sqrt(0.51 * np.log(max(row["round"], 1.01)) / n) * (1 - np.eye(6))
        upper, lower = shares(wins) + r, shares(wins) - r
        assert lower[other, arm] <= 0.5 <= upper[other, arm] + (arm == other)
        if arm == other:
            assert arm in best((upper >= 0.5).sum(axis=1))
            assert upper[lower[:, arm] <= 0.5, arm].max() == 0.5
        naive.count(wins, arm, other, row["outcome"])


def regret_at(policy, horizons, metric=AVERAGE, problem=LADDER, gap="condorcet"):
    runs = (fd.simulate(problem, policy, horizon, 100, gap=gap) for horizon in horizons)
    return [results.summary()[metric][0].as_py() for results in runs]


@pytest.mark.compiled
@pytest.mark.parametrize(("policy", "settled"), [("ws-w", 1000), ("btw-reset", 10_000)])
def test_weak_regret_is_bounded(policy, settled):
    early, late = regret_at(policy, [settled, 100_000], WEAK)
    assert 0 < late < 1.05 * early


def test_btw_reset_plays_on_through_ties_and_its_first_queue_is_random():
    problem = fd.Instance(LADDER.preferences, 1, tie_rate=0.4, shuffle_sides=False)
    rounds = rounds_of(problem, "btw-reset", 150)
    follow(naive.btw_reset(5, rounds[0]["first"]), rounds)
    firsts = [fd.Agent("btw-reset", 3, 1, seed).select(0) for seed in range(300)]
    assert_share(np.array([2 in pair for pair in firsts]), 2 / 3)


@pytest.mark.compiled
def test_btw_reset_finds_the_new_winner_after_a_change():
    problem = fd.Phases({1: LADDER, 3001: fd.Instance(LADDER.preferences.T, 1)})
    summary = fd.simulate(problem, "btw-reset", 4500, 100).summary()
    assert summary["recommended_is_best"][0].as_py() > 0.9


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("policy", "first"), [("ws-s", 10**4), ("versatile-db", 1000), ("sparring", 1000)]
)
def test_regret_grows_far_more_slowly_than_the_root_of_time(policy, first):
    early, late = regret_at(policy, [first, 100 * first])
    assert late < 4 * early


@pytest.mark.compiled
def test_exponential_weights_keep_their_bounds():
    (rex3_regret,) = regret_at("rex3", [horizon := 40_000])
    assert rex3_regret < 2 * np.sqrt(np.e * 5 * np.log(5) * horizon)
    early, late = regret_at("dueling-exp3", [500, 32_000], problem=TANGLED, gap="borda")
    assert late < 6 * (5 * np.log(5)) ** (1 / 3) * 32_000 ** (2 / 3)
    assert late / 32_000 < 0.6 * early / 500


@pytest.mark.compiled
def test_versatile_db_recovers_from_corrupted_votes():
    problem = fd.Phases({1: fd.Instance(LADDER.preferences, 0), 301: {"reliability": 1}})
    early, late = regret_at("versatile-db", [20_000, 80_000], problem=problem)
    assert late < 1.3 * early


@pytest.mark.compiled
@pytest.mark.parametrize("policy", ["ccb", "savage", "merge-rucb"])
def test_a_rule_over_the_known_bias_estimator_survives_a_hostile_crowd(policy):
    problem = fd.Instance(LADDER.preferences, [0.95, 0.05, 0.1])
    results = fd.simulate(problem, [policy, f"{policy}:estimator=known"], 20_000, 20)
    assert results.summary()["recommended_is_best"].to_pylist() == [0, 1]


@pytest.mark.parametrize("policy", ["if2", "btm", "savage", "rmed2fh", "rex3", "dueling-exp3"])
def test_an_agent_asks_for_the_horizon_that_it_needs(policy):
    with pytest.raises(ValueError, match=f"'{policy}:horizon=10000'"):
        fd.Agent(policy, 3)
    assert fd.Agent(f"{policy}:horizon=10000", 3).round == 1


@pytest.mark.parametrize(
    ("policy", "cure", "mended"),
    [
        ("merge-dts:alpha=0.3", "offset=400000", "merge-dts:alpha=0.3,offset=400000"),
        ("active-ranking:k=5", "lower it, or use k=all", "active-ranking:k=4"),
        ("active-ranking:k=top", "unless it is all", "active-ranking:k=all"),
        ("ws-s:growth=1", "growth", "ws-s:growth=1.01"),
        ("bs-find:estimator=pooled", "scores or known-scores", "bs-find:estimator=scores"),
    ],
)
def test_options_that_cannot_work_are_refused(policy, cure, mended):
    with pytest.raises(ValueError, match=cure):
        fd.simulate(LADDER, policy)
    assert rounds_of(LADDER, mended, 5)


@pytest.mark.parametrize(
    "name", [module.name for module in pkgutil.iter_modules(rules.__path__) if not module.ispkg]
)
def test_the_example_in_each_rules_file(name):
    found = doctest.testmod(importlib.import_module(f"{rules.__name__}.{name}"), globs={"fd": fd})
    assert found.attempted and not found.failed
