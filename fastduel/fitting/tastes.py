"""Whether evaluators differ in taste, beyond differing in reliability.

Each evaluator's residuals, summed by arm, say which arms they like more than the fit does. Half of
the cells propose the direction in which evaluators differ most, and the other half test it.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from fastduel.fitting.design import Design, Estimate
from fastduel.support.arrays import Flags, Floats

_SURE_OF_SPLIT, _LEANS = 4.0, 1.5  # in standard errors
_MOST_EVALUATORS = 3000  # enough to find a direction


class Split(NamedTuple):
    minority: Flags  # the evaluators who lean to its side
    liked: int  # the arm that they like most beyond the others
    disliked: int


def _residuals(design: Design, estimate: Estimate) -> Floats:
    """By cell, less each evaluator's pull to a seat, and less what the crowd shares on a pair."""
    w = estimate.weights[design.evaluator]
    residual = design.lead - w * estimate.margins[design.place]
    residual -= design.side * design.evaluator_means(residual * design.side)[design.evaluator]
    residual -= w * (design.by_pair(w * residual) / (design.by_pair(w**2) + 1e-9))[design.pair]
    # Repeats in a cell share their errors.
    return np.bincount(design.cells.of_vote, design.weight * residual) / np.sqrt(design.cells.votes)


def _direction(design: Design, residuals: Floats) -> tuple[Floats, Floats]:
    """The leading direction over arms, and each cell's residual along it."""
    busiest = np.argsort(-design.counts, kind="stable")[:_MOST_EVALUATORS]
    by_arm = design.cell_matrix(residuals)[busiest] @ design.incidence
    spread = np.sqrt(design.by_arm(np.bincount(design.cells.pair), 1.0).clip(1))
    gram = (by_arm.T @ by_arm).toarray() / np.outer(spread, spread)
    direction = linalg.eigh(gram, subset_by_index=[design.arms - 1] * 2)[1][:, 0] / spread
    return direction, (design.incidence @ direction)[design.cells.pair]


def find_split(design: Design, estimate: Estimate) -> Split | None:
    residuals, evaluator = _residuals(design, estimate), design.cells.evaluator

    def by_evaluator(values: Floats) -> Floats:
        return np.bincount(evaluator, values, design.evaluators).astype(float)

    proposes = np.random.default_rng(0).random(len(residuals)) < 0.5
    along = residuals * _direction(design, residuals * proposes)[1]
    agreement = (by_evaluator(along * proposes)[evaluator] * along)[~proposes]
    if agreement.sum() <= _SURE_OF_SPLIT * np.sqrt(agreement @ agreement) + 1e-12:
        return None
    direction, gaps = _direction(design, residuals)
    leaning = by_evaluator(residuals * gaps) / np.sqrt(
        by_evaluator(gaps**2) * np.mean(residuals**2) + 1e-300
    )
    # The fit follows one side, so the minority is the one that it finds less reliable.
    side = 1 if leaning @ (estimate.weights - estimate.weights.mean()) < 0 else -1
    return Split(
        side * leaning > _LEANS, int((side * direction).argmax()), int((side * direction).argmin())
    )
