"""Arms with features on the command line, in sweeps, in storage and in the theory."""

import json
import pickle
import shutil

import numpy as np
import pytest

import fastduel as fd
from fastduel import plugin
from fastduel.cli.arguments import DEFAULT_WITH_FEATURES
from fastduel.engine import timing
from fastduel.engine.compiling import Compiler
from fastduel.engine.experiment import Job, Task, checked_experiment
from fastduel.problems.building import Builder
from fastduel.problems.stored import encode_problem
from tests.helpers.sweeps import rows

POOL = np.random.default_rng(0).normal(size=(200, 3, 2))
RUN = {"horizon": 12, "replicates": 2, "checkpoints": 2}
SPEC = {"policies": ["uniform"], **RUN}
FLAGS = ("--horizon", 12, "--replicates", 2, "--checkpoints", 2)
build = Builder(fd.read_matrix, fd.Replay).build


@pytest.fixture(autouse=True)
def _beside_a_pool(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("pool.npy", POOL)


def regrets(results):
    return results.curves["cumulative_average_regret"].to_pylist()


def simulated(problem):
    return fd.simulate(problem, "uniform", **RUN)


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        ("--kind linear", fd.Linear()),
        ("--dimension 2 --no-fresh --feature-range 3", fd.Linear(10, 2, 3, fresh=False)),
        ("--theta 0.5 -1 --arms 3", fd.Linear(3, theta=[0.5, -1])),
        ("--theta 2", fd.Linear(theta=[2])),
        ("--features pool.npy --theta [1,2]", fd.Linear(features=POOL, theta=[1, 2])),
        (
            "--dimension 2 --arms 3 --feature-range 2 --phases 4:features=pool.npy 8:theta=1,-2",
            fd.Phases(
                {1: fd.Linear(3, 2, 2), 4: fd.Linear(features=POOL)}
                | {8: fd.Linear(features=POOL, theta=[1, -2])}
            ),
        ),
    ],
)
def test_flags_give_the_problem(cli, flags, problem):
    status, out, _ = cli("run", "--policy", "uniform", *FLAGS, *flags.split())
    assert (status, out) == (0, f"{simulated(problem)}\n")


@pytest.mark.slow
def test_a_run_with_features_has_its_own_policies_and_is_reported(cli):
    assert cli("run", "--features", "pool.npy", *FLAGS, "--out", "out", "--trusted", 0)[0] == 0
    assert [one["name"] for one in fd.load("out").settings["policies"]] == [*DEFAULT_WITH_FEATURES]
    assert cli("report", "out")[0] == cli("plot", "out")[0] == 0
    assert "does not cover arms with features" in cli("plot", "out", "--lower-bound")[2]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--kind mallows --dimension 2", "--dimension does not apply to Mallows"),
        ("--dimension 2 --spread 0.5", "--spread does not apply to arms with features"),
        ("--features pool.npy --theta 1 2 3", "theta has 3 numbers"),
        ("--theta 1,,2", "theta must hold only numbers"),
        ("--features none.npy", "No such file"),
    ],
)
def test_flags_that_do_not_fit_are_refused(cli, flags, message):
    status, _, err = cli("run", *flags.split())
    assert (status, message in err) == (2, True)


@pytest.mark.parametrize(
    ("table", "axes", "last"),
    [
        ({"dimension": [2, 3], "fresh": [True, False]}, 2, fd.Linear(dimension=3, fresh=False)),
        ({"theta": [1, 2]}, 0, fd.Linear(theta=[1, 2])),
        ({"theta": [[1, 2], [3, 4, 5]]}, 1, fd.Linear(theta=[3, 4, 5])),
        ({"features": POOL}, 0, fd.Linear(features=POOL)),
        ({"features": POOL[0].tolist()}, 0, fd.Linear(features=POOL[0])),
        ({"features": ["pool.npy", POOL[:9]]}, 1, fd.Linear(features=POOL[:9])),
        (
            {"features": POOL, "phases": {5: {"features": -POOL, "theta": [1, 2]}}},
            0,
            fd.Phases({1: fd.Linear(features=POOL), 5: fd.Linear(features=-POOL, theta=[1, 2])}),
        ),
    ],
)
def test_a_sweep_has_the_numbers_of_simulate(table, axes, last):
    results = fd.sweep(SPEC | {"problem": table}, "out")
    assert len(results.axes) == axes
    chosen = results.filter(**{axis: values[-1] for axis, values in results.axes.items()})
    assert regrets(chosen) == regrets(simulated(last))
    assert encode_problem(chosen.problem) == encode_problem(last)
    assert fd.plan_sweep(SPEC | {"problem": table}, "out").runs == 0


