"""The policies of a spec, under each mix of the values that its [options] list."""

import dataclasses
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from fastduel.policies.catalogue import ESTIMATORS
from fastduel.policies.policy import Policy
from fastduel.support.checks import InputError
from fastduel.support.settings import Setting, choice
from fastduel.sweeps.spec import RESERVED, SpecReader, combinations

Variant = tuple[dict[str, Any], Policy]  # the options that the spec set, and the policy with them


def policy_variants(
    reader: SpecReader, policies: list[Policy]
) -> tuple[dict[str, int], Iterator[Variant]]:
    """Return the number of values of each option, and the variants, which are built lazily."""
    given = reader.tables["options"]
    bases: list[Variant] = [({}, policy) for policy in policies]
    sizes, options = {}, {}
    if "estimator" in given:  # it decides which other options apply
        setting = Setting("estimator", "", choice(*ESTIMATORS), "")
        names = list(reader.values("options", setting, given["estimator"]))
        sizes["estimator"], bases = len(names), list(_over_estimators(reader, policies, names))
    valid = _settings_of([policy for _, policy in bases], given)
    taken = {*RESERVED, "arms", "evaluators", *reader.tables["problem"]} - {"metrics"}
    for name, values in reader.table("options", [*valid, "estimator"]).items():
        if name in taken:
            with reader.source.at("options", name):
                raise InputError(f"a sweep has another use for the name {name}; rename the option")
        if name != "estimator":
            setting = dataclasses.replace(valid[name], name=name)
            options[name] = reader.values("options", setting, values)

    def expand() -> Iterator[Variant]:
        for base, policy in bases:
            listed = {n: _values_for(policy, n, options[n], valid[n]) for n in options}
            own = {name: values for name, values in listed.items() if values}
            _refuse_clash(reader, policy, own)
            for chosen in combinations(own):
                yield base | chosen, policy.with_options(**chosen)

    return sizes | {name: len(values) for name, values in options.items()}, expand()


def _over_estimators(
    reader: SpecReader, policies: list[Policy], names: list[str]
) -> Iterator[Variant]:
    for policy in policies:
        _refuse_clash(reader, policy, ["estimator"])
        for name in [policy.estimator] if policy.rule.needs_estimator else names:
            with reader.source.at("options", "estimator"):
                changed = policy.with_options(estimator=name)
            yield {"estimator": name}, changed


def _settings_of(policies: list[Policy], given: Iterable[str]) -> dict[str, Setting]:
    """Return the setting that checks each option. A user's wins over a built-in one."""
    ways = dict.fromkeys(way for policy in policies for way in policy.ways_to_ask)
    valid: dict[str, Setting] = {}
    for policy in sorted(policies, key=lambda policy: bool(policy.source_hash)):
        for name in (*policy.valid_options, *map(str, given)):
            option = policy.valid_options.get(policy.option_key(name))
            if option and policy.is_ask(name):
                option = dataclasses.replace(option, check=choice(*ways))
            if option and not (name in valid and valid[name].is_users):
                valid[name] = option
    return valid


def _values_for(policy: Policy, name: str, values: Iterable[Any], axis: Setting) -> list[Any]:
    """Return those of an option's values that this policy runs with."""
    option = policy.valid_options.get(policy.option_key(name))
    if not option:
        return []
    if axis.is_users and not option.is_users:
        warnings.warn(
            f"the option {name} is your own, so it does not reach policy {policy.label!r}; give "
            f"the built-in one as estimator.{name}, or in that policy's text",
            stacklevel=1,
        )
        return []
    return [value for value in values if not policy.is_ask(name) or value in policy.ways_to_ask]


def _refuse_clash(reader: SpecReader, policy: Policy, names: Iterable[str]) -> None:
    if both := policy.given.keys() & set(names):
        with reader.source.at("options", min(both)):
            raise InputError(f"policy {policy.label!r} also sets {min(both)}; keep one of the two")
