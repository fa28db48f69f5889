"""The formats of runs, sweeps and agents, and the migrations that open older ones."""
