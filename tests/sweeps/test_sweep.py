import errno
import json
import os
import shutil
import stat
from pathlib import Path

import filelock
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fastduel as fd
from fastduel.engine import executor, schedule
from fastduel.problems.instance import instance_of
from fastduel.storage import parts
from fastduel.sweeps.source import PRESETS
from tests.helpers.logs import LOG
from tests.helpers.problems import CYCLE
from tests.helpers.sweeps import SPEC, rows


def changed(problem=(), **top):
    return {**SPEC, **top, "problem": {**SPEC["problem"], **dict(problem)}}


@pytest.fixture
def computed(monkeypatch):
    """(policy, arms, replicate) of every run that is played."""
    played, compute = [], executor.compute

    def counting(task, supervisor):
        arms = task.job.experiment.problem.arms
        played.extend((task.job.policy.label, arms, replicate) for replicate in task.replicates)
        return compute(task, supervisor)

    monkeypatch.setattr(executor, "compute", counting)
    return played


def test_every_kind_of_axis_is_a_typed_column_with_the_numbers_of_simulate(tmp_path):
    spec = {
        "policies": ["ucb", "bs-un"],
        "horizon": [10, 30],
        "replicates": 2,
        "seed": 3,
        "checkpoints": [5, 20],
        "problem": {
            "arms": 3,
            "score_variance": [1, 2.5],
            "reliability": [fd.Beta(3, 1), [0.9, 0.6]],
        },
        "options": {"gamma": [1, 50]},
    }
    results = fd.sweep(spec, tmp_path)
    types = [results.curves.schema.field(axis).type for axis in results.axes]
    assert types == [pa.float64(), pa.string(), pa.int64(), pa.float64()]
    assert len(results.summary()) == 8 * 3  # ucb has no gamma, so it runs once at each point
    one = results.filter(horizon=30, score_variance=1, reliability=[[0.9, 0.6]], gamma=1)
    problem = fd.BradleyTerry(3, score_variance=1, reliability=[0.9, 0.6])
    policies = ["ucb", fd.Policy("bs-un", gamma=1, label="bs-un")]
    direct = fd.simulate(problem, policies, 30, 2, 3, checkpoints=[5, 20])
    assert one.curves.select(direct.curves.column_names).equals(direct.curves)
    assert (one.instance(1).preferences == direct.instance(1).preferences).all()


def test_only_what_is_new_is_computed(tmp_path, computed):
    fd.sweep(changed({"arms": 3}, policies=["ucb"], replicates=2), tmp_path / "grown")
    fd.sweep(SPEC, tmp_path / "grown")
    grown = fd.sweep(changed({"arms": [5, 4, 3]}), tmp_path / "grown")
    fd.sweep(SPEC, tmp_path / "grown")
    assert len(computed) == len(set(computed)) == 2 * 3 * 3
    assert rows(grown) == rows(fd.load(tmp_path / "grown"))
    assert rows(grown) == rows(fd.sweep(changed({"arms": [3, 4, 5]}), tmp_path / "whole"))


def test_a_default_can_become_an_axis(tmp_path, computed):
    fd.sweep(SPEC, tmp_path)
    results = fd.sweep(changed({"score_variance": [2, 4]}, options={"alpha": [0.51, 1]}), tmp_path)
    assert results.axes == {"arms": [3, 4], "score_variance": [2, 4], "alpha": [0.51, 1]}
    assert len(computed) == 4 * 12 == 3 * len(results.summary())


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (changed(seed=1), "seed is 0, not 1"),
        (changed(horizon=30), "horizon is 20, not 30; list both"),
        (changed(checkpoints=5), "checkpoints is 2, not 5"),
        (changed({"evaluators": 3}), "evaluators is 2, not 3"),
        (changed({"reliability": 0.9}), r"reliability is 'beta\(2,1\)', not 0.9"),
        (changed(policies=["ucb:alpha=2,label=ucb"]), "alpha for policy 'ucb' is 0.51, not 2"),
        (changed(options={"alpha": 2}), "alpha for policy 'ucb' is 0.51, not 2"),
        (changed({"arms": [9]}, policies=["dts:label=ucb"]), "name for policy 'ucb' is 'ucb'"),
        (changed({"change_at": [5], "reliability_after": 1}), "change_at is None, not 5"),
    ],
)
def test_conflicts_are_refused_and_change_nothing(tmp_path, spec, message):
    before = rows(fd.sweep(SPEC, tmp_path))
    with pytest.raises(ValueError, match=message):
        fd.sweep(spec, tmp_path)
    assert rows(fd.load(tmp_path)) == before


