"""The estimator of bs-ts-k: the posterior over scores, with each w held at the true 2η − 1."""

import dataclasses
from functools import partial

from fastduel.estimators import scores
from fastduel.estimators.asking import ask_best_known
from fastduel.estimators.fading import HALF_LIFE
from fastduel.estimators.options import ALPHA

ESTIMATOR = dataclasses.replace(
    scores.ESTIMATOR,
    build=partial(scores.new_scores, is_told=True),
    options=(ALPHA, HALF_LIFE),
    is_told=True,
    learns=False,
    assumes_honest=None,
    asks={"best": ask_best_known},
)
