"""Turning a recording into a thread. No edit has a record of its own, so lists are compared."""

from itertools import takewhile

from msgspec.structs import replace

from ctxlab.readers.agents.gemini_cli.messages import Message, as_summary
from ctxlab.readers.agents.gemini_cli.recording import NewList, Recording
from ctxlab.readers.agents.history import Checkpoint, History
from ctxlab.readers.agents.new_list import compare_lists, piece_key
from ctxlab.session.blocks import EditKind, Layer
from ctxlab.session.transcript import Author, LoggedEdit, Piece, ThreadLog

_ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"  # follows a summary
_LOWEST_TRIGGER = 100_000  # far below the default of half the window, so smaller ones were asked for
_AT_ONCE = 1.0  # seconds; unless the request followed this soon, so that nobody can have typed it


class ChangeLogger:
    """Logs a recording to a thread, with an edit wherever a new list differs from the old one."""

    def __init__(self, recording: Recording, thread: ThreadLog) -> None:
        self._recording, self._history = recording, History(thread)
        self._replies: dict[str, list[Piece]] = {}  # as first logged
        self._before: dict[str, Checkpoint] = {}  # the list before each message since the last edit
        self._answered: set[str] = set()  # the calls whose results the last reply holds
        self._stubs: dict[int, str] = {}
        self._ready: float | None = None
        self._compression: tuple[LoggedEdit, float] | None = None  # until the next message, with its end
        self.agents: dict[str, str] = {}

    def log(self) -> None:
        for step in self._recording.steps:
            if isinstance(step, NewList):
                self._new_list(step)
            else:
                self._message(step)

    def _message(self, message: Message) -> None:
        if message.id in self._replies:
            self._complete(message)
        else:
            self._arrive(message)

    def _arrive(self, message: Message) -> None:
        history = self._history
        self._before[message.id] = history.mark
        if self._compression and (message.pieces or message.results):
            (edit, ended), self._compression = self._compression, None
            edit.automatic |= message.time is not None and 0 < message.time - ended < _AT_ONCE
        pieces = [replace(piece) for piece in message.pieces]
        if message.usage or message.uncounted or (message.is_reply and not self._recording.has_usage):
            started = min(filter(None, (self._ready, message.time)), default=None)
            history.call(message.model, message.usage, pieces, started).resumed = (
                message.id in self._recording.resumed
            )
            pieces = []
        results = self._new_results(message)
        history.add(pieces + results if message.is_reply else results + pieces)
        if message.is_reply:
            self._replies[message.id] = message.pieces
        if message.pieces or message.results:
            self._ready = message.finished or message.time
        self.agents.update(message.agents)

    def _complete(self, message: Message) -> None:
        """A reply that is written again after a new list adds only its tools."""
        had = {piece_key(self._history.pieces[i]) for i in self._history.live()}
        pieces = [piece for piece in message.pieces if piece.layer is Layer.TOOL_CALLS]
        self._history.add(
            piece for piece in pieces + self._new_results(message) if piece_key(piece) not in had
        )
        self._replies[message.id] = message.pieces

    def _new_results(self, message: Message) -> list[Piece]:
        """Newer versions log a result with its call, and again as a message of the user's."""
        if message.is_reply:
            self._answered = {piece.tool_id for piece in message.results}
        return [
            replace(piece)
            for piece in message.results
            if message.is_reply or piece.tool_id not in self._answered
        ]

    def _new_list(self, new: NewList) -> None:
        if mark := self._before.get(new.rewound_to):
            self._history.return_to(mark, new.time)
            return
        # A resumed session's list holds calls that this file has not shown yet.
        unbilled = (i for i, each in enumerate(new.messages) if each.usage and each.id not in self._replies)
        known = next(unbilled, len(new.messages))
        self._edit_into(self._pieces_of(new.messages[:known]), new)
        for message in new.messages[known:]:
            self._message(message)

    def _pieces_of(self, messages: list[Message]) -> list[Piece]:
        pieces: list[Piece] = []
        for before, message in zip([None, *messages], messages, strict=False):
            own = [replace(piece) for piece in self._replies.get(message.id, message.pieces)]
            if before and before.pieces and [piece.text for piece in own] == [_ACKNOWLEDGEMENT]:
                pieces[-len(before.pieces) :] = as_summary(pieces[-len(before.pieces) :])
            results = self._new_results(message)
            pieces += own + results if message.is_reply else results + own
        return pieces

    def _edit_into(self, wanted: list[Piece], new: NewList) -> None:
        history = self._history
        keep, gone, added, stubs = compare_lists(history, wanted, self._stubs)
        if stubs:
            history.clear(stubs, new.time)
        if any(piece.layer is Layer.SUMMARY for piece in added):
            self._compress(keep, added, new)
        elif gone:
            kind = EditKind.REWIND if new.rewound_to else EditKind.REWRITE if added else EditKind.TRIM
            history.replace(kind, gone, added, new.time)
        else:
            history.add(added)
        if gone or stubs:
            self._before = {}

    def _compress(self, keep: list[int], added: list[Piece], new: NewList) -> None:
        history = self._history
        for piece in added:
            piece.author = Author.OTHER if piece.author is Author.HUMAN else piece.author
        opening = [piece for piece in added if piece.layer is Layer.SUMMARY or piece.text == _ACKNOWLEDGEMENT]
        rest = [piece for piece in added if piece not in opening]
        # Inside a turn, the results that were waiting to be sent are not in the new list yet.
        waiting = list(takewhile(lambda i: history.pieces[i].author is Author.TOOL, reversed(history.live())))
        self._answered |= {history.pieces[i].tool_id for i in waiting}
        keep = [*keep, *(i for i in reversed(waiting) if i not in keep)]
        edit = history.compact(opening, keep, new.time, rest)
        edit.before = next((i for i in keep if history.pieces[i].author is not Author.OTHER), None)
        usage = history.thread.calls[-1].usage if history.thread.calls else None
        edit.automatic = bool(waiting) or usage is None or usage.prompt >= _LOWEST_TRIGGER
        ended = max((message.time or 0 for message in new.messages), default=0)
        self._compression = edit, ended
