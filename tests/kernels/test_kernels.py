import os
import subprocess
import sys

import numpy as np
import pytest
from numba.core.errors import TypingError
from numpy.testing import assert_allclose
from scipy import stats

from fastduel.kernels import lanes, random, twins
from fastduel.kernels.choice import pick_best, pick_best_two
from fastduel.kernels.gaussian import half_tanh, invert
from fastduel.kernels.jit import JIT_ENABLED, Kernel, interpreted
from fastduel.kernels.random import scramble
from fastduel.policies.rule import new_menu

DRAWS = 400_000 if JIT_ENABLED else 3000


def test_the_generator_is_xoshiro256_plus_plus():
    def rotate(x, bits):
        return (x << bits | x >> 64 - bits) % 2**64

    s, stream = [1, 2, 3, 4], np.array([1, 2, 3, 4], np.uint64)
    for _ in range(50):
        assert (
            interpreted(random.next_bits)(stream)
            == (rotate((s[0] + s[3]) % 2**64, 23) + s[0]) % 2**64
        )
        shifted = s[1] << 17 & 2**64 - 1
        s[2] ^= s[0]
        s[3] ^= s[1]
        s[1] ^= s[2]
        s[0] ^= s[3]
        s[2] ^= shifted
        s[3] = rotate(s[3], 45)


