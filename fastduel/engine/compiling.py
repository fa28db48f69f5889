"""Compiling policies' loops side by side. The compiler holds the GIL, so that takes processes."""

import collections
import contextlib
import json
import subprocess
import sys
import threading
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fastduel.engine.batch import Batch
from fastduel.engine.experiment import Job, checked_experiment
from fastduel.engine.loop import play
from fastduel.engine.metrics import METRICS
from fastduel.engine.settings import GAP
from fastduel.engine.workers import spread
from fastduel.kernels.jit import COMPILE_LOG, COMPILING
from fastduel.policies.policy import Policy, build_states, estimator_of, hashes_of, with_options
from fastduel.problems.problem import Instance, members
from fastduel.problems.random_arms import BradleyTerry
from fastduel.support.arrays import buffer
from fastduel.support.memory import memory_limit

_PROCESS_BYTES = 500e6
# The search path is passed on, so that the child imports this copy of fastduel.
_CHILD = f"""
import json, sys
sys.path[:], *order = json.load(sys.stdin)
from {__name__} import compile_here
compile_here(*order)
"""


def compile_loops(jobs: Sequence[Job], workers: int) -> None:
    with contextlib.closing(Compiler(jobs)) as compiler:
        spread(lambda _: compiler.compile_next(), range(len(compiler)), workers)


def compile_policies(policies: Sequence[Policy], workers: int) -> None:
    """Fill the cache with all that runs of these policies may need."""
    rare: Any = {"delay": 1, "arrivals": "chosen"}
    problems = BradleyTerry(), BradleyTerry(2, 5000, tie_rate=0.5), BradleyTerry(**rare)
    metrics = [*METRICS, "top_1_recall"]
    jobs = [
        Job(
            checked_experiment(problem, 1, 0, GAP.default, 1, metrics),
            with_options(policy, ask=way),
        )
        for policy in policies
        for problem in problems
        for way in ("uniform", *estimator_of(policy).asks)
    ]
    compile_loops(jobs, workers)
    for job in jobs:
        Batch(job, range(1), buffer(1, bool)).run()


def compile_here(text: str, arms: int, evaluators: int, horizon: int) -> None:
    """Sizes decide only between the layouts of an estimator's cells."""
    problem = Instance(np.full((arms, arms), 0.5), 1.0, evaluators=evaluators)
    job = Job(checked_experiment(problem, horizon, 0, GAP.default, 1), Policy(text))
    Batch(job, range(1), buffer(1, bool)).compile_loop()


class Compiler:
    """Finds the loops that the cache lacks. Each call of `compile_next` compiles one of them."""

    def __init__(self, jobs: Iterable[Job]) -> None:
        self._ready: dict[Job, threading.Event] = {}
        self._waiting: collections.deque[tuple[Any, threading.Event]] = collections.deque()
        self._here, self._children = threading.Lock(), set[subprocess.Popen[bytes]]()
        self._room = threading.Semaphore(max(1, int(memory_limit() / 2 / _PROCESS_BYTES)))
        by_classes: dict[Any, threading.Event | None] = {}
        by_order: dict[Any, threading.Event | None] = {}
        for job in (job for job in jobs if not hashes_of(job.policy)):
            policy, sizes = job.policy, job.experiment.sizes(members(job.experiment.problem)[0])
            order = f"{policy.name}:estimator={policy.estimator}", *sizes[:3]
            if order not in by_order:
                states = build_states(Policy(order[0]), sizes)
                if (name := play.name_for(states)) not in by_classes:
                    by_classes[name] = (
                        threading.Event() if play.is_missing_from_cache(states) else None
                    )
                    self._waiting += [(order, ready) for ready in [by_classes[name]] if ready]
                by_order[order] = by_classes[name]
            if ready := by_order[order]:
                self._ready[job] = ready

    def __len__(self) -> int:
        return len(self._waiting)

    def turn_of(self, job: Job) -> int:
        """0 if it needs no compiling, and else its place in the queue."""
        queue = [None, *(ready for _, ready in self._waiting)]
        return queue.index(self._ready.get(job))

    def compile_next(self) -> None:
        """Here if no other thread is compiling, since a process takes seconds to start."""
        order, ready = self._waiting.popleft()
        try:
            if self._here.acquire(blocking=False):
                with contextlib.ExitStack() as stack:
                    stack.callback(self._here.release)
                    compile_here(*order)
            else:
                self._compile_in_child(order)
        finally:
            ready.set()

    def _compile_in_child(self, order: tuple[Any, ...]) -> None:
        """If that fails, the first run compiles the loop, and shows why."""
        COMPILE_LOG.info(COMPILING, order[0].partition(":")[0])
        command, quiet = [sys.executable, "-P", "-c", _CHILD], subprocess.DEVNULL
        with self._room, contextlib.suppress(OSError):
            child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)
            self._children.add(child)
            child.communicate(json.dumps([list(map(str, sys.path)), *order]).encode())

    def wait_for(self, job: Job) -> None:
        if job in self._ready:
            self._ready[job].wait()

    def close(self) -> None:
        for _, ready in self._waiting.copy():
            ready.set()
        self._waiting.clear()
        for child in list(self._children):
            child.kill()