def test_kinds_share_a_gap_and_only_one_takes_the_dimension():
    table = {"kind": ["linear", "bradley-terry"], "dimension": [2, 3], "score_variance": 1}
    results = fd.sweep(SPEC | {"problem": table}, "out")
    assert results.summary()["dimension"].to_pylist() == [2, 3, None]
    assert "(Borda gap)" in str(results)


def test_a_setting_that_was_implied_can_become_an_axis():
    fd.sweep(SPEC | {"problem": {"theta": [1, 2]}}, "out")
    spec = SPEC | {"problem": {"kind": "linear", "theta": [1, 2], "fresh": [True, False]}}
    assert fd.plan_sweep(spec, "out").runs == 2


def test_a_sweep_stores_its_pool_once_and_notices_an_edit(tmp_path):
    spec = SPEC | {"problem": {"features": "pool.npy", "reliability": ["0.9", "0.7"]}}
    first = rows(fd.sweep(spec, "out"))
    (stored,) = (tmp_path / "out" / "features").iterdir()
    stored.unlink()
    assert rows(fd.sweep(spec, "out")) == first
    assert np.array_equal(np.load(stored), POOL)
    np.save("pool.npy", POOL[::-1])
    with pytest.raises(fd.InputError, match=r"pool\.npy has changed"):
        fd.sweep(spec, "out")
    assert rows(fd.sweep(spec, "out", redo="uniform")) != first


def test_users_options_keep_the_names_of_the_settings_of_features(cli):
    def start(arms, evaluators, theta=0.25):
        return theta

    @plugin.voter("shy", start=start)
    def shy(state, p, eta, evaluator, first, second, t, rng):
        return state

    @plugin.problem("coin")
    def coin(rng, theta=0.6, dimension=0, features="1"):
        return [[0.5, theta], [1 - theta, 0.5]]

    table = {"voter": ["none", "shy"], "theta": [0.1, 0.2], "arms": 3}
    assert fd.plan_sweep(SPEC | {"problem": table}).points["theta"].to_pylist() == [
        "",
        "0.1",
        "0.2",
    ]
    spec = SPEC | {"problem": {"voter": "shy"}, "options": {"theta": [0.1, 0.2]}}
    assert len(fd.plan_sweep(spec).points) == 2
    changed = build({"voter": "shy", "phases": "9:theta=0.4"})
    assert changed.phases[9]["voter"].options == {"theta": 0.4}
    table = {"kind": "linear", "voter": "shy", "theta": [1, 2], "voter.theta": [0.1, 0.2]}
    assert len(fd.plan_sweep(SPEC | {"problem": table}).points) == 2

    table = {"kind": "coin", "theta": [0.7, 0.8], "dimension": 0, "features": "2"}
    assert len(fd.plan_sweep(SPEC | {"problem": table}).points) == 2
    changed = build({"kind": "coin", "phases": "9:theta=0.9,dimension=5000"})
    assert changed.phases[9].options == {"theta": 0.9, "dimension": 5000, "features": "1"}
    assert "theta=0.7" in cli("run", "--kind", "coin", "--theta", 0.7, "--policy", "ucb", *FLAGS)[1]