def test_normal_draws_have_the_right_body_and_tails():
    draws = random.normal_rows(1, np.arange(10), 0, DRAWS // 2).ravel()
    assert stats.kstest(draws, "norm").pvalue > 1e-3
    for edge in (2.0, 3.0, 3.7, 4.2):
        beyond = int(np.sum(np.abs(draws) > edge))
        assert stats.binomtest(beyond, len(draws), 2 * stats.norm.sf(edge)).pvalue > 1e-3


@pytest.mark.parametrize(("a", "b"), [(2, 1), (0.3, 0.6), (40, 3)])
def test_beta_draws(a, b):
    draws = random.beta_rows(2, np.arange(DRAWS // 10), 1, 2, a, b)
    assert stats.kstest(draws.ravel(), stats.beta(a, b).cdf).pvalue > 1e-3
    assert stats.pearsonr(draws[1:, 0], draws[:-1, 0]).pvalue > 1e-3


@Kernel
def pick_many(values, penalty, stream, scratch, picks):
    for row in range(len(picks)):
        for place in range(values.size):
            scratch[place] = values[place]
        picks[row, 0] = pick_best(scratch, penalty, stream)
        picks[row, 1], picks[row, 2] = pick_best_two(scratch, penalty, stream)


@pytest.mark.parametrize(
    ("tops", "pairs"),
    [([0.1 + 0.2, 0.1, 0.3, 0.3], 6), ([2, 5, 2, 2], 3), ([2, 1, 0, 5], 1), ([1, 3, 2, 0], 1)],
)
@pytest.mark.parametrize("places", [[3, 15, 16, 39], [0, 7, 8, 15]])
def test_ties_are_broken_uniformly_even_when_rounding_differs(tops, pairs, places):
    arms = places[-1] + 1
    values, picks = np.full(lanes.padded(arms), -1.0), np.zeros((600, 3), np.int64)
    values[places], values[5] = tops, 99
    penalty = new_menu(arms, among=np.delete(np.arange(arms), 5)).penalty
    pick_many(values, penalty, np.array([1, 2, 3, 4], np.uint64), values.copy(), picks)
    for chosen in (picks[:, :1], picks[:, 1:]):
        kinds, counts = np.unique(chosen, axis=0, return_counts=True)
        assert np.allclose(values[kinds], sorted(tops)[::-1][: chosen.shape[1]])
        assert len(kinds) == 1 or stats.chisquare(counts).pvalue > 1e-3
    assert len(kinds) == pairs


def every_vector_operation(data, out):
    x, y = lanes.load(data, 1), lanes.load(data, 17)
    high, low = lanes.maximum(x, y), lanes.minimum(x, y)
    mixed = lanes.multiply_add(x, y, lanes.divide(high, lanes.square_root(low)))
    lanes.store(out, 0, lanes.if_greater(x, y, mixed, lanes.multiply(x, lanes.splat(3.0))))
    out[16] = lanes.last(lanes.running_products(lanes.absolute(lanes.add(x, y))))
    out[17] = lanes.total(lanes.running_products(x))
    bits = lanes.at_least(x, y)
    out[20], out[21], out[22] = lanes.total(x), lanes.largest(y), lanes.runner_up(high, low)
    out[23], out[24] = bits, lanes.count_bits(bits)
    out[26] = lanes.tag_of(lanes.largest(lanes.tagged(x, 32)))


@pytest.mark.compiled
def test_compiled_vector_operations_match_their_python_bodies():
    kernel = Kernel(every_vector_operation)
    for data in np.random.default_rng(0).random((50, 33)):
        fast, slow = np.ones(27), np.ones(27)
        kernel(data, fast)
        every_vector_operation(data, slow)
        assert fast == pytest.approx(slow, rel=1e-13)


def every_twin_operation(data, out):
    x, y = lanes.load(data, 2), lanes.load(data, 18)
    twins.store_twins(out, 0, twins.seconds(x, y), twins.firsts(x, y))
    lanes.store(out, 32, twins.add_totals(twins.repeated(data, 3), 2, x, y))
    lanes.store(out, 48, lanes.multiply_add(x, lanes.splat_like(x, 0.1), y))
    twins.add_product(out, 32, data, 5, data, 7)


@pytest.mark.compiled
def test_compiled_twins_of_singles_match_their_python_bodies():
    kernel = Kernel(every_twin_operation)
    for data in np.random.default_rng(0).random((50, 17, 2), np.float32):
        fast, slow = np.ones((2, 33, 2), np.float32)
        kernel(data, fast)
        every_twin_operation(data, slow)
        assert fast == pytest.approx(slow, rel=3e-7)


@Kernel
def hash_lanes(words, key, out):
    for start in range(0, words.size, lanes.LANES):
        lanes.store(out, start, lanes.hashed(words, start, key))


def test_hashed_lanes_are_splitmix_and_uniform():
    words, out, key = np.arange(4000, dtype=np.uint64), np.zeros(4000), np.uint64(2**64 - 7)
    hash_lanes(words, key, out)
    assert out == pytest.approx(
        scramble(words + key - np.uint64(0x9E3779B97F4A7C15)) / 2**64, abs=1e-9
    )
    assert stats.kstest(out, "uniform").pvalue > 1e-3


@pytest.mark.slow
@pytest.mark.compiled
def test_vectors_compile_for_a_generic_processor():
    tests = [f"{__file__}::test_compiled_vector_operations_match_their_python_bodies"]
    tests.append(f"{__file__}::test_compiled_twins_of_singles_match_their_python_bodies")
    tests.append("tests/estimators/test_precision.py::test_a_simulation_follows_the_formulas")
    tests.append("tests/estimators/test_estimators.py::test_running_sums_do_not_drift[dense]")
    environment = {**os.environ, "NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, "-m", "pytest", "-q", *tests], env=environment, check=True)


@pytest.mark.compiled
def test_a_kernel_cannot_allocate():
    with pytest.raises((TypingError, RuntimeError), match="NRT"):
        Kernel(lambda count: np.zeros(count).sum())(3)


def test_an_untested_numba_gets_its_own_pipeline():
    script = """
import sys, numba
numba.version_info = numba.version_info._replace(short=(0, 999))
import fastduel.kernels.jit
print("fastduel.kernels.pipelines" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


@Kernel
def factor_and_squash(precision, root, covariance, values):
    invert(precision, root, covariance)
    lanes.store(values, 0, half_tanh(lanes.load(values, 0)))


@pytest.mark.parametrize("size", [2, 16, 37])
def test_the_blocked_inverse_and_the_vector_tanh(size):
    rng = np.random.default_rng(size)
    matrix, values = (
        np.cov(rng.normal(size=(size, 99))),
        rng.normal(size=16) * np.geomspace(1e-9, 99, 16),
    )
    precision, root, covariance = np.zeros((3, size, lanes.padded(size)))
    precision[:, :size], wanted = np.triu(matrix), np.tanh(values / 2)
    factor_and_squash(precision, root, covariance, values)
    assert_allclose(root[:, :size].T @ root[:, :size], np.linalg.inv(matrix), atol=1e-12)
    assert_allclose(np.tril(covariance[:, :size]), np.tril(np.linalg.inv(matrix)), atol=1e-12)
    assert_allclose(values, wanted, rtol=1e-13)
