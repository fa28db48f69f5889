"""What a fit says in words."""

import shlex
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from fastduel.estimators.priors import SURE
from fastduel.fitting import verdicts
from fastduel.fitting.anchoring import hardly_seen
from fastduel.fitting.clusters import Clusters
from fastduel.fitting.dependence import Dependence, Part
from fastduel.fitting.design import Design
from fastduel.fitting.estimate import Estimate
from fastduel.fitting.favourites import Favourites
from fastduel.fitting.misfit import Misfit
from fastduel.fitting.model import Model
from fastduel.fitting.printing import as_percent, as_score
from fastduel.fitting.ranking import SCALES, Ranking, rank_columns
from fastduel.fitting.request import Request
from fastduel.fitting.screening import Voters
from fastduel.readers.votes.log import Votes, counted, unused_columns
from fastduel.readers.votes.spelling import option, words
from fastduel.support.arrays import Flags, Floats
from fastduel.support.checks import shown

_FEW_CLUSTERS = 20
_MOST_NAMED = 5
_LARGE_MINORITY = 0.15
_CRITERION_WORDS = {"criterion", "criteria", "aspect", "dimension", "attribute", "metric"}


def _names(votes: Votes, chosen: Flags) -> str:
    names = [shown(votes.arms[arm]) for arm in np.flatnonzero(chosen)]
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED:] = [f"and {len(names) - _MOST_NAMED:,} more"]
    return ", ".join(names)


def _head_to_head(design: Design, arm: int, other: int) -> str:
    is_pair = (design.low == min(arm, other)) & (design.high == max(arm, other))
    if not is_pair.any():
        return "The two never met."
    rows = design.pair == is_pair.argmax()
    lead, weight = design.lead[rows] * np.sign(other - arm), design.weight[rows]
    won, lost, tied = (round(weight @ one, 2) for one in (lead > 0, lead < 0, lead == 0))
    if not tied:
        return f"Head to head, as logged, it won {won:,.15g} and lost {lost:,.15g}."
    return f"Head to head, as logged, it won {won:,.15g}, lost {lost:,.15g} and tied {tied:,.15g}."


def answer(votes: Votes, design: Design, ranking: Ranking, model: Model) -> Iterator[str]:
    """Name the leader of the largest group, and compare it with the runner-up."""
    members = np.flatnonzero(design.group == 0)
    leader, second = members[np.argsort(-ranking.scores[members], kind="stable")[:2]]
    gap, low, high = model.difference(leader, second)
    where = " in the largest group" if design.group.any() else ""
    names = shown(votes.arms[leader]), shown(votes.arms[second])
    if gap < 1e-6:
        yield f"No arm leads{where}: {names[0]} and {names[1]} have the same score."
        return
    is_sure = rank_columns(ranking, design.group)["rank_high"][leader] == 1
    yield (
        f"{names[0]} leads{where}{'' if is_sure else ', but not surely'}. Its chance of being the "
        f"best is {as_percent(ranking.chance_best[leader])}."
    )
    gap_text, low_text, high_text = (as_score(one, model.unit) for one in (gap, low, high))
    yield (
        f"It is ahead of {names[1]} by {gap_text} (95% interval {low_text} to {high_text}). "
        + _head_to_head(design, leader, second)
    )


def about_the_log(votes: Votes, design: Design, provisional: Flags) -> Iterator[str]:
    if left_out := len(votes) - len(design.lead):
        yield f"The fit leaves out the votes on an arm against itself ({left_out:,})."
    if groups := design.group.max():
        yield (
            f"The arms fall into {groups + 1:,} groups that were never compared with each other. "
            f"Scores and ranks hold only within a group."
        )
    if not design.lead.any():
        yield "Every vote is a tie, so no arm is ahead."
    played, lead = design.by_arm(design.by_pair(), 1.0), design.by_arm(design.by_pair(design.lead))
    for what, sign in (("lost", 1), ("won", -1)):
        never = (played > 0) & (sign * lead > played * (1 - 1e-12))
        if never.any():
            names = _names(votes, never)
            yield f"Never {what}: {names}. The votes do not limit such a score on that side."
    if provisional.any():
        yield f"Provisional, with far fewer votes than other arms: {_names(votes, provisional)}."


