"""How an evaluator judges a pair: by the built-in model, or by a user's function."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastduel.kernels.jit import implements, is_implemented, method, user_jit
from fastduel.kernels.random import VOTER_START, Stream, new_stream
from fastduel.support.checks import InputError, shown, suggestion
from fastduel.support.option_text import parse_options, with_options_text
from fastduel.support.settings import by_name, with_defaults
from fastduel.support.sizes import Sizes
from fastduel.user_code.function import UserFunction
from fastduel.user_code.source import SourceHash
from fastduel.user_code.state import Backup, Starter, state_class

# Not −1 or NaN, which a voter could return by mistake.
NO_VOTE = -987654321.0
_PARAMETERS = ("state", "p", "eta", "evaluator", "first", "second", "t", "rng")


class OutcomeError(InputError):
    def __str__(self) -> str:
        owner, outcome, t = self.args
        return (
            f"{owner} returned {outcome:g} in round {t:,}; return a share from 0 to 1, or "
            "plugin.NO_VOTE"
        )


class BuiltInVoter(NamedTuple):
    backup: Backup


@method
def own_vote(voter: Any, *duel: Any) -> float:
    """Return the vote of a user's voter, whose code is `checked_vote` below."""
    return NO_VOTE


has_own_model = is_implemented(own_vote)


class VoterCode(NamedTuple):
    begin: Starter
    build: Callable[[Sizes, Mapping[str, Any]], Any]
    source: SourceHash
    about: str


VOTERS: dict[str, Callable[[], VoterCode]] = {}


def user_voter(name: str, vote: Any, start: Any, source: SourceHash) -> VoterCode:
    owner = f"voter {name!r}"
    begin, function = Starter(owner, start, VOTER_START), UserFunction(vote, owner, _PARAMETERS)
    voter_class, call_vote = state_class("state", "backup"), function.compiled

    @user_jit
    def refuse(outcome: float, t: int) -> None:
        raise OutcomeError(owner, outcome, t)

    @implements(own_vote, voter_class)
    def checked_vote(
        voter: Any,
        p: float,
        eta: float,
        evaluator: int,
        first: int,
        second: int,
        t: int,
        stream: Stream,
    ) -> float:
        outcome = 1.0 * call_vote(voter.state, p, eta, evaluator, first, second, t, stream)
        if not ((outcome >= 0.0) & (outcome <= 1.0) | (outcome == NO_VOTE)):
            refuse(outcome, t)
        return outcome

    def build(sizes: Sizes, options: Mapping[str, Any]) -> Any:
        voter = voter_class(*begin(sizes, options))
        function.compile_to_number(voter.state, 0.5, 0.5, 0, 0, 1, 1, new_stream())
        return voter

    return VoterCode(begin, build, source, inspect.getdoc(vote) or "")


@dataclass(frozen=True, eq=False)
class Voter:
    """A user's voter with its options. `str` gives its notation."""

    name: str
    options: dict[str, Any]
    code: VoterCode
    text: str  # with only the options that were given

    def __str__(self) -> str:
        return with_options_text(self.name, self.options)

    def __reduce__(self) -> tuple[Any, ...]:
        return as_voter, (str(self),)


def as_voter(voter: Any, **more: Any) -> Voter | None:
    if not isinstance(voter, str | Voter):
        raise InputError(f"voter must be the name of a plugin.voter, not {shown(voter)}")
    name, given = parse_options(voter) if isinstance(voter, str) else (voter.name, voter.options)
    if name == "none" and name not in VOTERS:
        return None
    if name not in VOTERS:
        hint = f". {suggestion(name, [*VOTERS, 'none'])}" if VOTERS else ""
        raise InputError(
            f"unknown voter {shown(name)}; import its file, or add --plugin FILE{hint}"
        )
    code = VOTERS[name]() if isinstance(voter, str) else voter.code
    options = with_defaults(given | more, by_name(*code.begin.options))
    text = with_options_text(name, {key: options[key] for key in given})
    return Voter(name, options, code, text if isinstance(voter, str) else voter.text)


def new_voter(voter: Voter | None, sizes: Sizes) -> Any:
    if voter:
        return voter.code.build(sizes, voter.options)
    return BuiltInVoter(Backup(np.zeros(0, np.int64), np.zeros(0, np.int64)))
