"""Runs of a policy that an engine changed are never mixed with its new ones, or taken for them."""

import json
import shutil
import warnings

import pytest

import fastduel as fd
from fastduel.engine import executor
from tests.helpers.paths import STORED
from tests.helpers.sweeps import rows

CHANGED = ["bs-ts", "dts-b", "bs-find"]
SPEC = {
    "policies": ["ucb", *CHANGED],
    "metrics": ["votes"],
    "horizon": 20,
    "checkpoints": 2,
    "problem": {
        "arms": 3,
        "evaluators": 2,
        "change_at": [8, 100],
        "reliability_after": "beta(3,1)",
        "tie_rate": 0.1,
    },
}


@pytest.fixture
def old(tmp_path):
    """A finished sweep of SPEC with two replicates, by engine 2."""
    return shutil.copytree(STORED / "release-0.2.0" / "changing", tmp_path / "old")


def as_if_by_engine_2(monkeypatch, spec, folder):
    with monkeypatch.context() as patch:
        for module in ("engine.curves", "storage.parts", "sweeps.grid"):
            patch.setattr(f"fastduel.{module}.ENGINE_VERSION", 2)
        fd.sweep(spec, folder)


def test_changed_series_are_computed_again_and_the_others_carry_on(old, tmp_path):
    with pytest.warns(UserWarning):
        assert fd.plan_sweep(SPEC, old, replicates=3).runs == 2 * (1 + 3 * 3)
    with pytest.warns(UserWarning, match="'bs-ts', 'dts-b', 'bs-find' diff.* 6 series") as caught:
        resumed = fd.sweep(SPEC, old, replicates=3)
    assert len(caught) == 1 and "Engine" not in repr(resumed)
    fresh = rows(fd.sweep(SPEC, tmp_path / "fresh", replicates=3))
    for column, found in rows(resumed).items():
        assert found == pytest.approx(fresh[column], abs=1e-9)
    with warnings.catch_warnings(action="error"):
        assert fd.plan_sweep(SPEC, old, replicates=4).runs == 8
        resumed.filter(change_at=8).plot_reliability("bs-ts", 1)
        resumed.report(tmp_path / "report.html")
    assert "random votes" not in (tmp_path / "report.html").read_text()


@pytest.mark.filterwarnings("ignore:engine 3 plays")
def test_old_rows_outlast_an_interruption_and_new_ones_are_not_lost(old, monkeypatch):
    before, compute, played = rows(fd.load(old).filter(policy=CHANGED)), executor.compute, []

    def failing(task, supervisor):
        if len(played) == 3:
            raise KeyboardInterrupt
        played.append(len(task.replicates))
        return compute(task, supervisor)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(executor, "compute", failing)
        fd.sweep(SPEC, old, replicates=3, n_jobs=1)
    assert rows(fd.load(old).filter(policy=CHANGED)) == before
    assert fd.plan_sweep(SPEC, old, replicates=3).runs == 20 - sum(played)
    assert fd.sweep(SPEC, old, replicates=3).summary()["replicates"].to_pylist() == [3] * 8


def test_a_finished_sweep_that_is_only_run_again_keeps_its_results(old):
    before = rows(fd.load(old))
    with pytest.warns(UserWarning, match="keeps the old runs of 6 series.*--redo"):
        again = fd.sweep(SPEC, old, replicates=2)
    assert rows(again) == before
    assert "Engine 2 made runs of 'bs-ts', 'dts-b', 'bs-find'" in repr(again)
    with pytest.warns(UserWarning, match="6 series to compute again"):  # it is still known as old
        fd.sweep(SPEC, old, replicates=3)


def test_a_changed_series_that_the_spec_does_not_name_is_kept_and_pointed_out(old):
    before = rows(fd.load(old).filter(policy="bs-ts", change_at=100))
    spec = SPEC | {"policies": ["bs-ts"], "problem": SPEC["problem"] | {"change_at": [8]}}
    with pytest.warns(UserWarning) as caught:
        fd.sweep(spec, old, replicates=3)
    assert ["1 series to" in str(one.message) for one in caught] == [True, False]
    assert "keeps the old runs of 5 series" in str(caught[1].message)
    with pytest.warns(UserWarning, match="Some series of 'bs-ts' show the old behaviour"):
        results = fd.load(old)
    assert rows(results.filter(policy="bs-ts", change_at=100)) == before


