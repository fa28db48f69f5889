import math

import numpy as np
import pyarrow as pa
import pytest

import fastduel as fd
from fastduel import theory
from fastduel.problems.settings import PHASE_CONDITIONS
from fastduel.support.settings import Setting, real_number
from tests.helpers.logs import LOG

INSTANCE = fd.Instance([[0.5, 0.7, 0.9], [0.3, 0.5, 0.6], [0.1, 0.4, 0.5]], [0.9, 0.9, 0.3])


def test_the_bounds_by_hand():
    h = sum(t**-4.0 for t in range(4, 10**5))
    assert theory.tail_sum(3, 2) == pytest.approx(h)

    def bound(t, groups, strength, shortfall):
        spread = (h + groups**2 * math.log(groups * t**4)) / t + math.sqrt(3 * groups / t)
        start = 1.5 * (6 + 2 * (h + shortfall)) / t
        return start + 3 * math.sqrt(2 * math.log(t)) / strength * spread

    known = theory.known_bias_bound([50, 900], 3, INSTANCE.reliability, alpha=2, cap=1.5)
    assert known == pytest.approx([bound(t, 2, 0.4, 0) for t in (50, 900)])
    unknown = theory.unknown_bias_bound(50, 3, INSTANCE.reliability, 7, alpha=2, cap=1.5)
    assert unknown == pytest.approx(bound(50, 3, 0.48, 7))


def test_the_shortfall_is_the_sum_of_interpolated_values():
    rounds, xi = [2, 6, 10, 31], [0.4, 0.1, 0.3, 0.0]
    wanted = [np.interp(range(4, t + 1), rounds, xi).sum() for t in rounds]
    assert theory.shortfall_sum(pa.table({"round": rounds, "xi": xi}), 3) == pytest.approx(wanted)


def test_coverage_agrees_with_agents_fed_the_traces():
    policy, covered = "bs-un:alpha=0.05", np.zeros((3, 3))
    for replicate in range(6):
        agent = fd.Agent(policy, 3, 3)
        for row in fd.trace(INSTANCE, policy, 40, replicate=replicate).to_pylist():
            agent.observe(row["evaluator"], row["first"], row["second"], row["outcome"])
        radius = agent.radius * math.sqrt(math.log(40) / math.log(41))
        covered += np.abs(agent.preferences - INSTANCE.preferences) <= radius
    row = theory.coverage(INSTANCE, policy, 40, 6, checkpoints=[10]).to_pylist()[-1]
    assert row["worst_coverage"] == covered.min() / 6 < 1
    assert row["mean_coverage"] == pytest.approx(covered[np.triu_indices(3, 1)].mean() / 6)


def test_the_plotted_bound_lies_above_the_regret():
    average, _, bound, _ = (
        theory.plot_bound(INSTANCE, "bs-un:alpha_rule=fixed", 60, 3).axes[0].lines
    )
    assert np.all(bound.get_ydata() > average.get_ydata())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.tail_sum(10, 0.5), "above 0.5"),
        (lambda: theory.known_bias_bound(45, 10, [0.9]), "warm-up of 45"),
        (lambda: theory.known_bias_bound(100, 3, [0.5, 0.5]), "not 0.5"),
        (lambda: theory.plot_bound(INSTANCE, "bs-k"), "assume alpha_rule=fixed"),
        (lambda: theory.plot_bound(INSTANCE, "dts"), "cover bs-k and bs-un"),
        (lambda: theory.plot_bound(INSTANCE, "bs-k:alpha_rule=fixed,half_life=99"), "half_life"),
        (lambda: theory.plot_bound(fd.Instance(CYCLIC, 1, tie_rate=0.5)), "cover tie_rate"),
        (lambda: theory.plot_bound(fd.Instance(CYCLIC, 1, delay=5)), "cover delay"),
        (lambda: theory.coverage(fd.BradleyTerry(), "bs-k"), "one Instance"),
    ],
)
def test_parameters_outside_the_assumptions_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("variance", "a", "bound"), [(1, 2, 135), (2, 2, 100), (2, 1, 124), (2, 3, 94)]
)
def test_the_lower_bound_on_the_papers_instances(variance, a, bound):
    found = fd.theory.lower_bound(fd.table1_instance(variance, a), [100, 10_000])
    assert found == pytest.approx([bound / 2, bound], abs=0.5)


