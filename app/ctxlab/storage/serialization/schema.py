"""What is stored, field by field. These classes are the format, so they change only by the upgrade rule.

The rule: never remove, rename, reorder or reinterpret a field or a name. Add a field last and with a
default, and raise VERSION. docs/file-formats.md describes each field.
"""

from typing import Annotated, Any

from msgspec import Meta, Struct

from ctxlab.session.blocks import EditKind, Form, Layer
from ctxlab.session.items import ItemKind
from ctxlab.session.model import GapKind, Miss, ThreadKind
from ctxlab.session.notices import NoticeKind
from ctxlab.session.reuse import StringKind

VERSION = 2

LAYERS = {
    "system_prompt": Layer.SYSTEM_PROMPT,
    "tool_definitions": Layer.TOOL_DEFINITIONS,
    "not_recorded": Layer.NOT_RECORDED,
    "memory": Layer.MEMORY,
    "documents": Layer.DOCUMENTS,
    "summary": Layer.SUMMARY,
    "user": Layer.USER,
    "assistant": Layer.ASSISTANT,
    "thinking": Layer.THINKING,
    "tool_calls": Layer.TOOL_CALLS,
    "tool_results": Layer.TOOL_RESULTS,
}
FORMS = {
    "whole": Form.WHOLE,
    "cleared": Form.CLEARED,
    "capped": Form.CAPPED,
    "shrunk": Form.SHRUNK,
    "hidden_prefix": Form.HIDDEN_PREFIX,
    "unexplained": Form.UNEXPLAINED,
    "simulated": Form.SIMULATED,
    "reference": Form.REFERENCE,
    "summarised": Form.SUMMARISED,
    "rewritten": Form.REWRITTEN,
}
EDIT_KINDS = {
    "clear": EditKind.CLEAR,
    "compact": EditKind.COMPACT,
    "cap": EditKind.CAP,
    "rewind": EditKind.REWIND,
    "trim": EditKind.TRIM,
    "rewrite": EditKind.REWRITE,
    "inferred": EditKind.INFERRED,
    "supersede": EditKind.SUPERSEDE,
    "thinking": EditKind.THINKING,
    "note": EditKind.NOTE,
    "load": EditKind.LOAD,
    "move": EditKind.MOVE,
    "remove": EditKind.REMOVE,
    "isolate": EditKind.ISOLATE,
}
MISSES = {
    "": Miss.NONE,
    "first_call": Miss.FIRST_CALL,
    "expired": Miss.EXPIRED,
    "history_edited": Miss.HISTORY_EDITED,
    "prefix_changed": Miss.PREFIX_CHANGED,
    "model_changed": Miss.MODEL_CHANGED,
    "too_many_blocks": Miss.TOO_MANY_BLOCKS,
    "below_minimum": Miss.BELOW_MINIMUM,
    "never_enabled": Miss.NEVER_ENABLED,
    "unknown": Miss.UNKNOWN,
}
THREAD_KINDS = {
    "main": ThreadKind.MAIN,
    "subagent": ThreadKind.SUBAGENT,
    "summariser": ThreadKind.SUMMARISER,
    "helper": ThreadKind.HELPER,
}
STRING_KINDS = {
    "name": StringKind.NAME,
    "path": StringKind.PATH,
    "url": StringKind.URL,
    "id": StringKind.ID,
    "number": StringKind.NUMBER,
}
NOTICE_KINDS = {
    "other": NoticeKind.OTHER,
    "damaged_record": NoticeKind.DAMAGED_RECORD,
    "skipped_record": NoticeKind.SKIPPED_RECORD,
    "reader_bug": NoticeKind.READER_BUG,
    "recorded_rates": NoticeKind.RECORDED_RATES,
    "redacted": NoticeKind.REDACTED,
    "one_of_several": NoticeKind.ONE_OF_SEVERAL,
}
GAP_KINDS = {
    "subagents": GapKind.SUBAGENTS,
    "workflows": GapKind.WORKFLOWS,
    "recaps": GapKind.RECAPS,
    "interrupted_calls": GapKind.INTERRUPTED_CALLS,
    "calls": GapKind.CALLS,
    "earlier_calls": GapKind.EARLIER_CALLS,
    "later_calls": GapKind.LATER_CALLS,
}
ITEM_KINDS = {
    "mcp_server": ItemKind.MCP_SERVER,
    "skill": ItemKind.SKILL,
    "memory_file": ItemKind.MEMORY_FILE,
    "tool": ItemKind.TOOL,
}

