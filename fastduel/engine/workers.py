"""Running batches on joblib's threads, while the main thread shows progress and awaits Ctrl-C."""

import threading
from collections.abc import Callable, Iterable
from typing import Any

from fastduel.engine.batch import Batch
from fastduel.engine.progress import ProgressBar, compile_notices, is_watched
from fastduel.engine.settings import JOBS
from fastduel.support.arrays import buffer
from fastduel.support.memory import explaining_exhaustion


def worker_count(n_jobs: Any) -> int:
    """Count workers as joblib does: −1 is all cores, and −2 is all but one."""
    if (n_jobs := JOBS(n_jobs)) > 0:
        return n_jobs
    import joblib

    return max(1, joblib.cpu_count() + 1 + n_jobs)


def spread(task: Callable[[Any], None], items: Iterable[Any], workers: int) -> None:
    """Run the task on each item. Threads serve well, since kernels release the GIL."""
    if workers == 1:
        for item in items:
            task(item)
        return
    import joblib

    parallel = joblib.Parallel(
        workers, backend="threading", return_as="generator_unordered", batch_size=1
    )
    for _ in parallel(joblib.delayed(task)(item) for item in items):
        pass


class Supervisor:
    """This keeps work off the main thread, since Python hears Ctrl-C only there."""

    def __init__(self, total_work: float, progress: bool | None) -> None:
        self.stop = buffer(1, bool)
        self._bar = ProgressBar(total_work, is_watched() if progress is None else progress)
        self._running: set[Batch] = set()
        self._finished = 0.0
        self._lock = threading.Lock()

    @property
    def stopped(self) -> bool:
        return bool(self.stop[0])

    def halt(self) -> None:
        self.stop[0] = True

    def credit(self, work: float) -> None:
        """Count work that was done elsewhere."""
        with self._lock:
            self._finished += work

    def play(self, batch: Batch, stages: int | None = None) -> None:
        with self._lock:
            self._running.add(batch)
            self._finished -= batch.work_done
        try:
            batch.run(stages)
        except BaseException:
            self.halt()
            raise
        finally:
            with self._lock:
                self._running.remove(batch)
                self._finished += batch.work_done

    def supervise(self, work: Callable[[], None]) -> None:
        errors: list[BaseException] = []
        done = threading.Event()

        def guarded() -> None:
            try:
                work()
            except BaseException as error:
                errors.append(error)
            done.set()

        with compile_notices(self._bar.shown), explaining_exhaustion():
            try:
                threading.Thread(target=guarded, daemon=True).start()
                while not done.wait(0.1):
                    self._bar.update(self._work_done())
            finally:
                self.halt()
                done.wait(0.3)
                self._bar.close()
            if errors:
                raise errors[0]

    def _work_done(self) -> float:
        with self._lock:
            return self._finished + sum(batch.work_done for batch in self._running)
