"""Print a benchmark run's figures, and draw its plots.

python -m benchmarks.report RUN.json [SCALING.png [HORIZONS.png]]
"""

import itertools
import json
import sys
from pathlib import Path

from fastduel.display.canvas import drawing
from fastduel.display.looks import look_at

_CASES = "test_policy", "test_large"


def plot_scaling(records, path):
    with drawing({}) as canvas:
        panels, figure = canvas.panels(2, 5.2, 3.6), canvas.figure
    for panel, axis in zip(panels, ("arms", "evaluators"), strict=True):
        own = [record for record in records if record["name"].startswith(f"test_{axis}[")]
        for policy in dict.fromkeys(record["params"]["policy"] for record in own):
            line = [record for record in own if record["params"]["policy"] == policy]
            sizes = [record["params"][axis] for record in line]
            times = [record["extra_info"]["ns per round"] for record in line]
            index = ["bs-k", "bs-un", "rucb", "dts", "bs-un:refit_every=100"].index(policy)
            panel.loglog(sizes, times, label=policy, **look_at(index))
        other = "evaluators" if axis == "arms" else "arms"
        panel.set(xlabel=f"{axis} (with 10 {other})", ylabel="ns per round")
        panel.legend(frameon=False)
    figure.savefig(path, dpi=100)


def plot_horizons(records, path):
    with drawing({}) as canvas:
        (panel,), figure = canvas.panels(1, 5.5, 3.6), canvas.figure
    own = [record for record in records if "test_long[" in record["name"]]
    policies = list(dict.fromkeys(record["params"]["policy"] for record in own))
    for index, policy in enumerate(policies):
        line = [record for record in own if record["params"]["policy"] == policy]
        line.sort(key=lambda record: record["params"]["horizon"])
        horizons = [record["params"]["horizon"] for record in line]
        seconds = [
            record["extra_info"]["ns per round"] * 1e-9 * record["params"]["horizon"]
            for record in line
        ]
        panel.loglog(horizons, seconds, label=policy, **look_at(index))
    panel.set(xlabel="rounds", ylabel="seconds for one run")
    figure.legend(frameon=False, loc="outside right center")
    figure.savefig(path, dpi=100)


def policy_table(records):
    """Return the Markdown rows of two policies each, with their times in the two cases."""
    times = {record["name"]: record["extra_info"].get("ns per round") for record in records}
    names = [one["params"]["policy"] for one in records if one["name"].startswith("test_policy[")]
    cells = []
    for name in names:
        small, large = (float(f"{times[f'{test}[{name}]']:.2g}") for test in _CASES)
        cells.append(f"`{name}` | {small:,.0f} | {large:,.0f}")
    half = (len(cells) + 1) // 2
    pairs = itertools.zip_longest(cells[:half], cells[half:], fillvalue=" | | ")
    return "\n".join(f"| {left} | {right} |" for left, right in pairs)


def main(run, plot=None, horizons_plot=None):
    records = json.loads(Path(run).read_text())["benchmarks"]
    for record in records:
        extras = "".join(f", {value:,.3f} {name}" for name, value in record["extra_info"].items())
        print(f"{record['name']}: {record['stats']['min']:.3f} s{extras}")
    print(policy_table(records))
    if plot:
        plot_scaling(records, plot)
    if horizons_plot:
        plot_horizons(records, horizons_plot)


if __name__ == "__main__":
    main(*sys.argv[1:])
