"""Slow, obvious versions of how bs-ts learns tastes and favourites, from docs/bs-ts.md."""

import numpy as np
from scipy import stats
from scipy.special import logsumexp, softmax

SIGMAS = np.geomspace(0.02, 2, 15)
HALF_CAUCHY = softmax(np.log(SIGMAS * stats.halfcauchy.pdf(SIGMAS, scale=0.1)))
VARIANCES = np.append(0, SIGMAS**2)

PULLS, PULL_CHANCES = (
    np.array([1 / 3, 0.6, (0.7 * 13 / 15 + 0.9) / 1.6]),
    np.array([0.7, 0.7, 1.6]) / 3,
)
SHIFTS, SHIFT_WIDTHS = np.array([-2, -0.8, 0, 0.8, 2]), np.array([1.2, 1, 0.8, 1, 1.2])
WEIGHTS = (np.arange(16) - 7.5) / 8
WEIGHT_PRIOR = softmax(stats.norm.logpdf(WEIGHTS, 0.5, 0.7))
MIXES = [*(0.95 * np.eye(3) + 0.05 * PULL_CHANCES), PULL_CHANCES]
CROWDS = np.array([share * mix for share in (0.01, 0.25, 0.6, 0.95) for mix in MIXES])
CROWD_PRIOR = np.outer([0.3, 0.1, 0.1, 0.5], [*0.8 * PULL_CHANCES, 0.2]).ravel()


def exceeded_with(risk, prior, differences):
    """Return a quantile of σ², where each difference is N(0, noise + 1.5·tastes·σ²)."""
    logs = sum(
        stats.norm.logpdf(difference, 0, np.sqrt(noise + 1.5 * tastes * VARIANCES))
        for difference, noise, tastes in differences
    )
    chances = prior * softmax(logs + np.zeros(16))
    below = np.cumsum(chances) / chances.sum()
    if below[0] > 1 - risk:
        return 0.0
    edges = np.log(SIGMAS[0]) + (np.arange(16) - 0.5) * np.log(SIGMAS[1] / SIGMAS[0])
    return np.exp(2 * np.interp(1 - risk, below, edges))


class Tastes:
    def __init__(self, posterior, risk):
        self.posterior, self.risk, self.information = posterior, risk, posterior.n.sum(axis=2)
        self.own = self.shared = self.due = 0.0

    def learn(self):
        post = self.posterior
        if post.fitted_at < self.due:
            return
        self.due = 1.15 * post.fitted_at
        self.information, force = (cells.sum(axis=2) for cells in post.by_cell(post.q))
        own, shared = [], []
        for h, g in zip(self.information.T, force.T, strict=True):
            for m in np.flatnonzero(~post.trusted):
                rest = ~post.trusted & (np.arange(len(h)) != m)
                if min(h[m], total := h[rest].sum()) > 0.5:
                    tastes = 1 + np.sum(h[rest] ** 2) / total**2
                    own.append((g[m] / h[m] - g[rest].sum() / total, 1 / h[m] + 1 / total, tastes))
            ours, theirs = h[post.trusted].sum(), h[~post.trusted].sum()
            if min(ours, theirs) > 0:
                difference = g[post.trusted].sum() / ours - g[~post.trusted].sum() / theirs
                shared.append((difference, 1 / ours + 1 / theirs, 1))
        self.own = exceeded_with(0.5, np.append(0.9, 0.1 * HALF_CAUCHY), own)
        if post.trusted.any():
            self.shared = exceeded_with(self.risk, np.append(0, HALF_CAUCHY), shared)


