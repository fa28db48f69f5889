"""Splitting series into panels and lines."""

from collections.abc import Sequence
from typing import Any

from fastduel.analysis.series import Series
from fastduel.analysis.statistics import grouped
from fastduel.support.checks import InputError
from fastduel.support.text import for_plot, tick_of

MOST_PANELS = 16
MOST_LINES = 42


def varying_axes(group: Sequence[Series]) -> list[str]:
    axes = [name for name in group[0].keys if name != "policy"]
    return [axis for axis in axes if len({s.keys[axis] for s in group} - {None}) > 1]


def name_of(axes: Sequence[str], place: Sequence[Any]) -> str:
    pairs = zip(axes, place, strict=True)
    return ", ".join(f"{axis} = {tick_of(value)}" for axis, value in pairs if value is not None)


def metric_name(metric: str) -> str:
    return metric.replace("_", " ")


def panels_of(group: Sequence[Series], axes: Sequence[str]) -> dict[str, list[Series]]:
    """By title. A policy that does not take an option stands in each of that option's panels."""
    places = [place for place in grouped(group, axes) if None not in place] or list(
        grouped(group, axes)
    )
    if len(places) > MOST_PANELS:
        raise InputError(
            f"this plot would have {len(places)} panels, and the limit is {MOST_PANELS}; "
            f"narrow {', '.join(axes)} with filter()"
        )
    return {
        for_plot(name_of(axes, place)): [
            series
            for series in group
            if all(
                series.keys[a] in (value, None) or value is None
                for a, value in zip(axes, place, strict=True)
            )
        ]
        for place in places
    }


def labels_of(group: Sequence[Series]) -> list[str]:
    labels = [label for (label,) in grouped(group, ["policy"])]
    if len(labels) > MOST_LINES:
        raise InputError(f"{len(labels)} policies are too many to tell apart; use filter() first")
    return labels
