"""Each file here declares one selection rule, as `RULE`."""
