"""Scores and reliabilities from a log of votes."""
