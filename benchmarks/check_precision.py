"""The single-precision descent against the double-precision one, as in docs/performance.md.

python -m benchmarks.check_precision       # about 4 minutes
"""

from unittest import mock

import numpy as np
from scipy import stats

import fastduel as fd
from fastduel.estimators import unknown
from fastduel.estimators.estimates import count_vote, refit, reset_estimator
from fastduel.estimators.least_squares import Double, Single
from fastduel.kernels.jit import Kernel
from fastduel.kernels.vote import logged_vote
from fastduel.support.sizes import Sizes

# Policy, evaluators, horizon. The last has sparse cells.
REGRET_CASES = [("bs-un", 10, 10_000), ("dts-b", 10, 10_000), ("bs-un-pooled", 300, 2000)]
# Policy, arms, evaluators, horizon. Few votes make many ties.
TIE_CASES = [("bs-un", 10, 3, 400), ("bs-un-pooled", 20, 1, 600), ("bs-un-pooled", 10, 200, 150)]
DRIFT_POLICIES = ["bs-un", "bs-un-pooled", "bs-un:refit_every=30000000"]
_CHUNK = 100_000


def regrets(policy, evaluators, horizon, replicates, precision):
    problem = fd.BradleyTerry(10, evaluators)
    with mock.patch.object(unknown, "Single", precision):
        results = fd.simulate(
            problem, policy, horizon, replicates, gap="borda", checkpoints=1, n_jobs=1
        )
    return results.curves["cumulative_average_regret"].to_numpy()


def compare_regret(*case):
    """Return both mean regrets, their difference's standard error, and the share of equal runs."""
    single, double = regrets(*case, Single), regrets(*case, Double)
    return {
        "single": single.mean(),
        "double": double.mean(),
        "error": stats.sem(single - double),
        "same": np.mean(single == double),
        "p": stats.ks_2samp(single, double, method="asymp").pvalue,
    }


def favouritism(policy, arms, evaluators, horizon, replicates):
    """Among equal arms, return two p-values: that all are played alike, and that no end leads."""
    problem = fd.Instance(np.full((arms, arms), 0.5), 0.8, evaluators=evaluators)
    shares = []
    for replicate in range(replicates):
        rounds = fd.trace(problem, policy, horizon, replicate=replicate)
        plays = np.concatenate([rounds["first"], rounds["second"]])
        shares.append(np.bincount(plays, minlength=arms) / len(plays))
    mean_index = np.array(shares) @ np.arange(arms)
    return {
        "alike": stats.friedmanchisquare(*np.transpose(shares)).pvalue,
        "level": stats.ttest_1samp(mean_index, (arms - 1) / 2).pvalue,
    }


@Kernel
def hear(estimator, votes, is_new):
    """Take in rows of evaluator, first, second and outcome, as a simulation does."""
    if is_new:
        reset_estimator(estimator, estimator.centre)
    for row in range(len(votes)):
        count_vote(estimator, logged_vote(votes, row, 0))
        refit(estimator)


def drift(policy, total):
    """Give both precisions the same votes. Return their largest gap after each 100,000."""
    eta, rng = np.array([0.9, 0.8, 0.7, 0.55, 0.2]), np.random.default_rng(0)
    scores, (high, low) = np.linspace(1, -1, 6), np.tril_indices(6, -1)
    truth = 1 / (1 + np.exp(scores[high] - scores[low]))
    sizes, options = Sizes(6, len(eta), total), fd.Policy(policy).estimator_options
    states, gaps = [unknown.new_unknown(sizes, options, one()) for one in (Single, Double)], []
    for heard in range(0, total, _CHUNK):
        who, pair = rng.integers(len(eta), size=_CHUNK), rng.integers(len(low), size=_CHUNK)
        won = rng.random(_CHUNK) < 0.5 + (2 * eta[who] - 1) * (truth[pair] - 0.5)
        votes = np.column_stack([who, low[pair], high[pair], won]).astype(float)
        for state in states:
            hear(state, votes, heard == 0)
        single, double = (state.estimates for state in states)
        assert single.votes.sum() == heard + _CHUNK
        widths = single.width[: len(low)] / double.width[: len(low)] - 1
        errors = single.margin - double.margin, single.weight - double.weight, widths
        gaps.append(np.abs(np.concatenate(errors)).max())
    return np.array(gaps)


def main():
    for case in REGRET_CASES:
        text = "regret {single:.1f} against {double:.1f} (± {error:.1f}), p = {p:.2f}, {same:.0%}"
        print(*case, text.format(**compare_regret(*case, 2000)), "of runs the same", flush=True)
    for case in TIE_CASES:
        print(*case, "p = {alike:.2f} and {level:.2f}".format(**favouritism(*case, 4000)))
    for policy in DRIFT_POLICIES:
        gaps = drift(policy, 10**8)
        print(policy, f"differs by {gaps[:10].max():.1e} up to 10⁶ votes, {gaps.max():.1e} to 10⁸")


if __name__ == "__main__":
    main()
