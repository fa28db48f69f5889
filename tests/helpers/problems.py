import numpy as np

import fastduel as fd

CYCLE = [[0.5, 0.9, 0.3], [0.1, 0.5, 0.6], [0.7, 0.4, 0.5]]


EVERYTHING = {
    "tie_rate": 0.1,
    "abstain_rate": [0.3, 0, 0.1],
    "favourite_bias": 0.3,
    "taste_variance": 0.5,
    "position_bias": 0.1,
    "delay": "geometric(3)",
    "reliability": "uniform(0.6,1)",
    "arrivals": "chosen",
    "cost": [1, 2, 4],
}


WILD = fd.Phases(
    {
        1: fd.Mallows(4),
        21: {"tie_rate": 0.5, "delay": 7},
        41: fd.BradleyTerry(4, drift=0.1),
        51: {"delay": "batch(8)"},
    },
    **EVERYTHING,
)


def traced(problem, horizon=3000, policy="uniform", **more):
    return fd.trace(problem, policy, horizon, **more).to_pandas()


LADDER = fd.Instance((0.5 + 0.11 * (np.arange(5) - np.arange(5)[:, None]))[::-1, ::-1], 1)
