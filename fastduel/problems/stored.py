"""Problems as JSON data, and back."""

import base64
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from fastduel.problems.arrivals import Arrivals
from fastduel.problems.crowds import Crowd
from fastduel.problems.features import Features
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


class _Reference(dict[str, Any]):
    """As JSON this is only the shape and the checksum of the features that it carries."""

    def __init__(self, features: Features) -> None:
        super().__init__(shape=list(features.values.shape), checksum=features.checksum)
        self.features = features


def encode_problem(value: Any) -> Any:
    if isinstance(value, Instances):
        value = {"kind": "instances", "items": list(value)}
    elif isinstance(value, Problem):
        value = arguments_of(value)
    if isinstance(value, dict):
        return {name: encode_problem(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [encode_problem(item) for item in value]
    if isinstance(value, Features):
        return _Reference(value) if value.values.size > _LONGEST_LIST else value.values.tolist()
    if isinstance(value, Voter):
        source_hash = value.code.source.full
        return {"voter": value.name, "options": value.options, "source_hash": source_hash}
    if isinstance(value, np.ndarray) and value.size > _LONGEST_LIST:
        packed = zlib.compress(value.astype("<f8").tobytes(), 1)
        return {"shape": list(value.shape), "zlib_float64": base64.b64encode(packed).decode()}
    if isinstance(value, np.ndarray):
        return value.tolist()
    return str(value) if isinstance(value, Crowd | Arrivals) else value


def _referring(problems: Iterable[Any]) -> Iterator[dict[str, Any]]:
    """Yield the encoded problems, and the parts of them, whose features are stored apart."""
    for problem in problems:
        if isinstance(problem, dict) and isinstance(problem.get("items"), list):
            yield from _referring(problem["items"])
        elif isinstance(problem, dict) and isinstance(problem.get("features"), dict):
            yield problem


def features_named(problems: Iterable[Any]) -> set[str]:
    """Return the checksums of the features that these encoded problems refer to."""
    return {str(part["features"].get("checksum")) for part in _referring(problems)}


def features_in(problems: Iterable[Any]) -> dict[str, Features]:
    """Return the features that these encoded problems carry, by checksum."""
    references = (part["features"] for part in _referring(problems))
    return {one["checksum"]: one.features for one in references if isinstance(one, _Reference)}


def attach_features(problems: Iterable[Any], available: Iterable[Features]) -> None:
    """Make problems that were read from JSON carry the features that they refer to."""
    by_checksum = {features.checksum: features for features in available}
    for part in _referring(problems):
        if features := by_checksum.get(str(part["features"].get("checksum"))):
            part["features"] = _Reference(features)


def decode_problem(data: dict[str, Any]) -> Any:
    if lacking := features_named([data]) - features_in([data]).keys():
        raise InputError(
            f"this problem needs the file features/{min(lacking)}.npy, which was saved beside the "
            "results; restore it, and load them again"
        )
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
    if isinstance(data, _Reference):
        return data.features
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
