"""D-TS+ (Wu and Liu, NeurIPS 2016), for Copeland regret.

It is D-TS, but among the contenders that share the most wins s* in the draw θ, the champion is the
one that would be cheapest to confirm. That is the i with the least

    Σ over j of (2s* − s[i] − s[j]) / d(θ[i,j])

>>> results = fd.simulate(fd.Intransitive(5), "dts-plus", horizon=200, replicates=2, gap="copeland")
"""

import dataclasses
from typing import NamedTuple

from fastduel.estimators.estimates import Estimates
from fastduel.kernels.beta_tail import beta_above_half
from fastduel.kernels.choice import SHUT
from fastduel.kernels.jit import implements
from fastduel.kernels.random import Stream
from fastduel.kernels.scalars import larger
from fastduel.policies.accessors import divergence, wins
from fastduel.policies.rule import Menu
from fastduel.policies.rules import dts
from fastduel.policies.rules.dts import break_ties
from fastduel.policies.rules.parts.tournament import Tournament, finish_tournament, lost_to


class ByRegret(NamedTuple):
    unused: bool = False


@implements(break_ties, ByRegret)
def _break_ties(
    way: ByRegret, tournament: Tournament, estimates: Estimates, menu: Menu, stream: Stream
) -> None:
    merit, most, tied = tournament.wins, SHUT, 0
    for value in merit:
        tied, most = (1, value) if value > most else (tied + (value == most), most)
    if tied == 1:
        return
    finish_tournament(tournament, estimates, menu, stream)
    for arm in menu.arms:
        is_tied, merit[arm] = merit[arm] == most, 0.0 if merit[arm] == most else SHUT
        for other in menu.arms[: menu.arms.size * is_tied]:
            behind = tournament.losses[other] - tournament.losses[arm]
            if behind != 0:
                winner, loser = (
                    (other, arm) if lost_to(tournament, menu, arm, other) else (arm, other)
                )
                won, lost = wins(estimates, winner, loser), wins(estimates, loser, winner)
                theta = beta_above_half(stream, 1.0 + won, 1.0 + lost)
                merit[arm] -= behind / larger(divergence(theta), 1e-30)


RULE = dataclasses.replace(
    dts.RULE, build=lambda sizes, options, estimator: dts.new_dts(sizes, ByRegret())
)