def test_matrix_files_are_found_beside_the_spec_and_may_not_change(tmp_path):
    (tmp_path / "a.csv").write_text("0.5,0.7\n0.3,0.5")
    (tmp_path / "b.csv").write_text("0.5,0.9\n0.1,0.5")
    text = 'policies = ["ucb"]\r\nhorizon = 9\r\nreplicates = 2\r\n[problem]\r\n'
    text += 'matrix = ["a.csv", "b.csv"]'
    (tmp_path / "spec.toml").write_bytes(text.encode("utf-8-sig"))
    results = fd.sweep(tmp_path / "spec.toml", tmp_path / "out")
    assert results.filter(matrix="b.csv").instance(0).preferences[0, 1] == 0.9
    (tmp_path / "spec.toml").write_text(f'{text}\nreliability = ["0.9"]', newline="")
    (tmp_path / "b.csv").write_text("0.5,0.8\n0.2,0.5")
    with pytest.raises(ValueError, match=r"b\.csv has changed"):
        fd.sweep(tmp_path / "spec.toml", tmp_path / "out")


def test_a_later_engine_version_loads_but_does_not_resume(tmp_path, monkeypatch):
    before = rows(fd.sweep(SPEC, tmp_path))
    monkeypatch.setattr("fastduel.engine.curves.ENGINE_VERSION", 1)
    with pytest.raises(ValueError, match=r"engine version is \d+, not 1; upgrade"):
        fd.sweep(SPEC, tmp_path)
    assert rows(fd.load(tmp_path)) == before


def test_a_folder_in_use_is_refused_but_can_be_loaded(tmp_path):
    fd.sweep(SPEC, tmp_path)
    with filelock.FileLock(tmp_path / ".lock"):
        with pytest.raises(ValueError, match="another sweep is running"):
            fd.sweep(SPEC, tmp_path)
        assert len(fd.load(tmp_path).summary()) == 4


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data[:99] + b"?" + data[100:]]
)
def test_a_damaged_part_is_named_and_then_recomputed(tmp_path, damage, monkeypatch, computed):
    monkeypatch.setattr(parts, "_MOST_CHUNKS", 1)
    whole = rows(fd.sweep(SPEC, tmp_path))
    part = next((tmp_path / "parts").iterdir())
    part.write_bytes(damage(part.read_bytes()))
    with pytest.warns(UserWarning, match="damaged|unfinished") as caught:
        assert fd.load(tmp_path).missing["missing"].to_pylist() == [3]
    assert part.name in str(caught[0].message)
    with pytest.warns(UserWarning, match="computed again"):
        assert rows(fd.sweep(SPEC, tmp_path)) == whole
    assert len(computed) == 12 + 3


def test_a_full_disk_loses_nothing_that_was_saved(tmp_path, monkeypatch):
    writes, fsync = [], os.fsync

    def fills_up(descriptor):
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            writes.append(descriptor)
        if len(writes) > 3:  # the manifest, the index and one part
            raise OSError(28, "No space left on device")
        fsync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(parts, "_MOST_CHUNKS", 1)
        patch.setattr(os, "fsync", fills_up)
        with pytest.raises(OSError, match=r"No space.*same command"):
            fd.sweep(SPEC, tmp_path / "a")
    with pytest.warns(UserWarning, match="9 of 12 runs are missing"):
        assert "unfinished" in repr(fd.load(tmp_path / "a"))
    assert rows(fd.sweep(SPEC, tmp_path / "a")) == rows(fd.sweep(SPEC, tmp_path / "b"))


def test_a_sweep_with_nothing_finished_still_loads(tmp_path):
    fd.sweep(SPEC, tmp_path)
    shutil.rmtree(tmp_path / "parts")
    with pytest.warns(UserWarning, match="12 of 12"):
        results = fd.load(tmp_path)
    assert len(results.curves) == len(results.summary()) == 0
    results.report(tmp_path / "report.html")
    assert "Missing runs" in (tmp_path / "report.html").read_text()


