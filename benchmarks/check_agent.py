"""How long one call to a live agent keeps another waiting, and what a fan does to it.

python -m benchmarks.check_agent [VOTES]
"""

import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

import fastduel as fd
from benchmarks.check_references import show
from benchmarks.vote_logs import simulated_log, with_fan


def longest_wait(agent, work):
    """The time that the work takes, and another thread's slowest `select` meanwhile."""
    worker, longest, start = threading.Thread(target=work), 0.0, time.perf_counter()
    last = start
    worker.start()
    while True:
        agent.select(0)
        longest = max(longest, time.perf_counter() - last)
        if not worker.is_alive():
            return time.perf_counter() - start, longest
        time.sleep(0.0005)
        last = time.perf_counter()


def waits(count):
    rng = np.random.default_rng(0)
    log = simulated_log(rng, rng.normal(0, 1, 200), rng.beta(2, 1, 10_000), count)
    agent, folder = fd.Agent.from_votes(log), tempfile.TemporaryDirectory()
    calls = {
        "add_arm": lambda: agent.add_arm("new"),
        "leaderboard": agent.leaderboard,
        "ask": agent.ask,
        "save": lambda: agent.save(Path(folder.name, "agent")),
        "retire": lambda: agent.retire(7),
        "undo, playing all votes again": lambda: agent.undo(int(log.evaluator[-1])),
        "a vote and its undo": lambda: (agent.observe(0, 0, 1, 1), agent.undo(0)),
        "1,000 fresh pairs": lambda: [agent.select(1, fresh=True) for _ in range(1000)],
        "a newcomer, who doubles its room": lambda: agent.select("newcomer"),
        "as many votes again": lambda: [agent.observe(n % 9999, 0, 1, 1) for n in range(count)],
    }
    with folder:
        for name, call in calls.items():
            took, wait = longest_wait(agent, call)
            yield {"call": name, "ms": 1000 * took, "longest wait, ms": 1000 * wait}


def fans():
    """The share of 20 logs in which the leaderboard's first arm changes."""
    for kind in ("pair", "arm"):
        for repeats in (50, 200, 2000):
            changed = []
            for rng in map(np.random.default_rng, range(20)):
                honest = simulated_log(rng, np.linspace(1, -1, 8), rng.uniform(0.75, 1, 50), 2000)
                logs = honest, with_fan(honest, rng, repeats, kind)[0]
                before, after = (
                    fd.Agent.from_votes(log).leaderboard().arms["arm"][0] for log in logs
                )
                changed.append(before != after)
            yield {"fan": kind, "repeats": repeats, "top changed": np.mean(changed)}


if __name__ == "__main__":
    show("Waits", list(waits(int(sys.argv[1]) if sys.argv[1:] else 100_000)))
    show("Fans", list(fans()))
