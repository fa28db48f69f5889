"""Reads a log of votes from a file or a table."""

import os
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from fastduel.readers.matrix_file import Cells, matrix_cells, win_counts
from fastduel.readers.matrix_text import NoMatrixError
from fastduel.readers.text_file import DataFile, naming
from fastduel.readers.votes.header import Named, NoArmsError
from fastduel.readers.votes.log import Votes
from fastduel.readers.votes.outcomes import given_labels
from fastduel.readers.votes.rows import NO_VOTES, POOLED_EVALUATOR, Reading
from fastduel.readers.votes.sources import open_file, open_table
from fastduel.support.checks import InputError, flag

Labels = str | float | Sequence[str | float] | None
Names = str | int | Sequence[str | int] | None

MAX_TEXT_BYTES = 4_000_000_000


def read_votes(
    source: Any,
    *,
    first: Names = None,
    second: Names = None,
    winner: str | int | None = None,
    loser: str | int | None = None,
    evaluator: str | int | Literal[False] | None = None,
    first_wins: Labels = None,
    second_wins: Labels = None,
    tie: Labels = None,
    skip: Labels = None,
    count: Names = None,
    swapped: str | int | None = None,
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
        A path, or a table in memory.
    first, second
        The columns of the arms. With lists, an arm is those columns together.
    winner, loser, evaluator
        Their columns. In JSON, a column may be a dotted path. `evaluator=False` pools all votes.
    first_wins, second_wins, tie, skip
        A label, or a list of them, in the winner column. Rows with a `skip` label are left out.
    count
        The column of how many votes a row stands for, or False to use none. A list names the
        columns of the first arm's wins, the second's and, perhaps, the ties.
    swapped
        A column that is true where the arms were shown in the other order.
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
    named = Named(first, second, winner, loser, evaluator, count, swapped)
    labels = given_labels(first_wins=first_wins, second_wins=second_wins, tie=tie, skip=skip)
    has_header = header is None or flag("header", header)
    if not isinstance(source, str | os.PathLike):
        with naming("the table"):
            return Reading(open_table(source), named, labels, anonymous).votes("the table", [])
    origin = os.fsdecode(source)
    with naming(origin):
        file = DataFile(source, MAX_TEXT_BYTES, encoding)

        def read(has_header: bool, *notes: str) -> Votes:
            reading = Reading(open_file(file, named, has_header), named, labels, anonymous)
            return reading.votes(origin, [*notes, *file.notes()])

        if file.starts_with(np.lib.format.MAGIC_PREFIX):
            return _from_matrix(matrix_cells(file, counts=True), file)
        try:
            votes = read(has_header)
        except NoArmsError as no_arms:
            if named.names() or labels:
                raise
            return _from_matrix(_matrix_instead(file, no_arms), file)
        arm_columns = named.first + named.second or named.winner + named.loser
        if header is None and len({*arm_columns} & {*votes.arms} & {"0", "1", "2"}) > 1:
            return read(
                False,
                "The first line names two of the arms, so it is read as a vote. "
                "If it is a header, pass header=True (--header).",
            )
        return votes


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
