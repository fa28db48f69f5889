"""A fitted vote log."""

import collections
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from fastduel.readers.votes.log import Votes, counted, differences_in
from fastduel.readers.votes.reader import as_votes
from fastduel.support import page
from fastduel.support.arrays import Floats, Ints
from fastduel.support.checks import MAX_ARMS, InputError, one_of, shown
from fastduel.support.files import PathLike, as_path
from fastduel.support.plot_settings import PLOT
from fastduel.support.roster import Roster
from fastduel.support.settings import taking
from fastduel.support.tables import display_table, format_table
from fastduel.support.text import for_terminal

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CONCERNS = ("fan", "attacker", "always picks first", "always picks second", "spammer")
_PRINTED_ARMS, _PRINTED_EVALUATORS, _REPORTED_ROWS = 100, 20, 2000


class Model(NamedTuple):
    """In the order of the log's names."""

    arms: tuple[str, ...]
    scores: Floats
    doubt: Any
    covariates: dict[str, float]  # log-odds for each unit
    seats: Floats | None  # log-odds for the first seat, by evaluator


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """What `fit` returns. It prints as its notes and two tables.

    Attributes
    ----------
    arms
        An Arrow table of scores, ranks and their intervals, best first.
    evaluators
        An Arrow table of reliabilities, position biases and verdicts, in the order of the log's
        names.
    effects
        An Arrow table with a row for each bias that was corrected.
    preferences
        The K×K chances, in the order of the log's names. They are NaN where the log says nothing
        about a pair.
    notes
        How the log was understood, and what may mislead.
    method, converged
        The model, and whether its fit converged.

    Examples
    --------
    >>> fit.evaluators["verdict"].to_pylist()
    ['reliable', 'reliable', 'attacker']
    """

    arms: pa.Table
    evaluators: pa.Table
    preferences: Floats
    method: str
    converged: bool
    notes: tuple[str, ...]
    effects: pa.Table
    _model: Model

    def difference(self, arm: str | int, other: str | int) -> tuple[float, float, float]:
        """One arm's score less another's.

        Parameters
        ----------
        arm, other
            Names, or indices into the log's `arms`.

        Returns
        -------
        The difference, and the low and high ends of its 95% interval.

        Examples
        --------
        >>> difference, low, high = fit.difference("0", "3")
        >>> 0 < low < difference < high
        True
        """
        roster = Roster("arm", self._model.arms, 2, MAX_ARMS)
        i, j = roster.place(arm), roster.place(other)
        groups = dict(zip(*self.arms.select(["arm", "group"]).to_pydict().values(), strict=True))
        if groups[self._model.arms[i]] != groups[self._model.arms[j]]:
            raise InputError(
                f"no chain of votes links {shown(arm)} and {shown(other)}; compare them in a vote"
            )
        gap, reach = self._model.scores[i] - self._model.scores[j], self._model.doubt.between(i, j)
        return float(gap), float(gap - reach), float(gap + reach)

    def predict(self, votes: Votes | Any) -> Floats:
        """For each vote of any log, the chance that its evaluator picks the first arm.

        A new evaluator has the mean reliability. A pair that the fit does not know gives NaN.

        Parameters
        ----------
        votes
            `Votes`, a path, or a table in memory.

        Returns
        -------
        An array with a chance for each vote.

        Examples
        --------
        >>> fit.predict(votes).shape
        (600,)
        """
        votes = as_votes(votes)
        arm, seats = _places(votes.arms, self._model.arms), self._model.seats
        who = _places(votes.evaluators, self.evaluators["evaluator"].to_pylist())[votes.evaluator]
        known = np.pad(self.preferences, (0, 1), constant_values=np.nan)
        preference = known[arm[votes.first], arm[votes.second]]
        shift = sum(
            beta * differences_in(votes, name) for name, beta in self._model.covariates.items()
        )
        if seats is not None and votes.has_sides:
            shift = shift + np.append(seats, seats.mean())[who]
        won = preference * np.exp(np.clip(shift, -500, 500))
        eta = self.evaluators["reliability"].to_numpy()
        return 0.5 + (2 * np.append(eta, eta.mean())[who] - 1) * (
            won / (won + (1 - preference)) - 0.5
        )

    @taking(PLOT)
    def plot(self, metric: str = "score", **keywords: Any) -> "Figure":
        """The best 60 arms, with their 95% intervals.

        Parameters
        ----------
        metric
            "score" or "rank".
        log
            "x" puts ranks on a logarithmic scale. Scores are logarithms already.

        Returns
        -------
        The Matplotlib figure.

        Examples
        --------
        >>> fit.plot(style="paper").savefig("scores.pdf")
        """
        from fastduel.fitting.plots import ARM_VIEWS, plot_arms
        from fastduel.support.canvas import drawing

        with drawing(keywords) as canvas:
            return plot_arms(canvas, self.arms, one_of("metric", metric, ARM_VIEWS))

    @taking(PLOT)
    def plot_evaluators(self, metric: str | None = None, **keywords: Any) -> "Figure":
        """Each evaluator's reliability and position bias, by name or against their votes.

        Parameters
        ----------
        metric
            "reliability" or "position_bias". By default each has a panel, or with `ax` or `style`
            only the first.

        Returns
        -------
        The Matplotlib figure.

        Examples
        --------
        >>> figure = fit.plot_evaluators("reliability")
        """
        from fastduel.fitting.plots import EVALUATOR_VIEWS, plot_evaluators
        from fastduel.support.canvas import drawing

        metric = None if metric is None else one_of("metric", metric, EVALUATOR_VIEWS)
        with drawing(keywords) as canvas:
            return plot_evaluators(canvas, self.evaluators, metric)

    def report(self, path: PathLike) -> None:
        """Write one HTML page with the notes, tables and plots. It needs no network.

        Parameters
        ----------
        path
            The file to write or replace.

        Examples
        --------
        >>> fit.report("fit.html")
        """
        arms, evaluators = self._sections(_REPORTED_ROWS, _REPORTED_ROWS)
        blocks = [*map(page.paragraph, fit_heading(self))]
        for name, (caption, table), figure in (
            ("Arms", arms, self.plot()),
            ("Evaluators", evaluators, self.plot_evaluators()),
        ):
            blocks += [
                page.heading(name),
                page.paragraph(caption),
                page.image(figure, name),
                page.table(table),
            ]
        page.write_page(as_path(path), "fastduel fit", blocks)

    def _sections(self, most_arms: int, most_evaluators: int) -> Iterator[tuple[str, pa.Table]]:
        def cut(table: pa.Table, most: int) -> str:
            return f" The first {most:,} of {len(table):,} are shown." * (len(table) > most)

        rows, names = self.arms[:most_arms].to_pylist(), ["rank", "arm"]
        names[:0] = ["group"] * (self.arms["group"][-1].as_py() > 1)
        form = ".0f" if rows[0]["score"] >= 100 else ".3f"  # Elo points need no decimals
        numbers = {
            "score": [f"{row['score']:z{form}}" for row in rows],
            "95% interval": [f"{row['low']:z{form}} to {row['high']:z6{form}}" for row in rows],
            "rank from": [f"{row['rank_low']} to {row['rank_high']}" for row in rows],
            "votes": [f"{row['votes']:,.10g}" for row in rows],
        }
        table = display_table({name: [row[name] for row in rows] for name in names}, numbers)
        yield f"Arms, best first.{cut(self.arms, most_arms)}", table

        verdicts = self.evaluators["verdict"].to_pylist()
        concern = [(*_CONCERNS, verdict).index(verdict) for verdict in verdicts]
        order = np.lexsort((self.evaluators["reliability"].to_numpy(), concern))
        rows = self.evaluators.take(order[:most_evaluators]).to_pylist()
        numbers = {
            "reliability": [f"{row['reliability']:.2f}" for row in rows],
            "95% interval": [f"{row['low']:.2f} to {row['high']:.2f}" for row in rows],
            "votes": [f"{row['votes']:,.10g}" for row in rows],
        }
        if self.evaluators["first_share"].null_count < len(self.evaluators):
            numbers["picks first"] = [
                "" if r["first_share"] is None else f"{r['first_share']:.0%}" for r in rows
            ]
            form = "{position_bias:+z.2f} ({position_low:+z.2f} to {position_high:+z.2f})"
            numbers["position bias"] = [
                "" if r["first_share"] is None else form.format(**r) for r in rows
            ]
        tally = "; ".join(
            f"{name}: {n:,}" for name, n in collections.Counter(verdicts).most_common()
        )
        text = {name: [row[name] for row in rows] for name in ("evaluator", "verdict")}
        caption = (
            f"Evaluators, most worrying first ({tally}).{cut(self.evaluators, most_evaluators)}"
        )
        yield caption, display_table(text, numbers)

    def __repr__(self) -> str:
        sections = self._sections(_PRINTED_ARMS, _PRINTED_EVALUATORS)
        tables = (f"\n{caption}\n\n{format_table(table)}" for caption, table in sections)
        return "\n".join([*map(for_terminal, fit_heading(self)), *tables])

    def _repr_html_(self) -> str:
        sections = self._sections(_PRINTED_ARMS, _PRINTED_EVALUATORS)
        tables = (page.paragraph(caption) + page.table(table) for caption, table in sections)
        return "\n".join([*map(page.paragraph, fit_heading(self)), *tables])


def fit_heading(fit: Fit) -> list[str]:
    votes = counted(np.sum(fit.evaluators["votes"].to_numpy()), "vote")
    counts = f"{votes} on {len(fit.arms):,} arms by {counted(len(fit.evaluators), 'evaluator')}"
    effects = [
        (
            "Corrected for {name}: {effect:+.3g} ({low:+.3g} to {high:+.3g}) on the scale of the "
            "scores."
        ).format(**row)
        for row in fit.effects.drop_null().to_pylist()
    ]
    return [f"Fitted {counts}, with the {fit.method} model.", *fit.notes, *effects]


def _places(names: Sequence[str], known: Sequence[str]) -> Ints:
    """Each name's index among the known ones, or −1."""
    index = {name: place for place, name in enumerate(known)}
    return np.array([index.get(name, -1) for name in names], np.int64)
