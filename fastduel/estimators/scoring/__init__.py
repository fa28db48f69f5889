"""The parts of the estimator of bs-ts, which `estimators/scores.py` joins."""