CYCLIC = [[0.5, 0.6, 0.6, 0.6], [0.4, 0.5, 0.9, 0.1], [0.4, 0.1, 0.5, 0.9], [0.4, 0.9, 0.1, 0.5]]


def test_the_lower_bound_takes_the_cheapest_eliminator_and_only_those_who_arrive():
    problem = fd.Instance(CYCLIC, [1, 0.25], arrivals="weights(0,1)")
    rate = 3 * 0.2 / (2 * (0.7 * np.log(1.4) + 0.3 * np.log(0.6)))
    assert fd.theory.lower_bound(problem, 1000) == pytest.approx(rate * np.log(1000))
    results = fd.simulate(problem, "uniform", 1000, 2, gap="condorcet", checkpoints="log")
    (panel,) = results.plot(log="x", lower_bound=True).axes
    rounds, bound = panel.lines[-1].get_data()
    assert bound == pytest.approx(rate * np.log(rounds)) and panel.get_xlim()[0] > 0.5
    with pytest.raises(ValueError, match="gap='condorcet'"):
        fd.simulate(problem, "uniform", 9, 1).plot(lower_bound=True)


@pytest.mark.parametrize(
    ("problem", "cause"),
    [
        (fd.BradleyTerry(), "one Instance"),
        (fd.Instance(CYCLIC), "fixed reliabilities"),
        (fd.Instance(np.array(CYCLIC)[1:, 1:], 1), "Condorcet winner"),
        (fd.Instance(np.full((2, 2), 0.5), 1), "Condorcet winner"),
        (fd.Instance(CYCLIC, 0.5), "not 0.5"),
        (fd.Instance(CYCLIC, 1, tie_rate=0.1), "tie_rate"),
        (fd.Instance(CYCLIC, 1, position_bias=0.1), "position_bias"),
        (fd.Instance(CYCLIC, 1, taste_variance=1), "taste_variance"),
        (fd.Instance(CYCLIC, 1, delay="batch(100)"), "delay"),
        (fd.Instance(CYCLIC, 1, budget=0), "budget"),
        (fd.Instance(CYCLIC, 1, favourite_bias=0.5), "favourite_bias"),
        (fd.Instance([[0.5, 0.7], [0.3, 0.5]], 1, drift=0.01), "drift"),
        (fd.Instance(CYCLIC, 1, change_at=5, reliability_after=0.7), "one Instance"),
    ],
)
def test_the_lower_bound_refuses_what_it_does_not_cover(problem, cause):
    with pytest.raises(ValueError, match=cause):
        fd.theory.lower_bound(problem, 100)


@pytest.mark.filterwarnings("ignore:The ranking may be")
def test_the_lower_bound_covers_a_fitted_crowd_but_not_its_logged_votes():
    assert theory.lower_bound(fd.Replay(LOG), 100) > 0
    with pytest.raises(ValueError, match="logged votes"):
        theory.lower_bound(fd.Replay(LOG, "logged"), 100)


@pytest.mark.parametrize("conditions", [{"cost": 3}, {"delay": 7}, {"delay": "geometric(7)"}])
def test_costs_and_brief_delays_leave_the_lower_bound(conditions):
    plain = theory.lower_bound(fd.Instance(CYCLIC, 1), 100)
    assert theory.lower_bound(fd.Instance(CYCLIC, 1, **conditions), 100) == plain


def test_a_condition_that_the_theory_has_not_heard_of_is_refused(monkeypatch):
    monkeypatch.setitem(PHASE_CONDITIONS, "mood", Setting("mood", 0, real_number(0), ""))
    moody = fd.Instance(CYCLIC, 1, mood=2)
    for function, argument in (
        (theory.lower_bound, 100),
        (theory.coverage, "bs-k"),
        (theory.plot_bound, "bs-k:alpha_rule=fixed"),
    ):
        with pytest.raises(ValueError, match="does not cover mood"):
            function(moody, argument)
