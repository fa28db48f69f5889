"""Paired tests, tables, tuning and joining, against pandas, SciPy and statsmodels."""

import io
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.multitest import multipletests

import fastduel as fd
from fastduel.engine import schedule

AVERAGE = "cumulative_average_regret"
CROWD = [0.9, 0.8, 0.3]
SPEC = {
    "policies": ["ucb", "bs-un", "uniform"],
    "horizon": 40,
    "replicates": 9,
    "checkpoints": 2,
    "problem": {"arms": [3, 4], "reliability": CROWD},
    "options": {"gamma": [0, 1, 50]},
}


def run(policies, arms=3, **keywords):
    keywords = {"horizon": 40, "replicates": 9, "checkpoints": 2} | keywords
    return fd.simulate(fd.BradleyTerry(arms, reliability=CROWD), policies, **keywords)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(schedule, "_MOST_TASK_ROWS", 6)  # so that tuning cuts through a chunk
        return fd.sweep(SPEC, tmp_path_factory.mktemp("sweep"))


@pytest.fixture(scope="module")
def finals(results):
    frame = results.curves.to_pandas().fillna({"gamma": -1})

    def of(policy, arms, gamma=None, at=40, metric=AVERAGE):
        gamma = -1 if gamma is None else gamma
        wanted = f"policy == {policy!r} and arms == {arms} and gamma == {gamma} and round == {at}"
        return frame.query(wanted).sort_values("replicate")[metric].to_numpy()

    return of


@pytest.mark.parametrize("at", [20, 40])
def test_compare_all_is_paired_t_tests_with_holms_correction(results, finals, at):
    rows = results.compare_all("uniform", at=at).to_pylist()
    assert len(rows) == 2 * (1 + 3)
    for row in rows:
        own, other = (
            finals("uniform", row["arms"], at=at),
            finals(row["policy"], row["arms"], row["gamma"], at),
        )
        wanted = (own - other).mean(), stats.ttest_rel(own, other).pvalue
        assert_allclose([row["difference"], row["p_value"]], wanted)
    holm = multipletests([row["p_value"] for row in rows], method="holm")[1]
    assert_allclose([row["p_adjusted"] for row in rows], holm)


def test_two_values_of_an_option_can_be_compared(results, finals):
    table = results.compare("bs-un:gamma=0", "bs-un:gamma=50")
    wanted = [(finals("bs-un", k, 0) - finals("bs-un", k, 50)).mean() for k in (3, 4)]
    assert_allclose(table["difference"], wanted)
    assert table.equals(results.compare({"policy": "bs-un", "gamma": 0}, {"gamma": 50}))
    varied = results.filter(arms=3).compare("bs-un", "bs-un:gamma=50").to_pylist()
    assert [row["gamma"] for row in varied] == [0, 1, 50]
    assert (varied[2]["difference"], varied[2]["p_value"]) == (0, 1)
    rivals = results.filter(arms=3).compare_all("bs-un:gamma=1").select(["policy", "gamma"])
    assert {tuple(row.values()) for row in rivals.to_pylist()} >= {("bs-un", 0), ("bs-un", 50)}


def test_an_axis_that_some_points_lack_pairs_only_like_with_like(tmp_path):
    @fd.plugin.problem("pair")
    def draw(rng, lead=0.1):
        return np.array([[0.5, 0.5 + lead], [0.5 - lead, 0.5]])

    problem = {"kind": ["bradley-terry", "pair"], "lead": [0.1, 0.4]}
    results = fd.sweep({**SPEC, "problem": problem, "options": {}}, tmp_path)
    assert results.compare("ucb", "uniform")["lead"].to_pylist() == [None, 0.1, 0.4]
    assert len(results.plot(metric=AVERAGE).axes) == 3
    heights = results.plot_against("lead").axes[0].lines[0].get_ydata()
    assert_allclose(heights, results.filter(policy="ucb", kind="pair").summary()[AVERAGE])


