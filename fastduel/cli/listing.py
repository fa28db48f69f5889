"""The command `fastduel policies`."""

import inspect
import json
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from fastduel.engine.columns import USER_METRICS
from fastduel.policies.catalogue import ESTIMATORS, POLICIES, built_in_options
from fastduel.policies.policy import Policy
from fastduel.problems.generated import PROBLEMS
from fastduel.problems.voters import VOTERS
from fastduel.support.settings import Setting
from fastduel.support.tables import format_table
from fastduel.support.text import for_terminal


def _options_table(options: Iterable[Setting], *, with_help: bool = True) -> str:
    rows = [
        {"option": one.name, "default": "none" if one.default in ((), None) else str(one.default)}
        | ({"meaning": one.help} if with_help else {})
        for one in options
    ]
    return format_table(pa.Table.from_pylist(rows))


def _users_code() -> Iterator[tuple[str, str, Sequence[Setting]]]:
    for name, recipe in POLICIES.maps[0].items():
        yield f"policy {name}", recipe.about, recipe.declaration().options
    for name, declared in ESTIMATORS.items():
        if declared().source:
            yield f"estimator {name}", declared().about, declared().options
    for name, voter in VOTERS.items():
        yield f"voter {name}", voter().about, voter().begin.options
    for name, problem in PROBLEMS.items():
        yield f"problem {name}", inspect.getdoc(problem().draw) or "", problem().options
    for name, metric in USER_METRICS.items():
        yield f"metric {name}", inspect.getdoc(metric().function.function) or "", ()


def print_policies(format: str) -> None:
    rows = [
        {"policy": name, "rule": recipe.rule, "estimator": recipe.estimator, "about": recipe.about}
        for name, recipe in POLICIES.items()
    ]
    if format == "json":
        print(
            json.dumps(
                [{**row, "options": Policy(row["policy"]).options} for row in rows], indent=2
            )
        )
        return
    brief = [row | {"about": row["about"].partition("\n")[0]} for row in rows]
    print(format_table(pa.Table.from_pylist(brief), format))
    if format == "text":
        print("\nSet options as name:key=value,... For example, bs-un:gamma=10,radius=pooled\n")
        print(_options_table(built_in_options().values()))
        for title, about, options in _users_code():
            lines = [
                *about.splitlines(),
                *(_options_table(options, with_help=False).splitlines() if options else ()),
            ]
            print(f"\nYour {title}", *(f"  {for_terminal(line)}" for line in lines), sep="\n")
