import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastduel as fd
from fastduel.kernels.gaussian import truncated_moments
from fastduel.policies.rule import new_menu
from tests.helpers import naive, naive_scores
from tests.helpers.statistics import assert_same_distribution

NO_WINNER = [
    [0.5, 0.9, 0.9, 0.9, 0.1],
    [0.1, 0.5, 0.7, 0.7, 0.6],
    [0.1, 0.3, 0.5, 0.7, 0.7],
    [0.1, 0.3, 0.3, 0.5, 0.7],
    [0.9, 0.4, 0.3, 0.3, 0.5],
]


@pytest.mark.parametrize(("arms", "trusted"), [(4, []), (4, [2]), (18, [])])
def test_the_posterior_matches_the_formulas_after_every_vote(arms, trusted):
    agent, slow = (
        fd.Agent("bs-ts", arms, 4, trusted=trusted),
        naive_scores.Posterior(arms, 4, trusted),
    )
    for evaluator, first, second, outcome in naive.random_votes(
        np.random.default_rng(1), arms, 4, 90
    ):
        vote = evaluator, first, second, 1 - outcome if evaluator >= 2 else outcome
        agent.observe(*vote)
        slow.observe(*vote)
        assert_allclose(agent.preferences, 0.5 + slow.q / 2, atol=1e-9)
        voted = slow.n.any(axis=(1, 2))
        assert_allclose(agent.reliability[voted], 0.5 + slow.w[voted] / 2, atol=1e-9)


def test_told_the_reliabilities_it_holds_them_fixed():
    told = np.array([0.9, 0.1, 0.5, 0.7])
    agent, slow = fd.Agent("bs-ts-k", 5, 4, reliability=told), naive_scores.Posterior(5, 4)
    for vote in naive.random_votes(np.random.default_rng(1), 5, 4, 90):
        slow.w, slow.u, slow.is_told = 2 * told - 1, (2 * told - 1) ** 2, True
        agent.observe(*vote)
        slow.observe(*vote)
        assert_allclose(agent.preferences, 0.5 + slow.q / 2, atol=1e-9)
    assert_allclose(agent.reliability, told)


@pytest.mark.parametrize("mean", [-40, -1.2, 0, 0.97, 1.01, 40])
@pytest.mark.parametrize("sd", [0.002, 0.7])
def test_truncated_moments_hold_in_the_far_tails(mean, sd):
    grid = np.linspace(-1, 1, 400_001)
    log_density = -(((grid - mean) / sd) ** 2) / 2
    weights = np.exp(log_density - log_density.max())
    wanted = np.average([grid, grid**2], axis=1, weights=weights)
    # Beyond about 33 sd the mass underflows, and the edge stands in for the mean.
    far = (abs(mean) - 1) / sd > 33
    reach = 2.1 * sd**2 / (abs(mean) - 1) if far else 0
    assert truncated_moments(mean, sd, -1.0, 1.0) == pytest.approx(wanted, abs=1e-5 + reach)


@pytest.mark.slow
@pytest.mark.compiled
@pytest.mark.parametrize(
    ("problem", "votes", "cyclic"),
    [
        (fd.BradleyTerry(6, reliability=[0.9, 0.6, 0.3]), 60, False),
        (fd.BradleyTerry(100, reliability=[0.9, 0.6, 0.3]), 1500, False),
        (fd.Instance(NO_WINNER, [1, 0.9, 1]), 2000, True),
    ],
)
def test_choices_on_a_frozen_state_have_the_slow_distribution(problem, votes, cyclic):
    agent, slow = fd.Agent("bs-ts", problem.arms, 3), naive_scores.Posterior(problem.arms, 3)
    for _, *vote in zip(*fd.trace(problem, "uniform", votes).to_pydict().values(), strict=True):
        agent.observe(*vote)
        slow.observe(*vote)
    state, rng, arrivals = agent._state, np.random.default_rng(0), np.array([5e8, 3e8, 2e8])
    state.rule.arrivals[:3] = arrivals
    fast = [state.choose(new_menu(problem.arms), 1, votes).as_shown() for _ in range(10_000)]
    assert_same_distribution(
        [slow.choose(1, arrivals, rng) for _ in range(1000)], fast, problem.arms
    )
    assert slow.cyclic == cyclic


@pytest.mark.compiled
def test_it_settles_on_a_copeland_winner_where_every_arm_loses():
    matrix = np.array(NO_WINNER)
    matrix[1, 4], matrix[4, 1] = 0.3, 0.7  # now only arm 0 beats three others
    results = fd.simulate(
        fd.Instance(matrix, 0.9), "bs-ts", 8000, 30, gap="copeland", checkpoints=2
    )
    half, whole = results.curves["cumulative_average_regret"].to_numpy().reshape(-1, 2).mean(axis=0)
    assert results.summary()["recommended_is_best"][0].as_py() == 1
    assert whole < 1.3 * half


@pytest.mark.compiled
@pytest.mark.filterwarnings("ignore:this crowd")
@pytest.mark.parametrize("policy", ["bs-ts", "bs-un-pooled", "dts-b"])
def test_one_trusted_evaluator_overrules_a_hostile_crowd(policy):
    def ends_on_best(others, policy):
        matrix = np.where(np.tri(4, k=-1), 0.25, 0.75) - np.eye(4) / 4
        results = fd.simulate(fd.Instance(matrix, [0.9] + [others] * 6), policy, 2000, 200)
        return results.summary()["recommended_is_best"][0].as_py()

    assert ends_on_best(0.2, policy) < 0.1
    among_honest = ends_on_best(0.8, f"{policy}:trusted=0")
    assert ends_on_best(0.2, f"{policy}:trusted=0") > among_honest - 0.1 > 0.5
