"""The experiments of Tang, Zhou and Huang (NeurIPS 2025), beside their published figures."""

import dataclasses
import tempfile
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from fastduel.analysis.results import dataset_of
from fastduel.analysis.series import REGRETS, Series
from fastduel.analysis.statistics import summarise
from fastduel.api import sweep
from fastduel.display.plot_settings import POLICY_PLOT
from fastduel.display.tables import display_table, format_table
from fastduel.display.text import for_html
from fastduel.problems.notation import parse_call
from fastduel.support.checks import one_of
from fastduel.support.files import PathLike, as_path
from fastduel.support.settings import taking
from fastduel.sweeps.source import open_source

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Table 1: (score variance, a) of each column, then average and weak regret after 10,000 rounds.
COLUMNS = ((1.0, 2), (2.0, 2), (4.0, 2), (2.0, 1), (2.0, 3))
PUBLISHED = {
    "RC": ((1374, 596), (1338, 525), (967, 502), (2845, 1847), (687, 278)),
    "RUCB": ((1906, 1018), (2134, 1144), (1154, 719), (2832, 1829), (1185, 506)),
    "DT": ((1396, 445), (1425, 492), (942, 375), (2621, 1428), (640, 191)),
    "MBTW": ((1220, 175), (1509, 162), (726, 140), (1769, 569), (1448, 92)),
    "UCB": ((1283, 553), (1426, 548), (732, 336), (2581, 1583), (706, 153)),
    "RC-B": ((1378, 649), (1611, 869), (1050, 727), (2207, 1119), (803, 502)),
    "RUCB-B": ((993, 422), (1120, 480), (709, 370), (1191, 604), (1055, 446)),
    "DT-B": ((430, 198), (411, 210), (344, 168), (631, 436), (280, 110)),
    "BS-UN": ((690, 194), (689, 161), (387, 94), (825, 340), (637, 92)),
    "BS-K": ((654, 116), (713, 90), (407, 79), (554, 60), (624, 82)),
}
SETTINGS = {
    "printed": "the formulas as printed, on random instances, with the Borda gap",
    "reconstructed": "fixed instances, the Condorcet gap, pooled radii, weights by counts",
}


def _published(metric: str) -> dict[tuple[Any, ...], int]:
    """Return Table 1's figures for one regret, by score variance, a and policy."""
    return {
        (*column, policy): regrets[REGRETS.index(metric)]
        for policy, row in PUBLISHED.items()
        for column, regrets in zip(COLUMNS, row, strict=True)
    }


