"""Checks, settings, atomic files, tables and escaping."""
