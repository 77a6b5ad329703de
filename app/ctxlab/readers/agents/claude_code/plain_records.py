"""Decoding, in one go, only what billing needs of a file. It takes a plain file, and refuses any other."""

from datetime import datetime
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Raw, Struct, field

from ctxlab.readers.agents.claude_code.ordering import parents_first
from ctxlab.readers.agents.claude_code.rows import LOCAL_MODEL
from ctxlab.readers.agents.claude_code.totals import Statement, read_statement
from ctxlab.readers.shapes.usage import named_variant
from ctxlab.readers.source import Source
from ctxlab.readers.values import MOST_TOKENS
from ctxlab.session.model import Usage
from ctxlab.session.model_spec import Variant
from ctxlab.session.transcript import ItemisedUsage

MOST_BYTES = 2**26  # the file is in memory whole
_NEED_LINKS = frozenset({"user", "assistant", "attachment", "system", "result"})
_STATEMENT = "cost-state"
_Count = Annotated[int, Meta(ge=0, le=MOST_TOKENS)]


class NotPlain(Exception):
    """The session has something that only the whole reader knows the rule for."""


class PlainBlock(Struct, gc=False):
    """A block of a message. A tool result comes without its text."""

    type: str
    id: str = ""
    tool_use_id: str = ""
    text: str | None = None
    thinking: str = ""
    input: Raw = Raw(b"null")


class _Writes(Struct, gc=False):
    ephemeral_1h_input_tokens: _Count = 0


class _ServerTools(Struct, gc=False):
    web_search_requests: _Count = 0


class _Iteration(Struct, gc=False):
    type: Literal["message"]


class PlainUsage(Struct, gc=False):
    """The usage of one request with no step beside it, and with no cost of its own."""

    input_tokens: _Count
    output_tokens: _Count
    cache_read_input_tokens: _Count = 0
    cache_creation_input_tokens: _Count | None = None
    cache_creation: _Writes | None = None
    server_tool_use: _ServerTools | None = None
    iterations: Annotated[list[_Iteration], Meta(max_length=1)] | None = None
    service_tier: str | None = None
    speed: str | None = None
    inference_geo: str | None = None
    cost: None = None

    def counts(self) -> Usage:
        """What `anthropic.usage` gives for it."""
        read, write = self.cache_read_input_tokens, self.cache_creation_input_tokens or 0
        prompt, writes = self.input_tokens + read + write, self.cache_creation
        if not prompt or (writes and self.cache_creation_input_tokens is None):
            raise NotPlain
        write_1h = writes.ephemeral_1h_input_tokens if writes else 0
        usage = Usage(prompt, self.output_tokens, read, write, write_1h if write_1h < write else write)
        if self.server_tool_use and (searches := self.server_tool_use.web_search_requests):
            return ItemisedUsage(*usage.counts, web_searches=searches)
        return usage

    def variant(self) -> Variant:
        return named_variant(self.service_tier or "", self.speed or "", self.inference_geo or "")


class PlainMessage(Struct, gc=False):
    """A message that was not refused."""

    content: list[PlainBlock] | str
    usage: PlainUsage | None = None
    id: str = ""
    model: str = ""
    stop_reason: Literal["end_turn", "tool_use", "max_tokens", "stop_sequence", "pause_turn"] | None = None


class PlainRecord(Struct, rename="camel", gc=False):
    """One line of the log."""

    type: str
    subtype: str = ""
    uuid: str = ""
    parent_uuid: str | None = ""
    logical_parent_uuid: str | None = None
    timestamp: Annotated[datetime, Meta(tz=True)] | None = None
    session_id: str = ""
    agent_id: str = ""
    request_id: str = ""
    is_sidechain: bool = False
    message: PlainMessage | None = None
    # A file that has either of these is not plain.
    cost: None = field(default=None, name="costUSD")
    parent_tool_use_id: None = field(default=None, name="parent_tool_use_id")

    @property
    def parent(self) -> str:
        """Claude Code writes an error after the retry has succeeded, with the parent from before it."""
        return "" if self.subtype == "api_error" else self.parent_uuid or self.logical_parent_uuid or ""


class PlainFile(NamedTuple):
    """A file that holds one chain."""

    records: list[PlainRecord]  # each once, and after its parent
    agent_id: str  # empty for the main conversation
    session_ids: set[str]
    statements: list[tuple[Statement, str]]  # each with the id of the message before it

    @property
    def started(self) -> float:
        return time.timestamp() if (time := self.records[0].timestamp) else 0


_decode_lines = msgspec.json.Decoder(PlainRecord).decode_lines


def read_plain(source: Source) -> PlainFile:
    """Raises NotPlain unless the file is undamaged JSON Lines of one chain, with an id on every message."""
    try:
        data = source.path.read_bytes() if source.path.stat().st_size <= MOST_BYTES else b""
        written = _decode_lines(data)
    except (OSError, ValueError, RecursionError) as error:
        raise NotPlain from error
    linked: dict[str, PlainRecord] = {}
    others, unseen_parents = set[str](), set[str | None]()
    for record in written:
        if not record.uuid:
            others.add(record.type)
        elif record.uuid not in linked:  # a resumed session writes its history again
            if record.parent_uuid not in linked:
                unseen_parents.add(record.parent)
            linked[record.uuid] = record
    records = list(linked.values())
    agents = {record.agent_id or None if record.is_sidechain else "" for record in records}
    if len(agents) != 1 or (agent_id := agents.pop()) is None or others & _NEED_LINKS:
        raise NotPlain
    if not linked.keys().isdisjoint(unseen_parents):
        records = parents_first(records)
    statements = _statements(data, written, linked) if _STATEMENT in {each.type for each in written} else []
    return PlainFile(records, agent_id, {record.session_id for record in records}, statements)


def _statements(
    data: bytes, written: list[PlainRecord], linked: dict[str, PlainRecord]
) -> list[tuple[Statement, str]]:
    lines = data.splitlines()
    if len(lines) != len(written):
        raise NotPlain
    found, time, message_id = [], None, ""
    for line, record in zip(lines, written, strict=True):
        if linked.get(record.uuid, record) is record:
            time = record.timestamp or time
            if record.type == _STATEMENT:
                found.append(
                    (read_statement(msgspec.json.decode(line), time and time.timestamp()), message_id)
                )
            elif record.message and record.message.model not in ("", LOCAL_MODEL):
                message_id = record.message.id
    return found