def about_the_model(
    votes: Votes, design: Design, estimate: Estimate, request: Request
) -> Iterator[str]:
    if request.method == "pairwise":
        yield estimate.meaning
    else:
        unit = "log-odds" if request.scale == "log-odds" else "Elo points"
        zero, anchor = SCALES[request.scale][1], request.anchor_in(votes)
        where = f"centred on {zero:g}"
        if anchor is not None:
            where = f"with {shown(votes.arms[anchor])} at {zero:g}"
        scores = f"Scores are {unit}, {where}."
        is_unchecked = estimate.evidence is None and request.reliability is None
        yield scores if is_unchecked else f"{scores} {estimate.meaning}"
    if estimate.evidence is None:
        if request.reliability is None and design.evaluators > 1:
            yield "Too few votes overlap to check one evaluator by another: all count as perfect."
        return
    anchored = estimate.evidence.signs.anchored
    if not anchored.any():
        yield "The order of the arms assumes that the crowd as a whole beats chance."
        return
    who = "the trusted evaluators" if request.trusted else "most evaluators of the whole log"
    assumed = f"The order of the arms assumes that {who} beat chance."
    if loose := np.unique(1 + design.group[~anchored[design.arm_block]])[:10].tolist():
        assumed += f" None reaches the groups {loose}, where the crowd as a whole is assumed to."
    yield assumed


def about_the_columns(votes: Votes, clusters: Clusters | None, by: str | None) -> Iterator[str]:
    if clusters and clusters.was_found:
        yield (
            f"Votes with the same {shown(clusters.name)} share errors, so the intervals allow for "
            f"its {clusters.size():,} clusters; cluster=False (--no-cluster) turns that off."
        )
    elif clusters:
        yield f"Intervals allow for {clusters.size():,} clusters by {shown(clusters.name)}."
    if clusters and clusters.size() < _FEW_CLUSTERS:
        yield f"With only {clusters.size()} clusters, the intervals are themselves rough."
    for column in unused_columns(votes):
        repeats = 1 < len(column.texts) < len(column.codes) and "" not in column.texts
        if repeats and column.name != by and _CRITERION_WORDS & set(words(column.name)):
            cure = option(by=column.name)
            yield f"Votes on each {shown(column.name)} are pooled; {cure} ranks each apart."


def about_the_signs(estimate: Estimate) -> Iterator[str]:
    if estimate.evidence is not None and estimate.evidence.signs.in_doubt.any():
        yield (
            "The ranking may be upside down: neither a clear majority nor enough trusted votes "
            "settle who is honest. Name a trusted evaluator who has many votes."
        )


def about_unchecked_arms(
    votes: Votes, design: Design, estimate: Estimate, voters: Voters
) -> Iterator[str]:
    is_anchored = voters.trusted.any() and estimate.preferences is None
    if is_anchored and (unseen := hardly_seen(estimate.design)).any():
        yield (
            f"The trusted evaluators hardly saw {_names(votes, unseen)}, so those scores rest on "
            "the others, and their intervals are wide."
        )
    cells = design.arm_cells
    is_only_judge = np.bincount(cells.subject)[cells.subject] == 1
    alone = cells.subject[is_only_judge & (voters.own_arm[cells.owner] == cells.subject)]
    if len(alone):
        names = _names(votes, np.isin(np.arange(design.arms), alone))
        yield f"Judged only by itself, so that no bias could show: {names}. Add another judge."


def about_the_search(estimate: Estimate, iterations: int) -> Iterator[str]:
    if not estimate.converged:
        yield f"The fit did not converge in {iterations:,} iterations; raise max_iterations."
    if estimate.is_noisy:
        yield (
            "There are too few votes for the pairwise model with this many evaluators and pairs: "
            "its intervals are too narrow, and it gives no verdicts. Use the bradley-terry method."
        )


def about_the_misfit(votes: Votes, misfit: Misfit | None) -> Iterator[str]:
    if misfit is None or not misfit.is_serious():
        return
    facts = [
        f"{shown(votes.arms[rival.arm])} beats every arm that it met, even the leader "
        f"{shown(votes.arms[rival.leader])}"
        for rival in misfit.rivals[:_MOST_NAMED]
    ]
    if misfit.variance:
        points = 100 * np.tanh(np.sqrt(misfit.variance) / 2) / 2
        facts.append(f"head-to-head shares stray from the scores by about {points:.0f} points")
    yield f"One score for each arm does not fit this log: {', and '.join(facts)}. No rank is sure."


def _who_leads(votes: Votes, part: Part) -> str:
    return f"{'no arm' if part.leader is None else shown(votes.arms[part.leader])} leads"


