"""From a checked request to a `Fit`."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import stdtrit

from fastduel.estimators.options import TRUSTED, WEIGHTING
from fastduel.fitting.bradley_terry import fit_bradley_terry
from fastduel.fitting.design import Design, Estimate
from fastduel.fitting.evaluators import position_columns, reliability_columns
from fastduel.fitting.pairwise import fit_pairwise
from fastduel.fitting.result import Fit
from fastduel.fitting.signs import Signs
from fastduel.problems.settings import RELIABILITY
from fastduel.readers.votes.log import Votes
from fastduel.support.arrays import Z_95, Floats
from fastduel.support.checks import (
    MAX_ARMS,
    MAX_EVALUATORS,
    InputError,
    number,
    one_of,
    shown,
    whole,
)
from fastduel.support.memory import check_memory
from fastduel.support.roster import Roster

_ITERATIONS = {"bradley-terry": 500, "pairwise": 20_000}
_FEW_CLUSTERS = 20
_LEAST_CHECKABLE = 0.25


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


def _arm_table(votes: Votes, design: Design, estimate: Estimate, method: str) -> pa.Table:
    reach, scores = Z_95 * np.sqrt(estimate.variance), estimate.scores
    if estimate.cluster_variance is not None:
        clustered = stdtrit(design.clusters - 1, 0.975) * np.sqrt(estimate.cluster_variance)
        reach = np.maximum(reach, clustered)
    limits = (0, 1) if method == "pairwise" else (-np.inf, np.inf)
    ahead = (scores > scores[:, None] + 1e-9) & (design.group == design.group[:, None])
    columns = {
        "arm": votes.arms,
        "score": scores,
        "rank": 1 + ahead.sum(axis=1),
        "low": (scores - reach).clip(*limits),
        "high": (scores + reach).clip(*limits),
        "votes": design.by_arm(design.by_pair(), 1.0).astype(np.int64),
        "group": 1 + design.group,
    }
    return pa.table(columns).sort_by([("group", "ascending"), ("rank", "ascending")])


def _findings(votes: Votes, design: Design) -> Iterator[str]:
    if left_out := len(votes) - len(design.lead):
        yield f"The fit leaves out the votes on an arm against itself ({left_out:,})."
    if groups := design.group.max():
        yield (
            f"The arms fall into {groups + 1:,} groups that were never compared with each other. "
            f"Scores and ranks hold only within a group."
        )
    if not design.lead.any():
        yield "Every vote is a tie, so no arm is ahead."
    wins, losses = (design.by_pair(design.lead * sign >= 0) for sign in (1, -1))
    for what, as_low, as_high in (("lost", losses, wins), ("won", wins, losses)):
        times = design.by_arm(as_low, 0.0) + np.bincount(design.high, as_high, design.arms)
        never = np.flatnonzero((times == 0) & (design.by_arm(wins + losses, 1.0) > 0))
        if len(never):
            names = ", ".join(shown(votes.arms[arm]) for arm in never[:5]) + ", ..." * (
                len(never) > 5
            )
            yield f"Never {what}: {names}. The votes do not limit such a score on that side."
    if 0 < design.clusters < _FEW_CLUSTERS:
        yield f"With only {design.clusters} clusters, the intervals are themselves rough."


def _assumption(design: Design, signs: Signs) -> str:
    if not signs.anchored.any():
        return "The order of the arms assumes that the crowd as a whole beats chance."
    loose = np.unique(1 + design.group[~signs.anchored[design.arm_block]])[:10].tolist()
    rest = f" None reaches the groups {loose}, where the crowd as a whole is assumed to."
    assumed = "The order of the arms assumes that the trusted evaluators beat chance."
    return assumed + rest * bool(loose)


def _cautions(estimate: Estimate, iterations: int) -> Iterator[str]:
    if not estimate.converged:
        yield f"The fit did not converge in {iterations:,} iterations; raise max_iterations."
    if estimate.signs is not None and estimate.signs.in_doubt.any():
        yield (
            "The ranking may be upside down: neither a clear majority nor enough trusted votes "
            "settle who is honest. Name a trusted evaluator who has many votes."
        )
    if estimate.noisy:
        yield (
            "There are too few votes for the pairwise model with this many evaluators and pairs: "
            "its intervals are too narrow, and it gives no verdicts. Use the bradley-terry method."
        )


def fit_votes(
    votes: Votes,
    method: str,
    *,
    trusted: Any,
    cluster: str | None,
    reliability: Any,
    prior_variance: float,
    weighting: str,
    max_iterations: int | None,
) -> Fit:
    one_of("method", method, _ITERATIONS)
    arms, evaluators = (
        whole("the number of arms", len(votes.arms), 2, MAX_ARMS),
        len(votes.evaluators),
    )
    prior_variance = number("prior_variance", prior_variance, 1e-6, 1e9)
    weighting = WEIGHTING(weighting)
    iterations = _ITERATIONS[method] if max_iterations is None else max_iterations
    iterations = whole("max_iterations", iterations, 1, 10**9)
    fixed, anchors = _fixed_weights(reliability, evaluators), np.zeros(evaluators, bool)
    roster = Roster("evaluator", votes.evaluators, 1, MAX_EVALUATORS)
    keys = TRUSTED([trusted] if isinstance(trusted, str) else trusted)
    if keys and reliability is not None:
        raise InputError("fixed reliabilities leave no sign to settle; drop trusted or reliability")
    anchors[[roster.place(key) for key in keys]] = True
    check_memory(120 * len(votes) + 3000 * evaluators + 80 * arms**2, "fit a part of the log")
    design = Design(votes, None if cluster is None else votes.codes(cluster))
    if not len(design.lead):
        raise InputError("every vote sets an arm against itself; check which columns hold the arms")
    if design.clusters == 1:
        raise InputError(f"the column {cluster!r} has one value; cluster= needs two or more")
    if anchors.any() and not design.lead[anchors[design.evaluator]].any():
        raise InputError("the trusted evaluators never picked a winner; trust another one")
    if fixed is None and np.average(design.checkable, weights=design.counts) < _LEAST_CHECKABLE:
        fixed = np.ones(evaluators)

    if method == "pairwise":
        estimate = fit_pairwise(design, fixed, anchors, weighting, iterations)
    else:
        estimate = fit_bradley_terry(design, fixed, anchors, prior_variance, iterations)

    notes = [*votes.notes, *_findings(votes, design), estimate.scale]
    if estimate.signs is not None:
        notes.append(_assumption(design, estimate.signs))
    elif reliability is None:
        notes.append(
            "Too few votes overlap to check one evaluator by another: all count as perfect."
        )
    if cluster is not None:
        notes.append(f"Intervals allow for {design.clusters:,} clusters of votes by {cluster!r}.")
    for_first = (design.lead * design.side)[design.lead != 0]
    one_sided = len(for_first) > 1 and not np.ptp(for_first)
    if votes.has_sides and one_sided:
        notes.append(
            "The winner is always written on one side, so position bias cannot be measured."
        )
    for caution in _cautions(estimate, iterations):
        notes.append(caution)
        warnings.warn(caution, stacklevel=3)
    by_evaluator = {
        "evaluator": votes.evaluators,
        **reliability_columns(design, estimate, anchors, fixed is not None),
        **position_columns(design, estimate, votes.has_sides and not one_sided),
    }
    return Fit(
        arms=_arm_table(votes, design, estimate, method),
        evaluators=pa.table(by_evaluator),
        preferences=estimate.preferences,
        method=method,
        converged=estimate.converged,
        notes=tuple(notes),
        _arm_names=votes.arms,
    )
