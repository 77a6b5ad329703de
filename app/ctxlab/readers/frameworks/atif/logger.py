"""Logging the steps of one ATIF agent as a thread."""

from msgspec.structs import replace

from ctxlab.readers.conversation import log_input
from ctxlab.readers.frameworks.atif import steps
from ctxlab.readers.frameworks.text_actions import not_from_user
from ctxlab.readers.shapes.pieces import summary_piece
from ctxlab.readers.values import Json, count, mapping, string, timestamp
from ctxlab.session.blocks import EditKind, Layer
from ctxlab.session.transcript import Author, LoggedEdit, Piece, ThreadLog

# How Claude Code opens a summary. Converters leave that step unmarked.
_SUMMARY_OPENING = "This session is being continued from a previous conversation"
_MOST_CALLS_IN_A_STEP = 200


class StepLogger:
    """Logs a trajectory's steps to a thread."""

    def __init__(self, thread: ThreadLog, model: str) -> None:
        self.thread, self._model = thread, model
        self.compactions: list[LoggedEdit] = []
        self.divided_usage = False
        self._pieces = thread.transcript.pieces
        self._live: list[int] = []
        self._opening: list[tuple[str, str]] = []  # source and text of the steps before the first call
        self._repeated = 0  # how many of those have just been logged again
        # A compaction whose new window the coming steps spell out, and the old pieces that they may copy.
        self._handover: LoggedEdit | None = None
        self._copyable: dict[str, list[int]] = {}
        self._kept: set[int] = set()

    def log(self, step: Json, metered: bool) -> None:
        """In a `metered` trajectory, every call has usage."""
        said, observed = steps.said(step), steps.observed(step)
        if step["source"] == "agent" and (calls := _calls_in(step, metered)):
            self.close_handover()
            self._log_calls(step, calls, said)
        elif self._handover:
            self.hand_over(said + observed)
            return
        elif self._is_repeat(step):
            return
        elif (
            self.thread.calls and step["source"] != "agent" and steps.text(step).startswith(_SUMMARY_OPENING)
        ):
            self.replace_window(step, [summary_piece(steps.text(step))])
        elif step["source"] == "system" and any(source != "system" for source, _ in self._opening):
            # Mostly notes about the run, which the model may never have seen.
            self._live += self.thread.add(
                replace(piece, layer=Layer.USER, author=Author.HARNESS) for piece in said
            )
        else:
            self._live += log_input(
                self.thread, not_from_user(said) if step.get("is_copied_context") else said
            )
        self._live += self.thread.add(observed)

    def replace_window(
        self, step: Json, summary: list[Piece], kind: EditKind = EditKind.COMPACT
    ) -> LoggedEdit:
        self.close_handover()
        last = self.thread.steps[-1] if self.thread.steps else None
        if isinstance(last, LoggedEdit) and last.kind is kind and not last.inserted:
            last.inserted = self.thread.transcript.store(summary)  # the boundary came before its summary
            self._live = list(last.inserted)
            return last
        edit = self.thread.compact(summary)
        edit.kind, edit.time = kind, timestamp(step.get("timestamp"))
        self._live = list(edit.inserted)
        self.compactions.append(edit)
        return edit

    def open_handover(self, step: Json) -> LoggedEdit:
        """Start a compaction that keeps the task. All until the next call is its summary, or a copy."""
        if self._handover is None:
            old = [i for i in self._live if not self._pieces[i].in_prefix]
            self._handover = self.replace_window(step, [])
            self._kept = set([i for i in old if self._pieces[i].layer is Layer.USER][:1])
            self._copyable = {}
            for piece_id in reversed(old):
                self._copyable.setdefault(self._pieces[piece_id].text, []).append(piece_id)
        return self._handover

    def hand_over(self, pieces: list[Piece]) -> None:
        assert self._handover is not None
        for piece in pieces:
            if copies := self._copyable.get(piece.text):
                self._kept.add(copies.pop())
            elif piece.layer not in (Layer.SYSTEM_PROMPT, Layer.THINKING):
                self._handover.inserted += self.thread.transcript.store([summary_piece(piece.text)])

    def close_handover(self) -> None:
        if edit := self._handover:
            edit.keep_only = frozenset(self._kept)
            self._live, self._handover = sorted(self._kept) + edit.inserted, None
            if not edit.inserted:
                edit.kind = EditKind.TRIM
                if not any(self._copyable.values()) and self.thread.steps[-1] is edit:
                    self.thread.steps.pop()  # the new file copied the whole window

    def _log_calls(self, step: Json, calls: int, reply: list[Piece]) -> None:
        usage, model = steps.usage(step), steps.model(step) or self._model
        started = mapping(steps.extra(step).get("invocation")).get("start_timestamp")
        time = timestamp(started or step.get("timestamp"))
        if usage and calls > 1:
            *earlier, usage = steps.split(usage, calls)
            for part in earlier:
                self.thread.call(model, part, [], time)
            self.divided_usage = True
        self._live += self.thread.call(model, usage, reply, time).reply
        self._repeated = 0

    def _is_repeat(self, step: Json) -> bool:
        """Some converters log the system prompt and the task again, although they were sent once."""
        key = string(step["source"]), steps.text(step)
        if not self.thread.calls:
            self._opening.append(key)
            return False
        repeats = (
            key in self._opening[self._repeated : self._repeated + 1] and self._opening[0][0] == "system"
        )
        self._repeated = self._repeated + 1 if repeats else 0
        return repeats


def _calls_in(step: Json, metered: bool) -> int:
    if step.get("is_copied_context"):
        return 0
    if step.get("llm_call_count") is not None:
        return min(count(step["llm_call_count"]), _MOST_CALLS_IN_A_STEP)
    return int(steps.usage(step) is not None or not metered)
