"""Which way up a fit belongs. Its mirror image explains the votes equally well."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_expit

from fastduel.fitting.design import Design
from fastduel.fitting.likelihoods import FLAT, GRID, Likelihoods
from fastduel.support.arrays import Flags, Floats

# Log-odds: the most that a crowd's majority counts against trusted votes, and what settles a sign.
_MAJORITY_WORTH, _SETTLED = np.log(10), np.log(20)
_CLEAR_MAJORITY = 0.15  # a crowd is split when Σ w is under this share of Σ |w|
_HONEST = np.where(GRID > 0, FLAT * (1 + GRID) ** 2, 0)  # the w of one who beats chance


class Signs(NamedTuple):
    """A block is a set of arms and evaluators that shares no vote with the rest."""

    sign: Floats  # by block: −1 where the fit is upside down
    in_doubt: Flags  # by block
    anchored: Flags  # by block: something was known beforehand about one of its evaluators
    honesty: Floats  # by evaluator: what these votes add to the log-odds that they beat chance


def weigh_signs(
    design: Design, likelihoods: Likelihoods, weights: Floats, honesty: Floats, neutral: Flags
) -> Signs:
    """Weigh the crowd's majority against the evaluators who are known to be honest or hostile.

    `honesty` holds the log-odds that each beats chance, which are infinite for a trusted one. The
    votes of the `neutral` say nothing about the sign.
    """

    def by_block(values: Floats) -> Floats:
        voted = np.where(design.counts > 0, values, 0.0)
        return np.bincount(design.evaluator_block, voted, design.blocks).astype(float)

    agreement = likelihoods.log_evidence(_HONEST) - likelihoods.log_evidence(_HONEST[::-1])
    agreement[neutral] = 0
    honest, hostile = log_expit(honesty), log_expit(-honesty)
    upright = np.logaddexp(honest + agreement, hostile) - np.logaddexp(honest, hostile + agreement)
    majority = by_block(weights) / (by_block(np.abs(weights)) + 1e-12)
    log_odds = _MAJORITY_WORTH * (2 * majority).clip(-1, 1) + by_block(upright)

    anchored = by_block(1.0 * (abs(honesty) > _SETTLED)) > 0
    in_doubt = np.where(anchored, np.abs(log_odds) < _SETTLED, np.abs(majority) < _CLEAR_MAJORITY)
    in_doubt &= by_block(np.ones(design.evaluators)) > 0
    sign = np.where(log_odds < 0, -1.0, 1.0)
    # What is learnt of an evaluator is no surer than the sign that it rests on.
    most = np.abs(log_odds)[design.evaluator_block]
    return Signs(
        sign, in_doubt, anchored, np.clip(sign[design.evaluator_block] * agreement, -most, most)
    )
