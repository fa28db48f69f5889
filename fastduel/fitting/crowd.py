"""Posteriors over each evaluator's reliability, under a prior that is learnt from the crowd.

The prior is a mixture of the Bernstein densities Beta(k + 1, 17 − k), k = 0 … 16.
"""

import math

import numpy as np

from fastduel.estimators.likelihood import (
    DEGREE,
    NODES,
    Rows,
    bernstein_mixture,
    bernstein_sums,
    expected_slopes,
    find_heights,
    find_peaks,
)
from fastduel.fitting.design import Design
from fastduel.support.arrays import Flags, Floats

_CONSTANTS = np.array([(DEGREE + 1.0) * math.comb(DEGREE, k) for k in range(DEGREE + 1)])
FLAT = np.full(DEGREE + 1, 1 / (DEGREE + 1))
MOSTLY_HONEST = np.arange(1.0, DEGREE + 2) ** 2 / np.sum(np.arange(1.0, DEGREE + 2) ** 2)
# The starting prior weighs as much as this many evaluators.
_PRIOR_STRENGTH = 10.0
_REACH = 6.5  # standard deviations to each side of the peak
_POINTS, _WIDTHS = np.polynomial.legendre.leggauss(NODES)
_RULE = np.array([1 + _POINTS, _WIDTHS])
_EDGES = np.concatenate([[0], np.cumsum(_WIDTHS) / 2])  # each node's mass is spread between two
_BLOCK = 4096  # evaluators, so that a step works in the cache


class Likelihoods:
    """`height[m, node]` is the likelihood at `nodes[m, node]` times the node's width, rescaled."""

    def __init__(
        self, design: Design, margins: Floats, trusted: Flags, tempering: Floats | float = 1.0
    ) -> None:
        self._votes = Rows(design.starts, design.place, design.lead, design.weight, margins)
        peak, information = np.zeros((2, design.evaluators))
        find_peaks(self._votes, peak, information, what="the fit")
        reach, floor = _REACH * np.sqrt(tempering / information), np.where(trusted, 0.0, -1.0)
        peak = np.maximum(peak, floor)
        self.low, self.high = np.maximum(peak - reach, floor), np.minimum(peak + reach, 1.0)
        self.nodes, self.height = np.empty((2, design.evaluators, NODES))
        self._log_scales, window = (
            np.empty(design.evaluators),
            (self.low, self.high, tempering + 0 * peak),
        )
        find_heights(
            self._votes, *window, _RULE, np.zeros(NODES), self.nodes, self.height, self._log_scales
        )

    def _sums(self) -> Floats:
        """C[m, k], the evidence under each density, less its constant."""
        sums = np.empty((len(self.nodes), DEGREE + 1))
        bernstein_sums(self.nodes, self.height, sums)
        return sums

    def learn_prior(self, base: Floats, start: Floats) -> tuple[Floats, float]:
        """The mixture π with most Σ ln(C·π) + Σ a·ln π, by Newton's method, and that value."""
        sums, counts, prior = self._sums(), _PRIOR_STRENGTH * base, start
        total = len(sums) + _PRIOR_STRENGTH
        for _ in range(200):
            slope, curve = counts / prior - total, np.diag(counts / prior**2)
            for block in np.split(sums, range(_BLOCK, len(sums), _BLOCK)):
                shares = block * (inverse := 1 / (block @ (prior * _CONSTANTS)))[:, None]
                slope += (inverse @ block) * _CONSTANTS
                curve += (shares.T @ shares) * np.outer(_CONSTANTS, _CONSTANTS)
            step = np.linalg.solve(curve, slope)
            prior = prior + step / max(1.0, 1.5 * np.max(-step / prior))  # stay positive
            if slope @ step < 1e-8:
                break
        prior = prior / prior.sum()
        evidence = self._log_scales + np.log(sums @ (prior * _CONSTANTS))
        return prior, evidence.sum() + counts @ np.log(prior)

    def posterior(self, prior: Floats) -> Floats:
        mass = np.empty_like(self.height)
        bernstein_mixture(self.nodes, self.height, prior * _CONSTANTS, mass)
        return mass

    def log_evidence(self, prior: Floats) -> Floats:
        return self._log_scales + np.log(self._sums() @ (prior * _CONSTANTS))

    def means(self, mass: Floats) -> Floats:
        return np.einsum("mn,mn->m", mass, self.nodes)

    def slopes(self, mass: Floats) -> Floats:
        """Of the log likelihood in each pair's margin, with the reliabilities integrated out."""
        out = np.zeros(len(self._votes[-1]))
        expected_slopes(self._votes, self.nodes, mass, out)
        return out

    def chance_below(self, mass: Floats, w: float) -> Floats:
        point = ((w - self.low) / (self.high - self.low))[:, None]
        return np.einsum("mn,mn->m", mass, ((point - _EDGES[:-1]) * (2 / _WIDTHS)).clip(0, 1))

    def quantiles(self, mass: Floats, *levels: float) -> list[Floats]:
        below, everyone, found = mass.cumsum(axis=1), np.arange(len(mass)), []
        for level in levels:
            node = (below > level).argmax(axis=1)
            beyond = (below[everyone, node] - level) / mass[everyone, node] * _WIDTHS[node] / 2
            found.append(self.low + (self.high - self.low) * (_EDGES[node + 1] - beyond))
        return found
