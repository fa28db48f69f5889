"""The entry points for real votes: fitting a log, and replaying it."""

import warnings
from collections.abc import Iterable
from typing import Any, overload

import numpy as np

from fastduel.fitting.model import places_among
from fastduel.fitting.request import checked_request
from fastduel.fitting.result import Fit, model_of
from fastduel.fitting.settings import FIT_SETTINGS, METHOD
from fastduel.problems.arrivals import Arrivals
from fastduel.problems.gaps import logistic
from fastduel.problems.logged import LoggedInstance, logged_cells
from fastduel.problems.settings import CONDITIONS, FROM_LOG, SOURCE
from fastduel.readers.votes.log import Votes
from fastduel.readers.votes.reader import as_votes
from fastduel.support.checks import InputError, flag
from fastduel.support.settings import taking, with_defaults

Evaluators = Iterable[str | int] | str | int | None

_OF_REPLAY = {name: one for name, one in CONDITIONS.items() if name not in FROM_LOG}


@overload
def fit(votes: Any, method: str = ..., *, by: None = ..., **options: Any) -> Fit: ...
@overload
def fit(votes: Any, method: str = ..., *, by: str, **options: Any) -> dict[str, Fit]: ...
@taking(FIT_SETTINGS)
def fit(votes: Votes | Any, method: str = METHOD.default, **options: Any) -> Fit | dict[str, Fit]:
    """Score the arms and judge the evaluators of a log, or of anything that `read_votes` takes.

    Parameters
    ----------
    votes
        `Votes`, a path, or a table in memory.
    method
        "bradley-terry", or "pairwise" for the paper's estimator.

    Returns
    -------
    A `Fit`; or with `by`, a dict from each value to its `Fit`.

    Examples
    --------
    >>> fit = fd.fit(votes, anchor="0", scale="elo")
    >>> fit.arms["arm"].to_pylist()
    ['0', '1', '2', '3']
    """
    # SciPy is slow to import.
    from fastduel.fitting.parts import fit_parts
    from fastduel.fitting.procedure import fit_votes

    request, votes = checked_request({"method": method, **options}), as_votes(votes)
    if request.by is not None:
        return fit_parts(votes, request, request.by)
    return fit_votes(votes, request, request.honesty_in(votes))[0]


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
        Replay each evaluator's pull to a seat.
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
        from fastduel.fitting.replayed_crowd import replayed_crowd, replayed_fans

        SOURCE(source)
        with_defaults(conditions, _OF_REPLAY)
        ties = flag("position", position) if ties is None else flag("ties", ties)
        for is_replayed, name in ((position, "position_bias"), (ties, "tie_rate")):
            if is_replayed and source == "logged":
                raise InputError("logged votes have their own habits; leave out position and ties")
            if is_replayed and name in conditions:
                raise InputError(f"the log now decides {name}; leave it out")
        votes = as_votes(votes)
        self.fit = fit(votes, trusted=trusted, position=position or None)
        self.evaluator_names = votes.evaluators
        if np.isnan(self.fit.preferences).any():
            warnings.warn(
                "some groups of arms were never compared, and the replay takes the groups to be "
                "equally good on average. Replay each group alone to avoid that guess.",
                stacklevel=2,
            )
        scores = self.fit.arms["score"].to_numpy()[
            places_among(votes.arms, self.fit.arms["arm"].to_pylist())
        ]
        stretch, crowd = replayed_crowd(self.fit, position, ties)
        if source == "model" and not conditions.keys() & {"favourite_bias", "favourites"}:
            crowd |= replayed_fans(model_of(self.fit))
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
