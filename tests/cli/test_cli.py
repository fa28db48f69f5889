import csv
import io
import json
import os
import subprocess
import sys

import numpy as np
import pytest

import fastduel as fd
from fastduel.cli.arguments import flag_of
from fastduel.engine.settings import RUN_SETTINGS
from fastduel.problems.settings import SETTINGS

TINY = ("--horizon", 20, "--replicates", 2)


def test_help_and_version_do_not_import_numba():
    for flag in ("--help", "--version"):
        command = [sys.executable, "-X", "importtime", "-m", "fastduel", flag]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert "fastduel" in done.stdout
        assert "numba" not in done.stderr


def test_run_on_a_matrix_says_which_crowd_it_used_and_saves(cli, tmp_path):
    (tmp_path / "m.csv").write_text("0.5,0.7\n0.3,0.5\n")
    status, out, _ = cli("run", "--matrix", tmp_path / "m.csv", *TINY, "--out", tmp_path / "out")
    assert status == 0
    assert "the paper's crowd" in out
    assert out == f"{fd.load(tmp_path / 'out')}\n"
    assert (tmp_path / "out" / "regret.png").read_bytes().startswith(b"\x89PNG")
    status, _, err = cli("run", *TINY, "--out", tmp_path / "out")
    assert (status, "--overwrite" in err) == (2, True)


def test_machine_formats_give_the_summary(cli):
    problem = fd.BradleyTerry(3, reliability=[0.9, 0.6], arrivals="round-robin")
    wanted = fd.simulate(problem, "bs-k", 20, 2, seed=3, gap="copeland").summary().to_pylist()
    command = ["run", "--policy", "bs-k", "--arms", 3, "--reliability", "0.9,0.6", *TINY]
    command += ["--arrivals", "round-robin", "--seed", 3, "--gap", "copeland", "--format"]
    assert json.loads(cli(*command, "json")[1]) == wanted
    (row,) = csv.DictReader(io.StringIO(cli(*command, "csv")[1]))
    assert row == {name: str(value) for name, value in wanted[0].items()}


def test_every_listed_policy_is_valid(cli):
    rows = json.loads(cli("policies", "--format", "json")[1])
    assert {"ucb", "bs-ts"} < {row["policy"] for row in rows}
    for row in rows:
        assert fd.Policy(row["policy"]).settings()["options"] == row["options"]
    assert "gamma" in cli("policies")[1]


def test_warnings_go_to_standard_error(cli):
    status, out, err = cli("run", "--policy", "bs-un", "--arms", 3, "--reliability", 0.2, *TINY)
    assert status == 0
    assert "warning: this crowd is no better than chance" in err
    assert "warning" not in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--policy", "bsk"], "Did you mean 'bs-k'"),
        (["--arms", 1], "not 1"),
        (["--reliability", 1.5], "is 1.5"),
        (["--matrix", "missing.csv"], "missing.csv"),
        (["--horizn", 5], "Did you mean --horizon"),
        (["--horizon", "long"], "'long' is not a number"),
        (["--replicates", "1e9"], "memory"),
        (["--out", f"{__file__}/inside"], "choose another folder"),
        (["--counts"], "--counts does not apply to random arms"),
        (["--no-evaluator"], "--no-evaluator does not apply"),
        (["--table1", 2, "--evaluators", 3], "--evaluators does not apply"),
    ],
)
def test_bad_input_exits_with_status_2(cli, arguments, message):
    status, out, err = cli("run", *arguments)
    assert (status, out) == (2, "")
    assert message in err


@pytest.mark.parametrize("format", ["csv", "json"])
def test_machine_formats_are_utf_8_in_any_locale(format):
    command = [
        sys.executable,
        "-m",
        "fastduel",
        "run",
        "--policy",
        "ucb:label=γ é",
        *map(str, TINY),
    ]
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252", "NUMBA_DISABLE_JIT": "1"}
    text = subprocess.check_output([*command, "--format", format], env=environment).decode()
    rows = json.loads(text) if format == "json" else list(csv.DictReader(io.StringIO(text)))
    assert rows[0]["policy"] == "γ é"


@pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit -v")
def test_a_job_over_the_limit_on_address_space_is_refused():
    command = f"ulimit -v 4000000; {sys.executable} -m fastduel run --policy ucb --replicates 5e5"
    done = subprocess.run(["bash", "-c", command], capture_output=True, text=True)
    assert (done.returncode, "ulimit" in done.stderr) == (2, True), done.stderr


def test_running_out_of_memory_in_mid_run_gets_a_message(cli, monkeypatch):
    monkeypatch.setattr("fastduel.engine.batch.build_world", lambda *_: np.empty(2**55))
    status, _, err = cli("run", *TINY)
    assert (status, "ran out of memory" in err) == (2, True)


def test_every_setting_has_a_flag_and_help(cli):
    text = " ".join(cli("run", "--help")[1].split())
    for setting in (*SETTINGS.values(), *RUN_SETTINGS.values()):
        assert f"{flag_of(setting.name)} " in text
        assert setting.help.replace("-", "") in text.replace("- ", "").replace("-", "")


def test_compile_takes_names(cli):
    assert cli("compile", "uniform")[:2] == (0, "Compiled: uniform\n")
    assert "Did you mean 'dts'" in cli("compile", "dst")[2]
    assert "unknown argument '--policy'" in cli("compile", "--policy", "uniform")[2]


def test_plot_draws_one_metric_against_another(cli, tmp_path):
    cli("run", *TINY, "--policy", "ucb", "--cost", 1, 5, "--budget", 30, "--out", tmp_path)
    assert cli("plot", tmp_path)[:2] == (0, f"{tmp_path / 'plot.png'}\n")
    columns = "--metric", "recommended_is_best", "--x", "cumulative_cost"
    assert cli("plot", tmp_path, *columns, "--out", tmp_path / "new" / "a.svg")[0] == 0
    assert "cumulative cost" in (tmp_path / "new" / "a.svg").read_text(encoding="utf-8")
    for words, cause in ((["--x", "money"], "unknown metric"), (["--out", "a.txt"], ".svg")):
        status, _, err = cli("plot", tmp_path, *words)
        assert (status, cause in err) == (2, True)
