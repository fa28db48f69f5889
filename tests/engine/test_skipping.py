"""Skipping idle rounds changes no distribution, and nothing else changes its numbers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import fastduel as fd
from benchmarks.check_skipping import CLEAR, CROWD, POLICIES, PROBLEMS, UNCHANGED, differences
from fastduel import plugin
from fastduel.kernels.beta_tail import beta_above_half, chance_above_half
from fastduel.kernels.jit import JIT_ENABLED, Kernel
from fastduel.kernels.random import failures, normal_above

each_policy = pytest.mark.parametrize("policy", POLICIES)


@pytest.mark.slow
@pytest.mark.compiled
@each_policy
@pytest.mark.parametrize("problem", PROBLEMS)
def test_skipping_keeps_the_distributions(policy, problem):
    replicates = 12_000 if policy in ("dts", "dts-b", "bs-ts") else 3000
    for metric, difference, error in differences(policy, PROBLEMS[problem], 600, replicates):
        assert abs(difference) <= 4 * error, metric


@pytest.mark.compiled
@pytest.mark.parametrize("policy", UNCHANGED)
@pytest.mark.parametrize("problem", PROBLEMS)
def test_skipping_changes_no_number_of_a_rule_that_idles_for_certain(policy, problem):
    both = [policy, f"{policy}:skip=false"]
    curves = fd.simulate(PROBLEMS[problem], both, 20_000, 10, gap="copeland").curves
    assert curves.drop_columns("policy")[:1000].equals(curves.drop_columns("policy")[1000:])


@pytest.mark.compiled
@pytest.mark.parametrize(
    "policy", [*UNCHANGED, "rmed2", "ccb", "dts-plus", "merge-rucb", "btm", "bs-ts-k"]
)
def test_a_later_rule_reaches_a_horizon_that_only_skipping_can(policy):
    results = fd.simulate(fd.Instance(CLEAR, 1), policy, 10**11, 2, metrics="votes")
    assert max(results.curves["votes"].to_pylist()) < 10**6


@each_policy
def test_checkpoints_change_no_number_and_traces_add_up(policy):
    horizon = 20_000 if JIT_ENABLED else 400
    later = fd.Instance(np.array(CLEAR)[[1, 0, 2, 3]][:, [1, 0, 2, 3]], CROWD)
    problem = fd.Phases({1: fd.Instance(CLEAR, CROWD, delay=3), horizon * 9 // 10: later})
    few, many = (
        fd.simulate(problem, policy, horizon, 2, checkpoints=count, metrics="votes").curves
        for count in (1, 397)
    )
    assert few[-1:].equals(many[-1:])
    rounds = fd.trace(problem, policy, horizon, replicate=1).to_pandas()
    gaps = np.array([one.gaps() for one in problem.phases.values()])
    regret = (gaps[rounds.phase, rounds["first"]] + gaps[rounds.phase, rounds["second"]]) / 2
    assert_allclose(
        many["cumulative_average_regret"][397:], regret.cumsum()[many["round"][397:].to_numpy() - 1]
    )
    assert (
        rounds.evaluator.tolist()
        == fd.trace(problem, "uniform", horizon, replicate=1)["evaluator"].to_pylist()
    )
    duels = fd.trace(problem, policy, horizon, replicate=1, duels_only=True).to_pandas()
    assert duels.equals(rounds.query("first != second").reset_index(drop=True).astype(duels.dtypes))


@pytest.mark.compiled
@pytest.mark.parametrize("policy", ["rucb", "rcs", "rmed1", "dts", "rucb-b", "dts-b", "bs-ts"])
def test_the_longest_horizon_is_reached_and_its_sums_are_exact(policy):
    problem = fd.Instance(CLEAR, 1)
    duels = fd.trace(problem, policy, 10**12, duels_only=True).to_pandas()
    assert duels["round"].max() > 10**10
    # The Borda winner is the Condorcet winner, so idling on it is free.
    regret = fd.simulate(problem, policy, 10**12, 1).curves["cumulative_average_regret"][-1].as_py()
    paid = problem.gaps()[duels[["first", "second"]].to_numpy()].mean(axis=1).sum()
    assert paid <= regret + 1e-9 < paid + 30


@pytest.mark.compiled
def test_a_users_rule_may_skip_and_is_right_under_a_voter_and_delays():
    def idle(estimates, state, arm, t, rng):
        return np.inf

    @plugin.voter("coin")
    def vote(state, p, eta, evaluator, first, second, t, rng):
        return plugin.uniform(rng) < 0.5

    @plugin.rule("commit", idle=idle)
    def select(estimates, state, evaluator, t, rng):
        arm = int(plugin.preference(estimates, 1, 0) > 0.5)
        return (0, 1) if t < 10 else (arm, arm)

    problem = fd.Instance([[0.5, 0.6], [0.4, 0.5]], 1, voter="coin", delay="geometric(30)")
    curves = fd.simulate(problem, ["commit", "commit:skip=false"], 300, 40).curves.drop_columns(
        "policy"
    )
    assert curves[:4000].equals(curves[4000:])
    regret = fd.simulate(problem, "commit", 10**12, 9, checkpoints=1).curves[
        "cumulative_weak_regret"
    ]
    assert max(regret.to_pylist()) == pytest.approx(0.2e12, abs=1000)


@pytest.mark.parametrize(("a", "b"), [(1, 1), (1.2, 3.7), (9.5, 2), (400.3, 460.1), (2e5, 2.04e5)])
def test_beta_tails(a, b):
    assert chance_above_half(a, b) == pytest.approx(special.betainc(b, a, 0.5), rel=1e-8)


@Kernel
def draw_tails(stream, a, b, out):
    for row in range(out.shape[1]):
        out[0, row], out[1, row] = beta_above_half(stream, a, b), normal_above(stream, a - 1.0)
        out[2, row] = failures(stream, 1 / (a + b))


@pytest.mark.parametrize(("a", "b"), [(1.0, 1.3), (1.0, 4.0), (2.5, 7.1), (6.0, 60.0)])
def test_draws_from_tails(a, b):
    out = np.zeros((3, 40_000 if JIT_ENABLED else 500))
    draw_tails(np.array([5, 6, 7, 8], np.uint64) << 40, a, b, out)
    for draws, whole, edge in ((out[0], stats.beta(a, b), 0.5), (out[1], stats.norm(), a - 1)):
        assert stats.kstest(whole.sf(draws) / whole.sf(edge), "uniform").pvalue > 1e-3
    assert stats.ttest_1samp(out[2], a + b - 1).pvalue > 1e-3
