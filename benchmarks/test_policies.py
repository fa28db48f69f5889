"""Policies end to end, beside the plain baselines, and how their time grows."""

import numpy as np
import pytest

import fastduel as fd
from benchmarks import plain
from benchmarks.conftest import instance
from fastduel.policies.catalogue import BUILT_IN

WITHOUT_FEATURES = [name for name in BUILT_IN if not fd.Policy(name).estimator_code.needs_features]


@pytest.mark.parametrize("policy", WITHOUT_FEATURES)
def test_policy(simulated, sized, policy):
    simulated(instance(), policy, sized(10_000, 50), sized(50, 1))


@pytest.mark.parametrize("tool", ["numpy", "numba"])
@pytest.mark.parametrize("policy", ["bs-k", "bs-un"])
def test_plain(per_round, sized, policy, tool):
    run = plain.compiled() if tool == "numba" else plain.bias_sensitive_ucb
    problem, horizon = instance(), sized(10_000, 60)
    arrays = np.array(problem.preferences), np.array(problem.reliability)
    regret = per_round(lambda: run(*arrays, horizon, 0, policy == "bs-k"), horizon)
    ours = fd.simulate(problem, policy, horizon, 30).summary()["cumulative_average_regret"]
    assert regret == pytest.approx(ours[0].as_py(), rel=0.4)


@pytest.mark.parametrize("arms", [5, 10, 20, 50, 100])
@pytest.mark.parametrize("policy", ["bs-k", "bs-un", "rucb", "dts"])
def test_arms(simulated, sized, policy, arms):
    simulated(
        instance(sized(arms, 5)),
        policy,
        sized(20_000, 20),
        sized(max(1, 100 // arms), 1),
        repeats=3,
    )


@pytest.mark.parametrize("evaluators", [10, 100, 1000, 10_000])
@pytest.mark.parametrize("policy", ["bs-k", "bs-un", "bs-un:refit_every=100"])
def test_evaluators(simulated, sized, policy, evaluators):
    simulated(instance(10, sized(evaluators, 10)), policy, sized(10_000, 20), 2, repeats=2)


@pytest.mark.parametrize("horizon", [10**4, 10**5, 10**6])
def test_horizon(simulated, sized, horizon):
    simulated(instance(), "bs-k", sized(horizon, 20), sized(20, 1), repeats=3)


@pytest.mark.parametrize("replicates", [100, 1000, 10_000])
def test_replicates(simulated, sized, replicates):
    simulated(fd.BradleyTerry(), "bs-k", sized(10_000, 20), sized(replicates, 2), repeats=2)


@pytest.mark.parametrize("cores", [1, 2])
def test_cores(simulated, sized, cores):
    simulated(fd.BradleyTerry(), "bs-k", sized(10_000, 20), sized(2000, 2), cores, repeats=3)


@pytest.mark.parametrize("every", [1, 10, 100, 1000])
def test_refit_every(benchmark, simulated, sized, every):
    policy = f"bs-un-pooled:refit_every={every}"
    regret = simulated(fd.table1_instance(), policy, sized(10_000, 20), sized(1000, 1), repeats=1)
    benchmark.extra_info["regret"] = regret


@pytest.mark.parametrize("horizon", [10**4, 10**5, 10**6, 10**7, 10**8, 10**10])
@pytest.mark.parametrize("policy", ["rucb", "rcs", "rmed1", "dts", "dts-b", "bs-ts"])
def test_long(simulated, sized, policy, horizon):
    problem = fd.Instance(fd.table1_instance().preferences, 1)
    simulated(problem, policy, sized(horizon, 100), sized(20, 1), repeats=2)


@pytest.mark.parametrize("policy", WITHOUT_FEATURES)
def test_large(simulated, sized, policy):
    simulated(instance(sized(100, 4), sized(1000, 4)), policy, sized(10_000, 20), 1, repeats=1)


@pytest.mark.parametrize("growth", [0, 0.001, 0.01, 0.1])
def test_refit_growth(benchmark, simulated, sized, growth):
    problem, policy = fd.BradleyTerry(10, sized(100, 5)), f"dts-b:refit_growth={growth}"
    benchmark.extra_info["regret"] = simulated(
        problem, policy, sized(10_000, 20), sized(300, 1), repeats=1
    )
