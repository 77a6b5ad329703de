"""Turning one chain of rows, a tree linked by parent ids, into a thread's calls and edits."""

from collections.abc import Collection
from operator import attrgetter

from ctxlab.readers.agents.claude_code.links import billed_replies, link_compactions, preserved_rows
from ctxlab.readers.agents.claude_code.ordering import request_time
from ctxlab.readers.agents.claude_code.rows import Response, Row
from ctxlab.readers.conversation import log_reply
from ctxlab.readers.shapes import anthropic
from ctxlab.readers.shapes.usage import price_variant
from ctxlab.session.blocks import EditKind, Layer
from ctxlab.session.model import GapKind
from ctxlab.session.transcript import Author, LoggedCall, LoggedEdit, Piece, ThreadLog

_INDEX = attrgetter("index")
_RELOADED = "Files that Claude Code loaded again, which the log leaves out"

Billed = dict[str, set[int]]  # the message ids that other chains hold, with the sizes of their prompts


class ChainLogger:
    """For each call, walks back to the call before it on its branch, and logs what lies between."""

    def __init__(self, rows: list[Row], thread: ThreadLog, billed: Billed, logs_attachments: bool) -> None:
        self._rows, self._thread, self._logs_attachments = rows, thread, logs_attachments
        self._by_uuid = {row.uuid: row for row in rows if row.uuid}
        link_compactions(rows, self._by_uuid)
        for row in rows if billed else ():
            if row.response and _is_copy(row.response, billed):
                row.response = None  # history copied from the parent is context, not cost
        self.replies = billed_replies(rows)
        self._numbers = {row: number for number, reply in enumerate(self.replies) for row in reply}
        for reply in self.replies:
            written: set[tuple[str, str]] = set()
            for row in reply:
                # A row may repeat the blocks of the message's earlier rows.
                if written:
                    row.pieces = [each for each in row.pieces if (each.tool_id, each.text) not in written]
                if row is not reply[-1]:
                    written.update([(piece.tool_id, piece.text) for piece in row.pieces if piece.text])
                if row.response:
                    billed.setdefault(row.response.id, set()).add(row.response.prompt)
        self._results: dict[str, list[Row]] = {}  # by tool call id, which a gateway may use again
        for row in rows:
            for piece in row.pieces:
                if piece.author is Author.TOOL and not row.response:
                    self._results.setdefault(piece.tool_id, []).append(row)
        self._ids: dict[Row, list[int]] = {}  # the pieces of each row logged so far
        self._first_sent: dict[Row, tuple[int, list[Row]]] = {}  # an edit's row -> the next call and its rows
        self._compaction: LoggedEdit | None = None  # the one that has not been sent yet
        self._has_read_files = False

    def log(self) -> None:
        self._log_opening_prefix()
        for reply in self.replies:
            previous, rows = self._since_previous_call(self._parent(reply[0]))
            self._log_rows(previous, rows)
            ids = iter(self._log_call(reply, rows).reply)
            for row in reply:
                self._ids[row] = [next(ids) for piece in row.pieces if piece.layer is not Layer.SUMMARY]
                self._has_read_files = self._has_read_files or any(each.tool == "Read" for each in row.pieces)
                for length in row.recaps:
                    self._thread.unlogged_call(GapKind.RECAPS, length)
            self._compaction = None
        previous, rows = self._since_previous_call(self._rows[-1])
        if previous == len(self._thread.calls) - 1:
            self._log_rows(previous, rows)

    def log_calls(self) -> None:
        """The same calls as `log` gives, with nothing between them."""
        for reply in self.replies:
            self._log_call(reply, self._since_previous_call(self._parent(reply[0]))[1])

    def _log_opening_prefix(self) -> None:
        """A snapshot may be written after the first call that used it."""
        for layer in (Layer.TOOL_DEFINITIONS, Layer.SYSTEM_PROMPT):
            if first := next(
                (row.prefix[layer] for row in self._rows if row.prefix and layer in row.prefix), []
            ):
                self._thread.set_prefix(layer, first)

    def _parent(self, row: Row) -> Row | None:
        if row.is_root:
            return None
        parent = self._by_uuid.get(row.parent)
        # A parent that is absent, or that would make a loop, gives way to file order.
        return parent if parent is not None and parent.index < row.index else row.previous

    def _since_previous_call(self, row: Row | None) -> tuple[int | None, list[Row]]:
        """The previous call on this branch, and the input rows since, with results that forked off."""
        path: set[Row] = set()
        reply: list[Row] = []
        previous = None
        while row is not None and not (reply and row.index <= reply[0].index):
            if row.response is None:
                path.add(row)
            elif not reply and self._numbers[row] < len(self._thread.calls):
                previous = self._numbers[row]
                reply = self.replies[previous]
                continue
            row = self._parent(row)
        answered = {piece.tool_id for part in path for piece in part.pieces}
        for part in reply:
            for piece in part.pieces:
                is_forked = piece.tool_id not in answered and piece.layer is Layer.TOOL_CALLS
                if is_forked and (result := self._result_of(piece.tool_id, reply[0])):
                    path.add(result)
        return previous, sorted(path, key=_INDEX)

    def _log_rows(self, previous: int | None, rows: list[Row]) -> None:
        thread = self._thread
        logged = [row for row in rows if row in self._ids]
        if passed := [row for row in logged if row in self._first_sent]:
            # The branch starts after an edit that is already logged, so return to just after it.
            call, sent = self._first_sent[passed[-1]]
            thread.rewind(call).removed = [i for row in sent if row not in logged for i in self._ids[row]]
        elif previous != (len(thread.calls) - 1 if thread.calls else None):
            reply = [] if previous is None else thread.calls[previous].reply
            thread.rewind(previous, [*reply, *(i for row in logged for i in self._ids[row])])
        for row in rows:
            if row not in self._ids:
                self._ids[row] = self._log_row(row)
                if row.compaction is not None or row.stubs:
                    self._first_sent[row] = len(thread.calls), rows

    def _log_row(self, row: Row) -> list[int]:
        thread = self._thread
        for layer, pieces in (row.prefix or {}).items():
            thread.set_prefix(layer, pieces)
        if row.stubs:
            stored = thread.transcript.pieces
            cleared = {i: row.stubs[stored[i].tool_id] for i in self._result_ids(row.stubs)}
            dropped = (self._by_uuid[uuid] for uuid in row.dropped_uuids if uuid in self._by_uuid)
            removed = [i for attachment in dropped for i in self._ids.get(attachment, ())]
            thread.edit(LoggedEdit(EditKind.CLEAR, removed=removed, cleared=cleared, time=row.time))
        if row.compaction is not None:
            self._compaction = thread.compact([], self._preserved(row))
            self._compaction.automatic = row.compaction.get("trigger") != "manual"
            self._compaction.time = row.time
            if self._has_read_files and not self._logs_attachments:
                reloaded = Piece(Layer.DOCUMENTS, Author.HARNESS, label=_RELOADED, unlogged=True)
                self._compaction.appended += thread.transcript.store([reloaded])
        if self._compaction and row.pieces and row.pieces[0].layer is Layer.SUMMARY:
            ids = thread.transcript.store(row.pieces)
            self._compaction.inserted += ids
            return ids
        if self._compaction and row.pieces and row.pieces[0].author is Author.HARNESS:
            ids = thread.transcript.store(row.pieces)
            self._compaction.appended += ids
            return ids
        return thread.add(row.pieces)

    def _result_of(self, tool_id: str, asked: Row) -> Row | None:
        return next((row for row in self._results.get(tool_id, ()) if row.index > asked.index), None)

    def _result_ids(self, tool_ids: Collection[str]) -> list[int]:
        pieces = self._thread.transcript.pieces
        rows = {row for tool_id in tool_ids for row in self._results.get(tool_id, ())}
        return sorted(i for row in rows for i in self._ids.get(row, ()) if pieces[i].tool_id in tool_ids)

    def _preserved(self, boundary: Row) -> list[int]:
        kept = preserved_rows(boundary, self._by_uuid)
        results = [
            self._result_of(piece.tool_id, row)
            for row in kept
            for piece in row.pieces
            if piece.layer is Layer.TOOL_CALLS
        ]
        return [i for row in (*kept, *results) if row for i in self._ids.get(row, ())]

    def _log_call(self, reply: list[Row], inputs: list[Row]) -> LoggedCall:
        responses = [row.response for row in reply if row.response]
        # Rows of one message agree on the input, and the largest output count is the final one.
        outputs = [part.usage.output if part.usage else -1 for part in responses]
        response = responses[outputs.index(max(outputs))]
        time = reply[0].time and request_time(reply[0].time, max([0, *[row.time or 0 for row in inputs]]))
        summariser = anthropic.log_side_iterations(self._thread, response.raw_usage, response.model, time)
        pieces = [piece for row in reply for piece in row.pieces]
        call = log_reply(self._thread, pieces, response.model, response.usage, time, summariser)
        call.reported_miss = max([part.reported_miss for part in responses])
        call.price_variant = price_variant({"usage": response.raw_usage})
        return call


def _is_copy(response: Response, billed: Billed) -> bool:
    return response.id in billed and (not response.prompt or response.prompt in billed[response.id])
