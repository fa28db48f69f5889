"""A spec, checked in full and expanded into the series to run."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastduel.engine.columns import columns_for, hashes_of_columns
from fastduel.engine.experiment import KEY_COLUMNS, Experiment, Job, fitted_to
from fastduel.engine.metrics import DEFAULT_METRICS
from fastduel.engine.settings import (
    CHECKPOINTS,
    GAP,
    HORIZON,
    MORE_METRICS,
    REPLICATES,
    SEED,
    Checkpoints,
    check_checkpoints,
    rounds_to_record,
)
from fastduel.estimators.options import ASK
from fastduel.policies.catalogue import ESTIMATORS
from fastduel.policies.policy import (
    Policy,
    as_policies,
    given_options,
    hashes_of,
    may_skip,
    option_key,
    options_of,
    record_of,
    rule_of,
    ways_to_ask,
    with_options,
)
from fastduel.problems.building import Builder, own_settings
from fastduel.problems.problem import Problem, check_gap, members, sources_of
from fastduel.problems.stored import encode_problem
from fastduel.problems.voters import as_voter
from fastduel.readers.matrix import Matrix
from fastduel.readers.matrix_file import read_matrix
from fastduel.readers.votes.reader import as_votes
from fastduel.storage.keys import PROBLEM_KEYS, Entry, digest, file_source, plain_value, series_key
from fastduel.support.checks import InputError, one_of
from fastduel.support.option_text import parse_options
from fastduel.support.settings import Setting, choice, with_defaults
from fastduel.sweeps.source import Source
from fastduel.sweeps.spec import MOST_PLAYED, TOP_KEYS, SpecReader, check_size, combinations
from fastduel.versions import FIRST_OPTIONS

Variant = tuple[dict[str, Any], Policy]  # the options that an axis set, and the policy with them
_SCORED = ("bradley-terry", "intransitive")
_ONLY_FOR = {"spread": ("mallows",), "score_variance": _SCORED, "pair_variance": _SCORED}
_TOP_AXES = (HORIZON, GAP)


@dataclass(frozen=True, eq=False)
class Grid:
    source: Source
    jobs: dict[Job, Entry]  # each with what the manifest says of it
    axes: list[str]
    problems: dict[str, Any]  # encoded, by key
    replicates: int
    seed: int
    checkpoints: Checkpoints
    about: dict[str, str]  # each problem in words, for where its code is absent
    redo: set[str]  # labels


def _refuse_clash(source: Source, policy: Policy, names: Iterable[str]) -> None:
    for name in given_options(policy).keys() & set(names):
        with source.at("options", name):
            raise InputError(f"policy {policy.label!r} also sets {name}; keep one of the two")


def _values_for(policy: Policy, name: str, values: Iterable[Any], axis: Setting) -> list[Any]:
    """Those of an option's values that this policy runs with."""
    option = options_of(policy).get(option_key(policy, name))
    # A user's option keeps its name to itself, if ours came after 0.1.0.
    if not option or (axis.is_users and not option.is_users and name not in FIRST_OPTIONS):
        return []
    is_ask = option.help == ASK.help
    return [value for value in values if not is_ask or value in ways_to_ask(policy)]


