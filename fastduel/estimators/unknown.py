"""The unknown-bias estimator: block coordinate descent on p̂ and η̂.

With q = 2p̂ − 1, d = 2p̄ − 1 and w = 2η̂ − 1, the ridge step over an evaluator's pairs is

    w = (2·Σ q·d + γ·w̄) / (2·Σ q² + γ)

where the 2 counts each pair in both orders. After each vote the descent takes that step from the
pooled shares, then alternates q and w `sweeps` times. If trusted evaluators then disagree with q,
every sign flips, and the pooled shares and a moving centre do from then on.

The centre w̄ is a fixed `prior`, or else starts at 1 and moves when that evaluator votes: to ⅓ of
the latest descent's first w, plus ⅔ of its last.

A simulation descends in single precision, from counts that are doubles. An agent, whose time goes
to Python, has doubles throughout.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastduel.estimators.asking import ask_best_estimated
from fastduel.estimators.cells import AGREEMENT, INFORMATION
from fastduel.estimators.estimates import (
    ALL_PAIRS,
    ONE_PAIR,
    PUBLISHED,
    Estimates,
    Estimator,
    clear_estimates,
    count_vote,
    new_estimates,
    refit,
    reset_estimator,
)
from fastduel.estimators.fading import HALF_LIFE, fade, fade_counts
from fastduel.estimators.least_squares import (
    DTYPES,
    Double,
    LeastSquares,
    Single,
    clipped,
    count_in_cell,
    fit_widths,
    new_least_squares,
    publish_margins,
    set_weights,
    sum_margins,
    sweep,
    update_one_pair,
)
from fastduel.estimators.options import LEAST_SQUARES, REFIT_GROWTH, TRUSTED
from fastduel.estimators.terms import (
    add_one_pair,
    clear_terms,
    fade_terms,
    fastest_terms,
    find_cell,
    is_sparse,
    sum_by_group,
)
from fastduel.kernels.filling import fill_lanes
from fastduel.kernels.jit import Kernel, implements, inlined
from fastduel.kernels.lanes import (
    LANES,
    add,
    divide,
    if_greater,
    like,
    load,
    multiply,
    multiply_add,
    padded,
    splat,
    splat_like,
    store,
)
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.twins import firsts, seconds
from fastduel.kernels.vote import Vote, lead_of, logged_vote
from fastduel.support.arrays import Flags, Floats, Ints, Record, buffer, record
from fastduel.support.settings import Setting, real_number, whole_number
from fastduel.support.sizes import Sizes

GAMMA = Setting(
    "gamma",
    50.0,
    real_number(0),
    "the strength of the ridge that steadies the estimated reliabilities; >= 0",
)
PRIOR = Setting(
    "prior",
    None,
    real_number(0.5, 1, above=True),
    "a reliability for the ridge to pull towards in place of each evaluator's earlier estimate",
)
SWEEPS = Setting(
    "sweeps", 2, whole_number(1, 10_000), "the passes of the descent after each vote; >= 1"
)
REFIT_EVERY = Setting(
    "refit_every",
    1,
    whole_number(1, 10**9),
    "the votes between descents; above 1 is an approximation",
)
# The sums of the first step move by differences, and are redone this often to shed rounding.
_RESUM_EVERY = 256
# Of a default descent's three steps, only the first knows which sign the crowd as a whole has.
# A centre without its share in it would keep a wrong sign that it took by chance.
_POOLED_SHARE = 1 / 3
# A descent after every vote of a long log would take as long as the log's square.
_RELEARNING_GROWTH = 0.002


class Unknown(NamedTuple):
    estimates: Estimates
    terms: Any
    fit: LeastSquares
    lead: Floats  # by pair: wins − losses over all evaluators
    pooled: Floats  # twins by pair: the q of the pooled share, and q²
    pooled_step: Floats  # what the latest vote added to its twin
    pooled_sums: Floats  # twins by evaluator: Σ q·d and Σ q² for that q
    ridge_sums: Floats  # the same for the fitted q
    status: Record
    trusted: Ints
    mirrored: Flags  # the trusted evaluators disagree with the pooled shares
    gamma: float
    centre: Floats  # w̄, which is kept as if nothing were mirrored
    centre_moves: bool
    next_centre: Floats  # where w̄ goes on that evaluator's next vote
    sweeps: int
    refit_every: int
    refit_growth: float
    is_lazy: bool  # some votes get no descent
    by_differences: bool  # a vote moves `pooled_sums`, which are otherwise summed afresh
    with_evidence: bool


def new_unknown(
    sizes: Sizes, options: Mapping[str, Any], precision: Single | Double, clip: bool = True
) -> Unknown:
    estimates, prior, dtype = new_estimates(sizes), options["prior"], DTYPES[type(precision)]
    is_lazy = options["refit_every"] > 1 or options["refit_growth"] > 0
    return Unknown(
        estimates=estimates,
        terms=fastest_terms(sizes, dtype),
        fit=new_least_squares(sizes, options, precision, keeps_sums=is_lazy, clip=clip),
        lead=buffer(padded(sizes.pairs)),
        pooled=buffer((padded(sizes.pairs), 2), dtype),
        pooled_step=buffer((1, 2), dtype),
        pooled_sums=buffer((padded(sizes.evaluators), 2), dtype),
        ridge_sums=buffer((padded(sizes.evaluators), 2), dtype),
        status=record(votes=int, fitted_at=int, pooled_sums_hold=bool),
        trusted=np.array(options["trusted"], np.int64),
        mirrored=buffer(1, bool),
        gamma=options["gamma"],
        centre=np.full(estimates.weight.size, 1.0 if prior is None else 2 * prior - 1),
        centre_moves=prior is None,
        next_centre=buffer(estimates.weight.size),
        sweeps=options["sweeps"],
        refit_every=options["refit_every"],
        refit_growth=options["refit_growth"],
        is_lazy=is_lazy,
        # Only a ridge keeps the rounding error of a difference from being divided by zero. An
        # agent counts its votes again whenever it grows, which must be quick and change nothing.
        by_differences=options["gamma"] >= 1 and not is_lazy and not sizes.growing,
        with_evidence=sizes.with_evidence,
    )


def _build(sizes: Sizes, options: Mapping[str, Any]) -> Unknown:
    return new_unknown(sizes, options, Double() if sizes.growing else Single())


@inlined
def _mirror(estimator: Unknown) -> float:
    return -1.0 if estimator.mirrored[0] else 1.0


@inlined
def ridge_step(estimator: Unknown, sums: Floats, sign: float) -> None:
    """Set each w from Σ q·d and Σ q². One for which there is no evidence stays at its centre."""
    fit, weight = estimator.fit, estimator.estimates.weight
    half = splat_like(sums, 0.5 * estimator.gamma)
    floor = splat_like(sums, fit.precision.noise * fit.precision.noise)
    centre_sign = splat(_mirror(estimator) if estimator.centre_moves else 1.0)
    for start in range(0, weight.size, LANES):
        low, high = load(sums, 2 * start), load(sums, 2 * start + LANES)
        top, bottom = multiply(splat_like(sums, sign), firsts(low, high)), seconds(low, high)
        centre = like(sums, multiply(centre_sign, load(estimator.centre, start)))
        # As a step from the centre, it holds for a γ too large for a single.
        excess = multiply_add(multiply(centre, splat_like(sums, -1.0)), bottom, top)
        ratio = if_greater(bottom, floor, add(centre, divide(excess, add(bottom, half))), centre)
        set_weights(fit, weight, start, clipped(ratio, fit.limit))


@inlined
def _blend_into_next_centre(estimator: Unknown, kept: float) -> None:
    """Keep this share of the next centre, and take the rest from w."""
    weight, target = estimator.estimates.weight, estimator.next_centre
    taken = splat((1.0 - kept) * _mirror(estimator))
    for start in range(0, weight.size, LANES):
        old = multiply(splat(kept), load(target, start))
        store(target, start, multiply_add(taken, load(weight, start), old))


@inlined
def descend(estimator: Unknown) -> None:
    terms, status = estimator.terms, estimator.status[0]
    if not status["pooled_sums_hold"]:
        sheet = terms.sheets[estimator.fit.sheet]
        sum_by_group(terms, sheet, estimator.pooled, estimator.pooled_sums)
        status["pooled_sums_hold"] = True
    ridge_step(estimator, estimator.pooled_sums, _mirror(estimator))
    _blend_into_next_centre(estimator, 0.0)
    alternate(estimator, estimator.sweeps)
    _blend_into_next_centre(estimator, _POOLED_SHARE)


@inlined
def alternate(estimator: Unknown, sweeps: int) -> None:
    """Fit q and w in turn, and flip their signs if the trusted evaluators then disagree."""
    fit, sums = estimator.fit, estimator.ridge_sums
    margin, weight = estimator.estimates.margin, estimator.estimates.weight
    for _ in range(sweeps):
        sweep(fit, estimator.terms, sums)
        ridge_step(estimator, sums, 1.0)
    agreement = 0.0
    for evaluator in estimator.trusted:
        agreement += sums[evaluator, AGREEMENT]
    is_flipped = agreement < -fit.precision.noise
    publish_margins(fit, margin, -1.0 if is_flipped else 1.0)
    if is_flipped:
        estimator.mirrored[0] = not estimator.mirrored[0]
        for evaluator in range(weight.size):
            if estimator.centre_moves or sums[evaluator, INFORMATION] > 0.0:  # else it is the prior
                fit.weights[evaluator, 0] = weight[evaluator] = -weight[evaluator]


@inlined
def pool_votes(estimator: Unknown, pair: int, votes: float, lead: float) -> None:
    """Add votes to a pair's counts over all evaluators."""
    estimator.estimates.votes[pair] += votes
    estimator.lead[pair] += lead
    q = estimator.lead[pair] * (1.0 / estimator.estimates.votes[pair])
    estimator.pooled[pair, 0], estimator.pooled[pair, 1] = q, q * q


