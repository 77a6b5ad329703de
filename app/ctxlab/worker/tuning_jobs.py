"""The jobs of the Tune page, which run on a PoolWorker."""

from collections.abc import Iterator
from concurrent.futures import Executor

from ctxlab.session.assumptions import OpenRequest
from ctxlab.storage.pool import CORES
from ctxlab.tuning.advice import Advice, advise
from ctxlab.tuning.boundary import with_both_answers
from ctxlab.tuning.choice import Limits, Preference
from ctxlab.tuning.discovery import discover
from ctxlab.tuning.harnesses.harness import Harness
from ctxlab.tuning.scheduler import Batch, Work
from ctxlab.tuning.search import SearchSpace
from ctxlab.tuning.table import ScoreTable, ScoreView


def find_traces_job(pool: Executor, given: list[OpenRequest]) -> tuple[list[OpenRequest], list[str]]:
    """Every run in some files and folders, with notes on what was left out."""
    return pool.submit(discover, given, True).result()


def sweep_job(pool: Executor, table: ScoreTable, work: Work) -> Iterator[Batch]:
    """The scores that a table lacks, a batch at a time."""
    yield from table.batches(work, pool, CORES)


def advice_job(
    pool: Executor,
    search: SearchSpace,
    view: ScoreView,
    table: ScoreTable,
    limits: Limits,
    harness: Harness,
    preference: Preference,
) -> Advice:
    """What to set, from a finished search."""
    advice = pool.submit(advise, search, view, limits, harness, preference).result()
    return with_both_answers(advice, search, view, limits, table, pool, CORES)
