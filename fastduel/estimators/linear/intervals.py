"""What the posterior of bs-lin says of the arms that are showing."""

import numpy as np

from fastduel.estimators.estimates import Estimates
from fastduel.estimators.scoring.posterior import batches_of_draws
from fastduel.kernels.gaussian import normal_cdf
from fastduel.support.arrays import Floats


class UtilityDraws:
    """It copies what it needs, so that its slow call can run while an agent goes on."""

    def __init__(self, estimates: Estimates, sign_evidence: float) -> None:
        self._means = estimates.context.utilities[: estimates.arms].copy()
        self._whitened = estimates.context.whitened[:, : estimates.arms].copy()
        self._sign_risk = normal_cdf(-sign_evidence)

    def __call__(self) -> dict[str, Floats]:
        """Return each arm's 95% interval of its mean chance to win, and its chance to be best."""
        rng = np.random.default_rng(0)  # not the agent's stream: looking changes nothing
        (dimension, arms), scores, utilities = self._whitened.shape, [], []
        means, whitened = self._means - self._means[0], self._whitened - self._whitened[:, :1]
        for count in batches_of_draws(arms):
            drawn = means + rng.normal(size=(count, dimension)) @ whitened
            drawn[rng.random(count) < self._sign_risk] *= -1
            margins = np.tanh((drawn[:, :, None] - drawn[:, None, :]) / 2)
            scores.append(0.5 + 0.5 * margins.sum(axis=2) / (arms - 1))
            utilities.append(drawn)
        low, high = np.quantile(np.concatenate(scores), [0.025, 0.975], axis=0)
        drawn = np.concatenate(utilities)
        # Arms with equal features share their chance.
        is_best = np.isclose(drawn, drawn.max(axis=1, keepdims=True), rtol=1e-12, atol=0)
        chance_best = (is_best / is_best.sum(axis=1, keepdims=True)).mean(axis=0)
        return {"low": low, "high": high, "chance_best": chance_best}