@implements(reset_estimator, Unknown)
def _reset(estimator: Unknown, reliability: Floats) -> None:
    clear_estimates(estimator.estimates)
    clear_terms(estimator.terms)
    fill_lanes(estimator.fit.sums, 0.0)
    fill_lanes(estimator.lead, 0.0)
    fill_lanes(estimator.pooled, 0.0)
    estimator.status[0]["pooled_sums_hold"] = False
    estimator.status[0]["votes"] = estimator.status[0]["fitted_at"] = 0
    estimator.mirrored[0] = False
    if estimator.centre_moves:
        fill_lanes(estimator.centre, 1.0)
    fill_lanes(estimator.next_centre, 1.0)


@implements(count_vote, Unknown)
def _count(estimator: Unknown, vote: Vote) -> None:
    estimates, terms, fit = estimator.estimates, estimator.terms, estimator.fit
    status, sums = estimator.status[0], estimator.pooled_sums
    pair, lead = pair_index(vote.first, vote.second), lead_of(vote)
    cell = find_cell(terms, vote.evaluator, pair)
    status["votes"] += 1
    # If it moved in every descent, an evaluator's few votes would be counted over and over.
    if estimator.centre_moves:
        estimator.centre[vote.evaluator] = estimator.next_centre[vote.evaluator]
    pooled, step = estimator.pooled[pair], estimator.pooled_step
    before = pooled[0], pooled[1]
    pool_votes(estimator, pair, 1.0, lead)
    moves = estimator.by_differences and status["votes"] % _RESUM_EVERY != 0
    if moves:  # first for the pair's new q, and then for the cell's new terms
        step[0, 0], step[0, 1] = pooled[0] - before[0], pooled[1] - before[1]
        add_one_pair(terms, terms.sheets[fit.sheet], pair, step, sums)
    changes = count_in_cell(fit, terms, cell, lead)
    if moves:
        sums[vote.evaluator, AGREEMENT] += pooled[0] * changes[0]
        sums[vote.evaluator, INFORMATION] += pooled[1] * changes[1]
    else:
        status["pooled_sums_hold"] = False
    if estimator.is_lazy:
        new = status["votes"] - status["fitted_at"]
        if new >= estimator.refit_every and new >= estimator.refit_growth * status["fitted_at"]:
            status["fitted_at"] = status["votes"]
        update_one_pair(fit, estimates, pair, estimates.weight[vote.evaluator], changes)


