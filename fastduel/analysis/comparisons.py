"""Paired tests between series, with Holm's correction."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fastduel.analysis.dataset import Dataset
from fastduel.analysis.selection import Place, as_list, is_option, selected, values_of
from fastduel.analysis.series import Sample, Series, samples_of, standard_error, student
from fastduel.analysis.statistics import (
    QUARTILES,
    STOPPING_TIMES,
    Group,
    Mean,
    grouped,
    mean_of,
    quantiles_of,
)
from fastduel.support.checks import InputError, flag, one_of, shown
from fastduel.support.option_text import parse_options

_COLUMNS = ["difference", "se", "low", "high", "share_lower", "p_value", "p_adjusted"]
_HIGHER_IS_BETTER = re.compile(r"recommended_is_best|stopped|top_\d+_recall")


class Question(NamedTuple):
    metric: str
    level: float  # the confidence of the interval
    at: int | None  # a checkpoint, in place of the horizon


def paired_test(one: Sample, other: Sample, level: float) -> dict[str, Any]:
    """Return Student's two-sided test and interval for one − other, on their common replicates."""
    from scipy.special import stdtr

    _, in_one, in_other = np.intersect1d(one.replicates, other.replicates, return_indices=True)
    differences = one.values[in_one] - other.values[in_other]
    differences = differences[~np.isnan(differences)]
    count = len(differences)
    row: dict[str, Any] = {"replicates": count, "p_value": None}
    if count:
        mean, error = float(differences.mean()), standard_error(differences)
        row |= {"difference": mean, "se": error, "share_lower": float(np.mean(differences < 0))}
        if error is not None:
            reach = error * student(count, level)
            p = 1 if mean == 0 else 0  # where every replicate has the same difference
            if error:
                p = 2 * stdtr(count - 1, -abs(mean) / error)
            row |= {"low": mean - reach, "high": mean + reach, "p_value": float(p)}
    return row


def sign_test(one: Sample, best: Sample, sign: int) -> dict[str, Any]:
    """Return the two-sided sign test on common replicates, or p = 1 if `one` wins more of them."""
    from scipy.special import bdtr

    _, in_one, in_best = np.intersect1d(one.replicates, best.replicates, return_indices=True)
    own, theirs = sign * one.values[in_one], sign * best.values[in_best]
    wins, losses = int((own < theirs).sum()), int((own > theirs).sum())
    return {"p_value": min(1, 2 * float(bdtr(wins, wins + losses, 0.5))) if losses else 1}


def correct_by_holm(tests: Sequence[dict[str, Any]]) -> None:
    """Add Holm's `p_adjusted` to each test.

    The i-th smallest of m p-values becomes the max over j ≤ i of min(1, (m − j + 1)·p[j]).
    """
    made = sorted((t for t in tests if t["p_value"] is not None), key=lambda t: t["p_value"])
    largest = 0.0
    for place, test in enumerate(made):
        test["p_adjusted"] = largest = max(largest, min(1, (len(made) - place) * test["p_value"]))


def _matched(ones: Group, others: Group, axes: Sequence[str]) -> Iterator[tuple[Series, Series]]:
    """Pair the series at each point. An option that only one policy takes matches anything."""
    shared = [a for a in axes if all(series.keys[a] is not None for series in (*ones, *others))]
    partners = grouped(others, shared)
    for place, own in grouped(ones, shared).items():
        for one in own:
            for other in partners.get(place, []):
                values = ((one.keys[axis], other.keys[axis]) for axis in axes)
                if all(a is None or b is None or a == b for a, b in values):
                    yield one, other


def _read_side(data: Dataset, side: Any) -> Place:
    """Read one side of a comparison: a label, "label:option=value", or a dict of axes."""
    if isinstance(side, Mapping):
        return dict(side)
    text, labels = getattr(side, "label", side), values_of(data.planned, "policy")
    if isinstance(text, str) and text not in labels:
        for label in sorted(labels, key=len, reverse=True):
            if text.startswith((f"{label}:", f"{label},")) and len(data.keys) > 1:
                return {"policy": label, **parse_options(f":{text[len(label) + 1 :]}")[1]}
    return {"policy": text}


def _series_at(data: Dataset, place: Place) -> list[Series]:
    found = selected(data.planned, place)
    found = [series for series in found if all(series.keys[axis] is not None for axis in place)]
    if not found:
        raise InputError(f"no series has {shown(place)}; that option may not be this policy's")
    return [series for series in found if series.chunks]


def _table(
    data: Dataset, pairs: list[tuple[Series, Series]], keys: list[str], question: Question
) -> pa.Table:
    """Test each pair. Its row has the second series' keys, or the first's where those are null."""
    metric, level, at = question
    samples = samples_of(list(dict.fromkeys(s for pair in pairs for s in pair)), metric, at)
    rows = [
        {key: one.keys[key] if other.keys[key] is None else other.keys[key] for key in keys}
        | paired_test(samples[one], samples[other], level)
        for one, other in pairs
    ]
    correct_by_holm(rows)
    return data.table(rows, keys, ["replicates"], _COLUMNS)