def test_a_summary_averages_over_options_only_when_asked(results, finals):
    own = results.filter(policy="bs-un")
    assert own.summary(by="arms")["gamma"].to_pylist() == [0, 1, 50] * 2
    wanted = np.mean([finals("bs-un", 3, gamma) for gamma in (0, 1, 50)])
    assert_allclose(own.summary(by="arms", average="gamma")[AVERAGE][0].as_py(), wanted)


@pytest.mark.parametrize(("metric", "pick"), [(AVERAGE, min), ("recommended_is_best", max)])
def test_tuning_chooses_on_the_first_replicates_and_scores_on_the_rest(
    results, finals, metric, pick
):
    rows = results.tune("gamma", metric).to_pylist()
    assert len(rows) == 2 * 3
    for row, kept in zip(rows, results.tuned("gamma", metric).summary().to_pylist(), strict=True):
        values = (0, 1, 50) if row["policy"] == "bs-un" else [None]
        runs = {gamma: finals(row["policy"], row["arms"], gamma, metric=metric) for gamma in values}
        assert row["gamma"] == pick(values, key=lambda gamma: runs[gamma][:4].mean())
        rest = runs[row["gamma"]][4:]
        for found in (row, kept):
            wanted = 5, rest.mean(), stats.sem(rest)
            assert_allclose([found["replicates"], found[metric], found[f"{metric}_se"]], wanted)


def test_tuned_results_never_show_the_replicates_that_chose(results):
    tuned = results.tuned()
    joined = fd.join(tuned.filter(arms=3), run("rucb"))
    for own in (tuned, joined):
        assert set(own.curves["replicate"].to_pylist()) == set(range(4, 9))
        assert "Tuned gamma" in repr(own) and "unfinished" not in repr(own)
    means = tuned.filter(arms=3).summary()[AVERAGE]
    lines = tuned.filter(arms=3).plot(metric=AVERAGE).axes[0].lines
    assert_allclose([line.get_ydata()[-1] for line in lines], means)


