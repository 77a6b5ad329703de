"""A measured session: sizes and structure. Its text lives apart, in a TextStore."""

from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from ctxlab.session.blocks import Block, Edit
from ctxlab.session.features import BlockFeatures
from ctxlab.session.items import Item
from ctxlab.session.model_spec import ModelSpec
from ctxlab.session.notices import Notice
from ctxlab.session.reuse import ReuseIndex

SANDBOX_FORMAT = "sandbox"  # of a session that was invented, and not read


class Usage(Struct, frozen=True, gc=False):
    """The tokens of one call. `prompt` is the whole input; the cache counts are parts of it."""

    prompt: int
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0  # the part of `cache_write` that lives for an hour

    @property
    def cached(self) -> int:
        return self.cache_read + self.cache_write

    @property
    def counts(self) -> tuple[int, int, int, int, int]:
        """The five counts, in the order of the fields."""
        return self.prompt, self.output, self.cache_read, self.cache_write, self.cache_write_1h

    def beyond(self, other: "Usage") -> "Usage":
        """What this usage has and the other lacks, count by count."""
        prompt, output, read, write, write_1h = (
            max(mine - theirs, 0) for mine, theirs in zip(self.counts, other.counts, strict=True)
        )
        write = min(write, prompt)
        return Usage(prompt, output, min(read, prompt - write), write, min(write_1h, write))


def total_usage(usages: Iterable[Usage | None]) -> Usage:
    """The sum of the usages that are known."""
    counts = [usage.counts for usage in usages if usage]
    return Usage(*map(sum, zip(*counts, strict=True))) if counts else Usage(0)


class Miss(StrEnum):
    """Why a call did not read the previous prompt from the cache."""

    NONE = ""
    FIRST_CALL = "first call"
    EXPIRED = "expired"
    HISTORY_EDITED = "history edited"
    PREFIX_CHANGED = "prefix changed"
    MODEL_CHANGED = "model changed"
    TOO_MANY_BLOCKS = "too many new blocks"
    BELOW_MINIMUM = "below minimum"
    NEVER_ENABLED = "caching never enabled"
    UNKNOWN = "unknown"


class Call(Struct, frozen=True):
    """One billed request, with what happened to the window since the request before it."""

    changes: tuple[Block | Edit, ...]
    usage: Usage
    model: int = 0  # an index into Session.models
    time: float | None = None  # when the request started, in seconds since 1970
    turn: int | None = None  # the id of the user's latest prompt
    estimated: bool = False  # the log has no usage for it
    output_missing: bool = False  # the logged output count is far below the reply's text
    reported_miss: Miss = Miss.NONE  # the provider's own diagnosis
    resumed: bool = False  # the first after the agent's process was restarted, where the log shows that
    fees: float = 0  # dollars, for tools that the provider ran
    cache_unknown: bool = False  # the log leaves its cache counts out, so it is priced as plain input


class ThreadKind(StrEnum):
    """A thread's role in its session."""

    MAIN = "main"
    SUBAGENT = "subagent"
    SUMMARISER = "summariser"
    HELPER = "helper"  # any other side call, such as a title or a simulated user

    @property
    def is_agent(self) -> bool:
        return self in (ThreadKind.MAIN, ThreadKind.SUBAGENT)


class Thread(Struct, frozen=True):
    """One conversation with its own window: its calls in billed order."""

    calls: tuple[Call, ...]
    kind: ThreadKind = ThreadKind.MAIN
    parent: int | None = None
    ending: tuple[Block | Edit, ...] = ()  # changes after the last call

    def changes(self) -> Iterator[Block | Edit]:
        return chain(chain.from_iterable([call.changes for call in self.calls]), self.ending)

    def edits(self) -> Iterator[Edit]:
        # Nearly all are blocks, and `isinstance` is far quicker to say yes than no.
        return (change for change in self.changes() if not isinstance(change, Block))

    def prompts(self) -> set[int]:
        """The ids of the blocks that open a user turn."""
        return {call.turn for call in self.calls if call.turn is not None}

    def blocks(self) -> Iterator[Block]:
        """Every block as it first entered the window."""
        for change in self.changes():
            if isinstance(change, Block):
                yield change
            else:
                yield from change.inserted

    def mapped(self, block: Callable[[Block], Block], edit: Callable[[Edit], Edit]) -> "Thread":
        """A copy with every block, those inside edits too, and every edit passed through a function."""

        def change(old: Block | Edit) -> Block | Edit:
            if isinstance(old, Block):
                return block(old)
            pairs = tuple((block(before), block(after)) for before, after in old.replaced)
            return edit(replace(old, replaced=pairs, inserted=tuple(map(block, old.inserted))))

        calls = tuple(replace(call, changes=tuple(map(change, call.changes))) for call in self.calls)
        return replace(self, calls=calls, ending=tuple(map(change, self.ending)))


class GapKind(StrEnum):
    """Something that was paid for, and that a trace shows only a sign of."""

    SUBAGENTS = "subagents"  # those of `Session.missing_subagents` whose size the trace tells
    WORKFLOWS = "workflows"  # scripts that start agents of their own
    RECAPS = "recaps"
    INTERRUPTED_CALLS = "interrupted_calls"
    CALLS = "calls"  # the trace counts them, but does not hold them
    EARLIER_CALLS = "earlier_calls"  # the trace starts in the middle of its session
    LATER_CALLS = "later_calls"  # the session goes on in a file that is absent


class Gap(Struct, frozen=True):
    """Calls that are in no total. `usage` estimates all of them together, where the trace allows it."""

    kind: GapKind
    count: int = 1
    usage: Usage | None = None


class StatedTotal(Struct, frozen=True):
    """What a trace itself gives as the total of its whole session. Either part may be unknown."""

    usage: Usage | None = None
    cost: float | None = None
    complete: bool = False  # it counts every call that was paid for, whether the trace holds it or not


class Session(Struct, frozen=True):
    """One run of an agent, measured: its threads, its models and what is known of its text."""

    format: str
    threads: tuple[Thread, ...]  # the main agent first
    models: tuple[ModelSpec, ...]
    notices: tuple[Notice, ...] = ()
    missing_subagents: int = 0  # started, but with no transcript
    output_reserve: int | None = None  # the part of the window that the harness keeps free
    run: int = 1
    runs: int = 1
    outcome: float | None = None  # the task's recorded score, where 1 is success
    synthetic: bool = False
    features: BlockFeatures = BlockFeatures()
    reuse: ReuseIndex = ReuseIndex()
    agent_version: str = ""  # such as "2.1.358", where the trace records it
    provider_id: str = ""  # what the agent's settings call the main model's provider, where the log says
    gaps: tuple[Gap, ...] = ()
    stated: StatedTotal = StatedTotal()
    items: tuple[Item, ...] = ()  # those that its text names; `inventory.items_of` gives them all

    @property
    def warnings(self) -> tuple[str, ...]:
        """The notices as sentences."""
        return tuple(notice.text for notice in self.notices)

    def agent_blocks(self) -> Iterator[Block]:
        """The blocks that levers can act on."""
        return (block for thread in self.threads if thread.kind.is_agent for block in thread.blocks())
