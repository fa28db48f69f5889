"""Play each pair once, in random order, before a rule trusts its estimates."""

from typing import NamedTuple

import numpy as np

from fastduel.estimators.estimates import Estimates, vote_count
from fastduel.kernels.jit import inlined
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.random import Stream, below
from fastduel.policies.rule import Menu, on_menu
from fastduel.support.arrays import Flags, Ints, Record, buffer
from fastduel.support.sizes import Sizes

WARM_UP_SAVED = ("warm_up.handed_out",)


class WarmUp(NamedTuple):
    order: Record  # the pairs, each with its `low` and its `high` arm
    handed_out: Flags  # by pair
    done: Ints  # every pair before this place in the order is settled


def new_warm_up(sizes: Sizes) -> WarmUp:
    order = buffer(sizes.pairs, np.dtype([("low", np.int64), ("high", np.int64)], align=True))
    return WarmUp(order, buffer(sizes.pairs, bool), buffer(1, np.int64))


@inlined
def reset_warm_up(warm_up: WarmUp, arms: int, stream: Stream) -> None:
    count = warm_up.done[0] = 0
    for high in range(1, arms):
        for low in range(high):
            last, drawn = warm_up.order[count], warm_up.order[below(stream, count + 1)]
            last["low"], last["high"] = drawn["low"], drawn["high"]
            drawn["low"], drawn["high"] = low, high
            warm_up.handed_out[count] = False
            count += 1


@inlined
def next_unplayed(warm_up: WarmUp, estimates: Estimates, menu: Menu) -> tuple[int, int]:
    """Hand out a pair on the menu that has no vote and none awaited, or return (−1, −1)."""
    for place in range(warm_up.done[0], warm_up.order.size):
        low, high = warm_up.order[place]["low"], warm_up.order[place]["high"]
        pair = pair_index(low, high)
        if warm_up.handed_out[pair] or vote_count(estimates, low, high) > 0.0:
            if place == warm_up.done[0]:
                warm_up.done[0] += 1
                warm_up.handed_out[pair] = True  # so that it stays settled if its votes fade
        elif on_menu(menu, low) and on_menu(menu, high):
            warm_up.handed_out[pair] = True
            return low, high
    return -1, -1
