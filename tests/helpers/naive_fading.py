"""A slow, obvious version of least squares over votes that fade, from docs/model.md."""

import numpy as np


def weights(rounds, now, half_life):
    """What the votes of these rounds count for in round `now`."""
    period = max(1, half_life // 10)
    fadings = (now - 1) // period - (np.asarray(rounds) - 1) // period
    return 2.0 ** (-fadings * period / half_life)


def wins_of(votes, shape, half_life):
    """Return wins[m, i, j] after a list of votes, one for each round."""
    wins = np.zeros(shape)
    for t, (evaluator, first, second, outcome) in enumerate(votes, 1):
        wins *= weights(t - 1, t, half_life) if t > 1 else 1
        wins[wins + wins.transpose(0, 2, 1) < 1e-6] = 0
        wins[evaluator, first, second] += outcome
        wins[evaluator, second, first] += 1 - outcome
    return wins


def least_squares(wins, eta, t, weighting="equal", radius="per-evaluator"):
    """Return p̂ and the adaptive radius. A cell of n < 1 votes has its terms multiplied by n."""
    n, w = wins + wins.transpose(0, 2, 1), 2 * np.array(eta)[:, None, None] - 1
    presence = np.minimum(n, 1)
    times = n if weighting == "counts" else presence
    with np.errstate(all="ignore"):
        margin = np.nansum(times * w * (2 * wins / n - 1), axis=0) / (times * w**2).sum(axis=0)
        width = np.nansum(presence * abs(w) / n**0.5, axis=0) / (presence * abs(w)).sum(axis=0)
        if radius == "pooled":
            width = n.sum(axis=0) ** -0.5
    width[np.isnan(margin)] = np.inf
    np.fill_diagonal(width, 0)
    return 0.5 + np.nan_to_num(margin).clip(-1, 1) / 2, width * np.sqrt(0.51 * np.log(t))
