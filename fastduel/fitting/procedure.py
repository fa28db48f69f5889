"""From a log and checked options to a `Fit`."""

import warnings

import numpy as np
import pyarrow as pa

from fastduel.fitting import notes
from fastduel.fitting.bradley_terry import fit_bradley_terry, fit_with_fixed_reliabilities
from fastduel.fitting.clusters import find_clusters, named_clusters
from fastduel.fitting.corrections import Corrections
from fastduel.fitting.dependence import find_dependences
from fastduel.fitting.design import Design
from fastduel.fitting.estimate import Estimate
from fastduel.fitting.evaluators import evaluator_table
from fastduel.fitting.model import Model, places_among
from fastduel.fitting.outlook import outlook_of
from fastduel.fitting.pairwise import fit_pairwise
from fastduel.fitting.ranking import SCALES, Ranking, arm_table, centring, rank_arms
from fastduel.fitting.request import Request
from fastduel.fitting.result import Fit
from fastduel.fitting.screening import Screening, Voters, screen
from fastduel.problems.gaps import logistic
from fastduel.readers.votes.log import Votes, revote_warnings
from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError
from fastduel.support.memory import check_memory

_LEAST_CHECKABLE = 0.25  # of all votes, for any evaluator to be judged


def _design(votes: Votes, request: Request) -> Design:
    terms = len(request.covariates) + 2
    size = (200 + 60 * terms) * len(votes) + 2000 * len(votes.evaluators)
    check_memory(size + 200 * len(votes.arms) ** 2, "fit a part of the log")
    if not np.any(votes.first != votes.second):
        raise InputError("every vote sets an arm against itself; check which columns hold the arms")
    return Design(votes)


def _voters(votes: Votes, design: Design, request: Request, honesty: Floats) -> Voters:
    trusted = np.isposinf(honesty) & (design.by_evaluator(design.lead != 0) > 0)
    # An evaluator and an arm share a number only by accident.
    arms = ["" if name.isdecimal() else name.casefold() for name in votes.arms]
    own_arm = places_among([name.casefold() for name in votes.evaluators], arms)
    is_learnt = request.reliability is None and design.evaluators > 1
    checkable = design.checkable_shares() if is_learnt else np.zeros(design.evaluators)
    return Voters(trusted, honesty, own_arm, checkable, is_learnt and request.bound_repeats)


def _estimate(
    votes: Votes,
    design: Design,
    request: Request,
    voters: Voters,
    first: Screening,
    corrections: Corrections,
) -> Estimate:
    fixed, iterations = request.fixed_weights(votes), request.max_iterations
    can_be_checked = np.average(voters.checkable, weights=design.counts) >= _LEAST_CHECKABLE
    is_doubted = voters.honesty.any() and not voters.trusted.all()
    if fixed is None and not (can_be_checked or is_doubted):
        fixed = np.ones(design.evaluators)
    if request.method == "pairwise":
        return fit_pairwise(design, fixed, voters, first, request.weighting, iterations)
    predictor = corrections.predictor(request.prior_variance)
    if fixed is None:
        return fit_bradley_terry(predictor, design, voters, first, iterations)
    return fit_with_fixed_reliabilities(predictor, design, fixed, iterations)


def _arms(votes: Votes, design: Design, request: Request, ranking: Ranking) -> pa.Table:
    if request.method != "pairwise":
        zero = centring(design, ranking.scores, request.anchor_in(votes))
        return arm_table(votes.arms, design, ranking, np.eye(design.arms) - zero, request.scale)
    table = arm_table(votes.arms, design, ranking, np.eye(design.arms), request.scale)
    for end in ("low", "high"):  # these scores are chances
        table = table.set_column(
            table.column_names.index(end), end, [table[end].to_numpy().clip(0, 1)]
        )
    return table


