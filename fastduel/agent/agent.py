"""An agent runs a policy live, on the simulator's kernels."""

from __future__ import annotations  # so that help() does not spell out ArrayLike

import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastduel.agent.history import History, Key, trusted_keys
from fastduel.agent.leaderboard import Leaderboard, build_leaderboard
from fastduel.agent.live_state import LiveState
from fastduel.agent.saving import from_stored, to_stored
from fastduel.agent.stepper import Stepper
from fastduel.agent.vote_log import single_votes
from fastduel.display.text import encodable
from fastduel.estimators.estimates import preference_matrix, radius_matrix, reliability_vector
from fastduel.policies.policy import Policy
from fastduel.policies.rule import Menu, new_menu
from fastduel.readers.votes.log import Votes
from fastduel.readers.votes.reader import as_votes
from fastduel.storage.agent_file import Arrays, read_agent, write_agent
from fastduel.storage.headers import AgentSettings
from fastduel.support.arrays import Floats
from fastduel.support.checks import MAX_EVALUATORS, InputError, flag, number, shown, suggestion
from fastduel.support.files import PathLike, as_path
from fastduel.support.formats import DAMAGE
from fastduel.support.roster import Roster

_NUMBERS = (int, float, numbers.Real, np.bool_)  # the first two are quick to test


class Agent:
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
        history = History(policy, arms, evaluators, seed, reliability, trusted, distinct, cost)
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
        log = as_votes(votes)
        if (trusted := options.get("trusted")) is not None:
            roster = Roster("evaluator", log.evaluators, 1, MAX_EVALUATORS)
            keys = trusted_keys(trusted)
            options["trusted"] = [k if isinstance(k, str) else roster.place_in_log(k) for k in keys]
        agent = cls(policy, log.arms, log.evaluators, **options)
        history = agent._live.history
        if strangers := history.evaluators.names[len(log.evaluators) :]:
            hint = suggestion(strangers[0], log.evaluators)
            raise InputError(f"the log has no evaluator {shown(strangers[0])}. {hint}")
        for vote in single_votes(log, history.seed):
            agent.observe(*vote)
        return agent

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
        live, history = self._live, self._live.history
        if among is not None and not _is_list(among):
            raise InputError(f"among must be a list of evaluators, not {shown(among)}")
        with live.lock:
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
            place = live.stepper.ask(sorted(offered), history.round)
            name = history.evaluators.names[place]
            return place if name is None else name

    def select(
        self, evaluator: Key, *, among: Iterable[Key] | None = None, distinct: bool | None = None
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
        live.grow_for(evaluator)
        with live.lock:
            menu = live.menu(distinct) if among is None else _menu_of(among, history.arms, distinct)
            place = live.place_for(evaluator)
            live.begin_round(history.round)
            first, second = live.stepper.select(menu, place, history.round)
            if place == len(history.evaluators):
                history.enrol(evaluator)
            history.handed_out += 1
            if history.returns_names:
                return history.arms.names[first], history.arms.names[second]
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
        live, history = self._live, self._live.history
        live.grow_ahead()
        live.grow_for(evaluator)
        with live.lock:
            one, other = history.arms.place(first), history.arms.place(second)
            _check_outcome(outcome, may_be_missing=one == other)
            place = live.place_for(evaluator)
            if one != other:
                vote = place, one, other, float(outcome)  # type: ignore[arg-type]
                live.begin_round(len(history.votes) + 1)
                live.stepper.observe(*vote)
                history.votes.append(*vote)
            if place == len(history.evaluators):
                history.enrol(evaluator)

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

    @property
    def policy(self) -> Policy:
        """The policy that it runs, with its options."""
        return self._live.history.policy

    @property
    def round(self) -> int:
        """The current round: 1 + the larger of the pairs handed out and the votes seen."""
        return self._live.history.round

    @property
    def done(self) -> bool:
        """Whether the policy has stopped, so that no more votes are needed. Most never do."""
        return self.answer is not None

    @property
    def answer(self) -> Any:
        """The arm that it stopped at, or a list if its goal is several. It is None until `done`."""
        with self._live.lock:
            found = self._state.answer()
            if found is None or not self._live.history.returns_names:
                return found
            names = self._live.history.arms.names
            return [names[arm] for arm in found] if isinstance(found, list) else names[found]

    @property
    def arms(self) -> list[str] | list[int]:
        """The arms' names, or their indices if they have none."""
        with self._live.lock:
            return self._live.history.arms.labels()

    @property
    def evaluators(self) -> list[str] | list[int]:
        """The evaluators' names, or their indices if they have none."""
        with self._live.lock:
            return self._live.history.evaluators.labels()

    @property
    def preferences(self) -> Floats:
        """The K×K estimated chances that one arm beats another."""
        with self._live.lock:
            return preference_matrix(self._state.estimates)

    @property
    def reliability(self) -> Floats:
        """The estimated reliability of each evaluator."""
        with self._live.lock:
            return reliability_vector(self._state.estimates, len(self._live.history.evaluators))

    @property
    def radius(self) -> Floats:
        """The confidence radius of p̂ in the current round, K×K."""
        with self._live.lock:
            return radius_matrix(self._state.estimates, self.round)

    def leaderboard(self) -> Leaderboard:
        """Rank the arms with their uncertainty, and list the evaluators. It changes no state.

        Returns
        -------
        A `Leaderboard`.

        Examples
        --------
        >>> len(agent.leaderboard().arms)
        3
        """
        return build_leaderboard(self._live)

    @property
    def votes(self) -> Votes:
        """The votes that it has observed, as a log that `fit` takes."""
        with self._live.lock:
            log, labels = self._live.history.votes.copy(), (self.arms, self.evaluators)
        arms, evaluators = (tuple(encodable(str(name)) for name in names) for names in labels)
        evaluator, first, second = np.array([log.evaluator, log.first, log.second])
        return Votes(arms, evaluators, evaluator, first, second, np.asarray(log.outcome))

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

    @property
    def _state(self) -> Stepper:
        return self._live.stepper


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _menu_of(among: Iterable[Key], arms: Roster, distinct: bool) -> Menu:
    offered = sorted({arms.place(arm) for arm in among}) if _is_list(among) else []
    if len(offered) < 2:
        raise InputError(f"among must list two different arms or more, not {shown(among)}")
    return new_menu(len(arms), distinct, offered)


def _check_outcome(outcome: Any, may_be_missing: bool) -> None:
    if isinstance(outcome, _NUMBERS) and outcome in (0, 0.5, 1):
        return
    if not (may_be_missing and (outcome is None or outcome != outcome)):  # None or NaN
        raise InputError(f"outcome must be 1, 0, or 0.5 for a tie, not {shown(outcome)}")
