"""Regret against published figures, and the paper's claims, as in docs/paper.md.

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
# Measured with Komiyama's duelingbanditlib (rucb, rmed1) and Wu's DuelingBandits (rcs, dts).
AUTHORS_CODE = {
    "six_rankers": {"rucb": 401, "rmed1": 198, "rcs": 258, "dts": 102},
    "cyclic": {"rucb": 82, "rmed1": 52, "rcs": 94, "dts": 36},
    "arithmetic": {"rucb": 279, "rmed1": 150, "rcs": 193, "dts": 75},
}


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


def baseline_rows(data, replicates):
    for name, figures in AUTHORS_CODE.items():
        problem = fd.Instance(fd.read_matrix(Path(data, "matrices", f"{name}.txt")), 1.0)
        results = fd.simulate(problem, figures, replicates=replicates, gap="condorcet")
        for row in results.summary().to_pylist():
            figure = figures[row["policy"]]
            found = {"ours": row[AVERAGE], "theirs": figure, "off by": row[AVERAGE] / figure - 1}
            yield {"matrix": name, "policy": row["policy"], **found}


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
        yield {"instances": label, **{n: written((first[n] - second[n])[kept]) for n in first}}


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
        show("Baselines against their authors' code", rows)
        missed += [row for row in rows if abs(row["off by"]) > 0.2]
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
