"""Reads the unused columns, such as the prompt, that may sort the votes into groups."""

from collections.abc import Collection

import numpy as np

from fastduel.readers.votes import spelling
from fastduel.readers.votes.table import Codes, Column, Table

BLANK = -1
_PROMPT_WORDS = {"prompt", "question", "context", "scene", "task", "query", "document", "topic"}
# Such a column may give the outcome away, so its rows would agree without sharing any error.
_OUTCOME_WORDS = spelling.WIN_WORDS | spelling.LOSER_WORDS | spelling.OUTCOME_WORDS
_OUTCOME_WORDS |= {"score", "scores", "rating", "elo", "goals", "points", "rank", "margin"}


def _may_group(sample: Column, arms: Collection[str]) -> bool:
    """Judge a column by its name and its first rows, which saves reading all of it."""
    words, values = set(spelling.words(sample.name)), set(sample.texts) - {""}
    if words & _PROMPT_WORDS:
        return True
    if words & _OUTCOME_WORDS or (values and values <= set(arms)):
        return False
    return len(sample.texts) < len(sample.codes)


def read_groupings(
    table: Table, samples: dict[int, Column], arms: Collection[str]
) -> dict[str, Codes]:
    """Number the values of each such column, by the table's rows. Their text is not kept."""
    positions = [at for at, sample in samples.items() if _may_group(sample, arms)]
    columns = table.read(positions) if positions else []
    return {column.name: np.where(column.equals(""), BLANK, column.codes) for column in columns}