class Reproduction:
    """This holds what `reproduce` found, and prints it as tables.

    Examples
    --------
    >>> print(fd.reproduce(replicates=2))
    Setting "printed": ...
    """

    def __init__(self, series: dict[str, list[Series]], scratch: Any) -> None:
        self._series = series
        self._scratch = scratch  # a temporary folder lives as long as this does

    def table(self) -> pa.Table:
        """Return our regrets and the published ones, unrounded.

        Returns
        -------
        An Arrow table with a row for each setting, column of Table 1 and policy.

        Examples
        --------
        >>> len(fd.reproduce(replicates=2).table())
        100
        """
        rows = []
        for setting, group in self._series.items():
            for series in group:
                if (series.keys["score_variance"], series.keys["a"]) not in COLUMNS:
                    continue
                (found,) = summarise([[series]], REGRETS)
                row = {"setting": setting, **series.keys, "replicates": found["replicates"]}
                for metric in REGRETS:
                    row |= {metric + end: found[metric + end] for end in ("", "_se", "_median")}
                    row[f"{metric}_published"] = _published(metric)[tuple(series.keys.values())]
                rows.append(row)
        return pa.Table.from_pylist(rows)

    @taking(POLICY_PLOT)
    def plot(
        self,
        setting: str = "reconstructed",
        against: str | None = None,
        *,
        metric: str | None = None,
        **keywords: Any,
    ) -> "Figure":
        """Draw our mean regrets as lines, and the published figures as lone marks beside them.

        Parameters
        ----------
        setting
            "printed" or "reconstructed".
        against
            "round", "a" or "score_variance". By default each has a panel, or with `ax` or `style`
            only the first.
        metric
            One of the two regrets. By default each has a row of panels, or with `ax` or `style`
            only average regret.

        Returns
        -------
        The Matplotlib figure.

        Examples
        --------
        >>> figure = fd.reproduce(replicates=2).plot(against="a", style="paper")
        """
        from fastduel.analysis.plots.paper import VIEWS, plot_paper
        from fastduel.display.canvas import drawing

        group = self._series[one_of("setting", setting, SETTINGS)]
        with drawing(keywords, POLICY_PLOT) as canvas:
            most = 1 if canvas.is_small else None
            views = [one_of("axis", against, VIEWS)] if against else list(VIEWS)[:most]
            metrics = [one_of("metric", metric, REGRETS)] if metric else REGRETS[:most]
            published = {name: _published(name) for name in metrics}
            return plot_paper(canvas, group, published, views, SETTINGS[setting])

    def plots(self) -> dict[str, "Figure"]:
        """Draw `plot` for both settings.

        Returns
        -------
        A dict from each setting's name to its figure.

        Examples
        --------
        >>> list(fd.reproduce(replicates=2).plots())
        ['printed', 'reconstructed']
        """
        return {setting: self.plot(setting) for setting in self._series}

    def _sections(self) -> list[tuple[str, pa.Table]]:
        rows, sections = self.table().to_pylist(), []
        by_place = {(r["setting"], r["score_variance"], r["a"], r["policy"]): r for r in rows}
        for name, setting in SETTINGS.items():
            for metric, kind in zip(REGRETS, ("Average", "Weak"), strict=True):
                columns = {
                    f"σ²={variance:g}, a={a}": [
                        _ours_and_published(by_place[name, variance, a, policy], metric)
                        for policy in PUBLISHED
                    ]
                    for variance, a in COLUMNS
                }
                heading = (
                    f'Setting "{name}": {setting}.\n{kind} regret after 10,000 rounds: our '
                    f"mean ± standard error of {rows[0]['replicates']:,} runs (published figure)."
                )
                sections.append((heading, display_table({"policy": list(PUBLISHED)}, columns)))
        return sections

    def __repr__(self) -> str:
        return "\n\n".join(f"{head}\n\n{format_table(table)}" for head, table in self._sections())

    def _repr_html_(self) -> str:
        return "\n".join(
            f"<p>{'<br>'.join(map(for_html, head.splitlines()))}</p>{format_table(table, 'html')}"
            for head, table in self._sections()
        )


def _ours_and_published(row: dict[str, Any], metric: str) -> str:
    error = "" if row[f"{metric}_se"] is None else f" ± {row[f'{metric}_se']:3.0f}"
    published = f"({row[f'{metric}_published']})"
    return f"{row[metric]:.0f}{error} {published:>6}"


def reproduce(
    replicates: int = 100, out: PathLike | None = None, *, seed: int = 0, n_jobs: int = -1
) -> Reproduction:
    """Run the ten policies of Tang, Zhou and Huang (NeurIPS 2025) in two settings.

    Parameters
    ----------
    replicates
        The runs of each policy at each point. The paper has 100.
    out
        A folder to keep the two sweeps in. By default they are temporary.
    seed, n_jobs
        As for `simulate`.

    Returns
    -------
    A `Reproduction`, which prints our regrets beside the published ones.

    Examples
    --------
    >>> found = fd.reproduce(replicates=2)
    >>> found.plot().savefig("paper.png")
    """
    scratch = tempfile.TemporaryDirectory() if out is None else None
    folder, found = as_path(scratch.name if scratch else out), {}
    for name in SETTINGS:
        spec = {**open_source(f"paper-{name}").data, "seed": seed}
        results = sweep(spec, folder / name, replicates=replicates, n_jobs=n_jobs)
        found[name] = [_by_column(series) for series in dataset_of(results).series]
    return Reproduction(found, scratch)


def _by_column(series: Series) -> Series:
    """Key a series as Table 1 does: by its score variance, its a and its policy."""
    keys = series.keys
    a = keys.get("table1") or int(parse_call(keys["reliability"]).numbers[0])
    named = {"score_variance": keys["score_variance"], "a": a, "policy": keys["policy"]}
    return dataclasses.replace(series, keys=named)
