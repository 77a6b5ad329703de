"""Sizing one thread, so that its blocks sum to the recorded prompt at every call."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from msgspec.structs import replace

from ctxlab.measure.call_models import tool_fees
from ctxlab.measure.fit import Estimate, SizeFit
from ctxlab.measure.placement import HIDDEN_PREFIX_RANK, Catalogue, Placement
from ctxlab.measure.shares import infer_fall, share_growth, tolerance
from ctxlab.providers.models import drops_old_thinking
from ctxlab.providers.tokenizer import count_tokens
from ctxlab.session.blocks import Block, Edit, EditKind, Form, Layer
from ctxlab.session.model import Call, Usage
from ctxlab.session.shares import apportion
from ctxlab.session.transcript import Author, LoggedCall, LoggedEdit, Step, ThreadLog
from ctxlab.session.window import Window

_PLAIN_PREFIX = 2000  # tokens; a smaller surplus in a long first prompt may be the tokenizer's


@dataclass
class _Settlement:
    """How a stretch of steps is made to agree with the prompt recorded at its end."""

    sizes: dict[int, tuple[int, int]]
    hidden_prefix: int = 0
    thinking_left: bool = False
    new: dict[int, Estimate] = field(default_factory=dict)


class ThreadSizer:
    """Sizes one thread's blocks so that they sum to each recorded prompt.

    It works in stretches, each ending at a call with usage. Most are one call long.
    """

    def __init__(
        self,
        log: ThreadLog,
        catalogue: Catalogue,
        fit: SizeFit,
        models: list[int],
        prefix_parts: tuple[tuple[Layer, int], ...],
    ) -> None:
        self._log, self._pieces, self._fit, self._prefix_parts = log, catalogue.pieces, fit, prefix_parts
        self._model_numbers = models  # by call
        targets = (step.rewind_to for step in log.steps if isinstance(step, LoggedEdit))
        self._placement = Placement(catalogue, Window(target for target in targets if target is not None))
        self._window = self._placement.window
        self._textless_ids = count(-1, -1)
        self._replies: dict[int, Estimate] = {}
        self._model = log.calls[0].model
        self._turn: int | None = None
        self._counts_reasoning = any(call.reasoning for call in log.calls)
        self._anchored = False  # whether a recorded prompt has been met
        self.calls: list[Call] = []
        self.changes: list[Block | Edit] = []  # since the last call

    def run(self) -> None:
        """Size the whole thread, filling `calls`, and `changes` with what follows the last call."""
        for call in self._log.calls:
            self._replies.update(self._fit.of_reply(call))
        if not any(call.usage for call in self._log.calls):
            self._add_hidden_prefix(sum(tokens for _, tokens in self._prefix_parts))  # only the user knows it
        for steps in self._stretches():
            self._commit(steps, self._settle(steps))

    def _stretches(self) -> Iterator[list[Step]]:
        steps: list[Step] = []
        for step in self._log.steps:
            steps.append(step)
            if isinstance(step, LoggedCall) and step.usage is not None:
                yield steps
                steps = []
        if steps:
            yield steps

    def _settle(self, steps: list[Step]) -> _Settlement:
        last = steps[-1]
        model = last.model if isinstance(last, LoggedCall) else self._model
        estimates = {i: self._replies.get(i) or self._fit.of_piece(i, model) for i in _new_pieces(steps)}
        result = _Settlement({i: (round(each.tokens), each.envelope) for i, each in estimates.items()})
        if not isinstance(last, LoggedCall) or last.usage is None:
            return result
        edits = [step.kind for step in steps if isinstance(step, LoggedEdit)]
        result.new, carried = (
            self._survivors(steps, estimates, result) if edits else (estimates, self._window.tokens)
        )
        if not self._anchored:
            result.hidden_prefix = self._inherited_prefix(model, last.usage.prompt - carried)
        growth = last.usage.prompt - carried - result.hidden_prefix
        surplus = growth - sum([result.sizes[i][0] for i in result.new])
        slack = tolerance(result.new.values())
        user_spoke = Author.HUMAN in [self._pieces[i].author for i in result.new]
        result.thinking_left = user_spoke or model != self._model
        prefix_known = self._anchored or result.hidden_prefix > 0
        unlogged = [i for i in result.new if self._pieces[i].unlogged and prefix_known]
        room = surplus + sum(result.sizes[i][0] for i in unlogged)
        if unlogged and room > 0 and (surplus >= 0 or not self._is_a_fall(-surplus, model, [], result)):
            shares = apportion(room, [estimates[i].tokens for i in unlogged])
            result.sizes.update(
                {i: (n, estimates[i].envelope) for i, n in zip(unlogged, shares, strict=True)}
            )
        elif not prefix_known and surplus > _PLAIN_PREFIX and self._tools_are_hidden():
            result.hidden_prefix = surplus  # however long the history beside it
        elif surplus > slack or (surplus > 0 and not result.new):
            # Inflating a tool result with growth that its text cannot explain would invent savings.
            result.hidden_prefix += 0 if prefix_known else surplus
        elif growth >= 0 and not (surplus < -slack and self._is_a_fall(-surplus, model, edits, result)):
            doubtful = filter(self._may_be_unsent, result.new)  # it is seldom looked at
            for piece_id, tokens in share_growth(growth, result.new, doubtful).items():
                result.sizes[piece_id] = tokens, estimates[piece_id].envelope
        return result

    def _inherited_prefix(self, model: str, room: int) -> int:
        """A fork opens with too much text to tell its hidden prefix from error. Its parent did not."""
        pieces, prompt = self._log.inherited_call or ([], 0)
        estimates = [self._fit.of_piece(i, model) for i in pieces]
        hidden = prompt - round(sum(each.tokens for each in estimates))
        return hidden if tolerance(estimates) < hidden < room else 0

    def _tools_are_hidden(self) -> bool:
        pieces = [self._pieces[i] for i in _new_pieces(self._log.steps)]
        defined = any(piece.in_prefix and piece.layer is Layer.TOOL_DEFINITIONS for piece in pieces)
        return not defined and any(piece.layer is Layer.TOOL_CALLS and piece.tool_id for piece in pieces)

    def _survivors(
        self, steps: list[Step], estimates: dict[int, Estimate], result: _Settlement
    ) -> tuple[dict[int, Estimate], int]:
        """The new pieces that reach the last call whole, and the tokens of all else in its window."""
        trial = self._placement.trial()
        for step in steps[:-1]:
            if isinstance(step, LoggedCall):
                trial.window.send()
            elif isinstance(step, LoggedEdit):
                trial.edit(step, result.sizes, self._size_of_text)
            else:
                trial.arrive(step, result.sizes)
        live = trial.window.blocks
        new = {i: each for i, each in estimates.items() if i in live and live[i].form is Form.WHOLE}
        return new, trial.window.tokens - sum(live[i].tokens for i in new)

    def _is_a_fall(self, shortfall: int, model: str, edits: list[EditKind], result: _Settlement) -> bool:
        """Whether older blocks left although the prompt grew. If not, the new ones were smaller."""
        if not self._anchored:
            return False
        if EditKind.COMPACT in edits:
            return any(block.form is Form.HIDDEN_PREFIX for block in self._window.blocks.values())
        if EditKind.CLEAR in edits:
            return True  # more went than the log names, which says nothing of the new blocks
        if not (result.thinking_left and (drops_old_thinking(model) or model != self._model)):
            return False
        thinking = sum(
            block.tokens for block in self._window.blocks.values() if block.layer is Layer.THINKING
        )
        return thinking > shortfall / 2

    def _may_be_unsent(self, piece_id: int) -> bool:
        piece = self._pieces[piece_id]
        return (piece.author is Author.HARNESS and not piece.verbatim) or piece.layer is Layer.THINKING

    def _size_of_text(self, text: str) -> int:
        return self._fit.of_text(count_tokens(text), self._model)

    def _commit(self, steps: list[Step], settlement: _Settlement) -> None:
        if settlement.hidden_prefix:
            self._add_hidden_prefix(settlement.hidden_prefix)
        for step in steps:
            if isinstance(step, LoggedEdit):
                self.changes.append(self._placement.edit(step, settlement.sizes, self._size_of_text))
            elif isinstance(step, int):
                self.changes.append(self._placement.arrive(step, settlement.sizes))
                if self._pieces[step].author is Author.HUMAN and (
                    self._pieces[step].text or self._turn is None
                ):
                    self._turn = step
            else:
                if step.usage is not None:
                    self._meet(step.usage.prompt, settlement)
                self._send(step)

    def _add_hidden_prefix(self, tokens: int) -> None:
        for offset, (layer, wanted) in enumerate((*self._prefix_parts, (Layer.NOT_RECORDED, tokens))):
            if size := min(wanted, tokens):
                rank = HIDDEN_PREFIX_RANK + offset
                block = Block(next(self._textless_ids), layer, size, rank, form=Form.HIDDEN_PREFIX)
                self.changes.append(block)
                self._window.add(block)
                tokens -= size

    def _meet(self, prompt: int, settlement: _Settlement) -> None:
        """Close the gap between the window and the recorded prompt."""
        self._anchored = True
        window = self._window
        if window.tokens < prompt:
            rank, step = self._placement.next_rank(), window.call - 1
            block = Block(
                next(self._textless_ids),
                Layer.NOT_RECORDED,
                prompt - window.tokens,
                rank,
                step,
                Form.UNEXPLAINED,
            )
            window.add(block)
            if not self._fold_into_compaction(Edit(EditKind.INFERRED, inserted=(block,))):
                self.changes.append(block)
        elif window.tokens > prompt:
            blocks = list(window.blocks.values())
            fall, left = window.tokens - prompt, settlement.thinking_left
            shrunk = infer_fall(fall, blocks, settlement.new, left, self._counts_reasoning)
            edit = Edit(EditKind.INFERRED, replaced=tuple(shrunk))
            window.apply(edit)
            prefix_only = all(old.in_prefix for old, _ in shrunk)
            if not (prefix_only and self._fold_into_compaction(edit)):
                self.changes.append(edit)

    def _fold_into_compaction(self, extra: Edit) -> bool:
        """What changes unseen at a compaction is part of it, and goes when it is undone."""
        edits = [(index, change) for index, change in enumerate(self.changes) if isinstance(change, Edit)]
        if not edits or edits[-1][1].kind is not EditKind.COMPACT:
            return False
        index, edit = edits[-1]
        self.changes[index] = replace(
            edit, replaced=edit.replaced + extra.replaced, inserted=edit.inserted + extra.inserted
        )
        return True

    def _send(self, logged: LoggedCall) -> None:
        if given := logged.usage:  # without what an ItemisedUsage adds
            usage = Usage(*given.counts)
        else:
            usage = Usage(self._window.tokens, round(sum(self._replies[i].tokens for i in logged.reply)))
        self.calls.append(
            Call(
                tuple(self.changes),
                usage,
                model=self._model_numbers[len(self.calls)],
                time=logged.time,
                turn=self._turn,
                estimated=logged.usage is None or logged.estimated,
                output_missing=self._fit.output_is_missing(logged),
                reported_miss=logged.reported_miss,
                resumed=logged.resumed,
                fees=tool_fees(logged),
                cache_unknown=logged.cache_unknown,
            )
        )
        self.changes, self._model = [], logged.model
        self._window.send()


def _new_pieces(steps: list[Step]) -> Iterator[int]:
    for step in steps:
        if isinstance(step, int):
            yield step
        elif isinstance(step, LoggedEdit):
            yield from step.inserted + step.appended
