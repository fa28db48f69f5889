"""bs-ts and bs-find among fans and partial judges.

The figures are in docs/bs-ts-measured.md and docs/stopping.md.

python -m benchmarks.check_biases [REPLICATES]
"""

import sys

import numpy as np

import fastduel as fd
from benchmarks.check_bs_ts import table1_rows
from benchmarks.check_references import AVERAGE, show, written
from benchmarks.check_stopping import HONEST, rows
from fastduel.problems.instance import instance_of

JUDGED = "bs-find:trusted=0,ask=thompson"
BOTH = {"reliability": [0.9, 0.9], "cost": [20, 1]}
PANELS = {
    "The human alone": {"reliability": [0.9], "cost": 20},
    "Beside a fair judge": BOTH,
    "Beside a judge with tastes": BOTH | {"taste_variance": [0, 1]},
}


def crowd(**habits):
    return fd.BradleyTerry(reliability=HONEST, **habits)


def two_fans(replicates):
    """Return the plain crowds, with two evaluators who always pick the fourth-best arm."""
    drawn = (instance_of(crowd(), 0, replicate) for replicate in range(replicates))
    return fd.Instances(
        [
            fd.Instance(
                plain.preferences,
                plain.reliability,
                favourite_bias=[1, 1] + [0] * 8,
                favourites=int(np.argsort(plain.gaps())[3]),
            )
            for plain in drawn
        ]
    )


def worlds(replicates):
    return {
        "No favourites": crowd(),
        "favourite_bias=0.9": crowd(favourite_bias=0.9),
        "favourite_bias=0.5": crowd(favourite_bias=0.5),
        "Two fans of the fourth-best arm": two_fans(replicates),
        "taste_variance=1": crowd(taste_variance=1),
        "One shared favourite, bias 0.5": crowd(favourite_bias=0.5, favourites=0),
        "One good evaluator, nine spammers": fd.BradleyTerry(reliability=[0.9] + [0.5] * 9),
    }


def regret_rows(problem, policies, replicates):
    for policy in policies:
        curves = fd.simulate(problem, policy, replicates=replicates, checkpoints=1).curves
        yield {
            "policy": policy,
            "regret": written(curves[AVERAGE].to_numpy()),
            "ends on best": f"{curves['recommended_is_best'].to_numpy().mean():.1%}",
        }


def judge_rows(replicates):
    for name, panel in PANELS.items():
        problem = fd.BradleyTerry(arrivals="chosen", **panel)
        curves = fd.simulate(
            problem, JUDGED, 10**6, replicates, checkpoints=1, metrics=["cumulative_cost"]
        ).curves
        cost = curves["cumulative_cost"].to_numpy()
        yield {
            "panel": name,
            "stopped": f"{curves['stopped'].to_numpy().mean():.1%}",
            "wrong": f"{np.nanmean(curves['wrong_answer'].to_numpy()):.1%}",
            "median cost": np.median(cost),
            "mean cost": written(cost),
        }


def budget_rows(replicates):
    for name, panel in PANELS.items():
        problem = fd.BradleyTerry(arrivals="chosen", budget=4000, **panel)
        for row in regret_rows(problem, ["bs-ts:trusted=0,ask=thompson", JUDGED], replicates):
            yield {"panel": name} | row


def main(replicates=1000):
    regrets, answers = [], []
    for name, problem in worlds(replicates).items():
        world = {"world": name}
        regrets += [world | row for row in regret_rows(problem, ["bs-ts", "dts"], replicates)]
        answers += [world | row for row in rows(problem, ["bs-find"], replicates, 10**5)]
    show("Regret", regrets)
    show("bs-find", answers)
    show("A trusted human", list(judge_rows(replicates)))
    show("The same, with a budget of 4,000", list(budget_rows(replicates)))
    show("Table 1 instances", list(table1_rows(2 * replicates)))
    one_fair = fd.BradleyTerry(reliability=0.9, favourite_bias=[0] + [0.5] * 9, favourites=0)
    trusting = ["bs-ts", "bs-ts:trusted=0", "bs-find:trusted=0"]
    show("All but one share a favourite", list(regret_rows(one_fair, trusting, replicates)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
