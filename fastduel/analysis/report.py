"""The report on a run or a sweep, and its tables and figures as files."""

import json
import shlex
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastduel.analysis.comparisons import standings
from fastduel.analysis.dataset import Dataset
from fastduel.analysis.plots.against_axes import plot_against, plot_heatmap
from fastduel.analysis.plots.lines import MOST_PANELS
from fastduel.analysis.plots.over_time import plot_curves, plot_distribution
from fastduel.analysis.plots.stopping import plot_stopping
from fastduel.analysis.selection import option_of, options_among, varying_axes
from fastduel.analysis.series import REGRETS, Series, samples_of
from fastduel.analysis.statistics import grouped
from fastduel.display import page
from fastduel.display.canvas import drawing, save_figure
from fastduel.display.naming import Naming
from fastduel.display.tables import display_table, with_error
from fastduel.display.text import text_of
from fastduel.storage.manifest import typed_axis
from fastduel.support.checks import InputError
from fastduel.support.files import write_text
from fastduel.versions import ENGINE_VERSION

TABLE_SUFFIXES = {"markdown": "md", "csv": "csv", "latex": "tex"}
_MOST_ROWS = 2000
_AVERAGE = REGRETS[0]


def _options_and_points(group: list[Series]) -> tuple[list[str], list[str]]:
    axes = varying_axes(group)
    options = options_among(group, axes)
    return options, [axis for axis in axes if axis not in options]


