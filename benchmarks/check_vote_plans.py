"""Whether following `fit.plan()` ends at the right arm, at the cost that it foretold.

python -m benchmarks.check_vote_plans [LOGS]
"""

import dataclasses
import itertools
import sys
import time
import warnings

import numpy as np

import fastduel as fd
from benchmarks.check_references import show
from benchmarks.vote_logs import PER_VOTE, simulated_log
from fastduel.fitting.planning import is_settled
from fastduel.fitting.result import model_of

EPSILON = DELTA = 0.05
# Arms, the standard deviation of their scores, the crowd, and the first log's votes.
KINDS = {
    "8 arms, 20 evaluators from Beta(4,1)": (8, 0.7, lambda rng: rng.beta(4, 1, 20), 300),
    "10 arms, 10 perfect evaluators": (10, 0.5, lambda rng: np.ones(10), 300),
    "20 arms, 100 evaluators, 20 of them spammers": (
        20,
        0.7,
        lambda rng: np.repeat([0.95, 0.5], [80, 20]),
        1000,
    ),
}


def with_votes_on(log, first, second, rng, scores, reliability):
    is_swapped, evaluator = (
        rng.random(len(first)) < 0.5,
        rng.integers(len(reliability), size=len(first)),
    )
    first, second = np.where(is_swapped, [second, first], [first, second])
    mean = (2 * reliability[evaluator] - 1) * np.tanh((scores[first] - scores[second]) / 2)
    added = evaluator, first, second, rng.random(len(first)) < (1 + mean) / 2
    columns = {
        name: np.append(old := getattr(log, name), new).astype(old.dtype)
        for name, new in zip(PER_VOTE, added, strict=True)
    }
    return dataclasses.replace(log, **columns)


def by_the_plan(log, rng, *world):
    """Return the first plan and the last, the votes bought, and the batches."""
    plans, start = [fd.fit(log).plan()], len(log)
    while plans[-1].votes:
        pairs = plans[-1].pairs.to_pydict()
        arms = (
            np.repeat(np.array(pairs[side], int), pairs["votes"]) for side in ("first", "second")
        )
        log = with_votes_on(log, *arms, rng, *world)
        plans.append(fd.fit(log).plan())
    return plans[0], plans[-1], len(log) - start, len(plans) - 1


def uniformly(log, rng, *world):
    """Return the votes bought to meet the same test, which is made each time they grow by 10%."""
    start, arms = len(log), len(log.arms)
    while not is_settled(model_of(fd.fit(log)), EPSILON, DELTA):
        first = rng.integers(arms, size=max(20, (len(log) - start) // 10))
        second = (first + rng.integers(1, arms, size=len(first))) % arms
        log = with_votes_on(log, first, second, rng, *world)
    return len(log) - start


def outcomes(logs):
    for seed, (arms, spread, crowd, count) in zip(range(logs), itertools.cycle(KINDS.values())):
        rng = np.random.default_rng(seed)
        world = rng.normal(0, spread, arms), crowd(rng)
        log = simulated_log(rng, *world, count)
        first, last, bought, batches = by_the_plan(log, rng, *world)
        behind = world[0].max() - world[0][int(last.leader)]
        is_within = first.low <= bought <= first.high if first.votes else np.nan
        is_wrong = np.tanh(behind / 2) / 2 > EPSILON or last.votes is None
        yield is_within, is_wrong, bought, uniformly(log, rng, *world), batches or np.nan


def row(kind, found):
    within, wrong, bought, uniform, batches = found.T
    return {
        "logs": kind,
        "needed votes": int(np.sum(~np.isnan(within))),
        "within the range": f"{np.nanmean(within):.0%}",
        "wrong": f"{wrong.mean():.1%}",
        "mean votes": bought.mean(),
        "uniformly": uniform.mean(),
        "median batches": np.nanmedian(batches),
    }


def seconds():
    for spread in (0.7, 0.2, 0.0):
        rng = np.random.default_rng(0)
        fit = fd.fit(simulated_log(rng, rng.normal(0, spread, 60), rng.beta(4, 1, 100), 10_000))
        fit.plan(0.04)
        start, plan = time.perf_counter(), fit.plan()
        yield {"spread of 60 arms": spread, "votes": plan.votes, "s": time.perf_counter() - start}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    show("Time", list(seconds()))
    found = np.array(list(outcomes(int(sys.argv[1]) if sys.argv[1:] else 200)), float)
    rows = [row(kind, found[place :: len(KINDS)]) for place, kind in enumerate(KINDS)]
    show("Plans", [*rows, row("All", found)])