def compare(data: Dataset, one: Any, other: Any, question: Question) -> pa.Table:
    first, second = _read_side(data, one), _read_side(data, other)
    for place, partner in ((first, second), (second, first)):
        if "policy" in partner:
            place.setdefault("policy", partner["policy"])
    sides = _series_at(data, first), _series_at(data, second)
    keys = [key for key in data.keys.names if not (key in first and key in second)]
    # These are the options that one side holds fixed, so the sides need not agree on them.
    held = [key for key in keys if (key in first or key in second) and is_option(data.planned, key)]
    pairs = list(_matched(*sides, [key for key in keys if key not in held]))
    found = _table(data, pairs, keys, question).drop_columns("p_adjusted")
    for key in set(held) & set(second):  # show the side on which it varies
        own = [b.keys[key] if a.keys[key] is None else a.keys[key] for a, b in pairs]
        found = found.set_column(keys.index(key), data.keys.field(key), [own])
    return found


def compare_all(data: Dataset, reference: Any, question: Question) -> pa.Table:
    place = _read_side(data, reference)
    if "policy" not in place:
        raise InputError(f"{shown(reference)} names no policy; add one, as in {{'policy': 'dts'}}")
    own = _series_at(data, place)
    axes = [a for a in data.keys.names[1:] if not (a in place and is_option(data.planned, a))]
    taken = set(own)
    rivals = grouped((series for series in data.series if series not in taken), ["policy"])
    if not rivals:
        raise InputError(f"there is nothing to compare {shown(reference)} with; run another policy")
    order = {series: number for number, series in enumerate(own)}
    pairs = [pair for others in rivals.values() for pair in _matched(own, others, axes)]
    pairs.sort(key=lambda pair: order[pair[0]])
    return _table(data, pairs, [*data.keys.names[1:], "policy"], question)


def signs_of(metrics: Sequence[str], higher_is_better: Any) -> dict[str, int]:
    """Return 1 or −1 for each metric: what to multiply it by, so that less is better."""
    higher = {metric for metric in metrics if _HIGHER_IS_BETTER.fullmatch(metric)}
    if isinstance(higher_is_better, list | tuple | str):
        named = as_list(higher_is_better)
        higher |= {one_of("metric for higher_is_better:", name, metrics) for name in named}
    elif higher_is_better is not None:
        if len(metrics) > 1:
            raise InputError(
                f"higher_is_better={shown(higher_is_better)} would hold for all the metrics; name "
                f"those that you mean, as in higher_is_better=[{metrics[-1]!r}]"
            )
        higher = set(metrics) if flag("higher_is_better", higher_is_better) else set()
    return {metric: -1 if metric in higher else 1 for metric in metrics}


class Standing(NamedTuple):
    mean: Mean
    is_best: bool
    test: dict[str, Any]  # the paired test against the best; empty for the best, or with no mean


def standings(samples: Sequence[Sample], metric: str, sign: int, level: float) -> list[Standing]:
    """Test each sample against the one with the best mean, and correct over these tests."""
    means = [mean_of(sample, metric) for sample in samples]
    rated = [place for place, mean in enumerate(means) if not math.isnan(mean.value)]
    best = min(rated, key=lambda place: sign * means[place].value, default=0)
    tests = {p: paired_test(samples[p], samples[best], level) for p in rated if p != best}
    correct_by_holm(list(tests.values()))
    return [
        Standing(mean, mean.value == means[best].value, tests.get(place, {}))
        for place, mean in enumerate(means)
    ]


class MedianStanding(NamedTuple):
    quartiles: list[float]  # the lower one, the median and the upper one
    is_best: bool
    test: dict[str, Any]


def median_standings(samples: Sequence[Sample], metric: str, sign: int) -> list[MedianStanding]:
    """Test each sample against the one with the best median, and correct over these tests."""
    quartiles = [quantiles_of(sample.values, metric, QUARTILES) for sample in samples]
    if metric in STOPPING_TIMES:  # a run that has not stopped takes longer than any that has
        samples = [Sample(own, np.nan_to_num(times, nan=math.inf)) for own, times in samples]
    medians = [own[1] for own in quartiles]
    rated = [place for place, median in enumerate(medians) if math.isfinite(median)]
    best = min(rated, key=lambda place: sign * medians[place], default=0)
    tests = {p: sign_test(samples[p], samples[best], sign) for p in rated if p != best}
    correct_by_holm(list(tests.values()))
    return [
        MedianStanding(own, place in rated and own[1] == medians[best], tests.get(place, {}))
        for place, own in enumerate(quartiles)
    ]
