"""Compiling policies' loops side by side. The compiler holds the GIL, so that takes processes."""

import contextlib
import functools
import json
import operator
import subprocess
import sys
import threading
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastduel.engine.batch import Batch
from fastduel.engine.experiment import Job, checked_experiment
from fastduel.engine.loop import play
from fastduel.engine.metrics import METRICS
from fastduel.engine.settings import GAP
from fastduel.engine.workers import spread
from fastduel.estimators.fading import HALF_LIFE
from fastduel.estimators.linear.logistic import UPDATE
from fastduel.kernels.jit import COMPILE_LOG, COMPILING
from fastduel.policies.policy import Policy
from fastduel.problems.instance import Instance
from fastduel.problems.linear import Linear
from fastduel.problems.problem import Problem, members
from fastduel.problems.random_arms import BradleyTerry
from fastduel.support.arrays import buffer
from fastduel.support.memory import memory_limit
from fastduel.support.sizes import Sizes

_PROCESS_BYTES = 500e6
# The search path is passed on, so that the child imports this copy of fastduel.
_CHILD = f"""
import gc, json, os, sys
gc.disable()
sys.path[:], orders = json.load(sys.stdin)
from {__name__} import compile_part
for order in orders:
    compile_part(*order)
    print(flush=True)
os._exit(0)
"""


class _Part(NamedTuple):
    """A policy's loop, or else all that the loop calls by address."""

    order: tuple[bool, str, int, int, int]  # for `compile_part`
    ready: threading.Event


def compile_part(is_loop: bool, text: str, arms: int, evaluators: int, horizon: int) -> None:
    """Fill the cache. The sizes matter only for the layout of an estimator's cells."""
    problem: Problem = BradleyTerry(arms, evaluators)
    if Policy(text).estimator_code.needs_features:
        problem = Linear(arms, evaluators=evaluators)
    elif is_loop:  # this one needs no kernel to draw it
        problem = Instance(np.full((arms, arms), 0.5), 1.0, evaluators=evaluators)
    job = Job(checked_experiment(problem, horizon, 0, GAP.default, 1), Policy(text))
    batch = Batch(job, range(1), buffer(1, bool))
    if is_loop:
        batch.compile_loop()
    else:
        batch.compile_calls()


class _Loop(NamedTuple):
    rule: type
    itself: _Part
    calls: _Part