@implements(fade, Unknown)
def _fade(estimator: Unknown, factor: float) -> None:
    votes, status = estimator.estimates.votes, estimator.status[0]
    fade_terms(estimator.terms, factor)
    fade_counts(votes, factor)
    for pair in range(votes.size):
        if votes[pair] > 0.0:
            estimator.lead[pair] *= factor
        else:
            estimator.lead[pair] = estimator.pooled[pair, 0] = estimator.pooled[pair, 1] = 0.0
    if estimator.centre_moves:  # its distance from the start is a memory of old votes too
        for evaluator in range(estimator.centre.size):
            estimator.centre[evaluator] += (1.0 - factor) * (1.0 - estimator.centre[evaluator])
    status["fitted_at"], status["pooled_sums_hold"] = status["votes"], False


@implements(refit, Unknown)
def _refit(estimator: Unknown) -> int:
    lazy, status = estimator.is_lazy, estimator.status[0]
    if lazy and status["fitted_at"] != status["votes"]:
        return ONE_PAIR
    descend(estimator)
    fit_widths(estimator.fit, estimator.terms, estimator.estimates, estimator.with_evidence)
    if lazy:
        sum_margins(estimator.fit, estimator.terms)
    return ALL_PAIRS


@Kernel
def _hear_all(estimator: Unknown, votes: Floats) -> None:
    reset_estimator(estimator, estimator.centre)  # it reads no reliabilities
    for row in range(len(votes)):
        count_vote(estimator, logged_vote(votes, row, 0))
        if row + 1 == len(votes):
            estimator.status[0]["fitted_at"] = len(votes)
        refit(estimator)


