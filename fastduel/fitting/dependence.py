"""Whether the leader depends on a column that the fit ignored.

A column splits the votes in two: one value against the rest, or the later against the earlier. The
leader depends on it if a rival is ahead on one side, and if either of the two arms fares
differently across the split, beyond what chance and shared errors explain.
"""

import functools
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import ndtri

from fastduel.fitting.design import Cells, Design, cells_of
from fastduel.fitting.estimate import Estimate
from fastduel.fitting.predictor import Curvature, Predictor
from fastduel.fitting.regression import Tally, plain_mode
from fastduel.fitting.shared_errors import share_of_subject, shared_error
from fastduel.readers.votes.groupings import BLANK, Grouping
from fastduel.readers.votes.log import Votes, groupings_of
from fastduel.support.arrays import Z_95, Flags, Floats, Ints

_SHOWN = 0.05  # the p-value at which an arm fares differently, divided among all splits
_AHEAD = 0.025  # and at which a rival is ahead, divided among splits and the arms that are near
_LATE_SHARES = np.array([0.85, 0.7, 0.5, 0.35, 0.25, 0.17, 0.12, 0.08, 0.05, 0.03])
_FEWEST_VOTES = 20  # on each side of a split
_THIN = 0.2  # of the mean precision of a part's arms; an arm with less is not named as its leader
_DISTRUSTED = 0.6  # of what the earlier votes count for
_FEWEST_NEWCOMERS = 2.5  # evaluators, each counted by their share of the votes
_TELLS_THE_OUTCOME = 0.6  # so large a difference in the first seat's mean lead


class Part(NamedTuple):
    label: str | None  # its value, or when it starts; None for all the other votes
    votes: float
    leader: int | None  # unless no arm is ahead


class Dependence(NamedTuple):
    column: str
    is_time: bool
    parts: list[Part]  # by time, the later votes and then the earlier
    rival: int  # the arm that is ahead of the leader in some part
    among: Literal["as fitted", "as cast", "not trusted"] = "as fitted"  # the votes in the parts


class _Column(NamedTuple):
    """A column's rows are in bins, and each of its splits sets some bins against the others."""

    name: str
    is_time: bool
    bin: Ints  # for each row
    labels: list[str | None]  # for each bin
    splits: Flags  # splits by bins


def _column(grouping: Grouping, rows: Any, weight: Floats) -> _Column:
    """Bin the rows. Those without a time count as early, and many values as blank or not."""
    codes = grouping.codes[rows]
    labels: list[str | None]
    if grouping.is_time:
        votes = np.bincount(codes.clip(0), weight)
        later = np.cumsum(votes[::-1])[::-1] / votes.sum()
        used = np.flatnonzero(votes)
        starts = np.unique(used[abs(np.log(later[used, None] / _LATE_SHARES)).argmin(axis=0)])
        starts = starts[starts > 0]
        bins = np.searchsorted(starts, np.arange(len(votes)), side="right")[codes.clip(0)]
        labels = [None, *(grouping.labels[start] for start in starts)]
        splits = ~np.tri(len(labels), k=-1, dtype=bool)
    else:
        labels = ["", *grouping.labels] if grouping.labels else ["", None]
        bins = codes + 1 if grouping.labels else (codes != BLANK).astype(np.int32)
        splits = np.eye(len(labels), dtype=bool)
    votes = np.bincount(bins, weight, len(labels))
    splits = splits[np.minimum(splits @ votes, ~splits @ votes) >= _FEWEST_VOTES]
    if np.count_nonzero(votes) == 2:
        splits = splits[:1]  # the other is its mirror
    return _Column(grouping.name, grouping.is_time, bins, labels, splits)


class _Standing(NamedTuple):
    """The scores of some of the votes."""

    scores: Floats
    covariance: Floats
    leader: int | None


class _Offsets(NamedTuple):
    """The votes in each cell share an offset in their log-odds."""

    cells: Cells
    variance: float


