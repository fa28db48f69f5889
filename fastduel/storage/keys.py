"""What a sweep calls its problems, its files and the values of its axes."""

import hashlib
import json
import zlib
from typing import Any

import numpy as np

from fastduel.problems.arrivals import Arrivals
from fastduel.problems.crowds import Crowd
from fastduel.problems.features import Features
from fastduel.problems.instance import Instance
from fastduel.problems.notation import written
from fastduel.problems.problem import AnyProblem, members
from fastduel.problems.settings import COMMON_SETTINGS
from fastduel.problems.stored import encode_problem
from fastduel.problems.voters import Voter
from fastduel.readers.matrix import Matrix
from fastduel.readers.votes.reader import as_votes
from fastduel.support.option_text import with_options_text
from fastduel.support.settings import Setting


def digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:20]


def _check_problem(name: str, value: Any) -> AnyProblem:
    members(value)
    return value


PROBLEM = Setting("problem", None, _check_problem, "a problem that was built in Python")
PROBLEM_KEYS = {**COMMON_SETTINGS, "problem": PROBLEM}


def axis_value(name: str, value: Any) -> Any:
    """Return a checked setting as a number or text. An object with no notation gets a hash."""
    if value is None:
        unset = {"voter": "none", "phases": "none", "budget": "none", "favourites": "random"}
        return unset.get(name)
    if isinstance(value, Voter):
        return value.text
    if name == "phases":
        return "; ".join(_phase_text(*phase) for phase in value.items()) or "none"
    if isinstance(value, Crowd | Arrivals):
        return str(value)
    if isinstance(value, np.ndarray):
        return f"[{','.join(map(written, value))}]" if value.ndim else float(value)
    if isinstance(value, Features):
        return f"{name}-{value.checksum[:8]}"
    if isinstance(value, AnyProblem | Matrix):
        encoded = encode_problem(Instance(value) if isinstance(value, Matrix) else value)
        return f"{name}-{digest(encoded)[:8]}"
    if name == "votes" and not isinstance(value, str):
        log = as_votes(value)
        counts = [] if log.count is None else [log.count]
        columns = np.stack([log.evaluator, log.first, log.second, log.outcome, *counts])
        return f"votes-{digest([log.arms, zlib.crc32(columns.tobytes())])[:8]}"
    return value


def _phase_text(start: int, changes: dict[str, Any]) -> str:
    values = {name: axis_value(name, value) for name, value in changes.items()}
    return with_options_text(f"{start}", values) if values else f"{start}:"


def file_source(path: str, counts: bool = False) -> str:
    """Return what a series' `sources` call a file."""
    return f"file {path} (as counts)" if counts else f"file {path}"
