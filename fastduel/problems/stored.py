"""Problems as plain JSON data, and back."""

import base64
import zlib
from typing import Any

import numpy as np

from fastduel.problems.arrivals import Arrivals
from fastduel.problems.crowds import Crowd
from fastduel.problems.logged import LoggedInstance
from fastduel.problems.problem import AnyProblem, Instance, Instances, Problem, arguments_of
from fastduel.problems.random_arms import BradleyTerry, Intransitive
from fastduel.support.checks import InputError, one_of
from fastduel.support.formats import DAMAGE

KINDS: dict[str, type[Problem]] = {
    "replay": LoggedInstance,
    "instance": Instance,
    "intransitive": Intransitive,
    "bradley-terry": BradleyTerry,
}
_LONGEST_LIST = 1024


def encode_problem(problem: AnyProblem) -> dict[str, Any]:
    if isinstance(problem, Instances):
        return {"kind": "instances", "items": [encode_problem(item) for item in problem]}
    return {name: _encode(value) for name, value in arguments_of(problem).items()}


def decode_problem(data: dict[str, Any]) -> Any:
    try:
        if data["kind"] == "instances":
            return Instances(decode_problem(item) for item in data["items"])
        arguments = {name: _decode(value) for name, value in data.items() if name != "kind"}
        return KINDS[one_of("kind of problem", data["kind"], KINDS)](**arguments)
    except (*DAMAGE, zlib.error) as error:
        raise InputError(
            f"the stored problem is damaged, or from a later release ({error})"
        ) from None


def _encode(value: Any) -> Any:
    if isinstance(value, Crowd | Arrivals):
        return str(value)
    if not isinstance(value, np.ndarray):
        return list(value) if isinstance(value, tuple) else value
    if value.size <= _LONGEST_LIST:
        return value.tolist()
    packed = zlib.compress(value.astype("<f8").tobytes(), 1)
    return {"shape": list(value.shape), "zlib_float64": base64.b64encode(packed).decode()}


def _decode(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    packed = zlib.decompress(base64.b64decode(value["zlib_float64"]))
    return np.frombuffer(packed, "<f8").reshape(value["shape"])
