"""Recognises the columns that order the rows in time."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache, partial
from typing import Any

import numpy as np

from fastduel.readers.votes.spelling import as_number, words
from fastduel.readers.votes.table import Column
from fastduel.support.arrays import Floats

# It turns texts into keys that sort by time, and flags the texts that are times.
Clock = Callable[[Sequence[str]], tuple[Any, Any]]

_MOSTLY = 0.9  # of the filled cells must be times
_TRIED_CELLS = 200
_CALENDAR_WORDS = {"date", "datetime", "day", "week", "month", "year", "timestamp", "tstamp"}
_CALENDAR_WORDS |= {"ts", "created", "round", "period", "season"}
_UNIX_SECONDS = 1e9, 2.2e9  # from 2001 to 2039
_YEAR_FIRST = re.compile(r"[12]\d{3}([-/])(\d\d(\1\d\d(\D.*)?)?|[WQ]\d\d?)")
_WEEKDAY_OR_HOUR = re.compile(r"^(Mon|Tue|Wed|Thu|Fri|Sat|Sun)\w*|\d+:[\d:.]+ ?([A-Za-z]+|\S\d+)?")
_HOUR = re.compile(r"(\d+):(\d\d)[\d:.]* ?([AP]M)?", re.IGNORECASE)
_DATE_FORMATS = ["%Y %m %d", "%m %d %Y", "%d %m %Y", "%m %d %y", "%d %m %y", "%b %d %Y"]
_DATE_FORMATS += ["%d %b %Y", "%d %b %y", "%B %d %Y", "%d %B %Y", "%b %Y", "%B %Y"]


def _as_numbers(texts: Sequence[str]) -> tuple[Floats, Any]:
    try:
        keys = np.array([float(text or "nan") for text in texts])
    except ValueError:  # this is several times slower
        keys = np.array([as_number(text) for text in texts])
    return keys, np.isfinite(keys)


def _as_sorted_text(texts: Sequence[str]) -> tuple[Any, Any]:
    keys = np.array(texts, "U19")  # to the second
    return keys, (keys >= "1") & (keys < "3")


def _as_dates(form: str, texts: Sequence[str]) -> tuple[Floats, Any]:
    @cache
    def day_of(date: str) -> float:
        try:
            return datetime.strptime(" ".join(re.findall(r"\w+", date)), form).toordinal()
        except ValueError:
            return np.nan

    def days(text: str) -> float:
        day = day_of(_WEEKDAY_OR_HOUR.sub("", text))
        if not (found := _HOUR.search(text)):
            return day
        hour, minute, half = float(found[1]), float(found[2]), (found[3] or "").upper()
        if half:
            hour = hour % 12 + 12 * (half == "PM")
        return day + (hour + minute / 60) / 24

    keys = np.array([days(text) for text in texts])
    return keys, np.isfinite(keys)


def _numbers_are_times(sample: Column, numbers: Floats) -> bool:
    """A column called `time` may hold how long a vote took, so it counts only if it never falls."""
    seconds = numbers[:, None] / 1000.0 ** np.arange(4)
    is_unix = ((seconds > _UNIX_SECONDS[0]) & (seconds < _UNIX_SECONDS[1])).all(axis=0).any()
    named = set(words(sample.name))
    if named & _CALENDAR_WORDS or (is_unix and "id" not in named):
        return True
    return bool(named & {"time", "t"}) and not (np.diff(sample.map(as_number, float)) < 0).any()


def clock_of(sample: Column) -> Clock | None:
    """Judge by a column's name and first rows whether it holds times, and how they are written."""
    texts = [text[:100] for text in sample.texts if text][:_TRIED_CELLS]
    if not texts:
        return None
    numbers, is_number = _as_numbers(texts)
    if is_number.mean() >= _MOSTLY:
        return _as_numbers if _numbers_are_times(sample, numbers[is_number]) else None
    if np.mean([bool(_YEAR_FIRST.fullmatch(text)) for text in texts]) >= _MOSTLY:
        return _as_sorted_text
    if np.mean([bool(re.search(r"\d\W+\d|[a-z]\W+\d{4}", text)) for text in texts]) < _MOSTLY:
        return None
    forms = [form for form in _DATE_FORMATS if _as_dates(form, texts)[1].mean() >= _MOSTLY]
    return partial(_as_likeliest_dates, forms) if forms else None


def _as_likeliest_dates(forms: list[str], texts: Sequence[str]) -> tuple[Floats, Any]:
    """If the day or the month may come first, take the reading with most dates and least span."""

    def doubt(reading: tuple[Floats, Any]) -> tuple[int, float]:
        keys, is_date = reading
        return -is_date.sum(), np.ptp(keys[is_date]) if is_date.any() else 0

    return min((_as_dates(form, texts) for form in forms), key=doubt)
