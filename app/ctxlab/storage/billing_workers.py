"""The workers that read logs for their totals. They start before this process loads the readers."""

from collections.abc import Iterable
from pathlib import Path

from ctxlab.storage.file_workers import FileWorkers

POOL_FROM_BYTES = 30_000_000
_QUEUED_BATCHES = 12  # they last while this process loads the price list


def billing_workers(paths: Iterable[Path], jobs: int | None = None) -> FileWorkers:
    """Workers for `billed_sessions` over these files and folders."""
    workers = FileWorkers(POOL_FROM_BYTES, jobs, _QUEUED_BATCHES)
    workers.start_for(paths, "ctxlab.storage.usage_runs")
    return workers
