"""What a reader produces: the text and events of a trace, before any size is known."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto

from msgspec import Struct

from ctxlab.session.blocks import EditKind, Layer
from ctxlab.session.items import Entry
from ctxlab.session.model import Gap, GapKind, Miss, StatedTotal, ThreadKind, Usage
from ctxlab.session.model_spec import Variant
from ctxlab.session.notices import Notice

SYNTHETIC_KEY = "ctxlab_synthetic"  # true in the first record of a trace that no agent made
_TITLE_CHARS = 80


class Author(Enum):
    """Who wrote a piece."""

    HUMAN = auto()  # opens a user turn
    MODEL = auto()
    TOOL = auto()
    HARNESS = auto()  # injected text, which may not have been sent as logged
    OTHER = auto()  # sent as logged, but no user turn: a system prompt, another agent's message


class Piece(Struct, gc=False):
    """The text of one block."""

    layer: Layer
    author: Author
    text: str = ""
    label: str = ""  # a path or command; the first line of the text when left empty
    tool: str = ""  # a result takes its tool and label from the call with the same `tool_id`
    tool_id: str = ""
    in_prefix: bool = False  # the system prompt and tool definitions
    images: tuple[tuple[int, int], ...] = ()  # width and height; zeros when unknown
    opaque_chars: int = 0  # the length of a signature or of encrypted content
    failed: bool = False
    server_tool: str = ""  # set on a call to a tool that the provider runs for a fee, such as "web_search"
    unlogged: bool = False  # its content is encrypted or absent, so only the prompt's growth can size it
    verbatim: bool = False  # though injected, it is logged exactly as it was sent
    entries: tuple[Entry, ...] = ()  # the servers, skills, memory files and tools that it lists


class ItemisedUsage(Usage, frozen=True, gc=False):
    """Usage with what some logs add to it. Measuring uses the additions and keeps the rest."""

    reasoning: int = 0  # the part of `output` that was thinking
    cost: float = 0  # in dollars
    web_searches: int = 0  # that the provider ran
    cache_unknown: bool = False  # the log leaves the cache counts out, so their zeros say nothing


@dataclass(frozen=True)
class ModelTotal:
    """What a trace states that one model used, in all of its calls together."""

    model: str
    usage: Usage
    cost: float = 0  # in dollars
    web_searches: int = 0


class LoggedCall(Struct, gc=False):
    """One model call as the trace records it. `reply` holds the ids of the pieces that it wrote."""

    model: str
    usage: Usage | None
    time: float | None
    reply: list[int]
    reported_miss: Miss = Miss.NONE
    price_variant: Variant = ()
    host: str = ""  # who served it, such as "ollama", where the log names that apart from the model
    resumed: bool = False
    estimated: bool = False  # its usage is a share of a total, and not its own record
    server_tools: tuple[str, ...] = ()  # one for each piece of the reply that has a fee

    @property
    def tool_uses(self) -> dict[str, int]:
        """How often the call used each tool that the provider runs for a fee."""
        searches = self.usage.web_searches if type(self.usage) is ItemisedUsage else 0
        if not (searches or self.server_tools):
            return {}
        uses = {tool: self.server_tools.count(tool) for tool in self.server_tools}
        return uses | {"web_search": searches} if searches else uses

    @property
    def cache_unknown(self) -> bool:
        return type(self.usage) is ItemisedUsage and self.usage.cache_unknown

    @property
    def reasoning(self) -> int:
        return min(self.usage.reasoning, self.usage.output) if type(self.usage) is ItemisedUsage else 0

    @property
    def cost(self) -> float:
        return self.usage.cost if type(self.usage) is ItemisedUsage else 0


@dataclass(slots=True)
class LoggedEdit:
    """A change to the window that the trace records, such as a compaction, in ids of pieces."""

    kind: EditKind
    rewind_to: int | None = None
    keep_only: frozenset[int] | None = None
    removed: list[int] = field(default_factory=list)
    cleared: dict[int, str] = field(default_factory=dict)  # piece -> the text left in its place
    restored: list[int] = field(default_factory=list)  # earlier pieces, back in their old places
    inserted: list[int] = field(default_factory=list)  # new pieces, where the last removed one stood
    before: int | None = None  # or just before this piece
    appended: list[int] = field(default_factory=list)  # new pieces at the end
    automatic: bool = True
    time: float | None = None
    summariser: "ThreadLog | None" = None
    by_server: bool = False  # the provider made it, as part of the call that follows


Step = int | LoggedEdit | LoggedCall  # an int is the arrival of that piece


@dataclass(eq=False)
class ThreadLog:
    """One thread's events, in order. Readers call these methods as they go."""

    transcript: "Transcript" = field(repr=False)
    kind: ThreadKind
    parent: "ThreadLog | None"
    name: str
    steps: list[Step] = field(default_factory=list)
    calls: list[LoggedCall] = field(default_factory=list)
    # In a fork, the pieces and the recorded prompt of the first call that it copied.
    inherited_call: tuple[list[int], int] | None = None
    _prefix: dict[Layer, list[int]] = field(default_factory=dict)

    def add(self, pieces: Iterable[Piece]) -> list[int]:
        """Append pieces to the window, and return their ids."""
        ids = self.transcript.store(pieces)
        self.steps.extend(ids)
        return ids

    def call(
        self, model: str, usage: Usage | None, reply: Iterable[Piece], time: float | None = None
    ) -> LoggedCall:
        """Send the window as it stands, then append the reply. `time` is when the request started."""
        call, pieces = LoggedCall(model, usage, time, []), self.transcript.pieces
        for piece in reply:
            call.reply.append(len(pieces))
            pieces.append(piece)
            if piece.server_tool:
                call.server_tools += (piece.server_tool,)
        self.steps += call, *call.reply
        self.calls.append(call)
        return call

    def unlogged_call(self, kind: GapKind, reply_chars: int) -> None:
        """Note a call over this window that left no usage. It is taken to read the last prompt again."""
        last = next((call.usage for call in reversed(self.calls) if call.usage), None)
        usage = last and Usage(last.prompt, reply_chars // 4, last.prompt if last.cached else 0)
        self.transcript.gaps.append(Gap(kind, 1, usage))

    def inherit_call(self, prompt: int, pending: Iterable[int] = ()) -> None:
        """Another thread sent, and paid for, the pieces so far. Its prompt shows the hidden prefix."""
        self.inherited_call = [*(step for step in self.steps if isinstance(step, int)), *pending], prompt

    def set_prefix(self, layer: Layer, pieces: list[Piece]) -> None:
        """Set the system prompt or the tool definitions. Setting them to the same text does nothing."""
        old = self._prefix.get(layer, [])
        if [self.transcript.pieces[i].text for i in old] == [piece.text for piece in pieces]:
            return
        for piece in pieces:
            piece.in_prefix = True
        if old or self.calls:
            self._prefix[layer] = new = self.transcript.store(pieces)
            self.steps.append(LoggedEdit(EditKind.REWRITE, removed=old, appended=new))
        else:
            self._prefix[layer] = self.add(pieces)

    def edit(self, edit: LoggedEdit) -> LoggedEdit:
        self.steps.append(edit)
        return edit

    def clear(self, ids: Iterable[int], stub: str) -> LoggedEdit:
        return self.edit(LoggedEdit(EditKind.CLEAR, cleared=dict.fromkeys(ids, stub)))

    def compact(self, summary: Iterable[Piece], keep: Iterable[int] = ()) -> LoggedEdit:
        """Replace all but the prefix and `keep`. Put what the harness re-injects in `appended`."""
        ids = self.transcript.store(summary)
        return self.edit(LoggedEdit(EditKind.COMPACT, keep_only=frozenset(keep), inserted=ids))

    def rewind(self, to_call: int | None, restore: Iterable[int] = ()) -> LoggedEdit:
        """Go back to the window that a call sent (None: the prefix), plus later pieces that stay."""
        emptied: frozenset[int] | None = frozenset() if to_call is None else None
        return self.edit(LoggedEdit(EditKind.REWIND, to_call, emptied, restored=list(restore)))


@dataclass(eq=False)
class Transcript:
    """One run of a trace. A piece's id is its index in `pieces`."""

    title: str = ""
    task: str = ""  # a benchmark's name for it, which all its trials share
    pieces: list[Piece] = field(default_factory=list)
    threads: list[ThreadLog] = field(default_factory=list)
    missing_subagents: int = 0
    context_window: int | None = None  # where the trace records it
    output_reserve: int | None = None
    outcome: float | None = None  # the task's score, where 1 is success
    date: float | None = None  # prices calls that have no time of their own
    folder: str = ""  # that the agent worked in, where a file's first records do not say
    agent_version: str = ""
    provider_id: str = ""
    model_windows: dict[str, int] = field(default_factory=dict)  # by model, where the agent sets its own
    synthetic: bool = False
    gaps: list[Gap] = field(default_factory=list)
    stated: StatedTotal = field(default_factory=StatedTotal)
    model_totals: list[ModelTotal] = field(default_factory=list)  # as the trace states them
    notices: list[Notice] = field(default_factory=list)  # from reading

    def thread(
        self, kind: ThreadKind = ThreadKind.MAIN, parent: ThreadLog | None = None, name: str = ""
    ) -> ThreadLog:
        self.threads.append(ThreadLog(self, kind, parent, name))
        return self.threads[-1]

    def calls(self) -> list[LoggedCall]:
        """The calls of every thread."""
        return [call for thread in self.threads for call in thread.calls]

    def first_prompt(self) -> str:
        """The start of what the user first wrote, as a title."""
        prompts = (piece.label or piece.text for piece in self.pieces if piece.author is Author.HUMAN)
        return next(prompts, "")[:_TITLE_CHARS]

    def store(self, pieces: Iterable[Piece]) -> list[int]:
        start = len(self.pieces)
        self.pieces.extend(pieces)
        return list(range(start, len(self.pieces)))


def billed_logs(transcript: Transcript, assumed_model: str) -> list[ThreadLog]:
    """The threads that made calls, the main one first.

    A call that names no model gets its neighbour's, or else the one that the user gave.
    """
    logs = [log for log in transcript.threads if log.calls]
    for log in logs:
        model = next((call.model for call in log.calls if call.model), assumed_model)
        for call in log.calls:
            call.model = model = call.model or model
    return sorted(logs, key=lambda log: log.kind is not ThreadKind.MAIN)
