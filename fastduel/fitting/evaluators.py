"""What can be said of each evaluator, once the arms are fitted."""

from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import rel_entr

from fastduel.fitting.crowd import FLAT, Likelihoods
from fastduel.fitting.design import Design, Estimate
from fastduel.support.arrays import Z_95, Flags

# A spammer's w lies within ±0.25, which is a reliability from 0.375 to 0.625.
_SPAM_BAND, _SURE_OF_BAND, _SURE_OF_SIGN = 0.25, 0.95, 0.99
_ONE_SEAT, _SURE_OF_SEAT = 0.95, 0.3  # the share of their votes, and the least position bias
UNSURE, FIXED, SIGN_IN_DOUBT = "too few votes to tell", "not estimated", "reliable or attacker"


def reliability_columns(
    design: Design, estimate: Estimate, trusted: Flags, is_fixed: bool
) -> dict[str, Any]:
    """Verdicts use a flat prior, so that they rest on the evaluator's own votes alone."""
    weights = estimate.weights
    low, high, verdict = weights, weights, np.full(design.evaluators, FIXED)
    if not is_fixed:
        margins = estimate.margins.clip(-0.9999, 0.9999)
        q = margins[design.place]
        effects = design.design_effects(q * (design.lead - weights[design.evaluator] * q))
        likelihoods = Likelihoods(design, margins, trusted, effects / design.checkable.clip(1e-6))
        own = likelihoods.posterior(FLAT)
        mass = own if estimate.prior is None else likelihoods.posterior(estimate.prior)
        low, high = likelihoods.quantiles(mass, 0.025, 0.975)
        low, high = np.minimum(low, weights), np.maximum(high, weights)
        under, hostile, over = (
            likelihoods.chance_below(own, w) for w in (-_SPAM_BAND, 0, _SPAM_BAND)
        )
        verdicts = {
            "trusted": trusted,
            UNSURE: np.full(design.evaluators, estimate.noisy),
            "spammer": over - under > _SURE_OF_BAND,
            SIGN_IN_DOUBT: estimate.signs.in_doubt[design.evaluator_block]
            & (np.abs(hostile - 0.5) > _SURE_OF_SIGN - 0.5),
            "attacker": hostile > _SURE_OF_SIGN,
            "reliable": 1 - hostile > _SURE_OF_SIGN,
        }
        verdict = np.select(list(verdicts.values()), list(verdicts), UNSURE)
    columns = {"reliability": weights, "low": low, "high": high}
    found = {name: 0.5 + 0.5 * values for name, values in columns.items()}
    return {**found, "verdict": verdict}


def position_columns(design: Design, estimate: Estimate, has_sides: bool) -> dict[str, Any]:
    """The bias is the mean lead of the first side beyond what the arms predict, from −1 to 1."""
    predicted = estimate.weights[design.evaluator] * estimate.unseated[design.place]
    residual, votes = (design.lead - predicted) * design.side, design.counts.clip(1e-6)
    bias = design.evaluator_means(residual)
    # Two extra votes' worth of spread keep a few equal votes from giving an interval of no width.
    spread = (design.by_evaluator(residual**2) - votes * bias**2 + 2) / (votes + 1)
    reach = Z_95 * np.sqrt(spread * design.design_effects(residual) / votes)
    columns = {
        "first_share": 0.5 + 0.5 * design.evaluator_means(design.lead * design.side).clip(-1, 1),
        "position_bias": bias.clip(-1, 1),
        "position_low": (bias - reach).clip(-1, 1),
        "position_high": (bias + reach).clip(-1, 1),
    }
    unknown = (design.counts == 0) | (not has_sides)
    return {name: pa.array(values, mask=unknown) for name, values in columns.items()}


def with_habits(
    verdict: Any, votes: Any, position: dict[str, Any], fans: Flags, minority: Flags
) -> Any:
    """Verdicts that say more than the reliability does."""
    share, low, high = (
        position[name].to_numpy(zero_copy_only=False)
        for name in ("first_share", "position_low", "position_high")
    )
    # A fair coin is so one-sided less often than e^−surprise, which must be rare in the crowd.
    surprise = votes * (rel_entr(share, 0.5) + rel_entr(1 - share, 0.5))
    share = np.where(surprise > np.log(2 * len(votes) / (1 - _SURE_OF_SIGN)), share, 0.5)
    verdicts = {
        "trusted": verdict == "trusted",
        "fan": fans,
        "always picks first": (share >= _ONE_SEAT) & (low > _SURE_OF_SEAT),
        "always picks second": (1 - share >= _ONE_SEAT) & (high < -_SURE_OF_SEAT),
        "dissenter": minority & np.isin(verdict, ("attacker", "spammer", SIGN_IN_DOUBT)),
    }
    return np.select(list(verdicts.values()), list(verdicts), verdict)
