"""What a fit says in words."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastduel.fitting.design import Design, Estimate
from fastduel.fitting.fans import Runs
from fastduel.fitting.signs import Signs
from fastduel.fitting.tastes import Split
from fastduel.readers.votes.log import Votes, counted, unused_columns
from fastduel.readers.votes.spelling import as_number, option, words
from fastduel.support.arrays import Floats
from fastduel.support.checks import shown

_FEW_CLUSTERS = 20
_MOST_FANS = 5
_LARGE_MINORITY = 0.15
_CLUSTER_WORDS = {
    "prompt",
    "question",
    "context",
    "scene",
    "task",
    "query",
    "item",
    "document",
    "topic",
}
_BY_WORDS = {"criterion", "criteria", "aspect", "dimension", "attribute", "metric"}


def findings(votes: Votes, design: Design) -> Iterator[str]:
    if left_out := len(votes) - len(design.lead):
        yield f"The fit leaves out the votes on an arm against itself ({left_out:,})."
    if groups := design.group.max():
        yield (
            f"The arms fall into {groups + 1:,} groups that were never compared with each other. "
            f"Scores and ranks hold only within a group."
        )
    if not design.lead.any():
        yield "Every vote is a tie, so no arm is ahead."
    wins, losses = (design.by_pair(design.lead * sign > -1) for sign in (1, -1))
    for what, as_low, as_high in (("lost", losses, wins), ("won", wins, losses)):
        times = design.by_arm(as_low, 0.0) + np.bincount(design.high, as_high, design.arms)
        never = np.flatnonzero((times == 0) & (design.by_arm(wins + losses, 1.0) > 0))
        if len(never):
            names = ", ".join(shown(votes.arms[arm]) for arm in never[:5]) + ", ..." * (
                len(never) > 5
            )
            yield f"Never {what}: {names}. The votes do not limit such a score on that side."
    if 0 < design.clusters < _FEW_CLUSTERS:
        yield f"With only {design.clusters} clusters, the intervals are themselves rough."


def assumption(design: Design, signs: Signs) -> str:
    if not signs.anchored.any():
        return "The order of the arms assumes that the crowd as a whole beats chance."
    loose = np.unique(1 + design.group[~signs.anchored[design.arm_block]])[:10].tolist()
    rest = f" None reaches the groups {loose}, where the crowd as a whole is assumed to."
    assumed = "The order of the arms assumes that the trusted evaluators beat chance."
    return assumed + rest * bool(loose)


def cautions(estimate: Estimate, iterations: int) -> Iterator[str]:
    if not estimate.converged:
        yield f"The fit did not converge in {iterations:,} iterations; raise max_iterations."
    if estimate.signs is not None and estimate.signs.in_doubt.any():
        yield (
            "The ranking may be upside down: neither a clear majority nor enough trusted votes "
            "settle who is honest. Name a trusted evaluator who has many votes."
        )
    if estimate.noisy:
        yield (
            "There are too few votes for the pairwise model with this many evaluators and pairs: "
            "its intervals are too narrow, and it gives no verdicts. Use the bradley-terry method."
        )


def groupings(votes: Votes, taken: Any) -> Iterator[str]:
    """Suggestions from the unused columns, judged by their names and their first rows."""
    clusters = []
    for column in unused_columns(votes):
        parts, values = set(words(column.name)), len(column.texts)
        if column.name in taken or "" in column.texts or not 1 < values < len(column.codes):
            continue
        is_name = "id" in parts or all(np.isnan(as_number(text)) for text in column.texts[:20])
        if parts & _BY_WORDS:
            yield (
                f"Votes on each {shown(column.name)} are pooled; {option(by=column.name)} ranks "
                "each apart."
            )
        elif parts & _CLUSTER_WORDS or (
            is_name and _FEW_CLUSTERS <= values < 0.75 * len(column.codes)
        ):
            clusters.append((not parts & _CLUSTER_WORDS, column.name))
    if clusters and "cluster" not in taken:
        name = min(clusters)[1]
        yield (
            f"Several rows share each {shown(name)}. If their votes share errors too, the "
            f"intervals are too narrow; {option(cluster=name)} allows for that."
        )


def about_fans(votes: Votes, design: Design, runs: Runs) -> Iterator[str]:
    """Each fan's longest run; a pair says more than an arm does."""
    order = np.lexsort((-runs.target, -runs.votes, runs.target < design.arms))
    order = order[np.sort(np.unique(runs.evaluator[order], return_index=True)[1])]
    cases = []
    for evaluator, target, count, lead, _ in zip(*runs.only(order[:_MOST_FANS]), strict=True):
        pair = target - design.arms
        arms = (
            [target] if pair < 0 else [design.low[pair], design.high[pair]][:: int(np.sign(lead))]
        )
        cause = " over ".join(shown(votes.arms[arm]) for arm in arms)
        cases.append(
            f"{shown(votes.evaluators[evaluator])} voted {'against' if pair < 0 > lead else 'for'} "
            f"{cause} in {(1 + abs(lead)) / 2:.0%} of {counted(count, 'vote')}"
        )
    if cases:
        more = f"; and {len(order) - len(cases):,} more" * (len(order) > len(cases))
        yield (
            f"Fans: {'; '.join(cases)}{more}. The other votes do not bear that out, so each such "
            "streak counts as one vote; bound_repeats=False (--no-bound-repeats) counts them all."
        )


def about_the_crowd(
    votes: Votes, design: Design, split: Split | None, verdicts: Any
) -> Iterator[str]:
    if split is not None:
        liked, disliked = (shown(votes.arms[arm]) for arm in (split.liked, split.disliked))
        yield (
            f"The crowd splits in taste: about {split.minority.sum():,} of {design.evaluators:,} "
            f"evaluators like {liked} more, and {disliked} less, than the others do. One ranking "
            "cannot suit both sides, and a low reliability may mean only a minority taste."
        )
    opposed, agreed = (np.count_nonzero(verdicts == one) for one in ("attacker", "reliable"))
    if opposed > 1 and opposed >= _LARGE_MINORITY * (opposed + agreed):
        yield (
            f"The crowd splits: {opposed:,} evaluators surely vote against this order, and "
            f"{agreed:,} for it. Votes cannot tell attackers from people with the opposite taste."
        )


def about_the_top(votes: Votes, design: Design, scores: Floats, plain: Floats) -> Iterator[str]:
    for group in range(min(design.group.max() + 1, _MOST_FANS)):
        ours, theirs = (
            np.where(design.group == group, one, -np.inf).argmax() for one in (scores, plain)
        )
        if plain[theirs] > plain[ours] + 1e-9:
            yield (
                "Plain Bradley-Terry, which counts every vote alike, puts "
                f"{shown(votes.arms[theirs])} "
                f"first, where this fit puts {shown(votes.arms[ours])}."
            )
