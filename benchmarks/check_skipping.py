"""Each rule that skips, against the same rule playing every round.

python -m benchmarks.check_skipping [HORIZON] [REPLICATES]
"""

import sys

import fastduel as fd

POLICIES = (
    *("rucb", "rcs", "rmed1", "dts", "rucb-b", "rcs-b", "dts-b", "bs-ts"),
    *("bs-ts-k", "dts-plus", "ccb", "rex3", "rmed2"),
)
# These draw nothing that matters while they idle, so skipping leaves the very same runs.
UNCHANGED = ("rmed2fh", "ecw-rmed", "merge-dts", "if2", "savage", "ws-s", "knockout")
METRICS = ("cumulative_average_regret", "votes", "recommended_is_best")
CLEAR = [[0.5, 0.8, 0.85, 0.9], [0.2, 0.5, 0.7, 0.6], [0.15, 0.3, 0.5, 0.8], [0.1, 0.4, 0.2, 0.5]]
NO_WINNER = [
    [0.5, 0.9, 0.9, 0.9, 0.1],
    [0.1, 0.5, 0.9, 0.9, 0.1],
    [0.1, 0.1, 0.5, 0.9, 0.9],
    [0.1, 0.1, 0.1, 0.5, 0.9],
    [0.9, 0.9, 0.1, 0.1, 0.5],
]
CROWD = [0.95, 0.9, 0.85, 0.6]
PROBLEMS = {
    "perfect": fd.Instance(CLEAR, 1),
    "biased": fd.Instance(CLEAR, CROWD, arrivals="round-robin"),
    "no winner": fd.Instance(NO_WINNER, [1, 0.9]),
    "eventful": fd.Phases(
        {1: fd.Instance(CLEAR, CROWD, delay="geometric(20)"), 300: {"arrivals": "zipf(1)"}},
        tie_rate=0.05,
    ),
}


def differences(policy, problem, horizon, replicates):
    """For each metric: the change from skipping and its standard error, as shares of the mean."""
    both = [policy, fd.Policy(policy, skip=False, label="plain")]
    results = fd.simulate(
        problem, both, horizon, replicates, gap="copeland", checkpoints=1, metrics="votes"
    )
    for metric in METRICS:
        (row,), mean = (
            results.compare(policy, "plain", metric).to_pylist(),
            results.summary()[metric][1].as_py(),
        )
        yield metric, row["difference"] / mean, row["se"] / mean


def main(horizon=3000, replicates=20_000):
    for policy in POLICIES:
        for name, problem in PROBLEMS.items():
            found = differences(policy, problem, int(horizon), int(replicates))
            print(f"{policy:7}{name:10}", *(f"{m[-7:]} {d:+.2%} ± {e:.2%}" for m, d, e in found))


if __name__ == "__main__":
    main(*sys.argv[1:])
