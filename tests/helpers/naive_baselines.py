"""Slow, obvious versions of the later baselines.

Each is a generator. It yields the pairs that it allows, and is sent the duel that was played, as
(first, second, outcome). A rule that stops returns its answer.
"""

import itertools

import numpy as np
from scipy import special

from tests.helpers.naive_rules import best, divergence, rmed_opponents, shares


def d(p):
    return special.rel_entr(p, 0.5) + special.rel_entr(1 - p, 0.5)


def count(wins, first, second, outcome):
    if first != second:
        wins[first, second] += outcome
        wins[second, first] += 1 - outcome


def pairs_where(flags):
    return [tuple(pair) for pair in np.argwhere(np.triu(flags, 1)).tolist()]


def rmed2(arms, horizon=None):
    wins, waiting, listed, fixed = np.zeros((arms, arms)), list(range(arms)), set(), None
    for t in itertools.count(1):
        n, p, g = wins + wins.T, shares(wins), np.log(np.log(t) + 0.01)
        forced = pairs_where(n == 0) or pairs_where(n < 3 * np.log(np.log(horizon or t) + 0.01))
        if forced:
            count(wins, *(yield forced))
            continue
        arm, allowed = waiting.pop(0), []
        for b in best(-divergence(wins)):
            price = np.maximum(p[b, :, None] + p[b] - 1, 0.01) / d(p).clip(1e-30)
            cheapest = np.where((p < 0.5).any(1), np.where(p < 0.5, price, np.inf).argmin(1), b)
            fixed = cheapest if fixed is None or not horizon else fixed
            beaten_by, e = {j for j in range(arms) if j != arm and p[arm, j] <= 0.5}, fixed[arm]
            if b in beaten_by and n[arm, b] <= n[arm, e] / g:
                allowed.append(b)
            else:
                allowed += [e] if e in beaten_by else rmed_opponents(wins, arm)
        count(wins, *(yield [(arm, other) for other in allowed]))
        near = divergence(wins) - divergence(wins).min() <= np.log(t) + 0.3 * arms**1.01
        listed |= set(np.flatnonzero(near).tolist()) - set(waiting)
        if not waiting:
            waiting, listed = sorted(listed), set()


def ecw_quotas(p, w):
    losses, quotas = (p < 0.5).sum(axis=1), np.zeros(p.shape)
    cost = losses[:, None] + losses - 2 * losses.min()
    quotas[w, p[w] > 0.5] = 1 / d(p[w, p[w] > 0.5])
    for v in set(range(len(p))) - {w}:
        beating = [j for j in range(len(p)) if j != w and p[j, v] > 0.5]
        beating.sort(key=lambda j: cost[j, v] / d(p[j, v]))
        k = len(beating) - (losses[v] - losses[w] + 1)
        if k >= 0:
            sums = np.cumsum([cost[j, v] / d(p[j, v]) for j in beating])
            h = min(range(k + 1, len(beating) + 1), key=lambda h: sums[h - 1] / (h - k))
            quotas[beating[:h], v] = 1 / ((h - k) * d(p[beating[:h], v]))
    return (cost * quotas).sum(), w, quotas


def ecw_rmed(arms):
    wins, listed = np.zeros((arms, arms)), set()
    waiting = [(i, j) for i in range(arms) for j in range(i)]
    for t in itertools.count(1):
        n, log = wins + wins.T, max(1, np.log(t))
        close = np.abs(shares(wins) - 0.5) < 0.01 / max(1, np.log(log))
        if forced := pairs_where((n < 3 * np.sqrt(log)) | close):
            count(wins, *(yield forced))
            continue
        count(wins, *(yield [waiting.pop(0)]))
        p = shares(wins)
        options = [ecw_quotas(p, w) for w in best(-(p < 0.5).sum(axis=1))]
        _, w, quotas = min(options, key=lambda option: option[:2])
        short = np.argwhere(quotas > (wins + wins.T) / max(1, np.log(t + 1))).tolist()
        listed |= {(w, w), *((max(pair), min(pair)) for pair in short)} - set(waiting)
        if not waiting:
            waiting, listed = sorted(listed), set()


def if2(arms, horizon, incumbent):
    wins, rest = np.zeros((arms, arms)), set(range(arms)) - {incumbent}
    while rest:
        for arm in sorted(rest):
            count(wins, *(yield [(incumbent, arm)]))
        p, n = shares(wins)[incumbent], (wins + wins.T)[incumbent].clip(1)
        r = np.sqrt(4 * np.log(horizon * arms**2) / n)
        rest = {j for j in rest if p[j] - r[j] <= 0.5}
        if winners := [j for j in sorted(rest) if p[j] + r[j] < 0.5]:
            incumbent, rest = winners[0], {j for j in rest if p[j] <= 0.5} - {winners[0]}
    return [incumbent]


