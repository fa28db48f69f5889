"""A simulation descends in single precision. An agent, which other tests follow, does not."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastduel as fd
from benchmarks import check_precision
from benchmarks.check_precision import hear
from fastduel.agent.steps import fade_and_refit
from fastduel.estimators import terms, unknown
from fastduel.estimators.estimates import preference_matrix, radius_matrix, reliability_vector
from fastduel.kernels.scalars import TIE
from fastduel.support.sizes import Sizes
from tests.helpers import naive

CLOSE = {"rtol": 1e-5, "atol": 1e-5}


@pytest.fixture(params=["dense", "sparse"])
def new_state(request, monkeypatch):
    monkeypatch.setattr(unknown, "fastest_terms", getattr(terms, f"{request.param}_terms"))
    monkeypatch.setattr(terms, "_TILE_BYTES", 0)  # so that 36 pairs need two tiles

    def build(policy, arms, evaluators):
        options = fd.Policy(policy).estimator_options
        state = unknown.ESTIMATOR.build(Sizes(arms, evaluators, 10_000), options)
        assert state.terms.sheets.dtype == np.float32
        return state

    return build


@pytest.mark.parametrize(
    ("policy", "arms", "evaluators", "count"),
    [
        ("bs-un", 3, 3, 300),  # past the first fresh sum
        ("bs-un", 9, 17, 40),
        ("bs-un-pooled:gamma=2", 4, 5, 60),
        ("bs-un:gamma=0,alpha_rule=fixed", 4, 5, 60),
        ("bs-un:refit_every=7", 4, 5, 60),
    ],
)
def test_a_simulation_follows_the_formulas(new_state, policy, arms, evaluators, count):
    state = new_state(policy, arms, evaluators)
    slow = naive.Estimator(fd.Policy(policy), arms, [1.0] * evaluators)
    for t, vote in enumerate(naive.random_votes(np.random.default_rng(3), arms, evaluators, count)):
        hear(state, np.array([vote], float), t == 0)
        slow.observe(*vote)
        assert_allclose(preference_matrix(state.estimates), slow.p, **CLOSE)
        assert_allclose(reliability_vector(state.estimates, evaluators), slow.eta, **CLOSE)
        assert_allclose(radius_matrix(state.estimates, t + 2), slow.radius(t + 2), **CLOSE)


@pytest.mark.parametrize("policy", ["bs-un", "bs-un-pooled"])
def test_arms_with_the_same_votes_are_tied_whatever_their_places(new_state, policy):
    # Each evaluator's votes depend only on how far apart two arms are on a circle.
    outcomes = np.random.default_rng(0).integers(2, size=(3, 4, 3))
    votes = [
        (evaluator, arm, (arm + apart + 1) % 9, outcomes[evaluator, apart, turn])
        for evaluator, apart, turn, arm in itertools.product(range(3), range(4), range(3), range(9))
    ]
    hear(state := new_state(policy, 9, 3), np.array(votes, float), True)
    assert np.ptp(state.estimates.weight[:3]) > 0.01
    for matrix in (preference_matrix(state.estimates), radius_matrix(state.estimates, 100)):
        assert np.ptp(matrix.sum(axis=1)) < TIE / 100


def test_the_first_sums_move_by_differences_after_cells_have_vanished(new_state):
    moved, fresh = new_state("bs-un:gamma=1", 4, 5), new_state("bs-un:gamma=1", 4, 5)
    fresh = fresh._replace(by_differences=False)
    votes = np.array(list(naive.random_votes(np.random.default_rng(0), 4, 5, 60)), float)
    for start in range(0, len(votes), 12):
        for state in (moved, fresh):
            hear(state, votes[start : start + 12], start == 0)
        assert_allclose(moved.pooled_sums, fresh.pooled_sums, **CLOSE)
        for state in (moved, fresh):
            fade_and_refit(state, 0.0005)


@pytest.mark.slow
@pytest.mark.compiled
@pytest.mark.parametrize("case", check_precision.REGRET_CASES, ids=str)
def test_regret_keeps_its_distribution(case):
    found = check_precision.compare_regret(*case, 500)
    assert abs(found["single"] - found["double"]) <= 3.5 * found["error"] < 0.04 * found["double"]
    assert found["p"] > 0.001


@pytest.mark.slow
@pytest.mark.compiled
@pytest.mark.parametrize("case", check_precision.TIE_CASES, ids=str)
def test_no_arm_is_favoured_for_its_index(case):
    assert min(check_precision.favouritism(*case, 1500).values()) > 0.001


@pytest.mark.slow
@pytest.mark.compiled
@pytest.mark.parametrize("policy", check_precision.DRIFT_POLICIES)
def test_nothing_drifts_over_a_hundred_million_votes(policy):
    assert check_precision.drift(policy, 10**8).max() < 1e-5
