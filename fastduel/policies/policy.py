"""A policy as users write it: a name from the catalogue, with options and a label."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any

from fastduel.policies.catalogue import POLICIES, Recipe
from fastduel.policies.pairing import Pairing
from fastduel.policies.user.python_class import python_rule
from fastduel.support.checks import InputError, one_of, shown
from fastduel.support.option_text import parse_options, with_options_text


class Policy(Pairing):
    """A selection rule over an estimator. Wherever a policy is wanted, its text will do too.

    Parameters
    ----------
    name
        A built-in or registered name, perhaps with options, as in "bs-un:gamma=5"; or a Python
        class.
    label
        What results call it; by default, its text. It never changes the numbers.
    **options
        Its options, which `fastduel policies` lists.

    Attributes
    ----------
    options
        A dict of every option in force, defaults included.

    Examples
    --------
    >>> fd.Policy("bs-un", gamma=5, label="light")
    Policy('bs-un:gamma=5', label='light')
    """

    def __init__(self, name: str | type, /, *, label: str | None = None, **options: Any) -> None:
        self._class = name if isinstance(name, type) else None
        written: dict[str, Any] = {}
        if self._class:
            base = name = self._class.__name__
            recipe = Recipe(base, "pooled", "", user_rule=python_rule(base, self._class))
        elif isinstance(name, str):
            base, written = parse_options(name)
            recipe = POLICIES[one_of("policy", base, POLICIES)]
        else:
            raise InputError(f"a policy is a name such as 'bs-un' or a Policy, not {shown(name)}")
        written_label = written.pop("label", None)
        super().__init__(base, recipe, written | options)
        if label is None:
            label = written_label or (self.text if options else name)
        if not isinstance(label, str) or not label.strip():
            raise InputError(f"a label must be some text, not {shown(label)}")
        self.label = label

    @property
    def text(self) -> str:
        """The policy as `name:key=value,...`, without its label."""
        return with_options_text(self.name, self.given)

    def settings(self) -> dict[str, Any]:
        """Return all that its numbers depend on.

        Returns
        -------
        JSON data: `name`, `estimator`, `options`, and a `source_hash` for your own code.

        Examples
        --------
        >>> fd.Policy("bs-un").settings()["estimator"]
        'unknown'
        """
        options = {n: list(v) if isinstance(v, tuple) else v for n, v in self.options.items()}
        settings = {"name": self.name, "estimator": self.estimator, "options": options}
        return {**settings, "source_hash": self.source_hash} if self.source_hash else settings

    def __reduce__(self) -> tuple[Any, ...]:
        origin = self._class or self.name
        return functools.partial(Policy, origin, label=self.label, **self.given), ()

    def __repr__(self) -> str:
        label = "" if self.label == self.text else f", label={self.label!r}"
        return f"Policy({self.text!r}{label})"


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
