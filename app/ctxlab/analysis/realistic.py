"""What a run would really cost: in dollars, in compactions, in waiting and in lost facts."""

from dataclasses import dataclass
from itertools import pairwise

from ctxlab.analysis.loss import Loss, refetch_cost
from ctxlab.levers.plan import DEFAULT_SUMMARY_TOKENS
from ctxlab.replay.run import MadeEdit, Run, ThreadRun
from ctxlab.session.blocks import EditKind

REALISTIC_COST = (
    "The realistic cost is an estimate. It adds what the agent would read again after a compaction or fetch "
    "again after another edit, and any summariser that the log leaves out."
)
_SECONDS_PER_SUMMARY_TOKEN = 0.022
_FEWEST_REPEATS = 3  # compactions on consecutive calls; fewer can come of one very large result


@dataclass(frozen=True)
class Realistic:
    """A run's figures once the agent makes up for what was removed. All are estimates."""

    cost: float | None  # with re-reading, re-fetches and unlogged summarisers; None if unpriced
    compactions: int  # recorded and simulated, with those that re-reading brings on
    minutes: float  # spent waiting for their summaries
    expected_loss: float  # of the strings needed after removal, those that no summary is expected to keep
    loops: bool  # it compacts before call after call, so a real agent would get nowhere

    @classmethod
    def of(cls, run: Run, with_rereading: Run, loss: Loss, recorded_loss: Loss) -> "Realistic":
        """From a run and its loss, and the same policy replayed with re-reading."""
        plain, reread, cost = billed_cost(run), billed_cost(with_rereading), None
        if plain is not None and reread is not None:
            # Re-reading moves later compactions, which may happen to fall better. That is no saving.
            cost = max(plain, reread) + refetch_cost(run, loss, recorded_loss)
        by_thread = [compactions_of(thread) for thread in with_rereading.threads]
        made = [edit for edits in by_thread for edit in edits]
        written = sum(int(thread.output.sum()) for thread in with_rereading.unlogged) + sum(
            int(with_rereading.threads[edit.side_thread].output.sum()) or DEFAULT_SUMMARY_TOKENS
            for edit in made
            if edit.side_thread is not None
        )
        repeats = sum(
            later.simulated and later.call == earlier.call + 1
            for edits in by_thread
            for earlier, later in pairwise(edits)
        )
        minutes = written * _SECONDS_PER_SUMMARY_TOKEN / 60
        return cls(cost, len(made), minutes, loss.expected, repeats >= _FEWEST_REPEATS)


def compactions_of(thread: ThreadRun) -> list[MadeEdit]:
    """A thread's compactions. A recorded one before its first call belongs to an earlier session."""
    return [edit for edit in thread.edits if edit.kind is EditKind.COMPACT and (edit.call or edit.simulated)]


def billed_cost(run: Run) -> float | None:
    """A run's cost with its unlogged summarisers. None if unpriced."""
    return None if run.cost is None else run.cost + (run.unlogged_cost or 0)
