"""A policy for live use, on the simulator's kernels."""

from __future__ import annotations  # so that help() does not spell out ArrayLike

import array
import numbers
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from fastduel.agent.leaderboard import Leaderboard, build_leaderboard, look_at
from fastduel.agent.stepper import Stepper
from fastduel.display.text import encodable
from fastduel.engine.settings import SEED
from fastduel.estimators.estimates import preference_matrix, radius_matrix, reliability_vector
from fastduel.estimators.options import TRUSTED
from fastduel.policies.policy import (
    Policy,
    as_policy,
    estimator_of,
    policy_from_record,
    record_of,
    rule_of,
    trusted_by,
    trusting,
)
from fastduel.policies.rule import Menu, new_menu
from fastduel.problems.crowds import as_crowd
from fastduel.readers.votes.log import Votes, counts_of
from fastduel.readers.votes.reader import as_votes
from fastduel.storage.agent_file import Arrays, check_arrays, check_votes, read_agent, write_agent
from fastduel.support.arrays import Floats
from fastduel.support.checks import (
    MAX_ARMS,
    MAX_EVALUATORS,
    MAX_HORIZON,
    InputError,
    flag,
    number,
    shown,
    suggestion,
    whole,
)
from fastduel.support.files import PathLike, as_path
from fastduel.support.formats import DAMAGE
from fastduel.support.memory import check_memory
from fastduel.support.roster import Roster
from fastduel.support.sizes import Sizes

Key = int | str
_FIRST_CAPACITY = 1024
_UNKNOWN_RELIABILITY = 0.5