def test_a_label_that_now_means_other_options_is_still_refused(old):
    with pytest.raises(ValueError, match="gamma for policy 'dts-b' is 50"):
        fd.sweep(SPEC | {"policies": ["dts-b:gamma=5,label=dts-b"]}, old)


@pytest.mark.parametrize(
    ("policy", "runs"),
    [
        ("dts", 1),
        ("bs-k", 1),
        ("dts:estimator=unknown", 3),
        ("bs-un:estimator=pooled", 1),
        ("bs-ts-k", 1),
        ("learner", 3),
        ("active-ranking:kappa=1", 1),
    ],
)
@pytest.mark.filterwarnings("ignore:engine 3 plays")
def test_the_estimator_in_use_decides(policy, runs, tmp_path, monkeypatch):
    @fd.plugin.rule("learner", estimator="unknown")
    def select(estimates, state, evaluator, t, rng):
        return 0, 1

    spec = {"policies": [policy], "horizon": 5, "replicates": 2, "problem": {"arms": 3}}
    as_if_by_engine_2(monkeypatch, spec, tmp_path)
    assert fd.plan_sweep(spec, tmp_path, replicates=3).runs == runs


@pytest.mark.parametrize(("later", "runs"), [(fd.BradleyTerry(3), 4), ({"tie_rate": 0.5}, 2)])
@pytest.mark.filterwarnings("ignore:an answer is now judged")
def test_answers_on_arms_that_change_are_judged_again(later, runs, tmp_path, monkeypatch):
    problem = fd.Phases({1: fd.BradleyTerry(3), 3: later})
    spec = {"policies": ["knockout", "ucb"], "horizon": 5, "replicates": 2, "problem": problem}
    as_if_by_engine_2(monkeypatch, spec, tmp_path)
    assert fd.plan_sweep(spec, tmp_path, replicates=3).runs == runs


def test_a_changed_default_is_no_conflict(tmp_path, monkeypatch):
    spec = {"policies": ["active-ranking"], "horizon": 5, "replicates": 2}
    as_if_by_engine_2(monkeypatch, spec, tmp_path)
    manifest = json.loads((tmp_path / "sweep.json").read_text())
    manifest["series"][0]["policy"]["options"]["kappa"] = 1.0
    (tmp_path / "sweep.json").write_text(json.dumps(manifest))
    with pytest.warns(UserWarning, match="plays 'active-ranking' differently"):
        settings = fd.sweep(spec, tmp_path, replicates=3).settings
    assert settings["series"][0]["policy"]["options"]["kappa"] == 4
    assert settings["engine_versions"] == [fd.ENGINE_VERSION]


def test_only_a_changed_policy_is_said_to_play_differently(old, tmp_path):
    results = fd.load(old).filter(change_at=8)
    with pytest.warns(UserWarning, match="'bs-ts', which engine 3 plays differently. This plot"):
        results.plot_reliability("bs-ts", 1)
    with pytest.warns(UserWarning, match="runs of 'bs-ts', 'dts-b', 'bs-find', which.* So trace"):
        fd.trace(results.problem, "bs-ts", 20)
    with warnings.catch_warnings(action="error"):
        results.instance(0)
        fd.trace(results.filter(policy="ucb").problem, "ucb", 20)
    results.filter(policy="ucb").report(tmp_path / "report.html")
    assert "engine 3" not in (tmp_path / "report.html").read_text()


def test_joining_keeps_old_and_new_runs_of_a_changed_policy_apart(tmp_path):
    stored = fd.load(STORED / "release-0.2.0" / "run-changing")
    same = stored.filter(policy="ucb")
    new = fd.simulate(same.problem, ["bs-ts", "ucb"], 20, 2, checkpoints=2)
    with pytest.raises(ValueError, match=r"engines 2 and 3 made runs of .* filter"):
        fd.join(stored, new)
    with warnings.catch_warnings(action="error"):
        assert len(fd.join({"old": stored, "new": new}).summary()) == 4
        both = fd.join(same, new)
    assert both.summary()["policy"].to_pylist() == ["ucb", "bs-ts"]
    assert "Engine" not in repr(both)
    assert "Engine 2 made" in repr(fd.join(stored, new.filter(policy="ucb")))
