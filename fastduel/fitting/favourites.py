"""The rare large taste: an arm that an evaluator picks, or shuns, whatever it meets.

An evaluator's record on an arm is compared with what their other votes, and the others' votes on
that arm, predict. Without both omissions a fan would explain themselves. A record that is probably
a favourite's is set aside: it counts as far as it may be honest, and at least as one vote.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import betainc, betaln, expit, logit

from fastduel.estimators.priors import ALWAYS, LEAST_PULL, RARE, SHORTEST
from fastduel.fitting.design import Design
from fastduel.fitting.predictor import PRIOR_VARIANCE
from fastduel.fitting.regression import slopes_and_information
from fastduel.fitting.tastes import SLOPE_PRECISION, Tastes, mean_slope
from fastduel.support.arrays import Flags, Floats, Ints

_OWN_NAME = 0.2  # the prior chance that a judge favours the arm of its own name
_SLACK = 0.03  # a variance in log-odds, since no model is exact
_NARROW, _OUTSIZED = 0.8, 2.0  # of an evaluator's votes, and times the others' mean on the arm
# One record often reads as a favourite or as someone's grudge. These weigh the readings' log-odds.
_OWN_NAME_FIRST, _GRUDGE_LAST = 1.5, 0.7
# A campaign is many evaluators with one favourite. No record may count for more than so many nats.
_CAMPAIGN_SHARES, _CAMPAIGN_EVIDENCE, _MOST_FROM_ONE = (0.01, 0.03, 0.1, 0.3, 0.6), 4.0, 5.0


class Favourites(NamedTuple):
    """The records that are set aside."""

    cell: Ints  # in the design's `arm_cells`
    direction: Floats  # 1 for a favourite, and −1 for a grudge
    chance: Floats
    votes: Floats
    share: Floats  # of those votes, the share that went in that direction
    honest_share: Floats  # what the other votes predict for it

    def only(self, kept: Any) -> "Favourites":
        return Favourites(*(column[kept] for column in self))

    def pulls(self) -> Floats:
        """Return the chance that each evaluator picks, or shuns, the arm without judging."""
        return self.chance * ((self.share - self.honest_share) / (1 - self.honest_share)).clip(0, 1)

    def is_like(self, other: "Favourites") -> bool:
        is_same = np.array_equal(self.cell, other.cell)
        return is_same and np.allclose(self.chance, other.chance, rtol=0, atol=0.05)

    def cell_factors(self, design: Design) -> Floats:
        factors = np.ones(len(design.arm_cells.owner))
        factors[self.cell] = np.maximum(1 - self.chance, 1 / self.votes)
        return factors

    def set_aside(self, design: Design) -> Design:
        if not len(self.cell):
            return design
        return design.scaled(np.exp(design.arm_cells.members.T @ np.log(self.cell_factors(design))))


NO_FAVOURITES = Favourites(np.zeros(0, np.int64), *np.zeros((5, 0)))


class _Share(NamedTuple):
    """What is expected of an honest evaluator's share of wins."""

    mean: Floats
    variance: Floats


def _honest_record(
    design: Design, q: Floats, weights: Floats, tastes: Tastes, cell: Ints
) -> tuple[_Share, _Share]:
    """Predict these cells' shares of wins without their own votes.

    The first prediction is for the cell's evaluator, and the second for a perfect one.
    """
    cells, weight = design.arm_cells, design.weight
    inflation = tastes.inflation * design.repeats
    owner, arm = cells.owner[cell], cells.subject[cell]

    def on_other_arms(values: Floats) -> Floats:
        elsewhere = design.by_evaluator(values)[owner] - (cells.members @ (weight * values))[cell]
        return elsewhere / inflation[owner]

    def from_the_others(by_cell: Floats) -> Floats:
        return np.bincount(cells.subject, by_cell)[arm] - by_cell[cell]

    slope_variance = 1 / (on_other_arms(q**2) + SLOPE_PRECISION)
    prior_pull = SLOPE_PRECISION * mean_slope(design, q)
    slope = slope_variance * (on_other_arms(design.lead * q) + prior_pull)

    counted = weight / inflation[design.evaluator]
    pull, information = slopes_and_information(q, weights[design.evaluator], design.lead)
    of_others = from_the_others(cells.members @ (counted * information)) + 1 / PRIOR_VARIANCE
    shift = np.clip(from_the_others(cells.signed @ (counted * pull)) / of_others, -4, 4)
    margin = (cells.signed @ (weight * q))[cell] / (cells.members @ weight)[cell]
    margin = np.tanh(np.arctanh(margin.clip(-0.9999, 0.9999)) + shift / 2)

    log_odds_variance = 2 / of_others + tastes.variance * design.arms / (design.arms - 1) + _SLACK
    variance = (slope**2 + slope_variance) * log_odds_variance * ((1 - margin**2) / 2) ** 2
    # A judge who is sharper than the fit's scale is not linear in q.
    variance += margin**2 * (slope_variance + (0.15 * np.maximum(abs(slope) - 1, 0)) ** 2)
    own = _Share((1 + np.clip(slope * margin, -0.98, 0.98)) / 2, (variance + 1e-3) / 4)
    return own, _Share((1 + margin) / 2, log_odds_variance * ((1 - margin**2) / 4) ** 2)


