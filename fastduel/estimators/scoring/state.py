"""The state of the estimator of bs-ts."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastduel.estimators.cells import SparseCells, sparse_cells
from fastduel.estimators.estimates import Estimates, new_estimates
from fastduel.estimators.options import STOPPING_RISK
from fastduel.estimators.scoring.fan_grid import FanGrid, new_fan_grid
from fastduel.estimators.scoring.posterior import Posterior, new_posterior
from fastduel.estimators.scoring.records import PULLS, Records, new_records
from fastduel.kernels.calls import new_handles
from fastduel.kernels.lanes import padded
from fastduel.support.arrays import Flags, Floats, Ints, buffer
from fastduel.support.sizes import Sizes

_USUAL_RISK = 0.1  # for a rule that has no δ, since it never stops


class Scores(NamedTuple):
    estimates: Estimates
    posterior: Posterior
    cells: SparseCells
    records: Records
    grid: FanGrid
    trusted: Flags
    has_trusted: bool
    taste_risk: float  # the chance that the others' shared taste is stronger than is allowed for
    prior_precision: Floats  # of the scores
    prior_force: Floats  # that times their prior mean
    votes: Floats  # in all, as they have faded
    # Each step of a refit works in rows of these, which it names.
    by_pair: Floats
    by_evaluator: Floats
    by_arm: Floats
    by_record: Floats  # [record, sum]
    surplus: Floats  # [evaluator, b]: the sum over their records
    precision: Floats
    covariance: Floats
    alpha: float
    told: Floats  # each evaluator's w; empty where it must be learnt
    fit_biases: Ints  # these two are prepared calls, which make up a refit
    fit_the_rest: Ints


def allocate_scores(sizes: Sizes, options: Mapping[str, Any], is_told: bool) -> Scores:
    arms, pairs, evaluators = padded(sizes.arms), padded(sizes.pairs), padded(sizes.evaluators)
    cells = sparse_cells(sizes)
    records = new_records(sizes, cells)
    trusted = np.isin(np.arange(evaluators), options.get("trusted", ()))
    return Scores(
        estimates=new_estimates(sizes),
        posterior=new_posterior(sizes),
        cells=cells,
        records=records,
        grid=new_fan_grid(sizes),
        trusted=trusted,
        has_trusted=bool(trusted.any()),
        taste_risk=options.get(STOPPING_RISK, _USUAL_RISK) / 2,
        prior_precision=np.eye(sizes.arms, arms),
        prior_force=buffer(arms),
        votes=buffer(1),
        by_pair=buffer((6, pairs)),
        by_evaluator=buffer((2, evaluators)),
        surplus=buffer((evaluators, PULLS)),
        by_arm=buffer((5, arms)),
        by_record=buffer((len(records.beliefs), 2)),
        precision=buffer((sizes.arms, arms)),
        covariance=buffer((sizes.arms, arms)),
        alpha=options["alpha"],
        told=buffer(sizes.evaluators if is_told else 0),
        fit_biases=new_handles(),
        fit_the_rest=new_handles(),
    )


def bytes_of_biases(sizes: Sizes, options: Mapping[str, Any]) -> int:
    """Return an upper bound on the bytes of the records, their cells' links and the grid."""
    cells = min(sizes.evaluators * sizes.pairs, sizes.votes)
    records = min(sizes.evaluators * sizes.arms, 2 * cells)
    return 112 * records + 16 * cells + 512 * min(sizes.evaluators, sizes.votes)
