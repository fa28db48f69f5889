import html
import re
import shlex

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import fastduel as fd
from fastduel.engine import schedule
from tests.helpers.labels import ODD_LABELS

AVERAGE = "cumulative_average_regret"
SPEC = {
    "policies": ["ucb", "bs-un"],
    "horizon": 30,
    "replicates": 5,
    "checkpoints": 3,
    "problem": {"arms": [3, 4], "evaluators": 3},
    "options": {"gamma": [1, 50]},
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(schedule, "_MOST_TASK_ROWS", 6)  # so that statistics must merge pieces
        return fd.sweep(SPEC, tmp_path_factory.mktemp("sweep"))


@pytest.fixture(scope="module")
def final(results):
    return results.curves.to_pandas().query("round == 30")


def test_a_grouped_summary_treats_each_replicate_as_one_observation(results, final):
    row = results.summary(by="gamma").to_pylist()[1]
    means = final.query("gamma == 1").groupby("replicate")[AVERAGE].mean()
    assert (row["policy"], row["gamma"], row["replicates"]) == ("bs-un", 1, 5)
    assert_allclose([row[AVERAGE], row[f"{AVERAGE}_se"]], [means.mean(), means.sem()])


def test_a_comparison_is_the_paired_t_interval(results, final):
    rows = results.compare("bs-un", "ucb", level=0.9).to_pylist()
    assert [(row["arms"], row["gamma"]) for row in rows] == [(3, 1), (3, 50), (4, 1), (4, 50)]
    sides = (final.query(f"arms == 4 and {which}") for which in ("gamma == 50", "policy == 'ucb'"))
    wanted = stats.ttest_rel(*(side[AVERAGE] for side in sides)).confidence_interval(0.9)
    assert_allclose([rows[3]["low"], rows[3]["high"]], wanted)


def test_plots_show_the_right_numbers(results, final):
    means = final.query("policy == 'bs-un'").groupby(["gamma", "arms"])[AVERAGE].mean().unstack()
    level, sloped = results.plot_against("gamma", facet="arms").axes[1].lines
    assert_allclose(sloped.get_ydata(), means[4])
    assert_allclose(level.get_ydata(), final.query("policy == 'ucb' and arms == 4")[AVERAGE].mean())
    assert_allclose(results.plot_heatmap("arms", "gamma").axes[1].images[0].get_array(), means)

    one = results.filter(arms=3, gamma=1, policy="bs-un")
    own = one.curves.to_pandas()
    ends = own.query("round == 30")
    x, y = one.plot_distribution().axes[0].lines[0].get_data()
    assert_allclose([x[1::2], y[1::2]], [sorted(ends[AVERAGE]), [0.2, 0.4, 0.6, 0.8, 1]])
    by_round = own.groupby("round")[AVERAGE]
    band = one.plot().axes[0].collections[0].get_paths()[0].vertices[:, 1]
    assert_allclose(band.max(), (by_round.mean() + stats.t.ppf(0.975, 4) * by_round.sem()).max())
    true, estimated = one.plot_reliability().axes[0].collections[0].get_offsets().T
    errors = np.sqrt(((true - estimated) ** 2).reshape(5, 3).mean(axis=1))
    assert_allclose(errors, ends.reliability_error)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.filter(arm=3), "Did you mean 'arms'"),
        (lambda r: r.filter(arms=7), "Choose from: 3, 4"),
        (lambda r: r.compare("ucb", "dts"), "unknown policy 'dts'"),
        (lambda r: r.plot_against("arms", "regret"), "unknown metric"),
        (lambda r: r.plot_heatmap("arms", "arms"), "different axes"),
        (lambda r: r.plot_reliability("ucb"), "none of these policies"),
        (lambda r: r.instance(0), r"choose one with filter\(\)"),
    ],
)
def test_mistakes_are_named(results, call, message):
    with pytest.raises(ValueError, match=message):
        call(results)


def code_blocks(path):
    return [
        html.unescape(block) for block in re.findall("<pre>(.*?)</pre>", path.read_text(), re.S)
    ]


def test_a_report_is_self_contained_keeps_labels_as_text_and_exports(cli, tmp_path):
    policies = [fd.Policy("ucb", label=label) for label in ODD_LABELS]
    fd.sweep({**SPEC, "policies": policies, "options": {}}, tmp_path)
    assert cli("report", tmp_path, "--export", "latex", "csv", "svg", "pdf")[0] == 0
    page = (tmp_path / "report.html").read_text()
    assert "<b>" not in page
    assert "&lt;b&gt;" in page
    assert re.findall('(?:src|href)="(.{5})', page) == ["data:"] * 4
    assert (tmp_path / "regret-over-time.pdf").read_bytes().startswith(b"%PDF")
    assert r"\$x\_1\&" in (tmp_path / "summary.tex").read_text()
    assert "\n'=1+1," in (tmp_path / "summary.csv").read_text()


def test_the_command_in_a_report_repeats_the_run(cli, tmp_path):
    command = ["run", "--policy", "ucb:label=a b", "--arms", 3, "--horizon", 9, "--replicates", 2]
    cli(*command, "--out", tmp_path / "shell")
    cli("report", tmp_path / "shell")
    (repeat,) = code_blocks(tmp_path / "shell" / "report.html")
    assert cli(*shlex.split(repeat)[1:])[1] == f"{fd.load(tmp_path / 'shell')}\n"

    fd.simulate(fd.BradleyTerry(3), "bs-k:alpha=2", 9, 2, seed=4).save(tmp_path / "python")
    cli("report", tmp_path / "python")
    names = {}
    exec(code_blocks(tmp_path / "python" / "report.html")[0], names)
    assert names["again"].curves.equals(names["saved"].curves)
