"""A policy: a name from the catalogue, with options and a label."""

import contextlib
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from fastduel.estimators.estimates import Estimator, Sizes
from fastduel.policies.catalogue import ESTIMATORS, POLICIES, Recipe, built_in_options
from fastduel.policies.rule import Rule
from fastduel.policies.user.python_class import python_rule
from fastduel.support.checks import InputError, one_of, shown, suggestion
from fastduel.support.option_text import option_text, parse_policy
from fastduel.support.settings import Setting, by_name, with_defaults


class Policy:
    """A selection rule over an estimator.

    `Policy("bs-un", gamma=5)` and `Policy("bs-un:gamma=5")` are the same. The `label` names the
    policy in results and never changes its numbers. `options` holds every setting in force.
    """

    def __init__(self, name: str | type, /, *, label: str | None = None, **options: Any) -> None:
        given: dict[str, Any] = {}
        if isinstance(name, type):
            self._origin: str | type = name
            self.name = name = name.__name__
            self._recipe = Recipe(name, "pooled", "", user_rule=python_rule(name, self._origin))
        elif isinstance(name, str):
            base, given = parse_policy(name)
            self._origin = self.name = one_of("policy", base, POLICIES)
            self._recipe = POLICIES[base]
        else:
            raise InputError(f"a policy is a name such as 'bs-un' or a Policy, not {shown(name)}")
        self._rule, written_label = self._recipe.declaration(), given.pop("label", None)
        self._configure(given | options)
        if label is None:
            label = written_label or (self.text if options else name)
        if not isinstance(label, str) or not label.strip():
            raise InputError(f"a label must be some text, not {shown(label)}")
        self.label = label

    def _configure(self, given: dict[str, Any]) -> None:
        estimator = given.get("estimator", self._recipe.estimator)
        self.estimator = one_of("estimator", estimator, ESTIMATORS)
        self._estimator = ESTIMATORS[self.estimator]()
        if self._rule.needs_estimator not in (None, self.estimator):
            raise InputError(f"{self.name} works only with estimator={self._rule.needs_estimator}")
        valid, own = options_of(self), {k: v for k, v in given.items() if k != "estimator"}
        for key in own.keys() - valid.keys():
            problem = "does not apply to" if key in built_in_options() else "is unknown for"
            hint = suggestion(key, (*valid, "estimator", "label"))
            raise InputError(f"option {shown(key)} {problem} policy {self.name!r}. {hint}")
        self.options = with_defaults({**self._recipe.options, **own}, valid)
        self._given = {key: self.options.get(key, value) for key, value in given.items()}

    @property
    def text(self) -> str:
        """The policy as `name:key=value,...`, without its label."""
        options = ",".join(f"{key}={option_text(value)}" for key, value in self._given.items())
        return f"{self.name}:{options}" if options else self.name

    def settings(self) -> dict[str, Any]:
        """All that its numbers depend on, as plain data."""
        options = {n: list(v) if isinstance(v, tuple) else v for n, v in self.options.items()}
        settings = {"name": self.name, "estimator": self.estimator, "options": options}
        return {**settings, "source_hash": hashes[0]} if (hashes := hashes_of(self)) else settings

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(Policy, self._origin, label=self.label, **self._given), ()

    def __repr__(self) -> str:
        label = "" if self.label == self.text else f", label={self.label!r}"
        return f"Policy({self.text!r}{label})"


def rule_of(policy: Policy) -> Rule:
    return policy._rule


def estimator_of(policy: Policy) -> Estimator:
    return policy._estimator


def options_of(policy: Policy) -> dict[str, Setting]:
    return by_name(*policy._estimator.options, *policy._rule.options)


def given_options(policy: Policy) -> dict[str, Any]:
    return dict(policy._given)


def with_options(policy: Policy, **options: Any) -> Policy:
    changed = object.__new__(Policy)
    vars(changed).update(vars(policy))
    changed._configure(policy._given | options)
    return changed


def hashes_of(policy: Policy) -> tuple[str, ...]:
    """Of the user's code in it, if any: first today's hash, then the one that 0.1.0 stored."""
    sources = [part.source for part in (policy._rule, policy._estimator) if part.source]
    return tuple("+".join(hashes) for hashes in zip(*sources, strict=True))


def fitted_to_crowd(policy: Policy, evaluators: int, names: Sequence[str] = ()) -> Policy:
    """The same, with those that it trusts checked and given as indices."""
    keys = policy.options.get("trusted", ())
    if names and any(isinstance(key, str) for key in keys):
        keys = [
            names.index(one_of("evaluator", k, names)) if isinstance(k, str) else k for k in keys
        ]
        policy = with_options(policy, trusted=keys)
    for key in keys:
        if isinstance(key, str) or key >= evaluators:
            raise InputError(
                f"policy {policy.label!r} trusts evaluator {shown(key)}; give an index "
                f"from 0 to {evaluators - 1}"
            )
    return policy


def record_of(policy: Policy) -> dict[str, Any]:
    """What results store."""
    return {"label": policy.label, "text": policy.text, **policy.settings()}


def policy_from_record(record: dict[str, Any]) -> Policy:
    """A user's policy must be registered here already, with the same source."""
    source, options = record.get("source_hash"), record["options"]
    with contextlib.suppress(InputError if source else ()):  # type: ignore[arg-type]
        policy = Policy(
            record["name"], label=record["label"], estimator=record["estimator"], **options
        )
        if source in (hashes_of(policy) or [None]):
            return policy
    raise InputError(
        f"the code of policy {record['label']!r} is not loaded here, or has changed; import it, "
        f"or start Dask workers with --preload FILE"
    )


def build_states(policy: Policy, sizes: Sizes) -> tuple[Any, Any]:
    """A new estimator and rule."""
    fitted_to_crowd(policy, sizes.evaluators)
    sizes = sizes._replace(with_evidence=policy._rule.reads_evidence)
    estimator = policy._estimator.build(sizes, policy.options)
    return estimator, policy._rule.build(sizes, policy.options, estimator)


@contextlib.contextmanager
def blaming_user_code(policy: Policy) -> Iterator[None]:
    """Compiled code leaves no traceback, so say whose it was and how to get one."""
    try:
        yield
    except (ArithmeticError, AssertionError, LookupError, ValueError) as error:
        if isinstance(error, InputError) or not hashes_of(policy) or policy._rule.in_python:
            raise
        raise InputError(
            f"policy {policy.label!r} raised {type(error).__name__}: {error}. To see the line, "
            f"run it from Python with NUMBA_DISABLE_JIT=1."
        ) from error


def as_policy(policy: Any) -> Policy:
    if isinstance(policy, Mapping) and "name" in policy:  # as a sweep's spec may write it
        return Policy(policy["name"], **{key: policy[key] for key in policy if key != "name"})
    return policy if isinstance(policy, Policy) else Policy(policy)


def as_policies(policies: Any) -> list[Policy]:
    several = isinstance(policies, Iterable) and not isinstance(policies, str)
    chosen = [as_policy(policy) for policy in (policies if several else [policies])]
    if not chosen:
        raise InputError("the list of policies is empty; give at least one, such as 'bs-un'")
    labels = [policy.label for policy in chosen]
    for label in labels:
        if labels.count(label) > 1:
            raise InputError(f"two policies are labelled {shown(label)}; drop one or set label=")
    return chosen
