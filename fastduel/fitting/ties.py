"""Ties count as half a win each way in the scores, and say nothing of who is reliable."""

import numpy as np

from fastduel.fitting.design import Design
from fastduel.support.arrays import Floats

_CROWD_VOTES = 10  # each evaluator's rate is pulled towards the crowd's by so many votes
_TIMES_THE_CROWD = 4


def steadied(rates: Floats, votes: Floats) -> Floats:
    """Pull each evaluator's rate towards the crowd's, most where they cast few votes."""
    pull = _CROWD_VOTES * np.average(rates, weights=votes)
    return (votes * rates + pull) / (votes + _CROWD_VOTES)


def decisive_shares(design: Design) -> Floats:
    return steadied(design.evaluator_means(design.lead != 0), design.counts)


def with_ties_bounded(design: Design) -> Design:
    """Count an evaluator's ties up to four times the crowd's rate, so they cannot flatten all."""
    is_tie = design.lead == 0
    ties = design.by_evaluator(is_tie)
    decisive = design.counts - ties
    allowed = _TIMES_THE_CROWD * ties.sum() * (decisive + 1) / (decisive.sum() + 1) + _CROWD_VOTES
    return design.scaled(
        np.where(is_tie, (allowed / np.maximum(ties, allowed))[design.evaluator], 1)
    )
