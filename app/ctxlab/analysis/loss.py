"""Needed after removal: strings that the agent used after every earlier copy had left the window."""

from dataclasses import dataclass

import numpy as np

from ctxlab.analysis.presence import Flags, Presence, responsible_edit, row_starts, uses_in
from ctxlab.analysis.retention import KEPT_BY_LATER_SUMMARY, Source, chance_kept
from ctxlab.replay.rereading import REQUEST_TOKENS
from ctxlab.replay.run import MadeEdit, Run, ThreadRun
from ctxlab.session.arrays import Floats, Ints
from ctxlab.session.blocks import EditKind
from ctxlab.session.model import Session
from ctxlab.session.reuse import Copies, StringKind
from ctxlab.session.text import Trace

# For ranking. No tool can fetch the user's words again, and a name can be searched for where an id cannot.
_FROM_USER_WEIGHT = 3
_KIND_WEIGHTS = {
    StringKind.NAME: 1,
    StringKind.PATH: 1.5,
    StringKind.NUMBER: 1.5,
    StringKind.URL: 2,
    StringKind.ID: 2,
}
_NONE = np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class ThreadLoss:
    """The strings that one thread needed after removal.

    `per_call` has a count for each call. The rest have an entry for each loss, in order of call.
    """

    source: int  # the recorded thread
    per_call: Ints
    call: Ints
    string: Ints
    block: Ints  # the last block that held it
    tokens: Ints  # that block's recorded size
    left: Ints  # the first call without it
    to_summary: Flags  # it was left to a summary or note that has no text to check
    written_by: Ints  # a `Source`
    summary_keeps: Floats  # the chance that a real summary, written when it left, would keep it
    later_summaries: Ints  # the simulated ones that it would then have to outlive
    use: Ints  # identifies the use in any run of the session

    @property
    def chance_lost(self) -> Floats:
        """1, unless the string was left to a summary."""
        return 1 - self.to_summary * self.summary_keeps * KEPT_BY_LATER_SUMMARY**self.later_summaries


@dataclass(frozen=True, eq=False)
class Loss:
    """The strings that a run needed after removal, by thread."""

    threads: list[ThreadLoss]  # parallel to Run.threads

    @property
    def total(self) -> int:
        """The headline count. It includes `left_to_summary`."""
        return sum(len(thread.call) for thread in self.threads)

    @property
    def left_to_summary(self) -> int:
        """How many of the strings only a summary or note without text could keep."""
        return sum(int(thread.to_summary.sum()) for thread in self.threads)

    @property
    def expected(self) -> float:
        """The count without those that such summaries are expected to keep."""
        return sum(float(thread.chance_lost.sum()) for thread in self.threads)


@dataclass(frozen=True)
class LostString:
    """One string needed after removal. Threads and calls count from 0, within the run."""

    thread: int
    call: int
    text: str
    block: int
    edit: MadeEdit | None  # None where the block never entered this thread, as in a simulated sub-agent
    left_to_summary: bool
    chance_lost: float  # below 1 only where it was left to a summary
    written_by: Source
    uses: int  # by this call and later ones
    weight: float  # how much the loss matters, for ranking
    position: int  # where to mark it: at what remains of the block, or else at the end of the prompt

    @property
    def cause(self) -> str:
        """The edit that removed it, in words."""
        if self.edit is None:
            return "never in this window"
        return (
            f"{'' if self.edit.simulated else 'recorded '}{self.edit.kind} before call {self.edit.call + 1}"
        )


def needed_after_removal(session: Session, run: Run) -> Loss:
    """The strings that a run's calls used after every copy had left the window.

    It is quick enough for every frame of a drag, and small enough to send between processes.
    """
    return Loss(
        [thread_loss(session, each, session.reuse.of_thread(each.source).copies) for each in run.threads]
    )


def needed_in_record(session: Session, recorded: Run) -> Loss:
    """The same for the recorded run, in which nothing leaves a window but by an edit. Most have none."""
    if any(thread.edits for thread in recorded.threads):
        return needed_after_removal(session, recorded)
    return Loss([_no_loss(thread) for thread in recorded.threads])


def list_losses(trace: Trace, run: Run, loss: Loss) -> list[LostString]:
    """Every loss with the edit responsible, in order of thread and call."""
    rows, kinds = [], trace.session.reuse.kinds
    for number, (thread, lost) in enumerate(zip(run.threads, loss.threads, strict=True)):
        if not len(lost.call):
            continue
        uses = _uses_from_then(trace.session, lost)
        by_kind = np.array([_KIND_WEIGHTS[kinds[string]] for string in lost.string.tolist()])
        by_source = np.where(lost.written_by == Source.USER, _FROM_USER_WEIGHT, 1)
        weights = lost.chance_lost * by_kind * by_source * np.sqrt(uses)
        columns = (
            *(lost.call, lost.string, lost.block, lost.left, lost.to_summary, lost.chance_lost),
            *(lost.written_by, uses, weights, _positions(thread, lost)),
        )
        edits: dict[tuple[int, int], MadeEdit | None] = {}
        for call, string, block, left, to_summary, chance, source, count, weight, position in zip(
            *(column.tolist() for column in columns), strict=True
        ):
            if (block, left) not in edits:
                edits[block, left] = responsible_edit(thread, block, left)
            place = number, call, trace.text.string(string), block, edits[block, left]
            rows.append(LostString(*place, to_summary, chance, Source(source), count, weight, position))
    return rows


