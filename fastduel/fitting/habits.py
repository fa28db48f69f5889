"""A fitted crowd in the simulator's terms.

There an evaluator ties with chance τ, or else just picks a seat with chance |b|, or else judges.
The first seat's mean lead is then (1 − τ)·(b + (1 − |b|)·w·q), which is matched to the fit's.
"""

from typing import Any

import numpy as np

from fastduel.fitting.result import Fit
from fastduel.readers.votes.log import Votes, counts_of
from fastduel.support.arrays import Floats

_CROWD_VOTES = 10  # each evaluator's rates are pulled towards the crowd's by so many votes
_SHARPEST = 0.9  # the quantile of the crowd that becomes perfectly reliable


def _steadied(rates: Floats, votes: Floats) -> Floats:
    pull = _CROWD_VOTES * np.average(rates, weights=votes)
    return (votes * rates + pull) / (votes + _CROWD_VOTES)


def replayed_crowd(
    fit: Fit, votes: Votes, position: bool, ties: bool
) -> tuple[float, dict[str, Any]]:
    """A factor for the scores, and the crowd's settings."""
    crowd = {"reliability": fit.evaluators["reliability"].to_numpy()}
    if not (position or ties):
        return 1.0, crowd
    cast, lead, tied = fit.evaluators["votes"].to_numpy(), *np.zeros((2, len(votes.evaluators)))
    if ties:
        is_tie = (votes.outcome == 0.5) & (votes.first != votes.second)
        tied = np.bincount(votes.evaluator, counts_of(votes) * is_tie) / cast.clip(1e-300)
        crowd["tie_rate"] = tied = _steadied(tied, cast)
    if position:
        lead = _steadied(fit.evaluators["position_bias"].fill_null(0).to_numpy(), cast)
        crowd["position_bias"] = (lead / (1 - tied).clip(1e-9)).clip(-1, 1)
    # Ties and seats dulled the fitted w; the votes that are left must be that much sharper.
    w = (2 * crowd["reliability"] - 1) * (1 - lead**2) / (1 - tied - abs(lead)).clip(0.2)
    stretch = max(1.0, float(np.quantile(abs(w), _SHARPEST, weights=cast, method="inverted_cdf")))
    return stretch, crowd | {"reliability": 0.5 + 0.5 * (w / stretch).clip(-1, 1)}
