"""What a model found, before it is put into tables."""

from dataclasses import dataclass
from typing import NamedTuple

from fastduel.fitting.design import Design
from fastduel.fitting.favourites import Favourites
from fastduel.fitting.signs import Signs
from fastduel.fitting.tastes import Dissent, Tastes
from fastduel.fitting.uncertainty import Uncertainty
from fastduel.support.arrays import Floats


class Evidence(NamedTuple):
    """What the evaluators are judged by."""

    design: Design  # the decisive votes, less those that are set aside
    margins: Floats  # q = 2p − 1 for each row, before `signs` turns any over
    shares: Floats | None  # the learnt prior on w, if the model has one
    reference: float  # the w that counts as perfect
    signs: Signs


@dataclass(frozen=True)
class Estimate:
    scores: Floats
    uncertainty: Uncertainty  # of the scores, and then of the effects
    converged: bool
    meaning: str  # of the scale, in a sentence
    design: Design  # with each vote weighted as it counted for the target
    margins: Floats  # q for each row
    unseated: Floats  # the same, less any pull to the first seat
    weights: Floats  # each evaluator's w = 2η − 1
    row_weights: Floats  # the same for each row, as its evaluator's other votes show it
    gains: Floats  # each evaluator's mean lead, ties included, for each unit of q
    favourites: Favourites
    tastes: Tastes
    evidence: Evidence | None = None  # unless the reliabilities were fixed
    dissent: Dissent | None = None
    preferences: Floats | None = None  # unless they follow from the scores
    is_noisy: bool = False  # whether the fit may be mostly noise
    effects: Floats | tuple[()] = ()  # of the covariates and the seat, in log-odds for each unit
    seats: Floats | None = None  # each evaluator's pull to the first seat, in log-odds
