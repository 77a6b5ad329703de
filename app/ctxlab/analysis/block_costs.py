"""What carrying each block has cost, at the rate of its position in every call that sent it."""

import numpy as np

from ctxlab.analysis.positions import calm_stretches
from ctxlab.replay.run import ThreadRun
from ctxlab.session.arrays import Floats, Ints
from ctxlab.session.blocks import Layer

# A prompt is billed, in order, as reads, one-hour writes, five-minute writes and plain input.
_BILLING_ORDER = np.array([1, 3, 2, 0])


def span_costs(thread: ThreadRun, calls: int | None = None, since: int = 0) -> Floats:
    """Dollars for each row of `thread.spans`, from call `since` up to `calls`. They sum to the input cost."""
    spans = thread.spans
    end = len(thread) if calls is None else calls
    edges, steps = _price_steps(thread)
    costs = np.zeros(len(spans.id))
    for start, stop, rows in calm_stretches(thread, np.arange(since, end)):
        start, stop = max(start, since), min(stop, end)
        paid = _paid_up_to(spans.tokens[rows].cumsum(), edges[start:stop].ravel(), steps[start:stop].ravel())
        costs[rows] += np.diff(paid, prepend=0)
    return costs


def block_costs(thread: ThreadRun, calls: int | None = None) -> dict[int, float]:
    """Dollars by block id over the first `calls` calls, summed over all of a block's forms."""
    ids, rows = np.unique(thread.spans.id, return_inverse=True)
    return dict(
        zip(ids.tolist(), np.bincount(rows, span_costs(thread, calls), len(ids)).tolist(), strict=True)
    )


def layer_costs(thread: ThreadRun) -> Floats:
    """Dollars by call (rows) and layer (columns). Each row sums to that call's input cost."""
    spans, (edges, steps) = thread.spans, _price_steps(thread)
    costs = np.zeros((len(thread), len(Layer)))
    for start, stop, rows in calm_stretches(thread, np.arange(len(thread))):
        tokens, layers = np.append(0, spans.tokens[rows]), np.append(-1, spans.layer[rows])
        positions = tokens.cumsum()
        for layer in set(layers[1:].tolist()):
            below_edges = np.interp(edges[start:stop], positions, (tokens * (layers == layer)).cumsum())
            costs[start:stop, layer] = (below_edges * steps[start:stop]).sum(axis=1)
    return costs


def _price_steps(thread: ThreadRun) -> tuple[Ints, Floats]:
    """For each call, the positions at which the price of a token changes, and by how much it falls there."""
    steps = np.fmax(thread.rates.take(_BILLING_ORDER, axis=1), 0)  # an unpriced call's NaN becomes 0
    steps[:, :-1] -= steps[:, 1:]
    return thread.billed.take(_BILLING_ORDER, axis=1).cumsum(axis=1), steps


def _paid_up_to(positions: Ints, edges: Ints, steps: Floats) -> Floats:
    """For each position, the sum of step * min(position, edge)."""
    order = np.argsort(edges)
    edges, steps = edges[order], steps[order]
    below = np.searchsorted(edges, positions)
    passed = np.concatenate([[0], (steps * edges).cumsum()])
    ahead = np.concatenate([steps[::-1].cumsum()[::-1], [0]])
    paid: Floats = passed[below] + positions * ahead[below]
    return paid
