"""A vote log from whatever a caller has."""

from typing import Any

from fastduel.readers.votes.log import Votes
from fastduel.readers.votes.reader import read_votes


def as_votes(source: Any) -> Votes:
    return source if isinstance(source, Votes) else read_votes(source)
