"""The tables of a spec: which keys they may have, and which values are axes."""

import dataclasses
import itertools
import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fastduel.engine.experiment import KEY_COLUMNS
from fastduel.engine.metrics import DEFAULT_METRICS
from fastduel.engine.settings import RUN_SETTINGS
from fastduel.policies.catalogue import built_in_options
from fastduel.policies.policy import Policy
from fastduel.problems.building import is_linear, own_settings
from fastduel.problems.problem import AnyProblem
from fastduel.problems.settings import COMMON_SETTINGS, FEATURE_SETTINGS, SETTINGS
from fastduel.storage.keys import PROBLEM, axis_value
from fastduel.support.checks import MAX_HORIZON, InputError, one_of, shown
from fastduel.support.settings import Setting, whole_number
from fastduel.sweeps.source import Source

MAX_SERIES = 50_000
MOST_PLAYED = Setting(
    "most_played",
    MAX_HORIZON,
    whole_number(1, MAX_HORIZON),
    "above this horizon, policies that cannot skip idle rounds are left out",
)
TOP_SETTINGS = RUN_SETTINGS | {MOST_PLAYED.name: MOST_PLAYED}
TOP_KEYS = ("policies", *TOP_SETTINGS, "problem", "options")
RESERVED = (*TOP_KEYS, *KEY_COLUMNS, *DEFAULT_METRICS, "series")  # which no option may be called


def _is_axis(setting: Setting, given: Any) -> bool:
    if not isinstance(given, list | tuple | range | np.ndarray) or getattr(given, "ndim", 1) == 0:
        return False
    if setting.name == "features" and getattr(given, "ndim", 1) > 1:
        return False
    if setting.name in ("matrix", "tastes", "features"):  # a row of numbers belongs to one table
        return not any(isinstance(row, Iterable) and _is_numbers(row) for row in given)
    return not (setting.list_is_value and _is_numbers(given))


def _is_numbers(items: Iterable[Any]) -> bool:
    return all(isinstance(item, numbers.Real) for item in items)


class SpecReader:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.axes: list[str] = []
        self.feature_keys: set[str] = set()  # the names that are settings of arms with features
        self.tables = {name: self._flat(name) for name in ("problem", "options")}
        self.tables[""] = dict(source.data)
        evaluators = self.tables["problem"].get("evaluators")
        self.crowd_follows_arms = isinstance(evaluators, str) and evaluators == "arms"
        if self.crowd_follows_arms:
            del self.tables["problem"]["evaluators"]
            if "arms" not in self.tables["problem"]:
                with source.at("problem", "evaluators"):
                    raise InputError('"arms" means as many as the key arms says; add that key')

    def _flat(self, name: str) -> dict[str, Any]:
        """Return a table with dotted keys, since TOML nests `estimator.alpha = 1`."""
        table = self.source.data.get(name, {})
        if not isinstance(table, Mapping):
            if name == "problem" and not isinstance(table, str | numbers.Real):
                return {}
            with self.source.at(name):
                raise InputError(f"{name} must be a table, written [{name}], not {shown(table)}")
        flat: dict[str, Any] = {}
        for key, value in table.items():
            if key in ("estimator", "voter") and isinstance(value, Mapping):
                flat |= {f"{key}.{inner}": item for inner, item in value.items()}
            else:
                flat[key] = value
        return flat

    def table(self, name: str, valid: Any) -> Mapping[str, Any]:
        """Return the table, "" being the top one, unless it has a key that is not `valid`."""
        table = self.tables[name]
        homes = dict.fromkeys(built_in_options(), "under [options]") if name != "options" else {}
        homes |= dict.fromkeys(SETTINGS, "under [problem]")
        homes |= dict.fromkeys(TOP_KEYS, "at the top, above any table")
        for key in table:
            with self.source.at(*filter(None, (name, str(key)))):
                if key in homes and key not in valid:
                    raise InputError(f"{key} belongs {homes[key]}")
                one_of("key" if name != "options" else "option for these policies:", key, valid)
        return table

    def values(self, table: str, setting: Setting, given: Any) -> dict[Any, Any]:
        """Return the checked values, each under the form that a column of results holds."""
        name, is_axis = setting.name, _is_axis(setting, given)
        listed, values = given if is_axis else [given], {}
        with self.source.at(*filter(None, (table, name))):
            check_size(len(listed), [f"{name} {len(listed):,}"])
            for item in listed:
                may_be_unset = table == "options" or (name == "gap" and not is_axis)
                value = setting(item) if may_be_unset else setting.check(name, item)
                key = axis_value(name, value)
                key = "none" if key is None else key
                if key in values:
                    raise InputError(f"{name} lists {shown(key)} twice; remove one")
                values[key] = value
            if not values:
                raise InputError(f"the list for {name} is empty; give it a value or remove it")
        if is_axis:
            self.axes.append(name)
        return values

    def problem(self, policies: list[Policy]) -> dict[str, dict[Any, Any]]:
        """Return each problem setting's values. The spec may also give problems themselves."""
        given = self.source.data.get("problem", {})
        if not isinstance(given, Mapping):
            return {"problem": self.values("", PROBLEM, given)}
        if any(isinstance(v, AnyProblem) for v in given.values()):
            self.axes.append("problem")
            with self.source.at("problem"):
                return {"problem": {str(name): PROBLEM(one) for name, one in given.items()}}
        table, options, valid = self.tables["problem"], self.tables["options"], {**COMMON_SETTINGS}
        with self.source.at("problem", "voter"):
            for voter in filter(None, map(SETTINGS["voter"], _listed(table.get("voter")))):
                for option in voter.code.begin.options:
                    valid = {option.name: option, f"voter.{option.name}": option} | valid
        for name in list(options):  # a voter's option may stand with the policies' too
            is_voters = name in valid.keys() - COMMON_SETTINGS
            if is_voters and not any(name in one.options for one in policies):
                if name in table:
                    raise InputError(f"{name} is under both problem and options; keep one")
                table[name] = options.pop(name)
        own: dict[str, Setting] = {}
        with self.source.at("problem", "kind"):
            kinds = [SETTINGS["kind"](kind) for kind in _listed(table.get("kind"))]
            for kind in kinds:
                own |= own_settings(kind)
        self.feature_keys = set(FEATURE_SETTINGS)
        if not any(map(is_linear, kinds)):
            self.feature_keys -= {*valid, *own}
        valid |= {name: one for name, one in SETTINGS.items() if name in self.feature_keys} | own
        found = {}
        for name in self.table("problem", valid):
            if name in (*RESERVED, "estimator"):
                raise InputError(f"a sweep has another use for the name {name}; rename the option")
            setting = dataclasses.replace(valid[name], name=name)
            found[name] = self.values("problem", setting, table[name])
        return found


def _listed(given: Any) -> Sequence[Any]:
    return given if isinstance(given, list | tuple) else [given]


def check_size(size: int, factors: list[str]) -> None:
    if size > MAX_SERIES:
        raise InputError(
            f"the grid has {size:,} series ({' × '.join(factors)}), and the limit is "
            f"{MAX_SERIES:,}; shorten an axis or split the sweep"
        )


def combinations(choices: Mapping[str, Iterable[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(choices, row, strict=True)) for row in itertools.product(*choices.values()))
