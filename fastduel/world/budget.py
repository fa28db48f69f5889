"""A budget for duels, and the arm that a policy is left with once it is spent."""

import math

from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import known_index
from fastduel.kernels.random import POLICY, as_share, stream_key
from fastduel.kernels.scalars import TIE, larger
from fastduel.support.arrays import Floats
from fastduel.world.state import World

_ROUNDING = 1e-6  # of a price, so that a budget of 0.3 buys three duels at 0.1


@inlined
def can_pay(world: World, evaluator: int, first: int, second: int) -> bool:
    """Say whether the round may be played as chosen, and note if that ends the budget."""
    now = world.now[0]
    if now["is_spent"] or first == second:
        return not now["is_spent"]
    price = world.cost[evaluator]
    left = world.budget - now["cost"] - price
    now["is_spent"] = left <= _ROUNDING * price
    return left >= -_ROUNDING * price


@inlined
def recommended_arm(world: World, merit: Floats) -> int:
    """Return the arm with most merit. Ties go by a hash, which is the same throughout a run."""
    most, best, luckiest = -math.inf, 0, -1.0
    for arm in range(world.gaps.size):
        most = larger(merit[arm], most)
    for arm in range(world.gaps.size):
        luck = as_share(stream_key(world.now[0]["key"], arm, POLICY))
        if merit[arm] >= most - TIE and luck > luckiest:
            best, luckiest = arm, luck
    return known_index(best)
