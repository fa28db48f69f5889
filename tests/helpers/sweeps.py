SPEC = {
    "policies": ["ucb", "bs-k"],
    "horizon": 20,
    "replicates": 3,
    "checkpoints": 2,
    "problem": {"arms": [3, 4], "evaluators": 2},
}


def rows(results):
    order = ["policy", *results.axes, "replicate", "round"]
    return results.curves.sort_by([(name, "ascending") for name in order]).to_pydict()
