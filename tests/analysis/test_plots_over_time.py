"""One metric against another, and the marks at changes of phase."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import fastduel as fd

ARMS = fd.BradleyTerry(3, 2)
CHANGING = fd.BradleyTerry(3, 2, change_at=20, reliability_after=0.6)


def marks_of(panel):
    marks = (line for line in panel.lines if line.get_transform() is not panel.transData)
    return sorted({x for line in marks for x in line.get_xdata()})


def test_a_metric_against_another_joins_their_means_at_each_checkpoint(tmp_path):
    problem = fd.BradleyTerry(3, 2, cost=[1, 5], change_at=9, reliability_after=0.7)
    results = fd.simulate(problem, ["ucb", "uniform"], 40, 3, metrics="cumulative_cost")
    (panel,) = results.plot(metric="recommended_is_best", x="cumulative_cost").axes
    columns = ["cumulative_cost", "recommended_is_best"]
    means = results.curves.to_pandas().groupby(["policy", "round"])[columns].mean()
    for line, policy in zip(panel.lines, ["ucb", "uniform"], strict=True):
        assert line.get_xydata() == pytest.approx(means.loc[policy].to_numpy())
    assert panel.get_xlabel() == "cumulative cost"
    results.report(tmp_path / "report.html")
    assert "Accuracy against cost" in (tmp_path / "report.html").read_text()


def test_a_policy_without_the_column_is_left_out():
    results = fd.simulate(ARMS, ["knockout", "uniform"], 10, 2)
    assert [line.get_label() for line in results.plot(x="stopped").axes[0].lines] == ["knockout"]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"x": "cumulative_cost"}, r"run again with metrics=\['cumulative_cost'\]"),
        ({"x": "money"}, "unknown metric 'money'"),
        ({"x": "preference_error", "lower_bound": True}, "leave out x="),
    ],
)
def test_a_column_that_cannot_go_across_is_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        fd.simulate(ARMS, "uniform", 5, 1).plot(**keywords)


@pytest.mark.parametrize(
    ("problem", "rounds"),
    [
        (ARMS, []),
        (CHANGING, [20]),
        (fd.Phases({1: CHANGING, 10: {"tie_rate": 0.5}, 30: ARMS, 99: ARMS}), [10, 20, 30]),
        (fd.Phases({1: CHANGING, 10: ARMS}), [10]),
        (fd.Phases({1: ARMS, 25: CHANGING}), [25]),
        (fd.Phases(dict.fromkeys(range(1, 41), ARMS)), list(range(2, 41))),
    ],
)
def test_the_marks_are_where_a_trace_changes_phase(problem, rounds):
    figure = fd.simulate(problem, "uniform", 40, 1).plot()
    assert [marks_of(panel) for panel in figure.axes] == [rounds, rounds]
    legend = [text.get_text() for text in figure.legends[0].get_texts()]
    assert ("change of phase" in legend) == bool(rounds)
    assert len(figure.axes[0].lines) <= 4  # many marks become one row of ticks
    if rounds:
        phases = fd.trace(problem, "uniform", 40)["phase"].to_numpy()
        assert (np.flatnonzero(np.diff(phases)) + 2).tolist() == rounds


def test_marks_do_not_stretch_a_later_plot_on_the_same_axes():
    results, panel = fd.simulate(CHANGING, "uniform", 40, 2), Figure().subplots()
    results.plot(True, ax=panel, log="y")
    limits = panel.get_ylim()
    results.plot(True, ax=panel, log="y")
    assert panel.get_ylim() == limits
