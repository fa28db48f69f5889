"""The options of one call to `fit`, checked against each other and against the log."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastduel.fitting.settings import FIT_SETTINGS
from fastduel.readers.votes.log import Votes
from fastduel.support.arrays import Floats
from fastduel.support.checks import MAX_ARMS, MAX_EVALUATORS, InputError, shown
from fastduel.support.roster import Roster
from fastduel.support.settings import with_defaults

_ITERATIONS = {"bradley-terry": 500, "pairwise": 20_000}


@dataclass(frozen=True)
class Request:
    method: str
    trusted: tuple[int | str, ...]
    cluster: Any  # a column's name, False or None
    position: bool | None
    covariates: tuple[str, ...]
    by: str | None
    anchor: int | str | None
    scale: str
    bound_repeats: bool
    reliability: Any
    prior_variance: float | None
    weighting: str
    max_iterations: int

    def anchor_in(self, votes: Votes) -> int | None:
        arms = Roster("arm", votes.arms, 2, MAX_ARMS)
        return None if self.anchor is None else arms.place_in_log(self.anchor)

    def honesty_in(self, votes: Votes) -> Floats:
        """Return the log-odds that each evaluator beats chance, which trust makes infinite."""
        honesty = np.zeros(len(votes.evaluators))
        if self.trusted:
            evaluators = Roster("evaluator", votes.evaluators, 1, MAX_EVALUATORS)
            honesty[[evaluators.place_in_log(key) for key in self.trusted]] = np.inf
            is_decisive = (votes.outcome != 0.5) & (votes.first != votes.second)
            if not honesty[votes.evaluator[is_decisive]].any():
                raise InputError("the trusted evaluators never picked a winner; trust another one")
        return honesty

    def fixed_weights(self, votes: Votes) -> Floats | None:
        """Return each evaluator's w = 2η − 1, if the reliabilities were given."""
        given, count = self.reliability, len(votes.evaluators)
        if given is None:
            return None
        if not isinstance(given, np.ndarray) or given.shape not in ((), (count,)):
            raise InputError(
                f"reliability must be one number, or {count:,} in the order of votes.evaluators, "
                f"not {shown(given)}"
            )
        return np.full(count, 2 * given - 1)

    def for_part(self, votes: Votes, evaluators: Any) -> "Request":
        """Restate what refers to places in the whole log, for a part with these evaluators."""
        anchor, weights = self.anchor_in(votes), self.fixed_weights(votes)
        return dataclasses.replace(
            self,
            anchor=None if anchor is None else votes.arms[anchor],
            reliability=None if weights is None else (1 + weights[evaluators]) / 2,
        )


def checked_request(given: dict[str, Any]) -> Request:
    options = with_defaults(given, FIT_SETTINGS)
    options["max_iterations"] = options["max_iterations"] or _ITERATIONS[options["method"]]
    request = Request(**options)
    if request.trusted and request.reliability is not None:
        raise InputError("fixed reliabilities leave no sign to settle; drop trusted or reliability")
    if request.method != "pairwise":
        return request
    needs_scores = request.position or request.covariates or request.anchor is not None
    if needs_scores or request.scale != "log-odds":
        raise InputError("position, covariates, anchor and scale need the method bradley-terry")
    return dataclasses.replace(request, position=False)
