"""Shows several tables as one, and picks the rows that `where=` asks for."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastduel.readers.votes.header import Header
from fastduel.readers.votes.spelling import key, listed
from fastduel.readers.votes.table import Codes, Column, Table, as_text, coded
from fastduel.support.arrays import Flags
from fastduel.support.checks import InputError, shown


class Stack(Table):
    """Has the rows of each table in turn. A column that a table lacks is blank there."""

    def __init__(self, tables: Sequence[Table], origins: Sequence[str], sizes: Sequence[int]):
        self._tables, self._origins, self.starts = tables, origins, np.cumsum([0, *sizes])
        self.names, self._own = [], []
        places: dict[tuple[str, int], int] = {}
        for table in tables:
            seen, own = Counter[str](), {}
            for position, name in enumerate(table.names):
                seen[key(name)] += 1
                place = places.setdefault((key(name), seen[key(name)]), len(places))
                if place == len(self.names):
                    self.names.append(name)
                own[place] = position
            self._own.append(own)

    def places_of(self, table: int, positions: Sequence[int]) -> set[int]:
        """Return where these columns of one table stand in `names`."""
        return {place for place, own in self._own[table].items() if own in positions}

    def read(self, positions: Sequence[int], limit: int | None = None) -> list[Column]:
        """Read the columns. The `limit` holds for each table."""
        if len(self._tables) == 1:
            return self._tables[0].read(positions, limit)
        pieces: dict[int, list[Column]] = {at: [] for at in positions}
        for table, own, size in zip(self._tables, self._own, np.diff(self.starts), strict=True):
            held = [at for at in positions if at in own]
            read = table.read([own[at] for at in held], limit) if held else []
            found = dict(zip(held, read, strict=True))
            rows = len(read[0].codes) if read else min(size, limit or size)
            for at in positions:
                pieces[at].append(found.get(at, Column("", [""], np.zeros(rows, np.int32))))
        return [stacked(self.names[at], pieces[at]) for at in positions]

    def codes(self, positions: Sequence[int]) -> list[Codes]:
        if len(self._tables) == 1:
            return self._tables[0].codes(positions)
        return super().codes(positions)

    def cells(self, position: int) -> Any:
        if len(self._tables) == 1:
            return self._tables[0].cells(position)
        return super().cells(position)

    def place(self, row: int) -> str:
        at = int(np.searchsorted(self.starts, row, "right")) - 1
        place = self._tables[at].place(row - int(self.starts[at]))
        return f"{place} of {self._origins[at]}" if len(self._tables) > 1 else place


def stacked(name: str, columns: Sequence[Column]) -> Column:
    """Return the cells of each column in turn."""
    starts = np.cumsum([0, *(len(column.texts) for column in columns)])
    codes = [column.codes + start for column, start in zip(columns, starts, strict=False)]
    return coded(name, [text for column in columns for text in column.texts], np.concatenate(codes))


def _plain(text: str) -> str:
    """Spell a cell so that 1.0 equals 1, and TRUE equals true, since programs write either."""
    if text.lower() in ("true", "false"):
        return text.lower()
    return text.removesuffix(".0") if text.removesuffix(".0").lstrip("-").isdigit() else text


def wanted_cells(where: Any) -> dict[str, list[str]]:
    """Check `where=`, and return the texts that it allows in each column."""
    if where is None:
        return {}
    if not isinstance(where, Mapping):
        raise InputError(f"where must be a dict such as {{'error': ''}}, not {shown(where)}")
    wanted = {}
    for name, given in where.items():
        values = list(given) if isinstance(given, list | tuple | set | range) else [given]
        if not values or any(callable(one) or np.ndim(one) for one in values):
            raise InputError(f"where needs a value or a list for {shown(name)}, not {shown(given)}")
        wanted[str(name)] = [_plain(as_text(value)) for value in values]
    return wanted


def matching_rows(stack: Stack, wanted: dict[str, list[str]]) -> tuple[Flags, list[str]]:
    """Mark the rows that have a wanted cell in every such column. Also return notes."""
    kept, notes = np.ones(stack.starts[-1], bool), []
    for name, values in wanted.items():
        column = stack.read([Header(stack.names).find(name)])[0]
        cells = coded(name, map(_plain, column.texts), column.codes)
        if absent := [value for value in values if value not in cells.texts]:
            notes.append(f"No {shown(name)} cell is {listed(absent)}.")
        matches = cells.indices_in(values) >= 0
        if not matches.any():
            holds = listed(sorted(column.texts))
            raise InputError(f"no {shown(name)} cell is {listed(values)}; where can keep {holds}")
        kept &= matches
    if not kept.any() and wanted:
        raise InputError("no row meets every condition of where; leave one out")
    if wanted:
        terms = [f"{shown(name)} is {' or '.join(map(shown, wanted[name]))}" for name in wanted]
        notes.append(f"Kept {kept.sum():,} of {len(kept):,} rows, where {' and '.join(terms)}.")
    return kept, notes
