"""The command line's options and help."""

import argparse
import difflib
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from fastduel.engine.settings import JOBS, RUN_SETTINGS, SEED
from fastduel.fitting.settings import FIT_SETTINGS
from fastduel.policies.tolerances import DELTA, EPSILON
from fastduel.problems.settings import SETTINGS
from fastduel.support.option_text import read_value
from fastduel.support.settings import Setting
from fastduel.versions import ENGINE_VERSION, __version__

DEFAULT_POLICIES = ("ucb", "bs-k", "bs-un", "bs-k-pooled", "bs-un-pooled", "bs-ts")
DEFAULT_WITH_FEATURES = ("maxinp", "maxpair-ucb", "colstim", "rcdb", "bs-lin-k", "bs-lin")
COLUMN_OPTIONS = {
    "first": "the first arm; repeat if several columns name it",
    "second": "the second arm",
    "winner": "the winner's side or name; repeat if a row has several votes, or two scores",
    "loser": "the loser's name",
    "evaluator": "who voted",
    "count": "how many votes a row stands for; repeat for each side's wins, and ties",
    "swapped": "whether the arms were shown in the other order",
    "unique": "a vote's id, of whose rows the last is kept; repeat for more, such as the evaluator",
}
_REPEATABLE = ("first", "second", "winner", "count", "unique")
LABEL_OPTIONS = {
    "first_wins": "the first arm won",
    "second_wins": "the second arm won",
    "tie": "a tie",
    "skip": "no vote, so the row is left out",
}
LOG_OPTIONS = (*COLUMN_OPTIONS, *LABEL_OPTIONS, "where", "exact_names", "anonymous", "header")


def given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name, None)) is not None}


class _Once(argparse.Action):
    """Stores a value, or a flag's constant, and refuses to replace it with another."""

    def __call__(self, parser: Any, namespace: Any, values: Any, flag: str | None = None) -> None:
        value = self.const if self.nargs == 0 else values
        earlier_flag, earlier = vars(namespace).setdefault("seen", {}).get(self.dest, (flag, value))
        if earlier != value and earlier_flag == flag:
            parser.error(f"{flag} takes one value, but is given {earlier!r} and {value!r}")
        if earlier != value:
            parser.error(f"{earlier_flag} and {flag} disagree; give one of them")
        namespace.seen[self.dest] = flag, value
        setattr(namespace, self.dest, value)


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today could clash with a later option.
        super().__init__(allow_abbrev=False, **settings)
        self.register("action", None, _Once)
        self.register("action", "store", _Once)
        self.register("action", "store_const", partial(_Once, nargs=0))

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        parsed, unknown = super().parse_known_args(args, namespace)
        if unknown:
            near = difflib.get_close_matches(unknown[0].split("=")[0], self._option_string_actions)
            hint = f". Did you mean {near[0]}?" if near else ""
            self.error(f"unknown argument {unknown[0]!r}{hint}")
        return parsed, unknown

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fastduel: error: {message}\nSee '{self.prog} --help'.\n")


def _number(text: str) -> int | float:
    """Read 10000, 10_000 or 1e4. The setting itself checks the range."""
    if isinstance(value := read_value(text), str | bool):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number")
    return value


def _condition(text: str) -> list[str]:
    if "=" not in text:
        raise argparse.ArgumentTypeError(f"{text!r} is not COLUMN=VALUE; for a blank, end it at =")
    return text.split("=", 1)


def _add_format(parser: Parser, about: str = "of the table (default: text)") -> None:
    formats = ("text", "json", "csv", "markdown", "latex")
    parser.add_argument("--format", choices=formats, default="text", help=about)


def flag_of(name: str, value: Any = None) -> str:
    """Return the flag that gave this argument its value."""
    if name in LOG_OPTIONS and value is False:
        return f"--no-{name}"
    setting = {**SETTINGS, JOBS.name: JOBS}.get(name)
    return setting.flags[0] if setting and setting.flags else f"--{name.replace('_', '-')}"