def log_bayes_factor(wins: Floats, losses: Floats, mean: Floats, variance: Floats) -> Floats:
    """Weigh a fan against an honest evaluator, whose chance of a win has a Beta distribution.

    A fan picks the arm outright with chance b, and otherwise judges. That b is 1, or else uniform
    from 0.2 to 1.
    """
    size = np.maximum(mean * (1 - mean) / variance - 1, 1)
    for_wins, for_losses = size * mean, size * (1 - mean)
    honest = betaln(wins + for_wins, losses + for_losses) - betaln(for_wins, for_losses)
    most_losses = (1 - LEAST_PULL) * (1 - mean)
    within = betainc(losses + 1, wins + 1, most_losses) + 1e-300
    sometimes = betaln(wins + 1, losses + 1) + np.log((1 - ALWAYS) * within / most_losses)
    always = np.where(losses < 1e-6, np.log(ALWAYS), -np.inf)
    return np.logaddexp(sometimes, always) - honest


def _both_ways(wins: Floats, losses: Floats, honest: _Share) -> Floats:
    """Return each record's log Bayes factor as a favourite, and then each one's as a grudge."""
    return np.append(
        log_bayes_factor(wins, losses, honest.mean, honest.variance),
        log_bayes_factor(losses, wins, 1 - honest.mean, honest.variance),
    )


def _campaign_shares(cause: Ints, log_factors: Floats, causes: int) -> Floats:
    """Return the share of evaluators who push each cause, or 0 where none is shown."""
    factors = np.exp(np.minimum(log_factors, _MOST_FROM_ONE))
    evidence = np.array(
        [np.bincount(cause, np.log1p(share * (factors - 1)), causes) for share in _CAMPAIGN_SHARES]
    )
    shares = np.array(_CAMPAIGN_SHARES)[evidence.argmax(axis=0)]
    probable = np.bincount(cause, shares[cause] * factors > 1 - shares[cause], causes)
    is_shown = (evidence.max(axis=0) > np.log(causes) + _CAMPAIGN_EVIDENCE) & (probable >= 3)
    return np.where(is_shown, shares, 0)


def _is_narrow(design: Design, votes: Floats) -> Flags:
    """Say of each cell whether it holds most of its evaluator's votes, as is not usual."""
    cells, kept = design.arm_cells, design.arm_cells.members @ design.weight
    elsewhere = design.counts[cells.owner] - kept
    of_others = np.bincount(cells.subject, kept)[cells.subject] - kept
    others_cast = design.counts.sum() - design.counts[cells.owner]
    return (votes >= _NARROW * (votes + elsewhere)) & (of_others < _NARROW * others_cast)


def _excess_of_votes(design: Design) -> Floats:
    """Return each cell's votes, as a multiple of twice the other evaluators' mean on that arm."""
    cells = design.arm_cells
    votes = cells.members @ design.weight
    of_others = np.bincount(cells.subject, votes)[cells.subject] - votes
    peers = np.bincount(cells.subject, votes > 0)[cells.subject] - 1
    return votes * peers / (_OUTSIZED * of_others + 1e-9)


def narrow_excess(design: Design) -> Floats:
    """Return that excess for each evaluator who votes on little but one arm, and 1 for the rest."""
    cells, found = design.arm_cells, np.ones(design.evaluators)
    is_narrow = _is_narrow(design, cells.members @ design.weight)
    np.maximum.at(found, cells.owner[is_narrow], _excess_of_votes(design)[is_narrow])
    return found


