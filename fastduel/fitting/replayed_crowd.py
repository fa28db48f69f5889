"""A fitted crowd in the simulator's terms.

There an evaluator ties with chance τ, or else just picks a seat with chance |b|, or else judges.
The first seat's mean lead is then (1 − τ)·(b + (1 − |b|)·w·q), which is matched to the fit's.
"""

from typing import Any

import numpy as np

from fastduel.fitting.model import Model
from fastduel.fitting.result import Fit, model_of
from fastduel.fitting.ties import steadied
from fastduel.support.arrays import Floats

_SHARPEST = 0.9  # the quantile of the crowd that becomes perfectly reliable


def _factor_for(stretch: float, scores: Floats) -> float:
    """Return the factor on the scores that multiplies the mean margin by `stretch`."""
    gaps = np.quantile(abs(scores[:, None] - scores), np.linspace(0, 1, 1001))
    factors = np.geomspace(1, 2 * stretch, 100)
    margins = np.tanh(np.outer(factors, gaps) / 2).mean(axis=1)
    return float(np.interp(stretch * margins[0], margins, factors))


def replayed_crowd(fit: Fit, position: bool, ties: bool) -> tuple[float, dict[str, Any]]:
    """Return a factor for the scores, and the crowd's settings."""
    crowd = {"reliability": fit.evaluators["reliability"].to_numpy()}
    if not (position or ties):
        return 1.0, crowd
    cast, (lead, tied) = fit.evaluators["votes"].to_numpy(), np.zeros((2, len(fit.evaluators)))
    if ties:
        crowd["tie_rate"] = tied = steadied(
            fit.evaluators["tie_share"].fill_null(0).to_numpy(), cast
        )
    if position:
        lead = steadied(fit.evaluators["position_bias"].fill_null(0).to_numpy(), cast)
        crowd["position_bias"] = (lead / (1 - tied).clip(1e-9)).clip(-1, 1)
    # Ties and seats dull the mean lead; the votes that are left must be that much sharper.
    w = model_of(fit).gains * (1 - lead**2) / (1 - tied - abs(lead)).clip(0.2)
    stretch = max(1.0, float(np.quantile(abs(w), _SHARPEST, weights=cast, method="inverted_cdf")))
    crowd["reliability"] = 0.5 + 0.5 * (w / stretch).clip(-1, 1)
    return _factor_for(stretch, model_of(fit).scores), crowd


def replayed_fans(model: Model) -> dict[str, Any]:
    """Return the settings that give each fan their strongest favourite. No world has grudges."""
    order = np.argsort(model.pulls)
    order = order[model.pulls[order] > 0]
    if not len(order):
        return {}
    bias, favourites = np.zeros(len(model.evaluators)), np.zeros(len(model.evaluators), int)
    bias[model.fans[order]] = model.pulls[order]
    favourites[model.fans[order]] = model.favourites[order]
    return {"favourite_bias": bias, "favourites": favourites}
