"""Bradley-Terry scores on the scale of the crowd's most reliable large group.

The decisive votes show who is reliable, and who has tastes. The scores are then plain
Bradley-Terry's, for the votes without their coin tosses and reversals, and with the ties.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from fastduel.fitting.anchoring import anchored_scores, hardly_seen
from fastduel.fitting.crowd import LARGE_GROUP, Crowd, learn_crowd, reference_weight
from fastduel.fitting.design import Design
from fastduel.fitting.estimate import Estimate, Evidence
from fastduel.fitting.favourites import NO_FAVOURITES, Favourites, find_favourites
from fastduel.fitting.likelihoods import GRID
from fastduel.fitting.predictor import Predictor
from fastduel.fitting.regression import Mode, Tally, mode_given, plain_mode, tally_of
from fastduel.fitting.screening import EXPLAINED, MOST_ROUNDS, Screening, Voters
from fastduel.fitting.shared_errors import NOTHING_SHARED, SharedError
from fastduel.fitting.signs import weigh_signs
from fastduel.fitting.tastes import (
    Dissent,
    Tastes,
    find_dissent,
    inflation_by_tastes,
    measure_tastes,
    no_tastes,
    relative_error_if_tastes,
    taste_variance,
)
from fastduel.fitting.ties import decisive_shares, with_ties_bounded
from fastduel.fitting.uncertainty import Sandwich, Uncertainty
from fastduel.support.arrays import Z_95, Flags, Floats

_REFERENCE_DOUBT = 0.1  # of the scale's logarithm, when no large group is perfect
_ALL_ALIKE = "No evaluator is shown to be less reliable than another, so all count as perfect."
_BY_THE_MOST_RELIABLE = "They say how the crowd's most reliable large group votes."


class _Learnt(NamedTuple):
    crowd: Crowd
    favourites: Favourites
    tastes: Tastes
    dissent: Dissent | None
    decisive: Design  # less the votes that are set aside
    measured: SharedError = NOTHING_SHARED  # the tastes that those votes show


def _unmasked(
    design: Design, q: Floats, variance: float, bold: Favourites, cautious: Favourites
) -> Favourites:
    """Return the fans found without tastes, if they are few and are what looked like tastes."""
    fans = np.unique(design.arm_cells.owner[bold.cell])
    if len(bold.cell) <= len(cautious.cell) or 3 * len(fans) > np.count_nonzero(design.counts):
        return cautious
    return bold if taste_variance(bold.set_aside(design), q) < EXPLAINED * variance else cautious


def _learn(
    predictor: Predictor, design: Design, voters: Voters, first: Screening, iterations: int
) -> _Learnt:
    """Learn the reliabilities, the tastes and the favourites in turn, until they settle."""
    decisive, start = design.scaled(design.lead != 0), None
    favourites, tastes, dissent = first.favourites, first.tastes, None
    allowed = ~voters.trusted[design.arm_cells.owner]
    for done in range(MOST_ROUNDS):
        kept = favourites.set_aside(decisive)
        crowd = learn_crowd(predictor, kept, tastes, voters.checkable, start, iterations)
        learnt = _Learnt(crowd, favourites, tastes, dissent, kept)
        if not voters.may_have_tastes:
            break
        q, before = predictor.row_margins(crowd.point), tastes
        if not done:
            dissent = find_dissent(kept, q)
        # Only the evaluators who judge can show a taste.
        judging = max(0.25, kept.counts @ crowd.weights**2 / (kept.counts.sum() + 1e-300))
        learnt = learnt._replace(measured=measure_tastes(kept, q))
        variance = taste_variance(kept, q, learnt.measured) / judging
        dissenters = dissent.members if dissent else tastes.dissenters
        tastes = Tastes(variance, inflation_by_tastes(kept, q, variance), dissenters)
        rest = favourites, voters.own_arm, allowed
        favourites = find_favourites(kept, q, crowd.weights, tastes, *rest)
        if variance:
            bold = find_favourites(kept, q, crowd.weights, no_tastes(kept), *rest)
            favourites = _unmasked(decisive, q, variance * judging, bold, favourites)
        if favourites.is_like(learnt.favourites) and tastes.is_like(before):
            return learnt._replace(
                favourites=learnt.favourites._replace(honest_share=favourites.honest_share)
            )
        start = None if crowd.is_alike else crowd.point
    return learnt


def _judgements(
    predictor: Predictor, design: Design, crowd: Crowd, worth: Floats, sharpness: Floats
) -> Tally:
    """Tally the votes that were judgements, each evaluator's times their `worth`.

    `sharpness` multiplies each arm's leads, which turns a block over or puts it on another scale.
    """
    if crowd.is_alike:
        votes, leads = tally_of(predictor, design.scaled(worth[design.evaluator]))
    else:
        mass = crowd.likelihoods.posterior(crowd.shares) * worth[:, None]
        votes, leads = crowd.likelihoods.judgements(mass)
        judged = (mass @ np.abs(GRID))[design.evaluator]
        votes += predictor.by_place(design.weight * judged * (design.lead == 0))
    by_place = np.ones(predictor.places)
    by_place[predictor.place] = sharpness[design.low][design.pair]
    return Tally(votes, leads * by_place)


def _estimate(
    predictor: Predictor, design: Design, mode: Mode, weights: Floats, **fields: Any
) -> Estimate:
    return Estimate(
        scores=mode.point[: design.arms],
        converged=mode.converged,
        design=design,
        margins=predictor.row_margins(mode.point),
        unseated=predictor.row_margins(predictor.without_seats(mode.point)),
        weights=weights,
        effects=predictor.effects(mode.point),
        seats=predictor.seats(mode.point, design.evaluators),
        **fields,
    )


def fit_with_fixed_reliabilities(
    predictor: Predictor, design: Design, weights: Floats, iterations: int
) -> Estimate:
    mode, tastes = mode_given(predictor, design, weights, iterations), no_tastes(design)
    row_weights = weights[design.evaluator]
    covariances = Sandwich(predictor, design, mode.point, row_weights, tastes).covariances()
    return _estimate(
        predictor,
        design,
        mode,
        weights,
        uncertainty=Uncertainty(covariances),
        meaning="The reliabilities are fixed, which sets the scale.",
        row_weights=row_weights,
        gains=weights,
        favourites=NO_FAVOURITES,
        tastes=tastes,
    )


class _Scorer:
    """It turns what was learnt of the evaluators into scores."""

    def __init__(
        self, predictor: Predictor, design: Design, voters: Voters, learnt: _Learnt
    ) -> None:
        self.predictor, self.crowd = predictor, learnt.crowd
        crowd, decisive = learnt.crowd, learnt.decisive
        self.reference = reference_weight(crowd, decisive)
        self.signs = weigh_signs(
            decisive, crowd.likelihoods, crowd.weights, voters.honesty, learnt.tastes.dissenters
        )
        self.design = learnt.favourites.set_aside(design)
        if voters.may_have_tastes:
            self.design = with_ties_bounded(self.design)
        self.gains = self.signs.sign[design.evaluator_block] * crowd.weights / self.reference
        self.weights = self.gains.clip(-1, 1)
        self.row_weights = self.weights[design.evaluator]
        if not crowd.is_alike:
            factors = self.signs.sign[design.evaluator_block] / self.reference
            held_out = crowd.likelihoods.held_out_weights(crowd.shares)
            self.row_weights = (factors[design.evaluator] * held_out).clip(-1, 1)
        # Ties and a careless reference group shrink the scores, and so the tastes.
        self.decisive = decisive.weight.sum() / self.design.weight.sum()
        variance = learnt.tastes.variance * (self.reference * self.decisive) ** 2
        self.tastes = learnt.tastes._replace(variance=variance)
        # Another idea of a large group might give another scale.
        lower = reference_weight(crowd, decisive, 2 * LARGE_GROUP)
        least = _REFERENCE_DOUBT if self.reference < 1 else 0
        of_reference = max(least, min(self.reference / lower - 1, 2) / Z_95), least
        self.scale_doubt = tuple(np.hypot(crowd.scale_doubt, of_reference))
        self.relative_error = 0.0
        if voters.may_have_tastes and not crowd.is_alike and not self.signs.anchored.any():
            q, scores = predictor.row_margins(crowd.point), crowd.point[: design.arms]
            self.relative_error = relative_error_if_tastes(decisive, q, scores, learnt.measured)

    def _scores(self, included: Flags, tastes: Tastes) -> tuple[Mode, Sandwich]:
        predictor, design = self.predictor, self.design
        sharpness = self.reference * self.signs.sign[design.arm_block]
        tally = _judgements(predictor, design, self.crowd, included / tastes.inflation, sharpness)
        mode = plain_mode(predictor, tally)
        mode = mode._replace(converged=mode.converged and self.crowd.converged)
        w = self.row_weights * included[design.evaluator]
        return mode, Sandwich(predictor, design, mode.point, w, tastes)

    def of_everyone(self) -> tuple[Mode, Uncertainty]:
        mode, sandwich = self._scores(np.ones(self.design.evaluators, bool), self.tastes)
        covariances = sandwich.covariances()
        if self.relative_error:
            error = np.zeros(len(covariances[0]))
            error[: self.design.arms] = self.relative_error * mode.point[: self.design.arms]
            covariances = [one + np.outer(error, error) for one in covariances]
        return mode, Uncertainty(covariances, self.scale_doubt)

    def of_the_trusted(self, voters: Voters) -> tuple[Mode, Uncertainty]:
        """Return the trusted evaluators' scores, beside the effects that hold for everyone."""
        design, arms, trusted = self.design, self.design.arms, voters.trusted
        mode, of_everyone = self.of_everyone()
        # How far the others miss the target is learnt below. Here tastes only share out weight.
        inflation = self.tastes.inflation
        worth = np.average(1 / inflation, weights=design.counts * ~trusted + 1e-300)
        shared_out = no_tastes(design)._replace(inflation=inflation * worth)
        others, sandwich = self._scores(~trusted, shared_out)
        covariances = [one[:arms, :arms] for one in sandwich.covariances()]
        target = design.scaled(trusted[design.evaluator])
        suspect = hardly_seen(target) | np.isin(np.arange(arms), voters.own_arm[~trusted])
        scores, found = anchored_scores(
            self.predictor, target, others.point[:arms], covariances, suspect
        )
        of_effects = np.diag((of_everyone.reach(np.diagonal)[arms:] / Z_95) ** 2)
        covariances = [linalg.block_diag(one, of_effects) for one in found.covariances]
        point = np.append(scores, mode.point[arms:])
        return mode._replace(point=point), found._replace(covariances=covariances)


