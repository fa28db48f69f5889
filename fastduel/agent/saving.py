"""Turn an agent into the settings and arrays that its file holds, and back."""

import numpy as np

from fastduel.agent.history import History
from fastduel.agent.live_state import LiveState
from fastduel.agent.vote_log import VoteLog
from fastduel.estimators.fading import fading_for
from fastduel.storage.agent_file import (
    Arrays,
    check_arrays,
    check_fadings,
    check_unanswered,
    check_votes,
)
from fastduel.storage.headers import AgentSettings
from fastduel.storage.policy_records import policy_from_record, record_of
from fastduel.support.checks import MAX_HORIZON, InputError, flag, whole


def to_stored(live: LiveState) -> tuple[AgentSettings, Arrays]:
    history = live.history
    if history.policy.rule.in_python:
        raise InputError("an agent over a Python class cannot be saved; write it as a rule")
    with live.lock:
        settings: AgentSettings = {
            "policy": record_of(history.policy),
            "arms": list(history.arms.names),
            "returns_names": history.returns_names,
            "evaluators": list(history.evaluators.names),
            "reliability": list(history.reliability.items()),
            "cost": list(history.cost.items()),
            "seed": history.seed,
            "distinct": history.distinct,
            "handed_out": history.handed_out,
            "evaluator_capacity": live.stepper.sizes.evaluators,
            "retired": sorted(history.retired),
            "arms_changed_at": history.arms_changed_at,
        }
        votes, fadings = history.votes.copy(), np.array(history.fadings, np.int64)
        requests = {
            "selections": history.selections.rows(),
            "unanswered": history.unanswered.rows(),
        }
        memory = {name: values.copy() for name, values in live.stepper.memory().items()}
    return settings, {"votes": votes.rows(), "fadings": fadings, **requests, **memory}


def from_stored(settings: AgentSettings, arrays: Arrays) -> LiveState:
    history = History(
        policy_from_record(settings["policy"]),
        settings["arms"],
        settings["evaluators"],
        settings["seed"],
        reliability=dict(settings["reliability"]),
        trusted=None,  # the policy holds them
        distinct=settings["distinct"],
        cost=dict(settings["cost"]),
    )
    history.returns_names = flag("returns_names", settings["returns_names"])
    history.handed_out = whole("handed_out", settings["handed_out"], 0, MAX_HORIZON)
    check_votes(arrays["votes"], len(history.arms), len(history.evaluators))
    history.votes = VoteLog(arrays["votes"])
    period = fading_for(history.policy.half_life).period
    check_fadings(arrays["fadings"], len(history.votes), (history.round - 1) // period)
    history.fadings.extend(arrays["fadings"].tolist())
    _restore_requests(history, settings, arrays)
    least = max(1, len(history.evaluators))
    live = LiveState(history, whole("capacity", settings["evaluator_capacity"], least, 2 * least))
    has_only_votes = not any(name.startswith("estimator.") for name in arrays)
    if has_only_votes:
        arrays = {**arrays, **live.stepper.relearned_memory(history.votes.rows())}
    check_arrays(arrays, live.stepper.memory(), len(live.stepper.arms))
    live.stepper.restore(arrays)
    if has_only_votes and history.policy.estimator_code.relearn:
        live.stepper.withdraw_beaten_answer()
    return live


def _restore_requests(history: History, settings: AgentSettings, arrays: Arrays) -> None:
    """Bring back which arms are retired, and what the agent has asked about the others."""
    arms, evaluators, votes = len(history.arms), len(history.evaluators), len(history.votes)
    for arm in settings["retired"]:
        history.retire(whole("a retired arm", arm, 0, arms - 1))
    left = whole("the number of arms not retired", arms - len(history.retired), 2, arms)
    history.policy.rule.check(left, history.policy.options)
    history.arms_changed_at = whole("arms_changed_at", settings["arms_changed_at"], 0, votes)
    history.selections = history.selections.with_saved(arrays["selections"], votes, evaluators)
    check_unanswered(arrays["unanswered"], arms, evaluators)
    for row in arrays["unanswered"].tolist():
        history.unanswered.add(*row)
