"""Which way up a fit belongs. Its mirror image explains the votes equally well."""

from typing import NamedTuple

import numpy as np

from fastduel.fitting.crowd import MOSTLY_HONEST, Likelihoods
from fastduel.fitting.design import Design
from fastduel.support.arrays import Flags, Floats

# Log-odds: the most that a crowd's majority counts against trusted votes, and what settles a sign.
_MAJORITY_WORTH, _SETTLED = np.log(10), np.log(20)
# A crowd is split when Σ w is under this share of Σ |w|.
_CLEAR_MAJORITY = 0.15


class Signs(NamedTuple):
    """By block: a set of arms and evaluators that shares no vote with the rest."""

    sign: Floats  # −1 where the fit is upside down
    in_doubt: Flags
    anchored: Flags  # has a trusted evaluator who voted


def weigh_signs(design: Design, margins: Floats, weights: Floats, trusted: Flags) -> Signs:
    def by_block(values: Floats) -> Floats:
        return np.bincount(
            design.evaluator_block, values * (design.counts > 0), design.blocks
        ).astype(float)

    majority = by_block(weights) / (by_block(np.abs(weights)) + 1e-12)
    anchored = by_block(trusted.astype(float)) > 0
    log_odds = _MAJORITY_WORTH * (2 * majority).clip(-1, 1)
    if anchored.any():
        margins = margins.clip(-0.9999, 0.9999)
        upright, mirrored = (
            Likelihoods(design, sign * margins, trusted).log_evidence(MOSTLY_HONEST)
            for sign in (1, -1)
        )
        log_odds += by_block((upright - mirrored) * trusted)
    in_doubt = np.where(anchored, np.abs(log_odds) < _SETTLED, np.abs(majority) < _CLEAR_MAJORITY)
    has_votes = by_block(np.ones(design.evaluators)) > 0
    return Signs(np.where(log_odds < 0, -1.0, 1.0), in_doubt & has_votes, anchored)
