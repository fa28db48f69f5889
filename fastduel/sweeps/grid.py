"""A spec, checked in full and expanded into the series to run."""

import functools
import itertools
import math
import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastduel.engine.curves import KEY_COLUMNS
from fastduel.engine.experiment import Experiment, Job, fitted_to
from fastduel.engine.metrics import METRICS
from fastduel.engine.settings import (
    CHECKPOINTS,
    GAP,
    HORIZON,
    REPLICATES,
    RUN_SETTINGS,
    SEED,
    check_checkpoints,
    rounds_to_record,
)
from fastduel.policies.catalogue import ESTIMATORS, built_in_options
from fastduel.policies.policy import (
    Policy,
    as_policies,
    given_options,
    options_of,
    record_of,
    rule_of,
    with_options,
)
from fastduel.problems.building import build_problem
from fastduel.problems.problem import AnyProblem, Problem, check_gap, members
from fastduel.problems.settings import SETTINGS
from fastduel.problems.stored import encode_problem
from fastduel.readers.matrix_file import read_matrix
from fastduel.support.checks import InputError, one_of, shown
from fastduel.support.settings import Setting, choice
from fastduel.sweeps.keys import PROBLEM, Entry, digest, plain_value, series_key
from fastduel.sweeps.source import Source

MAX_SERIES = 50_000
Variant = tuple[dict[str, Any], Policy]  # the options that an axis set, and the policy with them
_TOP_KEYS = ("policies", *RUN_SETTINGS, "problem", "options")
_TOP_AXES = (HORIZON, GAP)


@dataclass(frozen=True, eq=False)
class Grid:
    source: Source
    jobs: dict[Job, Entry]  # each with what the manifest says of it
    axes: list[str]
    problems: dict[str, Any]  # encoded, by key
    replicates: int
    seed: int
    checkpoints: int | list[int]


def _is_axis(setting: Setting, given: Any) -> bool:
    if not isinstance(given, list | tuple | range | np.ndarray):
        return False
    if setting.name == "matrix":  # a row of numbers belongs to one matrix
        return not any(isinstance(row, Iterable) and _is_numbers(row) for row in given)
    return not (setting.list_is_value and _is_numbers(given))


def _is_numbers(items: Iterable[Any]) -> bool:
    return all(isinstance(item, numbers.Real) for item in items)


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.axes: list[str] = []

    def table(self, name: str, valid: Any) -> Mapping[str, Any]:
        table = self.source.data.get(name, {}) if name else self.source.data
        with self.source.at(name):
            if not isinstance(table, Mapping):
                raise InputError(f"{name} must be a table, written [{name}], not {shown(table)}")
        homes = dict.fromkeys(built_in_options(), "under [options]") if name != "options" else {}
        homes |= dict.fromkeys(SETTINGS, "under [problem]")
        homes |= dict.fromkeys(_TOP_KEYS, "at the top, above any table")
        for key in table:
            with self.source.at(*filter(None, (name, str(key)))):
                if key in homes and key not in valid:
                    raise InputError(f"{key} belongs {homes[key]}")
                one_of("key" if name != "options" else "option for these policies:", key, valid)
        return table

    def values(self, table: str, setting: Setting, given: Any) -> dict[Any, Any]:
        """The checked values, each under the plain form that a column of results holds."""
        name, is_axis = setting.name, _is_axis(setting, given)
        listed, values = given if is_axis else [given], {}
        with self.source.at(*filter(None, (table, name))):
            _check_size(len(listed), [f"{name} {len(listed):,}"])
            for value in (setting.check(name, value) for value in listed):
                if (plain := plain_value(name, value)) in values:
                    raise InputError(f"{name} lists {shown(plain)} twice; remove one")
                values[plain] = value
            if not values:
                raise InputError(f"the list for {name} is empty; give it a value or remove it")
        self.axes += [name] * is_axis
        return values

    def problem(self) -> dict[str, dict[Any, Any]]:
        """A table of settings, or problems themselves: one, a list, or a dict that names them."""
        given = self.source.data.get("problem", {})
        if not isinstance(given, Mapping | str):
            return {"problem": self.values("", PROBLEM, given)}
        if isinstance(given, Mapping) and any(isinstance(v, AnyProblem) for v in given.values()):
            self.axes.append("problem")
            with self.source.at("problem"):
                return {"problem": {str(name): PROBLEM(one) for name, one in given.items()}}
        table = self.table("problem", SETTINGS)
        return {name: self.values("problem", SETTINGS[name], table[name]) for name in table}


def _check_size(size: int, factors: list[str]) -> None:
    if size > MAX_SERIES:
        raise InputError(
            f"the grid has {size:,} series ({' × '.join(factors)}), and the limit is "
            f"{MAX_SERIES:,}; shorten an axis or split the sweep"
        )


