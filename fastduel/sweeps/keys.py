"""What a sweep calls its series, and the values of its axes."""

import hashlib
import json
import zlib
from typing import Any

import numpy as np

from fastduel.engine.experiment import Experiment
from fastduel.policies.policy import Policy, estimator_of, options_of, rule_of
from fastduel.problems.arrivals import Arrivals
from fastduel.problems.crowds import Crowd
from fastduel.problems.notation import written
from fastduel.problems.problem import AnyProblem, Instance, members
from fastduel.problems.settings import SETTINGS
from fastduel.problems.stored import encode_problem
from fastduel.readers.matrix import Matrix
from fastduel.readers.votes.any_votes import as_votes
from fastduel.support.settings import Setting
from fastduel.versions import FIRST_OPTIONS

Entry = dict[str, Any]  # a series in the manifest


def digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:20]


def series_key(problem_key: str, experiment: Experiment, policy: Policy, **stored: str) -> str:
    """It depends on all that the numbers do, and on nothing else.

    A built-in option that came after 0.1.0 counts only where it is not at its default.
    """
    settings: dict[str, Any] = policy.settings() | stored
    valid = options_of(policy)
    for part in (rule_of(policy), estimator_of(policy)):
        for option in () if part.source else part.options:
            is_later = option.name not in FIRST_OPTIONS and valid[option.name] is option
            if is_later and policy.options[option.name] == option.default:
                del settings["options"][option.name]
    point = [problem_key, experiment.horizon, experiment.gap, experiment.seed]
    return digest([*point, experiment.checkpoints.tolist(), settings])


def _problem(name: str, value: Any) -> AnyProblem:
    members(value)
    return value


PROBLEM = Setting("problem", None, _problem, "a problem that was built in Python")
PROBLEM_KEYS = {**SETTINGS, "problem": PROBLEM}


def plain_value(name: str, value: Any) -> Any:
    """A checked value as a number or text. An object that has no notation is named by a hash."""
    if isinstance(value, Crowd | Arrivals):
        return str(value)
    if isinstance(value, np.ndarray):
        return f"[{','.join(map(written, value))}]" if value.ndim else float(value)
    if isinstance(value, AnyProblem | Matrix):
        encoded = encode_problem(Instance(value) if isinstance(value, Matrix) else value)
        return f"{name}-{digest(encoded)[:8]}"
    if name == "votes" and not isinstance(value, str):
        log = as_votes(value)
        columns = np.stack([log.evaluator, log.first, log.second, log.outcome])
        return f"votes-{digest([log.arms, zlib.crc32(columns.tobytes())])[:8]}"
    return value
