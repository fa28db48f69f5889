"""The estimates as a plain rule, ours or a user's, reads and writes them: behind index checks."""

import math

from fastduel.estimators import estimates as raw
from fastduel.estimators.estimates import Estimates
from fastduel.kernels.choice import larger, smaller
from fastduel.kernels.jit import inlined
from fastduel.kernels.pairs import pair_index
from fastduel.kernels.random import Stream
from fastduel.policies.coins import draw_preference


@inlined
def _same_arm(estimates: Estimates, i: int, j: int) -> bool:
    if not (0 <= i < estimates.arms and 0 <= j < estimates.arms):
        raise IndexError("an arm's index is out of range")
    return i == j


@inlined
def _check_evaluator(estimates: Estimates, evaluator: int) -> None:
    if not 0 <= evaluator < estimates.evaluators:
        raise IndexError("an evaluator's index is out of range")


@inlined
def preference(estimates: Estimates, i: int, j: int) -> float:
    """p̂[i,j], the estimated chance that i beats j. It is ½ for equal arms and unvoted pairs."""
    return 0.5 if _same_arm(estimates, i, j) else raw.preference(estimates, i, j)


@inlined
def radius(estimates: Estimates, i: int, j: int, t: int) -> float:
    """The confidence radius of p̂[i,j] in round t: 0 for equal arms, infinite without votes."""
    return (
        0.0
        if _same_arm(estimates, i, j)
        else raw.width(estimates, i, j) * raw.scale_at(estimates, t)
    )


@inlined
def width(estimates: Estimates, i: int, j: int) -> float:
    """The radius over sqrt(ln t), for a rule with a logarithm of its own."""
    return 0.0 if _same_arm(estimates, i, j) else raw.width(estimates, i, j)


@inlined
def evidence(estimates: Estimates, i: int, j: int) -> float:
    """Σ n·w²: what the pair's votes are worth in perfect ones. If pooled, it is their number."""
    return 0.0 if _same_arm(estimates, i, j) else raw.evidence(estimates, i, j)


@inlined
def votes(estimates: Estimates, i: int, j: int) -> float:
    """The number of votes on the pair."""
    return 0.0 if _same_arm(estimates, i, j) else raw.vote_count(estimates, i, j)


@inlined
def wins(estimates: Estimates, i: int, j: int) -> float:
    """p̂[i,j]·Σ n·w²: i's wins over j, counted in perfect votes."""
    if _same_arm(estimates, i, j):
        return 0.0
    return raw.preference(estimates, i, j) * raw.evidence(estimates, i, j)


@inlined
def draw(estimates: Estimates, i: int, j: int, rng: Stream) -> float:
    """A draw of p[i,j] from Beta(wins[i,j] + 1, wins[j,i] + 1). It is ½ for equal arms."""
    return 0.5 if _same_arm(estimates, i, j) else draw_preference(estimates, i, j, rng)


@inlined
def divergence(p: float) -> float:
    """d(p) = p·ln 2p + (1 − p)·ln 2(1 − p), the divergence of a coin from a fair one."""
    low = smaller(p, 1.0 - p)
    return low * math.log(2.0 * low + 1e-300) + (1.0 - low) * math.log(2.0 - 2.0 * low)


@inlined
def reliability(estimates: Estimates, evaluator: int) -> float:
    """η̂. It is 1 for the pooled estimator, and the true η for the known-bias one."""
    _check_evaluator(estimates, evaluator)
    return raw.reliability_of(estimates, evaluator)


@inlined
def _as_margin(chance: float) -> float:
    if math.isnan(chance):
        raise ValueError("an estimate is NaN")
    return larger(smaller(2.0 * chance - 1.0, 1.0), -1.0)


@inlined
def set_pair(
    estimates: Estimates, i: int, j: int, preference: float, width: float, evidence: float
) -> None:
    """Publish p̂[i,j], its radius over sqrt(ln t), and its worth in perfect votes."""
    if _same_arm(estimates, i, j) or not (width >= 0.0 and 0.0 <= evidence < math.inf):
        raise ValueError("set_pair needs two different arms, and a width and evidence of 0 or more")
    pair = pair_index(i, j)
    estimates.margin[pair] = _as_margin(preference) * (1.0 if i < j else -1.0)
    estimates.width[pair], estimates.evidence[pair] = width, evidence


@inlined
def set_reliability(estimates: Estimates, evaluator: int, reliability: float) -> None:
    """Publish an evaluator's η̂."""
    _check_evaluator(estimates, evaluator)
    estimates.weight[evaluator] = _as_margin(reliability)


@inlined
def cost(estimates: Estimates, evaluator: int) -> float:
    """The price of asking this evaluator."""
    _check_evaluator(estimates, evaluator)
    return estimates.cost[evaluator]


@inlined
def raw_wins(estimates: Estimates, i: int, j: int) -> float:
    """The votes for i over j as they were cast, whatever the estimator. A tie counts half."""
    if not len(estimates.raw_wins):
        raise ValueError("raw counts are kept only for a rule that reads them")
    return 0.0 if _same_arm(estimates, i, j) else estimates.raw_wins[-1, i, j]


@inlined
def wins_by(estimates: Estimates, evaluator: int, i: int, j: int) -> float:
    """One evaluator's votes for i over j."""
    _check_evaluator(estimates, evaluator)
    if len(estimates.raw_wins) < 2:
        raise ValueError("counts by evaluator are kept only for a rule that reads them")
    return 0.0 if _same_arm(estimates, i, j) else estimates.raw_wins[evaluator, i, j]


@inlined
def votes_by(estimates: Estimates, evaluator: int, i: int, j: int) -> float:
    """One evaluator's votes on the pair."""
    return wins_by(estimates, evaluator, i, j) + wins_by(estimates, evaluator, j, i)
