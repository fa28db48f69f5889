"""The estimators and rules for features, written from their formulas with no thought of speed."""

import numpy as np
from scipy import optimize, special, stats


class Logistic:
    def __init__(self, dimension, ridge=1.0, update="online", corruption=0.0):
        self.gram, self.theta, self.votes = ridge * np.eye(dimension), np.zeros(dimension), []
        self.ridge, self.update = ridge, update
        self.alpha = 2 * np.sqrt(dimension) / corruption if corruption else np.inf

    def width(self, z):
        return np.sqrt(z @ np.linalg.solve(self.gram, z))

    def widths(self, features):
        return np.array([[self.width(x - other) for other in features] for x in features])

    def hear(self, features, evaluator, first, second, outcome):
        z = features[first] - features[second]
        weight = min(1, self.alpha / self.width(z))
        self.gram = self.gram + weight * np.outer(z, z)
        self.votes.append((z, outcome, weight))
        if self.update == "online":
            surprise = outcome - special.expit(z @ self.theta)
            self.theta = self.theta + np.linalg.solve(self.gram, z) * weight * surprise
        else:
            self.theta = optimize.root(self._gradient, self.theta, tol=1e-12).x

    def _gradient(self, theta):
        misses = (weight * (special.expit(z @ theta) - y) * z for z, y, weight in self.votes)
        return self.ridge * theta + sum(misses)


def maxpair_values(estimator, features, beta):
    utilities = features @ estimator.theta
    return utilities[:, None] + utilities + beta * estimator.widths(features)


def maxinp_values(estimator, features, beta):
    utilities, widths = features @ estimator.theta, estimator.widths(features)
    may_be_best = (utilities[:, None] - utilities + beta * widths >= 0).all(axis=1)
    return np.where(np.outer(may_be_best, may_be_best), widths, -np.inf)


def colstim_leaders(estimator, features, cutoff, horizon, t, rng, draws):
    arms, dimension = features.shape
    noise = rng.gumbel(size=(draws, arms)).clip(-cutoff, cutoff)
    is_shared = rng.random(draws) >= dimension * np.log(dimension * horizon) / np.sqrt(t)
    noise[is_shared] = noise[is_shared, :1]
    own_widths = np.array([estimator.width(x) for x in features])
    return (features @ estimator.theta + noise * own_widths).argmax(axis=1)


def cut_moments(mean, variance, low):
    sd = np.sqrt(variance)
    cut = stats.truncnorm((low - mean) / sd, (1 - mean) / sd, mean, sd)
    return cut.mean(), cut.var() + cut.mean() ** 2


class Weighted:
    def __init__(self, dimension, evaluators, trusted=(), told=None):
        self.theta, self.votes, self.spreads, self.due = np.zeros(dimension), [], [], 0
        self.trusted, self.told = np.isin(np.arange(evaluators), trusted), told
        moments = [cut_moments(0.5, 0.49, 0 if one else -1) for one in self.trusted]
        self.w, self.u = np.transpose(moments)
        self.sign_evidence, self.doubts = 0.0, np.full(evaluators, 0.49)
        if told is not None:
            self.w = 2 * np.array(told) - 1
            self.u = self.w**2

    def hear(self, features, evaluator, first, second, outcome):
        self.votes.append([evaluator, features[first] - features[second], 1.0, 2 * outcome - 1])
        self.spreads.append([1.0, features.var(axis=0, ddof=1)])
        if self.count() >= self.due - 1e-9:
            self.refit()

    def count(self):
        return sum(vote[2] for vote in self.votes)

    def fade(self, factor):
        for vote in self.votes:
            vote[2:] = factor * vote[2], factor * vote[3]
        for spread in self.spreads:
            spread[0] *= factor
        self.refit()

    def refit(self):
        shares, variances = zip(*self.spreads, strict=True)
        precision = np.diag(len(self.theta) * np.average(variances, axis=0, weights=shares))
        force, assumed, real = np.zeros_like(self.theta), 1e-300, 1e-300
        for m, z, n, y in self.votes:
            x = z @ self.theta
            q = np.tanh(x / 2)
            g, c = (1 - q**2) / 2, 1 / (1 - min((self.w[m] * q) ** 2, 0.9))
            h = g**2 * c * n * self.u[m]
            precision = precision + h * np.outer(z, z)
            r = c * (y * self.w[m] - n * self.u[m] * q)
            force += (h * x + g * r) * z
            assumed, real = assumed + h * x**2, real + (h + q * g * r) * x**2
        self.covariance = np.linalg.inv(precision)
        step = self.covariance @ force - self.theta
        self.theta = self.theta + step * assumed / max(real, assumed)
        if self.told is None:
            self.fit_evaluators()
        self.due = max(1.03 * self.count(), self.count() + len(self.theta) // 2)

    def fit_evaluators(self):
        a, b = np.zeros((2, len(self.w)))
        for m, z, n, y in self.votes:
            sd = np.sqrt(z @ self.covariance @ z)
            sides = np.tanh((z @ self.theta + np.array([sd, -sd])) / 2)
            c = 1 / (1 - min((self.w[m] * sides.mean()) ** 2, 0.9))
            a[m] += c * n * np.mean(sides**2)
            b[m] += c * y * sides.mean()
        is_anchored = any(self.trusted[vote[0]] for vote in self.votes)
        has_say, variance = self.trusted | (not is_anchored), 1 / (a + 1 / 0.49)
        lead = (b * variance)[has_say].sum()
        self.sign_evidence = abs(lead) / np.sqrt((a * variance**2)[has_say].sum())
        if lead < 0:
            self.theta, b = -self.theta, -b
        for m in np.flatnonzero((a > 0) | is_anchored):
            mean = (b[m] + (0.5 if has_say[m] else 0) / 0.49) * variance[m]
            self.w[m], self.u[m] = cut_moments(mean, variance[m], 0 if self.trusted[m] else -1)

    def rivals(self, features, narrowing, rng, draws):
        """Draw the second arm of rounds that are no sign duels."""
        thetas = rng.multivariate_normal(self.theta, narrowing**2 * self.covariance, draws)
        return (thetas @ features.T).argmax(axis=1)
