import numpy as np
from hopes import hope

from fastduel import plugin


def start(arms, evaluators, prior=0.5):
    return np.zeros(1, np.int64), prior


@plugin.rule("challenge", start=start)
def select(estimates, state, evaluator, t, rng):
    holder, prior = state
    first, second = holder[0], plugin.integer(rng, estimates.arms)
    chance = plugin.preference(estimates, second, first)
    if hope(chance, plugin.radius(estimates, second, first, t)) > prior + 0.3:
        holder[0] = second
    return first, second
