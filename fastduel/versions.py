"""The versions that stored data carries."""

__version__ = "0.1.0"

# Raise this with any change that alters the numbers for a given seed.
ENGINE_VERSION = 1

# The built-in options of release 0.1.0. Stored keys name them even at their defaults.
FIRST_OPTIONS = (
    *("alpha", "alpha_rule", "radius", "weighting", "gamma"),
    *("sweeps", "refit_every", "trusted", "cap", "explore"),
)
