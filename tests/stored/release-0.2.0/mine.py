from dataclasses import dataclass

import numpy as np

import fastduel as fd
from fastduel import plugin


@dataclass(frozen=True)
class Ladder:
    step: float = 0.1


@plugin.problem("rungs")
def draw(rng, arms=3):
    rungs = np.array(sorted(range(arms), key=lambda arm: -arm)) * Ladder().step
    return fd.Instance(0.5 + rungs[:, None] - rungs, reliability=rng.uniform(0.6, 1, 2))


def start(arms, evaluators, blur=0.1):
    return blur


@plugin.voter("blurred", start=start)
def vote(state, p, eta, evaluator, first, second, t, rng):
    return 1.0 if plugin.uniform(rng) < 0.5 + (1 - state) * (p - 0.5) else 0.0


@plugin.rule("circle")
def select(estimates, state, evaluator, t, rng):
    return t % estimates.arms, (t + 1) % estimates.arms
