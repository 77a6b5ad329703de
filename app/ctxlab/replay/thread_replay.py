"""Replaying one thread: recorded changes, then the levers, then the call.

The work grows with blocks + calls + edits. An insertion also costs the blocks after it, which shows on
thousands of calls with `memory.place=front`, or with many rewinds that undo a trim.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count, takewhile
from math import inf
from operator import attrgetter

from msgspec.structs import replace

from ctxlab.levers.history import size
from ctxlab.levers.lever import Lever, SideCall
from ctxlab.levers.plan import DEFAULT_SUMMARY_TOKENS, Plan, PlannedThread
from ctxlab.replay.bills import Bill, bill_table
from ctxlab.replay.fast_forward import FastForwardIndex, RepeatedRead, SkippedRange
from ctxlab.replay.meter import Meter
from ctxlab.replay.rereading import Rereading
from ctxlab.replay.run import MadeEdit, ThreadRun
from ctxlab.replay.simulated_meter import SimulatedMeter
from ctxlab.replay.spans import NONE_SKIPPED, Spans
from ctxlab.session.blocks import Block, Edit, EditKind, Form, Layer
from ctxlab.session.model import Miss, ThreadKind
from ctxlab.session.text import WrittenTexts
from ctxlab.session.window import Window

_FIRST_SIMULATED_ID = -(10**9)
_RANK = attrgetter("rank")


@dataclass
class ThreadResult:
    """A thread's run, and what its replay means for other threads."""

    run: ThreadRun
    side_runs: list[ThreadRun] = field(default_factory=list)  # a lever's MadeEdit.side_thread counts these
    unlogged: list[ThreadRun] = field(default_factory=list)
    summarised: dict[int, int] = field(default_factory=dict)  # logged summariser -> the window it read
    undone: set[int] = field(default_factory=set)  # logged summarisers that are not needed


