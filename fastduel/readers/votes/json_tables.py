"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from fastduel.readers.text_file import DataFile
from fastduel.readers.votes.table import Column, Table, as_text, columns_of
from fastduel.support.checks import InputError, shown

Record = dict[str, Any]

_SAMPLED_RECORDS = 1000
# Numbers stay as they are written, so that 1e3 and 1000.0 are different names.
_DECODER = json.JSONDecoder(parse_float=str, parse_constant=lambda _: None, strict=False)
_GAP = re.compile(r"[\s,\ufeff\x1a]*")


class JsonTable(Table):
    """Its columns are the fields of the first records, and those of `paths` that reach a value."""

    hint = ". A nested field is named by its path, as in 'comparison.0.selected'"

    def __init__(self, file: DataFile, paths: Iterable[str]) -> None:
        self._file = file
        with file.text() as text:
            lines = filter(None, map(_content, text))
            first = next(lines, "")
            self._has_lines = first.startswith("{") and any(lines) and _is_whole(first)
        sample = [record for _, record in islice(self._records(), _SAMPLED_RECORDS)]
        reached = (path for path in paths if any(_at(one, path) is not None for one in sample))
        self.names = list(dict.fromkeys([*(name for one in sample for name in one), *reached]))

    def _records(self) -> Iterator[tuple[str, Record]]:
        line = 0
        try:
            with self._file.text() as text:
                if self._has_lines:
                    for line, content in enumerate(map(_content, text), 1):
                        if content:
                            yield _record(f"line {line}", _DECODER.decode(content))
                else:
                    for number, value in enumerate(_values(text.read()), 1):
                        yield _record(f"record {number}", value)
        except InputError:
            raise
        except (ValueError, RecursionError) as error:
            raise _invalid(error, line or getattr(error, "lineno", 1)) from None

    def read(self, positions: Sequence[int], limit: int | None = None) -> list[Column]:
        names = [self.names[position] for position in positions]
        rows = (
            [as_text(_at(one, name)) for name in names] for _, one in islice(self._records(), limit)
        )
        return columns_of(dict(enumerate(names)), iter(lambda: list(islice(rows, 256)), []))

    def place(self, row: int) -> str:
        return next(islice(self._records(), row, None))[0]


def _content(line: str) -> str:
    return line.strip(" \t\n,\ufeff\x1a")


def _is_whole(line: str) -> bool:
    try:
        return bool(_DECODER.decode(line))
    except (ValueError, RecursionError):
        return False


def _at(record: Record, path: str) -> Any:
    """The field of this name, or the value at a path such as `comparison.0.selected`."""
    value: Any = record
    for step in [path] if path in record else path.split("."):
        fields = (
            {str(at): item for at, item in enumerate(value)} if isinstance(value, list) else value
        )
        value = fields.get(step) if isinstance(fields, dict) else None
    return value


def _invalid(error: Exception, line: int) -> InputError:
    if not isinstance(error, json.JSONDecodeError):
        return InputError(f"line {line} is nested too deeply or has too long a number; simplify it")
    near = shown(error.doc[max(error.pos - 20, 0) : error.pos + 20])
    return InputError(f"line {line} is not valid JSON near {near} ({error.msg}); correct it")


def _record(place: str, value: Any) -> tuple[str, Record]:
    if not isinstance(value, dict):
        raise InputError(
            f"{place} is {shown(value)}; write each vote as an object, such as "
            '{"first": "x", "second": "y", "winner": "x"}'
        )
    return place, value


def _values(document: str) -> Iterator[Any]:
    """The votes in a run of lists and objects, one at a time so that none is kept for long."""
    position, in_list = 0, False
    while (position := _GAP.match(document, position).end()) < len(document) or in_list:  # type: ignore[union-attr]
        if document.startswith("]" if in_list else "[", position):
            position, in_list = position + 1, not in_list
        else:
            value, position = _DECODER.raw_decode(document, position)
            yield from _unwrapped(value) if isinstance(value, dict) and not in_list else [value]


def _unwrapped(value: Record) -> Iterable[Any]:
    """The votes in an object: its columns, its one list of objects, or itself."""
    parts = list(value.values())
    names, rows = value.get("columns"), value.get("data")
    if isinstance(names, list) and isinstance(rows, list):
        return (
            dict(zip(map(str, names), row, strict=True))
            if isinstance(row, list) and len(row) == len(names)
            else row
            for row in rows
        )
    if len(parts) > 1 and all(isinstance(part, dict) for part in parts):
        labels = {label: None for part in parts for label in part}
        return ({name: part.get(label) for name, part in value.items()} for label in labels)
    lists = {name: part for name, part in value.items() if isinstance(part, list)}
    of_objects = [name for name, part in lists.items() if part and isinstance(part[0], dict)]
    if len(lists) == len(parts) > 1 and len(of_objects) < len(parts) - 1:
        if len(set(map(len, parts))) == 1:
            return (dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True))
        if not of_objects:
            lengths = {name: len(part) for name, part in lists.items()}
            raise InputError(f"the columns differ in length, {shown(lengths)}; make them equal")
    # A single vote may hold lists of objects too, such as the turns of a conversation.
    of_votes = [name for name in of_objects if not {"role", "content"} & set(lists[name][0])]
    if len(of_votes) == 1:
        return lists[of_votes[0]]
    if "votes" in of_votes:
        return lists["votes"]
    return [value]
