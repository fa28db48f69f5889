import _thread
import threading
import time

import numpy as np
import pyarrow.compute as pc
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastduel as fd
from fastduel.kernels.jit import JIT_ENABLED
from fastduel.problems.instance import instance_of

SMALL = fd.BradleyTerry(4, 3)


def numbers(results, label):
    return results.curves.filter(pc.field("policy") == label).drop_columns("policy")


def test_a_replicate_does_not_depend_on_what_else_is_run():
    horizon = 30_000 if JIT_ENABLED else 40
    alone = fd.simulate(SMALL, "bs-k", horizon=horizon, replicates=9, n_jobs=1)
    policies = ["ucb", fd.Policy("bs-k", label="other")]
    crowded = fd.simulate(SMALL, policies, horizon=horizon, replicates=30, n_jobs=3)
    wanted = numbers(alone, "bs-k")
    assert numbers(crowded, "other")[: len(wanted)].equals(wanted)
    reseeded = fd.simulate(SMALL, "bs-k", horizon=horizon, replicates=9, seed=1)
    assert not numbers(reseeded, "bs-k").equals(wanted)


def test_all_policies_meet_the_same_arrivals():
    one, other = (fd.trace(SMALL, name, horizon=80, replicate=2) for name in ("uniform", "bs-k"))
    assert one["evaluator"].equals(other["evaluator"])
    assert not one["first"].equals(other["first"])


def test_with_perfect_evaluators_bs_k_is_ucb():
    problem, horizon = fd.BradleyTerry(5, 4, reliability=1), 5000 if JIT_ENABLED else 200
    assert fd.trace(problem, "bs-k", horizon).equals(fd.trace(problem, "ucb", horizon))


@pytest.mark.parametrize("gap", ["borda", "condorcet", "copeland"])
def test_recorded_metrics_follow_from_the_trace_and_the_instance(gap):
    results = fd.simulate(SMALL, "bs-un", 90, 3, seed=4, gap=gap, checkpoints=[1, 30])
    rows = results.curves.filter(pc.field("replicate") == 2).to_pydict()
    rounds, instance = fd.trace(SMALL, "bs-un", 90, seed=4, replicate=2), results.instance(2)
    played = instance.gaps(gap)[[rounds["first"].to_numpy(), rounds["second"].to_numpy()]]
    assert rows["round"] == [1, 30, 90]
    assert_allclose(rows["cumulative_average_regret"], played.mean(axis=0).cumsum()[[0, 29, 89]])
    assert_allclose(rows["cumulative_weak_regret"], played.min(axis=0).cumsum()[[0, 29, 89]])
    assert_allclose(rows["mean_reliability"], instance.reliability.mean())

    agent = fd.Agent("bs-un", 4, 3)
    for row in rounds.to_pylist():
        agent.observe(row["evaluator"], row["first"], row["second"], row["outcome"])
    misses = (agent.preferences - instance.preferences)[np.triu_indices(4, 1)]
    assert_allclose(rows["preference_error"][-1], np.sqrt(np.mean(misses**2)))
    misses = agent.reliability - instance.reliability
    assert_allclose(rows["reliability_error"][-1], np.sqrt(np.mean(misses**2)))
    favourite = agent.preferences.sum(axis=1).argmax()
    assert rows["recommended_is_best"][-1] == (instance.gaps(gap)[favourite] == 0)


def test_tied_recommendations_share_the_credit():
    problem = fd.Instance([[0.5, 0.9, 0.9], [0.1, 0.5, 0.5], [0.1, 0.5, 0.5]], 0.5)
    shares = fd.simulate(problem, "bs-k", 10, 2).curves["recommended_is_best"]
    assert_allclose(shares, 1 / 3)


def test_instances_of_any_size_take_turns():
    family = [instance_of(SMALL, 0, 0), instance_of(fd.BradleyTerry(3, 5), 0, 1)]
    results = fd.simulate(fd.Instances(family), "ucb", 30, 5, checkpoints=1)
    for replicate in range(5):
        instance = family[replicate % 2]
        alone = fd.simulate(instance, "ucb", 30, 5, checkpoints=1)
        assert results.curves.slice(replicate, 1).equals(alone.curves.slice(replicate, 1))
        assert_array_equal(results.instance(replicate).preferences, instance.preferences)


