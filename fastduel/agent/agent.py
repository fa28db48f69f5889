"""An agent runs a policy live, on the simulator's kernels."""

from __future__ import annotations  # so that help() does not spell out ArrayLike

import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastduel.agent.history import History, Key, with_trusted
from fastduel.agent.live_state import LiveState
from fastduel.agent.readings import Readings
from fastduel.agent.saving import from_stored, to_stored
from fastduel.agent.selecting import choose, choose_fresh
from fastduel.agent.vote_log import single_votes
from fastduel.policies.policy import Policy
from fastduel.readers.votes.reader import as_votes
from fastduel.storage.agent_file import Arrays, read_agent, write_agent
from fastduel.storage.headers import AgentSettings
from fastduel.support.checks import InputError, flag, number, shown, suggestion
from fastduel.support.files import PathLike, as_path
from fastduel.support.formats import DAMAGE

_NUMBERS = (int, float, numbers.Real, np.bool_)  # the first two are quick to test


class Agent(Readings):
    """Run a policy behind a voting page. Ask it for a pair with `select`, and tell it the vote with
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
        Under bs-ts and bs-find, what they prefer is the target.
    distinct
        Never return an arm against itself.
    cost
        The price of asking each evaluator, for `ask`, in the same form as `reliability`. It is 1 by
        default.
    dimension
        The number of features that each arm has. `select` and `observe` then need `features=`.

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
        dimension: int | None = None,
    ) -> None:
        history = History(
            policy, arms, evaluators, seed, reliability, trusted, distinct, cost, dimension
        )
        self._live = LiveState(history, max(1, len(history.evaluators)))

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
        policy = with_trusted(policy, options.pop("trusted", None))
        if options.get("dimension") is not None or policy.estimator_code.needs_features:
            raise InputError(
                "a log of votes has no features; build an Agent with dimension=, and give each "
                "vote to observe with its features="
            )
        log = as_votes(votes)
        policy = policy.fitted_to_crowd(len(log.evaluators), log.evaluators)
        agent = cls(policy, log.arms, log.evaluators, **options)
        history = agent._live.history
        if strangers := history.evaluators.names[len(log.evaluators) :]:
            hint = suggestion(strangers[0], log.evaluators)
            raise InputError(f"the log has no evaluator {shown(strangers[0])}. {hint}")
        for vote in single_votes(log, history.seed):
            agent.observe(*vote)
        return agent

    def ask(self, among: Iterable[Key] | None = None, *, features: ArrayLike | None = None) -> Any:
        """Choose the evaluator to ask next, by the policy's option `ask`.

        Parameters
        ----------
        among
            The evaluators who are available. By default, all that it knows.
        features
            The K×d set for your own rule's `ask` to read. By default it is the latest.

        Returns
        -------
        A name if that evaluator has one, and otherwise an index.

        Examples
        --------
        >>> agent.ask(among=["staff"])
        'staff'
        """
        live, history = self._live, self._live.history
        if among is not None and not _is_list(among):
            raise InputError(f"among must be a list of evaluators, not {shown(among)}")
        with live.lock:
            is_read = features is not None or history.policy.way_to_ask == "own"
            showing = history.features_to_read(features) if is_read else None
            if among is None:
                offered = set(range(len(history.evaluators)))
            else:
                keys, offered = list(among), set()
                for key in keys:  # refuse a wrong one before any newcomer joins
                    history.evaluators.place(key, or_next=True)
                for key in keys:
                    offered.add(live.place_for(key))
                    history.enrol(key)
            if not offered:
                raise InputError("there is no evaluator to ask; name some, as in among=['ann']")
            live.begin_round(history.round)
            if showing is not None:
                live.stepper.look_at(showing)
            place = live.stepper.ask(sorted(offered), history.round)
            name = history.evaluators.names[place]
            return place if name is None else name

    def select(
        self,
        evaluator: Key,
        *,
        among: Iterable[Key] | None = None,
        distinct: bool | None = None,
        fresh: bool = False,
        features: ArrayLike | None = None,
    ) -> tuple[Any, Any]:
        """Choose two arms to show this evaluator, in random order. Equal arms need no vote.

        Parameters
        ----------
        evaluator
            A name or an index. A new name joins the crowd.
        among
            The only arms that it may choose.
        distinct
            In place of the agent's own setting.
        fresh
            Give two different arms that this evaluator has not compared, while there are any.
        features
            For an agent with a `dimension`: a K×d array, with a row for each of `arms`.

        Returns
        -------
        The two arms, as names if they were given as names.

        Examples
        --------
        >>> sorted(agent.select("staff", among=["alpha", "beta"], distinct=True))
        ['alpha', 'beta']
        """
        live, history = self._live, self._live.history
        distinct = history.distinct if distinct is None else flag("distinct", distinct)
        fresh = flag("fresh", fresh)
        live.grow_for(evaluator)
        with live.lock:
            showing = None
            if history.sets or features is not None:
                showing = history.checked_features(features)
            menu = live.stepper.menu(distinct, None if among is None else _offered(among, history))
            place = live.place_for(evaluator)
            live.begin_round(history.round)
            if showing is not None:
                live.stepper.look_at(showing, with_pairs=fresh)  # a fresh pair may go by merit
            chooser = choose_fresh if fresh else choose
            first, second = chooser(history, live.stepper, menu, place).as_shown()
            if history.sets:
                history.sets.last_selected = live.stepper.showing
            history.handed_out += 1
            if place == len(history.evaluators):
                history.enrol(evaluator)
            return history.returned(first), history.returned(second)

    def observe(
        self,
        evaluator: Key,
        first: Key,
        second: Key,
        outcome: float | None,
        *,
        features: ArrayLike | None = None,
    ) -> None:
        """Take a vote. It may be on any pair, and come late, out of order or unasked.

        Parameters
        ----------
        evaluator
            A name or an index.
        first, second
            The arms.
        outcome
            1 if `first` won, 0 if `second` won, and 0.5 for a tie.
        features
            For an agent with a `dimension`: the array that the arms had for this vote, as given to
            `select`. It needs no rows for arms that were added since.

        Examples
        --------
        >>> agent.observe("staff", "alpha", "beta", 0.5)
        """
        live, history = self._live, self._live.history
        live.grow_ahead()
        live.grow_for(evaluator)
        with live.lock:
            one, other = history.arms.place(first), history.arms.place(second)
            _check_outcome(outcome, may_be_missing=one == other)
            showing = None
            if history.sets or features is not None:
                showing = history.checked_features(features, voted_arm=max(one, other))
            place = live.place_for(evaluator)
            if one != other:
                live.observe(place, one, other, float(outcome), showing)  # type: ignore[arg-type]
            if place == len(history.evaluators):
                history.enrol(evaluator)

    def undo(self, evaluator: Key) -> tuple[Any, Any, float]:
        """Take back this evaluator's last vote, by playing the others again. Other calls go on.

        Parameters
        ----------
        evaluator
            A name or an index.

        Returns
        -------
        The `first`, `second` and `outcome` of that vote, so that the pair can be shown again.

        Examples
        --------
        >>> agent.observe("staff", "alpha", "beta", 1)
        >>> agent.undo("staff")
        ('alpha', 'beta', 1.0)
        """
        _, first, second, outcome, *_ = self._live.undo(evaluator)
        return self._live.history.returned(first), self._live.history.returned(second), outcome

    def retire(self, arm: Key) -> None:
        """Never show or recommend this arm again. Its votes still count, and it keeps its index.

        Parameters
        ----------
        arm
            A name or an index. Two others must remain.

        Examples
        --------
        >>> agent = fd.Agent("dts", ["alpha", "beta", "gamma"], distinct=True)
        >>> agent.retire("beta")
        >>> sorted(agent.select("ann"))
        ['alpha', 'gamma']
        """
        self._live.retire(self._live.history.arms.place(arm))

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
        if name is None and self._live.history.returns_names:
            raise InputError("this agent's arms have names; give the new one a name")
        return self._live.add_arm(name)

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
        if not self._live.history.is_told:
            raise InputError(f"{self.policy.name} is not told reliabilities; use bs-k for that")
        self._live.set_reliability(evaluator, number("reliability", reliability, 0, 1))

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
        with self._live.saving:  # so that an older state never replaces a newer one
            write_agent(as_path(path), *to_stored(self._live), overwrite)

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
        return type(self)._from_stored, to_stored(self._live)

    @classmethod
    def _from_stored(cls, settings: AgentSettings, arrays: Arrays) -> Agent:
        agent = cls.__new__(cls)
        agent._live = from_stored(settings, arrays)
        return agent


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _offered(among: Iterable[Key], history: History) -> set[int]:
    listed = {history.arms.place(arm) for arm in among} if _is_list(among) else set()
    if len(listed) < 2:
        raise InputError(f"among must list two different arms or more, not {shown(among)}")
    if len(listed - history.retired) < 2:
        raise InputError(f"among must list two arms that are not retired, not {shown(among)}")
    return listed


def _check_outcome(outcome: Any, may_be_missing: bool) -> None:
    if isinstance(outcome, _NUMBERS) and outcome in (0, 0.5, 1):
        return
    if not (may_be_missing and (outcome is None or outcome != outcome)):  # None or NaN
        raise InputError(f"outcome must be 1, 0, or 0.5 for a tie, not {shown(outcome)}")
