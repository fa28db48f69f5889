"""MergeDTS (Li, Markov, de Rijke and Zoghi, ACM TOIS 2020), for Condorcet regret among many arms.

The arm that beats most of its batch in a draw meets the one that does worst against it in another,
so that losers are deleted soon. A lone arm joins the next batch. See also `parts/batches.py`.

>>> tuned = "merge-dts:alpha=0.262144,batch=16,offset=400000"
>>> results = fd.simulate(fd.BradleyTerry(20), tuned, horizon=200, replicates=2)
"""

from fastduel.estimators.estimates import Estimates, radius_scale
from fastduel.kernels.filling import fill
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import Stream
from fastduel.policies.accessors import draw
from fastduel.policies.rules.parts.batches import Batches, merge_rule, next_batch
from fastduel.policies.rules.parts.picking import argmax


@inlined
def select(
    estimates: Estimates, state: Batches, evaluator: int, t: int, rng: Stream
) -> tuple[int, int]:
    batch = state.members[: next_batch(estimates, state, radius_scale(t + state.offset), True, rng)]
    if batch.size <= 2:  # no draw could change the pair
        return batch[0], batch[-1]
    values = state.values[: batch.size]
    fill(values, 0.0)
    for one in range(batch.size):
        for other in range(one):
            values[one if draw(estimates, batch[one], batch[other], rng) > 0.5 else other] += 1.0
    arm = batch[argmax(rng, values)]
    for place, rival in enumerate(batch):
        values[place] = -1.0 if rival == arm else draw(estimates, arm, rival, rng)
    return arm, batch[argmax(rng, values)]


RULE = merge_rule(select, nanoseconds=(250, 3))
