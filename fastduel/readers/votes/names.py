"""Makes one arm of names that differ only in case or spacing."""

import re
import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastduel.display.text import for_terminal
from fastduel.readers.votes.log import Votes
from fastduel.readers.votes.spelling import folded
from fastduel.support.checks import shown

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


def _with_arms_merged(votes: Votes) -> Votes:
    """Give each such arm its most used spelling, unless two of its spellings meet in a vote."""
    numbers: dict[str, int] = {}
    group = np.array([numbers.setdefault(folded(arm), len(numbers)) for arm in votes.arms])
    if len(numbers) == len(votes.arms):
        return votes
    meets = (group[votes.first] == group[votes.second]) & (votes.first != votes.second)
    apart = set(group[votes.first[meets]].tolist())
    uses = np.bincount(np.concatenate([votes.first, votes.second]))
    usual: dict[int, str] = {}
    names = list(votes.arms)
    for arm in np.argsort(-uses, kind="stable"):
        if group[arm] not in apart:
            names[arm] = usual.setdefault(group[arm], names[arm])
    pairs = zip(votes.arms, names, strict=True)
    merges = [f"{shown(old)} as {shown(new)}" for old, new in pairs if old != new]
    if not merges:
        return votes
    arms = {name: index for index, name in enumerate(sorted(set(names)))}
    index = np.array([arms[name] for name in names], np.int32)
    note = f"Read {', '.join(merges)}. To keep them apart, pass exact_names=True (--exact-names)."
    first, second = index[votes.first], index[votes.second]
    return replace(votes, arms=tuple(arms), first=first, second=second, notes=(*votes.notes, note))


def _lookalikes(kind: str, names: Sequence[str]) -> list[str]:
    """Return a note on the first two names that may be one name typed in two ways."""
    seen: dict[str, str] = {}
    for name in names:
        plain = folded(unicodedata.normalize("NFKC", _COLOUR_CODE.sub("", name)))
        other = seen.setdefault(plain.rstrip(".\0"), name)
        if other != name:
            return [f"The {kind} {shown(other)} and {shown(name)} look alike, but count as two."]
    return []


def with_names_checked(votes: Votes, exact: bool) -> Votes:
    """Merge the spellings of an arm unless names are `exact`, and point out what looks alike."""
    if not exact:
        votes = _with_arms_merged(votes)
        for doubt in _lookalikes("arms", list({folded(arm): arm for arm in votes.arms}.values())):
            cure = "Correct one, or pass exact_names=True (--exact-names)."
            warnings.warn(for_terminal(f"{doubt} {cure}"), stacklevel=4)
    alike = _lookalikes("arms", votes.arms) + _lookalikes("evaluators", votes.evaluators)
    return replace(votes, notes=(*votes.notes, *alike))