def test_other_tools_can_read_the_parts(tmp_path):
    results = fd.sweep(SPEC, tmp_path)
    index = pd.read_parquet(tmp_path / "series.parquet")
    joined = pd.read_parquet(tmp_path / "parts").drop(columns="policy").merge(index, on="series")
    joined = joined.sort_values(["policy", "arms", "replicate", "round"]).drop(columns="series")
    assert joined.to_dict("list") == rows(results)


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_is_valid(preset):
    assert fd.plan_sweep(preset).runs > 0


def test_the_crowd_can_be_as_large_as_the_arms(tmp_path):
    spec = {"policies": ["ucb"], "horizon": 30, "replicates": 2}
    found = fd.sweep({**spec, "problem": {"arms": [3, 5], "evaluators": "arms"}}, tmp_path)
    assert found.axes == {"arms": [3, 5]}
    for arms in (3, 5):
        alone = fd.simulate(fd.BradleyTerry(arms, arms), "ucb", 30, 2).curves
        for metric in alone.column_names[3:]:
            assert found.filter(arms=arms).curves[metric].equals(alone[metric])
    with pytest.raises(ValueError, match=r"problem\.evaluators.*add that key"):
        fd.plan_sweep({**spec, "problem": {"evaluators": "arms"}})


def test_a_fast_sweep_holds_few_rows_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(schedule, "_MOST_TASK_ROWS", 20)
    monkeypatch.setattr(parts, "_MOST_ROWS", 50)
    spec = {"policies": ["ucb"], "horizon": 10, "checkpoints": 10, "replicates": 20}
    fd.sweep(spec, tmp_path)
    lengths = [len(pd.read_parquet(path)) for path in (tmp_path / "parts").iterdir()]
    assert sum(lengths) == 200
    assert max(lengths) < 50 + 20


def test_hard_problems_and_trust_are_axes_too(tmp_path):
    problem = {"arms": 3, "evaluators": 2, "pair_variance": [0, 1], "position_bias": [0.1, 0.2]}
    spec = {**SPEC, "policies": ["bs-un"], "problem": problem, "options": {"trusted": [[], [0, 1]]}}
    fd.sweep(spec, tmp_path)
    one = fd.sweep(spec, tmp_path).filter(pair_variance=1, position_bias=0.2, trusted="0+1")
    problem = fd.Intransitive(3, 2, pair_variance=1, position_bias=0.2)
    direct = fd.simulate(problem, "bs-un:trusted=0+1,label=bs-un", 20, 3, checkpoints=2).curves
    assert one.curves.select(direct.column_names).equals(direct)


def test_the_estimator_can_become_an_axis(tmp_path, computed):
    spec = changed({"arms": 3}, policies=["ucb"])
    fd.sweep(spec, tmp_path)
    options = {"estimator": ["pooled", "unknown"], "gamma": [1.00001, 1.00002]}
    results = fd.sweep({**spec, "options": options}, tmp_path)
    assert results.summary()["estimator"].to_pylist() == ["pooled", "unknown", "unknown"]
    assert (len(computed), "1.00002" in repr(results)) == (9, True)
    assert len(results.filter(gamma=results.summary()["gamma"][1:2]).summary()) == 2


def test_an_option_may_not_shadow_a_setting(tmp_path):
    class Commits:
        def __init__(self, arms, evaluators, rng, horizon=5):
            self.horizon = horizon

        select = observe = print

    with pytest.raises(ValueError, match="another use for the name horizon"):
        fd.sweep(changed(policies=[Commits], options={"horizon": [2, 3]}), tmp_path)