def about_a_dependence(votes: Votes, found: Dependence) -> str:
    name = shown(found.column)
    among = {
        "as fitted": "",
        "as cast": ", unless the latest evaluators are unreliable",
        "not trusted": " among the evaluators who are not trusted",
    }[found.among]
    opening = f"The leader depends on {name}{among}, so no rank is sure."
    if found.is_time:
        late, early = found.parts
        start = shown(late.label)
        return (
            f"{opening} Lately, in the {counted(late.votes, 'vote')} from {start} on, "
            f"{_who_leads(votes, late)}; in the {counted(early.votes, 'vote')} before, "
            f"{_who_leads(votes, early)}. To rank the arms as they are now, remove the rows before "
            f"{start}, in pandas or a spreadsheet, and fit again."
        )
    parts = sorted(found.parts, key=lambda part: -part.votes)
    # Each leader is named at least once, however many parts there are.
    firsts = {part.leader: part for part in reversed(parts)}.values()
    named = [part for at, part in enumerate(parts) if at < _MOST_NAMED or part in firsts]
    values: dict[str | None, str] = {"": "blank", None: "filled in"}
    facts = [
        f"{_who_leads(votes, part)} where it is {values.get(part.label, shown(part.label))} "
        f"({counted(part.votes, 'vote')})"
        for part in named
    ]
    if len(parts) > len(named):
        facts.append(f"and there are {len(parts) - len(named)} more values")
    kept = next(part.label for part in parts if part.label is not None)
    where = f"where={ {found.column: kept}!r} (--where {shlex.quote(f'{found.column}={kept}')})"
    cure = f"Read only the votes that you mean, as with {where}"
    if all(part.label is not None for part in parts):
        cure += f", or rank each part with {option(by=found.column)}"
    return f"{opening} {'; '.join(facts)}. {cure}."


def about_fans(votes: Votes, design: Design, favourites: Favourites) -> Iterator[str]:
    cells, sure = design.arm_cells, favourites.only(favourites.chance > SURE)
    cases = []
    for at in np.argsort(-sure.votes * sure.pulls(), kind="stable")[:_MOST_NAMED]:
        evaluator, arm = cells.owner[sure.cell[at]], cells.subject[sure.cell[at]]
        way = "for" if sure.direction[at] > 0 else "against"
        cases.append(
            f"{shown(votes.evaluators[evaluator])} voted {way} {shown(votes.arms[arm])} "
            f"in {sure.share[at]:.0%} of {counted(sure.votes[at], 'vote')}, "
            f"where the other votes predict {sure.honest_share[at]:.0%}"
        )
    if len(sure.cell) > len(cases):
        cases.append(f"and {len(sure.cell) - len(cases):,} more")
    cure = "bound_repeats=False (--no-bound-repeats) counts them all"
    if cases:
        yield f"Fans: {'; '.join(cases)}. Those votes are set aside; {cure}."
    causes = 2 * cells.subject[favourites.cell] + (favourites.direction < 0)
    for cause in np.unique(causes[favourites.chance <= SURE]):
        accounts = favourites.chance[causes == cause].sum()
        if accounts > 2:
            yield (
                f"About {accounts:,.0f} evaluators push {shown(votes.arms[cause // 2])} "
                f"{'down' if cause % 2 else 'up'} beyond what the other votes bear out. "
                f"Their votes on it count for little; {cure}."
            )


def about_the_crowd(
    votes: Votes, estimate: Estimate, evaluators: pa.Table, unit: float
) -> Iterator[str]:
    if estimate.tastes.variance:
        spread = as_score(unit * estimate.tastes.variance**0.5, unit)
        yield (
            f"Evaluators differ in taste, by about {spread} on each arm. So a busy one counts for "
            "less than their votes, and the intervals are wider."
        )
    if dissent := estimate.dissent:
        yield (
            f"The crowd splits in taste: about {dissent.members.sum():,} of {len(evaluators):,} "
            f"evaluators like {shown(votes.arms[dissent.liked])} more, and "
            f"{shown(votes.arms[dissent.disliked])} less, than the others do. Both sides count."
        )
    called = evaluators["verdict"].to_pylist()
    opposed, agreed = called.count(verdicts.ATTACKER), called.count(verdicts.RELIABLE)
    if opposed > 1 and opposed >= _LARGE_MINORITY * (opposed + agreed):
        yield (
            f"The crowd splits: {opposed:,} evaluators surely vote against this order, and "
            f"{agreed:,} for it. Votes cannot tell attackers from people with the opposite taste."
        )


def about_the_top(votes: Votes, design: Design, ranking: Ranking, plain: Floats) -> Iterator[str]:
    for group in range(min(design.group.max() + 1, _MOST_NAMED)):
        members = np.flatnonzero(design.group == group)
        ours, theirs = members[ranking.scores[members].argmax()], members[plain[members].argmax()]
        if plain[theirs] > plain[ours] + 1e-6:
            yield (
                "Plain Bradley-Terry, which counts every vote alike, puts "
                f"{shown(votes.arms[theirs])} first, where this fit puts {shown(votes.arms[ours])}."
            )
    if ranking.misfit is not None and not ranking.misfit.is_serious():
        for rival in ranking.misfit.rivals[:_MOST_NAMED]:
            yield (
                f"{shown(votes.arms[rival.arm])} beats every arm that it met, even the leader "
                f"{shown(votes.arms[rival.leader])}, though that may be chance."
            )
