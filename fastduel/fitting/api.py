"""The entry points for real votes: fitting a log, and replaying it."""

from __future__ import annotations  # so that help() does not spell out ArrayLike

import warnings
from collections.abc import Iterable
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from fastduel.fitting.habits import replayed_crowd
from fastduel.fitting.result import Fit
from fastduel.problems.arrivals import Arrivals
from fastduel.problems.gaps import logistic
from fastduel.problems.logged import LoggedInstance, logged_cells
from fastduel.problems.settings import CONDITIONS, FROM_LOG, SOURCE
from fastduel.readers.text_file import naming
from fastduel.readers.votes.log import Votes, split_by
from fastduel.readers.votes.reader import as_votes
from fastduel.support.checks import InputError, flag, shown
from fastduel.support.settings import taking, with_defaults

Evaluators = Iterable[str | int] | str | int | None

_MOST_PARTS = 1000
_OF_REPLAY = {name: one for name, one in CONDITIONS.items() if name not in FROM_LOG}


@overload
def fit(votes: Any, method: str = ..., *, by: None = ..., **options: Any) -> Fit: ...
@overload
def fit(votes: Any, method: str = ..., *, by: str, **options: Any) -> dict[str, Fit]: ...
def fit(  # type: ignore[misc]
    votes: Votes | Any,
    method: str = "bradley-terry",
    *,
    trusted: Evaluators = None,
    cluster: str | None = None,
    reliability: ArrayLike | None = None,
    prior_variance: float = 4.0,
    weighting: str = "counts",
    max_iterations: int | None = None,
    position: bool = False,
    covariates: Iterable[str] | str | None = None,
    by: str | None = None,
    anchor: str | int | None = None,
    scale: str = "log-odds",
    bound_repeats: bool = True,
) -> Fit | dict[str, Fit]:
    """Score the arms and judge the evaluators of a log, or of anything that `read_votes` takes.

    Parameters
    ----------
    votes
        `Votes`, a path, or a table in memory.
    method
        "bradley-terry", or "pairwise" for the paper's estimator.
    trusted
        Evaluators known to beat chance. They fix which way up the ranking is.
    cluster
        A column, such as the prompt, within whose values votes are not independent.
    reliability
        Fixed values in place of estimates. With 1 this is plain Bradley-Terry.
    prior_variance
        The variance of the prior on Bradley-Terry scores. It keeps an arm that never lost finite.
    weighting
        For "pairwise": "counts", or "equal" as the paper prints it.
    max_iterations
        The iterations after which it gives up, and says so.
    position
        Fit each evaluator's pull to the first seat, so that it does not bias the scores.
    covariates
        Numeric columns to correct for, each the first arm's value less the second's.
    by
        A column, such as the criterion. Each of its values gets a fit of its own.
    anchor
        An arm whose score is held at the scale's zero, so that intervals are relative to it.
    scale
        "log-odds", or "elo", where 400 points are odds of 10 to 1 and the zero is at 1,000.
    bound_repeats
        Count a fan's repeated votes as one.

    Returns
    -------
    A `Fit`; or with `by`, a dict from each value to its `Fit`.

    Examples
    --------
    >>> fit = fd.fit(votes, anchor="0", scale="elo")
    >>> fit.arms["arm"].to_pylist()
    ['0', '1', '2', '3']
    """
    from fastduel.fitting.procedure import Request, fit_votes  # SciPy is slow to import

    request = Request(
        method, trusted, cluster, reliability, prior_variance, weighting, max_iterations, position,
        covariates, anchor, scale, bound_repeats,
    )  # fmt: skip
    votes = as_votes(votes)
    if by is None:
        return fit_votes(votes, request)
    fits = {}
    for value, part in split_by(votes, by, _MOST_PARTS).items():
        with naming(f"where {shown(by)} is {shown(value)}"):
            fits[value] = fit_votes(part, request.for_part(votes, part), by)
    return fits


@taking(_OF_REPLAY)
class Replay(LoggedInstance):
    """A log's crowd as a problem. Its Bradley-Terry fit is the truth that regret is measured by.

    Parameters
    ----------
    votes
        `Votes`, a path, or a table in memory. Evaluators arrive as often as they did there.
    source
        With "model" they vote as fitted. With "logged" they repeat one of their own votes on the
        pair, where they cast any.
    trusted
        As for `fit`.
    position
        Fit each evaluator's pull to a seat, and replay it.
    ties
        Replay how often each one ties. By default it follows `position`.

    Attributes
    ----------
    fit
        The `Fit`.

    Examples
    --------
    >>> results = fd.simulate(fd.Replay(votes), ["uniform", "dts"], horizon=100, replicates=2)
    """

    def __init__(
        self,
        votes: Votes | Any,
        source: str = SOURCE.default,
        *,
        trusted: Evaluators = None,
        position: bool = False,
        ties: bool | None = None,
        **conditions: Any,
    ) -> None:
        SOURCE(source)
        with_defaults(conditions, _OF_REPLAY)
        ties = flag("position", position) if ties is None else flag("ties", ties)
        for is_replayed, name in ((position, "position_bias"), (ties, "tie_rate")):
            if is_replayed and source == "logged":
                raise InputError("logged votes have their own habits; leave out position and ties")
            if is_replayed and name in conditions:
                raise InputError(f"the log now decides {name}; leave it out")
        votes = as_votes(votes)
        self.fit = fit(votes, trusted=trusted, position=position)
        self.evaluator_names = votes.evaluators
        if np.isnan(self.fit.preferences).any():
            warnings.warn(
                "some groups of arms were never compared, and the replay takes the groups to be "
                "equally good on average. Replay each group alone to avoid that guess.",
                stacklevel=2,
            )
        by_name = dict(
            zip(*self.fit.arms.select(["arm", "score"]).to_pydict().values(), strict=True)
        )
        scores = np.array([by_name[arm] for arm in votes.arms])
        stretch, crowd = replayed_crowd(self.fit, votes, position, ties)
        super().__init__(
            logistic(stretch * (scores[:, None] - scores)),
            crowd.pop("reliability"),
            names=votes.arms,
            arrivals=Arrivals.weighted(
                np.bincount(votes.evaluator, votes.count, len(votes.evaluators))
            ),
            cells=logged_cells(votes) if source == "logged" else (),
            **crowd,
            **conditions,
        )
