"""The versions that stored data carries."""

__version__ = "0.2.0"

# Raise this with any change that alters the numbers for a given seed.
ENGINE_VERSION = 2

# The built-in options of release 0.1.0. Stored keys name them even at their defaults.
FIRST_OPTIONS = (
    *("alpha", "alpha_rule", "radius", "weighting", "gamma"),
    *("sweeps", "refit_every", "trusted", "cap", "explore"),
)
# What it recorded, which sweep format 1 does not say.
FIRST_METRICS = [
    *("cumulative_average_regret", "cumulative_weak_regret", "recommended_is_best"),
    *("preference_error", "reliability_error", "mean_reliability"),
]
