import numpy as np
from scipy import stats


def assert_share(hits, chance):
    assert len(hits) > 100
    assert stats.binomtest(int(hits.sum()), len(hits), chance).pvalue > 1e-3


def assert_same_distribution(slow, fast, arms):
    """An agent shuffles the sides, so this compares the lower and the higher arm of each pair."""
    for side in (0, 1):
        counts = np.array([np.bincount(np.sort(s)[:, side], minlength=arms) for s in (slow, fast)])
        common = counts.sum(axis=0) >= 60
        table = np.column_stack([counts[:, common], counts[:, ~common].sum(axis=1)])
        assert stats.chi2_contingency(table[:, table.any(axis=0)]).pvalue > 1e-4
