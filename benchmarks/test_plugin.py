"""Users' rules and voters beside the same ones built in, and the wait after an edit."""

import itertools
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import fastduel as fd
from benchmarks.conftest import instance
from fastduel import plugin
from fastduel.estimators.estimates import preference, scale_at, width
from fastduel.kernels.jit import implements
from fastduel.kernels.random import below
from fastduel.policies import catalogue, rule


class King(NamedTuple):
    throne: np.ndarray
    boldness: float


@implements(rule.reset_rule, King)
def _reset(state, estimates, stream):
    state.throne[0] = 0


@implements(rule.choose, King)
def _choose(state, estimates, menu, evaluator, t, stream):
    king, rival, most = state.throne[0], state.throne[0], 0.5
    first, scale = below(stream, estimates.arms), scale_at(estimates, t)
    for step in range(estimates.arms):
        arm = (first + step) % estimates.arms
        if arm != king:
            hope = preference(estimates, arm, king)
            hope += state.boldness * (width(estimates, arm, king) * scale)
            if hope > most:
                rival, most = arm, hope
    if rival != king and preference(estimates, rival, king) > 0.5:
        state.throne[0] = rival
    return king, rival


@pytest.fixture(scope="module", autouse=True)
def _register(tmp_path_factory):
    page = (Path(__file__).parent.parent / "docs" / "plugins.md").read_text()
    file = tmp_path_factory.mktemp("plugin") / "king.py"
    file.write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    fd.plugin.load(file)
    king = rule.Rule(lambda *_: King(np.zeros(1, np.int64), 1.0))
    catalogue.POLICIES["built-in-king"] = catalogue.Recipe("king", "pooled", "", {}, lambda: king)


@pytest.mark.parametrize("policy", ["king", "built-in-king"])
def test_user_rule(simulated, sized, policy):
    simulated(instance(), policy, sized(10_000, 50), sized(200, 1), repeats=9)
    assert fd.trace(instance(), policy, 200).equals(fd.trace(instance(), "king", 200))


def any_two(estimates, state, evaluator, t, rng):
    first, second = plugin.integer(rng, estimates.arms), plugin.integer(rng, estimates.arms - 1)
    return first, second + (second >= first)


@pytest.mark.parametrize("policy", ["any-two", "uniform"])
def test_cheapest_rule(simulated, sized, policy):
    plugin.rule("any-two")(any_two)
    simulated(instance(), policy, sized(10_000, 50), sized(200, 1), repeats=9)


def model_vote(state, p, eta, evaluator, first, second, t, rng):
    return 1.0 * (plugin.uniform(rng) < eta * p + (1 - eta) * (1 - p))


@pytest.mark.parametrize("world", [{}, {"voter": "model"}, {"position_bias": 0.2}], ids=str)
@pytest.mark.parametrize("policy", ["uniform", "bs-k"])
def test_world(simulated, sized, policy, world):
    plugin.voter("model")(model_vote)
    simulated(fd.BradleyTerry(**world), policy, sized(10_000, 50), sized(200, 1), repeats=9)


def test_edit(benchmark):
    versions = itertools.count(1)

    def edit_and_run():
        boldness = next(versions)

        @plugin.rule("edited")
        def select(estimates, state, evaluator, t, rng):
            hope = plugin.preference(estimates, 1, 0) + boldness * plugin.radius(estimates, 1, 0, t)
            return 0, 1 if hope > 0.5 else 2

        fd.simulate(instance(), "edited", 1000, 10)

    benchmark.pedantic(edit_and_run, rounds=5, warmup_rounds=1)
