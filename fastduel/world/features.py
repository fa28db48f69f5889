"""The arms' features in a round. They depend on nothing but the replicate and that round.

So every policy meets the same ones, and those of a delayed vote can be shown again.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastduel.kernels.gaussian import weighted_rows
from fastduel.kernels.jit import implements, inlined, method
from fastduel.kernels.lanes import LANES, hashed, multiply_add, padded, splat, store
from fastduel.kernels.random import FEATURES, as_share, counter_words, stream_key
from fastduel.problems.problem import Phase
from fastduel.support.arrays import Floats, buffer
from fastduel.world.motion import move_scores
from fastduel.world.state import World


class Kept(NamedTuple):
    sets: Floats  # [slot, arm, feature], or one for all


class Uniform(NamedTuple):
    reach: float
    words: NDArray[np.uint64]  # one to hash for each place in `World.features`
    utilities: Floats


class Pool(NamedTuple):
    sets: Floats  # [set, arm, feature]
    utilities: Floats


def source_of(phase: Phase) -> Kept | Uniform | Pool:
    """Return where a phase's features come from. If they are fresh, that is also its motion."""
    problem, room = phase.problem, padded(phase.problem.arms)
    if not problem.fresh:
        return Kept(np.ascontiguousarray(phase.features))
    if problem.features is None:
        return Uniform(problem.feature_range, counter_words(problem.dimension * room), buffer(room))
    return Pool(problem.features, buffer(room))


@method
def show_features(source: Any, world: World, t: int) -> None:
    """Put the features of round t into `world.features`."""
    raise NotImplementedError


@inlined
def _show_set(features: Floats, world: World) -> None:
    for arm in range(features.shape[0]):
        for feature in range(features.shape[1]):
            world.features[feature, arm] = features[arm, feature]


@implements(show_features, Kept)
def _show_kept(source: Kept, world: World, t: int) -> None:
    _show_set(source.sets[world.now[0]["slot"] % len(source.sets)], world)


@implements(show_features, Pool)
def _show_from_pool(source: Pool, world: World, t: int) -> None:
    luck = as_share(stream_key(world.now[0]["key"], t, FEATURES))
    _show_set(source.sets[int(luck * len(source.sets))], world)


@implements(show_features, Uniform)
def _show_uniform(source: Uniform, world: World, t: int) -> None:
    key = stream_key(world.now[0]["key"], t, FEATURES)
    span, least = splat(2.0 * source.reach), splat(-source.reach)
    for start in range(0, source.words.size, LANES):
        store(world.features, start, multiply_add(hashed(source.words, start, key), span, least))


@implements(move_scores, Uniform, Pool)
def _score_new_features(source: Any, world: World) -> None:
    show_features(source, world, world.now[0]["t"])
    for start in range(0, source.utilities.size, LANES):
        store(source.utilities, start, weighted_rows(world.theta, world.features, start))
    for arm in range(world.scores.size):
        world.scores[arm] = source.utilities[arm]
