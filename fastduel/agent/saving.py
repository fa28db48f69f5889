"""Turn an agent into the settings and arrays that its file holds, and back."""

import math

import numpy as np

from fastduel.agent.features import FeatureSets
from fastduel.agent.history import History
from fastduel.agent.live_state import LiveState
from fastduel.agent.vote_log import VoteLog, VoteLogWithFeatures
from fastduel.estimators.fading import fading_for
from fastduel.storage.agent_file import (
    Arrays,
    check_arrays,
    check_fadings,
    check_features,
    check_spans,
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
        features = {}
        if sets := history.sets:
            settings["dimension"], settings["first_arms"] = sets.dimension, sets.first_arms
            features = {"features": sets.table(), "last_selected": sets.last_selected}
        memory = {name: values.copy() for name, values in live.stepper.memory().items()}
    return settings, {"votes": votes.rows(), "fadings": fadings, **requests, **features, **memory}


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
        dimension=settings.get("dimension"),
    )
    history.returns_names = flag("returns_names", settings["returns_names"])
    history.handed_out = whole("handed_out", settings["handed_out"], 0, MAX_HORIZON)
    _restore_votes(history, settings, arrays)
    period = fading_for(history.policy.half_life).period
    check_fadings(arrays["fadings"], len(history.votes), (history.round - 1) // period)
    history.fadings.extend(arrays["fadings"].tolist())
    _restore_requests(history, settings, arrays)
    if history.sets:
        _restore_features(history, history.sets, arrays)
    least = max(1, len(history.evaluators))
    live = LiveState(history, whole("capacity", settings["evaluator_capacity"], least, 2 * least))
    has_only_votes = not any(name.startswith("estimator.") for name in arrays)
    if has_only_votes:
        arrays = {**arrays, **live.stepper.relearned_memory(history.votes.rows())}
    largest = math.inf if history.sets else 1e100  # θ is as large as the features are small
    check_arrays(arrays, live.stepper.memory(), len(live.stepper.arms), largest)
    live.stepper.restore(arrays)
    if has_only_votes and history.policy.estimator_code.relearn:
        live.stepper.withdraw_beaten_answer()
    return live


def _restore_votes(history: History, settings: AgentSettings, arrays: Arrays) -> None:
    votes, arms, evaluators = arrays["votes"], len(history.arms), len(history.evaluators)
    if not (sets := history.sets):
        check_votes(votes, arms, evaluators)
        history.votes = VoteLog(votes)
        return
    sets.first_arms = whole("first_arms", settings["first_arms"], 2, arms)
    check_votes(votes[..., :4], arms, evaluators)
    check_features(arrays["features"], sets.dimension)
    fewest = np.maximum(votes[:, 1:3].max(axis=1) + 1, sets.first_arms)
    check_spans(votes[:, 4:], fewest, arms, len(arrays["features"]))
    history.votes = VoteLogWithFeatures(votes)


def _restore_features(history: History, sets: FeatureSets, arrays: Arrays) -> None:
    arms, starts = len(history.arms), history.selections.rows()[:, -1]
    selected = np.column_stack([starts, np.full(len(starts), arms)])
    check_spans(selected, arms, arms, len(arrays["features"]))
    spans = np.concatenate([history.votes.rows()[:, 4:], selected]).astype(np.int64)
    sets.restore(arrays["features"], set(map(tuple, spans.tolist())))
    check_features(arrays["last_selected"], sets.dimension)
    sets.last_selected = np.array(arrays["last_selected"], order="C")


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