def _relearn(sizes: Sizes, options: Mapping[str, Any], _: Floats, votes: Floats) -> Unknown:
    growth = max(options["refit_growth"], _RELEARNING_GROWTH)
    estimator = _build(sizes, {**options, "refit_growth": growth})
    _hear_all(estimator, votes)
    return estimator


def _nanoseconds(sizes: Sizes, options: Mapping[str, Any], votes: float) -> float:
    possible = sizes.evaluators * sizes.pairs
    cells = 15 * min(possible, votes / 2) if is_sparse(sizes) else 0.8 * possible
    descents = votes / options["refit_every"]
    if growth := options["refit_growth"]:
        descents = min(descents, (1 + math.log1p(votes * growth)) / math.log1p(growth))
    return 30 + (cells + 6 * sizes.pairs + 4 * sizes.evaluators) * descents / votes


ESTIMATOR = Estimator(
    _build,
    (*LEAST_SQUARES, GAMMA, SWEEPS, PRIOR, REFIT_EVERY, REFIT_GROWTH, TRUSTED, HALF_LIFE),
    saved=(*PUBLISHED, "fit.sums", "mirrored", "centre", "next_centre"),
    nanoseconds=_nanoseconds,
    learns=True,
    relearn=_relearn,
    assumes_honest="votes",
    asks={"best": ask_best_estimated},
)
