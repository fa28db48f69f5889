"""Summaries and paired comparisons over groups of series."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from fastduel.analysis.series import REGRETS, Series, final_values, finals_of, standard_error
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
    if not (answered := ~np.isnan(values)).any():
        return {}
    error = standard_error(by_replicate(values[answered], replicates[answered]))
    return {name: float(values[answered].mean()), f"{name}_se": error}


def grouped(group: Iterable[Series], names: Sequence[str]) -> dict[tuple[Any, ...], list[Series]]:
    groups: dict[tuple[Any, ...], list[Series]] = {}
    for series in group:
        groups.setdefault(tuple(series.keys[name] for name in names), []).append(series)
    return groups


def by_replicate(values: Floats, replicates: Ints) -> Floats:
    """Points share their random numbers, so only the means of whole replicates are independent."""
    _, place, counts = np.unique(replicates, return_inverse=True, return_counts=True)
    return np.bincount(place, values) / counts


def mean_and_error(group: Sequence[Series], metric: str) -> tuple[float, float | None]:
    replicates, values = finals_of(group, metric)
    return float(values.mean()), standard_error(by_replicate(values, replicates))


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


def matched(
    ones: Sequence[Series], others: Sequence[Series], axes: Sequence[str]
) -> Iterator[tuple[dict[str, Any], Series, Series]]:
    """Pairs at the same point. An option that only one policy takes matches anything."""
    shared = [a for a in axes if all(series.keys[a] is not None for series in (*ones, *others))]
    partners = grouped(others, shared)
    for place, own in grouped(ones, shared).items():
        for one in own:
            for other in partners.get(place, []):
                keys = {a: other.keys[a] if one.keys[a] is None else one.keys[a] for a in axes}
                yield keys, one, other


def paired_difference(one: Series, other: Series, metric: str, level: float) -> dict[str, Any]:
    """The mean of one − other over their common replicates, with Student's interval."""
    from scipy.special import stdtrit

    (own, a), (theirs, b) = (finals_of([series], metric) for series in (one, other))
    _, in_a, in_b = np.intersect1d(own, theirs, return_indices=True)
    differences = a[in_a] - b[in_b]
    differences = differences[~np.isnan(differences)]
    row: dict[str, Any] = {"replicates": len(differences)}
    if len(differences):
        mean, error = float(differences.mean()), standard_error(differences)
        row |= {"difference": mean, "se": error, "share_lower": float(np.mean(differences < 0))}
        if error is not None:
            reach = error * float(stdtrit(len(differences) - 1, (1 + level) / 2))
            row |= {"low": mean - reach, "high": mean + reach}
    return row
