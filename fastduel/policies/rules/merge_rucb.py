"""MergeRUCB (Zoghi, Whiteson and de Rijke, WSDM 2015), for Condorcet regret among many arms.

A random arm of the batch meets the one with the largest upper bound against it.
See also `parts/batches.py`.

>>> results = fd.simulate(fd.BradleyTerry(20), "merge-rucb:batch=8", horizon=200, replicates=2)
"""

from fastduel.estimators.estimates import Estimates, radius_scale
from fastduel.kernels.jit import inlined
from fastduel.kernels.random import Stream, below
from fastduel.kernels.scalars import smaller
from fastduel.policies.accessors import preference, width
from fastduel.policies.rules.parts.batches import Batches, merge_rule, next_batch
from fastduel.policies.rules.parts.picking import argmax


@inlined
def select(
    estimates: Estimates, state: Batches, evaluator: int, t: int, rng: Stream
) -> tuple[int, int]:
    scale = radius_scale(t + state.offset)
    batch = state.members[: next_batch(estimates, state, scale, False, rng)]
    arm, upper = batch[below(rng, batch.size)], state.values[: batch.size]
    for place, other in enumerate(batch):
        bound = preference(estimates, other, arm) + width(estimates, other, arm) * scale
        upper[place] = -1.0 if other == arm else smaller(bound, 1e3)
    return arm, batch[argmax(rng, upper)]


RULE = merge_rule(select, nanoseconds=(80, 3))