@pytest.mark.parametrize(
    "problem",
    [
        fd.Linear(features=POOL.astype(np.float32)),
        fd.Linear(features=POOL, fresh=False, change_at=5, reliability_after=0.7),
        fd.Phases({1: fd.Linear(features=POOL), 4: {"tie_rate": 0.1}, 6: fd.Linear(3, 2)}),
        fd.Instances([fd.Linear(4, 3, fresh=False), fd.Linear(features=POOL)]),
    ],
)
def test_a_saved_run_gives_its_problem_back(problem):
    results = simulated(problem)
    assert len(json.dumps(results.settings)) < 3000
    results.save("a")
    loaded = fd.load("a")
    shutil.rmtree("a")
    fd.join([loaded, fd.simulate(problem, "ucb", **RUN)]).save("b")
    again = fd.load("b")
    assert simulated(pickle.loads(pickle.dumps(again.problem))).curves == results.curves
    traces = [fd.trace(one, "uniform", 12, replicate=1) for one in (problem, again.instance(1))]
    assert traces[0] == traces[1]


@pytest.mark.parametrize("fault", ["cannot be read", "is damaged", "fails its checksum"])
def test_results_open_without_their_pool(tmp_path, fault):
    results = simulated(fd.Linear(features=POOL))
    results.save("a")
    (stored,) = (tmp_path / "a" / "features").iterdir()
    stored.unlink()
    if fault == "is damaged":
        stored.write_bytes(b"")
    if fault == "fails its checksum":
        np.save(stored, POOL + 1e-9)
    with pytest.warns(UserWarning, match=fault):
        loaded = fd.load("a")
    assert str(loaded) == str(results)
    with pytest.raises(fd.InputError, match=f"needs the file features/{stored.name}"):
        loaded.instance(0)


@pytest.mark.parametrize(
    ("policy", "table", "is_quadratic"),
    [
        ("colstim:update=exact", {}, True),
        ("colstim:update=exact", {"fresh": False, "phases": "5:kind=linear"}, True),
        ("colstim:update=exact", {"fresh": False}, False),
        ("colstim:update=exact,refit_growth=0.05", {}, False),
        ("colstim", {}, False),
        ("bs-lin", {}, False),
    ],
)
def test_a_plan_says_when_time_is_quadratic(policy, table, is_quadratic):
    notes = fd.plan_sweep({"policies": [policy], "problem": {"dimension": 2, **table}}).notes
    assert ["quadratic" in note and "refit_growth" in note for note in notes] == (
        [True] if is_quadratic else []
    )


def test_finding_a_loop_takes_no_memory_for_its_rounds():
    experiment = checked_experiment(fd.Linear(fresh=False), 10**12, 0, None, 1)
    job = Job(experiment, fd.Policy("bs-lin"))
    assert Compiler([job], workers=2).turn_of(job) in (0, 1)


def test_a_trial_does_not_clear_the_memory_of_a_long_run(monkeypatch):
    tried = []
    monkeypatch.setattr(timing, "_slowness", lambda job, _: tried.append(job.experiment) or 1.0)
    experiment = checked_experiment(fd.Linear(), 10**8, 0, None, 1000)
    job = Job(experiment, fd.Policy("bs-lin"))
    assert timing.estimate_seconds([Task(job, range(1))]) == pytest.approx(job.seconds, rel=0.01)
    assert tried[0].horizon == tried[0].checkpoints[-1] == 10**6


def test_a_plan_counts_a_shared_pool_once():
    plans = [
        fd.plan_sweep(SPEC | {"problem": {"features": pool, "tie_rate": [0, 0.1]}})
        for pool in (POOL, np.tile(POOL, (2, 1, 1)))
    ]
    assert plans[1].disk_bytes - plans[0].disk_bytes == POOL.nbytes
    assert plans[1].memory_bytes - plans[0].memory_bytes >= POOL.nbytes


def test_the_theory_says_why_it_does_not_apply():
    problem = fd.Linear(features=POOL[0], theta=[1, 2], reliability=[0.9])
    for call in (
        lambda: fd.theory.lower_bound(problem, 100),
        lambda: fd.theory.coverage(problem, "bs-un"),
        lambda: fd.theory.plot_bound(problem),
    ):
        with pytest.raises(fd.InputError, match="does not cover arms with features"):
            call()
