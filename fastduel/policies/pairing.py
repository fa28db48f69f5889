"""A rule paired with an estimator and their options: all that the engine asks of a policy."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any, Self

from fastduel.estimators.asking import Asking, ask_anyone
from fastduel.estimators.fading import HALF_LIFE
from fastduel.estimators.options import ASK, STOPPING_RISK, TRUSTED
from fastduel.kernels.calls import Calls
from fastduel.policies.catalogue import ESTIMATORS, Recipe, built_in_options
from fastduel.policies.rule import SKIP
from fastduel.policies.tolerances import DELTA
from fastduel.support.arrays import Ints
from fastduel.support.checks import MAX_EVALUATORS, InputError, one_of, shown, suggestion
from fastduel.support.roster import Roster
from fastduel.support.settings import Setting, by_name, choice, with_defaults
from fastduel.support.sizes import PLANNED_HORIZON, Sizes

_PREFIX = "estimator."
_PAIR_NAMES = frozenset({"preference", "radius", "width", "evidence", "wins", "draw"})


def _declares(options: Iterable[Setting], setting: Setting) -> bool:
    return any(option is setting for option in options)


class Pairing:
    """The base of `Policy`. Its members serve the package, and are no part of the public API."""

    label: str

    def __init__(self, name: str, recipe: Recipe, given: dict[str, Any]) -> None:
        self.name, self._recipe, self.rule = name, recipe, recipe.declaration()
        self._configure(given)

    def _configure(self, given: dict[str, Any]) -> None:
        recipe, needed = self._recipe, self.rule.needs_estimator
        self.estimator = one_of("estimator", given.get("estimator", recipe.estimator), ESTIMATORS)
        if needed and self.estimator not in needed:
            raise InputError(f"{self.name} works only with estimator={' or '.join(needed)}")
        is_chosen = "estimator" in given and not needed
        self.estimator_code = recipe.estimator_called(self.estimator, is_chosen)
        if self.estimator_code.needs_features and not needed and not self.rule.source:
            raise InputError(
                f"{self.name} expects each pair to keep its estimate from round to round, so it "
                f"cannot use estimator={self.estimator}; use a rule for features, such as bs-lin"
            )
        own_way = ["own"] if self.rule.ask else []
        self.ways_to_ask = ways = [*own_way, "uniform", *self.estimator_code.asks]
        self._ask = dataclasses.replace(ASK, default=ways[0], check=choice(*ways))
        self.valid_options = valid = self._all_options()
        own = {self.option_key(key): value for key, value in given.items() if key != "estimator"}
        if unknown := [key for key in own if key not in valid]:
            if unknown[0].removeprefix(_PREFIX) == HALF_LIFE.name:
                raise InputError(self._why_it_cannot_forget())
            problem = "does not apply to" if unknown[0] in built_in_options() else "is unknown for"
            hint = suggestion(unknown[0], (*valid, "estimator", "label"))
            raise InputError(f"option {shown(unknown[0])} {problem} policy {self.name!r}. {hint}")
        built_in = {key for key, option in valid.items() if not option.is_users}
        preset = {key: value for key, value in recipe.options.items() if key in built_in}
        self.options = with_defaults(preset | own, valid)
        self.given = {key: self.options.get(self.option_key(key), given[key]) for key in given}

    def _why_it_cannot_forget(self) -> str:
        if self.rule.forgets:
            reason = f"the counts of estimator {self.estimator!r} are its own, and would not fade"
        else:
            reason = "its rule keeps counts of its own or drops arms for good, so it cannot forget"
        return (
            f"option 'half_life' does not apply to policy {self.name!r}: {reason}. "
            f"Use a policy such as 'dts', 'bs-ts' or 'bs-lin', as in 'dts:half_life=1000'."
        )

    def _all_options(self) -> dict[str, Setting]:
        """Return both parts' options. One whose name the rule has taken is `estimator.NAME`."""
        valid, taken = {}, by_name(*self.rule.options)
        for name, option in by_name(self._ask, *self.estimator_code.options).items():
            if option is HALF_LIFE and not self.rule.forgets:
                continue
            if name not in taken or option is PLANNED_HORIZON:
                valid[name] = option
            elif option.is_users:  # two of a user's share one value, unless this one is given
                valid[_PREFIX + name] = dataclasses.replace(option, default=None, is_users=False)
            else:
                valid[_PREFIX + name] = option
        return valid | taken

    def option_key(self, name: str) -> str:
        """Return "alpha" for "estimator.alpha", unless the rule has an option of that name."""
        short = name.removeprefix(_PREFIX)
        is_estimators = short in self.valid_options and short not in by_name(*self.rule.options)
        return short if is_estimators and name not in self.valid_options else name

    def with_options(self, **options: Any) -> Self:
        changed = object.__new__(type(self))
        vars(changed).update(vars(self))
        changed._configure(self.given | options)
        return changed

    @property
    def estimator_options(self) -> dict[str, Any]:
        """The options, under the names that the estimator knows."""
        options = dict(self.options)
        for name, value in self.options.items():
            if name.startswith(_PREFIX) and (value is not None or not self.estimator_code.source):
                options[name.removeprefix(_PREFIX)] = value
        if _declares(self.estimator_code.options, HALF_LIFE):
            options[HALF_LIFE.name] = self.half_life
        if any(option is DELTA for option in self.rule.options):
            options[STOPPING_RISK] = self.options[DELTA.name]
        return options

    @property
    def half_life(self) -> float | None:
        """The built-in option `half_life`, and not a user's of that name."""
        for key, option in self.valid_options.items():
            if option is HALF_LIFE:
                return self.options[key]
        return None

    @property
    def source_hash(self) -> str | None:
        """The hash of the user's code in it, if there is any."""
        sources = self.rule.source, self.estimator_code.source
        return "+".join(source.full for source in sources if source) or None

    @property
    def owner(self) -> str | None:
        """Whom to blame for an error in its compiled code, if that is a user's."""
        return f"policy {self.label!r}" if self.source_hash and not self.rule.in_python else None

    @property
    def aim(self) -> str | None:
        return self._recipe.aim

    @property
    def may_skip(self) -> bool:
        return _declares(self.rule.options, SKIP) and self.options["skip"]

    def is_ask(self, name: str) -> bool:
        """Return whether this option is the built-in `ask`, and not a user's of that name."""
        return self.valid_options.get(self.option_key(name)) is self._ask

    @property
    def way_to_ask(self) -> str:
        name = f"{_PREFIX}ask"
        return self.options[self.option_key(name)] if self.is_ask(name) else "uniform"

    @property
    def trusted(self) -> tuple[int | str, ...]:
        takes_trust = _declares(self.estimator_code.options, TRUSTED)
        return self.estimator_options["trusted"] if takes_trust else ()

    def trusting(self, evaluators: Any) -> Self:
        is_taken = f"{_PREFIX}trusted" in self.valid_options
        return self.with_options(**{f"{_PREFIX}trusted" if is_taken else "trusted": evaluators})

    def fitted_to_crowd(self, evaluators: int, names: Sequence[str] = ()) -> Self:
        """Return the policy with those whom it trusts checked, and given as indices."""
        if names and self.trusted:
            roster = Roster("evaluator", names, 1, MAX_EVALUATORS)
            by_index = self.trusting([roster.place_in_log(key) for key in self.trusted])
            return by_index.fitted_to_crowd(evaluators)
        for key in self.trusted:
            if isinstance(key, str) or key >= evaluators:
                raise InputError(
                    f"policy {self.label!r} trusts evaluator {shown(key)}; give an index "
                    f"from 0 to {evaluators - 1}"
                )
        return self

    def sizes_for(self, sizes: Sizes) -> Sizes:
        """Return the sizes with room for the counts that its rule reads."""
        names = self.rule.source.names if self.rule.source else ()
        planes = 1 if "raw_wins" in names else 0
        if "wins_by" in names or "votes_by" in names:
            planes = 1 + sizes.evaluators
        return sizes._replace(
            with_evidence=self.rule.reads_evidence,
            raw_planes=planes,
            with_pairs=bool(self.rule.goal or _PAIR_NAMES.intersection(names)),
        )

    def state_bytes(self, sizes: Sizes) -> int:
        return self.estimator_code.state_bytes(self.sizes_for(sizes), self.estimator_options)

    def check_features(self, dimension: int) -> None:
        if self.estimator_code.needs_features and not dimension:
            raise InputError(
                f"policy {self.label!r} needs arms with features; give it an fd.Linear problem, or "
                "set the dimension"
            )

    def build_states(self, sizes: Sizes, *, watched: bool = False) -> tuple[Any, Any]:
        """Return a new estimator and rule. If a user's metric watches, all estimates are kept."""
        self.fitted_to_crowd(sizes.evaluators)
        self.check_features(sizes.dimension)
        self.rule.check(sizes.arms, self.options)
        plans = _declares(self.valid_options.values(), PLANNED_HORIZON)
        if sizes.growing and plans and not self.options["horizon"]:
            raise InputError(
                f"policy {self.label!r} plans for a number of rounds; give it one, as in "
                f"'{self.name}:horizon=10000'"
            )
        sizes = self.sizes_for(sizes)
        sizes = sizes._replace(with_evidence=sizes.with_evidence or watched)
        estimator = self.estimator_code.build(sizes, self.estimator_options)
        return estimator, self.rule.build(sizes, self.options, estimator)

    def prepare_ask(
        self, estimator: Any, rule: Any, asking: Asking, calls: Calls, handle: Ints
    ) -> None:
        """Prepare the call that gives the evaluator whom the policy names."""
        way, code = self.way_to_ask, self.estimator_code
        if way == "own" and (ask := self.rule.ask):
            calls.prepare(handle, ask, rule.state, estimator.estimates, asking, owner=self.owner)
        else:
            owner = self.owner if code.source else None
            calls.prepare(handle, code.asks.get(way, ask_anyone), estimator, asking, owner=owner)