def savage(arms, horizon):
    wins, alive = np.zeros((arms, arms)), list(range(arms))
    while len(alive) > 1:
        i, j = min(itertools.combinations(alive, 2), key=lambda pair: (wins + wins.T)[pair])
        count(wins, *(yield [(i, j)]))
        r = np.sqrt(np.log(arms * (arms - 1) * horizon**2) / (2 * (wins + wins.T)[i, j]))
        if abs(shares(wins)[i, j] - 0.5) > r:
            alive.remove(j if wins[i, j] > wins[j, i] else i)
    return alive


def winner_stays(arms, growth=None):
    score, last, phase = np.zeros(arms), (), 1

    def staying(values):
        return [arm for arm in last if arm in best(values)][:1] or best(values)

    while True:
        if growth and score.max() == (arms - 1) * phase:
            for _ in range(int(growth**phase)):
                yield [(score.argmax(),) * 2]
            phase, last = phase + 1, (score.argmax(),)
        rests = {i: np.where(np.arange(arms) == i, -np.inf, score) for i in staying(score)}
        *last, outcome = yield [(i, j) for i in rests for j in staying(rests[i])]
        score[last] += 2 * outcome - 1, 1 - 2 * outcome


def btw_reset(arms, holder):
    unseen, queue, needed = set(range(arms)) - {holder}, [], 1
    while True:
        _, rival, won = yield [(holder, arm) for arm in unseen or queue[:1]]
        lost = 1 - won
        while max(won, lost) < needed or won == lost:
            outcome = (yield [(holder, rival)])[2]
            won, lost = won + outcome, lost + 1 - outcome
        unseen, queue = unseen - {rival}, [arm for arm in queue if arm != rival]
        queue.append(rival if won > lost else holder)
        holder, needed = (holder, needed + 1) if won > lost else (rival, 1)


def knockout(arms, epsilon, delta):
    alive = set(range(arms))
    for m in itertools.count(1):
        e, risk, waiting = (2 ** (1 / 3) - 1) * epsilon / 2 ** (m / 3), delta / 2**m, set(alive)
        while len(waiting) > 1:
            i, j, won = yield list(itertools.permutations(waiting, 2))
            n = 1
            while abs(won / n - 0.5) <= np.sqrt(np.log(4 * n * n / risk) / (2 * n)) - e:
                if n > np.log(2 / risk) / (2 * e * e):
                    break
                won, n = won + (yield [(i, j)])[2], n + 1
            waiting, alive = waiting - {i, j}, alive - {j if won / n > 0.5 else i}
        if len(alive) == 1:
            return list(alive)


def borda_elimination(arms, epsilon, delta):
    wins, alive = np.zeros(arms), list(range(arms))
    for n in itertools.count(1):
        others = [(next(i for i in alive if i != o), o) for o in range(arms)]
        first, opponent, outcome = yield others
        wins[first] += outcome
        for arm in (i for i in alive if i not in (first, opponent)):
            wins[arm] += (yield [(arm, opponent)])[2]
        score = arms / (arms - 1) * wins / n
        r = arms / (arms - 1) * np.sqrt(2 * np.log(4 * arms * n * n / delta) / n)
        alive = [arm for arm in alive if score[alive].max() - score[arm] <= r]
        if len(alive) == 1 or r <= epsilon:
            return [max(alive, key=score.__getitem__)]


def active_ranking(arms, ends, epsilon, delta):
    wins, left, bins, ends = np.zeros(arms), list(range(arms)), {}, [0, *ends]
    for n in itertools.count(1):
        for arm in left:
            wins[arm] += (yield [(arm, other) for other in range(arms) if other != arm])[2]
        a = np.sqrt(np.log(125 * arms * np.log(1.12 * n) / delta) / n) - epsilon
        order = sorted(left, key=lambda arm: -wins[arm])
        s, after = [np.inf, *wins[order] / n, -np.inf], np.array(ends)
        for r, arm in enumerate(order, 1):
            b = np.searchsorted(ends, r)
            if s[ends[b - 1]] - s[r] > a and s[r] - s[ends[b] + 1] > a:
                bins[arm] = b
                after[b:] -= 1
        ends, left = after, [arm for arm in left if arm not in bins]
        if not left:
            return sorted(bins, key=bins.get)[: max(1, list(bins.values()).count(1))]
