"""What further votes would be like, as far as a log shows."""

from typing import NamedTuple

import numpy as np

from fastduel.fitting.estimate import Estimate
from fastduel.support.arrays import Flags


class Outlook(NamedTuple):
    worth: float  # the information in one more vote, where a perfect one has 1
    trusted: Flags  # by evaluator; if any are, only their votes are meant
    may_be_reversed: bool
    has_tastes: bool
    cluster: str | None  # the column whose groups share their errors


def outlook_of(estimate: Estimate, trusted: Flags, cluster: str | None) -> Outlook:
    """Find a vote's worth: the target's mean w², over the share of variance that ties leave."""
    design, w, evidence = estimate.design, estimate.row_weights, estimate.evidence
    dispersion = design.scaled(w**2).dispersion(w * estimate.margins)
    return Outlook(
        worth=float(design.weight @ w**2 / (design.weight.sum() + 1e-300) / dispersion),
        trusted=trusted if evidence else np.zeros_like(trusted),
        may_be_reversed=bool(evidence and evidence.signs.in_doubt.any()),
        has_tastes=estimate.tastes.variance > 0,
        cluster=cluster,
    )
