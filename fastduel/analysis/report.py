"""The report on a run or a sweep, and its tables and figures as files."""

import contextlib
import json
import shlex
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastduel.analysis.dataset import Dataset
from fastduel.analysis.facets import varying_axes
from fastduel.analysis.plots import plot_curves, plot_distribution
from fastduel.analysis.series import REGRETS
from fastduel.analysis.statistics import grouped
from fastduel.analysis.sweep_plots import plot_against, plot_heatmap
from fastduel.support import page
from fastduel.support.checks import InputError
from fastduel.support.files import write_text
from fastduel.support.style import save_figure
from fastduel.versions import ENGINE_VERSION

TABLE_SUFFIXES = {"markdown": "md", "csv": "csv", "latex": "tex"}
_MOST_ROWS = 2000


def figures(data: Dataset) -> Iterator[tuple[str, Any]]:
    """Each plot that suits these results, with its title."""
    if not data.series:
        return
    axes = varying_axes(data.series)
    plots: dict[str, Callable[[], Any]] = {}
    for axis in axes:
        others = [other for other in axes if other != axis and len(data.axes()[other]) <= 6]
        for kind, metric in zip(("Average", "Weak"), REGRETS, strict=True):
            plots[f"{kind} regret against {axis}"] = partial(
                plot_against, data.series, axis, metric, next(iter(others), None)
            )
    if len(axes) > 1:
        plots[f"Average regret over {axes[0]} and {axes[1]}"] = partial(
            plot_heatmap, data.series, axes[0], axes[1], REGRETS[0]
        )
    plots["Regret over time"] = partial(plot_curves, data.series, False)
    plots["Distribution of final regret"] = partial(plot_distribution, data.series, REGRETS[0])
    for title, plot in plots.items():
        with contextlib.suppress(InputError):  # too many panels or lines to read
            yield title, plot()


def _policies(data: Dataset) -> pa.Table:
    rows = []
    for (label,), (series, *_) in grouped(data.every, ["policy"]).items():
        policy = series.policy
        options = (
            f"{name}={value}"
            for name, value in policy["options"].items()
            if name not in data.axes()
        )
        source = f"; source hash {policy['source_hash']}" if "source_hash" in policy else ""
        about = {name: policy[name] for name in ("name", "estimator")}
        rows.append({"label": label, **about, "options": ", ".join(options) + source})
    return pa.Table.from_pylist(rows)


def _how_to_repeat(data: Dataset) -> Iterator[str]:
    settings = data.settings
    if data.is_sweep:
        plugin = " --plugin FILE" * (
            "source_hash" in json.dumps([settings["series"], settings["problems"]])
        )
        for spec in settings["specs"]:
            count = spec["replicates"]
            if spec["name"]:
                name = shlex.quote(spec["name"])
                yield page.code(
                    f"fastduel sweep {name} --replicates {count}{plugin} --out NEW_FOLDER"
                )
                yield page.paragraph(f"where {spec['name']} is:")
                yield page.code(spec["text"])
            else:
                lines = [
                    "import json, fastduel as fd",
                    f"spec = json.loads(r'''{spec['text']}''')",
                    f"fd.sweep(spec, 'NEW_FOLDER', replicates={count})",
                ]
                yield page.code("\n".join(lines))
    elif "command" in settings:
        yield page.code(settings["command"])
    else:
        policies = "".join(
            f"\n    fd.Policy({p['text']!r}, label={p['label']!r})," for p in settings["policies"]
        )
        same = ", ".join(
            f"{name}={settings[name]!r}" for name in ("horizon", "replicates", "seed", "gap")
        )
        same += f", metrics={list(more)!r}" if (more := settings.get("more_metrics")) else ""
        lines = [
            "import fastduel as fd",
            f"saved = fd.load({str(data.folder or 'SAVED_FOLDER')!r})",
            f"policies = [{policies}\n]",
            "checkpoints = saved.settings['checkpoints']",
            f"again = fd.simulate(saved.problem, policies, {same}, checkpoints=checkpoints)",
        ]
        yield page.code("\n".join(lines))


def _blocks(data: Dataset) -> Iterator[str]:
    settings = data.settings
    yield from map(page.paragraph, data.heading())
    if len(data.series) > _MOST_ROWS:
        yield page.paragraph(
            f"The table shows the first {_MOST_ROWS:,} of {len(data.series):,} rows."
        )
    yield page.table(data.display(_MOST_ROWS))
    if len(data.missing()):
        yield page.heading("Missing runs")
        yield page.table(data.missing()[:_MOST_ROWS])
    for title, figure in figures(data):
        yield page.heading(title)
        yield page.image(figure, title)
    yield page.heading("Settings")
    for axis, values in data.axes().items():
        yield page.paragraph(f"{axis}: {'; '.join(map(str, values))}")
    yield page.table(_policies(data))
    yield page.paragraph(
        f"Made by fastduel {settings['fastduel_version']}, engine version "
        f"{data.engines()}, for the CPU target {settings['cpu_target']}."
    )
    yield page.heading("To repeat it")
    if data.engines() != str(ENGINE_VERSION):
        yield page.paragraph(
            f"This release has engine {ENGINE_VERSION}, which gives the same instances and other "
            "random votes."
        )
    yield from _how_to_repeat(data)


def write_report(data: Dataset, path: Path) -> None:
    page.write_page(path, f"fastduel {'sweep' if data.is_sweep else 'run'}", _blocks(data))


def export(data: Dataset, folder: Path, format: str) -> Iterator[Path]:
    """The summary in a table format, or every figure in an image format."""
    if format in TABLE_SUFFIXES:
        path = folder / f"summary.{TABLE_SUFFIXES[format]}"
        write_text(path, f"{data.formatted(format)}\n")
        yield path
        return
    for title, figure in figures(data):
        path = folder / f"{title.lower().replace(' ', '-')}.{format}"
        save_figure(figure, path)
        yield path