def _variants(
    reader: SpecReader, policies: list[Policy]
) -> tuple[dict[str, int], Iterator[Variant]]:
    """The size of each option's axis, and each policy under every mix of the options it takes."""
    source, given = reader.source, reader.tables["options"]
    bases: list[Variant] = [({}, policy) for policy in policies]
    sizes = {}
    if "estimator" in given:  # it decides which other options apply
        setting = Setting("estimator", "", choice(*ESTIMATORS), "")
        names = list(reader.values("options", setting, given["estimator"]))
        sizes["estimator"], bases = len(names), []
        for policy in policies:
            _refuse_clash(source, policy, ["estimator"])
            with source.at("options", "estimator"):
                own = [policy.estimator] if rule_of(policy).needs_estimator else names
                bases += [
                    ({"estimator": name}, with_options(policy, estimator=name)) for name in own
                ]
    valid: dict[str, Setting] = {}
    for _, policy in sorted(bases, key=lambda base: bool(hashes_of(base[1]))):
        known = options_of(policy)
        aliases = (name for name in given if option_key(policy, str(name)) in known)
        known = known | {name: known[option_key(policy, name)] for name in aliases}
        valid |= {n: one for n, one in known.items() if not (n in valid and valid[n].is_users)}
    if "ask" in valid and not valid["ask"].is_users:
        ways = (way for _, policy in bases for way in ways_to_ask(policy))
        valid["ask"] = dataclasses.replace(ASK, check=choice(*dict.fromkeys(ways)))
    options, taken = {}, {"arms", "evaluators", *reader.tables["problem"]}
    for name, values in reader.table("options", [*valid, "estimator"]).items():
        with source.at("options", name):
            if name != "metrics" and name in (
                *TOP_KEYS,
                *taken,
                *KEY_COLUMNS,
                *DEFAULT_METRICS,
                "series",
            ):
                raise InputError(f"a sweep has another use for the name {name}; rename the option")
        if name != "estimator":
            options[name] = reader.values(
                "options", dataclasses.replace(valid[name], name=name), values
            )

    def expand() -> Iterator[Variant]:
        for base, policy in bases:
            listed = {
                name: _values_for(policy, name, options[name], valid[name]) for name in options
            }
            own = {name: values for name, values in listed.items() if values}
            _refuse_clash(source, policy, own)
            for chosen in combinations(own):
                yield base | chosen, with_options(policy, **chosen)

    return sizes | {name: len(values) for name, values in options.items()}, expand()


class _Files:
    """Builds problems from files beside the spec. `used` has the hashes of the last one's."""

    def __init__(self, folder: Path, replay: Callable[..., Problem]) -> None:
        self._folder, self._replay, self.used = folder, replay, dict[str, str]()
        self._open = functools.cache(self._open_matrix)

    def build(self, settings: Mapping[str, Any]) -> Problem:
        self.used = {}
        return Builder(self._matrix, self._log).build(settings)

    def _open_matrix(self, path: str, counts: bool) -> tuple[Matrix, str]:
        matrix = read_matrix(self._folder / path, counts=counts)
        return matrix, digest(encode_problem([matrix.preferences, matrix.names]))

    def _matrix(self, path: str, counts: bool) -> Matrix:
        matrix, self.used[file_source(path, counts)] = self._open(path, counts)
        return matrix

    def _log(self, log: Any, **settings: Any) -> Problem:
        if isinstance(path := log, str):
            log = as_votes(self._folder / path)
            self.used[file_source(path)] = plain_value("votes", log)
        return self._replay(log, **settings)


