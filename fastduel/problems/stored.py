"""Problems as JSON data, and back."""

import base64
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from fastduel.problems.arrivals import Arrivals
from fastduel.problems.crowds import Crowd
from fastduel.problems.generated import generated_from
from fastduel.problems.instance import Instance
from fastduel.problems.linear import Linear
from fastduel.problems.logged import LoggedInstance
from fastduel.problems.phases import Phases
from fastduel.problems.problem import AnyProblem, Instances, Problem, arguments_of
from fastduel.problems.random_arms import BradleyTerry, Intransitive, Mallows, Submatrix
from fastduel.problems.voters import VOTERS, Voter, as_voter
from fastduel.support.checks import InputError, one_of
from fastduel.support.formats import DAMAGE
from fastduel.user_code.source import MissingCodeError

KINDS: dict[str, Callable[..., AnyProblem]] = {
    "replay": LoggedInstance,
    "instance": Instance,
    "intransitive": Intransitive,
    "bradley-terry": BradleyTerry,
    "linear": Linear,
    "mallows": Mallows,
    "submatrix": Submatrix,
    "generated": generated_from,
    "instances": lambda items: Instances(items),
    "phases": lambda starts, items: Phases(dict(zip(starts, items, strict=True))),
}
_LONGEST_LIST = 1024


def encode_problem(value: Any) -> Any:
    if isinstance(value, Instances):
        value = {"kind": "instances", "items": list(value)}
    elif isinstance(value, Problem):
        value = arguments_of(value)
    if isinstance(value, dict):
        return {name: encode_problem(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [encode_problem(item) for item in value]
    if isinstance(value, Voter):
        source_hash = value.code.source.full
        return {"voter": value.name, "options": value.options, "source_hash": source_hash}
    if isinstance(value, np.ndarray) and value.size > _LONGEST_LIST:
        packed = zlib.compress(value.astype("<f8").tobytes(), 1)
        return {"shape": list(value.shape), "zlib_float64": base64.b64encode(packed).decode()}
    if isinstance(value, np.ndarray):
        return value.tolist()
    return str(value) if isinstance(value, Crowd | Arrivals) else value


def decode_problem(data: dict[str, Any]) -> Any:
    try:
        return _decode(data | {"kind": data["kind"]})
    except MissingCodeError:
        raise
    except (*DAMAGE, zlib.error) as error:
        raise InputError(
            f"the stored problem is damaged, or from a later release ({error})"
        ) from None


def _decode(data: Any) -> Any:
    if isinstance(data, list):
        return [_decode(item) for item in data]
    if not isinstance(data, dict):
        return data
    if "zlib_float64" in data:
        packed = zlib.decompress(base64.b64decode(data["zlib_float64"]))
        return np.frombuffer(packed, "<f8").reshape(data["shape"])
    if isinstance(name := data.get("voter"), str):
        if name not in VOTERS or VOTERS[name]().source.full != data["source_hash"]:
            raise MissingCodeError(f"voter {name!r}")
        return as_voter(name, **data["options"])
    arguments = {name: item if name == "options" else _decode(item) for name, item in data.items()}
    if "kind" not in arguments:
        return arguments
    return KINDS[one_of("kind of problem", arguments.pop("kind"), KINDS)](**arguments)
