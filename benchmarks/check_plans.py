"""A dry run's estimate, against the time that the sweep then takes.

python -m benchmarks.check_plans [POLICY ...]
"""

import sys
import tempfile
import time
import warnings

import fastduel as fd
from fastduel.policies.catalogue import BUILT_IN

# Arms, evaluators, horizon and replicates. The long ones are for policies that skip.
CASES = [(10, 10, 10_000, 200), (100, 1000, 10_000, 1), (500, 10_000, 1500, 1)]
LONG_CASES = [(10, 10, 10**7, 10), (30, 10, 10**6, 3), (100, 100, 300_000, 1)]
# For the policies that need features: the problem, horizon and replicates.
FEATURE_CASES = [
    ({"arms": 10, "dimension": 5}, 10_000, 50),
    ({"arms": 10, "dimension": 5}, 500_000, 1),
    ({"arms": 10, "dimension": 5, "fresh": False}, 1_000_000, 1),
    ({"arms": 10, "dimension": 64}, 30_000, 1),
    ({"arms": 100, "dimension": 20}, 30_000, 1),
]


def cases_for(policy):
    if policy.estimator_code.needs_features:
        return FEATURE_CASES
    cases = CASES + LONG_CASES if "skip" in policy.options else CASES
    return [({"arms": arms, "evaluators": crowd}, *rest) for arms, crowd, *rest in cases]


def main(*policies):
    warnings.simplefilter("ignore")
    for policy in policies or BUILT_IN:
        cells = []
        for problem, horizon, replicates in cases_for(fd.Policy(policy)):
            spec = {
                "policies": [policy],
                "horizon": horizon,
                "replicates": replicates,
                "problem": problem,
            }
            planned = fd.plan_sweep(spec, n_jobs=1).seconds
            with tempfile.TemporaryDirectory() as folder:
                began = time.perf_counter()
                fd.sweep(spec, folder, n_jobs=1)
                taken = time.perf_counter() - began
            cells.append(f"{planned / taken:5.2f} of {taken:5.2f} s")
        print(f"{policy:13}", *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
