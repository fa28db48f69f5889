"""Reads matrices and vote logs from files and tables."""
