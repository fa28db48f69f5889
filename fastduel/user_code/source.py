"""Identifying a user's code, so that results of two versions of it are never mixed."""

import functools
import warnings
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from fastduel.support.checks import InputError
from fastduel.user_code.hashing import Hasher, UserCode

Declaration = TypeVar("Declaration")
LOADED_CODE: weakref.WeakSet[UserCode] = weakref.WeakSet()


@dataclass(frozen=True)
class SourceHash:
    full: str
    names: frozenset[str]  # that the code uses
    accessors: frozenset[str]  # those of the names that are surely functions of ours
    unseeded: bool  # it draws from a generator that the seed does not reach
    code: UserCode = field(compare=False)  # stays in LOADED_CODE while this hash is in use


def following_edits(
    declare: Callable[[SourceHash], Declaration], *roots: Any
) -> Callable[[], Declaration]:
    """Return a function that gives `declare`'s result, made anew if `roots` have been edited."""
    code = UserCode(roots)
    LOADED_CODE.add(code)
    latest = functools.lru_cache(1)(declare)

    def current() -> Declaration:
        found = Hasher(code)
        names, accessors = frozenset(found.names), frozenset(found.accessors)
        return latest(SourceHash(found.hash, names, accessors, found.unseeded, code))

    current()  # so that a mistake shows where the code is registered
    return current


def warn_if_unseeded(owner: str, source: SourceHash | None) -> None:
    if source and source.unseeded:
        warnings.warn(
            f"{owner} uses np.random or random, which the seed does not reach, so its runs will "
            f"not repeat. Draw from its argument rng.",
            stacklevel=2,
        )


class MissingCodeError(InputError):
    def __str__(self) -> str:
        return (
            f"the code of {self.args[0]} is not loaded here, or has changed; import it before "
            f"loading what was stored, or start Dask workers with --preload FILE"
        )
