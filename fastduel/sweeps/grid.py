"""A spec, checked in full and expanded into the series to run."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastduel.engine.columns import hashes_of_columns
from fastduel.engine.experiment import Experiment, Job, columns_in, fitted_to, numpy_stream
from fastduel.engine.settings import REPLICATES, Checkpoints, check_checkpoints, rounds_to_record
from fastduel.policies.policy import as_policies
from fastduel.problems.building import Builder, has_features, own_settings
from fastduel.problems.features import Features
from fastduel.problems.features_file import read_features
from fastduel.problems.generated import PROBLEMS
from fastduel.problems.problem import (
    Instances,
    Problem,
    default_gap,
    gap_for,
    members,
    samples_of,
    sources_of,
    with_budget,
)
from fastduel.problems.settings import BUDGET, FEATURE_SETTINGS
from fastduel.problems.stored import encode_problem
from fastduel.problems.voters import as_voter
from fastduel.readers.matrix import Matrix
from fastduel.readers.matrix_file import read_matrix
from fastduel.readers.votes.reader import as_votes
from fastduel.storage.headers import Entry
from fastduel.storage.keys import PROBLEM_KEYS, axis_value, digest, file_source
from fastduel.storage.policy_records import record_of
from fastduel.support.checks import InputError, one_of
from fastduel.support.option_text import parse_options
from fastduel.support.settings import with_defaults
from fastduel.sweeps.source import Source
from fastduel.sweeps.spec import TOP_KEYS, TOP_SETTINGS, SpecReader, check_size, combinations
from fastduel.sweeps.variants import policy_variants
from fastduel.versions import ENGINE_VERSION

_SCORED = ("bradley-terry", "intransitive")
_ONLY_FOR = {
    "spread": ("mallows",),
    "score_variance": (*_SCORED, "linear"),
    "pair_variance": _SCORED,
    **dict.fromkeys(FEATURE_SETTINGS, ("linear",)),
}
_FILE_KEYS = ("matrix", "votes", "features")


@dataclass(frozen=True, eq=False)
class Grid:
    source: Source
    jobs: dict[Job, Entry]  # each with what the manifest will say of it, less its key
    axes: list[str]
    problems: dict[str, Any]  # encoded, by key
    replicates: int
    seed: int
    checkpoints: Checkpoints
    about: dict[str, str]  # each problem in words, for where its code is absent
    redo: set[str]  # labels


class _Files:
    """Builds problems from files beside the spec. `used` has the hashes of the last one's."""

    def __init__(self, folder: Path, replay: Callable[..., Problem]) -> None:
        self._folder, self._replay, self.used = folder, replay, dict[str, str]()
        self._open = functools.cache(self._open_matrix)
        self._open_features = functools.cache(read_features)

    def build(self, settings: Mapping[str, Any]) -> Problem:
        self.used = {}
        return Builder(self._matrix, self._log, read_features=self._features).build(settings)

    def _open_matrix(self, path: str, counts: bool) -> tuple[Matrix, str]:
        matrix = read_matrix(self._folder / path, counts=counts)
        return matrix, digest(encode_problem([matrix.preferences, matrix.names]))

    def _matrix(self, path: str, counts: bool) -> Matrix:
        matrix, self.used[file_source(path, counts)] = self._open(path, counts)
        return matrix

    def _features(self, path: str) -> Features:
        features = self._open_features(self._folder / path)
        self.used[file_source(path)] = features.checksum
        return features

    def _log(self, log: Any, **settings: Any) -> Problem:
        if isinstance(path := log, str):
            log = as_votes(self._folder / path)
            self.used[file_source(path)] = axis_value("votes", log)
        return self._replay(log, **settings)


