"""The selection rules. Each file declares one, as `RULE`."""
