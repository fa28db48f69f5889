"""The paper's estimator on a whole log: its descent, run until nothing moves."""

import numpy as np

from fastduel.estimators.formulas import converge, estimator_of_cells
from fastduel.fitting.design import Design, Estimate
from fastduel.fitting.signs import weigh_signs
from fastduel.support.arrays import Flags, Floats
from fastduel.support.sizes import Sizes


def fit_pairwise(
    design: Design, fixed: Floats | None, trusted: Flags, weighting: str, iterations: int
) -> Estimate:
    """A score is the mean p̂ over the opponents that an arm has met."""
    cells = design.cells
    places = design.high * (design.high - 1) // 2 + design.low
    estimator = estimator_of_cells(
        Sizes(design.arms, design.evaluators, len(cells.pair)),
        (cells.evaluator, places[cells.pair], cells.votes, cells.lead),
        np.ones(design.evaluators) if fixed is None else fixed,
        clip=True,
        weighting=weighting,
    )
    converged = converge(estimator, iterations, learn=fixed is None)
    margins = estimator.estimates.margin[places]
    weights = estimator.estimates.weight[: design.evaluators].copy()
    signs, noisy = None, False
    if fixed is None:
        signs = weigh_signs(design, margins, weights, trusted)
        margins *= signs.sign[design.arm_block[design.low]]
        weights *= signs.sign[design.evaluator_block]
        # A rank-one fit to pure noise cuts the squared error by about (√evaluators + √pairs)².
        fitted = weights[design.evaluator] * margins[design.pair]
        chance_level = (np.count_nonzero(design.counts) ** 0.5 + len(margins) ** 0.5) ** 2
        noisy = bool((design.weight * fitted) @ (2 * design.lead - fitted) < 2 * chance_level)

    # A pair's q is a weighted sum of its votes, which gives each vote's influence on the scores.
    w = weights[design.evaluator]
    share = w if weighting == "counts" else w / cells.votes[cells.of_vote]
    power = design.by_pair(share * w)
    known = power > 1e-12
    share = share / np.where(known, power, np.inf)[design.pair]
    met = design.by_arm(known * 1.0, 1.0)
    # Shrunk by two votes, so that a pair with a single vote does not look certain.
    mean = w * (margins * design.by_pair() / (design.by_pair() + 2))[design.pair]
    noises = [design.laplacian(design.by_pair(share**2 * (1 - mean**2))) * design.dispersion]
    per_score = 0.5 / met.clip(1)
    if design.clusters:
        residual = design.lead - w * margins[design.pair]
        noises.append(design.cluster_covariance(share * residual, design.incidence))
    preferences = np.where(np.eye(design.arms), 0.5, np.nan)
    preferences[design.low[known], design.high[known]] = 0.5 + margins[known] / 2
    preferences[design.high[known], design.low[known]] = 0.5 - margins[known] / 2
    scale = "The descent starts from reliabilities of 1 and clips to [0, 1], which fixes the scale"
    return Estimate(
        scores=0.5 + design.by_arm(margins * known) * per_score,
        covariances=[one * np.outer(per_score, per_score) + np.diag(met == 0) for one in noises],
        margins=margins,
        unseated=margins,
        weights=weights,
        preferences=preferences,
        converged=converged,
        signs=signs,
        noisy=noisy,
        scale="A score is the mean chance of beating the arms that it met. "
        + ("The reliabilities are fixed." if fixed is not None else f"{scale}."),
    )
