"""Which block stands at each token position."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ctxlab.replay.run import ThreadRun
from ctxlab.session.arrays import Floats, Ints


def calm_stretches(thread: ThreadRun, wanted: Ints) -> Iterator[tuple[int, int, Ints]]:
    """Stretches of calls in which blocks only arrive, and so keep their positions.

    Yields the first call, the end, and the span rows in order, for each stretch with a wanted call.
    """
    spans = thread.spans
    if len(wanted) and not thread.edits and (spans.end_call == len(thread)).all():  # as in most short threads
        yield 0, len(thread), np.arange(len(spans.id))
        return
    edited = np.array([0, len(thread), *(edit.call for edit in thread.edits)])
    cuts = np.flatnonzero(np.bincount(np.append(edited, spans.end_call)))  # np.unique loads numpy.ma
    needed = np.diff(np.searchsorted(wanted, cuts)) > 0
    by_arrival = np.argsort(spans.first_call, kind="stable")
    arrived_by_stop = np.searchsorted(spans.first_call[by_arrival], cuts[1:]).tolist()
    rows, taken = by_arrival[:0], 0
    for (start, stop), need, arrived in zip(pairwise(cuts.tolist()), needed, arrived_by_stop, strict=True):
        if need:
            rows, taken = np.concatenate([rows, by_arrival[taken:arrived]]), arrived
            rows = np.sort(rows[spans.end_call[rows] > start])
            yield start, stop, rows


def row_middles(top: float, count: int) -> Floats:
    """The positions at the middles of equal rows, from 0 up to `top`."""
    middles: Floats = (np.arange(count) + 0.5) * (top / count)
    return middles


def rows_at(thread: ThreadRun, calls: Ints, positions: Floats) -> Ints:
    """Span rows of shape (positions, calls); -1 above the prompt. The calls are in rising order."""
    grid = np.full((len(positions), len(calls)), -1)
    for start, stop, rows in calm_stretches(thread, calls):
        found = np.append(rows, -1)[np.searchsorted(thread.spans.tokens[rows].cumsum(), positions, "right")]
        grid[:, slice(*np.searchsorted(calls, [start, stop]))] = found[:, None]
    grid[positions[:, None] >= thread.prompt[calls]] = -1
    return grid


def block_extent(thread: ThreadRun, calls: Ints, block_id: int) -> tuple[Floats, Floats]:
    """Where a block starts and ends in each call; NaN where it is not in the window."""
    spans = thread.spans
    starts, ends = np.full((2, len(calls)), np.nan)
    for start, stop, rows in calm_stretches(thread, calls):
        for place in np.flatnonzero(spans.id[rows] == block_id):
            columns = slice(*np.searchsorted(calls, [max(start, spans.first_call[rows[place]]), stop]))
            starts[columns] = spans.tokens[rows[:place]].sum()
            ends[columns] = starts[columns] + spans.tokens[rows[place]]
    return starts, ends


def rows_holding(thread: ThreadRun, blocks: Ints, calls: Ints) -> Ints:
    """Each block's last span row to have been sent by a call, or -1. It may have ended since."""
    spans, stride = thread.spans, len(thread) + 1
    keys = spans.id * stride + spans.first_call
    order = np.argsort(keys, kind="stable")
    found = np.searchsorted(keys[order], blocks * stride + calls, "right") - 1
    rows = np.append(order, -1)[found]
    return np.where(np.append(spans.id, -1)[rows] == blocks, rows, -1)
