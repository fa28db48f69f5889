"""Means, errors and quantiles over groups of series."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastduel.analysis.series import REGRETS, Sample, Series, final_values, standard_error
from fastduel.support.arrays import Floats, Ints

QUANTILES = {"q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95}
STOPPING_TIMES = ("stopped_at", "votes_to_stop")


def summary_columns(metrics: Sequence[str]) -> list[str]:
    spread = [f"_{level}" for level in QUANTILES]
    return [
        name + suffix
        for name in metrics
        for suffix in ["", "_se", *spread * (name in (*REGRETS, *STOPPING_TIMES))]
    ]


def _of_stopping(name: str, values: Floats, replicates: Ints) -> dict[str, float | None]:
    """A run that has not stopped is later than any that has, and has no answer to be wrong."""
    if name in STOPPING_TIMES:
        times = np.nan_to_num(values, nan=np.inf)
        found = np.quantile(times, list(QUANTILES.values()), method="inverted_cdf").tolist()
        levels = zip(QUANTILES, found, strict=True)
        return {f"{name}_{level}": time if time < math.inf else None for level, time in levels}
    mean = mean_of(Sample(replicates, values), name)
    return {name: mean.value, f"{name}_se": mean.error} if mean.replicates else {}


def grouped(group: Iterable[Series], names: Sequence[str]) -> dict[tuple[Any, ...], list[Series]]:
    groups: dict[tuple[Any, ...], list[Series]] = {}
    for series in group:
        groups.setdefault(tuple(series.keys[name] for name in names), []).append(series)
    return groups


def by_replicate(values: Floats, replicates: Ints) -> Floats:
    """Points share their random numbers, so only the means of whole replicates are independent."""
    _, place, counts = np.unique(replicates, return_inverse=True, return_counts=True)
    return np.bincount(place, values) / counts


class Mean(NamedTuple):
    value: float  # NaN where some run has none, as one that has not stopped has no stopping time
    error: float | None
    replicates: int


def mean_of(sample: Sample, metric: str) -> Mean:
    """A run that gave no answer gave no wrong one, and is left out."""
    replicates, values = sample
    if metric == "wrong_answer":
        replicates, values = replicates[~np.isnan(values)], values[~np.isnan(values)]
    if not len(values) or np.isnan(values).any():
        return Mean(math.nan, None, len(set(replicates)))
    independent = by_replicate(values, replicates)
    return Mean(float(values.mean()), standard_error(independent), len(independent))


def summarise(
    groups: Sequence[Sequence[Series]], metrics: Sequence[str]
) -> Iterator[dict[str, Any]]:
    """A row for each group."""
    levels = np.array(list(QUANTILES.values()))
    for group, (replicates, values) in zip(groups, final_values(groups, metrics), strict=True):
        independent, horizons = values, {series.settings["horizon"] for series in group}
        if len(group) > 1:
            independent = np.array([by_replicate(row, replicates) for row in values])
        count, runs = independent.shape[1], values.shape[1]
        row = {"round": horizons.pop() if len(horizons) == 1 else None, "replicates": count}
        errors = (
            independent.std(axis=1, ddof=1) / math.sqrt(count)
            if count > 1
            else values[:, 0] * np.nan
        )
        for name, own, mean, error in zip(
            metrics, values, values.mean(axis=1).tolist(), errors.tolist(), strict=True
        ):
            row[name], row[f"{name}_se"] = (None if math.isnan(x) else x for x in (mean, error))
            if name in REGRETS:  # as np.quantile, which takes ten times as long
                found = np.interp(levels * (runs - 1), np.arange(runs), np.sort(own)).tolist()
                row.update(zip((f"{name}_{level}" for level in QUANTILES), found, strict=True))
            elif name in (*STOPPING_TIMES, "wrong_answer"):
                row |= _of_stopping(name, own, replicates)
        yield row
