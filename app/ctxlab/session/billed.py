"""What a session was billed for, call by call, and the fingerprints by which copies of a call are known."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from itertools import groupby

from msgspec import Struct

from ctxlab.session.model import Call, Usage


class BilledCall(Struct, frozen=True, gc=False):
    """One call's tokens and cost."""

    fingerprint: int  # a copy of the call in another session has the same
    time: float | None  # when the request started, in seconds since 1970
    model: str
    usage: Usage
    cost: float | None  # in dollars, with fees and at the user's own rates; None if the model has no price
    estimated: bool = False  # the log has no usage for it, so its tokens were counted from its text
    thread: int = 0


class BilledSession(Struct, frozen=True):
    """One run of a trace, with the calls of all its threads."""

    path: str
    run: int
    agent: str  # the trace's format, such as "claude-code"
    project: str
    started: float  # the first call's time, or else the file's date, which also stands in for a call's
    ended: float
    calls: tuple[BilledCall, ...]
    redacted: bool = False
    synthetic: bool = False


def dated_fingerprint(model: str, time: float, reply: list[str], usage: Usage | None) -> int:
    """A copied call has the time, prompt and reply of its original. Only the reply's first text counts."""
    counts = f"({usage.prompt}, {usage.cache_read}, {usage.cache_write})" if usage else "()"
    return _hashed(f"({model!a}, ({time!r}, {reply[:1]!a}, {counts}))")  # as `_number` spells it, but quicker


def placed_fingerprint(model: str, conversation: int, thread: int, call: int) -> int:
    """For a call without a time. Runs may begin alike, so only a copy of its whole run has its copy."""
    return _number(model, (conversation, thread, call))


def conversation_fingerprint(run: int, texts: Iterable[str], usages: Iterable[Usage]) -> int:
    """A number for a whole run, whatever its file is called."""
    return _number(run, [text for text in texts if text], [usage.counts for usage in usages])


def undated_fingerprints(threads: Sequence[Sequence[Call | BilledCall]]) -> list[int]:
    """For each call of a session, a number from what redaction keeps: usage, and the gap to a neighbour.

    A thread's only call has the session's first as its neighbour. The number is 0 without a time.
    """
    return [
        0
        if call.time is None or other.time is None
        else _number(
            call.usage.counts[:4],
            other.usage.prompt,
            call.time if call is other else round(call.time - other.time, 3),
        )
        for calls in threads
        for call, other in zip(calls, (calls[1] if calls[1:] else threads[0][0], *calls[:-1]), strict=True)
    ]


def original_fingerprints(
    redacted: Iterable[Sequence[BilledCall]], others: Iterable[Sequence[BilledCall]]
) -> dict[int, int]:
    """From the fingerprint of a redacted session's call to that of its original in one of the others."""
    if not (copies := _by_undated(redacted)):
        return {}
    originals = _by_undated(others)
    return {copies[undated]: originals[undated] for undated in copies.keys() & originals.keys() - {0}}


def _by_undated(sessions: Iterable[Sequence[BilledCall]]) -> dict[int, int]:
    found: dict[int, int] = {}
    for calls in sessions:
        threads = [list(thread) for _, thread in groupby(calls, lambda call: call.thread)]
        found.update(zip(undated_fingerprints(threads), [call.fingerprint for call in calls], strict=True))
    return found


def _number(*parts: object) -> int:
    return _hashed(ascii(parts))


def _hashed(spelt: str) -> int:
    """It fits SQLite's integers. Libraries store it, so it must never change."""
    return int.from_bytes(blake2b(spelt.encode(), digest_size=16).digest()[:8]) >> 4
