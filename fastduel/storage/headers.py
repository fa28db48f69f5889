"""What the JSON header of each stored format holds. A header is checked against these types."""

import functools
import types
from pathlib import Path
from typing import Any, NotRequired, TypedDict, get_args, get_origin, get_type_hints, is_typeddict

from fastduel.support.checks import InputError

# To change a format, raise its version, upgrade the older one in migrations/, and add a small
# file of the new one to tests/stored/.
RUN_FORMAT, SWEEP_FORMAT, PART_FORMAT, AGENT_FORMAT = 2, 3, 2, 3


class PolicyRecord(TypedDict):
    label: str
    text: str
    name: str
    estimator: str
    options: dict[str, Any]
    source_hash: NotRequired[str]  # of a user's code


class Header(TypedDict):
    format: str
    format_version: int
    fastduel_version: str
    engine_version: int
    cpu_target: str
    numpy_version: str | None
    old_hashes: NotRequired[list[str]]  # taken in an earlier way, and not yet matched with code


class RunHeader(Header):
    problem: dict[str, Any]
    about: str | None  # the problem in words
    numpy_stream: str | None  # the NumPy whose Generator drew the instances, if one did
    horizon: int
    replicates: int
    seed: int
    gap: str
    checkpoints: list[int]
    metrics: list[str]
    more_metrics: dict[str, str | None]  # those that were asked for, with the hash of a user's
    policies: list[PolicyRecord]
    command: NotRequired[str]


class AgentSettings(TypedDict):
    policy: PolicyRecord
    arms: list[str | None]
    returns_names: bool
    evaluators: list[str | None]
    evaluator_capacity: int
    reliability: list[Any]  # pairs of an evaluator's index and a value
    cost: list[Any]  # likewise
    seed: int
    distinct: bool
    handed_out: int
    retired: list[int]
    arms_changed_at: int  # the votes heard before an arm was last added or retired
    dimension: NotRequired[int]  # these two only if the arms have features
    first_arms: NotRequired[int]  # how many it began with


class AgentHeader(Header, AgentSettings):
    pass


class Entry(TypedDict):
    """One series of a sweep."""

    key: str  # what its rows in the parts are called
    engine_version: int  # that began it; a later one may have added replicates
    values: dict[str, Any]  # the settings that the spec gave
    sizes: dict[str, Any]  # settings that follow from those
    problem: str  # a key of the manifest's problems
    numpy_stream: str | None
    policy: PolicyRecord
    sources: dict[str, str]  # the hashes of the files and users' code in the problem
    more_metrics: dict[str, str | None]
    replicates: int


class SpecRecord(TypedDict):
    name: str | None
    text: str
    replicates: int


class Manifest(Header):
    seed: int
    checkpoints: Any
    metrics: list[str]
    axes: list[str]
    specs: list[SpecRecord]
    problems: dict[str, dict[str, Any]]
    about: dict[str, str]  # each problem in words
    series: list[Entry]
    key_salt: str  # a part of every new series' key, which each redo changes


class ChunkRecord(TypedDict):
    series: str
    start: int
    stop: int
    cpu_target: str


class PartHeader(TypedDict):
    format: str
    format_version: int
    engine_version: int
    chunks: list[ChunkRecord]  # one for each row group


def check_format(header: Any, kind: str, newest: int, path: Path) -> None:
    """Refuse a header that is not ours, or that a later release wrote."""
    if not isinstance(header, dict) or header.get("format") != kind:
        raise InputError(f"{path} is not a fastduel {kind}; give a path that fastduel saved")
    version = header.get("format_version")
    if version not in range(1, newest + 1):
        raise InputError(
            f"{path} has {kind} format version {version!r}, and this release reads versions up "
            f"to {newest}; upgrade fastduel"
        )


_fields_of = functools.cache(get_type_hints)


def checked(data: Any, kind: Any, place: str = "the header") -> Any:
    """Return the JSON data, or raise ValueError if it is not of this type."""
    if kind is Any:
        return data
    outer = kind if isinstance(kind, types.UnionType) else get_origin(kind) or kind
    if not isinstance(data, dict if is_typeddict(kind) else outer):
        raise ValueError(f"{place} is missing or of the wrong type")
    if is_typeddict(kind):
        for key, inner in _fields_of(kind).items():
            if key in data or key in kind.__required_keys__:
                checked(data.get(key, ...), inner, repr(key))
    elif outer in (list, dict):
        for item in data.values() if outer is dict else data:
            checked(item, get_args(kind)[-1], f"an item of {place}")
    return data