def _combinations(choices: Mapping[str, Iterable[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(choices, row, strict=True)) for row in itertools.product(*choices.values()))


def _refuse_clash(source: Source, policy: Policy, names: Iterable[str]) -> None:
    for name in given_options(policy).keys() & set(names):
        with source.at("options", name):
            raise InputError(f"policy {policy.label!r} also sets {name}; keep one of the two")


def _variants(reader: _Reader, policies: list[Policy]) -> tuple[dict[str, int], Iterator[Variant]]:
    """The size of each option's axis, and each policy under every mix of the options it takes."""
    source, given = reader.source, reader.source.data.get("options")
    bases: list[Variant] = [({}, policy) for policy in policies]
    sizes = {}
    if isinstance(given, Mapping) and "estimator" in given:  # it decides which other options apply
        setting = Setting("estimator", None, choice(*ESTIMATORS), "")
        names = list(reader.values("options", setting, given["estimator"]))
        sizes["estimator"], bases = len(names), []
        for policy in policies:
            _refuse_clash(source, policy, ["estimator"])
            with source.at("options", "estimator"):
                own = [policy.estimator] if rule_of(policy).needs_estimator else names
                bases += [
                    ({"estimator": name}, with_options(policy, estimator=name)) for name in own
                ]
    valid = {name: option for _, policy in bases for name, option in options_of(policy).items()}
    options = {}
    for name, values in reader.table("options", [*valid, "estimator"]).items():
        with source.at("options", name):
            if name in (*_TOP_KEYS, *SETTINGS, *KEY_COLUMNS, *METRICS, "series"):
                raise InputError(f"a sweep has another use for the name {name}; rename the option")
        if name != "estimator":
            options[name] = reader.values("options", valid[name], values)

    def expand() -> Iterator[Variant]:
        for base, policy in bases:
            own = {name: values for name, values in options.items() if name in policy.options}
            _refuse_clash(source, policy, own)
            for chosen in _combinations(own):
                yield base | chosen, with_options(policy, **chosen)

    return sizes | {name: len(values) for name, values in options.items()}, expand()


def read_grid(source: Source, replicates: int | None, replay: Callable[..., Problem]) -> Grid:
    """`replay` builds a problem from a vote log."""
    reader = _Reader(source)
    top = reader.table("", _TOP_KEYS)

    def single(setting: Setting) -> Any:
        with source.at(setting.name):
            return setting(top.get(setting.name, setting.default))

    with source.at("policies"):
        policies = as_policies(top.get("policies", []))
    seed, in_spec, checkpoints = map(single, (SEED, REPLICATES, CHECKPOINTS))
    count = in_spec if replicates is None else REPLICATES(replicates)
    problem = reader.problem()
    rest = {one.name: reader.values("", one, top.get(one.name, one.default)) for one in _TOP_AXES}
    option_sizes, expansion = _variants(reader, policies)
    sizes = {n: len(v) for n, v in ({"policies": policies} | problem | rest).items()} | option_sizes
    _check_size(math.prod(sizes.values()), [f"{n} {k:,}" for n, k in sizes.items() if k > 1])
    with source.at("checkpoints"):
        check_checkpoints(checkpoints, max(rest["horizon"]))
        recorded = {horizon: rounds_to_record(checkpoints, horizon) for horizon in rest["horizon"]}

    read = functools.cache(lambda path, counts: read_matrix(source.folder / path, counts=counts))

    def replay_beside(log: Any, **settings: Any) -> Problem:
        return replay(source.folder / log if isinstance(log, str) else log, **settings)

    variants, jobs, problems = list(expansion), {}, {}
    for place in _combinations(problem):
        settings = {name: problem[name][plain] for name, plain in place.items()}
        with source.at("problem", *(name for name in ("matrix", "votes") if name in settings)):
            built = settings.get("problem") or build_problem(settings, read, replay_beside)
        with source.at("policies"):
            fitted = [(chosen, fitted_to(built, policy)) for chosen, policy in variants]
        encoded, first = encode_problem(built), members(built)[0]
        problems[problem_key := digest(encoded)] = encoded
        for point in _combinations(rest):
            horizon, gap = point["horizon"], point["gap"]
            with source.at("gap"):
                check_gap(built, gap)
            experiment = Experiment(built, horizon, seed, gap, recorded[horizon])
            for chosen, policy in fitted:
                job = Job(experiment, policy, series_key(problem_key, experiment, policy))
                jobs[job] = {
                    "key": job.key,
                    "values": place | point | chosen,
                    "sizes": {"arms": first.arms, "evaluators": first.evaluators},
                    "problem": problem_key,
                    "policy": record_of(policy),
                    "replicates": count,
                }
    return Grid(source, jobs, reader.axes, problems, count, seed, checkpoints)
