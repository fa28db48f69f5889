"""What each evaluator's votes say about their w = 2η − 1, given the margins of their duels."""

from typing import Any

import numpy as np

from fastduel.estimators.likelihood import (
    NODES,
    Rows,
    add_judgements,
    find_heights,
    find_held_out_weights,
)
from fastduel.fitting.design import Design
from fastduel.fitting.regression import Tally
from fastduel.support.arrays import Flags, Floats

GRID = np.linspace(-1, 1, NODES)
STEP = GRID[1] - GRID[0]
_EDGES = np.concatenate([[-1], GRID[:-1] + STEP / 2, [1]])  # each node's mass lies between two
FLAT = np.diff(_EDGES) / 2
JEFFREYS = np.diff(np.arcsin(_EDGES)) / np.pi  # the prior Beta(½, ½) on η
# The crowd's prior starts as ten perfect evaluators, and one who is spread over the whole grid.
_PSEUDO_EVALUATORS = FLAT + 10 * (GRID == 1)
_BLOCK = 4096  # evaluators, so that a step works in the cache


def tempering_for_grid(design: Design, row_margins: Floats) -> Floats:
    """Return the least tempering that leaves each likelihood about half a step of the grid wide."""
    return np.maximum(1, design.by_evaluator(row_margins**2) * (STEP / 2) ** 2)


class Likelihoods:
    """`height[m, node]` is proportional to evaluator m's likelihood, to the power 1/tempering."""

    def __init__(self, design: Design, place: Any, margins: Floats, tempering: Floats) -> None:
        self._rows = Rows(design.starts, place, design.lead, design.weight, margins)
        self._tempering = tempering
        self.height = np.empty((design.evaluators, NODES))
        self._log_scales = np.empty(design.evaluators)
        outputs = np.empty(NODES), self.height, self._log_scales
        find_heights(self._rows, GRID, tempering, *outputs, what="the fit")

    def restrict(self, evaluators: Flags, least: float) -> None:
        """Rule out any w below `least` for these evaluators."""
        self.height[evaluators] = (self.height[evaluators] + 1e-300) * (least <= GRID)

    def learn_shares(self, start: Floats | None = None) -> tuple[Floats, float]:
        """Find the crowd's shares π of the nodes, by Newton's method.

        They maximise Σ ln(height·π) + Σ pseudo-evaluators·ln π, which is returned too.
        """
        counts, total = _PSEUDO_EVALUATORS, len(self.height) + _PSEUDO_EVALUATORS.sum()
        shares = counts / counts.sum() if start is None else start
        if start is None:  # Newton's steps are short while a share is far too small
            for _ in range(10):
                shares = (shares * ((1 / (self.height @ shares)) @ self.height) + counts) / total
        for _ in range(200):
            slope, curve = counts / shares - total, np.diag(counts / shares**2)
            for block in np.split(self.height, range(_BLOCK, len(self.height), _BLOCK)):
                ratios = block / (block @ shares)[:, None]
                slope += ratios.sum(axis=0)
                curve += ratios.T @ ratios
            step = np.linalg.solve(curve, slope)
            shares = shares + step / max(1.0, 1.5 * np.max(-step / shares))  # stay positive
            if slope @ step < 1e-6:
                break
        shares = shares / shares.sum()
        return shares, self.log_evidence(shares).sum() + counts @ np.log(shares)

    def log_evidence(self, shares: Floats) -> Floats:
        return self._log_scales + np.log(self.height @ shares + 1e-300)

    def posterior(self, shares: Floats) -> Floats:
        mass = self.height * shares
        mass /= mass.sum(axis=1, keepdims=True)
        return mass

    def judgements(self, mass: Floats) -> Tally:
        """Return the votes as they would be without the coin tosses and the reversals."""
        tally = Tally(*np.zeros((2, len(self._rows.margins))))
        add_judgements(self._rows, GRID, mass, *tally)
        return tally

    def held_out_weights(self, shares: Floats) -> Floats:
        """Return each row's w by its evaluator's other votes, so that none vouches for itself."""
        weights = np.empty(len(self._rows.lead))
        find_held_out_weights(self._rows, GRID, self.posterior(shares), self._tempering, weights)
        return weights


def chance_below(mass: Floats, w: float) -> Floats:
    return mass @ ((w - _EDGES[:-1]) / np.diff(_EDGES)).clip(0, 1)


def quantiles(mass: Floats, level: float) -> Floats:
    below, everyone = mass.cumsum(axis=1), np.arange(len(mass))
    node = (below > level).argmax(axis=1)
    beyond = (below[everyone, node] - level) / mass[everyone, node]
    return _EDGES[node + 1] - beyond * np.diff(_EDGES)[node]
