"""The rules for features beside a plain Numba version, and how their time grows."""

import time

import numba
import numpy as np
import pytest

import fastduel as fd
from benchmarks.check_contexts import BASELINES, fresh


@numba.njit(fastmath=True, error_model="numpy")
def plain_max_pair(arms, dimension, horizon, seed):
    """MaxPairUCB as a careful first version has it: no allocation in a round, and K·d² + K²·d."""
    np.random.seed(seed)
    truth, theta = np.random.normal(0, 0.1, dimension), np.zeros(dimension)
    inverse, beta, regret = np.eye(dimension), np.sqrt(dimension), 0.0
    features, scaled = np.empty((arms, dimension)), np.empty((arms, dimension))
    utility, estimate, step = np.empty(arms), np.empty(arms), np.empty(dimension)
    for _ in range(horizon):
        for i in range(arms):
            utility[i] = estimate[i] = 0.0
            for k in range(dimension):
                features[i, k] = np.random.uniform(-np.pi, np.pi)
                utility[i] += features[i, k] * truth[k]
                estimate[i] += features[i, k] * theta[k]
            for k in range(dimension):
                total = 0.0
                for other in range(dimension):
                    total += inverse[k, other] * features[i, other]
                scaled[i, k] = total
        first, second, most, square = 0, 0, -1e300, 0.0
        for i in range(arms):
            for j in range(i + 1):
                own = 0.0
                for k in range(dimension):
                    own += (features[i, k] - features[j, k]) * (scaled[i, k] - scaled[j, k])
                hope = estimate[i] + estimate[j] + beta * np.sqrt(max(own, 0.0))
                if hope > most:
                    first, second, most, square = i, j, hope, own
        regret += utility.max() - (utility[first] + utility[second]) / 2
        won = np.random.random() < 1 / (1 + np.exp(utility[second] - utility[first]))
        surprise = won - 1 / (1 + np.exp(estimate[second] - estimate[first]))
        for k in range(dimension):
            step[k] = scaled[first, k] - scaled[second, k]
        for k in range(dimension):
            theta[k] += step[k] / (1 + square) * surprise
            for other in range(dimension):
                inverse[k, other] -= step[k] * step[other] / (1 + square)
    return regret


def seconds_and_result(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


@pytest.mark.parametrize("policy", [*BASELINES, "bs-lin"])
def test_against_plain_numba(benchmark, sized, policy):
    """Take turns, so that both sides meet the same noise."""
    horizon, runs = sized(2000, 300), sized(100, 30)

    def plain():
        return np.mean([plain_max_pair(10, 10, horizon, seed) for seed in range(runs)])

    def ours():
        summary = fd.simulate(fresh(1.0), policy, horizon, runs, n_jobs=1).summary()
        return summary["cumulative_average_regret"][0].as_py()

    turns = benchmark.pedantic(
        lambda: [[seconds_and_result(side) for side in (plain, ours)] for _ in range(sized(12, 2))]
    )
    seconds, regrets = np.moveaxis(turns[1:], 2, 0)
    benchmark.extra_info["ns per round"] = seconds[:, 1].min() / (horizon * runs) * 1e9
    benchmark.extra_info["times as fast"] = np.median(seconds[:, 0] / seconds[:, 1])
    if policy == "maxpair-ucb":
        assert regrets[0, 0] == pytest.approx(regrets[0, 1], rel=0.2)


@pytest.mark.parametrize(
    ("arms", "dimension"), [(16, 16), (64, 16), (256, 16), (16, 64), (16, 256)]
)
@pytest.mark.parametrize("policy", ["maxpair-ucb", "colstim", "bs-lin"])
def test_growth(simulated, sized, policy, arms, dimension):
    problem = fresh(1.0, sized(arms, 4), sized(dimension, 3))
    simulated(problem, policy, sized(2000, 20), sized(5, 1), repeats=3)
