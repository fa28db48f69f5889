"""A policy: a name from the catalogue, with options and a label."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fastduel.estimators.asking import Asking, ask_anyone
from fastduel.estimators.estimates import Estimator
from fastduel.estimators.options import ASK, TRUSTED
from fastduel.kernels.calls import Calls
from fastduel.policies.catalogue import ESTIMATORS, POLICIES, Recipe, built_in_options
from fastduel.policies.rule import SKIP, Rule
from fastduel.policies.user.python_class import python_rule
from fastduel.support.arrays import Ints
from fastduel.support.checks import MAX_EVALUATORS, InputError, one_of, shown, suggestion
from fastduel.support.option_text import parse_options, with_options_text
from fastduel.support.roster import Roster
from fastduel.support.settings import Setting, by_name, choice, with_defaults
from fastduel.support.sizes import PLANNED_HORIZON, Sizes
from fastduel.user_code.source import MissingCodeError

_OTHER = "estimator."


class Policy:
    """A selection rule over an estimator. Wherever a policy is wanted, its text will do too.

    Parameters
    ----------
    name
        A built-in or registered name, perhaps with options, as in "bs-un:gamma=5"; or a plain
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
        given: dict[str, Any] = {}
        if isinstance(name, type):
            self._origin: str | type = name
            self.name = name = name.__name__
            self._recipe = Recipe(name, "pooled", "", user_rule=python_rule(name, self._origin))
        elif isinstance(name, str):
            base, given = parse_options(name)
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
        if (needed := self._rule.needs_estimator) and self.estimator not in needed:
            raise InputError(f"{self.name} works only with estimator={' or '.join(needed)}")
        self._valid = valid = _valid_options(self._rule, self._estimator)
        own = {option_key(self, key): value for key, value in given.items() if key != "estimator"}
        for key in own.keys() - valid.keys():
            problem = "does not apply to" if key in built_in_options() else "is unknown for"
            hint = suggestion(key, (*valid, "estimator", "label"))
            raise InputError(f"option {shown(key)} {problem} policy {self.name!r}. {hint}")
        ours = {key for key, option in valid.items() if not option.is_users}
        preset = {key: value for key, value in self._recipe.options.items() if key in ours}
        self.options = with_defaults(preset | own, valid)
        self._given = {key: self.options.get(option_key(self, key), given[key]) for key in given}

    @property
    def text(self) -> str:
        """The policy as `name:key=value,...`, without its label."""
        return with_options_text(self.name, self._given)

    def settings(self) -> dict[str, Any]:
        """All that its numbers depend on.

        Returns
        -------
        A dict of plain data: `name`, `estimator`, `options`, and a `source_hash` for your own code.

        Examples
        --------
        >>> fd.Policy("bs-un").settings()["estimator"]
        'unknown'
        """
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
    return policy._valid


def _ways(rule: Rule, estimator: Estimator) -> tuple[str, ...]:
    return ("own",) * bool(rule.ask) + ("uniform", *estimator.asks)


def ways_to_ask(policy: Policy) -> tuple[str, ...]:
    return _ways(policy._rule, policy._estimator)


def _valid_options(rule: Rule, estimator: Estimator) -> dict[str, Setting]:
    """An estimator's option whose name the rule has taken is called `estimator.NAME`."""
    ways = _ways(rule, estimator)
    ask = dataclasses.replace(ASK, default=ways[0], check=choice(*ways))
    valid, taken = {}, by_name(*rule.options)
    for name, option in by_name(ask, *estimator.options).items():
        if name not in taken or option is PLANNED_HORIZON:
            valid[name] = option
        elif option.is_users:  # two of a user's share one value, unless this says otherwise
            valid[_OTHER + name] = dataclasses.replace(option, default=None, is_users=False)
        else:
            valid[_OTHER + name] = option
    return valid | taken


def option_key(policy: Policy, name: str) -> str:
    """`estimator.alpha` is plain `alpha`, unless the rule has an option of that name."""
    plain = name.removeprefix(_OTHER)
    is_estimators = name not in policy._valid and plain not in by_name(*policy._rule.options)
    return plain if is_estimators and plain in policy._valid else name


