"""Arms or evaluators, known by index and perhaps by name."""

import numbers
import re
from collections.abc import Iterable
from typing import Any

from fastduel.support.checks import InputError, distinct_names, shown, suggestion, whole

_UNNAMED = re.compile(r"#([0-9]{1,9})")


class Roster:
    """Look up arms or evaluators. An int is an index, and a str is a name."""

    def __init__(self, kind: str, given: Any, least: int, most: int) -> None:
        self.kind, self.most = kind, most
        self.names: list[str | None]
        if isinstance(given, Iterable) and not isinstance(given, str | bytes):
            names = list(given)
            distinct_names(kind, (name for name in names if name is not None))
            self.names = [None if name is None else str(name) for name in names]
            whole(f"the number of {kind}s", len(self.names), least, most)
        else:
            self.names = [None] * whole(f"{kind}s, unless a list of names,", given, least, most)
        self._places = {name: place for place, name in enumerate(self.names) if name is not None}

    def __len__(self) -> int:
        return len(self.names)

    def place(self, key: Any, *, or_next: bool = False) -> int:
        """Return its index. With `or_next`, a new name gets the index that `add` would give it."""
        if isinstance(key, str):
            if (place := self._places.get(key)) is not None:
                return place
            unnamed = _UNNAMED.fullmatch(key)
            if unnamed and (index := int(unnamed[1])) < len(self) and self.names[index] is None:
                return index
            if or_next and len(self.names) < self.most:
                return len(self.names)
            hint = suggestion(key, self._places) if self._places else "Give an index."
            raise InputError(f"unknown {self.kind} {shown(key)}. {hint}")
        # An int is tried first because the abstract class is slow to check.
        is_index = isinstance(key, (int, numbers.Integral)) and not isinstance(key, bool)
        if is_index and 0 <= key < len(self.names):
            return int(key)
        indices = f"an index from 0 to {len(self) - 1}, or " if self.names else ""
        raise InputError(f"there is no {self.kind} {shown(key)}; give {indices}a name as a string")

    def place_in_log(self, key: Any) -> int:
        """Return its index, where the names came from a log, whose ids may be numbers.

        An int is then an index or the name that it spells, and is refused if those two differ.
        """
        named = self._places.get(str(key)) if isinstance(key, numbers.Integral) else None
        if named is None:
            return self.place(key)
        if key != named and 0 <= key < len(self):
            raise InputError(
                f"the {self.kind} {key} is ambiguous; write '{key}' for the one with that name, "
                f"or {shown(self.names[key])} for the one at index {key}"
            )
        return named

    def check_new(self, name: str | None) -> None:
        whole(f"the number of {self.kind}s", len(self) + 1, 0, self.most)
        if name is not None:
            distinct_names(self.kind, [name])  # refuses what is not a string
            if name in self._places:
                raise InputError(f"the {self.kind} name {shown(name)} is used twice; rename one")

    def add(self, name: str | None) -> None:
        if name is not None:
            self._places[name] = len(self.names)
        self.names.append(name)

    def labels(self) -> list[str] | list[int]:
        """Return the indices, or the names if there are any, with "#3" for an unnamed index 3."""
        if not self._places:
            return list(range(len(self)))
        return [f"#{place}" if name is None else name for place, name in enumerate(self.names)]
