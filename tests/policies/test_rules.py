"""Each rule's choices against a slow version that recomputes everything."""

import itertools

import numpy as np
import pytest
from scipy import special, stats

import fastduel as fd
from fastduel.kernels.jit import JIT_ENABLED
from fastduel.kernels.pairs import as_matrix
from fastduel.policies.rule import new_menu
from fastduel.problems.instance import instance_of
from tests.helpers import naive, naive_rules
from tests.helpers.rounds import rounds_of
from tests.helpers.statistics import assert_same_distribution, assert_share

ROUNDS = 4000 if JIT_ENABLED else 120


def states_along(problem, policy, horizon):
    """Yield each round of a trace, with an agent that has seen the rounds before it."""
    agent = fd.Agent(policy, problem.arms, problem.evaluators, reliability=problem.reliability)
    for row in rounds_of(problem, policy, horizon):
        yield agent, row
        agent.select(row["evaluator"])
        agent.observe(row["evaluator"], row["first"], row["second"], row["outcome"])


@pytest.mark.parametrize(
    ("policy", "arms", "horizon"),
    [
        ("ucb", 5, ROUNDS),
        ("bs-k", 5, ROUNDS),
        ("bs-k:cap=0.8,alpha=0.1", 5, ROUNDS),
        ("bs-un:cap=1.4", 5, ROUNDS),
        ("bs-un:refit_every=9", 5, ROUNDS),
        pytest.param("bs-k:alpha=0.02", 100, 6500, marks=pytest.mark.compiled),
    ],
)
def test_borda_ucb_warms_up_and_then_plays_the_two_largest_sums(policy, arms, horizon):
    unplayed = set(itertools.combinations(range(arms), 2))
    problem = instance_of(fd.BradleyTerry(arms, 4), 2, 0)
    for agent, row in states_along(problem, policy, horizon):
        pair = [row["first"], row["second"]]
        if unplayed:
            unplayed.remove(tuple(sorted(pair)))
            continue
        sums = np.minimum(agent.preferences + agent.radius, agent.policy.options["cap"]).sum(axis=1)
        assert pair[0] != pair[1]
        assert sums[pair] == pytest.approx(np.sort(sums)[:-3:-1], abs=1e-9)


def test_explore_replaces_only_the_second_arm():
    problem, others = instance_of(fd.BradleyTerry(5, 2), 0, 0), []
    for agent, row in states_along(problem, "ucb:explore=0.5,cap=9", ROUNDS):
        if row["round"] > 10:
            sums = (agent.preferences + agent.radius).sum(axis=1)
            assert sums[row["first"]] == pytest.approx(sums.max())
            others.append(sums[row["second"]] < np.sort(sums)[-2] - 1e-9)
    assert np.mean(others) == pytest.approx(0.5 * 3 / 4, abs=2 / np.sqrt(len(others)))


@pytest.mark.slow
def test_rucb_follows_its_definition_in_every_round():
    problem, kept = instance_of(fd.BradleyTerry(5, 3), 4, 0), []
    for policy in ("rucb", "rucb:alpha=0.2"):
        remembered = None
        for agent, row in states_along(problem, policy, 4000):
            upper, champion = naive_rules.upper_bounds(agent), row["first"]
            candidates = np.flatnonzero((upper >= 0.5).all(axis=1)).tolist()
            assert champion in candidates or not candidates
            assert row["second"] in naive_rules.optimistic_opponents(upper, champion)
            remembered = remembered if remembered in candidates else None
            if len(candidates) == 1:
                remembered = champion
            elif remembered is not None:
                kept.append(champion == remembered)
    assert_share(np.array(kept), 0.5)


@pytest.mark.parametrize(("was_lone_candidate", "share"), [(True, 1 / 2), (False, 1 / 5)])
def test_rucb_gives_a_remembered_candidate_half_the_picks(was_lone_candidate, share):
    """Arm 0 ends level with four arms that have never met, so it plays only as the champion."""
    agent = fd.Agent("rucb", 5, 1)
    for other in [1, 2, 3, 4] * 20:
        agent.observe(0, 0, other, 1)
    if was_lone_candidate:
        assert agent.select(0) == (0, 0)
    for other in [1, 2, 3, 4] * 20:
        agent.observe(0, 0, other, 0)
    assert_share(np.array([0 in agent.select(0) for _ in range(400)]), share)


def test_mbtw_follows_its_definition_in_every_round():
    rounds = rounds_of(fd.BradleyTerry(4, 3, 0.3), "mbtw", ROUNDS)
    scores, host, challenger, wins = np.ones(4), rounds[0]["first"], None, [0, 0]
    drawn, expected = np.zeros(4), np.zeros(4)
    for row in rounds:
        if challenger is None:
            challenger, chances = row["second"], scores * (np.arange(4) != host)
            drawn[challenger] += 1
            expected += chances / chances.sum()
        assert (row["first"], row["second"]) == (host, challenger)
        wins[int(1 - row["outcome"])] += 1
        if max(wins) == scores[host]:
            host, loser = (host, challenger) if wins[0] > wins[1] else (challenger, host)
            scores[host], scores[loser] = scores[host] + 1, max(1, scores[loser] - 1)
            challenger, wins = None, [0, 0]
    assert stats.chisquare(drawn, expected).pvalue > 1e-3