def read_grid(
    source: Source,
    replicates: int | None,
    redo: Iterable[str] | str,
    replay: Callable[..., Problem],
) -> Grid:
    """Check the spec and return its grid. `replay` builds a problem from a vote log."""
    reader = SpecReader(source)
    top = {name: setting.default for name, setting in TOP_SETTINGS.items()}
    top |= reader.table("", (*TOP_KEYS, BUDGET.name))

    def single(name: str) -> Any:
        with source.at(name):
            return TOP_SETTINGS[name](top[name])

    with source.at("policies"):
        policies = as_policies(top.get("policies", []))
    labels = [policy.label for policy in policies]
    to_redo = [redo] if isinstance(redo, str) else redo
    redone = {one_of("policy to redo:", label, labels) for label in to_redo}
    seed, in_spec = single("seed"), single("replicates")
    checkpoints, metrics = single("checkpoints"), single("metrics")
    count = in_spec if replicates is None else REPLICATES(replicates)
    problem = reader.problem(policies)
    if BUDGET.name in top:  # where `simulate` has it, and where it reaches problems from Python
        if BUDGET.name in problem:
            with source.at(BUDGET.name):
                raise InputError("budget is both at the top and under [problem]; keep one")
        problem[BUDGET.name] = reader.values("", BUDGET, top[BUDGET.name])
    rest = {name: reader.values("", TOP_SETTINGS[name], top[name]) for name in ("horizon", "gap")}
    option_sizes, expansion = policy_variants(reader, policies)
    sizes = {n: len(v) for n, v in ({"policies": policies} | problem | rest).items()} | option_sizes
    check_size(math.prod(sizes.values()), [f"{n} {k:,}" for n, k in sizes.items() if k > 1])
    with source.at("checkpoints"):
        check_checkpoints(checkpoints, max(rest["horizon"]))
        recorded = {horizon: rounds_to_record(checkpoints, horizon) for horizon in rest["horizon"]}

    if min(rest["horizon"]) > (most_played := single("most_played")):
        with source.at("most_played"):
            raise InputError(f"every horizon is above most_played; add {most_played} to them")

    variants, files = list(expansion), _Files(source.folder, replay)
    grid = Grid(source, {}, reader.axes, {}, count, seed, checkpoints, {}, redone)
    points = []
    for place, settings in _problem_points(problem, reader.feature_keys):
        if reader.crowd_follows_arms:
            settings["evaluators"] = settings["arms"]
        with source.at("problem", *(name for name in _FILE_KEYS if name in settings)):
            budget = settings.pop(BUDGET.name) if BUDGET.name in top else None
            built = with_budget(settings.get("problem") or files.build(settings), budget)
        points.append((place, settings, built, files.used))
    # All points share the default gap, so that their regrets can stand in one table.
    if None in rest["gap"].values():
        gap = default_gap(Instances(one for _, _, built, _ in points for one in members(built)))
        rest["gap"] = {gap: gap}
    for place, settings, built, used in points:
        with source.at("policies"):
            fitted = [(chosen, fitted_to(built, policy)) for chosen, policy in variants]
        with source.at("metrics"):
            columns = columns_in(built, metrics)
        encoded = encode_problem(built)
        problem_key, sizes_in_force = digest(encoded), _in_force(members(built)[0], settings)
        grid.problems[problem_key], grid.about[problem_key] = encoded, str(built)
        code = {} if "problem" in settings else sources_of(built)
        sources = {owner: one.full for owner, one in code.items()} | used
        stream = numpy_stream(built)
        for point in combinations(rest):
            with source.at("gap"):
                horizon, gap = point["horizon"], gap_for(built, point["gap"])
            experiment = Experiment(built, horizon, seed, gap, recorded[horizon], columns)
            for chosen, policy in fitted:
                if horizon <= most_played or policy.may_skip:
                    grid.jobs[Job(experiment, policy)] = Entry(
                        key="",
                        engine_version=ENGINE_VERSION,
                        values=place | point | chosen,
                        sizes=sizes_in_force,
                        problem=problem_key,
                        numpy_stream=stream,
                        policy=record_of(policy),
                        sources=sources,
                        more_metrics=hashes_of_columns(columns),
                        replicates=count,
                    )
    if both := set(grid.axes).intersection(name for job in grid.jobs for name in job.columns):
        raise InputError(
            f"{min(both)} is both an axis and a metric; rename one, or name the problems in a dict"
        )
    return grid


def _problem_points(
    table: dict[str, dict[Any, Any]], feature_keys: set[str]
) -> Iterator[tuple[dict[str, Any], ...]]:
    """Yield each point's axis values and its settings, less those that do not apply there."""
    seen = set()
    for place in combinations(table):
        settings = {name: table[name][key] for name, key in place.items()}
        voter, own = settings.get("voter"), own_settings(settings.get("kind"))
        for name in [name for name in place if name not in {*PROBLEM_KEYS, *feature_keys, *own}]:
            value, option = settings.pop(name), name.removeprefix("voter.")
            if voter and option in voter.options:
                voter = settings["voter"] = as_voter(voter, **{option: value})
            else:
                del place[name]
        if len(table.get("kind", ())) > 1:
            for name, kinds in _ONLY_FOR.items():
                applies = settings["kind"] in kinds and settings["kind"] not in PROBLEMS
                if name in settings and name not in own and not applies:
                    del place[name], settings[name]
        if (text := repr(place)) not in seen:
            seen.add(text)
            yield place, settings


def _in_force(problem: Problem, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values that follow from the settings, in case one becomes an axis later."""
    found: dict[str, Any] = {"arms": problem.arms, "evaluators": problem.evaluators}
    if not settings.keys() & {"problem", "matrix", "votes", "table1"}:
        found["kind"] = "mallows" if "spread" in settings else "bradley-terry"
    if voter := settings.get("voter"):
        found |= {f"voter.{name}": value for name, value in voter.options.items()}
        found |= {name: value for name, value in voter.options.items() if name not in PROBLEM_KEYS}
    if has_features(settings):
        first = samples_of(problem)[0]
        found |= {"kind": "linear", "dimension": first.dimension, "fresh": first.fresh}
        found["feature_range"] = first.feature_range
    if own := own_settings(settings.get("kind")):
        found |= with_defaults(parse_options(settings["kind"])[1], own)
    return found
