"""Plots of regret over time and over runs, and of estimated reliabilities."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fastduel.analysis.facets import labels_of, metric_name, panels_of, varying_axes
from fastduel.analysis.series import REGRETS, MeanCurve, Series, finals_of, mean_curve
from fastduel.analysis.statistics import grouped
from fastduel.analysis.sweep_plots import draw_against
from fastduel.engine.experiment import Job, experiment_from
from fastduel.engine.watching import final_reliabilities
from fastduel.policies.catalogue import ESTIMATORS
from fastduel.policies.policy import policy_from_record
from fastduel.problems.lower_bound import regret_per_log_round
from fastduel.problems.stored import decode_problem
from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError
from fastduel.support.style import (
    add_legend,
    add_policy_legend,
    draw_band,
    line_style,
    new_figure,
    panel_grid,
    reach_zero,
)
from fastduel.support.text import for_plot
from fastduel.versions import ENGINE_VERSION

_BOUND: dict[str, Any] = {"color": "grey", "linewidth": 3, "alpha": 0.6}


def _lower_bound(series: Series) -> Floats:
    rate = regret_per_log_round(decode_problem(series.settings["problem"]))
    if series.settings["gap"] != "condorcet":
        raise InputError("the lower bound is for Condorcet gaps; run again with gap='condorcet'")
    return rate * np.log(series.rounds)


def plot_curves(
    group: Sequence[Series],
    per_round: bool,
    metrics: Sequence[str] = REGRETS,
    log: str = "",
    lower_bound: bool = False,
) -> Figure:
    """A row of panels for each point."""
    points, labels = panels_of(group, varying_axes(group)), labels_of(group)
    figure, panels = new_figure(len(points), len(metrics), height=3.6 if len(points) == 1 else 2.7)
    for row, (title, own) in zip(panels, points.items(), strict=True):
        for panel, metric in zip(row, metrics, strict=True):
            for series in own:
                rounds, mean, error = mean_curve(series, metric)
                divisor, index = rounds if per_round else 1, labels.index(series.keys["policy"])
                draw_band(panel, rounds, mean / divisor, error / divisor, index)
            label = metric_name(metric)
            label = f"{label.removeprefix('cumulative ')} per round" if per_round else label
            if lower_bound:
                panel.plot(rounds, _lower_bound(series) / divisor, **_BOUND)
            panel.set(xlabel="round", ylabel=label, **{f"{axis}scale": "log" for axis in log})
            for axis in {"x", "y"} - set(log):
                reach_zero(panel, axis)
        row[0].set_title(title, fontsize="medium", loc="left")
    looks = [*map(line_style, range(len(labels))), *[_BOUND] * lower_bound]
    lines = [Line2D([], [], **look) for look in looks]
    add_legend(figure, lines, labels + ["lower bound"] * lower_bound)
    gaps = " or ".join(sorted({series.settings["gap"].capitalize() for series in group}))
    figure.suptitle(f"Means with 95% confidence bands ({gaps} gap)", fontsize="medium")
    return figure


def plot_distribution(group: Sequence[Series], metric: str) -> Figure:
    points, labels = panels_of(group, varying_axes(group)), labels_of(group)
    figure, panels = panel_grid(len(points))
    for panel, (title, own) in zip(panels, points.items(), strict=True):
        for series in own:
            values = np.sort(finals_of([series], metric)[1])
            ranks = np.unique(np.linspace(0, len(values) - 1, 1000).astype(int))
            style = line_style(labels.index(series.keys["policy"]))
            panel.step(values[[0, *ranks]], [0, *(ranks + 1) / len(values)], where="post", **style)
        panel.set(xlabel=f"final {metric_name(metric)}")
        reach_zero(panel, "x")
        panel.set_title(title.replace(", ", "\n"), fontsize="medium")
    figure.supylabel("share of runs at or below", fontsize="medium")
    add_policy_legend(figure, labels)
    return figure


def _learns(estimator: str) -> bool:
    return estimator not in ESTIMATORS or ESTIMATORS[estimator]().learns


def plot_reliability(group: Sequence[Series], replicates: int) -> Figure:
    learners = [s for s in group if _learns(s.policy["estimator"])]
    if not learners:
        raise InputError("none of these policies estimates reliabilities; add one such as bs-un")
    for older in {chunk.engine_version for s in learners for chunk in s.chunks} - {ENGINE_VERSION}:
        warnings.warn(
            f"these results are from engine {older}, and are played again by engine "
            f"{ENGINE_VERSION}: the instances are the same, but the votes differ",
            stacklevel=3,
        )
    facets = panels_of(learners, ["policy", *varying_axes(learners)])
    figure, panels = panel_grid(len(facets), 3.6, 3.8)
    for panel, (title, (series, *_)) in zip(panels, facets.items(), strict=True):
        job = Job(experiment_from(series.settings), policy_from_record(series.policy))
        true, estimated = final_reliabilities(job, min(replicates, series.wanted))
        panel.plot([0, 1], [0, 1], color="grey", linewidth=1)
        panel.scatter(
            true, estimated, s=9, alpha=0.5, color=line_style(0)["color"], rasterized=True
        )
        panel.set(xlabel="true reliability", ylabel="final estimate", aspect="equal")
        panel.set_title(title.removeprefix("policy = ").replace(", ", "\n"), fontsize="medium")
    return figure


def plot_bound_over_regret(label: str, bound: Floats, curves: Sequence[MeanCurve]) -> Figure:
    figure, panels = new_figure(1, 1, 6.5, 4.2)
    panel = panels[0, 0]
    lines = [
        draw_band(panel, rounds, mean / rounds, error / rounds, index)
        for index, (rounds, mean, error) in enumerate(curves)
    ]
    lines += panel.plot(curves[0].rounds, bound, color="black")
    lines.append(panel.axhline(1, color="grey", linestyle=":"))
    panel.set(xscale="log", yscale="log", xlabel="round", ylabel="regret per round")
    panel.set_title(f"{for_plot(label)} and its bound", fontsize="medium")
    add_legend(figure, lines, ["average regret", "weak regret", "the bound", "the most possible"])
    return figure


def plot_paper(group: Sequence[Series], title: str) -> Figure:
    """Through the centre of the grid of score_variance and a."""
    figure, panels = new_figure(2, 3, 3.9, 3.3)
    labels = labels_of(group)
    by_variance, by_crowd = grouped(group, ["score_variance"]), grouped(group, ["a"])
    for (time, bias, spread), metric in zip(panels, REGRETS, strict=True):
        for series in grouped(group, ["score_variance", "a"])[2, 2]:
            draw_band(time, *mean_curve(series, metric), labels.index(series.keys["policy"]))
        draw_against(bias, by_variance[2,], "a", metric, labels)
        draw_against(spread, by_crowd[2,], "score_variance", metric, labels)
        time.set(xlabel="round (σ² = 2, a = 2)", ylabel=metric_name(metric), ylim=(0, None))
        bias.set(xlabel="a of Beta(a, 1): less bias →  (σ² = 2)")
        spread.set(xlabel="σ² of the scores: arms further apart →  (a = 2)")
    add_policy_legend(figure, labels)
    figure.suptitle(f"Mean regret with 95% bands: {title}", fontsize="medium")
    return figure
