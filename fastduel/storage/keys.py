"""What a sweep calls its series, and the values of its axes."""

import hashlib
import json
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastduel.engine.experiment import Experiment
from fastduel.policies.policy import Policy, options_of
from fastduel.problems.arrivals import Arrivals
from fastduel.problems.crowds import Crowd
from fastduel.problems.notation import written
from fastduel.problems.problem import AnyProblem, Instance, members
from fastduel.problems.settings import SETTINGS
from fastduel.problems.stored import encode_problem
from fastduel.problems.voters import Voter
from fastduel.readers.matrix import Matrix
from fastduel.readers.votes.reader import as_votes
from fastduel.support.option_text import with_options_text
from fastduel.support.settings import Setting
from fastduel.versions import FIRST_OPTIONS

Entry = dict[str, Any]  # a series in the manifest


def digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:20]


def series_key(
    problem_key: str, experiment: Experiment, policy: Policy, extras: Mapping[str, Any]
) -> str:
    """It depends on all that the rows do, and on nothing else.

    A built-in option that came after 0.1.0 counts only where it is not at its default. `extras`
    may hold further "metrics", the "generation" of a series that was redone, or an older hash.
    """
    settings = policy.settings() | {name: value for name, value in extras.items() if value}
    for name, option in options_of(policy).items():
        is_later = not option.is_users and name not in FIRST_OPTIONS
        if is_later and policy.options[name] == option.default:
            del settings["options"][name]
    point = [problem_key, experiment.horizon, experiment.gap, experiment.seed]
    return digest([*point, experiment.checkpoints.tolist(), settings])


def _problem(name: str, value: Any) -> AnyProblem:
    members(value)
    return value


PROBLEM = Setting("problem", None, _problem, "a problem that was built in Python")
PROBLEM_KEYS = {**SETTINGS, "problem": PROBLEM}


def plain_value(name: str, value: Any) -> Any:
    """A checked value as a number or text. An object that has no notation is named by a hash."""
    if value is None:
        return {"voter": "none", "phases": "none", "favourites": "random"}.get(name)
    if isinstance(value, Voter):
        return value.text
    if name == "phases":
        changes = ({key: plain_value(key, own[key]) for key in own} for own in value.values())
        return (
            "; ".join(
                with_options_text(f"{t}", own) if own else f"{t}:"
                for t, own in zip(value, changes, strict=True)
            )
            or "none"
        )
    if isinstance(value, Crowd | Arrivals):
        return str(value)
    if isinstance(value, np.ndarray):
        return f"[{','.join(map(written, value))}]" if value.ndim else float(value)
    if isinstance(value, AnyProblem | Matrix):
        encoded = encode_problem(Instance(value) if isinstance(value, Matrix) else value)
        return f"{name}-{digest(encoded)[:8]}"
    if name == "votes" and not isinstance(value, str):
        log = as_votes(value)
        counts = [] if log.count is None else [log.count]
        columns = np.stack([log.evaluator, log.first, log.second, log.outcome, *counts])
        return f"votes-{digest([log.arms, zlib.crc32(columns.tobytes())])[:8]}"
    return value


def file_source(path: str, counts: bool = False) -> str:
    """What a series' `sources` call a file."""
    return f"file {path}{' (as counts)' * counts}"
