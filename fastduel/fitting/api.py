"""The entry points for real votes: fitting a log, and replaying it."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastduel.fitting.result import Fit
from fastduel.problems.arrivals import Arrivals
from fastduel.problems.gaps import logistic
from fastduel.problems.logged import LoggedInstance, logged_cells
from fastduel.problems.settings import CONDITIONS, FROM_LOG, SOURCE
from fastduel.readers.votes.any_votes import as_votes
from fastduel.readers.votes.log import Votes
from fastduel.support.settings import with_defaults

Evaluators = Iterable[str | int] | str | int | None


def fit(
    votes: Votes | Any,
    method: str = "bradley-terry",
    *,
    trusted: Evaluators = None,
    cluster: str | None = None,
    reliability: ArrayLike | None = None,
    prior_variance: float = 4.0,
    weighting: str = "counts",
    max_iterations: int | None = None,
) -> Fit:
    """Score the arms and judge the evaluators of a log, or of anything that `read_votes` takes.

    Parameters
    ----------
    method
        "bradley-terry", or "pairwise" for the paper's estimator.
    trusted
        Evaluators known to beat chance. They fix which way up the ranking is.
    cluster
        A column, such as the prompt, within whose values votes are not independent.
    reliability
        Fixed values in place of estimates. With 1 this is plain Bradley-Terry.
    prior_variance
        Of Bradley-Terry scores. It keeps an arm that never lost finite.
    weighting
        For "pairwise": "counts", or "equal" as the paper prints it.
    """
    from fastduel.fitting.procedure import fit_votes  # SciPy is slow to import

    return fit_votes(
        as_votes(votes),
        method,
        trusted=trusted,
        cluster=cluster,
        reliability=reliability,
        prior_variance=prior_variance,
        weighting=weighting,
        max_iterations=max_iterations,
    )


class Replay(LoggedInstance):
    """A log's crowd as a problem. Its Bradley-Terry `fit` is the truth that regret is measured by.

    Evaluators arrive as often as they did. With `source="model"` they vote as fitted. With
    `source="logged"` they repeat one of their own votes on the pair, where they cast any.
    """

    def __init__(
        self,
        votes: Votes | Any,
        source: str = SOURCE.default,
        *,
        trusted: Evaluators = None,
        **conditions: Any,
    ) -> None:
        SOURCE(source)
        with_defaults(conditions, {n: one for n, one in CONDITIONS.items() if n not in FROM_LOG})
        votes = as_votes(votes)
        self.fit, self.evaluator_names = fit(votes, trusted=trusted), votes.evaluators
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
        super().__init__(
            logistic(scores[:, None] - scores),
            self.fit.evaluators["reliability"].to_numpy(),
            names=votes.arms,
            arrivals=Arrivals.weighted(
                np.bincount(votes.evaluator, minlength=len(votes.evaluators))
            ),
            cells=logged_cells(votes) if source == "logged" else (),
            **conditions,
        )