def estimator_options(policy: Policy) -> dict[str, Any]:
    """As the estimator knows them."""
    options = dict(policy.options)
    for name, value in policy.options.items():
        if name.startswith(_OTHER) and (value is not None or not policy._estimator.source):
            options[name.removeprefix(_OTHER)] = value
    return options


def trusted_by(policy: Policy) -> tuple[int | str, ...]:
    return estimator_options(policy)["trusted"] if TRUSTED in policy._estimator.options else ()


def trusting(policy: Policy, evaluators: Any) -> Policy:
    is_taken = f"{_OTHER}trusted" in policy._valid
    return with_options(policy, **{f"{_OTHER * is_taken}trusted": evaluators})


def ask_of(policy: Policy) -> str:
    """How it names an evaluator."""
    way = policy._valid[key := option_key(policy, f"{_OTHER}ask")]
    return policy.options[key] if way.help == ASK.help else "uniform"


def given_options(policy: Policy) -> dict[str, Any]:
    return dict(policy._given)


def with_options(policy: Policy, **options: Any) -> Policy:
    changed = object.__new__(Policy)
    vars(changed).update(vars(policy))
    changed._configure(policy._given | options)
    return changed


def hashes_of(policy: Policy) -> tuple[str, ...]:
    """Of the user's code in it, if any: first today's hash, then the one that 0.1.0 stored."""
    sources = [part.source[:2] for part in (policy._rule, policy._estimator) if part.source]
    return tuple("+".join(hashes) for hashes in zip(*sources, strict=True))


def fitted_to_crowd(policy: Policy, evaluators: int, names: Sequence[str] = ()) -> Policy:
    """The same, with those that it trusts checked and given as indices."""
    keys: Sequence[Any] = trusted_by(policy)
    if names and keys:
        roster = Roster("evaluator", names, 1, MAX_EVALUATORS)
        keys = [roster.place_in_log(key) for key in keys]
        policy = trusting(policy, keys)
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
    raise MissingCodeError(f"policy {record['label']!r}")


def sizes_for(policy: Policy, sizes: Sizes) -> Sizes:
    """With room for what its rule reads."""
    names = policy._rule.source.names if policy._rule.source else ()
    planes = (
        1 + sizes.evaluators if "wins_by" in names or "votes_by" in names else "raw_wins" in names
    )
    return sizes._replace(with_evidence=policy._rule.reads_evidence, raw_planes=int(planes))


def build_states(policy: Policy, sizes: Sizes, *, watched: bool = False) -> tuple[Any, Any]:
    """A new estimator and rule. If a user's metric has them `watched`, all estimates are kept."""
    fitted_to_crowd(policy, sizes.evaluators)
    policy._rule.check(sizes.arms, policy.options)
    if (
        sizes.growing
        and PLANNED_HORIZON in policy._valid.values()
        and not policy.options["horizon"]
    ):
        raise InputError(
            f"policy {policy.label!r} plans for a number of rounds; give it one, as in "
            f"'{policy.name}:horizon=10000'"
        )
    sizes = sizes_for(policy, sizes)
    sizes = sizes._replace(with_evidence=sizes.with_evidence or watched)
    estimator = policy._estimator.build(sizes, estimator_options(policy))
    return estimator, policy._rule.build(sizes, policy.options, estimator)


def prepare_ask(
    policy: Policy, estimator: Any, rule: Any, asking: Asking, calls: Calls, handle: Ints
) -> None:
    """A call that gives the evaluator whom the policy names."""
    way = ask_of(policy)
    if way == "own" and policy._rule.ask:
        calls.prepare(
            handle, policy._rule.ask, rule, estimator.estimates, asking, owner=owner_of(policy)
        )
    else:
        ask, owner = (
            policy._estimator.asks.get(way, ask_anyone),
            policy._estimator.source and owner_of(policy),
        )
        calls.prepare(handle, ask, estimator, asking, owner=owner)


def may_skip(policy: Policy) -> bool:
    return SKIP in policy._rule.options and policy.options["skip"]


def owner_of(policy: Policy) -> str | None:
    """Whom to blame for an error in its compiled code, if that is a user's."""
    return f"policy {policy.label!r}" if hashes_of(policy) and not policy._rule.in_python else None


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
