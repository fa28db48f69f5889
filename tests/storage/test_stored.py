"""What released versions stored opens, resumes and carries on, also after the code has grown."""

import json
import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

import fastduel as fd
from fastduel.storage.agent_file import read_agent
from tests.helpers.paths import STORED
from tests.helpers.sweeps import rows


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(STORED, tmp_path / "stored")


def run_python(folder, *arguments):
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    command = [sys.executable, "-B", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def assert_resumed(folder):
    found, wanted = rows(fd.load(folder / "out")), json.loads((folder / "rows.json").read_text())
    assert found.keys() >= wanted.keys()
    for name in ("policy", "gamma", "replicate", "round", "mean_reliability"):
        assert found[name] == pytest.approx(wanted[name], abs=1e-9)
    # All that engine 1 had finished were runs of policies that have changed since.
    assert fd.load(folder / "out").settings["engine_versions"] == [fd.ENGINE_VERSION]


@pytest.mark.parametrize("name", ["sweep-1", "sweep-2", "sweep-3"])
def test_every_sweep_format_opens(name):
    assert rows(fd.load(STORED / name)) == json.loads((STORED / f"{name}.json").read_text())


def test_an_unfinished_sweep_of_the_first_release_resumes(stored):
    folder = stored / "unfinished-1"
    with pytest.warns(UserWarning, match="series to compute again") as caught:
        fd.sweep(folder / "spec.toml", folder / "out")
    assert len(caught) == 1
    assert_resumed(folder)
    with warnings.catch_warnings(action="error"):
        fd.sweep(folder / "spec.toml", folder / "out", replicates=5)


def test_an_unchanged_policy_of_the_first_engine_carries_on_with_one_warning(stored):
    folder = stored / "sweep-1"
    before = fd.load(folder)
    spec = json.loads(before.settings["specs"][-1]["text"])
    with pytest.warns(UserWarning, match="holds runs of engine 1, which are kept") as caught:
        results = fd.sweep(spec, folder, replicates=3)
    assert (len(caught), results.settings["engine_versions"]) == (1, [1, fd.ENGINE_VERSION])
    kept = set(results.curves["preference_error"].to_pylist())
    assert kept > set(before.curves["preference_error"].to_pylist())
    with warnings.catch_warnings(action="error"):
        fd.sweep(spec, folder, replicates=4).report(stored / "report.html")
    assert "same instances and other random votes" in (stored / "report.html").read_text()


@pytest.mark.filterwarnings("ignore:Engine 1 made")
def test_instances_and_crowds_are_those_of_the_first_engine():
    stored = fd.load(STORED / "run-1")
    settings = {
        name: stored.settings[name] for name in ("replicates", "seed", "checkpoints", "horizon")
    }
    again = fd.simulate(stored.problem, "ucb", **settings).curves["mean_reliability"]
    assert_allclose(again, stored.curves["mean_reliability"][: len(again)], atol=1e-12)


def test_a_new_option_metric_and_setting_break_nothing(stored, tmp_path):
    package = tmp_path / "fastduel"
    shutil.copytree(Path(fd.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    metric = "@metric(default=True)\ndef seven(world, estimates, recording):\n    return 7.0\n"
    for file, old, new in (
        ("policies/rules/borda_ucb.py", "(CAP, ", '(CAP, Setting("zest", 1, real_number(0), ""), '),
        ("engine/metrics.py", "@inlined\ndef top_recall", f"{metric}@inlined\ndef top_recall"),
        (
            "problems/settings.py",
            "\n    RELIABILITY,",
            'RELIABILITY, Setting("mood", 0, real_number(0), ""),',
        ),
    ):
        text = (package / file).read_text()
        assert text.count(old) == 1
        (package / file).write_text(text.replace(old, new))
    script = """
import fastduel as fd
fd.sweep("stored/unfinished-1/spec.toml", "stored/unfinished-1/out").report("sweep.html")
fd.load("stored/run-1").report("run.html")
fd.Agent.load("stored/agents-1/bs-k.npz").select("ann")
print(fd.simulate(fd.BradleyTerry(3, mood=2), "ucb:zest=3", 5, 1).summary()["seven"][0])
"""
    done = run_python(tmp_path, "-c", script)
    assert done.stdout == "7.0\n", done.stderr
    assert_resumed(stored / "unfinished-1")


def test_a_plugin_hashed_the_first_way_resumes_and_is_then_guarded_in_full(stored):
    folder = stored / "plugin-1"
    spec = 'policies = ["challenge"]\nhorizon = 20\ncheckpoints = 2\n[problem]\narms = 3'
    (stored / "spec.toml").write_text(spec)
    command = ["-m", "fastduel", "sweep", "spec.toml", "--plugin", folder / "challenge.py"]
    command += ["--out", folder / "out", "--replicates"]
    for replicates in (3, 4):
        assert (
            f"holds {replicates} runs in 1 series"
            in run_python(stored, *command, replicates).stdout
        )
    assert sum(pq.read_metadata(part).num_rows for part in folder.glob("out/parts/*")) == 8
    script = "import challenge, fastduel; print(fastduel.Agent.load('agent.npz').round)"
    assert run_python(folder, "-c", script).stdout == "13\n"
    (folder / "hopes.py").write_text((folder / "hopes.py").read_text().replace("0.5", "0.75"))
    assert "the code of policy 'challenge' has changed" in run_python(stored, *command, 5).stderr


def expected_of_the_second_release(name):
    return json.loads((STORED / "release-0.2.0" / "expected.json").read_text())[name]


@pytest.mark.parametrize("name", ["changing", "users"])
def test_a_sweep_of_the_second_release_carries_on(stored, name):
    folder = stored / "release-0.2.0"
    command = ["-m", "fastduel", "sweep", f"{name}.toml", "--plugin", "mine.py", "--out", name]
    done = run_python(folder, *command, "--replicates", 3)
    if name == "users" and sys.version_info[:2] != (3, 11):  # its hashes cover 3.11's bytecode
        assert "resume once on the Python that began the sweep" in done.stderr
        return
    assert done.returncode == 0, done.stderr
    found, wanted = rows(fd.load(folder / name)), expected_of_the_second_release(name)
    is_same = np.isin(wanted["policy"], ["ucb", "circle"])
    replaced = np.sum(~is_same & (np.array(wanted["replicate"]) < 2))
    stored_rows = sum(pq.read_metadata(part).num_rows for part in folder.glob(f"{name}/parts/*"))
    assert stored_rows == len(found["round"]) + replaced
    for column in wanted:
        own, theirs = (np.array(one[column])[is_same].tolist() for one in (found, wanted))
        assert own == pytest.approx(theirs, abs=1e-9)


@pytest.mark.parametrize("name", ["run-changing", "run-phases"])
def test_a_run_of_the_second_release_opens_and_plays_again(name):
    results, wanted = fd.load(STORED / "release-0.2.0" / name), expected_of_the_second_release(name)
    assert rows(results) == wanted
    again = rows(fd.simulate(results.filter(policy="ucb").problem, "ucb", 20, 2, checkpoints=2))
    assert again["cumulative_average_regret"] == pytest.approx(
        wanted["cumulative_average_regret"][4:]
    )


@pytest.mark.parametrize("policy", ["rucb", "knockout"])
def test_an_agent_of_the_second_release_carries_on(policy):
    agent = fd.Agent.load(STORED / "release-0.2.0" / "agents" / f"{policy}.npz")
    wanted = expected_of_the_second_release(f"agent {policy}")
    assert (len(agent.votes), agent.round) == (wanted["votes"], wanted["round"])
    assert_allclose(agent.preferences, wanted["preferences"], atol=1e-9)
    assert [list(agent.select("ann")) for _ in range(5)] == wanted["next"]


@pytest.mark.parametrize("policy", ["dts-b", "bs-un", "bs-ts", "bs-find"])
def test_an_agent_of_the_second_release_takes_up_the_new_model(policy):
    path = STORED / "release-0.2.0" / "agents" / f"{policy}.npz"
    agent, wanted = fd.Agent.load(path), expected_of_the_second_release(f"agent {policy}")
    assert (len(agent.votes), agent.round) == (wanted["votes"], wanted["round"])
    fresh = fd.Agent(agent.policy, agent.arms, len(agent.evaluators))
    for evaluator, first, second, outcome in read_agent(path)[1]["votes"].tolist():
        fresh.observe(int(evaluator), int(first), int(second), outcome)
    assert_allclose(agent.preferences, fresh.preferences, atol=1e-9)
    assert_allclose(agent.reliability, fresh.reliability, atol=1e-9)


@pytest.mark.parametrize("policy", ["knockout", "bs-ts"])
def test_an_agent_of_the_second_release_can_undo_and_retire(policy):
    agent = fd.Agent.load(STORED / "release-0.2.0" / "agents" / f"{policy}.npz")
    votes = len(agent.votes)
    agent.undo(int(agent.votes.evaluator[-1]))
    agent.retire(0)
    assert len(agent.votes) == votes - 1
    assert_allclose(agent.preferences, fd.Agent.from_votes(agent.votes, policy).preferences)
    assert agent.arms[0] not in agent.select("newcomer", fresh=True)


def test_the_newest_formats_of_a_run_and_an_agent_open():
    assert rows(fd.load(STORED / "run-2")) == json.loads((STORED / "run-2.json").read_text())
    agent = fd.Agent.load(STORED / "agent-3.npz")
    assert (agent.round, agent.leaderboard().arms["retired"][-1].as_py()) == (6, True)
    assert agent.undo("ann") == ("c", "a", 1)


def test_an_agent_with_features_opens():
    agent = fd.Agent.load(STORED / "agent-3-features.npz")
    assert agent.undo("bo") == ("c", "a", 0)
    twin = fd.Agent("bs-lin", ["a", "b"], ["ann", "bo"], dimension=2)
    for outcome in (1, 0.5):
        twin.observe("ann", "a", "b", outcome, features=[[1, 0], [0, 2]])
    assert_allclose(agent.theta, twin.theta)
    utilities = agent.leaderboard().arms.sort_by("arm")["utility"]
    assert_allclose(utilities, [[1, 1], [0, 2], [3, 0]] @ twin.theta)


def test_an_agent_of_the_first_format_gains_the_stream_of_a_new_one(tmp_path):
    header, arrays = read_agent(STORED / "agents-1" / "bs-ts.npz")
    fd.Agent("bs-ts", 3, seed=header["seed"]).save(tmp_path / "new.npz")
    assert header["cost"] == []
    assert arrays["asks"].tolist() == read_agent(tmp_path / "new.npz")[1]["asks"].tolist()


def test_an_old_hash_waits_for_its_code_while_the_sweep_goes_on_without_it(stored):
    folder = stored / "plugin-1"
    spec = {"policies": ["ucb"], "horizon": 20, "checkpoints": 2, "problem": {"arms": 3}}
    assert len(fd.sweep(spec, folder / "out", replicates=1).settings["old_hashes"]) == 1
    spec |= {"policies": ["challenge"], "replicates": 3}
    script = f"import challenge, fastduel; print(fastduel.plan_sweep({spec}, 'out').runs)"
    done = run_python(folder, "-c", script)
    assert (done.stdout, "did not hash the helpers" in done.stderr) == ("1\n", True)


def test_a_replay_that_an_earlier_fit_made_is_computed_again(stored):
    spec, folder = (stored / "release-0.2.0" / name for name in ("replay.toml", "replay"))
    assert len(fd.load(folder).curves) == 4
    with pytest.warns(UserWarning, match="fitted differently"):
        resumed = fd.sweep(spec, folder, replicates=3)
    assert rows(resumed) == rows(fd.sweep(spec, stored / "fresh", replicates=3))
