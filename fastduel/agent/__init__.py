"""Run a policy live, save it, and rank its arms."""