class _Residuals:
    """The votes beside what the fit expects, each weighed as the fit weighed it."""

    def __init__(self, estimate: Estimate, design: Design) -> None:
        self.design = design
        q, w = estimate.margins, estimate.row_weights
        counts_for = w / estimate.tastes.inflation[design.evaluator]
        self._worth = counts_for * w
        self._slope = counts_for * (design.lead - w * q) / 2
        self._information = self._worth * (1 - q**2) / 4
        dispersion = design.scaled(w**2 + 1e-12).dispersion(w * q)
        self._noise = dispersion * counts_for**2 * (1 - (w * q) ** 2) / 4
        self._ends = design.low[design.pair], design.high[design.pair]
        if estimate.preferences is None:  # leave out the seats and the covariates
            q = np.tanh(design.incidence @ estimate.scores / 2)[design.pair]
        self._lead = 2 * self._slope + self._worth * q

    def shifts(self, column: _Column) -> Floats:
        """Return how much better each arm fares within each split than outside, as z-scores.

        With f for the split's share of the arm's information, that is Σ slope·(within − f).
        """
        design, bins = self.design, len(column.labels)
        start = column.bin.astype(np.intp) * design.arms
        low, high, size = start + self._ends[0], start + self._ends[1], bins * design.arms

        def sums(values: Floats, sign: float) -> tuple[Any, Any]:
            values = design.weight * values
            found = np.bincount(low, values, size) + sign * np.bincount(high, values, size)
            found = found.reshape(bins, design.arms)
            return column.splits @ found, ~column.splits @ found

        slopes, noises = sums(self._slope, -1), sums(self._noise, 1)
        within, outside = sums(self._information, 1)
        share = within / (within + outside + 1e-300)
        noise = (1 - share) ** 2 * noises[0] + share**2 * noises[1]
        return ((1 - share) * slopes[0] - share * slopes[1]) / np.sqrt(noise + 1e-9)

    def _offsets(self, cells: Cells, leverage: Floats, visible: float) -> _Offsets:
        rest = self.design.weight, None, self._slope, self._information, leverage
        return _Offsets(cells, shared_error(cells, *rest, visible=visible).variance)

    @functools.cached_property
    def _by_arm(self) -> list[_Offsets]:
        """The offsets that each evaluator, and each cluster, has on the arms."""
        design, found = self.design, []
        clusters = [] if design.cluster is None else [cells_of(design.cluster, *self._ends)]
        for cells in (design.arm_cells, *clusters):
            leverage = share_of_subject(cells, cells.members @ (design.weight * self._information))
            found.append(self._offsets(cells, leverage, design.arms / (design.arms - 1)))
        return found

    @functools.cached_property
    def _by_pair(self) -> _Offsets:
        """Each pair's misfit, which would pass for a shift where a split parts the pairs."""
        design, precision = self.design, self.design.by_pair(self._information)
        cells = cells_of(design.pair, np.zeros_like(design.pair))
        return self._offsets(cells, precision * design.resistances(precision), 1)

    def _error(self, loading: Floats, shared: list[_Offsets]) -> float:
        """Return the standard error of Σ loading·slope."""
        weight = self.design.weight
        variance, pull = weight @ (loading**2 * self._noise), loading * self._information
        with_itself = (weight * np.minimum(weight, 1)) @ pull**2
        for cells, offsets in shared:
            sums, subjects = cells.signed @ (weight * pull), cells.signed.nnz / len(weight)
            variance += offsets * max(sums @ sums - subjects * with_itself, 0)
        return float(np.sqrt(variance + 1e-12))

    def shift(self, arm: int, rows: Flags) -> float:
        """Return one of `shifts`, allowing for the errors that votes share."""
        weight, side = self.design.weight, (self._ends[0] == arm) - 1.0 * (self._ends[1] == arm)
        information = weight * self._information * abs(side)
        loading = side * (rows - information @ rows / (information.sum() + 1e-300))
        error = self._error(loading, [*self._by_arm, self._by_pair])
        return float(weight @ (loading * self._slope)) / error

    @functools.cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self.design)

    def standing(self, rows: Any) -> _Standing:
        design, predictor = self.design, self._predictor
        votes = design.by_pair(self._worth * rows)
        leads = design.by_pair(self._lead * rows)
        # One pair's leads may exceed its votes, since they are corrected for reliability.
        scores = plain_mode(predictor, Tally(np.maximum(votes, abs(leads)), leads)).point
        covariance = Curvature(
            predictor, votes * (1 - predictor.margins(scores) ** 2) / 4
        ).inverse()
        seen = design.by_arm(votes, 1.0) * (design.group == 0)
        known = np.flatnonzero(seen > _THIN * (seen @ seen) / (seen.sum() + 1e-300))
        if not known.size or not design.weight @ (rows * abs(design.lead)):
            return _Standing(scores, covariance, None)
        return _Standing(scores, covariance, int(known[scores[known].argmax()]))

    @functools.cached_property
    def whole(self) -> _Standing:
        return self.standing(1)

    def lead(self, standing: _Standing, arm: int, other: int, rows: Flags | None = None) -> float:
        """Return one arm's lead over another, as a z-score, in the whole or in these rows.

        A part's error leaves out the offsets, since a real change would swell them.
        """
        design, reach = self.design, standing.covariance[arm] - standing.covariance[other]
        loading = (design.incidence @ reach)[design.pair]
        if rows is None:
            of_votes = self._error(loading, self._by_arm)
        else:
            of_votes = self._error(loading * rows, [])
        error = np.sqrt(of_votes**2 + reach @ self._predictor.shared_prior @ reach)
        return (standing.scores[arm] - standing.scores[other]) / error

    def tells_the_outcome(self, rows: Flags) -> bool:
        """Say whether a split says which seat won, as a copy of the winner's column does."""
        design = self.design
        weight, first_leads = design.weight * abs(design.lead), design.lead * design.side
        sides = [weight * rows, weight * ~rows]
        if not all(side.any() for side in sides):
            return False
        within, outside = (np.average(first_leads, weights=side) for side in sides)
        return bool(within * outside < 0 and abs(within - outside) > _TELLS_THE_OUTCOME)


