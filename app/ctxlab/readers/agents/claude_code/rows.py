"""Digesting Claude Code's records into light rows, so that images and UI copies are never kept."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from msgspec import Struct

from ctxlab.readers.agents.claude_code.attachments import attachment_pieces
from ctxlab.readers.agents.claude_code.ordering import parents_first
from ctxlab.readers.agents.claude_code.queue import Queue
from ctxlab.readers.agents.claude_code.totals import Statement, read_statement
from ctxlab.readers.agents.injected import as_injected
from ctxlab.readers.shapes import anthropic
from ctxlab.readers.shapes.pieces import flatten, summary_piece, tool_definition_pieces
from ctxlab.readers.shapes.usage import itemised
from ctxlab.readers.source import Source
from ctxlab.readers.values import (
    Json,
    as_text,
    count,
    first,
    mapping,
    objects,
    optional_list,
    required,
    string,
    timestamp,
    version,
)
from ctxlab.session.blocks import Layer
from ctxlab.session.model import Miss, Usage
from ctxlab.session.transcript import Author, Piece

# These hold text or usage, but only as a copy of what other rows hold.
_COPIES = frozenset(
    {
        "progress",
        "queue-operation",
        "stream_event",
        "rate_limit_event",
        "attribution-snapshot",
        "tool_use_summary",
    }
    | {"api-request", "api-request-shape", "api-request-blob"}
)
LOCAL_MODEL = "<synthetic>"  # on a notice that Claude Code wrote itself
_STATEMENTS = ("cost-state", "result")
_SUMMARY_OPENING = "This session is being continued from a previous conversation"
# In rising order of preference.
_TITLE_KEYS = {"summary": "summary", "ai-title": "aiTitle", "custom-title": "customTitle"}
_NOT_FROM_THE_USER = re.compile(
    r"\s*(<(task-notification|teammate-message|agent-message|system-reminder|local-command-|bash-std|ide_)"
    r"|\[Request interrupted)"
)
_HEADING = re.compile(r"#+ ([^\n]+)")
_COMMAND = re.compile(
    r"<command-name>([^<]*)</command-name>(?:.*?<command-args>(.*?)</command-args>)?", re.DOTALL
)
# Up to 1.0.97, the to-do list is shown to the model again after each change, and that is not logged.
_REPEATS_TODOS = re.compile(r"1\.0\.([1-8]?\d|9[0-7])")
_MISS_REASONS = {
    "system_changed": Miss.PREFIX_CHANGED,
    "tools_changed": Miss.PREFIX_CHANGED,
    "messages_changed": Miss.HISTORY_EDITED,
    "model_changed": Miss.MODEL_CHANGED,
}


class Response(Struct, gc=False):
    """What an assistant row says of its call."""

    id: str
    model: str
    usage: Usage | None
    raw_usage: Json
    reported_miss: Miss
    request_id: str
    finished: bool  # it gives a reason for stopping
    is_plain: bool  # its usage follows from `raw_usage` alone

    @property
    def prompt(self) -> int:
        return self.usage.prompt if self.usage else 0


class Row(Struct, eq=False):
    """One record of the log, reduced to its links and to what it does to the window."""

    index: int
    uuid: str
    parent: str
    is_root: bool
    time: float | None
    pieces: list[Piece] = []
    response: Response | None = None
    compaction: Json | None = None
    tokens_before: int = 0  # the size of the window that it compacted
    stubs: dict[str, str] | None = None  # tool call id -> what a microcompaction left of its result
    dropped_uuids: tuple[str, ...] = ()
    prefix: dict[Layer, list[Piece]] | None = None
    spawned_agent: str = ""  # the id of the sub-agent or workflow whose result it holds
    spawned_size: tuple[int, int] | None = None  # a finished sub-agent's last window, and its tool calls
    recaps: tuple[int, ...] = ()  # the lengths of those written after this reply
    previous: "Row | None" = None  # in its chain


@dataclass
class LogFile:
    """The rows of one file, by chain: "" for the main conversation, then one for each sub-agent."""

    chains: dict[str, list[Row]] = field(default_factory=dict)
    title: str = ""
    session_ids: set[str] = field(default_factory=set)
    version: str = ""  # the latest
    logs_attachments: bool = False
    long_context: bool = False  # the user asked for a window of a million tokens
    statements: list[tuple[Statement, Row | None]] = field(default_factory=list)  # with the reply before each
    time: float | None = None  # the latest

    def note(self, kind: str, record: Json, time: float | None, last_reply: Row | None) -> None:
        """Take what a record says of the session as a whole."""
        self.time = time or self.time
        written_by = record.get("version") or record.get("claude_code_version")
        if written_by and written_by != self.version:
            self.version = version(written_by)
        if kind in _STATEMENTS:
            self.statements.append((read_statement(record, self.time), last_reply))
        elif kind == "attachment":
            self.logs_attachments = True
            identity = mapping(mapping(record.get("attachment")).get("identity"))
            self.long_context |= "[1m]" in string(identity.get("modelId"))
        elif kind == "api-request":
            self.long_context |= "context-1m" in as_text(mapping(record.get("params")).get("betas"))
        elif kind == "system":
            self.long_context |= "[1m]" in string(record.get("model"))


def read_rows(source: Source) -> LogFile:
    """Read a file into chains of rows, each row after its parent."""
    reader = _RowReader(source)
    for index, (line, record) in enumerate(source.items()):
        reader.take(index, line, record)
    return reader.finished()


class _RowReader:
    def __init__(self, source: Source) -> None:
        self._source, self._log, self._queue = source, LogFile(), Queue()
        self._chains: defaultdict[str, list[Row]] = defaultdict(list)
        self._chain_of: dict[str, str] = {}
        self._titles: dict[str, str] = {}
        self._last_sidechain = "sidechain"
        self._last_reply: dict[str, Row] = {}  # by chain
        self._response: Response | None = None  # the latest

    def take(self, index: int, line: int, record: Json) -> None:
        source = self._source
        kind, uuid = string(record.get("type")), string(record.get("uuid"))
        if kind in _TITLE_KEYS:
            self._titles[kind] = string(record.get(_TITLE_KEYS[kind]))
        if uuid in self._chain_of:
            return  # a resumed session writes its history again
        parent = string(record.get("parentUuid") or record.get("logicalParentUuid"))
        is_root = bool(uuid) and kind != "assistant" and record.get("parentUuid", "") is None
        row = Row(index, uuid, parent, is_root, timestamp(record.get("timestamp")))
        try:
            self._log.note(kind, record, row.time, self._last_reply.get(""))
            if kind == "assistant":
                _assistant(row, record, self._response)
            elif not _digest(row, kind, record, source.usage_only) and not _is_bookkeeping(kind):
                source.unknown_type(line, kind, record)
        except Exception as error:  # a row that cannot be read still links its neighbours
            source.skipped(line, error)
        if not source.usage_only:
            self._queue.see(record, row.pieces)
        if not (uuid or row.pieces or row.response or row.compaction is not None):
            return
        chain = string(record.get("parent_tool_use_id"))  # as `--output-format stream-json` marks sub-agents
        if record.get("isSidechain") is True:
            chain = self._sidechain(string(record.get("agentId")), row, is_root)
        if record.get("subtype") == "api_error":
            row.parent = ""  # written after the retry succeeded, with the parent from before it
        elif record.get("subtype") == "away_summary" and chain in self._last_reply:
            self._last_reply[chain].recaps += (len(string(record.get("content"))),)
        self._add(row, chain, string(record.get("sessionId")))

    def finished(self) -> LogFile:
        log = self._log
        if not log.logs_attachments:
            self._queue.add_to_results()
        log.chains = {key: parents_first(rows) for key, rows in self._chains.items()}
        for rows in log.chains.values():
            for index, row in enumerate(rows):
                row.index, row.previous = index, rows[index - 1] if index else None
        log.title = next(filter(None, map(self._titles.get, reversed(_TITLE_KEYS))), "")
        return log

    def _sidechain(self, agent_id: str, row: Row, is_root: bool) -> str:
        starts = is_root or row.parent in self._chain_of
        inherited = self._chain_of.get(row.parent) or (row.uuid if starts else self._last_sidechain)
        self._last_sidechain = agent_id or inherited
        return self._last_sidechain

    def _add(self, row: Row, chain: str, session_id: str) -> None:
        if row.uuid:
            self._chain_of[row.uuid] = chain
        if row.response:
            self._last_reply[chain], self._response = row, row.response
        self._chains[chain].append(row)
        self._log.session_ids.add(session_id)


def _is_bookkeeping(kind: str) -> bool:
    return kind in _COPIES or kind in _STATEMENTS or kind in _TITLE_KEYS or kind.startswith("file-history-")


def _digest(row: Row, kind: str, record: Json, usage_only: bool) -> bool:
    if kind == "user":
        _user(row, record)
    elif kind == "attachment":
        _attachment(row, record, usage_only)
    elif kind == "system":
        _system(row, record)
    else:
        return False
    return True


def _assistant(row: Row, record: Json, last: Response | None) -> None:
    message = required(record, "message", dict)
    raw_usage = message.get("usage")
    # Each row of a reply repeats its usage.
    if last and last.is_plain and last.raw_usage == raw_usage and "costUSD" not in record:
        raw_usage, usage, is_plain = last.raw_usage, last.usage, True
        if anthropic.is_free_refusal(message):
            return
    else:
        billed = anthropic.as_billed(message)
        if anthropic.is_free_refusal(billed):
            return
        usage = anthropic.usage(raw_usage := mapping(billed.get("usage")))
        usage = itemised(usage, cost=record["costUSD"]) if "costUSD" in record else usage
        message, is_plain = billed, billed is message and "costUSD" not in record
    model = string(message.get("model"))
    if model == LOCAL_MODEL or (usage is None and record.get("isApiErrorMessage")):
        return  # a local notice
    row.pieces = anthropic.content_pieces("assistant", message.get("content"))
    miss = Miss.NONE
    if diagnostics := message.get("diagnostics"):
        reason = mapping(mapping(diagnostics).get("cache_miss_reason")).get("type")
        miss = _MISS_REASONS.get(string(reason), miss)
    message_id = as_text(message.get("id") or record.get("requestId") or row.uuid or row.index)
    request_id, finished = string(record.get("requestId")), bool(message.get("stop_reason"))
    row.response = Response(message_id, model, usage, raw_usage, miss, request_id, finished, is_plain)


def _user(row: Row, record: Json) -> None:
    content = required(required(record, "message", dict), "content")
    if record.get("isCompactSummary") or (
        record.get("isSynthetic") and flatten(content)[0].startswith(_SUMMARY_OPENING)
    ):
        row.pieces = [summary_piece(flatten(content)[0])]
        return
    row.pieces = anthropic.content_pieces("user", content)
    outcome = mapping(record.get("toolUseResult"))
    row.spawned_agent = string(outcome.get("agentId") or outcome.get("agent_id") or outcome.get("runId"))
    if outcome.get("totalTokens"):
        row.spawned_size = count(outcome["totalTokens"]), count(outcome.get("totalToolUseCount"))
    _mark_authors(row.pieces, record)
    if outcome.get("newTodos") and _REPEATS_TODOS.fullmatch(string(record.get("version"))):
        row.pieces.append(Piece(Layer.MEMORY, Author.HARNESS, as_text(outcome["newTodos"]), "To-do list"))


def _mark_authors(pieces: list[Piece], record: Json) -> None:
    """Only what the user typed opens a turn. Much else arrives in the user's role."""
    if Author.HUMAN not in (authors := [piece.author for piece in pieces]):
        return
    from_user = mapping(record.get("origin")).get("kind", "human") == "human" and Author.TOOL not in authors
    for piece in pieces:
        if piece.author is not Author.HUMAN:
            continue
        if piece.text.startswith("<command-") and (command := _COMMAND.search(piece.text[:2000])):
            piece.label = f"{command[1]} {command[2] or ''}".strip()
        if record.get("isMeta"):  # such as the text that a skill or a command expands to
            heading = _HEADING.match(piece.text)
            as_injected([piece], f"Instructions: {heading[1]}" if heading else piece.label)
        elif not from_user or _NOT_FROM_THE_USER.match(piece.text):
            piece.author = Author.OTHER


