"""Estimated reliabilities against the true ones."""

import warnings

import numpy as np
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from fastduel.analysis.engines import replay_note
from fastduel.analysis.plots.lines import Lines, panels_of
from fastduel.analysis.selection import varying_axes
from fastduel.analysis.series import Series, sample_of
from fastduel.analysis.statistics import Group
from fastduel.display.canvas import Canvas
from fastduel.display.scales import set_scales
from fastduel.engine.experiment import Job, experiment_from
from fastduel.engine.watching import final_reliabilities
from fastduel.policies.catalogue import ESTIMATORS
from fastduel.storage.policy_records import policy_from_record
from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError


def _learns(estimator: str) -> bool:
    return estimator not in ESTIMATORS or ESTIMATORS[estimator]().learns


def _points(series: Series, most: int, metric: str | None) -> Floats:
    """Return three rows: each evaluator's true η, its last η̂, and its run's final metric."""
    job = Job(experiment_from(series.settings), policy_from_record(series.policy))
    replicates = range(series.skipped, min(series.skipped + most, series.wanted))
    finals = dict(zip(*sample_of([series], metric), strict=True)) if metric else {}
    runs = zip(replicates, final_reliabilities(job, replicates), strict=True)
    return np.hstack([[*run, np.full(run.shape[1], finals.get(r, np.nan))] for r, run in runs])


def plot_reliability(
    canvas: Canvas, group: Group, family: Group, replicates: int, metric: str | None
) -> Figure:
    learners = [s for s in group if _learns(s.policy["estimator"])]
    if not learners:
        raise InputError("none of these policies estimates reliabilities; add one such as bs-un")
    if note := replay_note(learners):
        warnings.warn(
            f"{note} This plot plays the runs again, so it does not show the stored ones; run "
            "them again first.",
            stacklevel=3,
        )
    parts = panels_of(learners, ["policy", *varying_axes(learners)])
    panels, lines = canvas.panels(len(parts), 3.6, 3.8), Lines(canvas, learners, family)
    found = [_points(own[0], replicates, metric) for _, own in parts]
    shared = Normalize()
    shared.autoscale(np.ma.masked_invalid(np.hstack(found)[2]))
    for panel, (_, own), (true, estimated, final) in zip(panels, parts, found, strict=True):
        ((look, _),) = lines.of(own)
        colour = {"c": final, "norm": shared} if metric else {"color": look["color"]}
        diagonal = np.linspace(min(0.1, true.min()), 1)
        panel.plot(diagonal, diagonal, color="grey", linewidth=1)
        dots = panel.scatter(true, estimated, s=9, alpha=0.6, lw=0, rasterized=True, **colour)
        panel.set(xlabel="true reliability", ylabel="final estimate")
        panel.set_box_aspect(1)
        set_scales(panel, canvas.log or "")
    canvas.titles(panels, [place for place, _ in parts])
    if metric:
        label = canvas.text(f"the run's {canvas.naming.metric(metric)}")
        canvas.figure.colorbar(dots, ax=panels, label=label, aspect=30)
    return canvas.figure
