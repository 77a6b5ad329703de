"""Running the user's function over one thread, and making its edits in the replay."""

from collections.abc import Mapping
from contextlib import closing
from typing import NamedTuple

from msgspec.structs import replace

from ctxlab.levers.function.conversation import Conversation
from ctxlab.levers.function.difference import Differ, Difference
from ctxlab.levers.function.errors import FunctionError
from ctxlab.levers.function.rewriting import Rewriter
from ctxlab.levers.function.script import Fault
from ctxlab.levers.function.sources import Source, error_of
from ctxlab.levers.lever import ReplayContext
from ctxlab.providers.models import tokenizer_factor
from ctxlab.session.blocks import Block, Edit, EditKind
from ctxlab.session.text import TextStore, WrittenTexts

_KEPT_OUTCOMES = 4  # of each thread: enough for a drag of another lever, an undo and the second replay


class _Outcome(NamedTuple):
    differences: list[Difference]
    written: WrittenTexts


def check_text(text: TextStore) -> None:
    """Raise FunctionError for a trace that has no messages to give a function."""
    if not any(text.texts):
        raise FunctionError(
            "This trace has no text, as when it was redacted or its log holds only usage, so there are no "
            "messages to give your function. The other levers need only sizes, and work on it."
        )


class Pruning:
    """The function at work on one thread. It sees the record, and the other levers act on what it leaves."""

    def __init__(self, source: Source, arguments: Mapping[str, float], context: ReplayContext) -> None:
        check_text(context.plan.text)
        self._source, self._arguments, self._context = source, arguments, context
        self._differences: list[Difference] = []
        self._as_taken: dict[
            int, Block | None
        ] = {}  # what other levers had made of the blocks that it removed

    def before_call(self) -> None:
        """Make this call's edits."""
        context, window = self._context, self._context.window
        if not window.call:  # by now every lever has said which recorded edits it undoes
            self._differences, context.written = self._outcome()
        removed, put = self._differences[window.call]
        for block in removed:
            if (live := window.find(block.id)) is None or live.tokens < block.tokens:
                self._as_taken[block.id] = live
        if removed:
            context.edit(Edit(EditKind.REMOVE, removed=tuple(block.id for block in removed)))
        rewritten = []
        for old, new in put:
            live = window.find(new.id) if old else self._as_taken.pop(new.id, new)
            if live is None:
                continue
            if live.tokens < min(new.tokens, (old or new).tokens):
                new = replace(live, rank=new.rank)  # another lever has cut it further
            if old and new.is_result and new.step == context.origin - 1 and new.tokens < live.tokens:
                context.edit(Edit(EditKind.CAP, inserted=(new,)))
            elif not (old and new == live):
                rewritten.append(new)
        if rewritten:
            context.edit(Edit(EditKind.REWRITE, inserted=tuple(rewritten)))

    def _outcome(self) -> _Outcome:
        """Kept between replays, as is a failure, which may have taken long."""
        planned, text, undone = self._context.planned, self._context.plan.text, self._context.undone_edits()
        known = planned.once(_Outcome, dict[object, _Outcome | str])
        key = self._source, tuple(self._arguments.items()), undone
        if (outcome := known.pop(key, None)) is None:
            conversation = planned.once((Conversation, undone), lambda: Conversation(planned, text, undone))
            try:
                outcome = self._run(conversation)
            except FunctionError as error:
                known[key] = str(error)
                raise
        known[key] = outcome
        if len(known) > _KEPT_OUTCOMES:
            del known[next(iter(known))]
        if isinstance(outcome, str):
            raise FunctionError(outcome)
        return outcome

    def _run(self, conversation: Conversation) -> _Outcome:
        model = self._context.plan.models[self._context.call.model].name
        rewriter = Rewriter(conversation, tokenizer_factor(model))
        differ, differences = Differ(conversation, rewriter), list[Difference]()
        request = {
            "arguments": self._arguments,
            "messages": conversation.messages,
            "histories": [(step.kept, [each.number for each in step.added]) for step in conversation.steps],
        }
        try:
            with closing(self._source.results(request)) as results:
                for step, result in zip(conversation.steps, results, strict=True):
                    differences.append(differ.next(step, result))
        except Fault as fault:
            raise error_of(self._source, fault, self._when(len(differences))) from fault.__cause__
        return _Outcome(differences, rewriter.written())

    def _when(self, call: int) -> str:
        planned = self._context.planned
        thread = f" of thread {planned.source + 1}" if planned.source else ""
        values = ", ".join(f"{name}={value}" for name, value in self._arguments.items())
        return f"Before call {planned.origins[call] + 1}{thread}{f', with {values}' if values else ''}"
