"""Filling a ledger's array from a recorded run."""

import numpy as np

from ctxlab.analysis.block_costs import layer_costs
from ctxlab.analysis.ledger import CALL, Calls
from ctxlab.analysis.realistic import compactions_of
from ctxlab.replay.run import Run, ThreadRun
from ctxlab.session.model import Session, Thread


def call_table(session: Session, recorded: Run) -> Calls:
    """A row for each call, thread after thread. The fingerprints are left at 0."""
    threads = enumerate(zip(session.threads, recorded.threads, strict=True))
    return np.concatenate([_thread_table(number, *pair) for number, pair in threads], dtype=CALL)


def _thread_table(number: int, thread: Thread, run: ThreadRun) -> Calls:
    table = np.zeros(len(run), CALL)
    table["thread"], table["is_agent"] = number, thread.kind.is_agent
    table["time"] = [np.nan if call.time is None else call.time for call in thread.calls]
    prompts = np.array([-1, *[-1 if call.turn is None else call.turn for call in thread.calls]])
    table["turn"] = (prompts[1:] != prompts[:-1]).cumsum()
    for edit in compactions_of(run):
        table["compactions"][min(edit.call, len(run) - 1)] += 1
    for name in ("model", "prompt", "cache_read", "output", "cost", "miss"):
        table[name] = getattr(run, name)
    table["miss_cost"] = np.where(np.isnan(run.miss_cost), 0, run.miss_cost)
    parts = np.column_stack([layer_costs(run), run.output * run.rates[:, -1], run.tool_fees])
    table["parts"] = np.where(np.isnan(run.cost)[:, None], 0, parts)
    return table
