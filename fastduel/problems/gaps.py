"""Preferences from log-odds, and how much worse than the best each arm is."""

import numpy as np

from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError

GAPS = ("borda", "condorcet", "copeland", "utility")
LEAST_GAP = 1e-12  # anything less is a tie


def arm_gaps(preferences: Floats, gap: str) -> Floats:
    """Return the gaps for a stack of matrices. Best arms get exactly 0.

    borda:     θ[best] − θ[i], where θ[i] is the mean of p[i,j] over j ≠ i
    condorcet: p[c,i] − ½, for the arm c that no arm beats
    copeland:  the difference in the share of the other arms beaten
    """
    if gap == "utility":
        raise without_utilities()
    others = preferences.shape[-1] - 1
    totals = (preferences > 0.5 + LEAST_GAP if gap == "copeland" else preferences).sum(axis=-1)
    if gap == "condorcet":
        unbeaten = unbeaten_arms(preferences)
        if not unbeaten.any(axis=-1).all():
            raise InputError(
                "the gap 'condorcet' needs an arm that no other arm beats, and this matrix has "
                "none; use the gap 'borda' or 'copeland'"
            )
        winner = np.where(unbeaten, totals, -1.0).argmax(axis=-1)
        gaps = preferences[np.arange(len(preferences)), winner] - 0.5
    else:
        gaps = (totals.max(axis=-1, keepdims=True) - totals) / others
    return np.where(gaps > LEAST_GAP, gaps, 0.0)


def gaps_of_scores(scores: Floats, gap: str) -> Floats:
    """Return the gaps for rows of Bradley-Terry scores. The gap in utility is u[best] − u[i]."""
    if gap != "utility":
        return arm_gaps(logistic(scores[:, :, None] - scores[:, None, :]), gap)
    gaps = scores.max(axis=1, keepdims=True) - scores
    return np.where(gaps > LEAST_GAP, gaps, 0.0)


def without_utilities() -> InputError:
    return InputError(
        "the gap 'utility' needs arms with features, as fd.Linear has; use the gap 'borda', "
        "'condorcet' or 'copeland'"
    )


def unbeaten_arms(preferences: Floats) -> np.ndarray:
    """Mark the arms that no other beats, in a stack of matrices."""
    return np.asarray((preferences >= 0.5 - LEAST_GAP).all(axis=-1))


def logistic(log_odds: Floats) -> Floats:
    """Return 1 / (1 + exp(−x)), in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)
