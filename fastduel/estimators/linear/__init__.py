"""Estimators of θ, for arms whose utility is a linear function of their features."""
