"""The fit's kernels and formulas, against slow versions written from their definitions."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from scipy.special import softmax

from fastduel.fitting.crowd import _Posterior
from fastduel.fitting.design import Design, cells_of, numbered
from fastduel.fitting.favourites import log_bayes_factor
from fastduel.fitting.likelihoods import FLAT, GRID, Likelihoods
from fastduel.fitting.predictor import Curvature, Predictor
from fastduel.fitting.shared_errors import shared_error
from fastduel.fitting.tastes import no_tastes
from tests.helpers.logs import SCORES, crowd_log, log_likelihood, with_counts_and_shares

LOGS = pytest.mark.parametrize("change", [lambda votes: votes, with_counts_and_shares])


def likelihoods_of(votes, tempering=(1.0, 1.0, 1.0)):
    design = Design(votes)
    margins = np.tanh((SCORES[design.low] - SCORES[design.high]) / 2)
    return design, margins, Likelihoods(design, design.pair, margins, np.array(tempering))


@LOGS
@pytest.mark.parametrize("count", [12, 300])
def test_the_heights_are_the_tempered_likelihoods(change, count):
    votes, tempering = change(crowd_log([0.95, 0.5, 0.1], count)), (1.0, 2.5, 1.0)
    likelihoods = likelihoods_of(votes, tempering)[2]
    logs = log_likelihood(votes, SCORES, (1 + GRID[:, None]) / 2)
    logs -= log_likelihood(votes, SCORES, 0.5)
    for m in range(3):
        own = logs[:, votes.evaluator == m].sum(axis=1) / tempering[m]
        assert_allclose(likelihoods.posterior(FLAT)[m], softmax(own + np.log(FLAT)), atol=1e-12)
        assert likelihoods.log_evidence(FLAT)[m] == pytest.approx(np.log(np.exp(own) @ FLAT))


@LOGS
def test_judgements_are_the_votes_without_coin_tosses_and_reversals(change):
    design, margins, likelihoods = likelihoods_of(change(crowd_log([0.95, 0.5, 0.1], 40)))
    mass, wanted = likelihoods.posterior(FLAT), np.zeros((2, len(margins)))
    for m, pair, lead, weight in zip(
        design.evaluator, design.pair, design.lead, design.weight, strict=True
    ):
        for vote, (w, chance) in itertools.product((1, -1), zip(GRID, mass[m], strict=True)):
            meant = vote * np.sign(w)
            judged = abs(w) * (1 + meant * margins[pair]) / 2
            share = weight * (1 + vote * lead) / 2 * chance * judged / (judged + (1 - abs(w)) / 2)
            wanted[:, pair] += share, share * meant
    assert_allclose(likelihoods.judgements(mass), wanted, atol=1e-12)


def test_a_held_out_weight_is_the_mean_without_that_vote():
    votes = crowd_log([0.95, 0.5, 0.1], 20)
    votes.outcome[votes.outcome == 0.5] = 1
    design, _, likelihoods = likelihoods_of(votes)
    logs, wanted = log_likelihood(votes, SCORES, (1 + GRID[:, None]) / 2), []
    for row in design.rows:
        others = (votes.evaluator == votes.evaluator[row]) & (np.arange(20) != row)
        wanted.append(softmax(logs[:, others].sum(axis=1) + np.log(FLAT)) @ GRID)
    assert_allclose(likelihoods.held_out_weights(FLAT), wanted, atol=1e-12)


def predictor_with_seats(rng):
    design = Design(crowd_log([0.9, 0.6, 0.2], 120))
    design = design.scaled(design.lead != 0)
    return design, Predictor(design, None, [rng.normal(size=120), design.side * 1.0], 0.5)


def test_the_gradient_is_the_derivative_of_the_posterior():
    rng = np.random.default_rng(0)
    design, predictor = predictor_with_seats(rng)
    point = np.append(SCORES, rng.normal(0, 0.5, 5))
    posterior = _Posterior(predictor, design, no_tastes(design), np.arange(3) == 0, point)
    steps = [posterior.value(point + h) - posterior.value(point - h) for h in 1e-4 * np.eye(10)]
    posterior.value(point)
    assert_allclose(posterior.gradient(point), np.array(steps) / 2e-4, atol=1e-4)


def test_eliminating_the_seats_gives_the_whole_inverse():
    rng = np.random.default_rng(0)
    predictor, information = predictor_with_seats(rng)[1], rng.random(120)
    rows = predictor.matrix.toarray()
    prior = [-predictor.log_prior(unit)[1] for unit in np.eye(10)]
    wanted = np.linalg.inv(rows.T @ (information[:, None] * rows) + prior)
    curvature = Curvature(predictor, information)
    assert_allclose([curvature.lift(curvature.project(unit)) for unit in np.eye(10)], wanted)


@pytest.mark.parametrize(("wins", "losses"), [(9, 0), (30, 4), (2, 7)])
def test_the_bayes_factor_of_a_fan_is_a_ratio_of_integrals(wins, losses):
    def record(chance):
        return chance**wins * (1 - chance) ** losses

    belief = stats.beta(4, 6)
    honest = integrate.quad(lambda chance: record(chance) * belief.pdf(chance), 0, 1)[0]
    sometimes = integrate.quad(lambda pull: record(pull + (1 - pull) * 0.4), 0.2, 1)[0] / 0.8
    found = log_bayes_factor(*np.array([[wins], [losses], [0.4], [belief.var()]]))
    assert found[0] == pytest.approx(np.log((0.7 * sometimes + 0.3 * record(1)) / honest))


def shared_error_of(rng, spread, copies=1):
    cell = np.repeat(np.arange(400), 20)
    won = rng.random(len(cell)) < 0.5 + rng.normal(0, spread, 400)[cell] / 4
    cluster = np.tile(np.arange(len(cell)), copies) if copies > 1 else None
    cell, slope = np.tile(cell, copies), np.tile(won - 0.5, copies)
    ones = np.ones(len(cell))
    return shared_error(cells_of(cell, 0 * cell), ones, cluster, slope, ones / 4)


@pytest.mark.parametrize("copies", [1, 3])
def test_shared_errors_are_measured_and_seldom_imagined(copies):
    rng = np.random.default_rng(0)
    assert shared_error_of(rng, 0.5, copies).variance == pytest.approx(0.25, abs=0.07)
    p_values = [shared_error_of(rng, 0, copies).p_value for _ in range(100)]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01


@pytest.mark.parametrize("largest", [30, 10**9])
def test_keys_are_numbered_as_a_sort_would(largest):
    keys = np.random.default_rng(0).integers(largest, size=50)
    for found, wanted in zip(numbered(keys), np.unique(keys, return_inverse=True), strict=True):
        assert found.tolist() == wanted.tolist()
