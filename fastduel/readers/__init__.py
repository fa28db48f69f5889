"""Matrices and vote logs, from files and tables."""