Count = Annotated[int, Meta(ge=0, le=10**11)]
Total = Annotated[int, Meta(ge=0, le=10**17)]
Limit = Annotated[int, Meta(ge=1, le=10**11)]
Index = Annotated[int, Meta(ge=0, lt=2**31)]
Id = Annotated[int, Meta(gt=-(10**8), lt=2**31)]  # levers number their own blocks below this range
Time = Annotated[float, Meta(ge=0, le=2**33)]
Rate = Annotated[float, Meta(ge=0, le=10**6)]
Name = Annotated[str, Meta(max_length=10_000)]


class _Stored(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Block(_Stored, frozen=True, gc=False, tag="block", tag_field="is"):
    """One part of a prompt, such as a message or a tool result."""

    id: Id
    layer: str
    tokens: Count
    rank: Annotated[float, Meta(gt=-1e11, lt=1e11)]
    step: Annotated[int, Meta(ge=-1, lt=2**31 - 1)]
    form: str = "whole"
    tool: str = ""
    is_result: bool = False
    answers: Index | None = None
    envelope: Count = 0
    injected: bool = False
    name: str = ""


class Edit(_Stored, frozen=True, tag="edit", tag_field="is"):
    """A change to blocks that were already in the window."""

    kind: str
    rewind_to: Index | None = None
    keep_only: tuple[Id, ...] | None = None
    removed: tuple[Id, ...] = ()
    replaced: tuple[tuple[Block, Block], ...] = ()
    inserted: tuple[Block, ...] = ()
    automatic: bool = True
    time: Time | None = None
    summariser: Index | None = None


class Call(_Stored, frozen=True):
    """One billed request, with the changes since the one before."""

    changes: tuple[Block | Edit, ...]
    prompt: Count
    output: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0
    cache_write_1h: Count = 0
    model: Index = 0
    time: Time | None = None
    turn: Index | None = None
    estimated: bool = False
    output_missing: bool = False
    resumed: bool = False
    reported_miss: str = ""
    fees: Annotated[float, Meta(ge=0, le=10**12)] = 0
    cache_unknown: bool = False


class Thread(_Stored, frozen=True):
    """One agent's calls."""

    kind: str
    calls: Annotated[tuple[Call, ...], Meta(min_length=1)]
    parent: Index | None = None
    ending: tuple[Block | Edit, ...] = ()


class Tier(_Stored, frozen=True):
    """Dollars per million tokens, for prompts above a size."""

    above: Count
    input: Rate
    cache_read: Rate
    cache_write: Rate
    cache_write_1h: Rate
    output: Rate


class Model(_Stored, frozen=True):
    """A model's window and prices."""

    name: str
    provider: Name = ""
    window: Limit | None = None
    window_guessed: bool = False
    tiers: tuple[Tier, ...] = ()
    variant: tuple[tuple[Name, Name], ...] = ()
    multiple: Annotated[float, Meta(ge=0, le=1000)] = 1


class BlockFeatures(_Stored, frozen=True):
    """What levers and findings need to know of the text."""

    chars: tuple[Count, ...] = ()
    json_bytes: tuple[Count, ...] = ()
    lines: tuple[Count, ...] = ()
    content: tuple[Index, ...] = ()
    request: tuple[Index, ...] = ()
    file: tuple[Index, ...] = ()
    reads: tuple[Index, ...] = ()
    failed: tuple[Index, ...] = ()
    partial: tuple[Index, ...] = ()
    writes: tuple[Index, ...] = ()
    missing: tuple[Index, ...] = ()
    lookups: tuple[Index, ...] = ()
    alike: tuple[tuple[Index, Index], ...] = ()


class Copies(_Stored, frozen=True):
    """Where distinctive strings stand, as columns."""

    string: tuple[Index, ...] = ()
    block: tuple[Index, ...] = ()
    arrival: tuple[Index, ...] = ()
    size: tuple[Index, ...] = ()
    offset: tuple[Index, ...] = ()
    edge: tuple[Index, ...] = ()
    flags: tuple[Index, ...] = ()


class Uses(_Stored, frozen=True):
    """Where replies use those strings, as columns."""

    call: tuple[Index, ...] = ()
    string: tuple[Index, ...] = ()
    block: tuple[Index, ...] = ()


class Links(_Stored, frozen=True):
    """One thread's strings and their uses."""

    copies: Copies = Copies()
    uses: Uses = Uses()


class Notice(_Stored, frozen=True):
    """A warning about the session."""

    kind: str
    text: str
    line: Count | None = None
    model: str = ""


class Usage(_Stored, frozen=True):
    """The tokens of many calls together."""

    prompt: Total
    output: Total = 0
    cache_read: Total = 0
    cache_write: Total = 0
    cache_write_1h: Total = 0


class Gap(_Stored, frozen=True):
    """Calls that were paid for, and that the trace does not hold."""

    kind: str
    count: Limit = 1
    usage: Usage | None = None


class Item(_Stored, frozen=True):
    """An MCP server, skill, memory file or tool that the text names."""

    kind: str
    item: str  # its name
    parts: tuple[tuple[Index, Annotated[float, Meta(ge=0, le=1)]], ...] = ()
    uses: tuple[Index, ...] = ()
    tools: Index = 0
    configured_name: str = ""
    stand_in: bool = False
    shortened: bool = False


class Session(_Stored, frozen=True):
    """A measured session, without its text."""

    format: Name
    threads: Annotated[tuple[Thread, ...], Meta(min_length=1)]
    models: tuple[Model, ...]
    warnings: tuple[str, ...] = ()  # version 1 only
    missing_subagents: Index = 0
    output_reserve: Count | None = None
    run: Index = 1
    runs: Index = 1
    outcome: float | None = None
    synthetic: bool = False
    marks: BlockFeatures = BlockFeatures()
    string_kinds: tuple[str, ...] = ()
    links: tuple[Links, ...] = ()
    quotes: tuple[Model, ...] | None = None  # None unless the prices are fixed, as in a shared file
    redacted: bool = False
    notices: tuple[Notice, ...] = ()
    agent_version: Annotated[str, Meta(pattern=r"^[0-9.]{0,30}$")] = ""
    provider_id: Name = ""
    gaps: tuple[Gap, ...] = ()
    stated_usage: Usage | None = None
    stated_cost: Annotated[float, Meta(ge=0, le=10**15)] | None = None
    stated_complete: bool = False
    items: tuple[Item, ...] = ()
    source_run: Index = 1  # in a shared file, where `run` is 1


class Text(_Stored, frozen=True):
    """All the words of a session."""

    title: str = ""
    texts: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    thread_names: tuple[str, ...] = ()
    run_names: tuple[str, ...] = ()
    strings: tuple[str, ...] = ()
    task: str = ""
    project: str = ""
    sandbox: tuple[tuple[str, str], ...] = ()


class Pin(_Stored, frozen=True):
    """A phrase or block that the user follows through a thread."""

    name: Name
    thread: Index
    whole_block: bool
    links: Links
    block_number: Index | None = None


class Note(_Stored, frozen=True):
    """The user's text on a call or on the whole session."""

    text: str
    thread: Index = 0
    call: Index | None = None


class CallAttention(_Stored, frozen=True):
    """Where one reply looked. `session/attention.py` defines each field."""

    key: str
    sinks: int
    reply: int
    bin_ends: tuple[int, ...]
    bin_tokens: tuple[int, ...]
    all_heads: tuple[int, ...]
    copy_heads: tuple[int, ...]
    token_ends: tuple[int, ...]
    look_starts: tuple[int, ...]
    look_ends: tuple[int, ...]
    look_shares: tuple[int, ...]


class MeasuredAttention(_Stored, frozen=True):
    """The calls that one stand-in model has measured."""

    model: str
    revision: str = ""
    limit: Index = 0
    calls: tuple[CallAttention, ...] = ()


class Annotations(_Stored, frozen=True):
    """A session's policy, pins, notes and measured attention."""

    policy: dict[str, Any] = {}
    pins: tuple[Pin, ...] = ()
    shown_pin: Index | None = None
    notes: tuple[Note, ...] = ()
    attention: MeasuredAttention | None = None


class Assumptions(_Stored, frozen=True):
    """What the user supplied where the trace is silent."""

    model: str = ""
    tool_layers: tuple[tuple[str, str], ...] = ()
    hidden_prefix: tuple[tuple[str, Count], ...] = ()


class Document(_Stored, frozen=True):
    """A whole `.ctxlab` file, or a recording in the library."""

    ctxlab: int  # the version; it comes first, and marks the file as ours
    annotations: Annotations
    session: Session
    text: Text
