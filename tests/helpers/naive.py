"""Slow, obvious versions of the estimators, straight from the formulas in docs/model.md."""

import itertools
import math

import numpy as np


def ordered_pairs(arms):
    return itertools.permutations(range(arms), 2)


def cells(wins, i, j):
    """(group, votes, share for i) of each cell with votes."""
    votes = wins[:, i, j] + wins[:, j, i]
    return [(g, votes[g], wins[g, i, j] / votes[g]) for g in np.flatnonzero(votes)]


def preferences(wins, eta, weighting="equal"):
    p = np.full(wins.shape[1:], 0.5)
    for i, j in ordered_pairs(len(p)):
        top = bottom = 0.0
        for g, n, share in cells(wins, i, j):
            w, times = 2 * eta[g] - 1, n if weighting == "counts" else 1
            top += times * w * (share - (1 - eta[g]))
            bottom += times * w * w
        if bottom > 1e-24:
            p[i, j] = top / bottom
    return p


def radius(wins, eta, t, alpha=0.51, alpha_rule="adaptive", radius="per-evaluator"):
    r = np.zeros(wins.shape[1:])
    for i, j in ordered_pairs(len(r)):
        seen = [(abs(2 * eta[g] - 1), n) for g, n, _ in cells(wins, i, j)]
        squares = sum(w * w for w, _ in seen)
        if squares <= 1e-24:
            r[i, j] = math.inf
        elif radius == "pooled":
            r[i, j] = math.sqrt(alpha * math.log(t) / sum(n for _, n in seen))
        else:
            factor = (squares / sum(w for w, _ in seen)) ** 2 if alpha_rule == "adaptive" else 1
            r[i, j] = (
                sum(w * math.sqrt(alpha * factor * math.log(t) / n) for w, n in seen) / squares
            )
    return r


def reliability(wins, p, latest, gamma=50.0, weighting="equal"):
    top, bottom = gamma * np.array(latest, float), np.full(len(wins), float(gamma))
    for i, j in ordered_pairs(len(p)):
        for g, n, share in cells(wins, i, j):
            times = n if weighting == "counts" else 1
            top[g] += times * (2 * p[i, j] - 1) * (share + p[i, j] - 1)
            bottom[g] += times * (2 * p[i, j] - 1) ** 2
    return np.array(
        [a / b if b > 1e-24 else c for a, b, c in zip(top, bottom, latest, strict=True)]
    )


def descent(wins, eta, gamma=50.0, sweeps=2, weighting="equal", clip=True, centres=None):
    """Without `centres`, the ridge pulls towards the step before, as for a whole log."""

    def centre(latest):
        return latest if centres is None else centres

    def limited(values):
        return np.clip(values, 0, 1) if clip else values

    p = preferences(wins.sum(axis=0, keepdims=True), [1.0])
    eta = limited(reliability(wins, p, centre(eta), gamma, weighting))
    for _ in range(sweeps):
        p = limited(preferences(wins, eta, weighting))
        eta = limited(reliability(wins, p, centre(eta), gamma, weighting))
    return p, eta


def by_value(wins, eta):
    values = sorted(set(eta))
    return np.array([wins[np.equal(eta, value)].sum(axis=0) for value in values]), values


class Estimator:
    """What a policy should believe, recomputed from all the votes."""

    def __init__(self, policy, arms, true_eta):
        self.kind, self.options = policy.estimator, policy.options
        self.wins = np.zeros((len(true_eta), arms, arms))
        self.eta = np.array(true_eta if self.kind == "known" else np.ones(len(true_eta)))
        self.p = np.full((arms, arms), 0.5)
        self.centres = np.full(len(true_eta), self.options.get("prior") or 1.0)
        self.next_centres = np.ones(len(true_eta))

    def _some(self, *names):
        return {name: self.options[name] for name in names}

    def groups(self):
        return (self.wins, self.eta) if self.kind == "unknown" else by_value(self.wins, self.eta)

    def observe(self, evaluator, first, second, outcome):
        self.wins[evaluator, first, second] += outcome
        self.wins[evaluator, second, first] += 1 - outcome
        if self.kind == "unknown" and self.options["prior"] is None:
            self.centres[evaluator] = self.next_centres[evaluator]
        new, fitted = (
            self.wins.sum() - (before := getattr(self, "fitted_at", 0)),
            self.kind == "unknown",
        )
        if fitted and new >= max(
            self.options["refit_every"], self.options["refit_growth"] * before
        ):
            self.fitted_at = self.wins.sum()
            options = self._some("gamma", "sweeps", "weighting")
            self.p, self.eta = descent(self.wins, self.eta, centres=self.centres, **options)
            _, first_eta = descent(
                self.wins, self.eta, centres=self.centres, **options | {"sweeps": 0}
            )
            self.next_centres = (first_eta + 2 * self.eta) / 3
        else:
            p = np.clip(preferences(*self.groups(), self.options["weighting"]), 0, 1)
            self.p[first, second], self.p[second, first] = p[first, second], p[second, first]

    def radius(self, t):
        return radius(*self.groups(), t, **self._some("alpha", "alpha_rule", "radius"))

    def evidence(self):
        return np.tensordot((2 * self.eta - 1) ** 2, self.wins + self.wins.transpose(0, 2, 1), 1)


def random_votes(rng, arms, evaluators, count, ties=True):
    """A history in which lower arms tend to win."""
    for _ in range(count):
        first, second = rng.choice(arms, 2, replace=False).tolist()
        outcome = float(rng.random() < (0.75 if first < second else 0.25))
        tied = ties and rng.random() < 0.15
        yield int(rng.integers(evaluators)), first, second, 0.5 if tied else outcome
