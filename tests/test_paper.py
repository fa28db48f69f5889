"""A quick part of benchmarks/check_references.py."""

import pytest

import fastduel as fd
from benchmarks import check_references as references

pytestmark = pytest.mark.compiled


@pytest.mark.slow
def test_table_1_is_matched_on_its_central_instance():
    rows = [row for row in references.table1_rows([(2.0, 2)], replicates=300) if row["checked"]]
    assert rows
    for row in rows:
        assert abs(row["off by"]) < 0.15, row


@pytest.mark.slow
@pytest.mark.parametrize("policy", references.OTHERS_CODE)
def test_baselines_match_others_code(public_data, policy):
    rows = list(references.baseline_rows(public_data, 100, [policy]))
    assert rows
    for row in rows:
        assert row["met"], row


def test_bias_raises_regret_and_knowing_it_lowers_regret():
    regret = references.regrets(fd.BradleyTerry(), ["ucb", "bs-k-pooled"], 100)
    perfect = references.regrets(fd.BradleyTerry(reliability=1), ["ucb"], 100)["ucb"]
    for better in (perfect, regret["bs-k-pooled"]):
        mean, error = references.mean_and_error(regret["ucb"] - better)
        assert mean > 3 * error


@pytest.mark.slow
def test_reproduce_prints_both_settings_and_saves_their_plots(cli, tmp_path):
    status, out, _ = cli("reproduce", "--replicates", 2, "--out", tmp_path)
    assert status == 0
    assert out.count('Setting "printed"') == out.count('Setting "reconstructed"') == 2
    assert out.count("(1374)") == 2
    assert sorted(path.name for path in tmp_path.glob("*.png")) == [
        "printed.png",
        "reconstructed.png",
    ]


def test_the_plot_has_ten_colours_and_the_published_figures():
    lines = fd.reproduce(2).plot(against="round", metric="cumulative_weak_regret").axes[0].lines
    ours, published = lines[:10], lines[10:]
    assert len({line.get_color() for line in ours}) == 10
    assert [line.get_color() for line in published] == [line.get_color() for line in ours]
    assert [line.get_ydata()[0] for line in published[:3]] == [525, 1144, 492]
