"""Grids of experiments that are stored as they run, and can be resumed."""