def test_a_table_marks_the_best_and_those_not_significantly_worse(results, finals):
    lines = results.table("markdown", columns="arms", level=0.6, digits=2).splitlines()
    cells = np.array([[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[2:7]])
    assert [cell.strip() for cell in lines[0].split("|")[1:-1]] == [
        "policy",
        "gamma",
        "arms = 3",
        "arms = 4",
    ]
    marks = set()
    for column, arms in ((2, 3), (3, 4)):
        runs = [finals(row[0], arms, row[1] or None) for row in cells.tolist()]
        best = int(np.argmin([own.mean() for own in runs]))
        others = [own for row, own in enumerate(runs) if row != best]
        p = np.nan_to_num([stats.ttest_rel(own, runs[best]).pvalue for own in others], nan=1)
        worse = np.insert(multipletests(p, 0.4, "holm")[0], best, False)
        for own, is_worse, cell in zip(runs, worse, cells[:, column], strict=True):
            form = "**{}**" if own.mean() == runs[best].mean() else "{}" if is_worse else "†{}"
            assert cell == form.format(f"{own.mean():.2f} ± {stats.sem(own):.2f}")
            marks.add(form)
    assert len(marks) == 3


@pytest.mark.parametrize("format", ["text", "latex", "csv"])
def test_a_level_does_not_change_the_kind_of_table(results, format):
    with pytest.warns(UserWarning, match="no tests for level=0.9; add metric="):
        assert results.table(format, level=0.9) == results.table(format)
    with pytest.raises(fd.InputError, match="level must be"):
        results.table(format, level=95)


def test_every_latex_table_has_the_rules_of_booktabs(results):
    for table in (
        results.table("latex"),
        results.table("latex", columns="arms"),
        fd.format_table(results.tune(), "latex"),
    ):
        assert re.findall(r"\\(\w+rule|hline)", table) == ["toprule", "midrule", "bottomrule"]
        assert "% Needs the package booktabs." in table


def test_each_metric_of_a_table_has_its_own_direction(results):
    own, metrics = results.filter(arms=4, gamma=1), [AVERAGE, "preference_error"]
    rows = own.table("markdown", metric=metrics, higher_is_better=metrics[1:]).splitlines()[2:5]
    bold = [[cell.strip()[:2] == "**" for cell in row.split("|")[2:4]] for row in rows]
    regret, error = (own.summary()[metric].to_numpy() for metric in metrics)
    assert np.argmax(bold, axis=0).tolist() == [regret.argmin(), error.argmax()]


def test_unfair_means_and_unequal_tuning_sets_get_a_warning(results):
    partial = fd.join(results, run("rucb", replicates=4))
    with pytest.warns(UserWarning, match="'rucb' lacks some values of arms"):
        partial.summary(by="gamma")
    with pytest.warns(UserWarning, match="'rucb' lacks some values of arms"):
        assert "unevenly" in partial.plot_against("gamma").axes[0].get_ylabel()
    with pytest.warns(UserWarning, match="only 4 replicates and others 9"):
        assert "of 2 to 7 replicates" in partial.tuned().table(columns="arms")


def test_a_report_on_tuned_results_gives_the_chosen_values(results, tmp_path):
    results.tuned().report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    chosen = re.findall(
        r">bs-un</td><td[^>]*>\d</td><td[^>]*>(\d+)<", page.split("Tuning chose")[1]
    )
    assert list(map(float, chosen)) == results.tune()["gamma"].drop_null().to_pylist()
    assert "gamma=" not in page
    assert "across=False, share=0.5" in page


def test_a_table_for_programs_has_unrounded_means_and_repeats_baselines(results, finals):
    frame = pd.read_csv(io.StringIO(results.table("csv", columns="gamma", at=20)))
    row = frame.query("policy == 'ucb' and arms == 4").filter(regex=r"\d$").to_numpy()
    assert_allclose(row, [[finals("ucb", 4, at=20).mean()] * 3])


LABELS = [
    "γ = 0.5, σ²",
    r"$\alpha$-UCB 50%",
    r"\input{x} a--b <#_&^~>",
    "[é] Ångström ά",
    "模型 я 😀",
]


def test_mathematics_is_typeset_only_on_request():
    results = run([fd.Policy("uniform", label=label) for label in LABELS], replicates=2)
    assert r"\$\textbackslash{}alpha\$-UCB 50\%" in results.table("latex", metric=AVERAGE)
    assert r"$\alpha$-UCB 50\%" in results.table("latex", math=True)
    assert r"$\gamma$ = 0.5" in results.table("latex")
    assert r"$\bar{\eta}$" in fd.format_table(pa.table({"η̄": [1]}), "latex")
    assert "<b>" not in fd.format_table(pa.table({"a": ["$<b>$"]}), "html", math=True)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_whatever_the_labels(results, tmp_path):
    every = [chr(code) for code in (*range(1, 0x530), *range(0x1E00, 0x2300), 0x4E2D, 0x1F600)]
    odd = run([fd.Policy("uniform", label=label) for label in LABELS], replicates=2)
    tables = [
        results.table("latex", columns="arms"),
        odd.table("latex"),
        odd.table("latex", math=True),
        odd.table("latex", stacked=True),
        odd.table("latex", stacked=True, math=True, statistic="median"),
    ]
    tables += [
        fd.format_table(pa.table({"a": every[n : n + 40]}), "latex")
        for n in range(0, len(every), 40)
    ]
    head, foot = r"\documentclass{article}\usepackage{booktabs}\begin{document}", r"\end{document}"
    (tmp_path / "a.tex").write_text("\n\n".join([head, *tables, foot]), encoding="utf-8")
    done = subprocess.run(
        ["pdflatex", "-interaction=batchmode", "a"], cwd=tmp_path, capture_output=True
    )
    log = (tmp_path / "a.log").read_text("latin-1")
    assert re.findall("^!.*|^Missing character.*", log, re.MULTILINE) == []
    assert done.returncode == 0


def test_joined_runs_are_the_run_of_all_their_policies(tmp_path):
    run(["ucb", "bs-un"]).save(tmp_path / "one")
    joined = fd.join(fd.load(tmp_path / "one"), run(["uniform", "ucb"]))
    joined.save(tmp_path / "both")
    assert fd.load(tmp_path / "both").curves.equals(run(["ucb", "bs-un", "uniform"]).curves)
    mixed = fd.join([run("ucb", metrics="votes"), run("uniform", replicates=5)])
    assert mixed.summary().select(["replicates", "votes"]).to_pydict() == {
        "replicates": [9, 5],
        "votes": [40, None],
    }
    assert mixed.compare("ucb", "uniform")["replicates"].to_pylist() == [5]


def test_a_run_finds_its_place_in_a_sweep(results, tmp_path):
    joined = fd.join(results, run(["rucb", "bs-un"], arms=4), run("bs-un:gamma=7,label=mine"))
    rows = joined.summary().select(["policy", "arms", "gamma"]).to_pylist()[10:]
    assert [tuple(row.values()) for row in rows] == [("rucb", 4, None), ("mine", 3, 7)]
    joined.report(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text().count("again = fd.simulate") == 2


def test_named_results_make_a_new_axis(results):
    joined = fd.join({3: run(["ucb", "uniform"]), 4: run(["ucb", "uniform"], 4)}, axis="arms")
    assert joined.table(columns="arms") == results.filter(policy=["ucb", "uniform"]).table(
        columns="arms"
    )
    unlike = fd.join({"grid": results, "alone": run("ucb", 5, seed=3)})
    assert unlike.filter(run="alone").summary()["arms"].to_pylist() == [None]
    assert unlike.filter(run="alone").instance(0).arms == 5
    same = run("ucb")
    assert len(fd.join({"a": same, "b": same}).curves) == 2 * len(same.curves)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.compare("ucb", "bs-un", at=25), "round 25 was not recorded.* 20 or 40"),
        (lambda r: r.compare("ucb:gamma=1", "bs-un"), "may not be this policy's"),
        (lambda r: r.compare("bs-un:gamma=7", "ucb"), "unknown gamma '7'"),
        (lambda r: r.filter(policy="ucb").compare_all("ucb"), "nothing to compare"),
        (lambda r: r.tune("arms"), "Choose from: gamma"),
        (lambda r: run("ucb").tune("gamma"), "no option of a policy was swept"),
        (lambda r: r.table(columns="arm"), "Did you mean 'arms'"),
        (lambda r: r.table(names=["a"]), "names must be a dict"),
        (lambda r: fd.join(run("ucb"), run("uniform", seed=1)), r"their seed \(0 and 1\)"),
        (lambda r: fd.join(run("ucb"), run("uniform", 4)), "differ in their problem"),
        (lambda r: fd.join(run("ucb"), run("ucb:alpha=2,label=ucb")), "two different policies"),
        (lambda r: fd.join(r, run("rucb", 5)), "differ in their problem"),
        (lambda r: fd.join(r, run("rucb", horizon=50)), r"their horizon \(40 and 50\)"),
        (
            lambda r: r.table(metric=[AVERAGE, "mean_reliability"], higher_is_better=True),
            "name those",
        ),
        (lambda r: fd.join({"a": r}, axis="arms"), "cannot name the new axis"),
        (lambda r: fd.join("runs/a", "runs/b"), "list or a dict of Results"),
        (lambda r: fd.join([]), "list or a dict of Results"),
        (lambda r: fd.join(r, r).save("anywhere"), "save each"),
    ],
)
def test_mistakes_are_named(results, call, message):
    with pytest.raises(fd.InputError, match=message):
        call(results)


@pytest.mark.slow
@pytest.mark.compiled
def test_a_report_on_a_large_sweep_has_curves_tests_and_stopping_times(tmp_path):
    spec = {**SPEC, "policies": ["uniform", "knockout:epsilon=0.5,delta=1"], "options": {}}
    spec["problem"] = {"arms": 2, "reliability": 1.0, "tie_rate": [n / 100 for n in range(17)]}
    fd.sweep(spec, tmp_path, replicates=2).report(tmp_path / "page.html")
    headings = re.findall(
        "<h2>(.*?)</h2>\n<p>(<img|Each|Left out)", (tmp_path / "page.html").read_text()
    )
    assert {
        ("Paired comparisons", "Each"),
        ("Regret over time at 16 of 17 points", "<img"),
        ("Stopping times at 16 of 17 points", "<img"),
    } < set(headings)
