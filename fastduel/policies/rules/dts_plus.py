"""D-TS+ (Wu and Liu, NeurIPS 2016), for Copeland regret.

It is D-TS, but among the contenders that share the most wins s* in the draw θ, the champion is the
one that would be cheapest to confirm. That is the i with the least

    Σ over j of (2s* − s[i] − s[j]) / d(θ[i,j]),    where d(p) = KL(p, ½)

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
        if value > most:
            tied, most = 1, value
        elif value == most:
            tied += 1
    if tied == 1:
        return
    finish_tournament(tournament, estimates, menu, stream)
    for arm in menu.arms:
        if merit[arm] != most:
            merit[arm] = SHUT
            continue
        merit[arm] = 0.0
        for other in menu.arms:
            behind = tournament.losses[other] - tournament.losses[arm]
            if behind != 0:
                has_lost = lost_to(tournament, menu, arm, other)
                winner, loser = (other, arm) if has_lost else (arm, other)
                won, lost = wins(estimates, winner, loser), wins(estimates, loser, winner)
                theta = beta_above_half(stream, 1.0 + won, 1.0 + lost)
                merit[arm] -= behind / larger(divergence(theta), 1e-30)


RULE = dataclasses.replace(
    dts.RULE, build=lambda sizes, options, estimator: dts.new_dts(sizes, ByRegret())
)
