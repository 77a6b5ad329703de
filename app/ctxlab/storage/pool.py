"""The process pool for sweeps and imports: loky's, whose workers can be killed in the middle of a task."""

import logging
import multiprocessing
import os
import sys
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import cache
from threading import Thread
from typing import Any, TypeVar

from loky import ProcessPoolExecutor, cpu_count

from ctxlab.session.collector import begin_launch, end_launch, skip_collection_at_exit
from ctxlab.session.errors import InputError
from ctxlab.session.interrupts import ignore_interrupts, interrupts_held
from ctxlab.storage.log_file import start_logging

T = TypeVar("T")
CORES: int = cpu_count()
_MOST_WORKERS = 60  # Windows waits on no more

_log = logging.getLogger(__name__)
_end_launch_once = cache(end_launch)


class Pool(Executor):
    """Worker processes that end with their `with` block, or with a parent that is killed."""

    def __init__(self, jobs: int = CORES) -> None:
        # A daemon is refused children because they would outlive it, which these do not.
        multiprocessing.current_process().daemon = False
        # The standard library's spawn works in a frozen app on every system. loky's own start does not.
        context = multiprocessing.get_context("spawn")
        self._executor = ProcessPoolExecutor(
            min(jobs, _MOST_WORKERS), context=context, initializer=_start_worker
        )

    def submit(self, task: Callable[..., T], /, *arguments: Any, **named: Any) -> Future[T]:
        with interrupts_held():  # the workers start with the first task
            future: Future[T] = self._executor.submit(_run_logged, task, *arguments, **named)
        return future

    def kill(self) -> None:
        """End every worker now. Unfinished futures fail."""
        queue = self._executor._call_queue
        self._executor.shutdown(kill_workers=True)
        if queue is not None and queue._thread is not None:
            # loky leaves its thread blocked in sending a large task, until the pipe has no reader.
            queue._reader.close()
            if sys.platform == "win32":  # where a worker that was killed at its start leaves a reader open
                queue._writer.close()
            queue._thread.join()

    def __exit__(self, *_: object) -> None:
        self.kill()


def executor_for(jobs: int) -> Executor:
    """An executor with so many workers. One job needs no other process."""
    return Pool(jobs) if jobs > 1 else ThreadPoolExecutor(1)


def _start_worker() -> None:
    begin_launch()  # the first task brings its imports with it
    skip_collection_at_exit()  # which also makes `collector_stopped` freeze what a task imports
    ignore_interrupts()
    start_logging()
    Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """loky's workers would otherwise wait for ever for a parent that was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_logged(task: Callable[..., T], /, *arguments: Any, **named: Any) -> T:
    """A crash reaches the parent without its frames, so it is logged here."""
    _end_launch_once()
    try:
        return task(*arguments, **named)
    except InputError:
        raise
    except Exception:
        _log.exception('The task "%s" failed.', getattr(task, "__name__", type(task).__name__))
        raise
