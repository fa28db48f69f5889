"""Where a sweep's spec comes from, and where in it a mistake stands."""

import contextlib
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastduel.readers.text_file import DataFile
from fastduel.support.checks import InputError, suggestion
from fastduel.support.files import PathLike, as_path

PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.toml"))}
_MAX_BYTES = 8_000_000


@dataclass(frozen=True)
class Source:
    data: Mapping[str, Any]
    name: str
    text: str | None  # the TOML, unless the spec came as a dict
    folder: Path  # that matrix files are relative to

    @contextlib.contextmanager
    def at(self, *keys: str) -> Iterator[None]:
        """Put the place of this key in front of any complaint."""
        try:
            yield
        except (InputError, OSError) as error:
            line = self._line(keys)
            file = f"{self.name}, line {line}" if line else self.name
            place = f"{file} ({'.'.join(keys)})"
            if isinstance(error, OSError):
                raise type(error)(
                    error.errno, f"{error.strerror}; see {place}", error.filename
                ) from None
            raise InputError(f"{place}: {error}") from None

    def _line(self, keys: tuple[str, ...]) -> int | None:
        """Return the number of the line that sets this key, or else that of its table."""
        table: tuple[str, ...] = ()
        for number, line in enumerate((self.text or "").split("\n"), 1):
            if match := re.match(r"\s*(\[+)?([\w.\"' -]+)(?(1)\]|=)", line):
                path = tuple(part.strip(" \"'") for part in match[2].split("."))
                if match[1]:  # a [table] heading
                    table, path = path, ()
                if table + path == keys:
                    return number
        return self._line(keys[:-1]) if len(keys) > 1 else None


def open_source(spec: PathLike | Mapping[str, Any]) -> Source:
    if isinstance(spec, Mapping):
        return Source(spec, "the spec", None, Path())
    path, name = as_path(spec), str(spec)
    if name in PRESETS and not path.is_file():
        path = PRESETS[name]
    elif not path.exists() and not path.suffix:
        raise InputError(f"{name!r} is no file and no preset. {suggestion(name, PRESETS)}")
    try:
        text = DataFile(path, _MAX_BYTES).whole_text()
        return Source(tomllib.loads(text), name, text, path.parent)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except (ValueError, RecursionError) as error:
        hint = "Write key = value, with text in straight quotes and lists in [brackets]."
        raise InputError(f"{name} is not valid TOML: {error}. {hint}") from None
