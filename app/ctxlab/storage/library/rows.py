"""The rows that describe a session: its figures, its calls and its blocks."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

import msgspec
import numpy as np

from ctxlab.analysis.coverage import Coverage
from ctxlab.analysis.search import placed_blocks
from ctxlab.replay.run import Run
from ctxlab.session.billed import (
    conversation_fingerprint,
    dated_fingerprint,
    placed_fingerprint,
    undated_fingerprints,
)
from ctxlab.session.blocks import Block
from ctxlab.session.text import Trace
from ctxlab.session.units import known
from ctxlab.storage.fingerprints import digest
from ctxlab.storage.pricing import SharedSession, is_redacted, source_run
from ctxlab.storage.redaction import has_dates
from ctxlab.storage.serialization.encode import LAYER_NAMES, writable

_CURVE_POINTS = 60
_USAGE = ("prompt", "cache_read", "cache_write", "cache_write_1h", "output")
_UNPLACED = dict.fromkeys(("thread", "call", "layer", "tool", "tokens"))

Row = dict[str, Any]


def session_figures(trace: Trace, run: Run, file_date: float) -> Row:
    """The columns of `sessions` that come from the trace itself."""
    session = trace.session
    times = [call.time for thread in session.threads for call in thread.calls if call.time is not None]
    times = times if has_dates(session) else [file_date]
    coverage, prompts = Coverage.of(session, run), run.main.prompt
    models = Counter(session.models[call.model].name for call in session.threads[0].calls)
    size, longer = divmod(len(prompts), points := min(len(prompts), _CURVE_POINTS))
    curve = np.maximum.reduceat(prompts, [size * part + min(part, longer) for part in range(points)]).tolist()
    return {
        "title": writable(trace.text.title),
        "agent": session.format,
        "model": models.most_common(1)[0][0],
        "started": min(times),
        "ended": max(times),
        "calls": run.calls,
        "peak": run.peak_prompt,
        "cost": run.cost,
        "hit_rate": run.hit_rate,
        "estimated": coverage.estimated > 0,
        "partial": bool(coverage.gaps(run)),
        "small_gaps": not coverage.is_lower_bound(run),
        "fixed_prices": isinstance(session, SharedSession),
        "curve": msgspec.json.encode(curve).decode(),
        "runs": session.runs,
        "origin": origin(trace),
    }


def origin(trace: Trace) -> str:
    """A digest of the first call: the same as a session grows, and different once its file holds another."""
    first = trace.session.threads[0].calls[0]
    said = [each.id for each in first.changes if isinstance(each, Block) and each.id >= 0]
    return digest(first.time, *map(trace.text.text, said))


def call_rows(trace: Trace, run: Run) -> Iterator[Row]:
    """The rows of `calls`. A redacted call has no reply, and goes by its undated fingerprint."""
    session, redacted = trace.session, is_redacted(trace.session)
    usages = (call.usage for thread in session.threads for call in thread.calls)
    conversation = cache(lambda: conversation_fingerprint(source_run(session), trace.text.texts, usages))
    undated = iter(undated_fingerprints([thread.calls for thread in session.threads]) if redacted else ())
    for number, (thread, replayed) in enumerate(zip(session.threads, run.threads, strict=True)):
        replies = defaultdict(list)
        for block in thread.blocks():
            if block.in_reply and block.id >= 0:
                replies[block.step].append(trace.text.text(block.id))
        for index, (call, bill, cost) in enumerate(
            zip(thread.calls, replayed.bills, replayed.cost, strict=True)
        ):
            model = session.models[call.model].name
            if call.time is None or redacted:
                fingerprint = next(undated, 0) or placed_fingerprint(model, conversation(), number, index)
            else:
                usage = None if call.estimated else call.usage
                fingerprint = dated_fingerprint(model, call.time, replies[index], usage)
            place = {"thread": number + 1, "call": index + 1, "fingerprint": fingerprint, "time": call.time}
            price = {"cost": known(cost), "fees": call.fees, "multiple": session.models[call.model].multiple}
            yield place | {name: getattr(bill, name) for name in _USAGE} | {"model": model} | price


def block_rows(trace: Trace) -> Iterator[Row]:
    """The rows of `blocks`."""
    places: dict[int, Row] = {
        block.id: {
            "thread": thread + 1,
            "call": call + 1,
            "layer": LAYER_NAMES[block.layer],
            "tool": block.tool,
            "tokens": block.tokens,
        }
        for thread, call, block in placed_blocks(trace.session)
    }
    for block_id, text in enumerate(trace.text.texts):
        yield {
            "block": block_id,
            **places.get(block_id, _UNPLACED),
            "label": trace.text.label(block_id),
            "text": text,
        }
