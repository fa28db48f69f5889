"""Reads JSON and JSON Lines."""

import json
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from fastduel.readers.separators import PADDING
from fastduel.readers.text_file import DataFile
from fastduel.readers.votes.table import Column, Table, as_text
from fastduel.support.checks import InputError, shown

Record = dict[str, Any]

_SAMPLED_RECORDS = 1000
# Numbers stay as they are written, so that 1e3 and 1000.0 are different names.
_DECODER = json.JSONDecoder(parse_float=str, parse_constant=lambda _: None, strict=False)
_GAP = PADDING + ","  # what may stand between values
_NOT_GAP = re.compile(f"[^{_GAP}]")


class JsonTable(Table):
    """Its columns are the fields of the first records, and those of `paths` that reach a value."""

    hint = ". A nested field is named by its path, as in 'comparison.0.selected'"

    def __init__(self, file: DataFile, paths: Iterable[str]) -> None:
        self._file = file
        with file.text() as text:
            lines = (line for line in text if line.strip(_GAP))
            first = next(lines, "").strip(_GAP)
            self._has_lines = first.startswith("{") and any(lines) and _is_whole(first)
        sample = [record for _, record in islice(self._records(), _SAMPLED_RECORDS)]
        fields = [name for record in sample for name in record]
        reached = [path for path in paths if any(_at(one, path) is not None for one in sample)]
        self.names = list(dict.fromkeys(fields + reached))

    def _records(self) -> Iterator[tuple[str, Record]]:
        """Yield each record with its place in the file."""
        line = 0
        try:
            with self._file.text() as text:
                if self._has_lines:
                    for line, content in enumerate(text, 1):
                        if content := content.strip(_GAP):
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
        code_of: dict[str, int] = {}
        codes = {name: array("i") for name in names}
        for _, record in islice(self._records(), limit):
            for name in names:
                codes[name].append(code_of.setdefault(as_text(_at(record, name)), len(code_of)))
        return [Column(name, list(code_of), np.array(codes[name])).only(...) for name in names]

    def place(self, row: int) -> str:
        return next(islice(self._records(), row, None))[0]


def _is_whole(line: str) -> bool:
    try:
        return bool(_DECODER.decode(line))
    except (ValueError, RecursionError):
        return False


def _at(record: Record, path: str) -> Any:
    """Return the field of this name, or the value at a path such as `comparison.0.selected`."""
    if path in record:
        return record[path]
    value: Any = record
    for step in path.split("."):
        if isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value)}
        value = value.get(step) if isinstance(value, dict) else None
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
    """Yield the votes in a run of lists and objects, one at a time so that none is kept long."""
    position, in_list = 0, False
    while (found := _NOT_GAP.search(document, position)) or in_list:
        position = found.start() if found else len(document)
        if document.startswith("]" if in_list else "[", position):
            position, in_list = position + 1, not in_list
            continue
        value, position = _DECODER.raw_decode(document, position)
        if isinstance(value, dict) and not in_list:
            yield from _unwrapped(value)
        else:
            yield value


def _with_names(names: Iterable[Any], rows: Iterable[Any]) -> Iterator[Any]:
    """Yield each row as a record. One that does not fit is left as it is, to be refused."""
    fields = [str(name) for name in names]
    for row in rows:
        fits = isinstance(row, list | tuple) and len(row) == len(fields)
        yield dict(zip(fields, row, strict=True)) if fits else row


def _unwrapped(value: Record) -> Iterable[Any]:
    """Return the votes in an object: its columns, its one list of objects, or itself."""
    parts = list(value.values())
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return _with_names(value["columns"], value["data"])
    if len(parts) > 1 and all(isinstance(part, dict) for part in parts):
        labels = dict.fromkeys(label for part in parts for label in part)
        return _with_names(value, ([part.get(label) for part in parts] for label in labels))
    lists = {name: part for name, part in value.items() if isinstance(part, list)}
    of_objects = [name for name, part in lists.items() if part and isinstance(part[0], dict)]
    if len(lists) == len(parts) > 1 and len(of_objects) < len(parts) - 1:
        if len(set(map(len, parts))) == 1:
            return _with_names(value, zip(*parts, strict=True))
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
