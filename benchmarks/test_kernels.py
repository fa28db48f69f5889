"""The core kernels alone, on the state that 5,000 rounds leave, and the agent."""

import numpy as np
import pytest

import fastduel as fd
from fastduel.engine.batch import Batch
from fastduel.engine.experiment import Job, checked_experiment
from fastduel.estimators.estimates import ALL_PAIRS, count_vote
from fastduel.estimators.least_squares import fit_widths, sweep
from fastduel.estimators.unknown import descend, ridge_step
from fastduel.kernels.jit import Kernel
from fastduel.kernels.random import beta
from fastduel.policies.rule import Vote, choose, new_menu, notice

STEPS = ("vote", "sweep", "ridge", "descent", "radius", "choice", "beta draw")


@Kernel
def repeat(estimator, rule, menu, stream, step, times):
    fit, estimates, sums, found = estimator.fit, estimator.estimates, estimator.ridge_sums, 0.0
    for _ in range(times):
        if step == 0:
            count_vote(estimator, Vote(0, 0, 1, 1.0))
        elif step == 1:
            sweep(fit, estimator.terms, sums)
        elif step == 2:
            ridge_step(estimator, sums, 1.0)
        elif step == 3:
            descend(estimator)
        elif step == 4:
            fit_widths(fit, estimator.terms, estimates, False)
        elif step == 5:
            notice(rule, estimates, Vote(0, 0, 1, 1.0), ALL_PAIRS)
            found += choose(rule, estimates, menu, 0, 10_000, stream)[0]
        else:
            found += beta(stream, 7.5, 3.5)
    return found + estimates.weight[0]


@pytest.mark.parametrize("step", STEPS)
def test_kernel(per_round, sized, step):
    problem, times = fd.table1_instance(), sized(100_000, 2)
    experiment = checked_experiment(problem, sized(5000, 50), 0, "borda", 1)
    batch = Batch(Job(experiment, fd.Policy("bs-un")), range(1), np.zeros(1, bool))
    batch.run()
    stream = batch.rounds.choices
    arguments = (batch.estimator, batch.rule, new_menu(10), stream, STEPS.index(step), times)
    assert np.isfinite(per_round(lambda: repeat(*arguments), times))


@pytest.mark.parametrize(
    ("policy", "arms", "evaluators"), [("bs-un", 10, 10), ("bs-ts", 10, 10), ("bs-ts", 100, 10_000)]
)
def test_agent(per_round, sized, policy, arms, evaluators):
    rounds, rng = sized(20_000, 20), np.random.default_rng(0)
    visits = list(
        zip(
            rng.integers(evaluators, size=rounds).tolist(), rng.random(rounds).tolist(), strict=True
        )
    )

    def work():
        agent = fd.Agent(policy, arms, evaluators)
        for evaluator, luck in visits:
            first, second = agent.select(evaluator)
            agent.observe(evaluator, first, second, int(luck < 0.5 + 0.4 * (second - first) / arms))
        return agent.round

    assert per_round(work, rounds, 2) == rounds + 1
