"""Logs of real votes, and the files and tables they are read from."""
