"""Reads a log of votes from a file or a table."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import partial
from typing import Any, Literal

import numpy as np

from fastduel.readers.matrix_file import Cells, matrix_cells, win_counts
from fastduel.readers.matrix_text import NoMatrixError
from fastduel.readers.text_file import DataFile, naming
from fastduel.readers.votes.header import Named, NoArmsError
from fastduel.readers.votes.joining import Part, join
from fastduel.readers.votes.log import Votes
from fastduel.readers.votes.outcomes import given_labels
from fastduel.readers.votes.rows import NO_VOTES, POOLED_EVALUATOR, Reading
from fastduel.readers.votes.sources import open_file, open_table
from fastduel.readers.votes.spelling import key
from fastduel.readers.votes.stack import wanted_cells
from fastduel.readers.votes.table import Table, as_text
from fastduel.support.checks import InputError, flag, shown

Labels = str | float | Sequence[str | float] | None
Names = str | int | Sequence[str | int] | None

MAX_TEXT_BYTES = 4_000_000_000


def read_votes(
    source: Any,
    *,
    first: Names = None,
    second: Names = None,
    winner: Names = None,
    loser: str | int | None = None,
    evaluator: str | int | Literal[False] | None = None,
    first_wins: Labels = None,
    second_wins: Labels = None,
    tie: Labels = None,
    skip: Labels = None,
    count: Names = None,
    swapped: str | int | None = None,
    where: Mapping[str, Any] | None = None,
    unique: Names = None,
    exact_names: bool = False,
    anonymous: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> Votes:
    """Read votes from a CSV, TSV, JSON, JSON Lines or Parquet file, gzipped or not, or from an
    Arrow, pandas or polars table. A file may also be a matrix of win counts.

    The usual columns and labels are recognised, and `notes` of the result says how. Wrong or
    ambiguous content raises InputError, and a file that cannot be opened raises OSError.

    Parameters
    ----------
    source
        A path, a table in memory, or several of them in a list or a dict. A key names the
        evaluator of a source that has no such column.
    first, second
        The columns of the arms. With lists, an arm is those columns together.
    winner, loser, evaluator
        Their columns. In JSON, a column may be a dotted path. `evaluator=False` pools all votes.
        With a list, each winner column is a vote; but of two sides' scores, the higher wins.
    first_wins, second_wins, tie, skip
        A label, or a list of them, in the winner column. Rows with a `skip` label are left out.
    count
        The column of how many votes a row stands for, or False to use none. A list names the
        columns of the first arm's wins, the second's and any ties.
    swapped
        A column that is true where the arms were shown in the other order; or the one of
        several winner columns for which they were.
    where
        Keep only the rows that have this value, or one of this list, in each of these columns.
    unique
        Keep only the last of the rows that agree in these columns. False counts every row, even
        a copy of another.
    exact_names
        Keep apart arms whose names differ only in case or spacing.
    anonymous
        A name for the evaluator of the rows that have none.
    header
        False if there is none. The columns are then called 0, 1 and so on.
    encoding
        Of a text file, in place of the one detected.

    Returns
    -------
    `Votes`. Print them to see how the source was understood.

    Examples
    --------
    >>> log = pa.table({"left": ["x", "y"], "right": ["y", "z"], "verdict": ["L", "R"]})
    >>> fd.read_votes(log, winner="verdict", first_wins="L", second_wins="R").outcome
    array([1., 0.])
    """
    named = Named(first, second, winner, loser, evaluator, count, swapped, unique)
    labels = given_labels(first_wins=first_wins, second_wins=second_wins, tie=tie, skip=skip)
    wanted, exact = wanted_cells(where), flag("exact_names", exact_names)
    has_header = None if header is None else flag("header", header)
    sources = _sources(source)
    parts = []
    for number, (name, one) in enumerate(sources, 1):
        is_file = isinstance(one, str | os.PathLike)
        unnamed = "the table" if len(sources) == 1 else f"table {number}"
        origin = os.fsdecode(one) if is_file else name or unnamed
        start = partial(_start, named, labels, anonymous, len(sources) > 1 or name is not None)
        with naming(origin):
            if not is_file:
                parts.append(Part(origin, name, start(open_table(one))))
                continue
            file = DataFile(one, MAX_TEXT_BYTES, encoding)
            takes_matrix = one is source and not (wanted or labels or named.names() or named.unique)
            if file.starts_with(np.lib.format.MAGIC_PREFIX) and takes_matrix:
                return _from_matrix(matrix_cells(file, counts=True), file)
            try:
                reading = _read_file(file, named, [*wanted, *named.unique], has_header, start)
            except NoArmsError as no_arms:
                if not takes_matrix:
                    raise
                return _from_matrix(_matrix_instead(file, no_arms), file)
            reading.notes += file.notes()
            parts.append(Part(origin, name, reading))
    if named.evaluator and not any(part.reading.named.evaluator for part in parts):
        with naming(parts[0].origin):
            parts[0].reading.header.find(named.evaluator[0])
    return join(parts, wanted, named, exact)


def _sources(source: Any) -> list[tuple[str | None, Any]]:
    """List each source with the name that the user gave it, or None."""
    found: list[tuple[str | None, Any]] = []
    for one in source if isinstance(source, list | tuple) else [source]:
        # In a list, a dict of several keys is more likely a vote than sources.
        if not isinstance(one, Mapping) or (one is not source and len(one) > 1):
            found.append((None, one))
        elif all(map(as_text, one)):
            found += [(as_text(name), own) for name, own in one.items()]
        else:
            raise InputError("a source has a blank name; name its evaluator")
    if not found:
        raise InputError(f"votes need at least one path or table, not {shown(source)}")
    paths = [os.path.realpath(one) for _, one in found if isinstance(one, str | os.PathLike)]
    for path, times in Counter(paths).items():
        if times > 1:
            raise InputError(f"{shown(os.path.basename(path))} is given twice; give it once")
    return found


def _start(
    named: Named, labels: dict[str, float], anonymous: Any, may_lack_voters: bool, table: Table
) -> Reading:
    if may_lack_voters and {*map(key, named.evaluator)}.isdisjoint(map(key, table.names)):
        named = copy(named)
        named.evaluator = []
    return Reading(table, named, labels, anonymous)


def _read_file(
    file: DataFile,
    named: Named,
    others: list[str],
    header: bool | None,
    start: Callable[[Table], Reading],
) -> Reading:
    reading = start(open_file(file, named, others, header is not False))
    arm_columns = {*(named.first + named.second or named.winner + named.loser)} & {"0", "1", "2"}
    if header is None and len(arm_columns) > 1:
        columns = [reading.columns[reading.header.find(name)] for name in arm_columns]
        if len(arm_columns & {text for column in columns for text in column.texts}) > 1:
            reading = start(open_file(file, named, others, False))
            reading.notes.append(
                "The first line names two of the arms, so it is read as a vote. "
                "If it is a header, pass header=True (--header)."
            )
    return reading


def _matrix_instead(file: DataFile, no_arms: NoArmsError) -> Cells:
    try:
        return matrix_cells(file, counts=True)
    except NoMatrixError:
        raise no_arms from None
    except InputError as error:
        raise InputError(f"{no_arms}. Nor is it a matrix of win counts: {error}") from None


def _from_matrix(cells: Cells, file: DataFile) -> Votes:
    wins, names = win_counts(cells), cells.names or tuple(map(str, range(len(cells.values))))
    if not wins.any():
        raise InputError(NO_VOTES)
    order = np.argsort(names)
    wins = wins[order][:, order]
    winner, loser = np.array(np.nonzero(wins), np.int32)
    return Votes(
        arms=tuple(sorted(names)),
        evaluators=(POOLED_EVALUATOR,),
        evaluator=np.zeros_like(winner),
        first=winner,
        second=loser,
        outcome=np.ones(len(winner)),
        has_sides=False,
        notes=("This is a matrix of how often each row's arm beat each column's.", *file.notes()),
        count=wins[winner, loser],
    )


def as_votes(source: Any) -> Votes:
    return source if isinstance(source, Votes) else read_votes(source)
