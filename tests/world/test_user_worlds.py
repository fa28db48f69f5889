"""Users' voters and problems."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import fastduel as fd
from fastduel import plugin
from fastduel.kernels.jit import JIT_ENABLED
from fastduel.problems.building import Builder
from fastduel.problems.gaps import logistic
from fastduel.problems.generated import PROBLEMS
from fastduel.problems.instance import instance_of
from fastduel.problems.voters import VOTERS
from tests.helpers.paths import ROOT
from tests.helpers.problems import traced
from tests.helpers.statistics import assert_share
from tests.helpers.sweeps import SPEC, rows

PAGE = (ROOT / "docs" / "voters.md").read_text()
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture
def examples(tmp_path):
    (file := tmp_path / "near.py").write_text(
        "\n".join(text for text in EXAMPLES if "@plugin" in text)
    )
    plugin.load(file)
    return file


@pytest.mark.compiled
def test_the_docs_page_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("page.py").write_text("\n".join(EXAMPLES).replace("replicates=200", "replicates=4"))
    plugin.load("page.py")
    assert "voter near:blur=0.2" in capsys.readouterr().out


def test_the_docs_voter_is_less_reliable_on_closer_arms(examples):
    for p in (0.6, 0.95):
        rounds = traced(fd.Instance([[0.5, p], [1 - p, 0.5]], 0.9, voter="near:blur=0.3"), 2000)
        sight = 1 - np.exp(-abs(p - 0.5) / 0.3)
        assert_share(rounds.outcome == (rounds["first"] == 0), 0.5 + 0.8 * sight * (p - 0.5))


def test_a_voter_is_told_the_duel_and_has_its_own_state_for_each_run():
    def start(arms, evaluators, horizon, rng, step=1):
        return np.zeros(1), step / horizon, rng.random() / 1e3

    @plugin.voter("echo", start=start)
    def vote(state, p, eta, evaluator, first, second, t, rng):
        state[0][0] += state[1]
        return (
            plugin.NO_VOTE if t == 2 else (p * eta + state[0][0] + evaluator + first) / 9 + state[2]
        )

    problem = fd.BradleyTerry(3, 2, voter="echo:step=0.5")
    extras = set()
    for replicate in (0, 1):
        rounds, truth = traced(problem, 8, replicate=replicate), instance_of(problem, 0, replicate)
        heard = (
            truth.preferences[rounds["first"], rounds["second"]]
            * truth.reliability[rounds.evaluator]
        )
        extra = (
            rounds.outcome - (heard + rounds["round"] / 16 + rounds.evaluator + rounds["first"]) / 9
        )
        assert extra.isna().tolist() == [t == 2 for t in range(1, 9)]
        extras |= set(extra.dropna().round(12))
    assert len(extras) == 2
    last = fd.simulate(problem, "dts", 8, 5).curves[32:]
    assert last.equals(fd.simulate(problem, "dts", 8, 9, n_jobs=1).curves[32:40])


@pytest.mark.compiled
def test_a_voter_that_restates_the_model_gives_the_same_regret():
    @plugin.voter("same")
    def vote(state, p, eta, evaluator, first, second, t, rng):
        return plugin.uniform(rng) < eta * p + (1 - eta) * (1 - p)

    ours, theirs = (
        fd.simulate(fd.table1_instance(voter=voter), "rucb", 3000, 1500, checkpoints=1).curves[
            "cumulative_average_regret"
        ]
        for voter in (None, "same")
    )
    assert stats.ks_2samp(ours, theirs).pvalue > 1e-3


@pytest.mark.parametrize("outcome", [-1, 1.5, np.nan])
def test_a_bad_outcome_or_an_error_names_the_voter(outcome):
    @plugin.voter("odd")
    def vote(state, p, eta, evaluator, first, second, t, rng):
        return state[5] if evaluator else outcome

    with pytest.raises(ValueError, match=f"voter 'odd' returned {outcome:g} in round 1;"):
        fd.simulate(fd.BradleyTerry(3, 1, voter="odd"), "ucb", 5, 1)
    with pytest.raises(ValueError, match="voter 'odd' raised IndexError"):
        fd.simulate(fd.BradleyTerry(3, 2, voter="odd", arrivals="sequence(1)"), "ucb", 5, 1)


def test_options_are_axes_and_results_outlive_the_code(examples, tmp_path, monkeypatch):
    problem = {"kind": "ring", "arms": [3, 5], "voter": ["none", "near"], "blur": [0.1, 0.3]}
    fd.sweep(SPEC | {"problem": problem | {"blur": [0.1]}}, tmp_path / "out")
    results = fd.sweep(SPEC | {"problem": problem}, tmp_path / "out")
    assert results.summary()["blur"].to_pylist().count(None) == 4
    direct = fd.simulate(
        fd.Generated("ring", arms=5, voter="near:blur=0.3"), SPEC["policies"], 20, 3, checkpoints=2
    )
    one = results.filter(arms=5, voter="near", blur=0.3)
    assert one.curves.select(direct.curves.column_names).equals(direct.curves)
    assert_array_equal(one.instance(2).preferences, direct.instance(2).preferences)
    direct.save(tmp_path / "run")
    before = repr(direct), rows(results)

    examples.write_text(examples.read_text().replace("1 - np.exp", "1 - 0.5 * np.exp"))
    plugin.load(examples)
    with pytest.raises(ValueError, match="source hash for voter 'near'"):
        fd.sweep(SPEC | {"problem": problem | {"blur": [0.7]}}, tmp_path / "out")
    for table in (VOTERS, PROBLEMS):
        table.clear()
    monkeypatch.setattr("fastduel.problems.generated.SEEN_CODE", {})
    assert (repr(fd.load(tmp_path / "run")), rows(fd.load(tmp_path / "out"))) == before
    fd.load(tmp_path / "out").report(tmp_path / "report.html")
    with pytest.raises(ValueError, match="is not loaded here"):
        fd.load(tmp_path / "run").instance(0)


@pytest.mark.parametrize("vary", [False, True])
def test_generated_instances_depend_only_on_the_seed_and_the_replicate(vary):
    def draw(rng):
        scores = rng.normal(size=rng.integers(2, 5) if vary else 3)
        return fd.Instance(
            logistic(scores[:, None] - scores), rng.random(2), tie_rate=vary * rng.random()
        )

    results = fd.simulate(fd.Generated(draw), "bs-k", 20, 4, seed=2, checkpoints=1)
    for replicate in range(4):
        alone = fd.simulate(results.instance(replicate), "bs-k", 20, 6, seed=2, checkpoints=1)
        assert alone.curves.slice(replicate, 1).equals(results.curves.slice(replicate, 1))
    assert len(set(results.curves["mean_reliability"].to_pylist())) == 4


def test_the_command_line_lists_and_runs_users_code(examples, cli):
    listing = cli("policies", "--plugin", examples)[1]
    assert re.search(r"Your voter near\n  .*closer.*\n.*\n.*\n  blur +0.1", listing), listing
    command = ["run", "--plugin", examples, "--policy", "ucb", "--horizon", 5, "--replicates", 1]
    assert "ring:arms=5,lead=0.1" in cli(*command, "--kind", "ring:lead=0.1", "--arms", 5)[1]
    assert "Did you mean 'blur'" in cli(*command, "--voter", "near:blurr=1")[2]


def test_a_bad_generator_is_named():
    with pytest.raises(ValueError, match=r"'<lambda>' failed in replicate 0.*return an Instance"):
        fd.Generated(lambda rng: "arms")


def test_a_voters_draws_are_independent_and_its_fast_path_gives_the_traces_votes():
    @plugin.voter("dice")
    def vote(state, p, eta, evaluator, first, second, t, rng):
        return (
            plugin.integer(rng, 4) + 4 * plugin.integer(rng, 4) + 16 * plugin.integer(rng, 4)
        ) / 63

    problem = fd.BradleyTerry(2, 1, voter="dice")
    rounds = traced(problem, 100_000 if JIT_ENABLED else 1500)
    cells = (63 * rounds.outcome).round().astype(int) + 64 * rounds["first"]
    assert stats.chisquare(np.bincount(cells)).pvalue > 1e-3
    share = np.where(rounds["first"] == 0, rounds.outcome, 1 - rounds.outcome)[:50].mean()
    error = fd.simulate(problem, "uniform", 50, 1).curves["preference_error"][-1].as_py()
    assert error == pytest.approx(abs(share - instance_of(problem, 0, 0).preferences[0, 1]))


def test_a_generated_problem_keeps_its_crowds_size_and_its_options_name_its_rows(
    examples, tmp_path
):
    assert fd.Generated("ring", reliability=0.7).evaluators == 5
    spec = SPEC | {"policies": ["ucb"], "problem": {"kind": "ring:lead=0.3"}}
    fd.sweep(spec, tmp_path / "out")
    spec["problem"]["lead"] = [0.1, 0.3]
    assert fd.sweep(spec, tmp_path / "out").summary()["lead"].to_pylist() == [0.3, 0.1]
    changes = Builder(fd.read_matrix, fd.Replay).build({"voter": "near", "phases": "9:blur=0.4"})
    assert changes.phases[9]["voter"].options == {"blur": 0.4}


def test_a_voter_inside_a_python_problem_is_guarded_and_can_be_redone(examples, tmp_path):
    def draw(rng):
        return fd.BradleyTerry(3, voter="near")

    before = rows(fd.sweep(SPEC | {"problem": fd.Generated(draw)}, tmp_path / "out"))
    examples.write_text(examples.read_text().replace("1 - np.exp", "0 * np.exp"))
    plugin.load(examples)
    spec = SPEC | {"problem": fd.Generated(draw)}
    with pytest.raises(ValueError, match="--redo every policy"):
        fd.sweep(spec, tmp_path / "out")
    assert rows(fd.sweep(spec, tmp_path / "out", redo=SPEC["policies"])) != before


def test_a_voters_option_in_the_wrong_place_is_named(examples, tmp_path):
    with pytest.raises(ValueError, match="voter='near:blur="):
        fd.BradleyTerry(voter="near", blur=0.2)
    twice = {"problem": {"voter": "near", "blur": [0.1, 0.2]}, "options": {"blur": [0.3]}}
    with pytest.raises(ValueError, match="blur is under both problem and options"):
        fd.sweep(SPEC | twice, tmp_path / "out")


@pytest.mark.compiled
def test_using_rng_as_a_numpy_generator_names_the_cure():
    @fd.plugin.voter("habit")
    def vote(state, p, eta, evaluator, first, second, t, rng):
        return 1.0 * rng.integers(2)

    with pytest.raises(ValueError, match=r"plugin\.integer\(rng, n\)"):
        fd.simulate(fd.BradleyTerry(3, voter="habit"), "uniform", 5, 1)
