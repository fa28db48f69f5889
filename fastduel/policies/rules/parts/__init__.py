"""Several rules share each of these parts."""
