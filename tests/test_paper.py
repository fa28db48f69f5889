"""A quick part of benchmarks/check_references.py."""

import pytest

import fastduel as fd
from benchmarks import check_references as references

pytestmark = pytest.mark.compiled


def test_table_1_is_matched_on_its_central_instance():
    for row in references.table1_rows([(2.0, 2)], replicates=300):
        assert abs(row["off by"]) < 0.15 or not row["checked"], row


@pytest.mark.parametrize("policy", references.OTHERS_CODE)
def test_baselines_match_others_code(public_data, policy):
    for row in references.baseline_rows(public_data, 100, [policy]):
        assert row["met"], row


def test_bias_raises_regret_and_knowing_it_lowers_regret():
    regret = references.regrets(fd.BradleyTerry(), ["ucb", "bs-k-pooled"], 100)
    perfect = references.regrets(fd.BradleyTerry(reliability=1), ["ucb"], 100)["ucb"]
    for better in (perfect, regret["bs-k-pooled"]):
        mean, error = references.mean_and_error(regret["ucb"] - better)
        assert mean > 3 * error


def test_reproduce_prints_both_settings_and_saves_their_plots(cli, tmp_path):
    status, out, _ = cli("reproduce", "--replicates", 2, "--out", tmp_path)
    assert status == 0
    assert out.count('Setting "printed"') == out.count('Setting "reconstructed"') == 2
    assert out.count("(1374)") == 2
    assert sorted(path.name for path in tmp_path.glob("*.png")) == [
        "printed.png",
        "reconstructed.png",
    ]
