"""The scores of only some of a session's calls, where the others are outside the dates or count elsewhere."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ctxlab.analysis.comparison import Comparison
from ctxlab.analysis.loss import refetch_cost
from ctxlab.analysis.realistic import billed_cost, compactions_of
from ctxlab.replay.run import ThreadRun
from ctxlab.tuning.scores import Score


def partial_scores(comparison: Comparison, counting: NDArray[np.bool_]) -> list[float]:
    """The scores that actions are chosen by. The rest are 0.

    `counting` has a flag for each recorded call, thread after thread. The whole session is replayed, and a
    call that a lever adds counts with the recorded one that it comes before.
    """
    run, reread, loss = comparison.simulated, comparison.with_rereading, comparison.loss
    starts = np.cumsum([0, *(len(thread.calls) for thread in comparison.session.threads)])

    def counts(thread: ThreadRun) -> NDArray[np.bool_]:
        return counting[starts[thread.source] :][thread.origins]

    def total(threads: Iterable[ThreadRun], name: str) -> float:
        return sum(float(getattr(thread, name)[counts(thread)].sum()) for thread in threads)

    lost = np.concatenate(
        [
            each.chance_lost[counts(thread)[each.call]]
            for thread, each in zip(run.threads, loss.threads, strict=True)
        ]
    )
    compactions = sum(
        int(counts(thread)[min(edit.call, len(thread) - 1)])
        for thread in reread.threads
        for edit in compactions_of(thread)
    )
    dearer = max(run, reread, key=lambda each: billed_cost(each) or 0)  # as in the realistic cost
    refetches = refetch_cost(run, loss, comparison.recorded_loss) * len(lost) / max(loss.total, 1)
    whole = comparison.realistic
    scores = {
        Score.FULL_COST: total([*dearer.threads, *dearer.unlogged], "cost") + refetches,
        Score.PROMPT: total(run.threads, "prompt"),
        Score.OVERFLOWS: total(run.threads, "overflows"),
        Score.AGENT_CALLS: sum(int(counts(each).sum()) for each in run.threads if each.kind.is_agent),
        Score.COMPACTIONS: compactions,
        Score.MINUTES: whole.minutes * compactions / max(whole.compactions, 1),
        Score.LOST: lost.sum(),
    }
    return [float(scores.get(place, 0)) for place in Score]
