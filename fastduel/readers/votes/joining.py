"""Joins the readings of one or more sources into one log."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from fastduel.readers.text_file import naming
from fastduel.readers.votes import spelling
from fastduel.readers.votes.groupings import read_groupings
from fastduel.readers.votes.header import Named
from fastduel.readers.votes.log import Origin, Votes, counted
from fastduel.readers.votes.names import with_names_checked
from fastduel.readers.votes.repeats import Repeats, Roles
from fastduel.readers.votes.rows import NO_VOTES, POOLED_EVALUATOR, Reading
from fastduel.readers.votes.spelling import key, listed, option, words
from fastduel.readers.votes.stack import Stack, matching_rows, stacked
from fastduel.readers.votes.table import Column, as_text
from fastduel.support.checks import InputError, shown

_SAMPLED_ROWS = 5000


@dataclass(frozen=True)
class Part:
    """One source of a log."""

    origin: str  # what messages call it
    name: str | None  # what the user calls its evaluator
    reading: Reading


def join(parts: Sequence[Part], wanted: dict[str, list[str]], named: Named, exact: bool) -> Votes:
    """Read the rows of each part that have the wanted cells, and return all their votes."""
    origins = [part.origin for part in parts]
    tables, sizes = [one.reading.table for one in parts], [len(one.reading.rows) for one in parts]
    stack, whole = Stack(tables, origins, sizes), " and ".join(origins)
    with naming(whole):
        kept, on_where = matching_rows(stack, wanted)
    readings, rows, notes, used = [], [], [], set()
    for number, part in enumerate(parts):
        start, end = stack.starts[number : number + 2]
        if kept[start:end].any():
            with naming(part.origin):
                part.reading.finish(kept[start:end], _voter_of(part, parts))
            readings.append(part.reading)
            rows.append(part.reading.rows + np.int32(start))
        else:
            part.reading.notes.append("No row is kept.")
        notes += [f"{part.origin}: {one}" if len(parts) > 1 else one for one in part.reading.notes]
        used |= stack.places_of(number, part.reading.layout.positions())
    if not readings:
        raise InputError(f"{whole}: {NO_VOTES}")
    if len(parts) > 1 and not any(_voter_of(one, parts) or one.reading.has_voters for one in parts):
        notes.append("To give each file its own evaluator, pass a dict of names (NAME=FILE).")

    def cells(*roles: str) -> Column:
        return stacked("", [reading.columns[role] for role in roles for reading in readings])

    def values(role: str) -> np.ndarray:
        return np.concatenate([one.values.get(role, np.ones(len(one.rows))) for one in readings])

    sides, voters = cells("first", "second"), cells("evaluator")
    arms, evaluators = tuple(sorted(sides.texts)), tuple(sorted(voters.texts))
    first, second = np.split(sides.indices_in(arms), 2)
    if alone := int(np.sum(first == second)):
        notes.append(f"Kept {counted(alone, 'vote')} between an arm and itself.")
    spare = [at for at, name in enumerate(stack.names) if name and at not in used]
    with naming(whole):
        unused = stack.read(spare, _SAMPLED_ROWS) if spare else []
        samples = dict(zip(spare, unused, strict=True))
        groupings = read_groupings(stack, samples, arms)
    has_sides = all(reading.layout.has_sides for reading in readings)
    origin = Origin(whole, stack, np.concatenate(rows), values("swapped"), unused, groupings)
    votes = Votes(
        arms=arms,
        evaluators=evaluators,
        evaluator=voters.indices_in(evaluators),
        first=first,
        second=second,
        outcome=values("outcome"),
        has_sides=has_sides,
        notes=(*notes, *on_where, *_notes_on_unused(unused, has_sides)),
        count=values("count") if any("count" in one.values for one in readings) else None,
        _origin=origin,
    )
    votes = with_names_checked(votes, exact)
    if named.no_unique:
        return votes
    with naming(whole):
        return Repeats(votes, origin, _roles(readings), samples).resolve(named.unique)


def _roles(readings: Sequence[Reading]) -> Roles:
    lead, voters = readings[0], [(one.columns["evaluator"], one.has_voters) for one in readings]
    files = {column.texts[0] for column, is_own in voters if not is_own}
    return Roles(
        [column.name for column, is_own in voters if is_own],
        [lead.table.names[at] for pair in lead.layout.pairs for at in (pair.first, pair.second)],
        files,
        files if lead.named.no_evaluator else {POOLED_EVALUATOR, as_text(lead.anonymous)},
    )


def _voter_of(part: Part, parts: Sequence[Part]) -> str | None:
    """Name the evaluator of a part that has no such column, unless all votes are pooled."""
    if part.reading.named.no_evaluator:
        return part.name
    if part.name is None and any(one.name or one.reading.has_voters for one in parts):
        return None if part.reading.has_voters else PurePath(part.origin).stem
    return part.name


def _notes_on_unused(unused: list[Column], has_sides: bool) -> Iterator[str]:
    if unused:
        yield f"Other columns: {listed(column.name for column in unused)}."
    for column in unused:
        parts, name = set(words(column.name)), shown(column.name)
        if parts & spelling.SWAP_WORDS and "winner" not in parts:
            cure = option(swapped=column.name)
            yield f"If {name} marks arms shown in the other order, pass {cure}."
        elif parts & spelling.OUTCOME_WORDS and not has_sides:
            yield f"If {name} marks ties, put them in a column 'tie' of 1 and 0."
        elif "winner" in parts and has_sides:
            yield f"If {name} holds further votes, name it too, in a list for winner (--winner)."
        elif any(key(text) == "rejected" for text in column.texts):
            yield f"Rows that {name} marks as rejected count, unless where (--where) omits them."
