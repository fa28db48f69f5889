"""Marks at the rounds in which a problem changes."""

import math
from collections.abc import Mapping
from typing import Any

from fastduel.analysis.statistics import Group
from fastduel.display.looks import Look

_MOST_LINES = 12  # more would hide the curves, so they shrink to ticks along the top
_LINE: Look = {"color": "0.35", "linestyle": ":", "linewidth": 1}
_TICK: Look = {"color": "0.35", "linestyle": "none", "marker": "|", "markeredgewidth": 0.6}


def _changes(problem: Mapping[str, Any]) -> set[int]:
    """Return the rounds of change in a stored problem, which needs none of a user's code."""
    found = {problem["change_at"]} if problem.get("change_at") else set()
    if problem.get("kind") == "instances":
        found = found.union(*map(_changes, problem["items"]))
    if problem.get("kind") == "phases":
        end = math.inf
        for start, item in zip(problem["starts"][::-1], problem["items"][::-1], strict=True):
            found.add(start)
            if "kind" in item:  # a whole problem, whose own changes hold until the next one starts
                found |= {t for t in _changes(item) if start < t < end}
                end = start
    return found


def changes_in(group: Group) -> list[int]:
    """Return the rounds after the first, and up to the horizon, in which a new phase starts."""
    runs = {(id(one.settings["problem"]), one.settings["horizon"]): one.settings for one in group}
    return sorted(
        {t for run in runs.values() for t in _changes(run["problem"]) if 1 < t <= run["horizon"]}
    )


def mark_changes(panels: list[Any], rounds: list[list[int]]) -> Look | None:
    """Mark each panel's rounds, and return the marks' look if there are any."""
    most = max(map(len, rounds))
    for panel, own in zip(panels, rounds, strict=True):
        if most > _MOST_LINES:
            along_top = panel.get_xaxis_transform()
            panel.plot(own, [0.985] * len(own), transform=along_top, scaley=False, **_TICK)
        else:
            for start in own:
                panel.axvline(start, zorder=1, **_LINE)
    if not most:
        return None
    return _TICK if most > _MOST_LINES else _LINE