class Fans:
    def __init__(self, posterior):
        self.posterior, shape = posterior, posterior.n.shape[:2]
        self.chance, self.pull, self.square = np.zeros((3, *shape))
        self.factors, self.shares = np.ones((*shape, 3)), CROWD_PRIOR @ CROWDS
        self.arm_due, self.due = np.zeros(shape[1]), 0

    def find(self):
        post = self.posterior
        records, arms = post.n.sum(axis=2), len(post.x)
        activity = records.sum(axis=0) + post.fitted_at / (2 * arms)
        due = np.flatnonzero((activity > self.arm_due + 1e-9) & (records.max(axis=0) >= 3))
        if post.fitted_at < self.due or not len(due):
            return
        self.due, self.arm_due[due] = 1.05 * post.fitted_at, 1.15 * activity[due] + 2
        self.factors[:, due] = np.stack([self.factors_on(arm) for arm in due], axis=1)
        likelihoods = 1 + (self.factors.mean(axis=1) - 1) @ CROWDS.T
        self.shares = softmax(np.log(CROWD_PRIOR) + np.log(likelihoods).sum(axis=0)) @ CROWDS
        odds = self.factors * self.shares / arms
        chances = odds / (1 - self.shares.sum() + odds.sum(axis=(1, 2), keepdims=True))
        chances[post.trusted[:, None] | (records == 0)] = 0
        self.chance = chances.sum(axis=2)
        kept = (1 - 0.02 / (self.chance + 1e-99)).clip(0) / 0.98
        self.pull, self.square = kept * (chances @ PULLS), kept * (chances @ PULLS**2)

    def log_likelihoods(self, m, arm):
        """Return them by b (0 first), kind of crowd and shift."""
        post, elsewhere = self.posterior, np.arange(len(self.posterior.x)) != arm
        votes, lead = (cells[m] * np.outer(elsewhere, elsewhere) for cells in post.counted(post.q))
        a, b = np.sum(votes * post.square) / 2, np.sum(lead * post.q) / 2
        prior = np.log(WEIGHT_PRIOR) + (b * WEIGHTS - a * WEIGHTS**2 / 2) * 150 / (150 + a)
        n, y = post.n[m, arm], post.y[m, arm]
        by_taste = post.tastes.own * post.tastes.information[m, arm]
        share = (1 - self.pull[m]) / (1 + n.sum() / 150 + by_taste)
        found = np.zeros((4, 2, 5))
        for row, pull in enumerate([0, *PULLS]):
            for column, shift in enumerate(SHIFTS):
                x = (np.round(5 * post.x[arm]) / 5 + shift).clip(-8, 8)
                mean = pull + (1 - pull) * np.outer(WEIGHTS, np.tanh(x / 2))
                logs = ((n + y) * np.log(1 + mean) + (n - y) * np.log(1 - mean)) @ share / 2
                ordinary = logsumexp(prior + logs)
                careless = np.logaddexp(np.log(0.1) + ordinary, -np.inf if pull else np.log(0.9))
                found[row, :, column] = ordinary, careless
        return found

    def factors_on(self, arm):
        post, arms = self.posterior, len(self.posterior.x)
        votes, factors = post.n[:, arm].sum(axis=1), np.ones((len(post.n), 3))
        voters, patience = np.flatnonzero(votes), 1000 / (1000 + votes)
        suspects = [m for m in voters if votes[m] >= 3 and not post.trusted[m]]
        logs = {m: self.log_likelihoods(m, arm) for m in voters}
        either = {m: logs[m][0] for m in voters}
        for m in suspects:
            elsewhere = np.delete(self.factors[m], arm, axis=0).sum(axis=0) @ self.shares
            odds = patience[m] * self.shares / (arms * (1 - self.shares.sum()) + elsewhere)
            either[m] = logsumexp(logs[m] + np.log([1, *odds])[:, None, None], axis=0)
        prior = np.log(SHIFT_WIDTHS) + stats.norm.logpdf(post.s[arm] + SHIFTS)
        for m in suspects:
            others = [other for other in voters if other != m]
            by_others = prior + sum(either[other] for other in others)
            honest, *fans = logsumexp(logs[m] + by_others, axis=(1, 2))
            witnesses = min(np.sum(post.w[others] ** 2) / 0.7, 1)
            factors[m] = witnesses**4 * patience[m] * np.exp(np.array(fans) - honest)
        return factors
