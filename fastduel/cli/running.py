"""The commands `fastduel run` and `fastduel sweep`."""

import functools
import shlex
import sys
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import fastduel.api as api
from fastduel.analysis.results import Results, dataset_of
from fastduel.cli.arguments import (
    DEFAULT_POLICIES,
    DEFAULT_WITH_FEATURES,
    LOG_OPTIONS,
    flag_of,
    given,
)
from fastduel.cli.fitting import read_log
from fastduel.display.text import for_terminal
from fastduel.engine.settings import RUN_SETTINGS
from fastduel.estimators.options import TRUSTED
from fastduel.fitting.api import Replay
from fastduel.fitting.result import fit_in_words
from fastduel.policies.policy import Policy, as_policies
from fastduel.problems.building import Builder
from fastduel.problems.features_file import read_features
from fastduel.problems.problem import Problem
from fastduel.problems.settings import SETTINGS
from fastduel.readers.matrix import Matrix
from fastduel.readers.matrix_file import read_matrix
from fastduel.storage.run_file import check_destination
from fastduel.support.checks import InputError
from fastduel.support.files import as_path
from fastduel.support.formats import RUN_FILE
from fastduel.support.option_text import read_value

PLOT_FILE = "regret.png"


def _note(message: str) -> None:
    print(message, file=sys.stderr)


def _problem(arguments: Namespace) -> Problem:
    settings = given(arguments, *SETTINGS)
    for_a_log = given(arguments, *LOG_OPTIONS, "source", "position", "ties")
    if for_a_log and arguments.votes is None:
        name, value = next(iter(for_a_log.items()))
        raise InputError(f"{flag_of(name, value)} does not apply here; add --votes FILE")

    def replay(path: str, **settings: Any) -> Problem:
        problem = Replay(read_log(arguments), trusted=arguments.trusted, **settings)
        _note("\n".join(map(for_terminal, fit_in_words(problem.fit))))
        return problem

    def read(path: str, counts: bool) -> Matrix:
        matrix = read_matrix(path, counts=counts, encoding=arguments.encoding)
        for note in matrix.notes:
            _note(note)
        return matrix

    joined = {name: " ".join(v) if isinstance(v, list) else v for name, v in settings.items()}
    if "theta" in joined:  # one number may be for a user's problem that has this option
        joined["theta"] = read_value(joined["theta"])
    return Builder(read, replay, flag_of, functools.cache(read_features)).build(joined)


def _policies(arguments: Namespace, defaults: Sequence[str]) -> list[Policy]:
    """Give --trusted to each policy that learns reliabilities: names for a log, else indices."""
    policies = as_policies(arguments.policy or defaults)
    if not arguments.trusted:
        return policies
    trusted = arguments.trusted if arguments.votes else "+".join(arguments.trusted)
    if not arguments.votes and not any(map(_takes_trust, policies)):
        raise InputError("--trusted needs a policy that learns reliabilities, such as bs-ts")
    return [p.trusting(trusted) if _takes_trust(p) and not p.trusted else p for p in policies]


def _takes_trust(policy: Policy) -> bool:
    return TRUSTED in policy.estimator_code.options


def _print_results(results: Results, format: str) -> None:
    if format == "text":
        print(results)
    else:
        _note("\n".join(dataset_of(results).heading()))
        print(results.table(format))


def _without_destination(words: Sequence[str]) -> list[str]:
    kept = [word for word in words if word != "--overwrite" and not word.startswith("--out=")]
    while "--out" in kept:
        del kept[kept.index("--out") : kept.index("--out") + 2]
    return kept


def run(arguments: Namespace) -> None:
    policies = _policies(arguments, DEFAULT_POLICIES)  # a mistake shows before a log is fitted
    folder = None if arguments.out is None else as_path(arguments.out)
    if folder:
        check_destination(folder, arguments.overwrite)
    settings = given(arguments, *RUN_SETTINGS, "n_jobs")
    problem = _problem(arguments)
    if problem.dimension:
        policies = _policies(arguments, DEFAULT_WITH_FEATURES)
    results = api.simulate(problem, policies, **settings)
    command = shlex.join(["fastduel", *_without_destination(arguments.words)])
    dataset_of(results).settings["command"] = command
    try:
        if folder:
            from fastduel.display.canvas import save_figure

            results.save(folder, overwrite=arguments.overwrite)
            save_figure(results.plot(), folder / PLOT_FILE)
            _note(f"Saved {folder / RUN_FILE} and {folder / PLOT_FILE}")
    finally:
        _print_results(results, arguments.format)


def sweep(arguments: Namespace) -> None:
    common = given(arguments, "replicates", "n_jobs", "redo")
    if arguments.dry_run:
        print(api.plan_sweep(arguments.spec, arguments.out, **common))
        return
    if arguments.out is None:
        raise InputError("a sweep needs a folder; add --out DIR, or --dry-run to only check it")
    results = api.sweep(arguments.spec, arguments.out, scheduler=arguments.scheduler, **common)
    if arguments.format == "text":
        series = dataset_of(results).series
        runs = sum(one.done for one in series)
        print(f"{arguments.out} holds {runs:,} runs in {len(series):,} series.")
        print(f"See them with: fastduel report {shlex.quote(arguments.out)}")
    else:
        _print_results(results, arguments.format)
