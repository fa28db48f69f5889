"""A fitted vote log."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from fastduel.display import page
from fastduel.display.plot_settings import PLOT
from fastduel.display.tables import format_table
from fastduel.display.text import for_terminal
from fastduel.fitting.model import Model
from fastduel.fitting.plan import VotePlan, check_plannable, html_blocks
from fastduel.fitting.printing import Section, arm_section, evaluator_section
from fastduel.policies.tolerances import DELTA, EPSILON
from fastduel.readers.votes.log import Votes, counted
from fastduel.readers.votes.reader import as_votes
from fastduel.support.arrays import Floats
from fastduel.support.checks import MAX_ARMS, InputError, one_of, shown
from fastduel.support.files import PathLike, as_path
from fastduel.support.roster import Roster
from fastduel.support.settings import taking

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PRINTED_ARMS, _PRINTED_EVALUATORS, _REPORTED_ROWS = 100, 20, 2000


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """What `fit` returns. It prints as its answer, two tables and its notes.

    Attributes
    ----------
    arms
        An Arrow table of scores, ranks, their intervals and chances of being the best, best first.
    evaluators
        An Arrow table of reliabilities, verdicts, favourites, ties and position biases, in the
        order of the log's names.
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
    _answer: tuple[str, ...]  # the leader and its lead, then the warnings

    def difference(self, arm: str | int, other: str | int) -> tuple[float, float, float]:
        """Return one arm's score less another's.

        Parameters
        ----------
        arm, other
            Names, or indices into the log's `arms`. An int that could be either is refused.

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
        i, j = roster.place_in_log(arm), roster.place_in_log(other)
        if self._model.group[i] != self._model.group[j]:
            raise InputError(
                f"no chain of votes links {shown(arm)} and {shown(other)}; compare them in a vote"
            )
        return self._model.difference(i, j)

    def predict(self, votes: Votes | Any) -> Floats:
        """Return, for each vote of any log, the chance that its evaluator picks the first arm.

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
        return self._model.predict(as_votes(votes))

    def plan(self, epsilon: float = EPSILON.default, delta: float = DELTA.default) -> VotePlan:
        """Say whether the winner is decided, or it is a draw, or which votes to buy next.

        Parameters
        ----------
        epsilon
            A winner is good enough if no arm beats it with a chance above ½ + epsilon.
        delta
            The chance of a wrong winner that is allowed.

        Returns
        -------
        A `VotePlan`.

        Examples
        --------
        >>> plan = fit.plan(epsilon=0.02)
        >>> plan.leader, plan.votes == 0 or plan.low <= plan.votes <= plan.high
        ('0', True)
        """
        from fastduel.fitting.planning import make_plan

        check_plannable(self.method)
        return make_plan(self._model, EPSILON(epsilon), DELTA(delta))

    @taking(PLOT)
    def plot(self, metric: str = "score", **keywords: Any) -> "Figure":
        """Plot the best 60 arms, with their 95% intervals.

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
        from fastduel.display.canvas import drawing
        from fastduel.fitting.plots import ARM_VIEWS, plot_arms

        with drawing(keywords) as canvas:
            return plot_arms(canvas, self.arms, one_of("metric", metric, ARM_VIEWS))

    @taking(PLOT)
    def plot_evaluators(self, metric: str | None = None, **keywords: Any) -> "Figure":
        """Plot each evaluator's reliability and position bias, by name or against their votes.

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
        from fastduel.display.canvas import drawing
        from fastduel.fitting.plots import EVALUATOR_VIEWS, plot_evaluators

        metric = None if metric is None else one_of("metric", metric, EVALUATOR_VIEWS)
        with drawing(keywords) as canvas:
            return plot_evaluators(canvas, self.evaluators, metric)

    def report(self, path: PathLike, plan: VotePlan | None = None) -> None:
        """Write one HTML page with the notes, a plan, tables and plots. It needs no network.

        Parameters
        ----------
        path
            The file to write or replace.
        plan
            In place of `fit.plan()`. The pairwise method has none.

        Examples
        --------
        >>> fit.report("fit.html")
        """
        if not isinstance(plan, VotePlan | None):
            raise InputError(f"plan must come from fit.plan(), not {shown(plan)}; or leave it out")
        arms, evaluators = self._sections(_REPORTED_ROWS, _REPORTED_ROWS)
        blocks = [page.paragraph(line) for line in self._answer]
        if plan is None and self.method != "pairwise":
            plan = self.plan()
        if plan is not None:
            blocks += [page.heading("What to buy next"), *html_blocks(plan, _REPORTED_ROWS)]
        for name, (caption, table), figure in (
            ("Arms", arms, self.plot()),
            ("Evaluators", evaluators, self.plot_evaluators()),
        ):
            blocks += [page.heading(name), page.paragraph(caption), page.image(figure, name)]
            if table is not None:
                blocks.append(page.table(table))
        blocks += [page.heading("Notes"), *map(page.paragraph, self._details())]
        page.write_page(as_path(path), "fastduel fit", blocks)

    def _sections(self, most_arms: int, most_evaluators: int) -> tuple[Section, Section]:
        arms = arm_section(self.arms, self._model.unit, most_arms)
        return arms, evaluator_section(self.evaluators, most_evaluators)

    def _details(self) -> list[str]:
        """Return what was fitted, the notes that the answer does not hold, and the effects."""
        votes = counted(np.sum(self.evaluators["votes"].to_numpy()), "vote")
        evaluators = counted(len(self.evaluators), "evaluator")
        form = "Corrected for {name}: {effect:+.3g} ({low:+.3g} to {high:+.3g}) in score."
        return [
            f"Fitted {votes} on {len(self.arms):,} arms by {evaluators} ({self.method}).",
            *(note for note in self.notes if note not in self._answer),
            *(form.format(**row) for row in self.effects.drop_null().to_pylist()),
        ]

    def __repr__(self) -> str:
        blocks = ["\n".join(map(for_terminal, self._answer))]
        for caption, table in self._sections(_PRINTED_ARMS, _PRINTED_EVALUATORS):
            blocks.append(caption if table is None else f"{caption}\n\n{format_table(table)}")
        return "\n\n".join([*blocks, "\n".join(map(for_terminal, self._details()))])

    def _repr_html_(self) -> str:
        blocks = [page.paragraph(line) for line in self._answer]
        for caption, table in self._sections(_PRINTED_ARMS, _PRINTED_EVALUATORS):
            blocks.append(page.paragraph(caption))
            if table is not None:
                blocks.append(page.table(table))
        return "\n".join([*blocks, *map(page.paragraph, self._details())])


def fit_in_words(fit: Fit) -> list[str]:
    """Return all that a fit prints, except its tables."""
    return [*fit._answer, *fit._details()]


def model_of(fit: Fit) -> Model:
    return fit._model
