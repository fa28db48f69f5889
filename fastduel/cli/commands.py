"""The table of commands, and the shorter ones among them."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import fastduel.api as api
import fastduel.paper as paper
from fastduel.analysis.dataset import Dataset
from fastduel.analysis.results import dataset_of
from fastduel.cli import fitting, listing, running
from fastduel.cli.arguments import given
from fastduel.display.tables import format_table
from fastduel.engine.compiling import compile_policies
from fastduel.engine.settings import JOBS
from fastduel.engine.workers import worker_count
from fastduel.policies.catalogue import BUILT_IN
from fastduel.policies.policy import as_policies
from fastduel.support.checks import InputError
from fastduel.support.files import as_path, check_writable, write_text

_TABLE_SUFFIXES = {"markdown": "md", "csv": "csv", "latex": "tex"}


def _export(data: Dataset, folder: Path, format: str) -> Iterator[Path]:
    """Write the summary in a table format, or every figure in an image format. Yield the paths."""
    from fastduel.analysis.plots.overview import figures
    from fastduel.display.canvas import save_figure

    if format in _TABLE_SUFFIXES:
        path = folder / f"summary.{_TABLE_SUFFIXES[format]}"
        write_text(path, f"{data.formatted(format)}\n")
        yield path
        return
    for title, figure in figures(data):
        path = folder / f"{title.partition(' at ')[0].lower().replace(' ', '-')}.{format}"
        if not isinstance(figure, InputError):
            save_figure(figure, path)
            yield path


def _destination(arguments: Namespace, name: str, suffixes: tuple[str, ...], kind: str) -> Path:
    """Return the file that --out names, or else the one of this name beside the results."""
    source = as_path(arguments.folder)
    path = as_path(arguments.out or (source if source.is_dir() else source.parent) / name)
    if path.suffix not in suffixes:
        raise InputError(f"--out {path} must name {kind} file")
    check_writable(path.parent)
    return path


def report(arguments: Namespace) -> None:
    results = api.load(arguments.folder)
    path = _destination(arguments, "report.html", (".html", ".htm"), "an .html")
    results.report(path)
    print(path)
    for format in arguments.export:
        print(*_export(dataset_of(results), path.parent, format), sep="\n")


def plot(arguments: Namespace) -> None:
    from fastduel.display.canvas import save_figure

    results = api.load(arguments.folder)
    path = _destination(arguments, "plot.png", (".png", ".svg", ".pdf"), "a .png, .svg or .pdf")
    keywords = given(arguments, "metric", "band", "overlay", "log", "style")
    over_time = given(arguments, "x", "per_round", "lower_bound")
    if arguments.against is None:
        figure = results.plot(**keywords, **over_time)
    elif any(over_time.values()):
        raise InputError("--against shows final values; drop --x, --per-round and --lower-bound")
    else:
        figure = results.plot_against(arguments.against, **keywords)
    save_figure(figure, path)
    print(path)


def reproduce(arguments: Namespace) -> None:
    from fastduel.display.canvas import save_figure

    folder = as_path(arguments.out)
    found = paper.reproduce(arguments.replicates, folder, **given(arguments, "seed", "n_jobs"))
    print(found if arguments.format == "text" else format_table(found.table(), arguments.format))
    for name, figure in found.plots().items():
        save_figure(figure, folder / f"{name}.png")
        print(f"Saved {folder / name}.png", file=sys.stderr)


def compile(arguments: Namespace) -> None:
    chosen = as_policies(dict.fromkeys(arguments.names) or BUILT_IN)
    n_jobs = JOBS.default if arguments.n_jobs is None else arguments.n_jobs
    compile_policies(chosen, worker_count(n_jobs))
    print(f"Compiled: {', '.join(policy.label for policy in chosen)}")


COMMANDS = {
    "run": running.run,
    "sweep": running.sweep,
    "report": report,
    "plot": plot,
    "fit": fitting.fit,
    "compile": compile,
    "policies": listing.policies,
    "reproduce": reproduce,
}
