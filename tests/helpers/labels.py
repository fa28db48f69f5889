ODD_LABELS = ["<b>$x_1&", "=1+1", "_hidden $\\nope$", "red\x1b[31m"]