def fit_bradley_terry(
    predictor: Predictor,
    design: Design,
    voters: Voters,
    first: Screening,
    iterations: int,
) -> Estimate:
    learnt = _learn(predictor, design, voters, first, iterations)
    scorer = _Scorer(predictor, design, voters, learnt)
    target, weights, row_weights = scorer.design, scorer.weights, scorer.row_weights
    if voters.trusted.any():
        mode, uncertainty = scorer.of_the_trusted(voters)
        target = target.scaled(voters.trusted[design.evaluator])
        weights = np.where(voters.trusted, 1.0, weights)
        row_weights = weights[design.evaluator]
        meaning = "They say what the trusted evaluators prefer; others count as far as they agree."
    else:
        mode, uncertainty = scorer.of_everyone()
        meaning = _ALL_ALIKE if learnt.crowd.is_alike else _BY_THE_MOST_RELIABLE
    tastes = scorer.tastes
    if Z_95 * scorer.relative_error > 1:  # then no side can be called hostile
        tastes = tastes._replace(dissenters=tastes.dissenters | (weights < 0))
    margins = predictor.row_margins(learnt.crowd.point)
    return _estimate(
        predictor,
        target,
        mode,
        weights,
        uncertainty=uncertainty,
        meaning=meaning,
        row_weights=row_weights,
        gains=scorer.gains * decisive_shares(design) / max(scorer.decisive, 1e-9),
        favourites=learnt.favourites,
        tastes=tastes,
        evidence=Evidence(
            learnt.decisive, margins, learnt.crowd.shares, scorer.reference, scorer.signs
        ),
        dissent=learnt.dissent,
    )
