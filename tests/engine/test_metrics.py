"""Metrics against their definitions, and as columns like the others."""

import itertools

import numpy as np
import pytest

import fastduel as fd
from fastduel import plugin
from fastduel.engine.columns import USER_METRICS
from fastduel.policies.catalogue import POLICIES
from tests.helpers.sweeps import SPEC, rows

MORE = ["cumulative_strong_regret", "recommended_gap", "rank_error", "top_2_recall", "votes"]


@pytest.mark.parametrize("gap", ["borda", "copeland"])
def test_built_in_metrics_follow_their_definitions(gap):
    problem = fd.Intransitive(4, 2)
    results = fd.simulate(problem, "ucb", 25, 2, gap=gap, metrics=MORE)
    gaps, strong = results.instance(1).gaps(gap), 0
    rounds = fd.trace(problem, "ucb", 26, replicate=1, estimates=True).to_pylist()
    for row, played, after in zip(
        results.curves[25:].to_pylist(), rounds, rounds[1:], strict=False
    ):
        strong += max(gaps[played["first"]], gaps[played["second"]])
        merit = np.sum(after["preferences"], axis=1).round(9)
        # Every ranking that the merit allows is equally likely.
        orders = [o for o in itertools.permutations(range(4)) if (np.diff(merit[[*o]]) <= 0).all()]
        ranked = gaps[np.array(orders)]
        wrong = [ranked[:, i] > ranked[:, j] for i, j in itertools.combinations(range(4), 2)]
        recall = np.mean(ranked[:, :2] <= np.sort(gaps)[1])
        wanted = [strong, ranked[:, 0].mean(), np.mean(wrong), recall, row["round"]]
        assert [row[name] for name in MORE] == pytest.approx(wanted)


def test_a_users_metric_and_a_rules_records_are_columns_everywhere(tmp_path):
    @plugin.metric("mine")
    def measure(estimates, merit, preferences, reliability, t):
        return t * reliability[0] - 100 * preferences[0, 1] + merit.size

    def observe(estimates, state, evaluator, first, second, outcome):
        state[0] += 2

    @plugin.rule(
        "counter",
        start=lambda k, m: np.zeros(1),
        observe=observe,
        records={"twice": lambda e, state: state[0]},
    )
    def select(estimates, state, evaluator, t, rng):
        return 0, 1

    spec = SPEC | {"policies": ["ucb", "counter"], "metrics": ["mine"]}
    fd.sweep(spec, tmp_path)
    del USER_METRICS["mine"], POLICIES["counter"]
    results = fd.load(tmp_path)
    one = results.filter(arms=3)
    instance = one.instance(0)
    wanted = 10 * instance.reliability[0] - 100 * instance.preferences[0, 1] + 3
    assert one.curves["mine"][0].as_py() == pytest.approx(wanted)
    assert one.summary()["twice"].to_pylist() == [None, 40]
    assert one.curves["twice"].to_pylist() == [None] * 6 + [20, 40] * 3
    assert one.compare("ucb", "counter", "mine")["difference"].to_pylist() == [0]
    assert "twice" in repr(results)
    assert len(results.plot_against("arms", "twice").axes[0].lines) == 1
    assert one.plot(metric="mine").axes[0].get_ylim()[0] < 0


def test_a_metric_can_be_added_to_a_sweep_and_changes_no_other_column(tmp_path):
    before = rows(fd.sweep(SPEC, tmp_path))
    fd.sweep(SPEC | {"metrics": ["votes"], "policies": ["ucb"]}, tmp_path)
    after = rows(fd.sweep(SPEC, tmp_path))
    assert after.pop("votes") == [None] * 12 + [10, 20] * 6
    assert after == before


@pytest.mark.parametrize("checkpoints", ["log", np.geomspace(1, 300, 100)])
def test_logarithmic_checkpoints(checkpoints):
    rounds = fd.simulate(fd.BradleyTerry(3), "ucb", 300, 1, checkpoints=checkpoints).curves["round"]
    assert rounds.to_pylist() == sorted({round(300 ** (step / 99)) for step in range(100)})


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        ("rank_eror", "Did you mean 'rank_error'"),
        ("top_4_recall", "from 1 to 3"),
        (5, "list of names"),
    ],
)
def test_bad_metrics_are_refused(metrics, message):
    with pytest.raises(ValueError, match=message):
        fd.simulate(fd.BradleyTerry(3), "ucb", metrics=metrics)


def test_a_users_metric_sees_estimates_that_the_rule_does_not_read():
    plugin.metric("worth")(lambda e, merit, p, eta, t: plugin.wins(e, 0, 1) + plugin.wins(e, 1, 0))
    curves = fd.simulate(fd.BradleyTerry(2, 1), "bs-un", 1, 1, metrics="worth").curves
    assert curves["worth"].to_pylist() == [pytest.approx(1)]
