"""The policies that stop, and bs-ts-k, as in docs/stopping.md and docs/bs-ts-measured.md.

python -m benchmarks.check_stopping [REPLICATES]
"""

import sys

import fastduel as fd
from benchmarks.check_references import AVERAGE, show

HONEST = "beta(2,1,min_mean=0.55)"
FINDERS = ("bs-find", "bs-find:ask=thompson")
RANKERS = ("active-ranking", "active-ranking:k=5", "active-ranking:k=all")
BASELINES = ("knockout", "borda-elimination", *RANKERS)
AUTHORS = ("active-ranking:kappa=1", "active-ranking:k=all,kappa=1")
CROWDS = {
    "worse than chance": (0, 0.5),
    "to 0.55": (0.5, 0.55),
    "to 0.6": (0.55, 0.6),
    "above": (0.6, 1),
}
VOTES = {"median": "_median", "mean": "", "95th pct": "_q95"}
HARDER = {
    "Intransitive, pair variance 1": lambda: fd.Intransitive(reliability=HONEST, pair_variance=1),
    "Intransitive, pair variance 4": lambda: fd.Intransitive(reliability=HONEST, pair_variance=4),
    "1,000 evaluators": lambda: fd.BradleyTerry(evaluators=1000, reliability=HONEST),
    "Beta(1,1) crowds, half of them hostile": lambda: fd.BradleyTerry(reliability="beta(1,1)"),
}


def rows(problem, policies, replicates, horizon=10**9):
    results = fd.simulate(problem, policies, horizon, replicates, checkpoints=1)
    for row in results.summary().to_pylist():
        votes = {name: row[f"votes_to_stop{key}"] for name, key in VOTES.items()}
        shares = {name: f"{row[name]:.1%}" for name in ("stopped", "wrong_answer")}
        yield {"policy": row["policy"], **shares, **votes}


def rows_by_crowd(policies, replicates):
    """Yield the wrong answers on the default problem, by the crowd's mean reliability."""
    for policy in policies:
        curves = fd.simulate(fd.BradleyTerry(), policy, 10**9, replicates, checkpoints=1).curves
        mean, wrong = (curves[name].to_numpy() for name in ("mean_reliability", "wrong_answer"))
        row = {"policy": policy, "all": f"{wrong.mean():.1%}"}
        for name, (low, high) in CROWDS.items():
            own = wrong[(low < mean) & (mean <= high)]
            row[name] = f"{own.sum():.0f} of {len(own)}"
        yield row


def told_rows(replicates):
    for variance, a in ((1, 2), (2, 2), (2, 1), (2, 3)):
        problem, policies = fd.table1_instance(variance, a), ["bs-ts-k", "bs-ts"]
        summary = fd.simulate(problem, policies, replicates=replicates, gap="condorcet").summary()
        found = dict(zip(policies, summary[AVERAGE].to_pylist(), strict=True))
        yield {
            "instance": f"σ²={variance}, a={a}",
            **found,
            "bound": fd.theory.lower_bound(problem, 10**4),
        }


def main(replicates=2000):
    show("Told η", list(told_rows(replicates)))
    problem = fd.BradleyTerry(reliability=HONEST, arrivals="chosen")
    show("Random instances", list(rows(problem, [*BASELINES, *AUTHORS, *FINDERS], replicates)))
    show("A perfect crowd", list(rows(fd.BradleyTerry(reliability=1), AUTHORS[1:], replicates)))
    show("Any Beta(2,1) crowd", list(rows_by_crowd([*BASELINES, *AUTHORS], 2 * replicates)))
    harder = [
        {"problem": name, **row}
        for name, build in HARDER.items()
        for row in rows(build(), FINDERS[:1], replicates, 10**5)
    ]
    show("Where bs-find's model is wrong", harder)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
