"""Figures, tables and pages, and the escaping that keeps users' text as text."""
