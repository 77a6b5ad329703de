"""The calls of a plain file, in one pass over its records and with nothing between them.

They are the calls that `ChainLogger` gives. Where that is not certain, NotPlain leaves the session to it.
"""

from datetime import UTC, datetime

import msgspec
from msgspec import Struct

from ctxlab.readers.agents.claude_code.chain import Billed
from ctxlab.readers.agents.claude_code.ordering import request_time
from ctxlab.readers.agents.claude_code.plain_records import (
    NotPlain,
    PlainBlock,
    PlainMessage,
    PlainRecord,
    PlainUsage,
)
from ctxlab.readers.agents.claude_code.rows import LOCAL_MODEL
from ctxlab.readers.values import LAST_SECOND, as_text
from ctxlab.session.blocks import Layer
from ctxlab.session.model import Usage
from ctxlab.session.transcript import Author, Piece, ThreadLog

_NEVER = datetime.fromtimestamp(0, UTC)
_WRITTEN = Layer.ASSISTANT, Author.MODEL


class _Reply(Struct, eq=False):
    """The rows of one call, and what the path to its first row shows."""

    first: PlainRecord
    model: str  # these three are of the row with the final output count
    logged: PlainUsage
    usage: Usage
    blocks: list[PlainBlock]
    path: "_Path"
    latest: datetime  # of all input before it, on any branch


# Back from a row to the previous call on its branch: the time of the latest input, that call if there is one,
# and whether the path is known to its end. A compaction changes the links around it, and then it is not.
_Path = tuple[datetime, _Reply | None, bool]
_AT_ROOT: _Path = _NEVER, None, True
_UNKNOWN: _Path = _NEVER, None, False


def log_plain_calls(records: list[PlainRecord], thread: ThreadLog, billed: Billed) -> dict[str, int]:
    """Log each call with the first text of its reply. Returns the calls' numbers from 1, by message id."""
    replies, results = _replies_and_results(records, billed)
    latest_results: dict[_Reply | None, datetime] = {None: _NEVER}
    latest_result = _NEVER
    for message_id, reply in replies.items():
        answered = (reply.first.timestamp or _NEVER).timestamp()
        last_input, previous, is_known = reply.path
        forked = latest_results[previous]  # the results of parallel tool calls fork off the path
        time = request_time(answered, (forked if forked > last_input else last_input).timestamp())
        if not (is_known or time == request_time(answered, max(reply.latest, latest_result).timestamp())):
            raise NotPlain
        if not 0 < answered <= LAST_SECOND:
            raise NotPlain
        own = _NEVER
        for block in reply.blocks:
            if block.id and (result := results.get(block.id, own)) > own:
                own = result
        latest_results[reply], latest_result = own, own if own > latest_result else latest_result
        call = thread.call(reply.model, reply.usage, _opening(reply.blocks), time)
        call.price_variant = reply.logged.variant()
        billed.setdefault(message_id, set()).add(reply.usage.prompt)
    return {message_id: number for number, message_id in enumerate(replies, 1)}


def _replies_and_results(
    records: list[PlainRecord], billed: Billed
) -> tuple[dict[str, _Reply], dict[str, datetime]]:
    """The calls by message id, and the time of each tool call's result."""
    replies: dict[str, _Reply] = {}
    results: dict[str, datetime] = {}
    uuids = {record.uuid for record in records}
    paths: dict[str, _Path] = {}  # by uuid, since the first call after the last compaction
    path, previous_uuid, latest, is_compacting = _AT_ROOT, "", _NEVER, False
    for record in records:
        kind, message = record.type, record.message
        if record.subtype == "compact_boundary":
            paths, is_compacting = {}, True
        if record.parent_uuid != previous_uuid:
            if is_compacting:
                path = path if record.parent == previous_uuid and record.subtype else _UNKNOWN
            elif record.parent_uuid is None and kind != "assistant":
                path = _AT_ROOT
            elif record.parent in uuids:
                path = paths.get(record.parent, _UNKNOWN)
        if kind == "assistant" and message and _is_billed(message, billed):
            if reply := replies.get(message.id):
                _extend(reply, record, message)
                path = path if path[1] is reply else _UNKNOWN
            else:
                replies[message.id] = reply = _Reply(
                    record, message.model, *_usage(message), [], path, latest
                )
                path, is_compacting = (_NEVER, reply, True), False
            reply.blocks += _blocks(message)
        else:
            time = record.timestamp or _NEVER
            if time > path[0]:
                path, latest = (time, path[1], path[2]), time if time > latest else latest
            if kind == "user" and message and not isinstance(message.content, str):
                for block in message.content:
                    if block.tool_use_id and results.setdefault(block.tool_use_id, time) != time:
                        raise NotPlain
        previous_uuid = record.uuid
        if not is_compacting:
            paths[previous_uuid] = path
    return replies, results


def _is_billed(message: PlainMessage, billed: Billed) -> bool:
    """A local notice is not, nor history that was copied from another chain."""
    if message.model == LOCAL_MODEL:
        return False
    return message.id not in billed or _usage(message)[1].prompt not in billed[message.id]


def _extend(reply: _Reply, record: PlainRecord, message: PlainMessage) -> None:
    if record.request_id != reply.first.request_id:
        raise NotPlain
    if message.usage != reply.logged:
        logged, usage = _usage(message)
        if usage.prompt != reply.usage.prompt:
            raise NotPlain
        if usage.output > reply.usage.output:
            reply.model, reply.logged, reply.usage = message.model, logged, usage


def _usage(message: PlainMessage) -> tuple[PlainUsage, Usage]:
    if not (message.id and message.usage):
        raise NotPlain
    return message.usage, message.usage.counts()


def _blocks(message: PlainMessage) -> list[PlainBlock]:
    if isinstance(message.content, str):
        raise NotPlain
    return message.content


def _opening(blocks: list[PlainBlock]) -> list[Piece]:
    """The reply's first text, which is part of the call's fingerprint."""
    for block in blocks:
        if block.type in ("thinking", "redacted_thinking"):
            return [Piece(*_WRITTEN, block.thinking)]
        if block.type.endswith("tool_use"):
            return [Piece(*_WRITTEN, as_text(msgspec.json.decode(block.input)))]
        if block.type != "text" or block.text is None:
            raise NotPlain
        if block.text:
            return [Piece(*_WRITTEN, block.text)]
    return []
