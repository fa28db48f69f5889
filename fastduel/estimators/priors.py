"""What `fit`, bs-ts and the agent all believe of an evaluator's biases before any vote.

A fan picks their favourite outright with chance b, and otherwise judges as anyone does. Smaller
tastes are Normal offsets on each arm's log-odds, with a standard deviation σ that is learnt.
"""

import numpy as np

from fastduel.support.arrays import Floats

LEAST_PULL, ALWAYS = 0.2, 0.3  # b is 1 for this share of fans, and else uniform from the least
RARE = 0.01  # the share of fans in an ordinary crowd
SHORTEST = 3  # the votes that a record needs to show a favourite
SURE = 0.95  # the chance at which a favourite is named
_USUAL_TASTE = 0.1


def taste_prior(count: int) -> tuple[Floats, Floats]:
    """Return so many values of σ, from 0.02 to 2, and their chances under a half-Cauchy prior."""
    values = np.geomspace(0.02, 2, count)
    weights = values / (1 + (values / _USUAL_TASTE) ** 2)
    return values, weights / weights.sum()


def pull_prior(count: int) -> tuple[Floats, Floats]:
    """Cut the range of b into so many equal parts, and return the mean and the chance of each."""
    edges = np.linspace(LEAST_PULL, 1, count + 1)
    chances = np.full(count, (1 - ALWAYS) / count)
    moments = chances * (edges[:-1] + edges[1:]) / 2
    chances[-1] += ALWAYS
    moments[-1] += ALWAYS
    return moments / chances, chances