def expected_loss_sentence(total: int, expected: float) -> str:
    """A sentence on how many of the strings needed after removal to expect to lose."""
    return (
        f"Going by what real summaries keep, expect to lose about {expected:,.0f} of the {total:,} strings."
    )


def refetch_cost(run: Run, loss: Loss, recorded: Loss) -> float:
    """The dollars for one re-fetch of each block that a lever other than compaction lost. NaN if unpriced.

    A re-fetch is an extra call just before the block is first needed; the block is then carried until the
    next edit that frees tokens. What the recorded run also lost is left out: the agent did without it.
    What follows a compaction was measured, and is replayed instead: see `replay/rereading.py`.
    """
    baseline = {thread.source: thread.use for thread in recorded.threads}
    extra = 0.0
    for thread, lost in zip(run.threads, loss.threads, strict=True):
        if len(lost.call):
            new = np.flatnonzero(_compactions_before(thread, simulated=True)[lost.left] == 0)
            if len(new) and len(also_recorded := baseline.get(lost.source, _NONE)):
                new = new[~np.isin(lost.use[new], also_recorded)]
            if len(new):
                first = new[np.unique(lost.block[new], return_index=True)[1]]
                extra += _refetch_cost(thread, lost.call[first], lost.tokens[first])
    return extra


def thread_loss(session: Session, thread: ThreadRun, copies: Copies) -> ThreadLoss:
    """What one thread would lose if the session held only these copies."""
    uses = strings = calls = _NONE
    if thread.kind.is_agent:
        uses, strings, calls = uses_in(session.reuse.of_thread(thread.source).uses, thread)
    if len(uses):
        presence = Presence(session, thread, copies)
        _, lost = presence.status(strings, calls)
        uses, strings, calls = uses[lost], strings[lost], calls[lost]
    if not len(uses):
        return _no_loss(thread)
    stays, left, to_summary = presence.last_to_leave(strings, calls)
    block, tokens = (column[presence.copy[stays]].astype(np.int64) for column in (copies.block, copies.size))
    written_by, arrived = presence.provenance(strings, calls)
    keeps = chance_kept(written_by, left - arrived, _compactions_before(thread, simulated=False)[left] > 0)
    so_far = _compactions_before(thread, simulated=True).cumsum()
    later = so_far[calls] - so_far[left]
    return ThreadLoss(
        thread.source,
        np.bincount(calls, minlength=len(thread)),
        calls,
        strings,
        block,
        tokens,
        left,
        to_summary,
        written_by,
        keeps,
        later,
        uses,
    )


def _no_loss(thread: ThreadRun) -> ThreadLoss:
    per_call, none = np.zeros(len(thread), np.int64), _NONE
    return ThreadLoss(
        thread.source, per_call, none, none, none, none, none, none > 0, none, none / 1, none, none
    )


def _compactions_before(thread: ThreadRun, simulated: bool) -> Ints:
    """How many came just before each call, and after the last."""
    calls = [
        edit.call for edit in thread.edits if edit.kind is EditKind.COMPACT and edit.simulated == simulated
    ]
    return np.bincount(np.array(calls, np.int64), minlength=len(thread) + 1)


def _refetch_cost(thread: ThreadRun, calls: Ints, tokens: Ints) -> float:
    input_rate, read_rate, output_rate = thread.rates[:, 0], thread.rates[:, 1], thread.rates[:, -1]
    carrying = read_rate if thread.cache_read.any() else input_rate
    carried = np.concatenate([[0], carrying.cumsum()])
    freeing = [edit.call for edit in thread.edits if edit.freed > 0 and edit.kind is not EditKind.CAP]
    ends = np.array([*sorted(freeing), len(thread)])
    until = ends[np.searchsorted(ends, calls, "right")]
    request = thread.prompt[calls] * carrying[calls] + REQUEST_TOKENS * output_rate[calls]
    each_token = thread.fresh_rate[calls] + carried[until] - carried[calls + 1]
    return float((request + (tokens + REQUEST_TOKENS) * each_token).sum())


def _positions(thread: ThreadRun, lost: ThreadLoss) -> Ints:
    spans, positions = thread.spans, thread.prompt[lost.call]
    if len(lost.call):
        by_id = np.lexsort((spans.first_call, spans.id))
        stride = len(thread) + 1
        found = np.searchsorted(
            (spans.id * stride + spans.first_call)[by_id], lost.block * stride + lost.call, "right"
        )
        rows = by_id[found - 1]
        remains = (
            (spans.id[rows] == lost.block)
            & (spans.first_call[rows] <= lost.call)
            & (lost.call < spans.end_call[rows])
        )
        rows = rows[remains]
        positions[remains] = row_starts(thread, rows, lost.call[remains]) + spans.tokens[rows] // 2
    return positions


def _uses_from_then(session: Session, lost: ThreadLoss) -> Ints:
    """How many calls used each lost string, from the one that lacked it on."""
    strings = session.reuse.of_thread(lost.source).uses.string
    order = np.argsort(strings, kind="stable")
    counts: Ints = np.searchsorted(strings[order], lost.string, "right") - order.argsort()[lost.use]
    return counts