def _some_points(group: list[Series]) -> tuple[list[Series], str]:
    """As many as a figure has panels for, evenly spread, and words to say so."""
    points = list(grouped(group, _options_and_points(group)[1]).values())
    if len(points) <= MOST_PANELS:
        return group, ""
    kept = (points[n * (len(points) - 1) // (MOST_PANELS - 1)] for n in range(MOST_PANELS))
    return [one for own in kept for one in own], f" at {MOST_PANELS} of {len(points):,} points"


def _plots(data: Dataset) -> Iterator[tuple[str, Callable[..., Any]]]:
    """Each plot that suits these results, as a function of a canvas."""
    axes, (options, points) = varying_axes(data.series), _options_and_points(data.series)
    some, cut = _some_points(data.series)
    on: dict[str, Any] = {"group": some, "family": data.family, "overlay": options}
    metrics = REGRETS[:1] if points else REGRETS
    yield f"Regret over time{cut}", partial(plot_curves, metrics=metrics, **on)
    for axis in axes:
        facet = [other for other in points if other != axis and len(data.axes()[other]) <= 6][:1]
        against = partial(
            plot_against, group=data.series, family=data.family, axis=axis, facet=facet
        )
        for kind, metric in zip(("Average", "Weak"), REGRETS, strict=True):
            yield f"{kind} regret against {axis}", partial(against, metric=metric)
    if len(axes) > 1:
        heatmap = partial(plot_heatmap, group=data.series, x=axes[0], y=axes[1], metric=_AVERAGE)
        yield f"Average regret over {axes[0]} and {axes[1]}", heatmap
    yield f"Distribution of final regret{cut}", partial(plot_distribution, metric=_AVERAGE, **on)
    if "stopped" in data.metrics:
        stops = samples_of(some, "stopped")
        on["group"] = [series for series in some if stops[series].values.max() >= 0]
        if on["group"]:
            times = partial(plot_distribution, metric="votes_to_stop", **on)
            yield f"Stopping times{cut}", times
            errors = partial(plot_stopping, group=on["group"], family=data.family)
            yield f"Stopping times against errors{cut}", errors


def figures(data: Dataset) -> Iterator[tuple[str, Any]]:
    """With their titles. One that would be too crowded to read gives way to the reason."""
    for title, plot in _plots(data) if data.series else ():
        try:
            with drawing({"log": "x"} if title.startswith("Stopping") else {}) as canvas:
                figure = plot(canvas)
        except InputError as error:
            figure = error
        yield title, figure


def _comparisons(data: Dataset) -> Iterator[str]:
    options, points = _options_and_points(data.series)
    blocks = list(grouped(data.series, points).values())
    shown = blocks[: max(1, _MOST_ROWS // max(map(len, blocks)))]
    samples, rows = samples_of([series for own in shown for series in own], _AVERAGE), []
    for own in shown:
        found = standings([samples[series] for series in own], _AVERAGE, 1, 0.95)
        best = next(series for series, one in zip(own, found, strict=True) if not one.test)
        name = ", ".join(Naming().place({key: best.keys[key] for key in ["policy", *options]}))
        rows += [
            {**s.keys, "best": name, **f.test} for s, f in zip(own, found, strict=True) if f.test
        ]
    rows = [row for row in rows if row["p_value"] is not None]
    if not rows:
        return
    yield page.heading("Paired comparisons")
    yield page.paragraph(
        "Each policy's average regret less that of the best one at the same point, over the same "
        "replicates. The tests are paired t-tests, with Holm's correction within each point."
        + f" The first {len(shown):,} of {len(blocks):,} points follow."
        * (shown != blocks)
    )
    names = {
        key: ["" if row[key] is None else text_of(row[key]) for row in rows]
        for key in [*points, "policy", *options, "best"]
    }
    numbers = {
        "difference": [with_error(row["difference"], row["se"]) for row in rows],
        "95% interval": [
            " to ".join(with_error(row[end], None) for end in ("low", "high")) for row in rows
        ],
        "corrected p": [
            f"{row['p_adjusted']:.3f}" if row["p_adjusted"] >= 0.001 else "< 0.001" for row in rows
        ],
    }
    yield page.table(display_table(names, numbers))


def _policies(data: Dataset) -> pa.Table:
    rows = []
    for (label,), (series, *_) in grouped(data.every, ["policy"]).items():
        policy = series.policy
        options = (
            f"{name}={value}"
            for name, value in policy["options"].items()
            if name not in (*data.axes(), *data.tuned)
        )
        source = f"; source hash {policy['source_hash']}" if "source_hash" in policy else ""
        about = {name: policy[name] for name in ("name", "estimator")}
        rows.append({"label": label, **about, "options": ", ".join(options) + source})
    return pa.Table.from_pylist(rows)


def _how_to_repeat(data: Dataset) -> Iterator[str]:
    settings = data.settings
    if data.parts:
        yield page.paragraph("Repeat each part, and pass them all to fd.join.")
        for part in data.parts:
            yield from _how_to_repeat(part)
    elif data.is_sweep:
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
    yield from _comparisons(data) if data.series else ()
    for title, figure in figures(data):
        yield page.heading(title)
        is_left_out = isinstance(figure, InputError)
        yield page.paragraph(f"Left out: {figure}.") if is_left_out else page.image(figure, title)
    yield page.heading("Settings")
    for axis, values in data.axes().items():
        yield page.paragraph(f"{axis}: {'; '.join(map(str, values))}")
    yield page.table(_policies(data))
    if data.tuned:
        yield page.paragraph("Tuning chose:")
        rows = [
            {**series.keys, **{name: option_of(series, name) for name in data.tuned}}
            for series in data.series[:_MOST_ROWS]
        ]
        yield page.table(pa.table({key: typed_axis([row[key] for row in rows]) for key in rows[0]}))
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
    if any("source_hash" in series.policy for series in data.every):
        yield page.paragraph("In Python, first import or run the code of your own policies.")
    yield from _how_to_repeat(data)
    if data.tuned:
        yield page.paragraph(f"Then call tuned({list(data.tuned)!r}) on the results.")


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
        path = folder / f"{title.partition(' at ')[0].lower().replace(' ', '-')}.{format}"
        if not isinstance(figure, InputError):
            save_figure(figure, path)
            yield path
