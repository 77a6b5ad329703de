"""Prompts typed while the agent works. Versions that log no attachments record them only in the queue."""

from collections import deque

from ctxlab.readers.values import Json, string
from ctxlab.session.blocks import Layer
from ctxlab.session.transcript import Author, Piece


class Queue:
    """A prompt that is dequeued opens a turn and gets a row. One that is removed joins the running turn."""

    def __init__(self) -> None:
        self._waiting: deque[str] = deque()
        self._removed: list[str] = []
        self._joined: list[tuple[list[Piece], str]] = []
        self._results: list[Piece] | None = None  # the pieces of the last row, if it holds tool results

    def see(self, record: Json, pieces: list[Piece]) -> None:
        kind, operation = record.get("type"), record.get("operation")
        if kind in ("user", "assistant") and record.get("isSidechain") is not True:
            self._results = pieces if Author.TOOL in [piece.author for piece in pieces] else None
        elif operation == "enqueue":
            self._waiting.append(string(record.get("content")))
        elif operation == "popAll":
            self._waiting.clear()
        elif operation in ("dequeue", "remove") and self._waiting:
            text = self._waiting.popleft()
            self._removed += [text] if text and operation == "remove" else []
        if self._removed and self._results is not None:
            self._joined += [(self._results, text) for text in self._removed]
            self._removed = []

    def add_to_results(self) -> None:
        """Each went with a tool result. The log does not prove it, so it counts as injected."""
        for results, text in self._joined:
            results.append(Piece(Layer.USER, Author.HARNESS, text))