class ThreadReplay:
    """The replay of one thread. It is also the ReplayContext that levers see."""

    def __init__(
        self, plan: Plan, planned: PlannedThread, meter: Meter, levers: Sequence[Lever], rereads: bool = False
    ) -> None:
        self.plan, self.planned, self._meter = plan, planned, meter
        self._rewind_targets = {edit.rewind_to for edit in planned.edits}
        self.window = Window(self._rewind_targets)
        self.call = planned.thread.calls[0]
        self.origin = planned.origins[0]
        self.written: WrittenTexts = {}
        self._ids = count(_FIRST_SIMULATED_ID, -1)
        self._bills: list[Bill] = []  # of the calls that were not skipped
        self._skipped: list[SkippedRange] = []
        self._repeated: list[RepeatedRead] = []
        self._edits: list[MadeEdit] = []
        self._side_runs: list[ThreadRun] = []
        self._unlogged: list[ThreadRun] = []
        self._summarised: dict[int, int] = {}
        self._undone: set[int] = set()
        hooks = [lever.attach(self) for lever in levers]
        self._replaces = [each.replaces for each in hooks if each.replaces]
        self._on_arrival = [each.on_arrival for each in hooks if each.on_arrival]
        self._before_call = [each.before_call for each in hooks if each.before_call]
        self._before_call += [each.last for each in hooks if each.last]
        self._at_end = [each.at_end for each in hooks if each.at_end]
        self._no_edit_up_to = [each.no_edit_up_to for each in hooks if each.no_edit_up_to]
        self.can_fast_forward = len(self._no_edit_up_to) == len(self._before_call)
        self._no_cut_up_to = min([each.no_cut_up_to for each in hooks if each.on_arrival], default=inf)
        self._acts_at = [call for each in hooks for call in each.acts_at]
        self._rereading = Rereading(self, self._undone_compactions()) if rereads else None

    def run(self, index: FastForwardIndex | None = None) -> ThreadResult:
        """Replay every call. An index, for a what-if that `can_fast_forward`, changes only the speed."""
        planned, window, meter, bills = self.planned, self.window, self._meter, self._bills
        thread, stops = planned.thread, index.stops(self._no_cut_up_to, self._acts_at) if index else []
        while window.call < len(thread.calls):
            self.call, self.origin = thread.calls[window.call], planned.origins[window.call]
            self._take(self.call.changes)
            for hook in self._before_call:
                hook()
            bills.append(meter.bill(window, self.call, self.origin))
            if window.call in self._rewind_targets:
                meter.caches.save(window.call)
            window.send()
            if index and index.may_start(window.call):
                self._fast_forward(index, stops)
        table, journal, skipped = bill_table(bills), window.closed_journal(), self._skipped
        if index and skipped:
            table = index.with_bills(table, skipped, self._repeated)
        for edit in self._edits:
            if edit.written:
                table[Bill._fields.index("output"), edit.call - 1] += edit.written

        written = self.written

        def make_spans() -> Spans:
            passed = index.skipped_blocks(skipped) if index and skipped else NONE_SKIPPED
            return Spans.of(journal, passed).with_texts(written)

        if (
            planned.report is not None
            or self._at_end
            or any(isinstance(each, Edit) for each in thread.ending)
        ):
            self._take(thread.ending)
        while self._at_end:
            self._at_end.pop(0)()
        if planned.report is not None:
            self._side_runs.append(self._side_run(SideCall("Sub-agent's report", planned.report)))
        run = ThreadRun(
            table,
            tuple(self.plan.models),
            thread.kind,
            thread.parent,
            planned.source,
            planned.origins,
            make_spans,
            self._edits,
            planned.name,
        )
        # Levers hold on to their context. Without this, a sweep would keep the garbage collector busy.
        self._replaces, self._on_arrival, self._before_call, self._no_edit_up_to = [], [], [], []
        self._rereading = None
        return ThreadResult(run, self._side_runs, self._unlogged, self._summarised, self._undone)

    def new_block(self, name: str, layer: Layer, tokens: int, rank: float) -> Block:
        return Block(next(self._ids), layer, tokens, rank, self.origin - 1, Form.SIMULATED, name=name)

    def edit(self, edit: Edit, side_call: SideCall | None = None, written: int = 0) -> None:
        assert isinstance(self._meter, SimulatedMeter)
        if side_call is not None:
            self._side_runs.append(self._side_run(side_call))
        if made := self._apply(edit, True, len(self._side_runs) - 1 if side_call else None, written):
            self._edits.append(made)
            if made.rank < inf:
                newest = edit.replaced[-1][1].rank if edit.replaced else -inf
                for block in edit.inserted:
                    newest = max(newest, block.rank)
                self._meter.lever_edited(made.rank, newest)
            if self._rereading and edit.kind is EditKind.COMPACT:
                self._rereading.after_compaction(made.freed)

    def undone_edits(self) -> frozenset[tuple[int, int]]:
        now, undone = (self.call, self.origin), set[tuple[int, int]]()
        for number, call in enumerate(self.planned.thread.calls if self._replaces else ()):
            self.call, self.origin = call, self.planned.origins[number]  # a lever may look at both
            changes = enumerate(call.changes)
            undone.update(
                (number, at) for at, each in changes if isinstance(each, Edit) and self._is_undone(each)
            )
        self.call, self.origin = now
        return frozenset(undone)

    def _undone_compactions(self) -> int:
        """How many of the recorded compactions between the thread's calls the levers will leave out."""
        planned, undone = self.planned, 0
        for origin, edit in planned.once(_recorded_compactions, lambda: _recorded_compactions(planned)):
            self.origin = origin  # a lever may keep an edit for its place
            undone += self._is_undone(edit)
        return undone

    def _is_undone(self, edit: Edit) -> bool:
        return any(replaces(edit) for replaces in self._replaces)

    def _fast_forward(self, index: FastForwardIndex, stops: list[int]) -> None:
        assert isinstance(self._meter, SimulatedMeter)
        window, planned = self.window, self.planned
        calls = index.next_calls(window, min([limit() for limit in self._no_edit_up_to], default=inf), stops)
        if calls and self._meter.fast_forward(window, index, calls, planned.origins[calls[-1]]):
            self.call, self.origin = planned.thread.calls[calls[-1]], planned.origins[calls[-1]]
            self._skipped.append(index.advance(window, calls, self._repeated))

    def _apply(self, edit: Edit, simulated: bool, side: int | None, written: int) -> MadeEdit | None:
        window = self.window
        tokens, changed_from, window.changed_from = window.tokens, window.changed_from, inf
        changed = window.apply(edit)
        rank = window.changed_from if window.changed_from <= self._meter.sent_rank else inf
        if edit.rewind_to is None:
            window.changed_from = min(window.changed_from, changed_from)
        if not changed and edit.kind is not EditKind.COMPACT:
            return None
        freed = tokens - window.tokens
        return MadeEdit(window.call, edit.kind, freed, simulated, side, rank, written, edit.rewind_to)

    def _take(self, changes: Sequence[Block | Edit]) -> None:
        add, reshape = self.window.add, self._on_arrival
        for change in changes:
            if isinstance(change, Block):
                add(self._arrived(change) if reshape and change.is_result else change)
            else:
                self._recorded_edit(change)

    def _arrived(self, result: Block) -> Block:
        whole = result.tokens
        for hook in self._on_arrival:
            result = hook(result)
        if result.tokens < whole:
            self._edits.append(MadeEdit(self.window.call, EditKind.CAP, whole - result.tokens, True))
        return result

    def _recorded_edit(self, edit: Edit) -> None:
        window = self.window
        if self._is_undone(edit):
            if edit.summariser is not None:
                self._undone.add(edit.summariser)
            return
        if edit.summariser is not None:
            self._summarised[edit.summariser] = window.tokens
        elif edit.kind is EditKind.COMPACT and window.call and isinstance(self._meter, SimulatedMeter):
            self._unlogged.append(self._unlogged_run(edit, self._meter))
        if self._on_arrival and edit.inserted:
            inserted = (self._arrived(block) if block.is_result else block for block in edit.inserted)
            edit = replace(edit, inserted=tuple(inserted))
        if edit.rewind_to is not None:
            self._meter.caches.rewind(edit.rewind_to)
        if made := self._apply(edit, False, edit.summariser, 0):
            self._edits.append(made)

    def _unlogged_run(self, edit: Edit, meter: SimulatedMeter) -> ThreadRun:
        """An estimate of the summariser's requests, for a compaction whose log leaves them out."""
        window, plan, name = self.window, self.plan, "Unlogged compaction"
        output = edit.summary_tokens or DEFAULT_SUMMARY_TOKENS
        summariser = plan.unlogged_summariser and plan.unlogged_summariser(plan.models[self.call.model].name)
        if not summariser:
            call = replace(self.call, time=edit.time or self.call.time)
            bills = [meter.bill(window, call, self.origin, output, stores=False)]
            return self._thread_of(name, bills, window.contents())
        history, kept = window.whole_history(), edit.keep_only or frozenset()
        opening = list(takewhile(lambda block: block.id in kept, history))
        return self._side_run(
            SideCall(
                name,
                output,
                [*opening, *(block for block in history if block.id not in kept)],
                plan.model_number("The summariser", summariser.model) if summariser.model else None,
                passes=summariser.passes,
                instruction=summariser.instruction,
                continues=True,
            )
        )

    def _side_run(self, side: SideCall) -> ThreadRun:
        assert isinstance(self._meter, SimulatedMeter)
        window, model = self.window, self.call.model if side.model is None else side.model
        blocks = window.contents() if side.reads is None else side.reads
        name, bills = self.plan.models[model].name, []
        call = self.call
        if side.early and window.call:
            call = replace(call, time=self.planned.thread.calls[window.call - 1].time)
        for _ in range(side.passes):
            if side.reads is None and name == self.plan.models[self.call.model].name:
                bills.append(_as_sent(self._meter.bill(window, call, self.origin, side.output), side))
                window.changed_from = inf  # the caches know of every change so far
            else:
                bills.append(self._own_prompt_bill(side, blocks, model, bills[-1] if bills else None))
        if unsent := {block.id for block in side.unsent}:
            blocks = [block for block in blocks if block.id not in unsent]
        after = max(map(_RANK, blocks), default=0) + 1 if side.instruction or side.continues else 0
        added = (
            [self.new_block("Instruction", Layer.USER, side.instruction, after)] if side.instruction else []
        )
        replies = side.passes - 1 if side.continues else 0
        added += [
            self.new_block("Draft", Layer.ASSISTANT, side.output, after + 1 + n) for n in range(replies)
        ]
        return self._thread_of(side.name, bills, [*blocks, *added], side.kind, replies)

    def _own_prompt_bill(
        self, side: SideCall, blocks: Sequence[Block], model: int, before: Bill | None
    ) -> Bill:
        rules = self.plan.cache_rules(self.plan.models[model].name)
        caches = self.plan.caching.enabled is not False
        if side.continues and before:
            read = before.prompt if caches and rules.automatic and before.prompt >= rules.minimum else 0
            return Bill(before.prompt + side.output, read, 0, 0, side.output, model)
        prompt = size(blocks) - size(side.unsent) + side.instruction
        writes = side.writes_cache and rules.bills_writes and caches and prompt >= rules.minimum
        return Bill(prompt, 0, prompt if writes else 0, 0, side.output, model, Miss.FIRST_CALL, prompt)

    def _thread_of(
        self,
        name: str,
        bills: list[Bill],
        blocks: Sequence[Block],
        kind: ThreadKind = ThreadKind.SUMMARISER,
        replies: int = 0,
    ) -> ThreadRun:
        origins, make_spans = [self.origin] * len(bills), partial(Spans.constant, blocks, len(bills), replies)
        table, models = bill_table(bills), tuple(self.plan.models)
        return ThreadRun(table, models, kind, None, self.planned.source, origins, make_spans, name=name)


def _recorded_compactions(planned: PlannedThread) -> list[tuple[int, Edit]]:
    """Those between the thread's calls, each with the origin of the call that follows it."""
    return [
        (origin, change)
        for origin, call in zip(planned.origins[1:], planned.thread.calls[1:], strict=True)
        for change in call.changes
        if isinstance(change, Edit) and change.kind is EditKind.COMPACT
    ]


def _as_sent(bill: Bill, side: SideCall) -> Bill:
    """A side call's bill, given the bill for the whole window."""
    sent = bill.prompt - size(side.unsent)
    read = min(bill.cache_read, sent - side.uncached)
    write = min(bill.cache_write, sent - side.uncached - read)
    return bill._replace(
        prompt=sent + side.instruction,
        cache_read=read,
        cache_write=write,
        cache_write_1h=min(bill.cache_write_1h, write),
        lost=min(bill.lost, sent - read),
    )