def could_dominate(design: Design, own_arm: Ints) -> Flags:
    """Say of each cell whether a fan's record there could pass for the most reliable of all."""
    cells = design.arm_cells
    is_narrow = _is_narrow(design, cells.members @ design.weight)
    return (_excess_of_votes(design) > 1) | is_narrow | (own_arm[cells.owner] == cells.subject)


def _suspects(
    design: Design, votes: Floats, is_narrow: Flags, own_arm: Ints, allowed: Flags
) -> Ints:
    """Return the cells whose records could be told from someone else's opposite taste."""
    cells = design.arm_cells
    peers = np.bincount(cells.subject, votes > 0)[cells.subject] - 1
    is_own = own_arm[cells.owner] == cells.subject
    can_tell = ((peers > 1) | ((peers > 0) & is_narrow)) & (design.arms > 2)
    can_tell |= (peers > 0) & is_own
    return np.flatnonzero(can_tell & (votes > SHORTEST * design.repeats - 1e-6) & allowed)


def _strongest(group: Ints, strength: Floats) -> Ints:
    """Return, for each entry, the index of the strongest entry in its group."""
    order = np.argsort(-strength, kind="stable")
    groups, first = np.unique(group[order], return_index=True)
    return order[first][np.searchsorted(groups, group)]


def find_favourites(
    design: Design,
    q: Floats,
    weights: Floats,
    tastes: Tastes,
    known: Favourites,
    own_arm: Ints,
    allowed: Flags,
) -> Favourites:
    """Judge the `allowed` cells again, by a fit of `design`, which sets the `known` ones aside.

    A fan drags the fit, and so makes honest evaluators look biased the other way. Each call
    therefore adds at most one record for an evaluator, and one direction for an arm.
    """
    cells, restored = design.arm_cells, 1 / known.cell_factors(design)
    votes = cells.members @ design.weight * restored
    is_narrow = _is_narrow(design, votes)
    cell = _suspects(design, votes, is_narrow, own_arm, allowed)
    is_narrow = is_narrow[cell]
    if not len(cell):
        return NO_FAVOURITES
    honest, perfect = _honest_record(design, q, weights, tastes, cell)
    votes, lead = votes[cell], (cells.signed @ (design.weight * design.lead) * restored)[cell]
    wins, losses = ((votes + lead) / 2).clip(0), ((votes - lead) / 2).clip(0)
    record = wins / design.repeats, losses / design.repeats
    log_factors = _both_ways(*record, honest)
    # A record that a perfect evaluator would have is no sign of a campaign, however many have it.
    surprising = np.minimum(log_factors, _both_ways(*record, perfect))
    # From here on, each record appears twice: as a favourite, and then as a grudge.
    direction, cell = np.repeat([1.0, -1.0], len(cell)), np.tile(cell, 2)
    owner, arm, votes = cells.owner[cell], cells.subject[cell], np.tile(votes, 2)
    # Accounts that vote on little but one arm are a population apart, in which fans are many.
    cause = 4 * arm + 2 * (direction < 0) + np.tile(is_narrow, 2)
    campaign = _campaign_shares(cause, surprising, 4 * design.arms)[cause]
    is_own = (own_arm[owner] == arm) & (direction > 0)
    prior = np.maximum(np.where(is_own, _OWN_NAME, RARE / design.arms), campaign)
    log_odds = logit(prior) + log_factors
    shares = np.append(wins, losses) / votes, np.append(honest.mean, 1 - honest.mean)
    found = Favourites(cell, direction, expit(log_odds), votes, *shares)

    is_probable = log_odds > np.where(campaign > 0, logit(0.2), 0)
    is_known = np.isin(cell + 0.25 * direction, known.cell + 0.25 * known.direction)
    new = np.flatnonzero(is_probable & ~np.isin(cell, known.cell))
    emphasis = np.select([is_own, direction < 0], [_OWN_NAME_FIRST, _GRUDGE_LAST], 1.0)
    strength = emphasis * np.logaddexp(0, log_odds)
    new = np.unique(new[_strongest(owner[new], strength[new])])
    new = new[direction[new] == direction[new[_strongest(arm[new], strength[new])]]]
    return found.only(np.union1d(np.flatnonzero(is_probable & is_known), new))
