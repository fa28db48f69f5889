"""From a checked request to a `Fit`."""

import copy
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from fastduel.estimators.options import TRUSTED, WEIGHTING
from fastduel.fitting import notes
from fastduel.fitting.bradley_terry import fit_bradley_terry, mode_given
from fastduel.fitting.corrections import Corrections
from fastduel.fitting.design import Design, Estimate
from fastduel.fitting.evaluators import position_columns, reliability_columns, with_habits
from fastduel.fitting.fans import find_fans, without_repeats
from fastduel.fitting.pairwise import fit_pairwise
from fastduel.fitting.predictor import Predictor
from fastduel.fitting.result import Fit, Model
from fastduel.fitting.scale import SCALES, Doubt, centring, doubt_of, rank_columns
from fastduel.fitting.tastes import find_split
from fastduel.problems.settings import RELIABILITY
from fastduel.readers.votes.log import Votes
from fastduel.support.arrays import Flags, Floats
from fastduel.support.checks import (
    MAX_ARMS,
    MAX_EVALUATORS,
    InputError,
    distinct_names,
    flag,
    number,
    one_of,
    shown,
    whole,
)
from fastduel.support.memory import check_memory
from fastduel.support.roster import Roster

_ITERATIONS = {"bradley-terry": 500, "pairwise": 20_000}
_LEAST_CHECKABLE = 0.25
_MOST_COVARIATES = 100


@dataclass
class Request:
    """The options of `fit`, checked as far as they can be without the votes."""

    method: str
    trusted: Any
    cluster: str | None
    reliability: Any
    prior_variance: float
    weighting: str
    max_iterations: Any
    position: bool
    covariates: Any
    anchor: Any
    scale: str
    bound_repeats: bool

    def __post_init__(self) -> None:
        most = _ITERATIONS[one_of("method", self.method, _ITERATIONS)]
        most = most if self.max_iterations is None else self.max_iterations
        self.max_iterations = whole("max_iterations", most, 1, 10**9)
        self.prior_variance = number("prior_variance", self.prior_variance, 1e-6, 1e9)
        self.weighting, self.scale = WEIGHTING(self.weighting), one_of("scale", self.scale, SCALES)
        self.position = flag("position", self.position)
        self.bound_repeats = flag("bound_repeats", self.bound_repeats)
        self.trusted = TRUSTED([self.trusted] if isinstance(self.trusted, str) else self.trusted)
        names = () if self.covariates is None else self.covariates
        is_list = isinstance(names, Iterable) and not isinstance(names, str)
        self.covariates = list(distinct_names("covariate", names if is_list else [names]))
        whole("the number of covariates", len(self.covariates), 0, _MOST_COVARIATES)
        if self.trusted and self.reliability is not None:
            raise InputError(
                "fixed reliabilities leave no sign to settle; drop trusted or reliability"
            )
        needs_scores = self.position or self.covariates or self.anchor is not None
        if self.method == "pairwise" and (needs_scores or self.scale != "log-odds"):
            raise InputError("position, covariates, anchor and scale need the method bradley-terry")

    def for_part(self, votes: Votes, part: Votes) -> "Request":
        """With indices into the whole log turned into names, less the evaluators who are absent."""
        other, everyone = copy.copy(self), Roster("evaluator", votes.evaluators, 1, MAX_EVALUATORS)
        names = (votes.evaluators[everyone.place(key)] for key in self.trusted)
        other.trusted = [name for name in names if name in part.evaluators]
        if self.anchor is not None:
            other.anchor = votes.arms[Roster("arm", votes.arms, 2, MAX_ARMS).place(self.anchor)]
        if (
            self.reliability is not None
            and (told := _fixed_weights(self.reliability, len(everyone))) is not None
        ):
            other.reliability = (1 + told[list(map(everyone.place, part.evaluators))]) / 2
        return other


def _fixed_weights(reliability: Any, evaluators: int) -> Floats | None:
    if reliability is None:
        return np.ones(1) if evaluators == 1 else None
    told = RELIABILITY(reliability)
    if not isinstance(told, np.ndarray) or told.shape not in ((), (evaluators,)):
        raise InputError(
            f"reliability must be one number, or {evaluators:,} in the order of votes.evaluators, "
            f"not {shown(reliability)}"
        )
    return np.full(evaluators, 2 * told - 1)


def _design(votes: Votes, request: Request, trusted: Flags) -> Design:
    terms = len(request.covariates) + 2 * request.position
    size = (160 + 60 * terms) * len(votes) + 2000 * len(trusted) + 120 * len(votes.arms) ** 2
    check_memory(size, "fit a part of the log")
    if not np.any(votes.first != votes.second):
        raise InputError("every vote sets an arm against itself; check which columns hold the arms")
    cluster = None if request.cluster is None else votes.codes(request.cluster)
    design = Design(votes, cluster, by_row=terms > 0)
    if design.clusters == 1:
        raise InputError(
            f"the column {request.cluster!r} has one value; cluster= needs two or more"
        )
    if trusted.any() and not design.lead[trusted[design.evaluator]].any():
        raise InputError("the trusted evaluators never picked a winner; trust another one")
    return design


def _as_counts(values: Floats) -> Any:
    return (
        values.round().astype(np.int64) if np.allclose(values, values.round(), 0, 1e-6) else values
    )