def _has_arm(design: Design, arm: Any) -> Flags:
    return ((design.low == arm) | (design.high == arm))[design.pair]


def _rival(
    residuals: _Residuals, rows: Flags, leader: int, may_rise: Flags, bars: Floats, level: float
) -> int | None:
    """Find an arm that overtakes the leader in these rows, since it rises or the leader falls."""
    design, standing = residuals.design, residuals.standing(rows)
    own, covariance = standing.covariance.diagonal(), standing.covariance
    errors = np.sqrt(own + own[leader] - 2 * covariance[leader] + 1e-12)
    leads = (standing.scores - standing.scores[leader]) / errors
    near = np.count_nonzero((leads > -1) & (design.group == 0)) - 1
    leads *= may_rise & (design.group == 0)
    rival = int(leads.argmax())
    if leads[rival] < 1e-6 or residuals.tells_the_outcome(rows):
        return None
    is_ahead = residuals.lead(standing, rival, leader, rows) > -ndtri(level / near)
    on_leader = design.weight * _has_arm(design, leader)
    if not is_ahead and on_leader @ rows > on_leader.sum() / 2:
        # Most of its own votes put it behind, so a lead that looks sure rests on the others.
        is_ahead = residuals.lead(residuals.whole, leader, rival) > Z_95
    if not is_ahead:
        return None
    has_fallen = -residuals.shift(leader, rows) > bars[leader]
    return rival if has_fallen or residuals.shift(rival, rows) > bars[rival] else None


def _parts(residuals: _Residuals, column: _Column, split: Flags) -> Iterator[Part]:
    weight = residuals.design.weight
    sides = [(column.labels[split.argmax()], split), (None, ~split)]
    if not column.is_time:
        sides = list(zip(column.labels, np.eye(len(split), dtype=bool), strict=True))
    for label, bins in sides:
        if votes := weight @ (rows := bins[column.bin]):
            yield Part(label, float(votes), residuals.standing(rows).leader)


