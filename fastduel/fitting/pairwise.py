"""The paper's estimator on a whole log: its descent, run until nothing moves."""

import numpy as np

from fastduel.estimators.formulas import converge, estimator_of_cells
from fastduel.fitting.design import Cells, Design, cells_of
from fastduel.fitting.estimate import Estimate, Evidence
from fastduel.fitting.likelihoods import Likelihoods, tempering_for_grid
from fastduel.fitting.screening import Screening, Voters
from fastduel.fitting.signs import weigh_signs
from fastduel.fitting.tastes import no_tastes
from fastduel.fitting.uncertainty import Uncertainty, cluster_noise
from fastduel.support.arrays import Floats
from fastduel.support.sizes import Sizes

_LARGEST_MARGIN = 0.9999  # a margin of 1 would make one contrary vote impossible


def _descend(
    design: Design, cells: Cells, fixed: Floats | None, weighting: str, iterations: int
) -> tuple[Floats, Floats, bool]:
    """Return each pair's margin q, each evaluator's w, and whether the descent converged."""
    places = design.high * (design.high - 1) // 2 + design.low
    votes, leads = cells.members @ design.weight, cells.members @ (design.weight * design.lead)
    estimator = estimator_of_cells(
        Sizes(design.arms, design.evaluators, len(votes)),
        (cells.owner, places[cells.subject], votes, leads),
        np.ones(design.evaluators) if fixed is None else fixed,
        clip=True,
        weighting=weighting,
    )
    converged = converge(estimator, iterations, learn=fixed is None)
    found = estimator.estimates
    return found.margin[places], found.weight[: design.evaluators].copy(), converged


def _is_noisy(design: Design, fitted: Floats) -> bool:
    """Compare it with a fit to noise, which cuts the squared error by (√evaluators + √pairs)²."""
    chance_level = (np.count_nonzero(design.counts) ** 0.5 + len(design.low) ** 0.5) ** 2
    return bool((design.weight * fitted) @ (2 * design.lead - fitted) < 2 * chance_level)


def _noises(design: Design, margins: Floats, w: Floats, share: Floats) -> list[Floats]:
    """Return the covariances of each arm's Σ q, where a pair's q is Σ share·lead over its votes."""
    # Shrunk by two votes, so that a pair with a single vote does not look certain.
    mean = w * (margins * design.by_pair() / (design.by_pair() + 2))[design.pair]
    found = [design.dispersion(mean) * design.laplacian(design.by_pair(share**2 * (1 - mean**2)))]
    if design.cluster is not None:
        influence = design.weight * share * (design.lead - w * margins[design.pair])
        found.append(cluster_noise(design.cluster, influence, design.pair, design.incidence))
    return found


def fit_pairwise(
    design: Design,
    fixed: Floats | None,
    voters: Voters,
    first: Screening,
    weighting: str,
    iterations: int,
) -> Estimate:
    """Score each arm by its mean p̂ over the opponents that it has met."""
    design, cells = first.favourites.set_aside(design), cells_of(design.evaluator, design.pair)
    margins, weights, converged = _descend(design, cells, fixed, weighting, iterations)
    evidence, meaning = None, "The reliabilities are fixed."
    if fixed is None:
        q = margins.clip(-_LARGEST_MARGIN, _LARGEST_MARGIN)
        tempering = tempering_for_grid(first.design, q[design.pair])
        likelihoods = Likelihoods(first.design, design.pair, q, tempering)
        signs = weigh_signs(design, likelihoods, weights, voters.honesty, first.tastes.dissenters)
        evidence = Evidence(first.design, q[design.pair], None, 1.0, signs)
        margins *= signs.sign[design.arm_block[design.low]]
        weights *= signs.sign[design.evaluator_block]
        meaning = (
            "The descent starts from reliabilities of 1 and clips to [0, 1], which sets the scale."
        )

    w = share = weights[design.evaluator]
    if weighting == "equal":
        share = w / (cells.members.T @ (cells.members @ design.weight))
    power = design.by_pair(share * w)
    known = power > 1e-12
    noises = _noises(design, margins, w, share / np.where(known, power, np.inf)[design.pair])
    met = design.by_arm(known * 1.0, 1.0)
    per_score = 0.5 / met.clip(1)
    preferences = np.where(np.eye(design.arms), 0.5, np.nan)
    preferences[design.low[known], design.high[known]] = 0.5 + margins[known] / 2
    preferences[design.high[known], design.low[known]] = 0.5 - margins[known] / 2
    return Estimate(
        scores=0.5 + design.by_arm(margins * known) * per_score,
        uncertainty=Uncertainty(
            [one * np.outer(per_score, per_score) + np.diag(met == 0) for one in noises]
        ),
        converged=converged,
        meaning=f"A score is the mean chance of beating the arms that it met. {meaning}",
        design=design,
        margins=margins[design.pair],
        unseated=margins[design.pair],
        weights=weights,
        row_weights=w,
        gains=weights,
        favourites=first.favourites,
        tastes=no_tastes(design),
        evidence=evidence,
        preferences=preferences,
        is_noisy=fixed is None and _is_noisy(design, w * margins[design.pair]),
    )
