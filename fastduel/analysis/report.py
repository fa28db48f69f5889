"""The HTML report on a run or a sweep."""

import json
import shlex
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from fastduel.analysis.comparisons import standings
from fastduel.analysis.dataset import Dataset
from fastduel.analysis.engines import engines_in_words, replay_note
from fastduel.analysis.plots.overview import figures
from fastduel.analysis.selection import option_of, options_and_points
from fastduel.analysis.series import samples_of
from fastduel.analysis.statistics import AVERAGE, grouped
from fastduel.display import page
from fastduel.display.naming import Naming
from fastduel.display.tables import display_table, with_error
from fastduel.display.text import text_of
from fastduel.storage.manifest import typed_axis
from fastduel.support.checks import InputError

_MOST_ROWS = 2000


def _comparisons(data: Dataset) -> Iterator[str]:
    options, points = options_and_points(data.series)
    blocks = list(grouped(data.series, points).values())
    shown = blocks[: max(1, _MOST_ROWS // max(map(len, blocks)))]
    samples, rows = samples_of([series for own in shown for series in own], AVERAGE), []
    for own in shown:
        found = standings([samples[series] for series in own], AVERAGE, sign=1, level=0.95)
        # The best is the one that is not tested against another.
        best = next(series for series, one in zip(own, found, strict=True) if not one.test)
        name = ", ".join(Naming().place({key: best.keys[key] for key in ["policy", *options]}))
        for series, one in zip(own, found, strict=True):
            if one.test.get("p_value") is not None:
                rows.append({**series.keys, "best": name, **one.test})
    if not rows:
        return
    yield page.heading("Paired comparisons")
    cut = f" The first {len(shown):,} of {len(blocks):,} points follow." if shown != blocks else ""
    yield page.paragraph(
        "Each policy's average regret less that of the best one at the same point, over the same "
        f"replicates. The tests are paired t-tests, with Holm's correction within each point.{cut}"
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
    for (label,), (series, *_) in grouped(data.planned, ["policy"]).items():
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
        has_user_code = "source_hash" in json.dumps([settings["series"], settings["problems"]])
        plugin = " --plugin FILE" if has_user_code else ""
        for spec in settings["specs"]:
            count = spec["replicates"]
            if spec["name"]:
                command = f"fastduel sweep {shlex.quote(spec['name'])} --replicates {count}"
                yield page.code(f"{command}{plugin} --out NEW_FOLDER")
                yield page.paragraph(f"where {spec['name']} is:")
                yield page.code(spec["text"])
            else:
                yield page.code(
                    "import json, fastduel as fd\n"
                    f"spec = json.loads(r'''{spec['text']}''')\n"
                    f"fd.sweep(spec, 'NEW_FOLDER', replicates={count})"
                )
    elif "command" in settings:
        yield page.code(settings["command"])
    else:
        policies = "".join(
            f"\n    fd.Policy({p['text']!r}, label={p['label']!r})," for p in settings["policies"]
        )
        same = ", ".join(f"{n}={settings[n]!r}" for n in ("horizon", "replicates", "seed", "gap"))
        if more := settings.get("more_metrics"):
            same += f", metrics={list(more)!r}"
        yield page.code(
            "import fastduel as fd\n"
            f"saved = fd.load({str(data.folder or 'SAVED_FOLDER')!r})\n"
            f"policies = [{policies}\n]\n"
            "checkpoints = saved.settings['checkpoints']\n"
            f"again = fd.simulate(saved.problem, policies, {same}, checkpoints=checkpoints)"
        )


def _blocks(data: Dataset) -> Iterator[str]:
    settings = data.settings
    yield from map(page.paragraph, data.heading())
    if (count := len(data.series)) > _MOST_ROWS:
        yield page.paragraph(f"The table shows the first {_MOST_ROWS:,} of {count:,} rows.")
    yield page.table(data.display(_MOST_ROWS))
    if len(data.missing()):
        yield page.heading("Missing runs")
        yield page.table(data.missing()[:_MOST_ROWS])
    if data.series:
        yield from _comparisons(data)
    for title, figure in figures(data):
        yield page.heading(title)
        if isinstance(figure, InputError):
            yield page.paragraph(f"Left out: {figure}.")
        else:
            yield page.image(figure, title)
    yield page.heading("Settings")
    for axis, values in data.axes().items():
        yield page.paragraph(f"{axis}: {'; '.join(map(str, values))}")
    yield page.table(_policies(data))
    if data.tuned:
        yield page.paragraph("Tuning chose:")
        rows = [
            series.keys
            | {name: option_of(series, name) for name in data.tuned}
            | dict.fromkeys(series.moot)
            for series in data.series[:_MOST_ROWS]
        ]
        yield page.table(pa.table({key: typed_axis([row[key] for row in rows]) for key in rows[0]}))
    engines = engines_in_words(data.series) or settings["engine_version"]
    yield page.paragraph(
        f"Made by fastduel {settings['fastduel_version']}, engine version "
        f"{engines}, for the CPU target {settings['cpu_target']}."
    )
    yield page.heading("To repeat it")
    if note := replay_note(data.series):
        yield page.paragraph(note)
    if any("source_hash" in series.policy for series in data.planned):
        yield page.paragraph("In Python, first import or run the code of your own policies.")
    yield from _how_to_repeat(data)
    for call in data.tuned_by:
        yield page.paragraph(f"Then call {call} on the results.")


def write_report(data: Dataset, path: Path) -> None:
    page.write_page(path, f"fastduel {'sweep' if data.is_sweep else 'run'}", _blocks(data))
