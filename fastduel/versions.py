"""The versions that stored data carries."""

__version__ = "0.3.0"

# Raise this with any change that alters the numbers for a given seed.
ENGINE_VERSION = 3