def _how_to_parse(setting: Setting) -> dict[str, Any]:
    if setting.takes is bool:
        about = f"turn off: {setting.help}" if setting.default else setting.help
        return {"action": "store_const", "const": not setting.default, "help": about}
    by_kind: dict[type, dict[str, Any]] = {
        str: {},
        tuple: {"action": "append"},
        list: {"nargs": "+", "action": "extend"},
    }
    how = by_kind.get(setting.takes, {"type": _number})
    return {"metavar": setting.metavar, "help": setting.describe(), **how}


def _add_settings(parser: Any, *settings: Setting) -> None:
    for setting in settings:
        flags = setting.flags or [flag_of(setting.name)]
        parser.add_argument(*flags, dest=setting.name, **_how_to_parse(setting))
        if setting.can_be_off:
            off = {"action": "store_const", "const": False, "help": f"turn off {flags[0]}"}
            parser.add_argument(f"--no-{setting.name}", dest=setting.name, **off)


def _add_plugin(parser: Parser) -> None:
    about = "run this Python file, to register your own policies, voters, problems and metrics"
    parser.add_argument("--plugin", action="append", default=[], metavar="FILE", help=about)


def _add_policies(parser: Parser) -> None:
    _add_plugin(parser)
    _add_format(parser)


def _add_compile(parser: Parser) -> None:
    parser.add_argument("names", nargs="*", metavar="POLICY", help="by default, all built-in ones")
    _add_settings(parser, JOBS)


def _add_sweep(parser: Parser) -> None:
    add = parser.add_argument
    presets = sorted(path.stem for path in Path(__file__).parent.parent.rglob("presets/*.toml"))
    add("spec", metavar="SPEC", help=f"a TOML file, or a preset: {', '.join(presets)}")
    add("--out", metavar="DIR", help="the sweep's folder; the same command resumes it")
    add("--replicates", type=_number, metavar="R", help="in place of the spec's")
    add("--dry-run", action="store_true", help="list the points; estimate time, memory and disk")
    about = "compute this policy again; its old results stand until the new are whole"
    add("--redo", action="append", metavar="LABEL", help=about)
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    _add_settings(parser, JOBS)
    _add_plugin(parser)
    _add_format(parser, "text says what the folder holds; the others print its summary")


def _add_report(parser: Parser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="a saved run or a sweep")
    add("--out", metavar="FILE", help="default: DIR/report.html")
    add(
        "--export",
        nargs="+",
        action="extend",
        default=[],
        choices=("markdown", "csv", "latex", "png", "svg", "pdf"),
        help="also write the table or the figures in these formats, beside the report",
    )


def _band(text: str) -> Any:
    values = tuple(map(read_value, text.split(",")))
    return values if len(values) > 1 else values[0]


def _add_plot(parser: Parser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="a saved run or a sweep")
    add("--metric", metavar="COLUMN", help="what goes up (default: both regrets)")
    add("--x", metavar="COLUMN", help="what goes across, such as cumulative_cost (default: round)")
    add("--against", metavar="AXIS", help="draw final values against this axis of a sweep")
    about = (
        "confidence (the default) or sd, around the mean; quartiles, or quantiles such as "
        "0.05,0.95, around the median"
    )
    add("--band", type=_band, metavar="KIND", help=about)
    add("--per-round", action="store_true", help="divide the metric by the round")
    add("--lower-bound", action="store_true", help="add the lower bound on regret")
    about = "draw this axis of a sweep as lines, and not as panels"
    add("--overlay", action="append", metavar="AXIS", help=about)
    add("--log", choices=("x", "y", "xy"), help="the scales that are logarithmic")
    add("--style", choices=("paper",), help="size it for print")
    add("--out", metavar="FILE", help="a .png, .svg or .pdf file (default: DIR/plot.png)")


def _add_reproduce(parser: Parser) -> None:
    add = parser.add_argument
    add("--replicates", type=_number, default=100, metavar="R", help="runs (default: 100)")
    about = "for the sweeps and plots (default: %(default)s)"
    add("--out", default="runs/paper", metavar="DIR", help=about)
    _add_settings(parser, SEED, JOBS)
    _add_format(parser)


