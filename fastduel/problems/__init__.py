"""Descriptions of problems: their arms, crowds, arrivals and phases."""
