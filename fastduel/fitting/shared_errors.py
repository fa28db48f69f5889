"""How much error the votes in a cell share.

Independent errors have products that average zero. If each cell adds an offset of variance σ² to
its votes' log-odds, two of them have E[r₁·r₂] = σ²·I₁·I₂, where r is a vote's slope and I its
information. Tastes, seats, prompts, reliabilities and misfit differ only in what a cell is.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc

from fastduel.fitting.design import Cells, cells_of
from fastduel.support.arrays import Floats

# The test is tuned to this variance, so that one huge cell does not drown all the others.
_TYPICAL_VARIANCE = 0.02


class SharedError(NamedTuple):
    variance: float  # σ²
    p_value: float  # of so large a variance, if the votes were independent
    standard_error: float  # of the variance, in that case


NOTHING_SHARED = SharedError(0.0, 1.0, np.inf)


def _merged(
    cells: Cells, cluster: Any, slopes: Floats, information: Floats
) -> tuple[Cells, Floats, Floats]:
    """Merge the rows of each cell that are in one cluster."""
    entries = cells.signed.tocoo()
    units = cells_of(entries.row, cluster[entries.col])
    return (
        cells_of(units.owner, np.zeros_like(units.owner)),
        units.members @ (entries.data * slopes[entries.col]),
        units.members @ information[entries.col],
    )


def shared_error(
    cells: Cells,
    weight: Floats,
    cluster: Any,
    slope: Floats,
    information: Floats,
    leverage: Any = 0.0,
    inflation: Any = 1.0,
    visible: Any = 1.0,
    baseline: Any = 0.0,
) -> SharedError:
    """Estimate σ² from the products of slopes within each cell, and across any clusters.

    `leverage` is the share of a cell's error that the fit has absorbed, and `inflation` multiplies
    its variance for reasons that are already known. `visible` is how much of σ² a cell's products
    show, and `baseline` is what they would sum to without it.
    """
    if cluster is not None:
        cells, slope, information = _merged(cells, cluster, weight * slope, weight * information)
        weight = np.ones(len(slope))
    copies = np.maximum(weight, 1)  # a row of weight below 1 is a single, fainter vote
    slope, information = slope * (weight / copies), information * (weight / copies)
    squares, precision = cells.members @ (copies * slope**2), cells.members @ (copies * information)
    signal = precision**2 - cells.members @ (copies * information**2)
    noise = squares**2 - cells.members @ (copies * (slope**2) ** 2)
    products = (cells.signed @ (copies * slope)) ** 2 / inflation - squares - baseline
    products += leverage * squares * signal / (precision**2 + 1e-300)
    free = np.broadcast_to(visible * np.maximum(1 - leverage, 0), signal.shape)
    usable = (signal > 1e-9 * precision**2) & (noise > 1e-12) & (free > 1e-3)
    if not usable.any():
        return NOTHING_SHARED
    products, precision = products[usable], precision[usable]
    signal, noise = (free * signal)[usable], 2 * (free * noise)[usable]

    emphasis = (1 + _TYPICAL_VARIANCE * precision) ** -2
    spreads = emphasis * np.sqrt(noise)
    spread = np.sqrt(spreads @ spreads)
    # Satterthwaite's approximation: the sum is skewed like a χ² with these degrees of freedom.
    degrees = 1 / np.sum((spreads / spread) ** 3) ** 2
    statistic = degrees + np.sqrt(2 * degrees) * (emphasis @ products) / spread
    standard_error = spread / (emphasis @ signal)
    for _ in range(4):
        variance = max(0.0, (emphasis @ products) / (emphasis @ signal))
        emphasis = (1 + max(variance, _TYPICAL_VARIANCE) * precision) ** -2
    return SharedError(variance, float(chdtrc(degrees, max(statistic, 0))), standard_error)


def share_of_subject(cells: Cells, precision: Floats) -> Floats:
    """Return each cell's share of the precision on its subject, which is roughly its leverage."""
    return precision / (np.bincount(cells.subject, precision)[cells.subject] + 1e-300)