class Agent:
    """A policy behind a voting page. Ask it for a pair with `select`, and tell it the vote with
    `observe`. It is thread-safe.

    Parameters
    ----------
    policy
        A name with options, or a `Policy`.
    arms, evaluators
        A count or a list of names. An int is always an index, and a str a name. `select` returns
        names if the arms were given as names. An evaluator with a new name joins on first sight.
    seed
        It fixes the agent's random choices.
    reliability
        For policies that are told it: one number, a list, or a mapping from names.
    trusted
        Evaluators known to be better than chance, for policies that learn the reliabilities.
    distinct
        Never return an arm against itself.
    cost
        The price of asking each evaluator, for `ask`, in the same form as `reliability`. It is 1 by
        default.

    Examples
    --------
    >>> agent = fd.Agent("bs-ts", arms=["alpha", "beta", "gamma"], distinct=True)
    >>> first, second = agent.select("visitor-17")
    >>> agent.observe("visitor-17", first, second, 1)
    """

    def __init__(
        self,
        policy: Policy | str,
        arms: int | Iterable[str],
        evaluators: int | Iterable[str] = 0,
        seed: int = 0,
        *,
        reliability: ArrayLike | Mapping[Key, float] | None = None,
        trusted: Iterable[Key] | Key | None = None,
        distinct: bool = False,
        cost: ArrayLike | Mapping[Key, float] | None = None,
    ) -> None:
        self._arms = Roster("arm", arms, 2, MAX_ARMS)
        self._evaluators = Roster("evaluator", evaluators, 0, MAX_EVALUATORS)
        self._seed, self._distinct = SEED(seed), flag("distinct", distinct)
        self._returns_names = None not in self._arms.names
        self.policy = self._with_trusted(as_policy(policy), trusted)
        if reliability is None and estimator_of(self.policy).is_told:
            raise InputError(f"{self.policy.name} must be told each reliability=[...]")
        self._told = self._by_evaluator("reliability", reliability, 1)
        self._costs = self._by_evaluator("cost", cost, 1e12)
        self._votes = array.array("d")  # evaluator, first, second, outcome, and again
        self._handed_out = 0
        self._lock = threading.RLock()
        self._rebuilding, self._saving = threading.Lock(), threading.Lock()  # taken before `_lock`
        self._menus: dict[bool, Menu] = {}
        sizes = Sizes(
            len(self._arms), max(1, len(self._evaluators)), _FIRST_CAPACITY, True, seed=self._seed
        )
        self._state = self._build(sizes, None)
        self._state.compile_the_rest()
        pa.array([0])  # Arrow's first array imports much, which would hold up a leaderboard

    @classmethod
    def from_votes(cls, votes: Any, policy: Policy | str = "bs-ts", **options: Any) -> Agent:
        """Start an agent that has observed a log's votes, in order.

        Parameters
        ----------
        votes
            `Votes`, a path, or a table in memory.
        policy
            A name with options, or a `Policy`.
        **options
            The constructor's other keywords.

        Returns
        -------
        An `Agent`.

        Examples
        --------
        >>> fd.Agent.from_votes(votes, "dts").round
        601
        """
        log = as_votes(votes)
        if (trusted := options.get("trusted")) is not None:
            roster = Roster("evaluator", log.evaluators, 1, MAX_EVALUATORS)
            keys = TRUSTED([trusted] if isinstance(trusted, str) else trusted)
            options["trusted"] = [k if isinstance(k, str) else roster.place_in_log(k) for k in keys]
        agent = cls(policy, log.arms, log.evaluators, **options)
        for stranger in agent._evaluators.names[len(log.evaluators) :]:
            hint = suggestion(stranger, log.evaluators)
            raise InputError(f"the log has no evaluator {shown(stranger)}. {hint}")
        counts = counts_of(log)
        if np.any(counts % 1) or np.any(log.outcome % 0.5):
            raise InputError(
                "an agent takes only whole votes and ties, not weights or shares; use fit"
            )
        check_memory(100 * counts.sum(), "start from a part of the log")
        rows = np.repeat(np.arange(len(log)), counts.astype(np.int64))
        if log.count is not None:  # counted rows have no order, and a run of wins would mislead
            np.random.default_rng(agent._seed).shuffle(rows)
        columns = (log.evaluator, log.first, log.second, log.outcome)
        for start in range(0, len(rows), 100_000):
            batch = rows[start : start + 100_000]
            for vote in zip(*(column[batch].tolist() for column in columns), strict=True):
                agent.observe(*vote)
        return agent

    def _enrol(self, evaluator: Key) -> int:
        place = self._evaluators.place(evaluator, or_next=True)
        if place == len(self._evaluators):
            self._evaluators.add(str(evaluator))
        return place

    def _with_trusted(self, policy: Policy, trusted: Any) -> Policy:
        keys = TRUSTED([trusted] if isinstance(trusted, str) else trusted)
        keys += trusted_by(policy)
        if not keys:
            return policy
        return trusting(policy, [self._enrol(key) for key in keys])

    def _by_evaluator(self, name: str, given: Any, most: float) -> dict[int, float]:
        if given is None or isinstance(given, Mapping):
            return {self._enrol(k): number(name, v, 0, most) for k, v in (given or {}).items()}
        values, count = as_crowd(name, given, most), len(self._evaluators)
        if not isinstance(values, np.ndarray) or values.shape not in ((), (count,)):
            raise InputError(f"{name} must be {count} numbers, not {shown(given)}")
        return dict(enumerate(np.full(count, values).tolist()))

    def _log(self, start: int = 0) -> Floats:
        return np.frombuffer(self._votes[4 * start :], np.float64).reshape(-1, 4)

    def _reliabilities(self, sizes: Sizes) -> Floats:
        told = np.full(sizes.evaluators, _UNKNOWN_RELIABILITY)
        told[list(self._told)] = list(self._told.values())
        return told

    def _taking_over(self, state: Stepper, earlier: Stepper | None) -> Stepper:
        state.estimates.cost[list(self._costs)] = list(self._costs.values())
        if earlier:
            state.carry_on_from(earlier)
        return state

    def _build(self, sizes: Sizes, earlier: Stepper | None) -> Stepper:
        state = Stepper(self.policy, sizes, self._reliabilities(sizes), self._log())
        return self._taking_over(state, earlier)

    @contextmanager
    def _rebuilt(self, change: Callable[[Sizes], Sizes]) -> Iterator[None]:
        """Recount the votes while other calls go on. The body runs as the new state takes over."""
        with self._lock:
            before = self._state
            sizes, log = change(before.sizes), self._log()
            told = self._reliabilities(sizes)
        state = Stepper(self.policy, sizes, told, log)
        with self._lock:
            if self._state is before:
                state.count(self._log(len(log)))
                self._state = self._taking_over(state, before)
            else:  # it had to grow meanwhile
                self._state = self._build(change(self._state.sizes), self._state)
            yield

    def _grow_ahead(self) -> None:
        """Before the votes fill the state, when growing would hold up every call."""
        if len(self._votes) >= 3 * self._state.sizes.votes and self._rebuilding.acquire(False):
            try:
                with self._rebuilt(lambda sizes: sizes._replace(votes=2 * sizes.votes)):
                    pass
            finally:
                self._rebuilding.release()

    def _make_room(self, evaluator: int) -> None:
        sizes = self._state.sizes
        if evaluator >= sizes.evaluators:
            sizes = sizes._replace(evaluators=2 * evaluator)
        if len(self._votes) >= 4 * sizes.votes:
            sizes = sizes._replace(votes=2 * sizes.votes)
        if sizes is not self._state.sizes:
            self._state = self._build(sizes, self._state)

    def _place_of(self, evaluator: Key) -> int:
        """The index, with room for a newcomer, who is enrolled once the call succeeds."""
        place = self._evaluators.place(evaluator, or_next=True)
        if place == len(self._evaluators) and estimator_of(self.policy).is_told:
            warnings.warn(
                f"{self.policy.name} was not told a new evaluator's reliability, so their votes "
                f"count for nothing until you call set_reliability",
                stacklevel=3,
            )
        self._make_room(place)
        return place

    def _menu(self, among: Iterable[Key] | None, distinct: bool) -> Menu:
        if among is None:
            if distinct not in self._menus:
                self._menus[distinct] = new_menu(len(self._arms), distinct)
            return self._menus[distinct]
        several = isinstance(among, Iterable) and not isinstance(among, str)
        offered = sorted({self._arms.place(arm) for arm in among}) if several else []
        if len(offered) < 2:
            raise InputError(f"among must list two different arms or more, not {shown(among)}")
        return new_menu(len(self._arms), distinct, offered)

    def ask(self, among: Iterable[Key] | None = None) -> Any:
        """Choose the evaluator to ask next, by the policy's option `ask`.

        Parameters
        ----------
        among
            The evaluators who are available. By default, all that it knows.

        Returns
        -------
        A name if that evaluator has one, and otherwise an index.

        Examples
        --------
        >>> agent.ask(among=["staff"])
        'staff'
        """
        with self._lock:
            if among is not None and (isinstance(among, str) or not isinstance(among, Iterable)):
                raise InputError(f"among must be a list of evaluators, not {shown(among)}")
            keys: list[Any] = list(range(len(self._evaluators)) if among is None else among)
            if not keys:
                raise InputError("there is no evaluator to ask; name some, as in among=['ann']")
            for key in keys if among is not None else ():
                self._evaluators.place(key, or_next=True)
            offered = set(keys if among is None else ())
            for key in keys if among is not None else ():
                self._place_of(key)
                offered.add(self._enrol(key))
            place = self._state.ask(sorted(offered), self.round)
            return place if (name := self._evaluators.names[place]) is None else name

    def select(
        self, evaluator: Key, *, among: Iterable[Key] | None = None, distinct: bool | None = None
    ) -> tuple[Any, Any]:
        """Two arms to show this evaluator, in random order. A pair of equal arms needs no vote.

        Parameters
        ----------
        evaluator
            A name or an index. A new name joins the crowd.
        among
            The only arms that it may choose.
        distinct
            In place of the agent's own setting.

        Returns
        -------
        The two arms, as names if they were given as names.

        Examples
        --------
        >>> sorted(agent.select("staff", among=["alpha", "beta"], distinct=True))
        ['alpha', 'beta']
        """
        with self._lock:
            menu = self._menu(
                among, self._distinct if distinct is None else flag("distinct", distinct)
            )
            place = self._place_of(evaluator)
            first, second = self._state.select(menu, place, self.round)
            self._enrol(evaluator)
            self._handed_out += 1
            if self._returns_names:
                return self._arms.names[first], self._arms.names[second]
            return int(first), int(second)

    def observe(self, evaluator: Key, first: Key, second: Key, outcome: float | None) -> None:
        """Take a vote. It may be on any pair, and come late, out of order or unasked.

        Parameters
        ----------
        evaluator
            A name or an index.
        first, second
            The arms.
        outcome
            1 if `first` won, 0 if `second` won, and 0.5 for a tie.

        Examples
        --------
        >>> agent.observe("staff", "alpha", "beta", 0.5)
        """
        self._grow_ahead()
        with self._lock:
            one, other = self._arms.place(first), self._arms.place(second)
            is_number = isinstance(outcome, int | float | numbers.Real | np.bool_)
            valid = is_number and outcome in (0, 0.5, 1)
            if not valid and not (one == other and (outcome is None or outcome != outcome)):
                raise InputError(f"outcome must be 1, 0, or 0.5 for a tie, not {shown(outcome)}")
            place = self._place_of(evaluator)
            if one != other:
                vote = place, one, other, float(outcome)  # type: ignore[arg-type]
                self._state.observe(*vote)
                self._votes.extend(vote)
            self._enrol(evaluator)

    def add_arm(self, name: str | None = None) -> int:
        """Add an arm in mid-run.

        Parameters
        ----------
        name
            Needed if the other arms have names.

        Returns
        -------
        Its index.

        Examples
        --------
        >>> fd.Agent("dts", ["alpha", "beta"]).add_arm("gamma")
        2
        """
        with self._rebuilding:
            if name is None and self._returns_names:
                raise InputError("this agent's arms have names; give the new one a name")
            self._arms.check_new(name)
            with self._rebuilt(lambda sizes: sizes._replace(arms=sizes.arms + 1)):
                self._arms.add(name)
                self._menus.clear()
                return len(self._arms) - 1

    def set_reliability(self, evaluator: Key, reliability: float) -> None:
        """Tell a known-bias policy an evaluator's reliability. It applies to past votes too.

        Parameters
        ----------
        evaluator
            A name or an index.
        reliability
            From 0 to 1.

        Examples
        --------
        >>> fd.Agent("bs-k", 3, ["staff"], reliability=0.9).set_reliability("visitor", 0.6)
        """
        if not estimator_of(self.policy).is_told:
            raise InputError(f"{self.policy.name} is not told reliabilities; use bs-k for that")
        value = number("reliability", reliability, 0, 1)
        with self._rebuilding:
            with self._lock:
                self._make_room(self._evaluators.place(evaluator, or_next=True))
                self._told[self._enrol(evaluator)] = value
            with self._rebuilt(lambda sizes: sizes):
                pass

    @property
    def round(self) -> int:
        """1 + the larger of the pairs handed out and the votes seen."""
        return 1 + max(self._handed_out, len(self._votes) // 4)

    @property
    def done(self) -> bool:
        """Whether the policy has stopped, so that no more votes are needed. Most never do."""
        return self.answer is not None

    @property
    def answer(self) -> Any:
        """None until it is `done`, and then its arm; or a list, if the goal is several arms."""
        with self._lock:
            found = self._state.answer()
            if found is None or not self._returns_names:
                return found
            names = self._arms.names
            return [names[arm] for arm in found] if isinstance(found, list) else names[found]

    @property
    def arms(self) -> list[str] | list[int]:
        """The arms' names, or their indices if they have none."""
        with self._lock:
            return self._arms.labels()

    @property
    def evaluators(self) -> list[str] | list[int]:
        """The evaluators' names, or their indices if they have none."""
        with self._lock:
            return self._evaluators.labels()

    @property
    def preferences(self) -> Floats:
        """The K×K estimated chances that one arm beats another."""
        with self._lock:
            return preference_matrix(self._state.estimates)

    @property
    def reliability(self) -> Floats:
        """The estimated reliability of each evaluator."""
        with self._lock:
            return reliability_vector(self._state.estimates, len(self._evaluators))

    @property
    def radius(self) -> Floats:
        """The confidence radius of p̂ in the current round, K×K."""
        with self._lock:
            return radius_matrix(self._state.estimates, self.round)

    def leaderboard(self) -> Leaderboard:
        """The arms in order with their uncertainty, and the evaluators. It changes no state.

        Returns
        -------
        A `Leaderboard`.

        Examples
        --------
        >>> len(agent.leaderboard().arms)
        3
        """
        with self._lock:
            view = look_at(self._state, self._arms, self._evaluators, self._log(), self.round)
        return build_leaderboard(view)

    @property
    def votes(self) -> Votes:
        """Those that it has observed, as a log that `fit` takes."""
        with self._lock:
            log, labels = self._log(), (self._arms.labels(), self._evaluators.labels())
        arms, evaluators = (tuple(encodable(str(name)) for name in names) for names in labels)
        evaluator, first, second = log[:, :3].T.astype(np.int32)
        return Votes(arms, evaluators, evaluator, first, second, log[:, 3].copy())

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write one file, atomically. It replaces an earlier save, but no other file unasked.

        Parameters
        ----------
        path
            The file, usually with the suffix .npz.
        overwrite
            Replace a file that is not a saved agent.

        Examples
        --------
        >>> agent.save("agent.npz")
        """
        with self._saving:  # so that an older state never replaces a newer one
            write_agent(as_path(path), *self._stored(), overwrite)

    @classmethod
    def load(cls, path: PathLike) -> Agent:
        """Open a saved agent. No code in the file is run.

        Parameters
        ----------
        path
            What `save` wrote.

        Returns
        -------
        An `Agent` that continues exactly as the saved one would have.

        Examples
        --------
        >>> agent.save("agent.npz")
        >>> fd.Agent.load("agent.npz").arms
        ['alpha', 'beta', 'gamma']
        """
        file = as_path(path)
        stored = read_agent(file)
        try:
            return cls._from_stored(*stored)
        except DAMAGE as error:
            raise InputError(f"{file} cannot be loaded: {error}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self)._from_stored, self._stored()

    def _stored(self) -> tuple[dict[str, Any], Arrays]:
        with self._lock:
            if rule_of(self.policy).in_python:
                raise InputError("an agent over a plain class cannot be saved; write it as a rule")
            settings = {
                "policy": record_of(self.policy),
                "arms": list(self._arms.names),
                "returns_names": self._returns_names,
                "evaluators": list(self._evaluators.names),
                "reliability": list(self._told.items()),
                "cost": list(self._costs.items()),
                "seed": self._seed,
                "distinct": self._distinct,
                "handed_out": self._handed_out,
                "evaluator_capacity": self._state.sizes.evaluators,
            }
            memory = {name: values.copy() for name, values in self._state.memory().items()}
            return settings, {"votes": self._log(), **memory}

    @classmethod
    def _from_stored(cls, saved: dict[str, Any], arrays: Arrays) -> Agent:
        policy, names = policy_from_record(saved["policy"]), (saved["arms"], saved["evaluators"])
        told, distinct = dict(saved["reliability"]), saved["distinct"]
        agent = cls(
            policy,
            *names,
            saved["seed"],
            reliability=told,
            distinct=distinct,
            cost=dict(saved.get("cost", ())),
        )
        agent._returns_names = flag("returns_names", saved["returns_names"])
        agent._handed_out = whole("handed_out", saved["handed_out"], 0, MAX_HORIZON)
        least = agent._state.sizes.evaluators
        capacity = whole("capacity", saved["evaluator_capacity"], least, 2 * least)
        agent._state = agent._replaying(arrays["votes"], capacity)
        arrays = {"asks": agent._state.asks, **arrays}  # format 1 has no such stream
        check_arrays(arrays, agent._state.memory(), len(agent._arms))
        agent._state.restore(arrays)
        return agent

    def _replaying(self, votes: Floats, evaluators: int) -> Stepper:
        """A state that has counted these votes, which become the agent's log."""
        check_votes(votes, len(self._arms), len(self._evaluators))
        self._votes = array.array("d", votes.astype(np.float64).tobytes())
        capacity = max(_FIRST_CAPACITY, 2 * len(votes))
        return self._build(
            Sizes(len(self._arms), evaluators, capacity, True, seed=self._seed), None
        )
