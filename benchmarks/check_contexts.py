"""The tables of docs/contexts-measured.md: published figures, and bs-lin beside tuned baselines.

python -m benchmarks.check_contexts [references] [tuned] [harder]
"""

import itertools
import math
import sys
import tempfile
import warnings

import numpy as np

import fastduel as fd
from benchmarks.check_references import AVERAGE, show

CROWDS = {
    "perfect": 1.0,
    "beta": "beta(2,1,min_mean=0.55)",
    "mix": "mix(honest=0.6,spammers=0.2,attackers=0.2)",
}
BASELINES = ["maxinp", "maxpair-ucb", "colstim", "rcdb"]
GRID = {"beta": [0.03, 0.125, 0.25, 0.5, 1, 2, 4], "ridge": [3, 30, 300, 3000, 30_000]}
# Regret and its standard error over 10 seeds, from youngmin0oh/rcdp-public at 3ed73c6.
FRESH_CODE = {"maxpair-ucb": "322 ± 20", "rcdb": "576 ± 24"}
# The same over 5 seeds, from uclaml/VACDB at 7b1c0df, halved since it adds up the two gaps.
FIXED_CODE = {"maxinp": "293 ± 17", "maxpair-ucb": "248 ± 60", "colstim": "240 ± 37"}


def fresh(reliability, arms=10, dimension=10, score_variance=0.329, **conditions):
    conditions = {"evaluators": 10, "reliability": reliability} | conditions
    return fd.Linear(arms, dimension, math.pi, score_variance, **conditions)


def corners(rng):
    """The 32 corners of a cube, moved a little, and a θ of length 1 with two coordinates."""
    features = np.array(list(itertools.product((-1, 1), repeat=5))) + rng.uniform(-0.1, 0, (32, 5))
    theta = np.append(rng.uniform(size=2), np.zeros(3))
    return fd.Linear(features=features, theta=theta / np.linalg.norm(theta), reliability=1)


def regrets(results):
    """Return each policy's mean regret and its standard error, as text."""
    rows = results.summary().to_pylist()
    return {row["policy"]: f"{row[AVERAGE]:,.0f} ± {row[f'{AVERAGE}_se']:.0f}" for row in rows}


def references():
    found = regrets(fd.simulate(fresh(1.0), list(FRESH_CODE), 2000, 1000, checkpoints=1))
    show("Fresh features", [{"rule": n, "code": FRESH_CODE[n], "ours": found[n]} for n in found])
    options = {"update": "exact", "beta": 2 * math.sqrt(5 * math.log(4000))}
    for ridge in (0.001, 0.4):
        policies = [fd.Policy(name, label=name, ridge=ridge, **options) for name in FIXED_CODE]
        results = fd.simulate(fd.Generated(corners), policies, 4000, 200, checkpoints=1)
        rows = []
        for name, mean in regrets(results).items():
            runs = results.filter(policy=name).curves[AVERAGE].to_numpy()
            tail = {"median": np.median(runs), "above 1,000": np.mean(runs > 1000)}
            rows.append({"rule": name, "code": FIXED_CODE[name], "ours": mean} | tail)
        show(f"Fixed features, ridge={ridge}", rows)


def beside_tuned(problems, replicates, tuning_replicates=100):
    """Tune β and λ for each problem on one seed, and score the best values on another."""
    spec = {"policies": BASELINES, "horizon": 2000, "checkpoints": 1, "seed": 1, "options": GRID}
    for name, problem in problems.items():
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            grid = fd.sweep(
                spec | {"problem": {"one": problem}}, folder, replicates=tuning_replicates
            )
            best = grid.tune(share=0.9).to_pylist()
        policies = [
            fd.Policy(row["policy"], label=row["policy"], **{key: row[key] for key in GRID})
            for row in best
        ]
        print(name, [policy.text for policy in policies], flush=True)
        ours = ["bs-lin", "bs-lin-k"]
        results = fd.simulate(problem, ours + policies, 2000, replicates, checkpoints=1)
        yield {"problem": name} | regrets(results)


def tuned():
    problems = {name: fresh(crowd) for name, crowd in CROWDS.items()}
    rows = []
    for name, problem in problems.items():
        results = fd.simulate(problem, ["uniform", *BASELINES], 2000, 1000, checkpoints=1)
        rows.append({"problem": name} | regrets(results))
    show("With default options", rows)
    show("Tuned", list(beside_tuned(problems, 1000)))


def harder():
    mix = CROWDS["mix"]
    problems = {
        "3 arms, 2 features": fresh(mix, 3, 2),
        "30 arms, 20 features": fresh(mix, 30, 20),
        "clear arms": fresh(mix, score_variance=8),
        "clear arms, perfect crowd": fresh(1.0, score_variance=8),
        "close arms": fresh(mix, score_variance=0.03),
        "1,000 evaluators": fresh(mix, evaluators=1000),
        "fixed features": fresh(mix, fresh=False),
        "fans": fresh(1.0, favourite_bias=0.9),
        "a hostile majority": fresh([0.9] * 4 + [0.1] * 6, arrivals="weights(9,9,9,9,1,1,1,1,1,1)"),
    }
    show("Harder problems", list(beside_tuned(problems, 300, 50)))


if __name__ == "__main__":
    for part in (references, tuned, harder):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