def test_a_dry_run_counts_what_is_left_and_writes_nothing(tmp_path, cli):
    (tmp_path / "spec.toml").write_text('policies = ["dts"]\n[problem]\narms = [3, 77]')
    status, out, _ = cli("sweep", tmp_path / "spec.toml", "--dry-run", "--out", tmp_path / "new")
    assert (status, "2,000 runs" in out, "77" in out, "time" in out) == (0, True, True, True)
    assert not (tmp_path / "new").exists()
    fd.sweep(SPEC, tmp_path)
    assert fd.plan_sweep(changed(replicates=5), tmp_path).runs == 8


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("horizn = 5", "line 2 (horizn): unknown key 'horizn'. Did you mean 'horizon'?"),
        ('horizon = "long"', "line 2 (horizon): horizon must be a whole number"),
        ("arms = 5", "arms belongs under [problem]"),
        ("[problem]\narms = 3\nseed = 1", "line 4 (problem.seed): seed belongs at the top"),
        ("[problem]\narms = [3, 1]", "line 3 (problem.arms)"),
        ("[problem]\narms = []", "is empty"),
        ("[problem]\narms = [3, 3]", "lists 3 twice"),
        ('[problem]\nreliability = ["beta(2,1)", "bta(3,1)"]', "Did you mean 'beta'"),
        ('[problem]\nmatrix = "none.csv"', "line 3 (problem.matrix)"),
        ("[problem]\nevaluators = 3\nreliability = [1, 1]", "lists 2 values"),
        ("[options]\nalpah = 2", "Did you mean 'alpha'"),
        ("[options]\ngamma = 2", "line 3 (options.gamma)"),
        ('plugin = "evil.py"', "unknown key 'plugin'"),
        ("horizon = ", "not valid TOML"),
        (f"horizon = {[*range(1, 999)]}\n[problem]\narms = {[*range(2, 999)]}", "995,006 series"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_spec_is_refused_with_its_place(cli, tmp_path, text, message):
    (tmp_path / "spec.toml").write_text(f'policies = ["ucb"]\n{text}')
    status, _, err = cli("sweep", tmp_path / "spec.toml", "--out", tmp_path / "out")
    assert (status, (tmp_path / "out").exists()) == (2, False)
    assert message in err


def test_a_sweep_runs_every_problem_that_simulate_does(tmp_path):
    matrix = np.array(CYCLE)
    family = fd.Instances([fd.Instance(matrix, 0.8), fd.BradleyTerry(4, 2)])
    replay = fd.Replay(LOG, "logged")
    LOG.to_pandas().to_csv(tmp_path / "log.csv", index=False)
    cases = [
        (family, {}, family),
        ({"matrix": matrix, "reliability": 0.9}, {}, fd.Instance(matrix, 0.9)),
        ({"matrix": [CYCLE, matrix.T]}, {"matrix": [matrix.T]}, fd.Instance(matrix.T)),
        (
            {"votes": tmp_path / "log.csv", "source": ["model", "logged"]},
            {"source": "logged"},
            replay,
        ),
        ({"votes": [LOG], "position_bias": 0.2}, {}, fd.Replay(LOG, position_bias=0.2)),
        ([family, replay], {"problem": replay}, replay),
        ({"mixed": family, "real": replay}, {"problem": "mixed"}, family),
    ]
    for number, (given, place, problem) in enumerate(cases):
        spec, folder = {**SPEC, "problem": given}, tmp_path / str(number)
        fd.sweep(spec, folder, replicates=2)
        found = fd.sweep(spec, folder).filter(**place)
        direct = fd.simulate(problem, SPEC["policies"], 20, 3, checkpoints=2)
        assert found.curves.select(direct.curves.column_names).equals(direct.curves)
        assert str(found.problem) == str(problem)
    with pytest.raises(ValueError, match="whose problem is"):
        fd.sweep({**SPEC, "problem": replay}, tmp_path / "0")


@pytest.mark.parametrize("order", [1, -1])
def test_the_hostile_crowd_warning_does_not_depend_on_the_order_of_an_axis(tmp_path, order):
    spec = changed(
        {"reliability": 0.2}, policies=["bs-un"], options={"trusted": [[], [0]][::order]}
    )
    with pytest.warns(UserWarning, match="no better than chance") as caught:
        fd.sweep(spec, tmp_path)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_matrix_is_stored_once_for_all_its_crowds(tmp_path):
    matrix, sizes = instance_of(fd.BradleyTerry(60), 0, 0).preferences, []
    for count in (1, 8):
        problem = {"matrix": matrix, "reliability": [f"0.{n + 1}" for n in range(count)]}
        results = fd.sweep(changed(horizon=1) | {"problem": problem}, tmp_path / str(count))
        sizes.append((tmp_path / str(count) / "sweep.json").stat().st_size)
    assert sizes[1] < 1.3 * sizes[0]
    assert (results.filter(reliability=0.3).problem.preferences == matrix).all()


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOSYS])
@pytest.mark.filterwarnings("ignore:.*cannot be locked")
def test_a_file_system_without_locks_or_time_stamps_still_works(tmp_path, monkeypatch, code):
    def refuse(*arguments, **keywords):
        raise OSError(code, os.strerror(code))

    whole = rows(fd.sweep(SPEC, tmp_path / "usual"))
    fd.sweep(SPEC, tmp_path / "odd", replicates=1)
    monkeypatch.setattr("fcntl.flock", refuse)
    monkeypatch.setattr("os.utime", refuse)
    fd.sweep(SPEC, tmp_path / "odd", replicates=2)
    assert rows(fd.sweep(SPEC, tmp_path / "odd")) == whole