def _dependence(
    residuals: _Residuals, column: _Column, leader: int, level: float
) -> Dependence | None:
    """Try a column's splits, the sharpest first. Half of the `level` is the leader's."""
    arms, splits = residuals.design.arms, len(column.splits)
    bars = -ndtri(level / splits / 4 / np.where(np.arange(arms) == leader, 1, arms - 1))
    shifts = residuals.shifts(column)
    for at in np.argsort(-abs(shifts).max(axis=1)):
        for sign, bins in ((1, column.splits[at]), (-1, ~column.splits[at])):
            moved = sign * shifts[at]
            may_rise = (moved > bars) | (-moved[leader] > bars[leader])
            if not may_rise.any():
                continue
            rival = _rival(residuals, bins[column.bin], leader, may_rise, bars, _AHEAD / splits)
            if rival is not None:
                parts = list(_parts(residuals, column, column.splits[at]))
                return Dependence(column.name, column.is_time, parts, rival)
    return None


def _columns(groupings: list[Grouping], design: Design) -> list[_Column]:
    columns = [_column(one, design.rows, design.weight) for one in groupings]
    return [one for one in columns if len(one.splits)]


def _dependences(
    columns: list[_Column], estimate: Estimate, design: Design, level: float
) -> Iterator[Dependence]:
    if not columns:
        return
    residuals = _Residuals(estimate, design)
    if (leader := residuals.whole.leader) is None:
        return
    for column in columns:
        if found := _dependence(residuals, column, leader, level / len(columns)):
            yield found


def _distrusted_lately(
    columns: list[_Column], design: Design, estimate: Estimate
) -> Iterator[_Column]:
    """Keep the cuts in time after which the fit discounts several evaluators on the leader.

    If the arms changed as the crowd did, the newcomers look like spammers, attackers or fans.
    """
    has_leader = _has_arm(design, np.where(design.group == 0, estimate.scores, -np.inf).argmax())
    weights = estimate.design.weight * estimate.row_weights, design.weight
    for column in (one for one in columns if one.is_time):
        bins, splits = len(column.labels), column.splits
        kept, cast = (np.bincount(column.bin, one * has_leader, bins) for one in weights)
        late, early = (side @ kept / (side @ cast + 1e-300) for side in (splits, ~splits))
        found = []
        for split in splits[late < _DISTRUSTED * early]:
            votes = design.by_evaluator(split[column.bin])
            if votes.sum() ** 2 > _FEWEST_NEWCOMERS * (votes @ votes):
                found.append(split)
        if found:
            yield column._replace(splits=np.array(found))


def _is_settled_by_the_trusted(estimate: Estimate, found: Dependence) -> bool:
    """Say whether their votes alone put one arm surely ahead of all that lead in some part."""
    residuals = _Residuals(estimate, estimate.design)
    standing = residuals.whole
    if (leader := standing.leader) is None:
        return False
    rivals = {part.leader for part in found.parts if part.leader is not None} - {leader}
    return all(residuals.lead(standing, leader, rival) > Z_95 for rival in rivals)


def find_dependences(
    votes: Votes, design: Design, estimate: Estimate, trusted: Flags, used: Collection[Any]
) -> list[Dependence]:
    """Test each column that is not `used`, for the leader of the largest group.

    Trusted evaluators are tested apart from the others, with whom they are free to disagree.
    """
    groupings = [one for one in groupings_of(votes) if one.name not in used]
    level, columns = _SHOWN / 2, _columns(groupings, estimate.design)  # there may be two looks
    found = list(_dependences(columns, estimate, estimate.design, level))
    if not trusted.any():
        doubtful = list(_distrusted_lately(columns, design, estimate))
        as_cast = replace(estimate, row_weights=np.ones(len(design.lead)))
        found += [
            one._replace(among="as cast") for one in _dependences(doubtful, as_cast, design, level)
        ]
    elif not trusted.all() and estimate.preferences is None:
        others = estimate.favourites.set_aside(design).scaled(~trusted[design.evaluator])
        found += [
            one._replace(among="not trusted")
            for one in _dependences(_columns(groupings, others), estimate, others, level)
            if not _is_settled_by_the_trusted(estimate, one)
        ]
    firsts: dict[str, Dependence] = {}
    return [one for one in found if firsts.setdefault(one.column, one) is one]
