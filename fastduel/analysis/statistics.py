"""Means, errors and quantiles over groups of series."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastduel.analysis.series import REGRETS, Sample, Series, final_values, standard_error
from fastduel.support.arrays import Floats, Ints

Group = Sequence[Series]
AVERAGE = REGRETS[0]
QUANTILES = {"q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95}
QUARTILES = (0.25, 0.5, 0.75)
STOPPING_TIMES = ("stopped_at", "votes_to_stop")


def summary_columns(metrics: Sequence[str]) -> list[str]:
    columns = []
    for name in metrics:
        columns += [name, f"{name}_se"]
        if name in (*REGRETS, *STOPPING_TIMES):
            columns += [f"{name}_{level}" for level in QUANTILES]
    return columns


def stopping_quantiles(times: Floats, levels: Any) -> Any:
    """Return quantiles of stopping times, where a run that has not stopped counts as infinite."""
    return np.quantile(np.nan_to_num(times, nan=np.inf), levels, method="inverted_cdf").tolist()


def quantiles_of(values: Floats, metric: str, levels: Sequence[float]) -> list[float]:
    """Return quantiles of the runs. Those with no value count as they do in the summary."""
    if metric in STOPPING_TIMES:
        return stopping_quantiles(values, levels)
    if metric == "wrong_answer":
        values = values[~np.isnan(values)]
    return np.quantile(values, levels).tolist() if len(values) else [math.nan] * len(levels)


def nan_as_none(value: float | None) -> float | None:
    return None if value is None or math.isnan(value) else value


def grouped(group: Iterable[Series], names: Sequence[str]) -> dict[tuple[Any, ...], list[Series]]:
    groups: dict[tuple[Any, ...], list[Series]] = {}
    for series in group:
        groups.setdefault(tuple(series.keys[name] for name in names), []).append(series)
    return groups


def by_replicate(values: Floats, replicates: Ints) -> Floats:
    """Average within each replicate. Points share random numbers, so only these are independent."""
    _, place, counts = np.unique(replicates, return_inverse=True, return_counts=True)
    return np.bincount(place, values) / counts


class Mean(NamedTuple):
    value: float  # NaN where some run has none, as one that has not stopped has no stopping time
    error: float | None
    replicates: int


def mean_of(sample: Sample, metric: str) -> Mean:
    """Return the mean and its standard error. `wrong_answer` counts only runs that answered."""
    replicates, values = sample
    if metric == "wrong_answer":
        replicates, values = replicates[~np.isnan(values)], values[~np.isnan(values)]
    if not len(values) or np.isnan(values).any():
        return Mean(math.nan, None, len(set(replicates)))
    independent = by_replicate(values, replicates)
    return Mean(float(values.mean()), standard_error(independent), len(independent))


def summarise(groups: Sequence[Group], metrics: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Yield a row for each group, with the `summary_columns` of these metrics."""
    levels = np.array(list(QUANTILES.values()))
    for group, (replicates, values) in zip(groups, final_values(groups, metrics), strict=True):
        independent, horizons = values, {series.settings["horizon"] for series in group}
        if len(group) > 1:
            independent = np.array([by_replicate(row, replicates) for row in values])
        count, runs = independent.shape[1], values.shape[1]
        row = {"round": horizons.pop() if len(horizons) == 1 else None, "replicates": count}
        errors = np.full(len(metrics), np.nan)
        if count > 1:
            errors = independent.std(axis=1, ddof=1) / math.sqrt(count)
        means = values.mean(axis=1).tolist()
        for name, own, mean, error in zip(metrics, values, means, errors.tolist(), strict=True):
            found = [mean, error]
            if name in REGRETS:  # as np.quantile, which takes ten times as long
                found += np.interp(levels * (runs - 1), np.arange(runs), np.sort(own)).tolist()
            elif name in STOPPING_TIMES:
                found += [t if t < math.inf else None for t in stopping_quantiles(own, levels)]
            elif name == "wrong_answer":
                found = list(mean_of(Sample(replicates, own), name)[:2])
            row.update(zip(summary_columns([name]), map(nan_as_none, found), strict=True))
        yield row
