"""The linear estimator of the published rules, which is blind to bias.

A vote has z, the difference in its arms' features, an outcome y and a weight ω. Then

    V = λI + Σ ω·z·zᵀ
    online:  θ̂ += V⁻¹z·ω·(y − σ(z·θ̂)), once V has the vote
    exact:   θ̂ minimises λ|θ|²/2 + Σ ω·(the vote's logistic loss)

ω is 1, or with C corrupted votes min(1, α/w), where α = 2√d/C and w² = zᵀV⁻¹z before the vote.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from fastduel.estimators.cells import LEAD, VOTES
from fastduel.estimators.estimates import (
    ALL_PAIRS,
    Estimates,
    Estimator,
    clear_estimates,
    count_vote,
    new_estimates,
    publish_pairs,
    refit,
    reset_estimator,
    see_features,
)
from fastduel.estimators.linear.duels import (
    Duels,
    NormalEquations,
    add_duel,
    add_observation,
    bytes_of_duels,
    clear_duels,
    find_log_odds,
    most_cells,
    new_duels,
    new_equations,
)
from fastduel.estimators.linear.utilities import (
    find_difference,
    project,
    projecting_nanoseconds,
    publish_pair_estimates,
    votes_within,
)
from fastduel.estimators.options import REFIT_GROWTH
from fastduel.kernels.calls import call, new_handles, prepared
from fastduel.kernels.filling import fill_lanes
from fastduel.kernels.gaussian import (
    add_multiple,
    dot,
    half_tanh,
    invert,
    times_covariance,
    weighted_rows,
)
from fastduel.kernels.jit import implements, inlined
from fastduel.kernels.lanes import LANES, load, padded, store
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.scalars import larger
from fastduel.kernels.vote import Vote, lead_of
from fastduel.support.arrays import Floats, Ints, Record, buffer, record
from fastduel.support.settings import Setting, choice, real_number
from fastduel.support.sizes import Sizes

RIDGE = Setting("ridge", 1.0, real_number(1e-12), "the penalty λ that pulls theta to 0; > 0")
UPDATE = Setting(
    "update",
    "online",
    choice("online", "exact"),
    "with online, each vote moves theta by one step; with exact, all votes are fitted again",
)
CORRUPTION = Setting(
    "corruption",
    0.0,
    real_number(0),
    "the corrupted votes to allow for, by giving less weight to a vote on an unsure pair; >= 0",
)
_VARIANCE_SCALE = 4.0  # a vote on an even pair has the information z·zᵀ/4
_SETTLED = 1e-4  # once no log-odds move by this, Newton's method has left about its square
_MOST_STEPS = 200
_JITTER = 1e-12  # keeps the precision positive where features are collinear; it moves no optimum
_Z, _WHITENED, _STEP = range(3)
_LOG_ODDS, _CHANGE, _MARGIN = range(3)


class Logistic(NamedTuple):
    estimates: Estimates
    root: Floats  # rootᵀ·root = V⁻¹, which no rounding can then make negative
    by_feature: Floats  # scratch
    ridge: float
    widest: float  # α
    is_watched: bool  # a user's code may read the estimates right after a vote
    with_pairs: bool
    # The rest serve the exact estimate.
    is_exact: bool
    refit_growth: float
    status: Record
    duels: Duels
    equations: NormalEquations
    newton_root: Floats
    by_cell: Floats  # scratch
    fit_exactly: Ints  # a prepared call


def _with_room(sizes: Sizes, options: Mapping[str, Any]) -> Sizes:
    """Return the sizes of the duels that it keeps, which are none if it is online."""
    if options["update"] == "exact":
        return sizes
    return sizes._replace(votes=0, has_one_set=False)


def _build(sizes: Sizes, options: Mapping[str, Any]) -> Logistic:
    dimension, corruption = sizes.dimension, options["corruption"]
    square, kept = (dimension, padded(dimension)), _with_room(sizes, options)
    state = Logistic(
        estimates=new_estimates(sizes, is_linear=True),
        root=buffer(square),
        by_feature=buffer((3, padded(dimension))),
        ridge=options["ridge"],
        widest=2 * math.sqrt(dimension) / corruption if corruption else math.inf,
        is_watched=sizes.with_evidence,
        with_pairs=sizes.with_pairs,
        is_exact=options["update"] == "exact",
        refit_growth=options["refit_growth"],
        status=record(votes=float, fitted_at=float),
        duels=new_duels(kept, 1),
        equations=new_equations(dimension),
        newton_root=buffer(square),
        by_cell=buffer((3, padded(most_cells(kept, 1)))),
        fit_exactly=new_handles(),
    )
    if state.is_exact:
        return state._replace(fit_exactly=prepared(_fit_exactly, then=(state,)))
    return state


@implements(reset_estimator, Logistic)
def _reset(estimator: Logistic, reliability: Floats) -> None:
    clear_estimates(estimator.estimates)
    clear_duels(estimator.duels)
    fill_lanes(estimator.root, 0.0)
    for feature in range(estimator.estimates.dimension):
        estimator.root[feature, feature] = 1.0 / math.sqrt(estimator.ridge)
    estimator.status[0]["votes"] = estimator.status[0]["fitted_at"] = 0.0


@implements(count_vote, Logistic)
def _count(estimator: Logistic, vote: Vote) -> None:
    """With a = R·z and s² = 1 + ω·|a|², R becomes R − ω·a·(Rᵀa)ᵀ/(s² + s): Potter's update."""
    estimates, root, dimension = estimator.estimates, estimator.root, estimator.estimates.dimension
    z, whitened = estimator.by_feature[_Z], estimator.by_feature[_WHITENED]
    step, theta, squares = estimator.by_feature[_STEP], estimates.context.theta, 0.0
    find_difference(estimates, vote, z)
    for row in range(dimension):
        whitened[row] = along = dot(root[row], z)
        squares += along * along
    for start in range(0, dimension, LANES):
        store(step, start, weighted_rows(whitened, root, start))
    weight = 1.0
    if squares > estimator.widest * estimator.widest:
        weight = estimator.widest / math.sqrt(squares)
    growth = 1.0 + weight * squares
    shrinking = -weight / (growth + math.sqrt(growth))
    for row in range(dimension):
        add_multiple(root[row], shrinking * whitened[row], step, 0, dimension)
    estimates.votes[pair_index(vote.first, vote.second)] += 1.0
    estimator.status[0]["votes"] += 1.0
    if estimator.is_exact:
        add_duel(estimator.duels, estimates, vote, 0, weight)
    else:
        surprise = 0.5 * (lead_of(vote) - math.tanh(0.5 * dot(z, theta)))
        add_multiple(theta, weight * surprise / growth, step, 0, dimension)


