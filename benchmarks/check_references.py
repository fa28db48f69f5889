"""Regret against published figures, as in docs/rules.md and docs/paper-measured.md.

    python -m benchmarks.check_references [REPLICATES]

Exits with 1 if a checked figure is missed. The baselines' matrices are found through FASTDUEL_DATA.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa

import fastduel as fd
from fastduel.paper import COLUMNS, PUBLISHED
from fastduel.sweeps.source import open_source

AVERAGE, WEAK = "cumulative_average_regret", "cumulative_weak_regret"
CHECKED = ("RC", "RUCB", "MBTW", "UCB", "BS-K", "BS-UN")
MATRICES = ("six_rankers", "arithmetic", "cyclic", "mslr5_non_condorcet")
# Average regret at T = 10,000 on each matrix, and its standard error where that is known. They were
# measured with Komiyama's duelingbanditlib, Wu's DuelingBandits, Li's MergeDTS and Kolpaczki's
# Piecwise-Stationary-Dueling-Bandits. One at the level of uniform play would test nothing.
OTHERS_CODE = {
    "rucb": [(397.3, 6.1), (285.1, 7.7), (77.7, 2.4)],
    "rmed1": [(201.9, 3.6), (141.9, 3.8), (52.2, 2.0)],
    "rcs": [(258, 0), (193, 0), (94, 0)],
    "dts": [(97.0, 3.5), (86.4, 3.2), (34.0, 0.8), (1088.1, 46.6)],
    "dts-plus": [(94.1, 4.0), (82.0, 2.6), (35.1, 0.8), (1064.1, 42.9)],
    "rmed2": [(230.8, 3.8), (173.6, 3.3), (11.8, 0.6)],
    "rmed2fh": [(235.4, 4.7), (193.7, 4.8), (15.7, 1.1)],
    "ccb": [(391.2, 5.6), (283.0, 5.4), (79.8, 1.8), (1975.1, 19.1)],
    "ecw-rmed": [(231.8, 5.4), (195.7, 6.4), (65.7, 1.9), (1523.3, 35.6)],
    "if2": [(588.0, 15.6), (1327.9, 32.5), (349.5, 8.1)],
    "btm:kappa=1.44": [None, (1524.5, 4.0)],
    "savage": [None, (963.0, 7.3), (76.2, 1.8)],
    "self-sparring": [(97.6, 5.2), (95.1, 6.0), (45.8, 3.1)],
    "merge-rucb": [(463.3, 40.9), (566.1, 35.5), (61.4, 5.2)],
    "merge-dts": [(447.8, 21.3), (444.1, 24.6), (80.0, 2.5)],
    "btw-reset": [(263.4, 0.3), (129.7, 1.2), (129.2, 0.9)],
}
JUDGED_BY_WEAK_REGRET = ("btw-reset",)  # their figures above are of that


def show(title, rows):
    print(f"\n## {title}\n\n{fd.format_table(pa.Table.from_pylist(rows), 'markdown')}", flush=True)


def mean_and_error(values):
    return values.mean(), values.std(ddof=1) / np.sqrt(len(values))


def written(values):
    return "{:.0f} ± {:.0f}".format(*mean_and_error(values))


def regrets(problem, policies, replicates):
    """Each policy's final average regrets."""
    curves = fd.simulate(problem, policies, replicates=replicates, checkpoints=1).curves
    return dict(zip(policies, curves[AVERAGE].to_numpy().reshape(-1, replicates), strict=True))


def baseline_rows(data, replicates, policies=OTHERS_CODE):
    """A figure is met within 15%, or within three standard errors of the difference."""
    for policy in policies:
        metric = WEAK if policy in JUDGED_BY_WEAK_REGRET else AVERAGE
        for name, figure in zip(MATRICES, OTHERS_CODE[policy], strict=False):
            if figure:
                problem = fd.Instance(fd.read_matrix(Path(data, "matrices", f"{name}.txt")), 1.0)
                gap = "copeland" if name == MATRICES[-1] else "condorcet"
                results = fd.simulate(problem, policy, replicates=replicates, gap=gap)
                (row,), (theirs, error) = results.summary().to_pylist(), figure
                allowed = max(0.15 * theirs, 3 * np.hypot(error, row[f"{metric}_se"]))
                yield {
                    "policy": policy,
                    "matrix": name,
                    "ours": row[metric],
                    "theirs": theirs,
                    "off by": row[metric] / theirs - 1,
                    "met": bool(abs(row[metric] - theirs) <= allowed),
                }


