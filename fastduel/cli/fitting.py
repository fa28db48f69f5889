"""The command `fastduel fit`."""

import json
import os
import re
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastduel.cli.arguments import LOG_OPTIONS, given
from fastduel.display.tables import format_table
from fastduel.display.text import for_terminal
from fastduel.fitting.api import fit as fit_log
from fastduel.fitting.plan import VotePlan, check_plannable
from fastduel.fitting.result import Fit, fit_in_words
from fastduel.fitting.settings import FIT_SETTINGS
from fastduel.policies.tolerances import DELTA, EPSILON
from fastduel.readers.votes.log import Votes
from fastduel.readers.votes.reader import read_votes
from fastduel.support.checks import InputError, shown
from fastduel.support.files import AlreadyExistsError, as_path, check_writable, write_text
from fastduel.support.settings import by_name, with_defaults

_FILES = ("arms.csv", "evaluators.csv", "arms.png", "evaluators.png", "report.html")
_PAIRS = "pairs.csv"


def _source(word: str) -> str | dict[str, str]:
    """Read NAME=FILE, unless the whole word is a path, as `day=1/votes.csv` may be."""
    name, equals, path = word.partition("=")
    return {name: path} if equals and not os.path.exists(word) else word


def read_log(arguments: Namespace) -> Votes:
    options = given(arguments, *LOG_OPTIONS, "encoding")
    for name in ("count", "unique"):
        if getattr(arguments, f"no_{name}") and options.setdefault(name, False):
            raise InputError(f"--{name} and --no-{name} disagree; give one of them")
    options["where"] = {}
    for column, value in arguments.where or ():
        options["where"].setdefault(column, []).append(value)
    sources = list(map(_source, arguments.votes))
    return read_votes(sources if len(sources) > 1 else sources[0], **options)


def _save(found: Fit, plan: VotePlan | None, folder: Path) -> None:
    from fastduel.display.canvas import save_figure

    write_text(folder / "arms.csv", f"{format_table(found.arms, 'csv')}\n")
    write_text(folder / "evaluators.csv", f"{format_table(found.evaluators, 'csv')}\n")
    save_figure(found.plot(), folder / "arms.png")
    save_figure(found.plot_evaluators(), folder / "evaluators.png")
    found.report(folder / "report.html", plan)
    if plan:
        write_text(folder / _PAIRS, f"{format_table(plan.pairs, 'csv')}\n")
    names = (*_FILES, _PAIRS) if plan else _FILES
    print(f"Saved {', '.join(names)} in {folder}", file=sys.stderr)


def _heading(column: str | None, value: str | None) -> str:
    if column is None:
        return ""
    return for_terminal(f"== Where {shown(column)} is {shown(value) if value else 'blank'} ==")


def _print(fits: dict[Any, Fit], plans: dict[Any, VotePlan], arguments: Namespace) -> None:
    """Print the fits, keyed by the values of --by. Without --by, the one key is None."""
    if arguments.format == "text":
        parts: list[object] = []
        for value, found in fits.items():
            parts += [_heading(arguments.by, value), found, plans.get(value)]
        print(*filter(None, parts), sep="\n\n")
    elif arguments.format == "json":
        records = {value: _record(found, plans.get(value)) for value, found in fits.items()}
        print(json.dumps(records.get(None, records), indent=2))
    else:
        tables = []
        for value, found in fits.items():
            advice = plans[value].advice if value in plans else ()
            print(*map(for_terminal, [*fit_in_words(found), *advice]), sep="\n", file=sys.stderr)
            name = arguments.table or ("pairs" if plans else "arms")
            table = plans[value].pairs if name == "pairs" else getattr(found, name)
            if value is not None:
                table = table.add_column(0, "by", [[value] * len(table)])
            tables.append(table)
        together = pa.concat_tables(tables, promote_options="permissive")
        print(format_table(together, arguments.format))


def _record(found: Fit, plan: VotePlan | None) -> dict[str, Any]:
    tables = {name: getattr(found, name).to_pylist() for name in ("arms", "evaluators", "effects")}
    if plan:
        tables["plan"] = vars(plan) | {"pairs": plan.pairs.to_pylist()}
    return {"method": found.method, "converged": found.converged, "notes": found.notes, **tables}


def _subfolder(number: int, value: str) -> str:
    """Name a folder for a value of --by. Its number keeps similar values apart."""
    return f"{number}-{re.sub(r'[^A-Za-z0-9_-]+', '_', value)[:40] or 'blank'}"


def _planning(arguments: Namespace) -> dict[str, float] | None:
    """Return the checked keywords of `Fit.plan`, if any flag asks for a plan."""
    keywords = given(arguments, "epsilon", "delta")
    if not (arguments.plan or keywords or arguments.table == "pairs"):
        return None
    check_plannable(arguments.method)
    return with_defaults(keywords, by_name(EPSILON, DELTA))


def fit(arguments: Namespace) -> None:
    planning = _planning(arguments)
    folder = None if arguments.out is None else as_path(arguments.out)
    if folder:
        check_writable(folder)
        inside = "" if arguments.by is None else "*-*/"
        names = (*_FILES, _PAIRS) if planning else _FILES
        taken = [path for name in names for path in folder.glob(inside + name)]
        if taken and not arguments.overwrite:
            raise AlreadyExistsError(f"{taken[0]} exists; add --overwrite, or use another folder")
    found = fit_log(read_log(arguments), **given(arguments, *FIT_SETTINGS))
    fits = {None: found} if arguments.by is None else found
    plans = {value: one.plan(**planning) for value, one in fits.items()} if planning else {}
    try:
        if folder:
            for number, (value, one) in enumerate(fits.items(), 1):
                _save(
                    one,
                    plans.get(value),
                    folder if value is None else folder / _subfolder(number, value),
                )
    finally:
        _print(fits, plans, arguments)
