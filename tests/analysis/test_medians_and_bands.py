"""Tables of medians, bands of a deviation or of quantiles, and tables that fit a column."""

import io
import math
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import fastduel as fd
from fastduel.analysis.comparisons import median_standings
from fastduel.analysis.series import Sample

AVERAGE = "cumulative_average_regret"
SPEC = {"policies": ["ucb:alpha=0.01", "uniform"], "horizon": 60, "replicates": 9, "checkpoints": 3}
BANDS = [
    ("sd", "Means with .* ± one standard deviation"),
    ("quartiles", "Medians with .* from the 25% to the 75% quantile"),
    ((0.025, 0.9), r"Medians with .* from the 2\.5% to the 90% quantile"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("sweep")


@pytest.fixture(scope="module")
def results(folder):
    return fd.sweep(SPEC | {"problem": {"arms": [3, 4], "evaluators": 2}}, folder)


@pytest.fixture(scope="module")
def regrets(results):
    """By policy, arms, checkpoint and replicate."""
    frame = results.curves.to_pandas().astype({"policy": str})
    frame = frame.sort_values(["policy", "arms", "round", "replicate"])
    return frame[AVERAGE].to_numpy().reshape(2, 2, 3, 9)


def check_band(panel, band, runs):
    """The first line and its band must be those of runs[place, replicate]."""
    if band == "sd":
        low, centre, high = runs.mean(axis=1) + np.outer([-1, 0, 1], runs.std(axis=1, ddof=1))
    else:
        first, last = (0.25, 0.75) if band == "quartiles" else band
        low, centre, high = np.quantile(runs, [first, 0.5, last], axis=1)
    assert panel.lines[0].get_ydata() == pytest.approx(centre)
    edges = pd.DataFrame(panel.collections[0].get_paths()[0].vertices).groupby(0)[1]
    assert edges.min().to_numpy() == pytest.approx(low)
    assert edges.max().to_numpy() == pytest.approx(high)
    assert panel.get_ylabel().startswith("median") == (band != "sd")


@pytest.mark.parametrize(("band", "heading"), BANDS)
def test_a_band_is_what_its_heading_says(results, regrets, band, heading):
    for figure, runs in (
        (results.plot(metric=AVERAGE, band=band), regrets[0, 0]),
        (results.plot(True, metric=AVERAGE, band=band), regrets[0, 0] / [[20], [40], [60]]),
        (results.plot_against("arms", band=band), regrets[0, :, -1]),
    ):
        check_band(figure.axes[0], band, runs)
        assert re.match(heading, figure.texts[0].get_text().replace("\n", " "))


@pytest.mark.parametrize("band", ["std", 0.9, (0.6, 0.9), (5, 95), (0.1, 0.5, 0.9), None])
def test_a_bad_band_is_refused(results, band):
    with pytest.raises(fd.InputError, match="band"):
        results.plot(band=band)


def test_the_command_draws_bands_over_time_and_against_an_axis(results, folder, cli, tmp_path):
    out = tmp_path / "figure.svg"
    assert cli("plot", folder, "--band", "sd", "--out", out)[0] == 0
    assert "one standard deviation" in out.read_text("utf-8")
    assert cli("plot", folder, "--against", "arms", "--band", "0.1,0.9", "--out", out)[0] == 0
    assert "intervals from the 10% to the 90%" in out.read_text("utf-8")
    assert "drop --x" in cli("plot", folder, "--against", "arms", "--per-round")[2]


def test_a_table_of_medians_has_their_quartiles_in_every_format(results, regrets):
    low, median, high = np.quantile(regrets[:, :, -1], [0.25, 0.5, 0.75], axis=-1)
    for format, read in (("csv", pd.read_csv), ("json", pd.read_json)):
        frame = read(io.StringIO(results.table(format, columns="arms", statistic="median")))
        for suffix, expected in (("q25", low), ("median", median), ("q75", high)):
            assert frame.filter(regex=f",{suffix}$").to_numpy() == pytest.approx(expected)
    for format in ("text", "markdown", "html", "latex"):
        text = results.table(format, columns="arms", statistic="median", digits=2, stacked=False)
        assert f"{median[1, 0]:.2f} ({low[1, 0]:.2f}–{high[1, 0]:.2f})" in text
        assert "median, arms = 3" in text and "Medians (lower–upper quartiles) of 9" in text


@pytest.mark.parametrize("sign", [1, -1])
def test_medians_are_compared_by_sign_tests_with_holms_correction(sign):
    runs = np.random.default_rng(0).normal([[0], [0.6], [1.5]], 1, (3, 30))
    runs[1, :3] = runs[0, :3]  # ties do not count
    best, *others = median_standings([Sample(np.arange(30), sign * r) for r in runs], AVERAGE, sign)
    counts = [((own > runs[0]).sum(), (own != runs[0]).sum()) for own in runs[1:]]
    expected = multipletests([stats.binomtest(*count).pvalue for count in counts], method="holm")[1]
    assert best.is_best and not any(one.is_best for one in others)
    assert [one.test["p_adjusted"] for one in others] == pytest.approx(expected)


def test_a_policy_that_wins_most_replicates_is_not_called_worse():
    first = np.arange(21.0)
    second = np.where(first == 10, 10.5, first - 0.1)
    samples = [Sample(np.arange(21), runs) for runs in (first, second)]
    best, other = median_standings(samples, AVERAGE, 1)
    assert best.is_best and other.test["p_adjusted"] == 1


def test_an_unfinished_run_is_the_longest_and_a_missing_metric_is_never_best():
    times = [[1, 2, 3, 4, math.nan], [1, 1, math.nan, math.nan, math.nan]]
    samples = [Sample(np.arange(5), np.array(own)) for own in times]
    one, other = median_standings(samples, "stopped_at", 1)
    assert (one.quartiles, other.quartiles) == ([2, 3, 4], [1, math.inf, math.inf])
    assert not any(own.is_best for own in median_standings(samples, "theta_error", 1))


def test_a_run_with_features_names_its_gap_and_its_error():
    results = fd.simulate(fd.Linear(3, 2), ["uniform", "maxinp"], 10, 2, metrics="theta_error")
    assert "(utility gap)" in repr(results) and "error in θ" in repr(results)
    (panel,) = results.plot(metric="theta_error").axes
    assert panel.get_ylabel() == "error in θ"
    assert [line.get_label() for line in panel.lines] == ["maxinp"]
    for statistic in ("mean", "median"):
        assert re.search("uniform +–\n", results.table(metric="theta_error", statistic=statistic))


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """Regrets in the thousands, under long names of real policies."""
    names = ["bs-un-pooled", "borda-elimination", "maxpair-ucb", "bs-ts:half_life=1000"]
    policies = [fd.Policy("uniform", label=name) for name in names]
    problem = {"arms": 3, "evaluators": [1, 10, 30, 100]}
    spec = {"policies": policies, "horizon": 4000, "replicates": 3, "checkpoints": 1}
    return fd.sweep(spec | {"problem": problem}, tmp_path_factory.mktemp("w"))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_four_columns_with_errors_fit_one_column_of_a_page(wide, tmp_path):
    metrics = [AVERAGE, "cumulative_weak_regret", "recommended_is_best", "preference_error"]
    tables = [
        wide.table("latex", columns="evaluators", stacked=False),
        wide.table("latex", columns="evaluators"),
        wide.table("latex", columns="evaluators", statistic="median"),
        wide.filter(evaluators=1).table("latex", metric=metrics),
    ]
    head = r"\documentclass[twocolumn]{article}\usepackage{booktabs}\begin{document}"
    body = [rf"\begin{{table}}\centering{table}\end{{table}}" for table in tables]
    (tmp_path / "a.tex").write_text("\n".join([head, *body, r"\end{document}"]), encoding="utf-8")
    command = ["pdflatex", "-interaction=batchmode", "a"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    overfull = re.findall(r"Overfull.*lines (\d+)", (tmp_path / "a.log").read_text("latin-1"))
    assert len(overfull) == 1 and int(overfull[0]) <= 2 + tables[0].count("\n")


def test_a_stacked_table_has_the_same_numbers_and_only_a_wide_one_is_stacked(results):
    plain = results.table("latex", columns="arms", digits=0)
    stacked = results.table("latex", columns="arms", digits=0, stacked=True)
    assert r"\scriptsize" not in plain and r"\multicolumn{2}{c}{arms}" in stacked
    upper, lower = (line.partition(r"\\")[0] for line in stacked.splitlines()[-4:-2])
    cells = zip(re.findall(r"\d+", upper), re.findall(r"\d+", lower), strict=True)
    assert re.findall(r"(\d+) \$\\pm\$ (\d+)", plain.splitlines()[-3]) == list(cells)
    assert r"\scriptsize" in results.table("latex", columns="arms", digits=6)
    with pytest.raises(fd.InputError, match="for the format 'latex'"):
        results.table(stacked=True)
