"""Slow, obvious versions of the rules in docs/policies.md. Each makes every draw."""

import numpy as np
from scipy.special import rel_entr


def upper_bounds(agent):
    return np.minimum(agent.preferences + agent.radius, 1)


def best(values):
    return np.flatnonzero(values >= np.max(values) - 1e-10).tolist()


def optimistic_opponents(upper, champion):
    return [arm for arm in best(upper[:, champion]) if arm != champion] or [champion]


def arms_beaten_in_a_draw(wins, rng):
    beats = np.triu(rng.beta(wins + 1, wins.T + 1) > 0.5, 1)
    return (beats | np.tril(~beats.T, -1)).sum(axis=1)


def rucb(upper, wins, memory, rng):
    candidates = np.flatnonzero((upper >= 0.5).all(axis=1)).tolist()
    remembered = memory["rule.remembered"][0]
    if remembered in candidates and len(candidates) > 1:
        candidates.remove(remembered)
        candidates = [remembered] if rng.random() < 0.5 else candidates
    champion = rng.choice(candidates or len(upper))
    return champion, rng.choice(optimistic_opponents(upper, champion))


def rcs(upper, wins, memory, rng):
    beaten = arms_beaten_in_a_draw(wins, rng)
    least_picked = rng.choice(best(memory["rule.rested"][: len(wins)]))
    champion = beaten.argmax() if beaten.max() == len(wins) - 1 else least_picked
    return champion, rng.choice(optimistic_opponents(upper, champion))


def dts(upper, wins, memory, rng):
    candidates = np.array(best((upper > 0.5).sum(axis=1)))
    champion = candidates[rng.choice(best(arms_beaten_in_a_draw(wins, rng)[candidates]))]
    return dts_pair(upper, wins, champion, rng)


def dts_plus(upper, wins, memory, rng):
    theta = np.triu(rng.beta(wins + 1, wins.T + 1), 1)
    theta += np.tril(1 - theta.T, -1)
    score, candidates = (theta > 0.5).sum(axis=1), np.array(best((upper > 0.5).sum(axis=1)))
    tied, rate = (
        candidates[best(score[candidates])],
        rel_entr(theta, 0.5) + rel_entr(1 - theta, 0.5),
    )
    cost = ((2 * score[tied[0]] - score[:, None] - score) / rate).sum(axis=1)
    return dts_pair(upper, wins, tied[rng.choice(best(-cost[tied]))], rng)


def dts_pair(upper, wins, champion, rng):
    draws = rng.beta(wins[:, champion] + 1, wins[champion] + 1)
    draws[champion] = 0.5
    lower = 1 - upper[champion]
    return champion, np.where(lower <= 0.5, draws, -1).argmax()


def shares(wins):
    return np.divide(wins, wins + wins.T, out=np.full(wins.shape, 0.5), where=wins + wins.T > 0)


def divergence(wins):
    p = shares(wins)
    return ((wins + wins.T) * (rel_entr(p, 0.5) + rel_entr(1 - p, 0.5)) * (p <= 0.5)).sum(axis=1)


def rmed_opponents(wins, arm):
    """Every opponent that some way of breaking ties allows."""
    p, allowed = shares(wins)[arm], []
    p[arm] = 2
    for likeliest in best(-divergence(wins)):
        allowed += [likeliest] if p.min() > 0.5 or p[likeliest] <= 0.5 else best(-p)
    return allowed
