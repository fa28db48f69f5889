"""What a line and its band show: a mean with its interval or deviation, or quantiles."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastduel.analysis.series import Sample, Series, mean_curve, pieces, student
from fastduel.analysis.statistics import QUARTILES, mean_of, quantiles_of
from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError, number, one_of, shown
from fastduel.support.memory import check_memory


def around(centre: Any, reach: Any) -> Floats:
    """Return a band's lower edge, its line and its upper edge."""
    return np.array([centre - reach, centre, centre + reach])


class Band(NamedTuple):
    """Its methods give the lower edge, the line and the upper edge, in that order."""

    is_deviation: bool = False
    levels: tuple[float, ...] = ()  # the three quantiles, if the line is a median

    def heading(self, shapes: str = "bands", where: str = "") -> str:
        if self.levels:
            low, _, high = (f"{100 * level:.10g}%" for level in self.levels)
            return f"Medians{where} with {shapes} from the {low} to the {high} quantile"
        if self.is_deviation:
            return f"Means{where} with {shapes} of ± one standard deviation"
        return f"Means{where} with 95% confidence {shapes}"

    def label(self, metric: str) -> str:
        """Return the label of a scale, which says so if the line is no mean."""
        return f"median {metric}" if self.levels else metric

    def of(self, sample: Sample, metric: str) -> Floats:
        if self.levels:
            return _finite(quantiles_of(sample.values, metric, self.levels))
        mean = mean_of(sample, metric)
        if self.is_deviation and mean.error is not None:
            return around(mean.value, np.nanstd(sample.values, ddof=1))
        return around(mean.value, student(mean.replicates) * (mean.error or 0))

    def over_time(self, series: Series, metric: str) -> Floats:
        if not self.levels:
            curve = mean_curve(series, metric)
            return around(curve.mean, curve.deviation if self.is_deviation else curve.reach)
        cure = "quantiles need all of a series' runs at once, so use band='sd'"
        check_memory(2 * 8 * series.done * len(series.rounds), cure)
        grid = np.concatenate([piece.grids[metric] for piece in pieces([series], [metric])])
        return _finite([quantiles_of(values, metric, self.levels) for values in grid.T]).T


def _finite(quantiles: Sequence[Any]) -> Floats:
    """Leave out a stopping time that lies beyond the horizon."""
    return np.where(np.isinf(quantiles), math.nan, quantiles)


CONFIDENCE = Band()
_NAMED = {"confidence": CONFIDENCE, "sd": Band(True), "quartiles": Band(levels=QUARTILES)}


def as_band(given: Any) -> Band:
    if isinstance(given, str):
        return _NAMED[one_of("band", given, _NAMED)]
    if isinstance(given, Sequence | np.ndarray) and len(given) == 2:
        low, high = (number("a quantile of band", level, 0, 1) for level in given)
        if low < 0.5 < high:
            return Band(levels=(low, 0.5, high))
    raise InputError(
        f"band must be {', '.join(_NAMED)}, or a quantile on each side of the median such as "
        f"(0.05, 0.95), not {shown(given)}"
    )