def table1_rows(columns, replicates):
    for variance, a in columns:
        problem, policies = (
            fd.table1_instance(variance, a),
            open_source("paper-reconstructed").data["policies"],
        )
        results = fd.simulate(problem, policies, replicates=replicates, gap="condorcet")
        for name, row in zip(PUBLISHED, results.summary().to_pylist(), strict=True):
            average, weak = PUBLISHED[name][COLUMNS.index((variance, a))]
            yield {
                "column": f"σ²={variance:g}, a={a}",
                "policy": name,
                "average": row[AVERAGE],
                "±": row[f"{AVERAGE}_se"],
                "median": row[f"{AVERAGE}_median"],
                "published": average,
                "off by": row[AVERAGE] / average - 1,
                "checked": name in CHECKED and variance < 4 and (name, a) != ("BS-UN", 1),
                "weak": row[WEAK],
                "published weak": weak,
            }


def spread_over_all(values, kept):
    """Give each replicate a term, with the mean and the standard error of the kept ones' mean."""
    mean = values[kept].mean()
    return mean + np.where(kept, values - mean, 0) / kept.mean()


def claim_rows(replicates):
    """Paired differences. Crowds no better than chance are left out under Beta(1,1) only."""
    aware = ["bs-k", "bs-un", "bs-k-pooled", "bs-un-pooled"]
    gains = {}
    for variance, a in COLUMNS:
        least = 0.5 if a == 1 else 0.0
        problem = fd.BradleyTerry(score_variance=variance, reliability=fd.Beta(a, 1))
        found = regrets(problem, ["ucb", *aware], replicates)
        perfect = regrets(fd.BradleyTerry(10, 10, variance, 1.0), ["ucb"], replicates)["ucb"]
        means = fd.simulate(problem, "uniform", 1, replicates).curves["mean_reliability"]
        gain = {"cost of bias": found["ucb"] - perfect}
        gain |= {f"gain of {name}": found["ucb"] - found[name] for name in aware}
        gains[variance, a] = gain, means.to_numpy() > least
    for (variance, a), (gain, kept) in gains.items():
        cells = {name: written(values[kept]) for name, values in gain.items()}
        yield {"instances": f"σ²={variance:g}, a={a}", **cells}
    for label, one, other in (
        ("a=1 minus a=3", (2, 1), (2, 3)),
        ("σ²=1 minus σ²=4", (1, 2), (4, 2)),
    ):
        (first, kept), (second, _) = gains[one], gains[other]
        cells = {name: written(spread_over_all(first[name], kept) - second[name]) for name in first}
        yield {"instances": label, **cells}


def coverage_rows(replicates):
    for policy in (
        "bs-k:alpha_rule=fixed",
        "bs-k",
        "bs-k-pooled",
        "bs-un:alpha_rule=fixed",
        "bs-un",
        "bs-un-pooled",
    ):
        table = fd.theory.coverage(fd.table1_instance(), policy, replicates=replicates)
        last = table.to_pylist()[-1]
        yield {
            "policy": policy,
            "mean coverage": last["mean_coverage"],
            "worst pair": last["worst_coverage"],
            "Ξ": fd.theory.shortfall_sum(table, 10)[-1],
        }


def main(replicates=1000):
    missed = []
    if data := os.environ.get("FASTDUEL_DATA"):
        rows = list(baseline_rows(data, replicates))
        show("Baselines against others' code", rows)
        missed += [row for row in rows if not row["met"]]
    else:
        print("Skipping the baselines: set FASTDUEL_DATA to the folder of public data.")
    rows = list(table1_rows(COLUMNS, replicates))
    show("Table 1, reconstructed", rows)
    missed += [row for row in rows if row["checked"] and abs(row["off by"]) > 0.15]
    show("The paper's claims, on random instances", list(claim_rows(replicates)))
    show("Coverage at round 10,000", list(coverage_rows(replicates)))
    print(f"\n{len(missed)} checked figures missed", *missed, sep="\n")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