@pytest.mark.parametrize(
    ("arms", "horizon"), [(5, ROUNDS), pytest.param(100, 6000, marks=pytest.mark.compiled)]
)
def test_rmed1_follows_its_definition_in_every_round(arms, horizon):
    wins, waiting, listed = np.zeros((arms, arms)), list(range(arms)), set()
    for row in rounds_of(fd.BradleyTerry(arms, 3, reliability=0.9), "rmed1", horizon):
        arm, other, warm = row["first"], row["second"], row["round"] > arms * (arms - 1) // 2
        if warm:
            assert arm == waiting.pop(0)
            assert other in naive_rules.rmed_opponents(wins, arm)
        if arm != other:
            wins[arm, other] += row["outcome"]
            wins[other, arm] += 1 - row["outcome"]
        if warm:
            divergence = naive_rules.divergence(wins)
            near = divergence - divergence.min() <= np.log(row["round"]) + 0.3 * arms**1.01
            listed |= set(np.flatnonzero(near).tolist()) - set(waiting)
            if not waiting:
                waiting, listed = sorted(listed), set()


def frozen_agent(policy, arms):
    """Give three close leaders many votes, with the rule's caches in use throughout."""
    rng = np.random.default_rng(arms)
    scores = np.concatenate([[2.0, 1.9, 1.8], rng.normal(-0.7, 0.6, arms - 3)])[
        rng.permutation(arms)
    ]
    leaders, eta = np.argsort(-scores)[:3], np.array([1.0, 0.85])
    agent = fd.Agent(policy, arms, 2, reliability=eta)
    wins = np.zeros((2, arms, arms))
    for _ in range(60 * arms):
        agent.select(0)
        first, second, evaluator = rng.choice(leaders), rng.integers(arms), rng.integers(2)
        if first != second:
            truth = rng.random() < 1 / (1 + np.exp(scores[second] - scores[first]))
            outcome = float(truth == (rng.random() < eta[evaluator]))
            outcome = 0.5 if rng.random() < 0.01 else outcome
            agent.observe(evaluator, first, second, outcome)
            wins[evaluator, first, second] += 1
    weights = (2 * agent.reliability - 1) ** 2
    return agent, np.tensordot(weights, wins + wins.transpose(0, 2, 1), 1)


@pytest.mark.slow
@pytest.mark.compiled
@pytest.mark.parametrize("arms", [6, 100])
@pytest.mark.parametrize("policy", ["rucb", "rcs", "dts", "rucb-b", "rcs-b", "dts-b"])
def test_choices_on_a_frozen_state_have_the_slow_distribution(policy, arms):
    agent, evidence = frozen_agent(policy, arms)
    state, rng = agent._state, np.random.default_rng(0)
    memory = {name: array.copy() for name, array in state.memory().items() if "rule" in name}
    slow_rule = getattr(naive_rules, policy.removesuffix("-b"))
    upper, wins = naive_rules.upper_bounds(agent), agent.preferences * evidence
    slow = [sorted(slow_rule(upper, wins, memory, rng)) for _ in range(1500)]
    fast, live = [], state.memory()
    for _ in range(15_000):
        for name, array in memory.items():
            live[name][...] = array
        fast.append(sorted(state.choose(new_menu(arms), 0, agent.round).as_shown()))
    assert_same_distribution(slow, fast, arms)


def test_the_coin_recurrence_gives_the_beta_tail():
    agent, wins = fd.Agent("rcs", 2, 1), [0, 0]
    for outcome in np.random.default_rng(1).random(900) < np.linspace(0.2, 0.8, 900):
        agent.observe(0, 0, 1, int(outcome))
        wins[1 - int(outcome)] += 1
        wanted = special.betainc(wins[1] + 1, wins[0] + 1, 0.5)
        assert agent._state.rule.coins.chance[0] == pytest.approx(wanted, abs=1e-12)


@pytest.mark.parametrize("policy", ["dts:estimator=known", "rcs-b", "rcs-b:weighting=equal"])
def test_evidence_is_the_sum_of_squared_weights(policy):
    eta = [0.9, 0.3, 0.6]
    agent, slow = (
        fd.Agent(policy, 3, 3, reliability=eta),
        naive.Estimator(fd.Policy(policy), 3, eta),
    )
    for vote in naive.random_votes(np.random.default_rng(0), 3, 3, 40):
        agent.observe(*vote)
        slow.observe(*vote)
        assert as_matrix(agent._state.estimates.evidence, 3) == pytest.approx(slow.evidence())


@pytest.mark.slow
@pytest.mark.compiled
@pytest.mark.parametrize("tie", [0, 1], ids=["coins", "real draws"])
def test_dts_plus_breaks_a_cycle_as_the_slow_rule_does(tie):
    """Arms 0, 1 and 2 beat each other in a ring, and arm 2 is the clearest over the rest."""
    wins = np.array(
        [[0, 9, 1, 6, 6], [1, 0, 9, 7, 7], [9, 1, 0, 10, 10], [4, 3, 0, 0, 5], [4, 3, 0, 5, 0]]
    )
    agent, rng = fd.Agent("dts-plus:alpha=9", 5, 1), np.random.default_rng(0)
    for (first, second), count in np.ndenumerate(wins):
        for outcome in [1] * count + [0.5] * tie:
            agent.observe(0, first, second, outcome)
    upper, wins = naive_rules.upper_bounds(agent), wins + tie * (1 - np.eye(5))
    slow = [naive_rules.dts_plus(upper, wins, {}, rng) for _ in range(4000)]
    fast = [agent._state.choose(new_menu(5), 0, agent.round).as_shown() for _ in range(15_000)]
    assert_same_distribution(slow, fast, 5)
    with pytest.raises(AssertionError):
        assert_same_distribution([naive_rules.dts(upper, wins, {}, rng) for _ in slow], fast, 5)
