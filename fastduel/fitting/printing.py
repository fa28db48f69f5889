"""A fit's tables, as they are shown to a reader."""

import collections
from typing import Any

import numpy as np
import pyarrow as pa

from fastduel.display.tables import display_table
from fastduel.fitting import verdicts

Section = tuple[str, pa.Table | None]  # a caption, and any table under it

_FEW_EVALUATORS = 5  # so few are all listed, whatever is known of them


def as_score(value: float, unit: float, width: int = 1) -> str:
    """Format a score. Elo points, whose unit is large, need no decimals."""
    return f"{value:z{width}.{0 if unit > 1 else 3}f}"


def as_percent(chance: float) -> str:
    """Format an estimated chance, without rounding it to a certainty."""
    if chance > 0.99:
        return ">99%"
    return "<1%" if chance < 0.01 else f"{chance:.0%}"


def _cut(shown: int, total: int) -> str:
    return f" The first {shown:,} of {total:,} are shown." if shown < total else ""


def arm_section(arms: pa.Table, unit: float, most: int) -> Section:
    rows = arms[:most].to_pylist()
    names = ["group", "rank", "arm"] if arms["group"][-1].as_py() > 1 else ["rank", "arm"]
    numbers = {
        "score": [as_score(row["score"], unit) for row in rows],
        "95% interval": [
            f"{as_score(row['low'], unit)} to {as_score(row['high'], unit, 6 if unit == 1 else 4)}"
            for row in rows
        ],
        "rank from": [f"{row['rank_low']} to {row['rank_high']}" for row in rows],
        "chance best": [as_percent(row["chance_best"]) for row in rows],
        "votes": [f"{row['votes']:,.10g}" for row in rows],
    }
    if any(row["provisional"] for row in rows):
        numbers["note"] = ["provisional" if row["provisional"] else "" for row in rows]
    table = display_table({name: [row[name] for row in rows] for name in names}, numbers)
    return f"Arms, best first.{_cut(len(rows), len(arms))}", table


def _formatted(rows: list[dict[str, Any]], needed: str, form: str) -> list[str]:
    return ["" if row[needed] is None else form.format(**row) for row in rows]


def evaluator_section(evaluators: pa.Table, most: int) -> Section:
    """List the evaluators of whom something is known, most worrying first."""
    called = evaluators["verdict"].to_pylist()
    tally = "; ".join(f"{name}: {n:,}" for name, n in collections.Counter(called).most_common())
    concern = [(*verdicts.MOST_WORRYING_FIRST, verdict).index(verdict) for verdict in called]
    order = np.lexsort((evaluators["reliability"].to_numpy(), concern))
    if len(order) > _FEW_EVALUATORS:
        order = order[~np.isin(np.array(called)[order], (verdicts.UNKNOWN, verdicts.NOT_ESTIMATED))]
    if not len(order):
        return f"Nothing is known of any one evaluator ({tally}).", None
    rows = evaluators.take(order[:most]).to_pylist()
    text = {name: [row[name] for row in rows] for name in ("evaluator", "verdict")}
    if any(row["favours"] is not None for row in rows):
        text["favours"] = [row["favours"] or "" for row in rows]
    numbers = {
        "reliability": _formatted(rows, "reliability", "{reliability:.2f}"),
        "95% interval": _formatted(rows, "low", "{low:.2f} to {high:.2f}"),
        "votes": _formatted(rows, "votes", "{votes:,.10g}"),
    }
    if any(row["tie_share"] for row in rows):
        numbers["ties"] = _formatted(rows, "tie_share", "{tie_share:.0%}")
    if evaluators["first_share"].null_count < len(evaluators):
        form = "{position_bias:+z.2f} ({position_low:+z.2f} to {position_high:+z.2f})"
        numbers["picks first"] = _formatted(rows, "first_share", "{first_share:.0%}")
        numbers["position bias"] = _formatted(rows, "first_share", form)
    caption = f"Evaluators, most worrying first ({tally}).{_cut(len(rows), len(order))}"
    return caption, display_table(text, numbers)
