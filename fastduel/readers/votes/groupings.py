"""Reads the unused columns, such as the prompt or the date, that may sort the votes into groups."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from fastduel.readers.votes import spelling
from fastduel.readers.votes.table import BLANK, Codes, Column, Table, as_text
from fastduel.readers.votes.times import Clock, clock_of

FEW_VALUES = 20
_PERIODS = 500
_PROMPT_WORDS = {"prompt", "question", "context", "scene", "task", "query", "document", "topic"}
_KIND_WORDS = {"type", "kind", "mode", "source", "status", "error"}  # as in `vote_type`
# Such a column may give the outcome away, so its rows would agree without sharing any error.
_OUTCOME_WORDS = spelling.WIN_WORDS | spelling.LOSER_WORDS | spelling.OUTCOME_WORDS
_OUTCOME_WORDS |= {"score", "scores", "rating", "elo", "goals", "points", "rank", "margin"}


class Grouping(NamedTuple):
    """Each row's group by one column: its value, or its period if `is_time`."""

    name: str
    codes: Codes  # BLANK where the cell is; periods are numbered from the earliest
    labels: list[str]  # each group's text, or a period's first; none if there are many values
    is_time: bool = False


def _may_group(sample: Column, arms: Collection[str]) -> bool:
    """Judge a column by its name and its first rows, which saves reading all of it."""
    words, values = set(spelling.words(sample.name)), set(sample.texts) - {""}
    if words & _PROMPT_WORDS:
        return True
    if (words & _OUTCOME_WORDS and not words & _KIND_WORDS) or (values and values <= set(arms)):
        return False
    return len(sample.texts) < len(sample.codes)


def _by_value(column: Column) -> Grouping:
    codes = column.numbered()
    return Grouping(column.name, codes, column.texts if len(column.texts) <= FEW_VALUES else [])


def _by_period(name: str, cells: Any, codes: Any, clock: Clock) -> Grouping:
    """Cut the times `cells[codes]` into periods that have about as many rows each."""
    keys, is_time = clock(cells) if isinstance(cells, list) else (cells, np.isfinite(cells))
    timed = codes[is_time[codes]]
    starts = timed[:: 1 + len(timed) // (20 * _PERIODS)]
    starts = starts[np.argsort(keys[starts])][:: 1 + len(starts) // _PERIODS]
    edges, places = np.unique(keys[starts], return_index=True)
    periods = np.where(is_time, np.searchsorted(edges[1:], keys, side="right"), BLANK)
    labels = [as_text(cells[code]) for code in starts[places]]
    return Grouping(name, periods.astype(np.int32)[codes], labels, True)


def read_groupings(
    table: Table, samples: dict[int, Column], arms: Collection[str]
) -> list[Grouping]:
    """Group the table's rows by each such column. A date that repeats groups them in both ways."""
    clocks = {at: clock for at, sample in samples.items() if (clock := clock_of(sample))}
    grouping = [at for at, sample in samples.items() if _may_group(sample, arms)]
    columns = dict(zip(grouping, table.read(grouping) if grouping else [], strict=True))
    periods = []
    for at, clock in clocks.items():
        cells = columns[at].texts if at in columns else table.cells(at)
        codes = columns[at].codes if at in columns else np.arange(len(cells))
        periods.append(_by_period(samples[at].name, cells, codes, clock))
    return periods + [_by_value(column) for column in columns.values()]
