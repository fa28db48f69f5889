"""Posteriors over each evaluator's reliability, under a prior that is learnt from the crowd.

The prior is a mixture of the Bernstein densities Beta(k + 1, 17 − k), k = 0 … 16.
"""

import math
from collections.abc import Iterator

import numpy as np

from fastduel.estimators.likelihood import NODES, expected_slopes, find_peaks, log_likelihoods
from fastduel.fitting.design import Design
from fastduel.support.arrays import Flags, Floats

DEGREE = 16
FLAT = np.full(DEGREE + 1, 1 / (DEGREE + 1))
MOSTLY_HONEST = np.arange(1.0, DEGREE + 2) ** 2 / np.sum(np.arange(1.0, DEGREE + 2) ** 2)
# The starting prior weighs as much as this many evaluators.
_PRIOR_STRENGTH = 10.0
_REACH = 6.5  # standard deviations to each side of the peak
_POINTS, _WIDTHS = np.polynomial.legendre.leggauss(NODES)


class Likelihoods:
    """`height[m, node]` is the likelihood at `nodes[m, node]` times the node's width, rescaled."""

    def __init__(
        self, design: Design, margins: Floats, trusted: Flags, tempering: Floats | float = 1.0
    ) -> None:
        self._votes = (design.starts, design.pair, design.lead, margins)
        peak, information = np.zeros((2, design.evaluators))
        find_peaks(*self._votes, peak, information, what="the fit")
        reach, floor = _REACH * np.sqrt(tempering / information), np.where(trusted, 0.0, -1.0)
        peak = np.maximum(peak, floor)
        self.low, self.high = np.maximum(peak - reach, floor), np.minimum(peak + reach, 1.0)
        half = (self.high - self.low)[:, None] / 2
        self.nodes = self.low[:, None] + half * (1 + _POINTS)
        logs = np.zeros_like(self.nodes)
        log_likelihoods(*self._votes, self.nodes, np.zeros(NODES), logs)
        logs /= np.reshape(tempering, (-1, 1))
        top = logs.max(axis=1, keepdims=True)
        self.height = np.exp(logs - top) * half * _WIDTHS
        self._log_scales = top[:, 0]

    def _basis(self) -> Iterator[tuple[float, Floats]]:
        """Each density at the nodes, as a constant and an array that the next step overwrites."""
        odds, term = (1 + self.nodes) / (1 - self.nodes), ((1 - self.nodes) / 2) ** DEGREE
        for k in range(DEGREE + 1):
            yield (DEGREE + 1) * math.comb(DEGREE, k), term
            term *= odds

    def learn_prior(self, base: Floats, start: Floats) -> tuple[Floats, float]:
        """The mixture π with most Σ ln(C·π) + Σ a·ln π, by Newton's method, and that value."""
        evidence = np.array(
            [c * np.einsum("mn,mn->m", term, self.height) for c, term in self._basis()]
        )
        counts, prior = _PRIOR_STRENGTH * base, start
        total = evidence.shape[1] + _PRIOR_STRENGTH
        for _ in range(200):
            shares = evidence / (prior @ evidence)
            slope = shares.sum(axis=1) + counts / prior - total
            step = np.linalg.solve(shares @ shares.T + np.diag(counts / prior**2), slope)
            prior = prior + step / max(1.0, 1.5 * np.max(-step / prior))  # stay positive
            if slope @ step < 1e-10:
                break
        prior = prior / prior.sum()
        return prior, self._log_scales.sum() + np.log(prior @ evidence).sum() + counts @ np.log(
            prior
        )

    def _weighted(self, prior: Floats) -> Floats:
        density = np.zeros_like(self.height)
        for share, (constant, term) in zip(prior, self._basis(), strict=True):
            density += share * constant * term
        return density * self.height

    def posterior(self, prior: Floats) -> Floats:
        mass = self._weighted(prior)
        return mass / mass.sum(axis=1, keepdims=True)

    def log_evidence(self, prior: Floats) -> Floats:
        return self._log_scales + np.log(self._weighted(prior).sum(axis=1))

    def means(self, mass: Floats) -> Floats:
        return np.einsum("mn,mn->m", mass, self.nodes)

    def slopes(self, mass: Floats) -> Floats:
        """Of the log likelihood in each pair's margin, with the reliabilities integrated out."""
        out = np.zeros(len(self._votes[-1]))
        expected_slopes(*self._votes, self.nodes, mass, out)
        return out

    def _edges(self) -> Floats:
        """Each node's mass is taken as spread evenly between two of these."""
        steps = np.concatenate([[0], np.cumsum(_WIDTHS) / 2])
        return self.low[:, None] + (self.high - self.low)[:, None] * steps

    def chance_below(self, mass: Floats, w: float) -> Floats:
        edges = self._edges()
        return (mass * ((w - edges[:, :-1]) / np.diff(edges)).clip(0, 1)).sum(axis=1)

    def quantile(self, mass: Floats, level: float) -> Floats:
        filled = ((level - mass.cumsum(axis=1) + mass) / (mass + 1e-300)).clip(0, 1)
        return self.low + (np.diff(self._edges()) * filled).sum(axis=1)