def _attachment(row: Row, record: Json, usage_only: bool) -> None:
    attachment = required(record, "attachment", dict)
    if attachment.get("type") == "queued_command":  # sent while the agent was working
        row.pieces = anthropic.content_pieces("user", attachment.get("prompt"))
        _mark_authors(row.pieces, attachment)
    elif usage_only and row.uuid:
        return
    elif attachment.get("type") == "prompt_snapshot":
        row.prefix = {}
        if "tools" in attachment:
            # Newer versions wrap each definition, and repeat its description outside it.
            tools = [
                each if "name" not in mapping(each.get("schema")) else each["schema"]
                for each in objects(attachment["tools"])
            ]
            row.prefix[Layer.TOOL_DEFINITIONS] = tool_definition_pieces(tools)
        if "systemPrompt" in attachment:
            row.prefix[Layer.SYSTEM_PROMPT] = anthropic.content_pieces("system", attachment["systemPrompt"])
    else:
        row.pieces = attachment_pieces(record)


def _system(row: Row, record: Json) -> None:
    subtype = record.get("subtype")
    if subtype == "compact_boundary":
        row.compaction = mapping(record.get("compactMetadata") or record.get("compact_metadata"))
        row.is_root = False
        row.tokens_before = count(first(row.compaction, "preTokens", "pre_tokens"))
    elif subtype == "microcompact_boundary":
        metadata = required(record, "microcompactMetadata", dict)
        tool_ids = map(string, required(metadata, "compactedToolIds", list))
        row.stubs = {tool_id: _stub(record, tool_id) for tool_id in tool_ids}
        row.dropped_uuids = tuple(map(string, optional_list(metadata.get("clearedAttachmentUUIDs"))))
    elif subtype == "local_command":
        row.pieces = [Piece(Layer.USER, Author.HARNESS, as_text(record.get("content")))]


def _stub(record: Json, tool_id: str) -> str:
    """Claude Code moves a cleared result to a file, and leaves the model its path."""
    folder = string(record.get("cwd"))
    home, slug = "/".join(folder.split("/")[:3]), re.sub(r"[^A-Za-z0-9]", "-", folder)
    path = f"{home}/.claude/projects/{slug}/{string(record.get('sessionId'))}/tool-results/{tool_id}.txt"
    return f"<persisted-output>Tool result saved to: {path}\n\nUse Read to view</persisted-output>"
