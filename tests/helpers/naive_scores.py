"""A slow, obvious version of the posterior of bs-ts, from docs/bs-ts.md."""

import numpy as np
from scipy import stats

from tests.helpers.naive_biases import Fans, Tastes

TAU = 0.5


def cut_moments(mean, variance, low):
    sd = np.sqrt(variance)
    centre, spread = stats.truncnorm.stats((low - mean) / sd, (1 - mean) / sd, mean, sd)
    return centre, spread + centre**2


def kept_share(variance, own, by_arm):
    least = np.minimum(by_arm[..., :, None], by_arm[..., None, :])
    return 1 / (1 + variance * (np.maximum(least, own) + own))


class Posterior:
    def __init__(self, arms, evaluators, trusted=(), taste_risk=0.05):
        self.n, self.y = np.zeros((2, evaluators, arms, arms))
        self.x, self.q, self.square = np.zeros((arms, arms)), np.zeros((arms, arms)), 1.0
        self.s, self.trusted = np.zeros(arms), np.isin(range(evaluators), trusted)
        self.w, self.u = cut_moments(np.full(evaluators, 0.5), 0.49, self.trusted - 1)
        self.fitted_at, self.is_told = 0, False
        self.tastes, self.fans = Tastes(self, taste_risk), Fans(self)

    def observe(self, evaluator, first, second, outcome):
        self.n[evaluator, [first, second], [second, first]] += 1
        self.y[evaluator, [first, second], [second, first]] += [2 * outcome - 1, 1 - 2 * outcome]
        due = max(1.03 * self.fitted_at, self.fitted_at + len(self.x) // 2)
        if self.n.sum() / 2 >= due or not self.fitted_at:
            self.fitted_at = self.n.sum() / 2
            self.refit()

    def counted(self, q):
        """Return each cell's votes and lead, without its favourites, and times their precision."""
        pull, doubt = self.fans.pull, 0.4 * self.fans.square * self.n.sum(axis=2)
        free = (1 - pull[:, :, None] - pull[:, None, :]).clip(0)
        offset = pull[:, :, None] - pull[:, None, :]
        c = 1 / (1 - np.minimum((offset + free * self.w[:, None, None] * q) ** 2, 0.9))
        c /= 1 + doubt[:, :, None] + doubt[:, None, :]
        return c * free**2 * self.n, c * free * (self.y - self.n * offset)

    def by_cell(self, q):
        """Return each cell's information h, and its force b − h·x."""
        (n, y), g = self.counted(q), (1 - q**2) / 2
        w, u = self.w[:, None, None], self.u[:, None, None]
        return g**2 * n * u, g * (y * w - n * u * q)

    def refit(self):
        if not self.is_told:
            self.tastes.learn()
            self.fans.find()
        n, (h, force), tastes = self.n, self.by_cell(np.tanh(self.x / 2)), self.tastes
        others = ~self.trusted[:, None, None]
        kept = np.where(others, kept_share(tastes.own, h, tastes.information), 1)
        of_others = (kept * h * others).sum(axis=0)
        by_arm = tastes.information[~self.trusted].sum(axis=0)
        kept *= np.where(others, kept_share(tastes.shared, of_others, by_arm), 1)
        h = (kept * h).sum(axis=0)
        b = h * self.x + (kept * force).sum(axis=0)
        shrink = 1 / (1 + TAU**2 * h)
        covariance = np.linalg.inv(np.diag(1 + (shrink * h).sum(axis=1)) - shrink * h)
        s = covariance @ (shrink * b).sum(axis=1)
        x = shrink * (s[:, None] - s + TAU**2 * b)
        apart = covariance.diagonal()[:, None] + covariance.diagonal() - 2 * covariance
        variance = shrink**2 * apart + TAU**2 * shrink
        two = np.tanh((x + np.sqrt(variance) * np.array([1, -1])[:, None, None]) / 2)
        q, square = two.mean(axis=0), (two**2).mean(axis=0)
        votes, lead = self.counted(q)
        big_a, big_b = (votes * square).sum(axis=(1, 2)) / 2, (lead * q).sum(axis=(1, 2)) / 2
        precision = big_a + 1 / 0.49
        says = self.trusted if n[self.trusted].any() else np.ones(len(n), bool)
        z = (big_b / precision)[says].sum() / np.sqrt((big_a / precision**2)[says].sum())
        sign = -1 if z < 0 and not self.is_told else 1
        self.x, self.s, self.b, self.q, self.z = sign * x, sign * s, sign * b, sign * q, abs(z)
        mean = (sign * big_b + 0.5 * says / 0.49) / precision
        self.w, self.u = cut_moments(mean, 1 / precision, np.where(self.trusted, 0, -1))
        self.square = square
        self.covariance, self.shrink, self.variance = covariance, shrink, variance
        self.doubt, self.voted = says / precision, says & (big_a > 0)

    def worth(self):
        """Return the mean of ω² over the leader's duels, each weighed by its chance of an upset."""
        sureness, tastes = self.x / np.sqrt(self.variance), self.tastes
        leader = stats.norm.logcdf(sureness).sum(axis=1).argmax()
        upsets = stats.norm.cdf(-abs(sureness[leader])) * (np.arange(len(self.x)) != leader)
        doubt = 0.4 * self.fans.square * self.n.sum(axis=2)
        kept = 1 / (1 + doubt + doubt[:, [leader]]) / (1 + 2 * tastes.own * tastes.information)
        kept /= 1 + 2 * tastes.shared * tastes.information[~self.trusted].sum(axis=0)
        return np.where(self.trusted, 1, kept**2 @ upsets / upsets.sum())

    def choose(self, evaluator, arrivals, rng):
        sureness, arms = self.x / np.sqrt(self.variance), len(self.x)
        narrowing = min(1, self.u[evaluator] * (arrivals @ self.u) / (arrivals @ self.u**2))

        def draw():
            s = rng.multivariate_normal(self.s, narrowing**2 * self.covariance, method="cholesky")
            noise = np.triu(rng.normal(size=(arms, arms)), 1) * narrowing * TAU
            pulled = self.shrink * (s[:, None] - s + TAU**2 * self.b)
            return pulled + np.sqrt(self.shrink) * (noise - noise.T)

        settled = sureness > np.sqrt(np.log(self.fitted_at + 3))
        self.cyclic = settled.any(axis=0).all()
        leader = stats.norm.logcdf(sureness).sum(axis=1).argmax()
        if self.cyclic:
            leader = ((draw() > 0).sum(axis=1) + rng.random(arms)).argmax()
        news = min(1, self.doubt[evaluator] / self.doubt[self.voted].mean())
        if rng.random() < stats.norm.cdf(-self.z) * news:
            return leader, np.where(np.arange(arms) == leader, -np.inf, self.x[leader]).argmax()
        return leader, np.where(self.cyclic & settled[:, leader], -1, draw()[:, leader]).argmax()
