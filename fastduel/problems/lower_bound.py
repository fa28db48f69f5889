"""How fast any good policy's regret must grow on a fixed instance."""

from collections.abc import Collection
from typing import Any

import numpy as np

from fastduel.problems.arrivals import arrival_shares
from fastduel.problems.instance import Instance
from fastduel.problems.logged import cells_of
from fastduel.problems.problem import ALWAYS_STORED, conditions_of
from fastduel.support.checks import InputError, shown

# With only these conditions, every duel gets one vote at once, which η and p alone decide.
_COVERED = (*ALWAYS_STORED, "cost", "shuffle_sides", "favourites")


def covered_instance(instance: Any, what: str, also: Collection[str] = ()) -> Instance:
    """Return the instance if the theory covers it. A condition that is not listed is refused."""
    if getattr(instance, "dimension", 0):
        raise InputError(
            f"{what} does not cover arms with features, where a vote on one pair also tells of "
            "the others; give an Instance"
        )
    if not isinstance(instance, Instance) or not isinstance(instance.reliability, np.ndarray):
        raise InputError(
            f"{what} needs one Instance with fixed reliabilities, not {shown(instance)}; "
            "results.instance(r) gives one"
        )
    for name in conditions_of(instance):
        if name not in (*_COVERED, *also):
            raise InputError(f"{what} does not cover {name}; use an instance without it")
    if len(cells_of(instance)) and "source" not in also:
        raise InputError(f"{what} does not cover logged votes; use the source 'model'")
    return instance


def regret_per_log_round(instance: Any) -> float:
    """Return the c in the bound c·ln T, whose formula `theory.lower_bound` gives."""
    from scipy.special import rel_entr

    # A delay of so many rounds, or of that mean, adds only a constant to regret.
    delay = str(getattr(instance, "delay", ""))
    is_brief = delay.isdecimal() or delay.startswith("geometric(")
    covered_instance(instance, "the lower bound", ["delay"] if is_brief else [])
    margins = instance.preferences - 0.5
    winner = int(np.argmax((margins > 0).sum(axis=1)))
    if (margins[winner] > 0).sum() < instance.arms - 1:
        raise InputError(
            "the lower bound needs a Condorcet winner, and no arm here beats all others; "
            "use another instance"
        )
    arrives = arrival_shares(instance.arrivals, instance.evaluators) > 0
    weight = np.abs(2 * instance.reliability[arrives] - 1).max()
    if not weight:
        raise InputError("the lower bound needs an evaluator whose reliability is not 0.5; add one")
    gaps, heard = margins[winner], 0.5 + weight * margins
    divergence = rel_entr(heard, 0.5) + rel_entr(1 - heard, 0.5)
    prices = (gaps[:, None] + gaps) / (2 * divergence.clip(1e-300))
    return float(np.delete(np.where(margins > 0, prices, np.inf).min(axis=0), winner).sum())