def read_grid(
    source: Source,
    replicates: int | None,
    redo: Iterable[str] | str,
    replay: Callable[..., Problem],
) -> Grid:
    """`replay` builds a problem from a vote log."""
    reader = SpecReader(source)
    top = reader.table("", TOP_KEYS)

    def single(setting: Setting) -> Any:
        with source.at(setting.name):
            return setting(top.get(setting.name, setting.default))

    with source.at("policies"):
        policies = as_policies(top.get("policies", []))
    labels = [policy.label for policy in policies]
    redone = {
        one_of("policy to redo:", label, labels)
        for label in ([redo] if isinstance(redo, str) else redo)
    }
    seed, in_spec, checkpoints, metrics = map(single, (SEED, REPLICATES, CHECKPOINTS, MORE_METRICS))
    count = in_spec if replicates is None else REPLICATES(replicates)
    problem = reader.problem(policies)
    rest = {one.name: reader.values("", one, top.get(one.name, one.default)) for one in _TOP_AXES}
    option_sizes, expansion = _variants(reader, policies)
    sizes = {n: len(v) for n, v in ({"policies": policies} | problem | rest).items()} | option_sizes
    check_size(math.prod(sizes.values()), [f"{n} {k:,}" for n, k in sizes.items() if k > 1])
    with source.at("checkpoints"):
        check_checkpoints(checkpoints, max(rest["horizon"]))
        recorded = {horizon: rounds_to_record(checkpoints, horizon) for horizon in rest["horizon"]}

    if min(rest["horizon"]) > (most_played := single(MOST_PLAYED)):
        with source.at("most_played"):
            raise InputError(f"every horizon is above most_played; add {most_played} to them")

    variants, files = list(expansion), _Files(source.folder, replay)
    grid = Grid(source, {}, reader.axes, {}, count, seed, checkpoints, {}, redone)
    for place, settings in _problem_points(problem):
        with source.at("problem", *(name for name in ("matrix", "votes") if name in settings)):
            built = settings.get("problem") or files.build(settings)
        with source.at("policies"):
            fitted = [(chosen, fitted_to(built, policy)) for chosen, policy in variants]
        with source.at("metrics"):
            columns = columns_for(metrics, min(member.arms for member in members(built)))
        encoded, extras = encode_problem(built), {"metrics": hashes_of_columns(columns)}
        problem_key = digest(encoded)
        grid.problems[problem_key], grid.about[problem_key] = encoded, str(built)
        sources = {} if "problem" in settings else sources_of(built)
        shared = {
            "sizes": _in_force(members(built)[0], settings),
            "problem": problem_key,
            "sources": {owner: code.full for owner, code in sources.items()} | files.used,
            "extras": extras,
            "replicates": count,
        }
        for point in combinations(rest):
            horizon, gap = point["horizon"], point["gap"]
            with source.at("gap"):
                check_gap(built, gap)
            experiment = Experiment(built, horizon, seed, gap, recorded[horizon], columns)
            for chosen, policy in fitted:
                if horizon > most_played and not may_skip(policy):
                    continue
                job = Job(experiment, policy, series_key(problem_key, experiment, policy, extras))
                own = {
                    "key": job.key,
                    "values": place | point | chosen,
                    "policy": record_of(policy),
                }
                grid.jobs[job] = own | shared
    for name in set(grid.axes).intersection(name for job in grid.jobs for name in job.columns):
        raise InputError(
            f"{name} is both an axis and a metric; rename one, or name the problems in a dict"
        )
    return grid


def _problem_points(table: dict[str, dict[Any, Any]]) -> Iterator[tuple[Entry, dict[str, Any]]]:
    """Each point's plain values, and its settings. A user's option counts only where it applies."""
    seen = set()
    for place in combinations(table):
        settings = {name: table[name][plain] for name, plain in place.items()}
        voter, own = settings.get("voter"), own_settings(settings.get("kind"))
        for name in [name for name in place if name not in PROBLEM_KEYS and name not in own]:
            value, option = settings.pop(name), name.removeprefix("voter.")
            if voter and option in voter.options:
                voter = settings["voter"] = as_voter(voter, **{option: value})
            else:
                del place[name]
        for name, kinds in _ONLY_FOR.items() if len(table.get("kind", ())) > 1 else ():
            if name in place and name not in own and settings["kind"] not in kinds:
                del place[name], settings[name]
        if (text := repr(place)) not in seen:
            seen.add(text)
            yield place, settings


def _in_force(problem: Problem, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Values that follow from the others, in case one becomes an axis later."""
    found: dict[str, Any] = {"arms": problem.arms, "evaluators": problem.evaluators}
    if not settings.keys() & {"problem", "matrix", "votes", "table1"}:
        found["kind"] = "mallows" if "spread" in settings else "bradley-terry"
    for name, value in settings["voter"].options.items() if settings.get("voter") else ():
        found |= {f"voter.{name}": value} | ({} if name in PROBLEM_KEYS else {name: value})
    if own := own_settings(settings.get("kind")):
        found |= with_defaults(parse_options(settings["kind"])[1], own)
    return found