def test_a_passing_read_error_costs_no_part(tmp_path, monkeypatch):
    fd.sweep(SPEC, tmp_path)
    before, read = set(tmp_path.glob("parts/*")), Path.read_bytes

    def stumble(path):
        if path in before:
            raise OSError(errno.EIO, "Input/output error")
        return read(path)

    monkeypatch.setattr(Path, "read_bytes", stumble)
    with pytest.raises(OSError, match="try again"):
        fd.sweep(SPEC, tmp_path)
    assert before
    assert set(tmp_path.glob("parts/*")) == before


def test_a_flipped_bit_anywhere_in_a_part_is_found(tmp_path):
    fd.sweep(SPEC, tmp_path)
    part = next((tmp_path / "parts").iterdir())
    content, status = part.read_bytes(), part.stat()
    for place in range(0, len(content), 97):
        part.write_bytes(content[:place] + bytes([content[place] ^ 4]) + content[place + 1 :])
        os.utime(part, ns=(status.st_atime_ns, status.st_mtime_ns))
        with pytest.warns(UserWarning, match="damaged|unfinished"):
            assert len(fd.load(tmp_path).missing)


def without_each_value(data):
    """Copies that each lack one key, or hold a list in its place."""
    if isinstance(data, list) and data:
        yield from ([broken, *data[1:]] for broken in without_each_value(data[0]))
    for key in data if isinstance(data, dict) else ():
        yield {name: value for name, value in data.items() if name != key}
        yield from (data | {key: value} for value in ([[]], *without_each_value(data[key])))


@pytest.mark.filterwarnings("ignore:.*unfinished")
def test_a_broken_manifest_gives_a_message_or_the_right_numbers(tmp_path):
    spec, file = changed({"arms": [3]}, policies=["ucb"]), tmp_path / "sweep.json"
    whole = fd.sweep(spec, tmp_path).curves["cumulative_weak_regret"]
    manifest = json.loads(file.read_text())
    needless = json.dumps(manifest | {"about": {}})
    texts = [json.dumps(broken) for broken in without_each_value(manifest)]
    for call in (lambda: fd.load(tmp_path), lambda: fd.sweep(spec, tmp_path)):
        refused = []
        for text in (needless, *texts, "[" * 100_000, "[]"):
            file.write_text(text)
            try:
                results = call()
                printed = repr(results)
            except fd.InputError:
                refused.append(text)
            else:
                assert "ucb" in printed
                assert results.curves["cumulative_weak_regret"][:6].equals(whole)
        assert needless not in refused
        assert len(refused) > len(texts) / 2


def test_only_policies_that_skip_go_past_most_played(tmp_path):
    spec = {"policies": ["uniform", "rucb"], "horizon": [5, 9], "most_played": 5, "replicates": 1}
    summary = fd.sweep(spec, tmp_path).summary()
    found = zip(summary["policy"].to_pylist(), summary["horizon"].to_pylist(), strict=True)
    assert sorted(found) == [("rucb", 5), ("rucb", 9), ("uniform", 5)]
    with pytest.raises(ValueError, match="add 4 to them"):
        fd.plan_sweep(spec | {"most_played": 4})
