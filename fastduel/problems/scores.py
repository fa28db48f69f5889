"""The Bradley-Terry scores behind a matrix, which drift needs."""

import numpy as np

from fastduel.problems.gaps import logistic
from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError

_LEAST_CHANCE, _TOLERANCE = 2.0**-52, 1e-6


def scores_of(preferences: Floats) -> Floats:
    """Return scores with mean 0 for a stack of matrices, where logit p[i,j] = s[i] − s[j].

    They add up the leads of neighbours in rank, since a chance near 0 or 1 has lost its digits.
    """
    order, rows = preferences.sum(axis=2).argsort(axis=1), np.arange(len(preferences))[:, None]
    chances = preferences[rows, order[:, 1:], order[:, :-1]].clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
    scores = np.zeros(order.shape)
    scores[rows, order[:, 1:]] = np.log(chances / (1 - chances)).cumsum(axis=1)
    return scores - scores.mean(axis=1, keepdims=True)


def check_scored(preferences: Floats) -> None:
    """Refuse a matrix that no scores give."""
    (scores,) = scores_of(preferences[None])
    implied = logistic(scores[:, None] - scores)
    i, j = np.unravel_index(np.abs(implied - preferences).argmax(), preferences.shape)
    if abs(implied[i, j] - preferences[i, j]) > _TOLERANCE:
        raise without_scores(
            f"this matrix has none: p[{i},{j}] is {preferences[i, j]:.6g}, where the other "
            f"chances imply {implied[i, j]:.6g}"
        )


def without_scores(reason: str) -> InputError:
    return InputError(
        f"drift moves the arms' Bradley-Terry scores, and {reason}; use Bradley-Terry arms, or "
        "set drift to 0 and change the arms in phases"
    )
