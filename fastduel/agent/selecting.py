"""Ask the rule for a pair, and steer it to one that is new to the evaluator if that is wanted."""

import numpy as np

from fastduel.agent.history import History
from fastduel.agent.selection_log import Selection
from fastduel.agent.stepper import Choice, Stepper
from fastduel.policies.rule import Menu
from fastduel.support.arrays import Flags, Ints


def choose(history: History, stepper: Stepper, menu: Menu, evaluator: int) -> Choice:
    """Ask the rule, and keep the request if a replay would need it."""
    if not history.policy.rule.keeps_counts:
        return stepper.choose(menu, evaluator, history.round)
    start = history.sets.keep(stepper.showing).start if history.sets else None
    selection = Selection(menu, evaluator, history.round, stepper.choices.copy(), start)
    choice = stepper.choose(menu, evaluator, history.round)
    history.selections.append(len(history.votes), selection)
    return choice


def choose_fresh(history: History, stepper: Stepper, menu: Menu, evaluator: int) -> Choice:
    """Return the rule's pair if it is wanted, or if none is. Otherwise return one close to it."""
    wanted = _wanted_pairs(history, evaluator, np.take(stepper.arms, menu.arms))
    if not wanted.any():
        return choose(history, stepper, menu, evaluator)
    choice = choose(history, stepper, menu._replace(distinct=True), evaluator)
    if not wanted[choice.first, choice.second]:
        kept = _arm_to_keep(stepper, choice, wanted)
        partners = np.flatnonzero(wanted[kept])
        if history.policy.rule.keeps_counts:  # asking again would make it skip a turn
            choice = choice._replace(first=kept, second=_best_of(stepper, partners))
        else:
            choice = choose(history, stepper, stepper.menu(True, [kept, *partners]), evaluator)
            if not wanted[choice.first, choice.second]:  # it chose two of the partners
                choice = choice._replace(second=kept)
    history.unanswered.add(evaluator, choice.first, choice.second)
    return choice


def _wanted_pairs(history: History, evaluator: int, offered: Ints) -> Flags:
    """Mark, K×K, the pairs of offered arms that the evaluator has neither voted on nor been given.

    If they were given all that lack their vote, mark the one that has waited longest.
    """
    is_offered = np.zeros(len(history.arms), bool)
    is_offered[offered] = True
    wanted = np.outer(is_offered, is_offered)
    np.fill_diagonal(wanted, False)
    first, second = history.votes.pairs_of(evaluator)
    wanted[first, second] = wanted[second, first] = False
    first, second = history.unanswered.pairs_of(evaluator)
    oldest = np.flatnonzero(wanted[first, second])[:1]
    wanted[first, second] = wanted[second, first] = False
    if not wanted.any():
        wanted[first[oldest], second[oldest]] = wanted[second[oldest], first[oldest]] = True
    return wanted


def _arm_to_keep(stepper: Stepper, choice: Choice, wanted: Flags) -> int:
    """Return an arm that is in a wanted pair: one of the rule's two, or else the best."""
    for arm in (choice.first, choice.second):
        if wanted[arm].any():
            return arm
    return _best_of(stepper, np.flatnonzero(wanted.any(axis=1)))


def _best_of(stepper: Stepper, arms: Ints) -> int:
    return int(arms[stepper.merit()[arms].argmax()])
