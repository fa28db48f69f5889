"""Play two different arms at random.

>>> results = fd.simulate(fd.BradleyTerry(5), "uniform", horizon=200, replicates=2)
"""

from typing import NamedTuple

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.choice import pick_other
from fastduel.kernels.jit import implements
from fastduel.kernels.random import Stream, below
from fastduel.policies.rule import Menu, Rule, choose, rate_arms, rate_by_borda


class Uniform(NamedTuple):
    """It keeps no state."""


@implements(choose, Uniform)
def _choose(
    rule: Uniform, estimates: Estimates, menu: Menu, evaluator: int, t: int, stream: Stream
) -> tuple[int, int]:
    first = menu.arms[below(stream, menu.arms.size)]
    return first, pick_other(stream, menu.arms, menu.arms.size, first)


implements(rate_arms, Uniform)(rate_by_borda)

RULE = Rule(lambda sizes, options, estimator: Uniform(), nanoseconds=(15, 0), forgets=True)
