"""The figures of docs/bs-ts-measured.md.

python -m benchmarks.check_bs_ts [REPLICATES]
"""

import os
import sys
from pathlib import Path

import numpy as np

import fastduel as fd
from benchmarks.check_references import AVERAGE, WEAK, show, written
from fastduel.problems.instance import instance_of

NOT_TOLD = [
    *("ucb", "bs-un", "bs-un-pooled", "bs-ts", "rucb", "rcs", "dts", "mbtw", "rmed1"),
    *("rucb-b", "rcs-b", "dts-b", "uniform"),
]


def final(problem, policy, replicates, horizon=10_000, gap="condorcet"):
    return fd.simulate(problem, policy, horizon, replicates, gap=gap, checkpoints=1).curves


def table1_rows(replicates):
    for variance, a in ((1, 2), (2, 2), (2, 1), (2, 3)):
        curves = final(fd.table1_instance(variance, a), "bs-ts", replicates)
        cells = {name: written(curves[name].to_numpy()) for name in (AVERAGE, WEAK)}
        yield {"instance": f"σ²={variance}, a={a}", **cells}


def rival_rows(problem, replicates):
    results = fd.simulate(problem, NOT_TOLD, replicates=replicates, checkpoints=1)
    for row in results.summary().to_pylist():
        (gap,) = results.compare(row["policy"], "bs-ts").to_pylist()
        excess = f"{gap['difference']:.0f} ± {gap['se']:.0f}"
        yield {
            "policy": row["policy"],
            "average": row[AVERAGE],
            "weak": row[WEAK],
            "excess": excess,
        }


def matrix_rows(data, replicates):
    for name in ("six_rankers", "cyclic", "arithmetic", "mslr5_non_condorcet"):
        problem = fd.Instance(fd.read_matrix(Path(data, "matrices", f"{name}.txt")), 1.0)
        gap = "copeland" if name.endswith("non_condorcet") else "condorcet"
        yield {"matrix": name} | {
            f"{policy} {horizon:,}": written(
                final(problem, policy, replicates, horizon, gap)[AVERAGE].to_numpy()
            )
            for policy, horizon in (("dts", 10**4), ("bs-ts", 10**4), ("bs-ts", 10**5))
        }


def trusted_rows(replicates):
    for name, others in (("attackers", 0.2), ("made honest", 0.8)):
        problem = fd.Instance(fd.table1_instance().preferences, [0.9, 0.5, *[others] * 8])
        for policy in ("bs-ts:trusted=0", "dts-b:trusted=0", "bs-un-pooled:trusted=0"):
            curves = final(problem, policy, replicates)
            share = curves["recommended_is_best"].to_numpy().mean()
            yield {"crowd": name, "policy": policy, "ends on best": share}


def calibration_rows(replicates, rounds=(100, 300, 1000, 3000)):
    problem, claims = fd.BradleyTerry(), {t: [] for t in rounds}
    for replicate in range(replicates):
        agent, gaps = fd.Agent("bs-ts", 10, 10), instance_of(problem, 0, replicate).gaps()
        for t, *vote in zip(
            *fd.trace(problem, "bs-ts", max(rounds), 0, replicate).to_pydict().values(), strict=True
        ):
            agent.observe(*vote)
            if t in claims:
                arms = agent.leaderboard().arms.to_pylist()
                claims[t] += [gaps[row["arm"]] == 0 for row in arms if row["chance_best"] >= 0.95]
    for t, right in claims.items():
        yield {"round": t, "claims of 95%": len(right), "right": np.mean(right) if right else None}


def closest_rival_row(replicates):
    results = fd.simulate(
        fd.BradleyTerry(), ["dts-b", "bs-ts"], replicates=replicates, checkpoints=1
    )
    return results.compare("dts-b", "bs-ts").to_pylist()


def main(replicates=1000):
    show("Table 1 instances", list(table1_rows(2 * replicates)))
    if data := os.environ.get("FASTDUEL_DATA"):
        show("One perfect evaluator", list(matrix_rows(data, replicates // 2)))
    show("One trusted evaluator", list(trusted_rows(replicates)))
    show("Calibration", list(calibration_rows(replicates // 2)))
    for crowd in (fd.Beta(2, 1), fd.Beta(1, 1, min_mean=0.55)):
        show(
            f"Random instances, {crowd}",
            list(rival_rows(fd.BradleyTerry(reliability=crowd), replicates)),
        )
    show("The closest rival, with more replicates", closest_rival_row(4 * replicates))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