def fit_votes(votes: Votes, request: Request, honesty: Floats) -> tuple[Fit, Floats]:
    """Fit a log, given the log-odds that each evaluator beats chance.

    Also returns what the log adds to those log-odds.
    """
    request.anchor_in(votes)
    design = _design(votes, request)
    clusters = named_clusters(votes, design, request.cluster) if request.cluster else None
    corrections = Corrections(votes, design, request.covariates, request.position)
    voters = _voters(votes, design, request, honesty)

    unseated = corrections.predictor(request.prior_variance, seats=False)
    if clusters:
        design.set_clusters(clusters.of_row)
    first = screen(unseated, design, voters)
    if request.cluster is None:
        taken = {request.by, *request.covariates}
        if clusters := find_clusters(votes, first.design, first.margins, taken):
            design.set_clusters(clusters.of_row)
            first = screen(unseated, design, voters)
    corrections.look_at_seats(first.design, first.margins)
    estimate = _estimate(votes, design, request, voters, first, corrections)

    holds_back = request.reliability is None and request.prior_variance is None
    used = {request.by, request.cluster, *request.covariates}
    dependences = find_dependences(votes, design, estimate, voters.trusted, used)
    contenders = {one.rival for one in dependences}
    ranking = rank_arms(design, estimate, holds_back and request.method != "pairwise", contenders)
    arms = _arms(votes, design, request, ranking)
    evaluators = evaluator_table(votes, design, estimate, voters, corrections.knows_seats)
    unit, effects = SCALES[request.scale][0], np.array(estimate.effects, float)
    preferences = estimate.preferences
    if preferences is None:
        together = design.group[:, None] == design.group
        preferences = np.where(together, logistic(ranking.scores[:, None] - ranking.scores), np.nan)

    cautions = [
        *notes.about_the_signs(estimate),
        *(notes.about_a_dependence(votes, one) for one in dependences),
        *notes.about_the_misfit(votes, ranking.misfit),
        *notes.about_fans(votes, design, estimate.favourites),
        *notes.about_unchecked_arms(votes, design, estimate, voters),
        *corrections.cautions(),
        *notes.about_the_search(estimate, request.max_iterations),
    ]
    for caution in cautions:
        warnings.warn(caution, stacklevel=3)
    cells, favourites = design.arm_cells, estimate.favourites
    model = Model(
        arms=votes.arms,
        evaluators=votes.evaluators,
        scores=ranking.scores,
        group=design.group,
        unit=unit,
        uncertainty=ranking.uncertainty,
        preferences=preferences,
        gains=estimate.gains,
        covariates=dict(zip(request.covariates, effects, strict=False)),
        seats=estimate.seats,
        fans=cells.owner[favourites.cell],
        favourites=cells.subject[favourites.cell],
        pulls=favourites.direction * favourites.pulls(),
        depends_on=tuple(one.column for one in dependences),
        has_misfit=ranking.misfit is not None and ranking.misfit.is_serious(),
        has_revotes=bool(revote_warnings(votes)),
        outlook=outlook_of(estimate, voters.trusted, clusters.name if clusters else None),
    )
    found = Fit(
        arms=arms.sort_by([("group", "ascending"), ("rank", "ascending")]),
        evaluators=evaluators,
        preferences=preferences,
        method=request.method,
        converged=estimate.converged,
        notes=(
            *votes.notes,
            *notes.about_the_log(votes, design, ranking.provisional),
            *notes.about_the_model(votes, design, estimate, request),
            *notes.about_the_columns(votes, clusters, request.by),
            *corrections.notes(),
            *notes.about_the_crowd(votes, estimate, evaluators, unit),
            *notes.about_the_top(votes, design, ranking, first.plain),
            *cautions,
        ),
        effects=corrections.table(effects, ranking.uncertainty, unit),
        _model=model,
        _answer=(*notes.answer(votes, design, ranking, model), *revote_warnings(votes), *cautions),
    )
    evidence = estimate.evidence
    return found, np.zeros(design.evaluators) if evidence is None else evidence.signs.honesty
