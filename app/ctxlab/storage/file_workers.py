"""Working through many files on all cores, with the results in the order of the files."""

import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import AbstractContextManager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from ctxlab.session.collector import collector_paused
from ctxlab.session.errors import InputError
from ctxlab.session.folder_memory import remembering_folders
from ctxlab.storage.pool import CORES, Pool

Item = TypeVar("Item")
Result = TypeVar("Result")

BATCH_BYTES = 3_000_000
LEAST_BYTES = 30_000  # what a file counts for, since even an empty one takes some time
_SWITCH_SECONDS = 0.0002


class FileWorkers(AbstractContextManager["FileWorkers"]):
    """This process, and a pool for the other cores that starts only when there is enough to do."""

    def __init__(self, pool_from_bytes: int, jobs: int | None = None, queued_batches: int = 3) -> None:
        """`pool_from_bytes` is the size of the files from which another process pays for its start.

        Each worker has `queued_batches` waiting, so that it does not run dry while this process is busy.
        """
        self._queued_batches = queued_batches
        self._pool_from_bytes, self._others = pool_from_bytes, (jobs or CORES) - 1
        self._pool: Pool | None = None
        self._run: Callable[..., list[Any]] = remembering_folders(_run)
        self._switch_interval = sys.getswitchinterval()

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.kill()
            self._pool = None
            sys.setswitchinterval(self._switch_interval)

    def start_for(self, paths: Iterable[Path], module: str) -> None:
        """Start the workers now if these folders hold enough, and have them load a module."""
        total = 0
        for size in _sizes(paths):
            if (total := total + size) >= self._others * self._pool_from_bytes:
                break
        self._start(total // self._pool_from_bytes)
        if pool := self._pool:
            for _ in range(self._others):
                pool.submit(_load, module)

    def each(
        self, task: Callable[[Item], Result], items: Sequence[Item], sizes: Sequence[int]
    ) -> Iterator[list[Result]]:
        """The task's result for each item, a batch at a time. `sizes` gives the bytes that each must read."""
        sizes = [max(size, LEAST_BYTES) for size in sizes]
        waiting = deque(_batches(items, sizes))
        self._start(min(len(waiting) - 1, sum(sizes) // self._pool_from_bytes))
        try:
            yield from self._in_order(task, waiting)
        except BrokenExecutor as error:
            raise InputError("A worker process ended, perhaps for lack of memory.") from error

    def _start(self, most: int) -> None:
        if self._pool is None and (others := min(self._others, most)) > 0:
            self._pool, self._others = Pool(others), others
            # A worker waits while a thread here reads its result, and that thread waits for each 64 kB.
            sys.setswitchinterval(_SWITCH_SECONDS)

    def _in_order(self, task: Callable[[Item], Result], waiting: deque[list[Item]]) -> Iterator[list[Result]]:
        begun: deque[Future[list[Result] | bytes]] = deque()
        most_queued = self._queued_batches * self._others if self._pool else 0
        most_begun = 8 + 2 * most_queued  # results wait in memory for their turn
        while begun or waiting:
            is_idle = not (begun and begun[0].done())
            own = waiting.popleft() if waiting and is_idle and len(begun) < most_begun else None
            queued = sum(not future.done() for future in begun)
            own_result: Future[list[Result] | bytes] = Future()
            if own:
                begun.append(own_result)
            # Near the end, this process keeps its share of what is left.
            while (
                self._pool
                and queued < min(most_queued, len(waiting) * self._others)
                and len(begun) < most_begun
            ):
                begun.append(self._pool.submit(_pickled, self._run, task, waiting.popleft()))
                queued += 1
            if own:
                own_result.set_result(self._run(task, own))
            else:
                result = begun.popleft().result()
                yield pickle.loads(result) if isinstance(result, bytes) else result


def _sizes(paths: Iterable[Path]) -> Iterator[int]:
    """The bytes of each JSON Lines file in some folders. It is only a guess, so a fault just ends it."""
    with suppress(OSError, ValueError):
        yield from (file.stat().st_size for path in paths for file in path.rglob("*.jsonl"))


def _load(module: str) -> None:
    with collector_paused():
        import_module(module)


def _batches(items: Iterable[Item], sizes: Iterable[int]) -> Iterator[list[Item]]:
    batch: list[Item] = []
    total = 0
    for item, size in zip(items, sizes, strict=True):
        if batch and total + size > BATCH_BYTES:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size
    if batch:
        yield batch


@collector_paused()
def _pickled(run: Callable[..., object], *arguments: object) -> bytes:
    """loky's own pickler calls back into Python for every object."""
    return pickle.dumps(run(*arguments), pickle.HIGHEST_PROTOCOL)


@collector_paused()
def _run(task: Callable[[Item], Result], batch: list[Item]) -> list[Result]:
    return [task(item) for item in batch]
