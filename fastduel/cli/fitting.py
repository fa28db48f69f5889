"""The command `fastduel fit`."""

import json
import sys
from argparse import Namespace
from pathlib import Path

from fastduel.cli.arguments import COLUMN_OPTIONS, LABEL_OPTIONS, given
from fastduel.fitting.api import fit as fit_log
from fastduel.fitting.result import Fit, fit_heading
from fastduel.readers.votes.log import Votes
from fastduel.readers.votes.reader import read_votes
from fastduel.support.files import AlreadyExistsError, as_path, check_writable, write_text
from fastduel.support.tables import format_table
from fastduel.support.text import for_terminal

_FILES = ("arms.csv", "evaluators.csv", "arms.png", "evaluators.png", "report.html")


def read_log(arguments: Namespace) -> Votes:
    return read_votes(arguments.votes, **given(arguments, *COLUMN_OPTIONS, *LABEL_OPTIONS))


def _save(found: Fit, folder: Path) -> None:
    from fastduel.support.style import save_figure

    paths = [folder / name for name in _FILES]
    for path, table in zip(paths, (found.arms, found.evaluators), strict=False):
        write_text(path, f"{format_table(table, 'csv')}\n")
    save_figure(found.plot(), paths[2])
    save_figure(found.plot_evaluators(), paths[3])
    found.report(paths[4])
    print(f"Saved {', '.join(_FILES)} in {folder}", file=sys.stderr)


def _print(found: Fit, format: str, table: str) -> None:
    if format == "text":
        print(found)
    elif format == "json":
        tables = {name: getattr(found, name).to_pylist() for name in ("arms", "evaluators")}
        about = {"method": found.method, "converged": found.converged, "notes": found.notes}
        print(json.dumps(about | tables, indent=2))
    else:
        print(*map(for_terminal, fit_heading(found)), sep="\n", file=sys.stderr)
        print(format_table(getattr(found, table), format))


def fit(arguments: Namespace) -> None:
    folder = None if arguments.out is None else as_path(arguments.out)
    if folder:
        check_writable(folder)
        taken = [name for name in _FILES if (folder / name).exists()]
        if taken and not arguments.overwrite:
            raise AlreadyExistsError(
                f"{folder / taken[0]} exists; add --overwrite, or use another folder"
            )
    options = given(
        arguments, "method", "trusted", "cluster", "reliability", "prior_variance", "max_iterations"
    )
    found = fit_log(read_log(arguments), **options)
    try:
        if folder:
            _save(found, folder)
    finally:
        _print(found, arguments.format, arguments.table)
