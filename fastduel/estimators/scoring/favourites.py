"""Finding the evaluators' favourites, one arm at a time.

A fan drags the arm's score up, and the others' votes on it then look careless. So all records on
an arm are judged together, with its score free to shift, and with each w known only from the
evaluator's votes on other arms. Each evaluator has at most one favourite.
"""

import numpy as np

from fastduel.estimators.cells import AGREEMENT, INFORMATION
from fastduel.estimators.priors import RARE, SHORTEST
from fastduel.estimators.scoring.fan_grid import (
    PULL_CHANCES,
    PULL_VALUES,
    SHIFTS,
    add_record,
    start_record,
    sum_over_weights,
)
from fastduel.estimators.scoring.posterior import LOG_ODDS, NEXT_CHECK
from fastduel.estimators.scoring.records import (
    ARM_CELLS,
    ARM_VOTES,
    END,
    LONGEST,
    PULLS,
    counted_votes,
    evaluator_of,
    record_count,
)
from fastduel.estimators.scoring.state import Scores
from fastduel.kernels.filling import fill, fill_lanes
from fastduel.kernels.gaussian import exponential, normalised
from fastduel.kernels.jit import inlined
from fastduel.kernels.lanes import (
    LANES,
    add,
    divide,
    load,
    maximum,
    multiply,
    multiply_add,
    splat,
    store,
    total,
)
from fastduel.kernels.scalars import larger, smaller
from fastduel.support.arrays import Floats

_GROWTH, _NEWS = 1.15, 2.0  # an arm is checked again when its votes reach growth·votes + news
_CHECKS_APART = 1.05  # in all votes, so that checks share the work before and after them
_MOST_CELLS = 10_000  # that one refit checks, so that none holds up a live agent
_MOST_VOTES = 150.0  # the grid is coarse, so no evidence counts for more than so many votes
_PATIENCE = 1000.0  # the votes after which a record's prior odds of a favourite have halved
_WITNESSES = 0.7  # the Σ w² of an arm's other voters that gives a Bayes factor its full force
_IGNORED = 0.02  # of each chance, so that a doubt too small to resolve does not hold up learning

_CASE_SHIFTS, _CASE_WEIGHTS = np.zeros((2, LANES))
_CASE_SHIFTS[: 2 * len(SHIFTS)] = np.tile(SHIFTS, 2)
_CASE_WEIGHTS[: 2 * len(SHIFTS)] = np.tile(np.gradient(SHIFTS), 2)


def _crowds() -> tuple[Floats, Floats]:
    """Return the prior of 16 kinds of crowd, and for each b the share of its fans in each.

    There are four shares of fans, most probably hardly any or nearly all. Their b is mostly one of
    its three values, or else is mixed.
    """
    shares, share_chances = np.array([RARE, 0.25, 0.6, 0.95]), [0.3, 0.1, 0.1, 0.5]
    mixes = np.vstack([0.95 * np.eye(PULLS) + 0.05 * PULL_CHANCES, PULL_CHANCES])
    prior = np.outer(share_chances, np.append(0.8 * PULL_CHANCES, 0.2))
    return prior.ravel(), np.kron(shares, mixes.T).ravel()


_CROWD_PRIOR, _CROWD_SHARES = _crowds()


@inlined
def _sum_surplus(estimator: Scores) -> None:
    records = estimator.records
    fill_lanes(estimator.surplus, 0.0)
    for index in range(record_count(records)):
        sums = estimator.surplus[evaluator_of(records, index)]
        for pull in range(PULLS):
            sums[pull] += records.beliefs[index]["surplus"][pull]


@inlined
def learn_fan_shares(estimator: Scores) -> None:
    """Set each ρ[b], the share of evaluators who are fans with that b, to its posterior mean.

    The likelihood of an evaluator's records is proportional to K + Σ ρ[b]·surplus[b].
    """
    _sum_surplus(estimator)
    chances = load(_CROWD_PRIOR, 0)
    for evaluator in range(estimator.estimates.evaluators):
        surplus = estimator.surplus[evaluator]
        if surplus[0] != 0.0:  # or else no record of theirs has been judged
            evidence = splat(float(estimator.estimates.arms))
            for pull in range(PULLS):
                shares = load(_CROWD_SHARES, pull * LANES)
                evidence = multiply_add(shares, splat(surplus[pull]), evidence)
            chances = normalised(multiply(chances, evidence))
    for pull in range(PULLS):
        share = total(multiply(chances, load(_CROWD_SHARES, pull * LANES)))
        estimator.posterior.crowd[0]["fan_shares"][pull] = share


