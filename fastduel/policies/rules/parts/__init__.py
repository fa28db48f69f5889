"""The pieces that several rules share."""
