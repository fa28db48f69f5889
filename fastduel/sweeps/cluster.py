"""Running a sweep's tasks on a Dask cluster. Workers get settings and return numbers."""

import contextlib
import dataclasses
import functools
import itertools
import json
import math
import queue
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from fastduel.engine.columns import USER_METRICS, columns_for
from fastduel.engine.executor import Finish, TaskSource, compute
from fastduel.engine.experiment import Job, Task, experiment_from, numpy_stream
from fastduel.engine.schedule import total_seconds
from fastduel.engine.workers import Supervisor
from fastduel.problems.features import Features, as_features
from fastduel.problems.stored import attach_features, features_in
from fastduel.storage.policy_records import policy_from_record, record_of
from fastduel.support.arrays import Floats
from fastduel.support.checks import InputError
from fastduel.user_code.source import MissingCodeError
from fastduel.versions import ENGINE_VERSION

_PATIENCE_SECONDS, _SECONDS_WITHOUT_WORKERS = 20, 60
_CARRY_ON = "Finished work is saved; run the same command to carry on"
# A Python class may wrap a library that is not safe for threads, so each worker gives it one.
_PYTHON_THREAD = ThreadPoolExecutor(1)


def engine_version() -> int:
    return ENGINE_VERSION


def _check_version(worker: str, found: int, wanted: int) -> None:
    if found != wanted:
        raise InputError(
            f"{worker} has engine version {found}, and this sweep has {wanted}; "
            f"install the same fastduel on every machine"
        )


@functools.lru_cache(4)
def _job_from(order: str, *features: Features) -> Job:
    settings, policy = json.loads(order)
    attach_features([settings["problem"]], features)
    for name, source in settings["more_metrics"].items():
        if source and (name not in USER_METRICS or USER_METRICS[name]().source.full != source):
            raise MissingCodeError(f"metric {name!r}")
    experiment = experiment_from(settings)
    if (stream := numpy_stream(experiment.problem)) != settings["numpy_stream"]:
        raise InputError(
            f"a Dask worker has NumPy {stream}, and this sweep draws its instances with NumPy "
            f"{settings['numpy_stream']}; install the same NumPy on every machine"
        )
    experiment = dataclasses.replace(experiment, metrics=columns_for(settings["metrics"]))
    return Job(experiment, policy_from_record(policy))


def run_remotely(
    version: int, order: str, replicates: range, *features: Features
) -> tuple[Floats, str, float]:
    """Compute one task on a worker. `order` holds the experiment and the policy, as JSON."""
    _check_version("a Dask worker", ENGINE_VERSION, version)
    task, supervisor = Task(_job_from(order, *features), replicates), Supervisor(0, False)
    if task.job.policy.rule.in_python:
        return _PYTHON_THREAD.submit(compute, task, supervisor).result()
    return compute(task, supervisor)


@contextlib.contextmanager
def _connect(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('a scheduler needs Dask; install it with pip install ".[dask]"') from None
    try:
        client = Client(address, timeout=_PATIENCE_SECONDS / 2, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address} ({error}); start one with 'dask scheduler'"
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
            versions = client.run(engine_version)
        except TimeoutError:
            raise InputError(f"the cluster has no worker; start 'dask worker {address}'") from None
        except Exception as error:
            raise InputError(
                f"a Dask worker cannot run fastduel ({error}); install it there"
            ) from None
        for worker, version in versions.items():
            _check_version(f"the Dask worker {worker}", version, ENGINE_VERSION)
        yield client


def run_on_cluster(address: str, tasks: TaskSource, finish: Finish, supervisor: Supervisor) -> None:
    """Keep two tasks out for each thread that the cluster has now, so late workers get some."""

    @functools.lru_cache(1)
    def order_of(job: Job) -> tuple[str, list[Any]]:
        """Return the job as JSON, and a future for each array of features that it refers to."""
        settings = job.experiment.settings()
        needed = features_in([settings["problem"]])
        for checksum in needed.keys() - sent.keys():
            sent[checksum] = _send(client, needed[checksum])
        return json.dumps([settings, record_of(job.policy)]), [sent[one] for one in needed]

    sent: dict[str, Any] = {}
    done: queue.SimpleQueue[Any] = queue.SimpleQueue()
    out: dict[Any, Task] = {}
    with _connect(address) as client:
        threads = _ThreadCount(client)
        waiting = tasks(threads)
        while not supervisor.stopped:
            for task in itertools.islice(waiting, max(0, 2 * threads() + 1 - len(out))):
                text, features = order_of(task.job)
                order = ENGINE_VERSION, text, task.replicates, *features
                future = client.submit(run_remotely, *order, pure=False)
                out[future] = task
                future.add_done_callback(done.put)
            if not out:
                return
            with contextlib.suppress(queue.Empty):
                future = done.get(timeout=0.2)
                task = out[future]
                if (result := _result_of(future, task)) is None:
                    future.add_done_callback(done.put)
                    continue
                del out[future]
                finish(task, *result)
                supervisor.credit(total_seconds([task]))


def _send(client: Any, features: Features) -> Any:
    """Send them once, as a task. Scattered data would be lost with the workers that hold it."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(as_features, features, pure=False)


class _ThreadCount:
    """Asks the scheduler at most twice a second, and says when no worker is left."""

    def __init__(self, client: Any) -> None:
        self._client, self._count, self._asked, self._last_seen = client, 1, -math.inf, 0.0

    def __call__(self) -> int:
        if (now := time.monotonic()) - self._asked < 0.5:
            return self._count
        try:
            count = sum(self._client.nthreads().values())
        except Exception as error:
            raise ConnectionError(f"the scheduler was lost ({error}). {_CARRY_ON}") from error
        if count or self._count:
            self._last_seen = now
        if self._count and not count:
            wait = f"waiting {_SECONDS_WITHOUT_WORKERS} seconds for one to join"
            warnings.warn(f"the cluster has no worker left; {wait}", stacklevel=1)
        if now - self._last_seen > _SECONDS_WITHOUT_WORKERS:
            raise ConnectionError(f"the cluster has no worker left. {_CARRY_ON}")
        self._count, self._asked = count, now
        return count


def _result_of(future: Any, task: Task) -> Any:
    """Return None if the task was lost with its worker, and is being computed again."""
    from distributed import KilledWorker

    try:
        return future.result(timeout=1)
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, TimeoutError) and future.status != "error":
            return None
        what = f"the cluster failed ({type(error).__name__}: {error})"
        if isinstance(error, KilledWorker):
            what = (
                f"a task of policy {task.job.policy.label!r} killed every worker that tried it; "
                f"check the policy's code and the workers' memory"
            )
        raise ConnectionError(f"{what}. {_CARRY_ON}") from error