def _arm_table(
    votes: Votes, design: Design, cast: Design, estimate: Estimate, request: Request, anchor: Any
) -> tuple[pa.Table, Floats, Doubt]:
    """With the scores in the order of the log's names, and their doubt."""
    unit, zero = SCALES[request.scale]
    doubt, arms, is_pairwise = (
        doubt_of(design, estimate, unit),
        design.arms,
        request.method == "pairwise",
    )
    measure = np.eye(arms) - (0 if is_pairwise else centring(design, estimate.scores, anchor))
    scores, limits = (
        zero + unit * measure @ estimate.scores,
        (0, 1) if is_pairwise else (-np.inf, np.inf),
    )
    reach = doubt.reach(lambda one: np.einsum("ij,ij->i", measure @ one[:arms, :arms], measure))
    ranks = rank_columns(scores, doubt, design.group)
    columns = {
        "arm": votes.arms,
        "score": scores,
        "rank": ranks.pop("rank"),
        "low": (scores - reach).clip(*limits),
        "high": (scores + reach).clip(*limits),
        "votes": _as_counts(cast.by_arm(cast.by_pair(), 1.0)),
        "group": 1 + design.group,
        **ranks,
    }
    return pa.table(columns).sort_by([("group", "ascending"), ("rank", "ascending")]), scores, doubt


def _about_the_model(
    votes: Votes, design: Design, estimate: Estimate, request: Request, anchor: Any
) -> list[str]:
    unit = "log-odds" if request.scale == "log-odds" else "Elo points"
    zero = SCALES[request.scale][1]
    where = (
        f"centred on {zero:g}"
        if anchor is None
        else f"with {shown(votes.arms[anchor])} at {zero:g}"
    )
    found = [f"Scores are {unit}, {where}. " * (request.method != "pairwise") + estimate.scale]
    if estimate.signs is not None:
        found.append(notes.assumption(design, estimate.signs))
    elif request.reliability is None:
        found.append(
            "Too few votes overlap to check one evaluator by another: all count as perfect."
        )
    if request.cluster is not None:
        found.append(
            f"Intervals allow for {design.clusters:,} clusters of votes by {request.cluster!r}."
        )
    return found


def fit_votes(votes: Votes, request: Request, by: str | None = None) -> Fit:
    whole("the number of arms", len(votes.arms), 2, MAX_ARMS)
    evaluators, iterations = len(votes.evaluators), request.max_iterations
    fixed, trusted = _fixed_weights(request.reliability, evaluators), np.zeros(evaluators, bool)
    if request.trusted:
        roster = Roster("evaluator", votes.evaluators, 1, MAX_EVALUATORS)
        trusted[[roster.place(key) for key in request.trusted]] = True
    anchor = (
        None
        if request.anchor is None
        else Roster("arm", votes.arms, 2, MAX_ARMS).place(request.anchor)
    )
    cast = _design(votes, request, trusted)
    corrections = Corrections(votes, cast, request.covariates, request.position)

    def given(design: Design) -> Floats | None:
        if fixed is None and np.average(design.checkable, weights=design.counts) < _LEAST_CHECKABLE:
            return np.ones(evaluators)
        return fixed

    def scores_of(design: Design) -> Estimate:
        predictor = corrections.predictor(design, request.prior_variance)
        return fit_bradley_terry(predictor, given(design), trusted, iterations)

    plain = mode_given(Predictor(cast, request.prior_variance), np.ones(evaluators), 50)[0]
    exempt = trusted | (fixed is not None or not request.bound_repeats)
    design = without_repeats(cast, runs := find_fans(cast, exempt, plain, scores_of))
    if request.method == "pairwise":
        estimate = fit_pairwise(design, given(design), trusted, request.weighting, iterations)
    else:
        estimate = scores_of(design)

    is_learnt = estimate.signs is not None
    split = find_split(design, estimate) if is_learnt and not estimate.noisy else None
    judged = reliability_columns(design, estimate, trusted, not is_learnt)
    seats = position_columns(cast, estimate, corrections.knows_seats)
    fans = np.isin(np.arange(evaluators), runs.evaluator)
    verdicts = with_habits(
        judged.pop("verdict"), cast.counts, seats, fans, split.minority if split else fans
    )
    arms, scores, doubt = _arm_table(votes, design, cast, estimate, request, anchor)
    cautions = [
        *notes.about_fans(votes, cast, runs),
        *corrections.cautions(),
        *notes.cautions(estimate, iterations),
    ]
    for caution in cautions:
        warnings.warn(caution, stacklevel=3)
    taken = {by, request.cluster, *request.covariates, request.cluster and "cluster"}
    by_evaluator = {"evaluator": votes.evaluators, **judged, "votes": _as_counts(cast.counts)}
    return Fit(
        arms=arms,
        evaluators=pa.table({**by_evaluator, "verdict": verdicts, **seats}),
        preferences=estimate.preferences,
        method=request.method,
        converged=estimate.converged,
        notes=(
            *votes.notes,
            *notes.findings(votes, cast),
            *_about_the_model(votes, design, estimate, request, anchor),
            *notes.groupings(votes, taken),
            *corrections.notes(),
            *notes.about_the_crowd(votes, design, split, verdicts),
            *notes.about_the_top(votes, design, scores, plain),
            *cautions,
        ),
        effects=corrections.table(estimate, doubt, SCALES[request.scale][0]),
        _model=Model(
            votes.arms,
            scores,
            doubt,
            dict(zip(request.covariates, estimate.effects, strict=False)),
            estimate.seats,
        ),
    )