@inlined
def _find_newton_step(estimator: Logistic, out: Floats) -> None:
    """Solve (λI + Σ n·(1 − q²)·z·zᵀ/4)·δ = Σ (lead − n·q)·z/2 − λθ̂, where q = tanh(z·θ̂/2)."""
    duels, equations, rows = estimator.duels, estimator.equations, estimator.by_cell
    theta, planes = estimator.estimates.context.theta, duels.cells.planes
    fill_lanes(equations.precision, 0.0)
    fill_lanes(equations.force, 0.0)
    for start in range(0, duels.cells.used[0], LANES):
        store(rows[_MARGIN], start, half_tanh(load(rows[_LOG_ODDS], start)))
    for cell in range(duels.cells.used[0]):
        q, votes = rows[_MARGIN, cell], planes[VOTES, cell]
        h, b = 0.25 * votes * (1.0 - q * q), 0.5 * (planes[LEAD, cell] - votes * q)
        add_observation(equations, duels.differences[duels.cells.pair[cell]], h, b)
    for feature in range(len(equations.precision)):
        equations.precision[feature, feature] *= 1.0 + _JITTER
        equations.precision[feature, feature] += estimator.ridge
        equations.force[feature] -= estimator.ridge * theta[feature]
    invert(equations.precision, estimator.newton_root, equations.covariance)
    times_covariance(estimator.newton_root, equations.force, out)


@inlined
def _fit_exactly(estimator: Logistic) -> None:
    """Take Newton steps from the last θ̂, each cut to the share ln(1 + ν)/ν.

    ν is the most that the whole step would move any log-odds. So cut, it always lowers the loss.
    """
    duels, rows, theta = estimator.duels, estimator.by_cell, estimator.estimates.context.theta
    step = estimator.by_feature[_STEP]
    find_log_odds(duels, theta, rows[_LOG_ODDS])
    for _ in range(_MOST_STEPS):
        _find_newton_step(estimator, step)
        find_log_odds(duels, step, rows[_CHANGE])
        most = 1e-300
        for cell in range(duels.cells.used[0]):
            most = larger(abs(rows[_CHANGE, cell]), most)
        share = math.log1p(most) / most
        add_multiple(theta, share, step, 0, theta.size)
        add_multiple(rows[_LOG_ODDS], share, rows[_CHANGE], 0, duels.cells.used[0])
        if most < _SETTLED:
            break


@implements(refit, Logistic)
def _refit(estimator: Logistic) -> int:
    status = estimator.status[0]
    new_votes = status["votes"] - status["fitted_at"]
    if estimator.is_exact and new_votes >= estimator.refit_growth * status["fitted_at"]:
        call(estimator.fit_exactly, estimator)
        status["fitted_at"] = status["votes"]
    if estimator.is_watched:
        see_features(estimator)
    return ALL_PAIRS


@implements(see_features, Logistic)
def _see(estimator: Logistic) -> None:
    project(estimator.estimates, estimator.root)
    if estimator.with_pairs:
        publish_pair_estimates(estimator.estimates, _VARIANCE_SCALE)


@implements(publish_pairs, Logistic)
def _publish(estimator: Logistic) -> None:
    project(estimator.estimates, estimator.root)
    publish_pair_estimates(estimator.estimates, _VARIANCE_SCALE)


def _nanoseconds(sizes: Sizes, options: Mapping[str, Any], rounds: float) -> float:
    online = projecting_nanoseconds(sizes) + 0.3 * sizes.dimension * padded(sizes.dimension)
    if options["update"] == "online":
        return online
    refits = votes = votes_within(rounds, 500 * sizes.dimension, 0.8)
    if growth := options["refit_growth"]:
        refits = min(votes, (1 + math.log1p(votes * growth)) / math.log1p(growth))
    cells_in_all = min(votes * votes / 2, votes * (1 + growth) / growth if growth else math.inf)
    if sizes.has_one_set:
        cells_in_all = min(cells_in_all, refits * sizes.pairs)
    each_cell = 15 + 0.1 * sizes.dimension * padded(sizes.dimension)
    each_refit = 300 + sizes.dimension**3 / 8
    return online + 2.5 * (cells_in_all * each_cell + refits * each_refit) / rounds


def _more_bytes(sizes: Sizes, options: Mapping[str, Any]) -> int:
    squares = 32 * sizes.dimension * padded(sizes.dimension)
    return squares + bytes_of_duels(_with_room(sizes, options), 1)


ESTIMATOR = Estimator(
    _build,
    (RIDGE, UPDATE, REFIT_GROWTH, CORRUPTION),
    saved=("estimates.context.theta", "status"),
    nanoseconds=_nanoseconds,
    has_cells=False,
    more_bytes=_more_bytes,
    needs_features=True,
)
