"""The warning for a policy that aims at another arm than the run's gap does."""

import re
import warnings
from pathlib import Path

import numpy as np
import pytest

import fastduel as fd
from fastduel.policies.catalogue import BUILT_IN

# Arm 0 just beats both others, and arm 1 has the best Borda score.
SPLIT = [[0.5, 0.55, 0.55], [0.45, 0.5, 0.95], [0.45, 0.05, 0.5]]
CYCLE = [[0.5, 0.9, 0.4], [0.1, 0.5, 0.6], [0.6, 0.4, 0.5]]
ORDERED = [[0.5, 0.6, 0.7], [0.4, 0.5, 0.6], [0.3, 0.4, 0.5]]


def warnings_of(problem, policy, gap="borda", replicates=2):
    with warnings.catch_warnings(record=True, action="always") as caught:
        fd.simulate(problem, policy, 5, replicates, gap=gap)
    assert all(one.filename == __file__ for one in caught)
    return " ".join(str(one.message) for one in caught)


@pytest.mark.parametrize(
    ("matrix", "policy", "gap", "words"),
    [
        (SPLIT, "dts", "borda", "Copeland winner. That is arm 0, .* arm 1 .* gap='copeland'"),
        (SPLIT, ["rucb", "dts-b", "rmed1"], "borda", "'rucb', 'rmed1' aim .* gap='condorcet'"),
        (SPLIT, "ucb", "condorcet", "Borda winner. That is arm 1, .* arm 0 .* gap='borda'"),
        (CYCLE, "dts", "borda", "That is arm 1"),  # all three are Copeland winners
        (CYCLE, "rucb", "copeland", "Condorcet winner. This matrix has none"),
    ],
)
def test_a_policy_that_aims_elsewhere_is_pointed_out(matrix, policy, gap, words):
    assert re.search(words, warnings_of(fd.Instance(matrix, 1), policy, gap))


@pytest.mark.parametrize(
    ("problem", "policies", "gap"),
    [
        (fd.Instance(SPLIT, 1), ["dts", "rucb", "uniform"], "condorcet"),
        (fd.Instance(SPLIT, 1), ["ucb", "uniform"], "borda"),
        (fd.Instance(CYCLE, 1), ["ucb", "dts"], "copeland"),
        (fd.Instance(ORDERED, 1), ["dts", "rucb"], "borda"),
        (fd.Instance(np.full((3, 3), 0.5), 1), ["dts", "rucb"], "borda"),
        (fd.BradleyTerry(3), ["dts", "rucb"], "borda"),
        (fd.Phases({1: fd.Instance(ORDERED, 1), 6: fd.Instance(SPLIT, 1)}), "dts", "borda"),
        (fd.Instances([fd.Instance(m, 1) for m in (ORDERED, ORDERED, SPLIT)]), "dts", "borda"),
    ],
)
def test_nothing_is_said_if_they_agree_on_all_that_is_played(problem, policies, gap):
    assert warnings_of(problem, policies, gap) == ""


def either(rng):
    return SPLIT if rng.random() < 0.5 else [[0.5, 0.6], [0.4, 0.5]]


@pytest.mark.parametrize("problem", [fd.Intransitive(4), fd.Generated(either)])
def test_the_count_is_of_the_matrices_that_the_replicates_play(problem):
    results = fd.simulate(problem, "uniform", 1, 20)
    drawn = [results.instance(replicate) for replicate in range(20)]
    count = sum(one.gaps("borda")[one.gaps("copeland") == 0].any() for one in drawn)
    assert f"In {count} of the 20 matrices" in warnings_of(problem, "dts", replicates=20)


def test_a_later_phase_is_checked():
    problem = fd.Phases({1: fd.Instance(ORDERED, 1), 3: fd.Instance(SPLIT, 1)})
    assert "In 1 of the 2 matrices" in warnings_of(problem, "dts")


def test_the_table_of_a_stored_sweep_says_it_too(tmp_path):
    problem = fd.Instance(SPLIT, 1, names=["steady", "bold", "weak"])
    spec = {"problem": problem, "policies": ["dts", "ucb"], "horizon": 5, "replicates": 2}
    words = "'dts' aims at a Copeland winner. That is 'steady', but the Borda gap counts 'bold'"
    with pytest.warns(UserWarning, match=words):
        fd.sweep(spec, tmp_path)
    results = fd.load(tmp_path)
    assert words in str(results)
    assert "aims" not in str(results.filter(policy="ucb"))


def test_the_aims_are_those_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "policies.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`[^|]+) \| (Borda|Condorcet|Copeland) regret", manual, re.MULTILINE)
    assert len(rows) > 10
    for names, kind in rows:
        assert {BUILT_IN[name].aim for name in re.findall("`(.+?)`", names)} == {kind.lower()}