@inlined
def _update_chances(estimator: Scores) -> None:
    """Give each record the chance ρ[b]·(1 + its surplus[b])/(K + Σ ρ·surplus) of each b."""
    records, shares = estimator.records, estimator.posterior.crowd[0]["fan_shares"]
    for index in range(record_count(records)):
        belief, evaluator = records.beliefs[index], evaluator_of(records, index)
        if estimator.trusted[evaluator]:
            continue
        evidence, chance, mean, square = float(estimator.estimates.arms), 0.0, 0.0, 0.0
        for pull in range(PULLS):
            evidence += shares[pull] * estimator.surplus[evaluator, pull]
            one = shares[pull] * (1.0 + belief["surplus"][pull])
            chance += one
            mean += one * PULL_VALUES[pull]
            square += one * PULL_VALUES[pull] ** 2
        belief["chance"], belief["pull"], belief["square"] = chance / evidence, 0.0, 0.0
        if belief["chance"] > _IGNORED:
            kept = (belief["chance"] - _IGNORED) / ((1.0 - _IGNORED) * chance)
            belief["pull"], belief["square"] = kept * mean, kept * square


@inlined
def _sum_weight_evidence(estimator: Scores) -> None:
    """Add up A and B, which tell of w, by evaluator and by record."""
    estimates, cells, records = estimator.estimates, estimator.cells, estimator.records
    by_evaluator, by_record = estimator.by_evaluator, estimator.by_record
    fill_lanes(by_evaluator, 0.0)
    for index in range(record_count(records)):
        by_record[index, INFORMATION] = by_record[index, AGREEMENT] = 0.0
    for cell in range(cells.used[0]):
        evaluator, pair = cells.group[cell], cells.pair[cell]
        q = estimates.margin[pair]
        votes, lead = counted_votes(records, cells, cell, estimates.weight[evaluator] * q)
        square = q * q + 1.0 / larger(estimates.evidence[pair], 1.0)  # Q
        information, agreement = votes * square, lead * q
        by_evaluator[INFORMATION, evaluator] += information
        by_evaluator[AGREEMENT, evaluator] += agreement
        for side in range(2 * cell, 2 * cell + 2):
            sums = by_record[records.sides[side]["record"]]
            sums[INFORMATION] += information
            sums[AGREEMENT] += agreement


@inlined
def _patience(votes: float) -> float:
    """Return a factor for the odds of a fan, by which a doubt that votes cannot resolve fades."""
    return _PATIENCE / (_PATIENCE + votes)


@inlined
def _is_suspect(estimator: Scores, index: int) -> bool:
    is_long = estimator.records.beliefs[index]["votes"] >= SHORTEST
    return is_long and not estimator.trusted[evaluator_of(estimator.records, index)]


@inlined
def _find_likelihoods(estimator: Scores, index: int, pulls: int, out: Floats) -> None:
    records, posterior, sums = estimator.records, estimator.posterior, estimator.by_evaluator
    belief, evaluator = records.beliefs[index], evaluator_of(records, index)
    information = sums[INFORMATION, evaluator] - estimator.by_record[index, INFORMATION]
    agreement = sums[AGREEMENT, evaluator] - estimator.by_record[index, AGREEMENT]
    scale = _MOST_VOTES / (_MOST_VOTES + information)
    start_record(estimator.grid, pulls, scale * information, scale * agreement)
    by_taste = posterior.crowd[0]["own_taste"] * belief["information"]
    tempering = 1.0 / (1.0 + belief["votes"] / _MOST_VOTES + by_taste)
    log_odds = posterior.pairs[LOG_ODDS]
    add_record(estimator.grid, pulls, records, index, estimator.cells, log_odds, tempering)
    sum_over_weights(estimator.grid, pulls, out)


@inlined
def _prior_odds(estimator: Scores, index: int) -> float:
    """Return the odds of a fan over ρ[b], given the evaluator's records on the other arms."""
    belief, surplus = estimator.records.beliefs[index], estimator.surplus
    elsewhere, evaluator = float(estimator.estimates.arms), evaluator_of(estimator.records, index)
    for pull in range(PULLS):
        others = surplus[evaluator, pull] - belief["surplus"][pull] - 1.0
        elsewhere += estimator.posterior.crowd[0]["fan_shares"][pull] * others
    return _patience(belief["votes"]) / elsewhere