class Compiler:
    """This finds the loops that the cache lacks. Its `chores` compile them, on any thread."""

    def __init__(self, jobs: Iterable[Job], workers: int) -> None:
        self._loops: dict[Job, _Loop | None] = {}
        self._by_name: dict[str, _Loop | None] = {}
        loop_for = functools.cache(self._loop_for)
        for job in jobs:
            if workers > 1 and not job.policy.source_hash:
                sizes = job.experiment.sizes(members(job.experiment.problem)[0])
                text = f"{job.policy.name}:estimator={job.policy.estimator}"
                # A linear estimator has one layout, and may take memory for every round.
                horizon = 1 if job.policy.estimator_code.needs_features else sizes.votes
                self._loops[job] = loop_for(text, sizes.arms, sizes.evaluators, horizon)
        missing = [loop for loop in self._by_name.values() if loop]
        # Loops of one rule share much of their code, so one process is quicker at all of them.
        groups: dict[Any, list[_Loop]] = {}
        for loop in missing:
            groups.setdefault(loop.rule if len(missing) > workers else loop, []).append(loop)
        self._turns = {
            loop: turn for group in groups.values() for turn, loop in enumerate(group, 1)
        }
        largest_first = sorted(groups.values(), key=len, reverse=True)
        queues = [[loop.itself for loop in group] for group in largest_first]
        if missing:  # every run needs these, so the first child starts on them
            queues.insert(1, [loop.calls for loop in missing])
        self.chores = [partial(self._compile, queue) for queue in queues]
        self._here, self._children, self._closed = threading.Lock(), list[Any](), False
        children = int(memory_limit() / 2 / _PROCESS_BYTES) if missing else 0
        self._room = threading.Semaphore(max(1, children))

    def _loop_for(self, text: str, arms: int, evaluators: int, horizon: int) -> _Loop | None:
        states = Policy(text).build_states(Sizes(arms, evaluators, horizon, dimension=1))
        if (name := play.name_for(states)) not in self._by_name:
            itself, calls = (
                _Part((is_loop, text, arms, evaluators, horizon), threading.Event())
                for is_loop in (True, False)
            )
            loop = _Loop(type(states[1]), itself, calls)
            self._by_name[name] = loop if play.is_missing_from_cache(states) else None
        return self._by_name[name]

    def turn_of(self, job: Job) -> int:
        """Return its loop's place in the queue of one process, or 0 if it needs no compiling."""
        loop = self._loops.get(job)
        return self._turns[loop] if loop else 0

    def wait_for(self, job: Job) -> None:
        if loop := self._loops.get(job):
            loop.itself.ready.wait()
            loop.calls.ready.wait()

    def _compile(self, parts: list[_Part]) -> None:
        """Compile in this process unless another thread is, as a child takes a second to start."""
        with contextlib.ExitStack() as stack:
            for part in parts:
                stack.callback(part.ready.set)
            if not self._here.acquire(blocking=False):
                self._compile_in_child(parts)
                return
            stack.callback(self._here.release)
            for part in parts:
                if self._closed:
                    return
                compile_part(*part.order)
                part.ready.set()

    def _compile_in_child(self, parts: list[_Part]) -> None:
        """Compile in another process. If that fails, the first run compiles, and shows why."""
        command, pipe = [sys.executable, "-P", "-c", _CHILD], subprocess.PIPE
        with self._room, contextlib.suppress(OSError):
            if self._closed:
                return
            child: Any = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
            )
            self._children.append(child)
            with child:
                with child.stdin:
                    orders = [part.order for part in parts]
                    child.stdin.write(json.dumps([list(map(str, sys.path)), orders]).encode())
                for (is_loop, text, *_), ready in parts:
                    if is_loop:
                        COMPILE_LOG.info(COMPILING, text.partition(":")[0])
                    child.stdout.readline()
                    ready.set()

    def close(self) -> None:
        self._closed = True
        for child in self._children:
            child.kill()
        for loop in self._turns:
            loop.itself.ready.set()
            loop.calls.ready.set()


def compile_loops(jobs: Sequence[Job], workers: int) -> None:
    with contextlib.closing(Compiler(jobs, workers)) as compiler:
        spread(operator.call, compiler.chores, workers)


def compile_policies(policies: Sequence[Policy], workers: int) -> None:
    """Fill the cache with all that runs of these policies may need."""
    plain = [
        BradleyTerry(),
        BradleyTerry(2, 5000, tie_rate=0.5),
        BradleyTerry(delay=1, arrivals="chosen", budget=1, drift=0.1),
    ]
    featured = [
        Linear(delay=1, arrivals="chosen"),
        Linear(fresh=False),
        Linear(features=np.eye(2)[None]),
        Linear(features=np.eye(2), theta=[1, 0]),
    ]
    jobs = []
    for problem in (*plain, *featured):
        metrics = [name for name in METRICS if problem.dimension or name != "theta_error"]
        experiment = checked_experiment(problem, 1, 0, GAP.default, 1, [*metrics, "top_1_recall"])
        for policy in policies:
            if problem.dimension or not policy.estimator_code.needs_features:
                jobs += [Job(experiment, one) for one in _variants_of(policy)]
    compile_loops(jobs, workers)
    for job in jobs:
        Batch(job, range(1), buffer(1, bool)).run()


def _variants_of(policy: Policy) -> list[Policy]:
    """Return the policy with each option that brings code of its own."""
    variants = [policy.with_options(ask=way) for way in ("uniform", *policy.estimator_code.asks)]
    if HALF_LIFE.name in policy.valid_options:
        variants.append(policy.with_options(half_life=1))
    if UPDATE in policy.estimator_code.options:
        variants.append(policy.with_options(update="exact"))
    return variants
