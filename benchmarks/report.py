"""Print a benchmark run's figures, and draw the scaling plot.

python -m benchmarks.report RUN.json [PLOT.png]
"""

import json
import sys
from pathlib import Path

from fastduel.support.style import line_style, new_figure


def plot_scaling(records, path):
    figure, panels = new_figure(1, 2)
    for panel, axis in zip(panels[0], ("arms", "evaluators"), strict=True):
        own = [record for record in records if record["name"].startswith(f"test_{axis}[")]
        for policy in dict.fromkeys(record["params"]["policy"] for record in own):
            line = [record for record in own if record["params"]["policy"] == policy]
            sizes = [record["params"][axis] for record in line]
            times = [record["extra_info"]["ns per round"] for record in line]
            index = ["bs-k", "bs-un", "rucb", "dts", "bs-un:refit_every=100"].index(policy)
            panel.loglog(sizes, times, marker="o", label=policy, **line_style(index))
        other = "evaluators" if axis == "arms" else "arms"
        panel.set(xlabel=f"{axis} (with 10 {other})", ylabel="ns per round")
        panel.legend(frameon=False)
    figure.savefig(path, dpi=100)


def main(run, plot=None):
    records = json.loads(Path(run).read_text())["benchmarks"]
    for record in records:
        extras = "".join(f", {value:,.3f} {name}" for name, value in record["extra_info"].items())
        print(f"{record['name']}: {record['stats']['min']:.3f} s{extras}")
    if plot:
        plot_scaling(records, plot)


if __name__ == "__main__":
    main(*sys.argv[1:])