@inlined
def _weigh_cases(estimator: Scores, arm: int) -> Floats:
    """Return the posterior of the shift and the kind of crowd, given every record on the arm.

    Each suspect's likelihoods are left in the grid, divided by their part in that posterior.
    """
    records, shares = estimator.records, estimator.posterior.crowd[0]["fan_shares"]
    score = add(load(_CASE_SHIFTS, 0), splat(estimator.posterior.scores[arm]))
    prior = exponential(multiply(multiply(score, score), splat(-0.5)))
    chances = normalised(multiply(prior, load(_CASE_WEIGHTS, 0)))
    index, suspects = records.first_of_arm[arm], 0
    while index != END:
        out, is_suspect = estimator.grid.likelihoods[suspects], _is_suspect(estimator, index)
        _find_likelihoods(estimator, index, PULLS + 1 if is_suspect else 1, out)
        either = load(out, 0)
        if is_suspect:
            odds = _prior_odds(estimator, index)
            for pull in range(PULLS):
                fan = load(out, (pull + 1) * LANES)
                either = multiply_add(splat(odds * shares[pull]), fan, either)
            inverse = divide(splat(1.0), maximum(either, splat(1e-120)))
            for pull in range(PULLS + 1):
                store(out, pull * LANES, multiply(load(out, pull * LANES), inverse))
            suspects += 1
        chances = normalised(multiply(chances, either))
        index = records.links[index]["next_of_arm"]
    return chances


@inlined
def _square_weight(estimator: Scores, index: int) -> float:
    return estimator.estimates.weight[evaluator_of(estimator.records, index)] ** 2


@inlined
def _check_arm(estimator: Scores, arm: int) -> None:
    """Set the Bayes factors of the arm's suspects.

    Only good witnesses tell a fan from the one good judge, so the factors shrink where the other
    voters on the arm have a small Σ w². With two arms, nothing does.
    """
    records, chances = estimator.records, _weigh_cases(estimator, arm)
    index, witnesses = records.first_of_arm[arm], 0.0
    while index != END and estimator.estimates.arms > 2:
        witnesses += _square_weight(estimator, index)
        index = records.links[index]["next_of_arm"]
    index, suspects = records.first_of_arm[arm], 0
    while index != END:
        belief = records.beliefs[index]
        fill(belief["surplus"], 0.0)
        if _is_suspect(estimator, index):
            found = estimator.grid.likelihoods[suspects]
            honest = total(multiply(chances, load(found, 0))) + 1e-10
            others = larger(witnesses - _square_weight(estimator, index), 0.0)
            scale = smaller(others / _WITNESSES, 1.0) ** 4 * _patience(belief["votes"]) / honest
            for pull in range(PULLS):
                fan = total(multiply(chances, load(found, (pull + 1) * LANES)))
                belief["surplus"][pull] = scale * fan - 1.0
            suspects += 1
        index = records.links[index]["next_of_arm"]


@inlined
def _activity(estimator: Scores, arm: int) -> float:
    """Return an arm's votes, and a little of all the others, since those tell of each w."""
    elsewhere = estimator.votes[0] / (2 * estimator.estimates.arms)
    return estimator.records.by_arm[ARM_VOTES, arm] + elsewhere


@inlined
def _most_overdue(estimator: Scores) -> int:
    """Return the arm that is furthest past its next check, or END if none is due."""
    found, most = END, 1.0
    for arm in range(estimator.estimates.arms):
        activity, due = _activity(estimator, arm), estimator.posterior.arms[NEXT_CHECK, arm] + 1e-9
        if activity > most * due and estimator.records.by_arm[LONGEST, arm] >= SHORTEST:
            found, most = arm, activity / due
    return found


@inlined
def find_favourites(estimator: Scores) -> None:
    """Check the arms that are due, and bring every record's chances up to date."""
    posterior, votes = estimator.posterior, estimator.votes[0]
    arm = _most_overdue(estimator) if votes >= posterior.crowd[0]["next_checks"] else END
    if arm == END:
        return
    _sum_weight_evidence(estimator)
    _sum_surplus(estimator)
    cells = 0.0
    while arm != END and cells < _MOST_CELLS:
        _check_arm(estimator, arm)
        posterior.arms[NEXT_CHECK, arm] = _GROWTH * _activity(estimator, arm) + _NEWS
        cells += estimator.records.by_arm[ARM_CELLS, arm]
        arm = _most_overdue(estimator)
    if arm == END:
        posterior.crowd[0]["next_checks"] = _CHECKS_APART * votes
    learn_fan_shares(estimator)
    _update_chances(estimator)
