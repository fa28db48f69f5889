"""Evaluators who repeat one vote more often than any honest or hostile judge would.

A **run** is one evaluator's votes on one pair, or on one arm. Taken as independent, a long and
one-sided run makes the model stretch the scale until the run looks perfectly reliable.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import rel_entr

from fastduel.fitting.design import Design, Estimate
from fastduel.fitting.scale import doubt_of
from fastduel.support.arrays import Flags, Floats, Ints

_SHORTEST = 10
# A run is narrow if it is most of its evaluator's votes but not of the others', and outsized if it
# is this many times the others' mean. Each kind needs this mean lead.
_NARROW, _OUTSIZED = 0.8, 3.0
_NARROW_LEAD, _OUTSIZED_LEAD = 0.5, 0.8
# A run that is under twice the others' share of their votes may come from a busy judge who is far
# sharper than the crowd. It is doubted only where it goes against the order of the arms.
_OUT_OF_PROPORTION, _SHARP = 2.0, 10.0
# Surprise, in nats: enough to look closer, and to flag. Chance reaches s less often than e^−s.
_SUSPECT, _FLAGGED = 3.0, 9.0


class Runs(NamedTuple):
    evaluator: Ints
    target: Ints  # an arm, or the number of arms plus a pair
    votes: Floats
    lead: Floats  # the mean, for the arm or for the pair's lower arm
    sharpness: Floats  # how much better than a perfect evaluator its author may see

    def only(self, kept: Any) -> "Runs":
        return Runs(*(column[kept] for column in self))


def _targets(design: Design) -> Any:
    """Pairs by targets: ±1 where a vote for the pair's lower arm is for or against the target."""
    return sparse.hstack([design.incidence, sparse.eye_array(len(design.low))], format="csr")


def _long_runs(design: Design, exempt: Flags) -> tuple[Ints, Ints, Floats, Ints]:
    """Each one's evaluator, target and votes, and the number of others who voted on the target."""
    cells = design.cells
    by_arm = (design.cell_matrix(cells.votes) @ abs(design.incidence)).tocoo()
    evaluator, votes = np.append(by_arm.row, cells.evaluator), np.append(by_arm.data, cells.votes)
    target = np.append(by_arm.col, design.arms + cells.pair)
    long = np.flatnonzero(votes >= _SHORTEST)
    peers = np.bincount(target)[target[long]] - 1
    long, peers = (one[(peers > 0) & ~exempt[evaluator[long]]] for one in (long, peers))
    return evaluator[long], target[long], votes[long], peers


def _one_sided_runs(design: Design, exempt: Flags) -> Runs:
    evaluator, target, votes, peers = _long_runs(design, exempt)
    if not len(votes):
        return Runs(evaluator, target, votes, votes, votes)
    targets, (authors, row) = _targets(design), np.unique(evaluator, return_inverse=True)
    lead = (design.cell_matrix(design.cells.lead)[authors] @ targets)[row, target] / votes
    others = (design.by_pair() @ abs(targets))[target] - votes
    share = votes / design.counts[evaluator]
    others_share = others / (design.counts.sum() - design.counts[evaluator])
    is_narrow = (share >= _NARROW) & (others_share < _NARROW)
    is_outsized = votes > _OUTSIZED * others / peers
    needed = np.select([is_narrow, is_outsized], [_NARROW_LEAD, _OUTSIZED_LEAD], np.inf)
    sharpness = np.where(is_narrow | (share > _OUT_OF_PROPORTION * others_share), 1, _SHARP)
    return Runs(evaluator, target, votes, lead, sharpness).only(abs(lead) >= needed)


def _members(design: Design, runs: Runs) -> tuple[Ints, Ints, Floats]:
    """For each cell of each run: the run, the cell, and 1 or −1 for the arm that it favours."""
    numbered = design.cell_matrix(1.0 + np.arange(len(design.cells.pair)))
    found = numbered[runs.evaluator].multiply(_targets(design).T.tocsr()[runs.target]).tocoo()
    return found.row, abs(found.data).astype(int) - 1, np.sign(found.data * runs.lead[found.row])


def _surprise(design: Design, runs: Runs, scores: Floats, reach: Any = 0.0) -> Floats:
    """n·KL(the run's share, the most that a perfect or perfectly hostile evaluator would give)."""
    run, cell, side = _members(design, runs)
    pair, votes = design.cells.pair[cell], design.cells.votes[cell]
    gap, slack = (
        side * (design.incidence @ scores)[pair],
        np.broadcast_to(reach, design.low.shape)[pair],
    )
    leads = [
        np.bincount(run, votes * np.tanh(runs.sharpness[run] * (sign * gap + slack) / 2))
        for sign in (1, -1)
    ]
    share, most = (1 + abs(runs.lead).clip(0, 1)) / 2, (1 + np.maximum(*leads) / runs.votes) / 2
    most = np.minimum(most, share)
    return runs.votes * (rel_entr(share, most) + rel_entr(1 - share, 1 - most))


def without_repeats(design: Design, runs: Runs) -> Design:
    """Each run counts as one vote."""
    if not len(runs.votes):
        return design
    (run, cell, _), factors = _members(design, runs), np.ones(len(design.cells.pair))
    np.minimum.at(factors, cell, 1 / runs.votes[run])
    return design.scaled(factors)


def find_fans(
    design: Design, exempt: Flags, plain: Floats, fit: Callable[[Design], Estimate]
) -> Runs:
    """The runs that surprise plain Bradley-Terry, and also a fit that they cannot pull."""
    runs = _one_sided_runs(design, exempt)
    if len(runs.votes):
        # The run has pulled these scores, so they cannot excuse it by their order alone.
        as_perfect = runs._replace(sharpness=np.ones(len(runs.votes)))
        runs = runs.only(_surprise(design, as_perfect, plain) > _SUSPECT)
    if len(runs.votes):
        reference = fit(others := without_repeats(design, runs))
        reach = doubt_of(others, reference).between(design.low, design.high)
        runs = runs.only(_surprise(design, runs, reference.scores, reach) > _FLAGGED)
    return runs
