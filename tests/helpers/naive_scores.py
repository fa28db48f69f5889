"""A slow, obvious version of the posterior of bs-ts, from docs/bs-ts.md."""

import numpy as np
from scipy import stats

TAU = 0.5


def cut_moments(mean, variance, low):
    sd = np.sqrt(variance)
    centre, spread = stats.truncnorm.stats((low - mean) / sd, (1 - mean) / sd, mean, sd)
    return centre, spread + centre**2


class Posterior:
    def __init__(self, arms, evaluators, trusted=()):
        self.n, self.y = np.zeros((2, evaluators, arms, arms))
        self.x = np.zeros((arms, arms))
        self.trusted = np.isin(range(evaluators), trusted)
        self.w, self.u = cut_moments(np.full(evaluators, 0.5), 0.49, self.trusted - 1)
        self.fitted_at, self.is_told = 0, False

    def observe(self, evaluator, first, second, outcome):
        self.n[evaluator, [first, second], [second, first]] += 1
        self.y[evaluator, [first, second], [second, first]] += [2 * outcome - 1, 1 - 2 * outcome]
        due = max(1.03 * self.fitted_at, self.fitted_at + len(self.x) // 2)
        if self.n.sum() / 2 >= due or not self.fitted_at:
            self.fitted_at = self.n.sum() / 2
            self.refit()

    def refit(self):
        n, y, w, u = self.n, self.y, self.w[:, None, None], self.u[:, None, None]
        q = np.tanh(self.x / 2)
        g, c = (1 - q**2) / 2, 1 / (1 - np.minimum(w**2 * q**2, 0.9))
        h = g**2 * (c * n * u).sum(axis=0)
        b = h * self.x + g * (c * (y * w - n * u * q)).sum(axis=0)
        shrink = 1 / (1 + TAU**2 * h)
        covariance = np.linalg.inv(np.diag(1 + (shrink * h).sum(axis=1)) - shrink * h)
        s = covariance @ (shrink * b).sum(axis=1)
        x = shrink * (s[:, None] - s + TAU**2 * b)
        apart = covariance.diagonal()[:, None] + covariance.diagonal() - 2 * covariance
        variance = shrink**2 * apart + TAU**2 * shrink
        two = np.tanh((x + np.sqrt(variance) * np.array([1, -1])[:, None, None]) / 2)
        q, square = two.mean(axis=0), (two**2).mean(axis=0)
        c = 1 / (1 - np.minimum(w**2 * q**2, 0.9))
        big_a, big_b = (c * n * square).sum(axis=(1, 2)) / 2, (c * y * q).sum(axis=(1, 2)) / 2
        precision = big_a + 1 / 0.49
        says = self.trusted if n[self.trusted].any() else np.ones(len(n), bool)
        z = (big_b / precision)[says].sum() / np.sqrt((big_a / precision**2)[says].sum())
        sign = -1 if z < 0 and not self.is_told else 1
        self.x, self.s, self.b, self.q, self.z = sign * x, sign * s, sign * b, sign * q, abs(z)
        mean = (sign * big_b + 0.5 * says / 0.49) / precision
        self.w, self.u = cut_moments(mean, 1 / precision, np.where(self.trusted, 0, -1))
        self.covariance, self.shrink, self.variance = covariance, shrink, variance
        self.doubt, self.voted = says / precision, says & (big_a > 0)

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