@pytest.mark.parametrize(
    ("checkpoints", "horizon", "wanted"),
    [(4, 10, [2, 5, 7, 10]), (100, 3, [1, 2, 3]), (1, 9, [9]), ([7, 2, 2], 9, [2, 7, 9])],
)
def test_checkpoints(checkpoints, horizon, wanted):
    results = fd.simulate(SMALL, "ucb", horizon, 1, checkpoints=checkpoints)
    assert results.curves["round"].to_pylist() == wanted


def test_a_hostile_fixed_crowd_warns_only_policies_that_must_learn_it(recwarn):
    problem = fd.BradleyTerry(3, reliability=[0.9, 0.1, 0.3])
    fd.simulate(problem, ["bs-k", "ucb"], 5, 1)
    assert not recwarn.list
    with pytest.warns(UserWarning, match="no better than chance.*'bs-un'"):
        fd.simulate(problem, "bs-un", 5, 1)


@pytest.mark.compiled
def test_ctrl_c_stops_a_run_that_would_take_days(hears_ctrl_c):
    fd.simulate(SMALL, "ucb", 10, 1)
    threads = threading.active_count()
    threading.Timer(0.5, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        fd.simulate(SMALL, "ucb", horizon=10**12, replicates=4, n_jobs=2)
    for _ in range(300):
        if threading.active_count() <= threads:
            break
        time.sleep(0.1)
    assert threading.active_count() <= threads


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"policies": "bs-unn"}, "Did you mean 'bs-un'"),
        ({"policies": "bs-un:gama=1"}, "Did you mean 'gamma'"),
        ({"policies": "bs-un:gamma=-1"}, "gamma must be.*not -1"),
        ({"policies": "bs-un:gamma=nan"}, "not nan"),
        ({"policies": "bs-un:gamma"}, "has no value"),
        ({"policies": "ucb:gamma=1"}, "does not apply"),
        ({"policies": "ucb:cap=0.5"}, "above 0.5"),
        ({"policies": "bs-un:radius=poold"}, "Did you mean 'pooled'"),
        ({"policies": ["ucb", "ucb"]}, "two policies are labelled 'ucb'"),
        ({"policies": "bs-ts:trusted=0,3"}, "trusts evaluator 3"),
        ({"policies": "bs-ts:estimator=known"}, "only with estimator=scores"),
        ({"policies": []}, "empty"),
        ({"problem": [[0.5, 0.5], [0.5, 0.5]]}, "wrap a matrix"),
        ({"horizon": 0}, "horizon must be"),
        ({"horizon": 2.5}, "not 2.5"),
        ({"replicates": True}, "not True"),
        ({"seed": -1}, "seed must be"),
        ({"gap": "bord"}, "Did you mean 'borda'"),
        ({"checkpoints": [20_000]}, "not 20000"),
        ({"n_jobs": 0}, "-1 for all cores"),
        ({"replicates": 10**9}, "GB of memory"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(arguments, message, monkeypatch):
    monkeypatch.delattr("fastduel.engine.batch.Batch")
    with pytest.raises(ValueError, match=message):
        fd.simulate(**{"problem": SMALL, "policies": "ucb", **arguments})


def test_policy_labels():
    assert fd.Policy("bs-un: gamma=10").label == "bs-un: gamma=10"
    assert fd.Policy("bs-un", gamma=5).label == "bs-un:gamma=5"
    assert fd.Policy("bs-un:label=light,gamma=5").label == "light"
    assert fd.Policy("bs-un", gamma=5).settings() == fd.Policy("bs-un:gamma=5.0").settings()


def test_bs_ts_is_warned_by_the_count_of_heads_and_bs_un_by_the_count_of_votes():
    problem = fd.BradleyTerry(3, reliability=[0.9, 0.2, 0.2], arrivals="weights(9,1,1)")
    with pytest.warns(UserWarning, match=r"0.433\), so 'bs-ts' cannot"):
        fd.simulate(problem, ["bs-un", "bs-ts", "bs-ts:trusted=0"], 5, 1)
