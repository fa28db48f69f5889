import dataclasses

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.vote_logs import simulated_log

LOG = pa.table(
    {
        "left": list("xyyzx" * 4),
        "right": list("yxxyz" * 4),
        "winner": ["left", "tie", "right", "right", "left"] * 4,
        "worker": list("aab" * 6 + "ab"),
    }
)


METHODS = ["bradley-terry", "pairwise"]


SCORES = np.linspace(1.5, -1.5, 5)


def log_of(*rows):
    """Each row is "first second winner evaluator", then how many times it occurs."""
    table = [words[:4] for words in map(str.split, rows) for _ in range(int(words[4]))]
    return pd.DataFrame(table, columns=["left", "right", "winner", "worker"])


def crowd_log(reliability, count, seed=0):
    votes = simulated_log(np.random.default_rng(seed), SCORES, np.array(reliability), count)
    votes.outcome[::13] = 0.5
    return votes


def with_counts_and_shares(votes):
    votes.outcome[::7] = 0.8
    return dataclasses.replace(votes, count=np.resize([1, 1, 0.3, 2], len(votes)))


def log_likelihood(votes, scores, eta):
    p = 1 / (1 + np.exp(scores[votes.second] - scores[votes.first]))
    chance = eta * p + (1 - eta) * (1 - p)
    each = votes.outcome * np.log(chance) + (1 - votes.outcome) * np.log(1 - chance)
    return each if votes.count is None else each * votes.count


AWKWARD = {
    "Never lost: 'x'": ["x y left a 9", "z x right b 9", "y z left a 4", "y z right b 3"],
    "2 groups": ["x y left a 6", "x y right b 2", "u v right a 5", "u v left b 1"],
    "Never won: 'n30'": [f"n{i} n{i + 1} left {'ab'[i % 2]} 1" for i in range(30)],
    "Every vote is a tie": ["x y tie a 4", "y z tie b 4"],
    "always written on one side": ["x y left a 7", "y x left b 2"],
    "against itself (2)": ["x y left a 3", "y x left b 1", "z z tie c 2"],
    "count as perfect": ["x y left a 3", "y z right b 1"],
    "may be upside down": ["x y left a 9", "x y right b 8"],
}


def rows_of(table):
    return {next(iter(row.values())): row for row in table.to_pylist()}