def _add_log(parser: Parser) -> None:
    add = parser.add_argument_group("vote log (the usual shapes need none of these)").add_argument
    for name, holds in COLUMN_OPTIONS.items():
        action = "append" if name in _REPEATABLE else "store"
        add(f"--{name}", action=action, metavar="COLUMN", help=f"the column of {holds}")
    for name, means in LABEL_OPTIONS.items():
        add(f"--{name.replace('_', '-')}", action="append", metavar="LABEL", help=f"means {means}")
    add("--no-evaluator", dest="evaluator", action="store_const", const=False, help="pool everyone")
    add("--no-unique", action="store_true", help="count every row, even a copy of another")
    add("--no-count", action="store_true", help="each row is one vote")
    about = "keep only such rows; repeat for more columns, or for more values of one"
    add("--where", action="append", type=_condition, metavar="COLUMN=VALUE", help=about)
    about = "keep apart arms whose names differ only in case or spacing"
    add("--exact-names", action="store_const", const=True, help=about)
    add("--anonymous", metavar="NAME", help="the evaluator of the rows that name none")
    add("--header", action="store_const", const=True, help="the first line names the columns")
    add("--no-header", dest="header", action="store_const", const=False, help="they are 0, 1, ...")
    add("--encoding", metavar="NAME", help="of the file, such as cp1251")


def _add_fit(parser: Parser) -> None:
    add = parser.add_argument
    about = "CSV, TSV, JSON, JSON Lines or Parquet; NAME=FILE names a file's one evaluator"
    add("votes", nargs="+", metavar="VOTES", help=about)
    _add_settings(parser, *FIT_SETTINGS.values())
    planning = parser.add_argument_group("what to buy next")
    about = "say whether the winner is decided, or which votes to buy"
    planning.add_argument("--plan", action="store_true", help=about)
    _add_settings(planning, EPSILON, DELTA)
    add("--out", metavar="DIR", help="save the tables, plots and report.html here")
    add("--overwrite", action="store_true", help="replace what --out holds")
    _add_format(parser)
    about = "for csv, markdown and latex (default: arms, or with --plan its pairs)"
    add("--table", choices=("arms", "evaluators", "pairs"), help=about)
    _add_log(parser)


def _add_run(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "--policy",
        action="append",
        metavar="P",
        help=f"name or name:key=value,...; repeat for more (default: {' '.join(DEFAULT_POLICIES)}; "
        f"with features: {' '.join(DEFAULT_WITH_FEATURES)})",
    )
    _add_plugin(parser)
    of_problem = SETTINGS | {"votes": replace(SETTINGS["votes"], takes=list)}
    _add_settings(parser.add_argument_group("problem"), *of_problem.values())
    _add_log(parser)
    add("--trusted", action="append", metavar="WHO", help="an evaluator known to beat chance")
    _add_settings(parser, *RUN_SETTINGS.values(), JOBS)
    add("--out", metavar="DIR", help="save curves.parquet and regret.png here")
    add("--overwrite", action="store_true", help="replace the results that --out holds")
    _add_format(parser)


def build_parser() -> argparse.ArgumentParser:
    parser = Parser(prog="fastduel", description="Dueling bandits with biased evaluators.")
    version = f"fastduel {__version__} (engine {ENGINE_VERSION})"
    parser.add_argument("--version", action="version", version=version)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, about, add_options in (
        ("run", "compare policies on one problem", _add_run),
        ("sweep", "run a grid of problems, saving as it goes", _add_sweep),
        ("report", "write an HTML report on a run or a sweep", _add_report),
        ("plot", "draw a metric of a run or a sweep against time, or against another", _add_plot),
        ("fit", "rank the arms and judge the evaluators of a vote log", _add_fit),
        ("compile", "compile policies now, for a new machine or a cluster's image", _add_compile),
        ("policies", "list the policies and their options", _add_policies),
        ("reproduce", "run the paper's experiments, beside its published figures", _add_reproduce),
    ):
        add_options(commands.add_parser(name, help=about, description=about))
    return parser
