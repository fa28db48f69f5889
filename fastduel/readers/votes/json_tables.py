"""JSON and JSON Lines."""

import json
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.json

from fastduel.readers.votes.stream import VoteFile, blocks
from fastduel.readers.votes.table import Cells, Table
from fastduel.support.checks import InputError, shown

Record = dict[str, Any]

_SAMPLED_RECORDS = 1000
# Numbers stay as they are written, so that 1e3 and 1000.0 are different names.
_DECODER = json.JSONDecoder(parse_float=str, parse_constant=lambda _: None, strict=False)
_SPACE = re.compile(r"[\s\ufeff\x1a]*")
_GAP = re.compile(r"[\s,\ufeff\x1a]*")
_ARROW_TYPES = {str: pa.string(), int: pa.int64(), bool: pa.bool_()}


def json_table(file: VoteFile) -> Table:
    with file.text() as text:
        line = next((line for line in text if line.strip()), "")
        try:
            value = _DECODER.decode(line) if line.lstrip().startswith("{") else None
        except (ValueError, RecursionError):
            value = None
        is_lines = value is not None and any(line.strip() for line in text)
    return JsonLinesTable(file) if is_lines else JsonTable(file)


class JsonLinesTable(Table):
    def __init__(self, file: VoteFile) -> None:
        self._file = file
        self._types: dict[str, Any] = {}
        with file.text() as text:
            for _, record in islice(_records_by_line(text, 1), _SAMPLED_RECORDS):
                for name, value in record.items():
                    self._types[name] = self._types.get(name) or _ARROW_TYPES.get(type(value))
        self.names = list(self._types)

    def read(self, positions: Sequence[int]) -> Cells:
        builders = self._builders(positions)
        names = [self.names[position] for position in positions]
        numbers = array("q")
        line = 1
        with self._file.text() as text:
            for block in blocks(text):
                line_count = block.count("\n")
                rows = self._parse_uniform(block, names)
                if rows is not None and len(rows) == line_count:
                    numbers.extend(range(line, line + line_count))
                    for name, builder in zip(names, builders, strict=True):
                        builder.add_arrow(rows[name])
                else:
                    for number, record in _records_by_line(block.split("\n"), line):
                        numbers.append(number)
                        for name, builder in zip(names, builders, strict=True):
                            builder.add(record.get(name))
                line += line_count
        return Cells([builder.finish() for builder in builders], "line", numbers=numbers)

    def _parse_uniform(self, block: str, names: list[str]) -> Any:
        """Fast, but None unless each wanted field keeps one simple type."""
        # Some versions of Arrow crash on a block that starts with null.
        if not block.startswith("{"):
            return None
        content = block.encode()
        reading = pa.json.ReadOptions(use_threads=False, block_size=len(content) + 1)
        try:
            schema = pa.schema([(name, self._types[name] or pa.string()) for name in names])
            parsing = pa.json.ParseOptions(schema, unexpected_field_behavior="ignore")
            rows = pa.json.read_json(pa.BufferReader(content), reading, parsing)
            rows.validate(full=True)
        except (pa.ArrowException, UnicodeError):
            return None
        return rows


class JsonTable(Table):
    def __init__(self, file: VoteFile) -> None:
        self._file = file
        sample = islice(self._records(), _SAMPLED_RECORDS)
        self.names = list({name: None for record in sample for name in record})

    def read(self, positions: Sequence[int]) -> Cells:
        builders = self._builders(positions)
        targets = [(self.names[p], builder) for p, builder in zip(positions, builders, strict=True)]
        for record in self._records():
            for name, builder in targets:
                builder.add(record.get(name))
        return Cells([builder.finish() for builder in builders], "record")

    def _records(self) -> Iterator[Record]:
        with self._file.text() as text:
            document = text.read()
        try:
            for number, value in enumerate(_values(document), start=1):
                yield _record(value, f"record {number}")
        except InputError:
            raise
        except (ValueError, RecursionError) as error:
            raise _invalid(error, getattr(error, "lineno", 1)) from None


def _invalid(error: Exception, line: int) -> InputError:
    if not isinstance(error, json.JSONDecodeError):
        return InputError(f"line {line} is nested too deeply or has too long a number; simplify it")
    near = shown(error.doc[max(error.pos - 20, 0) : error.pos + 20])
    return InputError(f"line {line} is not valid JSON near {near} ({error.msg}); correct it")


def _record(value: Any, place: str) -> Record:
    if not isinstance(value, dict):
        raise InputError(
            f"{place} is {shown(value)}; write each vote as an object, such as "
            '{"first": "x", "second": "y", "winner": "x"}'
        )
    return value


def _records_by_line(lines: Iterable[str], start: int) -> Iterator[tuple[int, Record]]:
    for number, line in enumerate(lines, start):
        if content := line.strip(" \t\n,\ufeff\x1a"):
            try:
                value = _DECODER.decode(content)
            except (ValueError, RecursionError) as error:
                raise _invalid(error, number) from None
            yield number, _record(value, f"line {number}")


def _after(pattern: re.Pattern[str], document: str, position: int) -> int:
    match = pattern.match(document, position)
    return match.end() if match else position


def _values(document: str) -> Iterator[Any]:
    """The votes in a run of lists and objects, one at a time so that none is kept for long."""
    position = _after(_SPACE, document, 0)
    while position < len(document):
        if document[position] == "[":
            position = _after(_SPACE, document, position + 1)
            while not document.startswith("]", position):
                value, position = _DECODER.raw_decode(document, position)
                yield value
                position = _after(_GAP, document, position)
            position += 1
        else:
            value, position = _DECODER.raw_decode(document, position)
            yield from _unwrapped(value) if isinstance(value, dict) else [value]
        position = _after(_GAP, document, position)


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
