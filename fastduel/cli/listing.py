"""The command `fastduel policies`."""

import inspect
import json
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from fastduel.display.tables import format_table
from fastduel.display.text import for_terminal
from fastduel.engine.columns import USER_METRICS
from fastduel.policies.catalogue import BUILT_IN, ESTIMATORS, POLICIES, built_in_options
from fastduel.policies.policy import Policy
from fastduel.problems.generated import PROBLEMS
from fastduel.problems.voters import VOTERS
from fastduel.support.settings import Setting


def _default(value: Any) -> str:
    return "none" if value in ((), None) else str(value)


def _options_table(options: Iterable[Setting]) -> str:
    rows = [{"option": one.name, "default": _default(one.default)} for one in options]
    return format_table(pa.Table.from_pylist(rows))


def _built_in_table() -> str:
    """List all built-in options. One that few rules have names them, as defaults may differ."""
    rules = {name: recipe.declaration() for name, recipe in BUILT_IN.items()}
    options = [*built_in_options().values(), *(one for r in rules.values() for one in r.options)]
    rows = []
    for option in sorted(dict.fromkeys(options), key=lambda option: option.name):
        owners = [name for name, rule in rules.items() if option in rule.options]
        note = f" ({', '.join(owners)})" if 0 < len(owners) <= 4 else ""
        default = _default(option.default)
        rows.append({"option": option.name, "default": default, "meaning": option.help + note})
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


def policies(arguments: Namespace) -> None:
    rows = [
        {"policy": name, "rule": recipe.rule, "estimator": recipe.estimator, "about": recipe.about}
        for name, recipe in POLICIES.items()
    ]
    if arguments.format == "json":
        records = [{**row, "options": Policy(row["policy"]).options} for row in rows]
        print(json.dumps(records, indent=2))
        return
    brief = [row | {"about": row["about"].partition("\n")[0]} for row in rows]
    print(format_table(pa.Table.from_pylist(brief), arguments.format))
    if arguments.format == "text":
        print("\nSet options as name:key=value,... For example, bs-un:gamma=10,radius=pooled")
        print("Some policies set an estimator's options; --format json has each one's values.\n")
        print(_built_in_table())
        for title, about, options in _users_code():
            lines = about.splitlines()
            if options:
                lines += _options_table(options).splitlines()
            print(f"\nYour {title}", *(f"  {for_terminal(line)}" for line in lines), sep="\n")
