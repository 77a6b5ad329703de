"""The selected range of calls: its figures and its dearest blocks."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal

from ctxlab.analysis.alignment import Charges
from ctxlab.analysis.selection import CarriedBlock, RangeTotals, dearest_blocks, range_time, range_totals
from ctxlab.session.blocks import Layer
from ctxlab.session.model import Miss
from ctxlab.session.units import dollars, duration, short_count
from ctxlab_widgets.kit import theme
from ctxlab_widgets.kit.controls import button, column, row
from ctxlab_widgets.kit.plain_text import PlainLabel
from ctxlab_widgets.kit.rows import Line, Rows
from ctxlab_widgets.kit.theme import small_font
from ctxlab_widgets.panels.lazy import LazyPanel
from ctxlab_widgets.state.replay_state import ReplayState

_MOST_BLOCKS = 30
_FIGURES: dict[str, Callable[[RangeTotals], str]] = {
    "Cost": lambda totals: dollars(totals.cost),
    "Calls": lambda totals: f"{totals.calls:,}",
    "Tokens sent": lambda totals: short_count(totals.prompt),
    "Output tokens": lambda totals: short_count(totals.output),
    "Cache hit rate": lambda totals: f"{totals.hit_rate:.1%}",
    "Misses": lambda totals: f"{totals.missed_calls:,}",
}


class SelectionPanel(LazyPanel):
    """The panel that opens while calls are selected."""

    block_chosen = Signal()

    def __init__(self, state: ReplayState) -> None:
        super().__init__(state, state.details_changed)
        self._calls: range | None = None
        self.heading, self.time = PlainLabel(bold=True), PlainLabel(wrap=True)
        self.figures = Rows(
            "Figures of the selection", "", {"Recorded": "88 · $88.88", "What-if": "88 · $88.88"}
        )
        self.blocks = Rows(
            "Costliest blocks of the selection", "Costliest blocks", {"Tokens": "888k", "Cost": "<$0.0001"}
        )
        self.note = PlainLabel(tone="muted", wrap=True)
        self.note.setFont(small_font(self))
        zoom = button("Zoom", state.timeline.fit, "Zoom to the selection (F)")
        clear = button("×", partial(state.timeline.select, None), "Clear the selection (Esc)", flat=True)
        top = row(self.heading, None, zoom, clear)
        self.setLayout(column(top, self.time, self.figures, (self.blocks, 1), self.note))
        state.timeline.marks_changed.connect(self._follow_selection)
        state.history.changed.connect(self._set_stale)

    def refresh(self) -> None:
        state, calls = self.state, self.state.timeline.selection
        if not calls or not state.caught_up:  # the details bring it back
            return
        run, what_if = state.frame.series.run, state.frame.is_what_if
        charges = Charges(state.session, state.frame.request.thread)
        self.heading.setText(
            f"Calls {calls.start + 1}–{calls.stop}" if len(calls) > 1 else f"Call {calls.stop}"
        )
        self.time.setText(self._time_sentence(calls))
        runs = [state.opened.recorded, run] if what_if else [state.opened.recorded]
        self._show_figures([range_totals(each, charges, calls) for each in runs])
        self.blocks.show_lines(list(map(self._block_line, dearest_blocks(run, charges, calls, _MOST_BLOCKS))))
        self._set_stale(False)
        notes = ["A block's cost is an estimate, and counts only these calls."]
        if what_if:
            notes.append("The blocks are the what-if's.")
        if len(run.threads) > 1:
            notes.append("Sub-agents and summarisers count with the next call of their parent.")
        self.note.setText(" ".join(notes))

    def _follow_selection(self) -> None:
        if self._calls != self.state.timeline.selection:  # the signal is for the hover line too
            self._calls = self.state.timeline.selection
            self.invalidate()

    def _set_stale(self, stale: bool = True) -> None:
        self.figures.set_stale(stale)
        self.blocks.set_stale(stale)

    def _time_sentence(self, calls: range) -> str:
        time = range_time(self.state.recorded_thread, self.state.time_axis, calls)
        if time is None or len(calls) == 1:
            return "" if time else "The trace has no times."
        sentence = f"{duration(time.elapsed)} from the first to the last"
        return (
            f"{sentence}; {duration(time.elapsed - time.paused)} without long pauses."
            if time.paused
            else f"{sentence}."
        )

    def _show_figures(self, sides: list[RangeTotals]) -> None:
        lines = [Line([title, *map(show, sides)], bold=title == "Cost") for title, show in _FIGURES.items()]
        for cause in dict.fromkeys(total.cause for side in sides for total in side.misses):
            hint = f"{cause.capitalize()}: how many misses, and what they cost beyond a cache read"
            lines.append(
                Line([f"  {cause}", *(_misses(side, cause) for side in sides)], tone="muted", hint=hint)
            )
        self.figures.setColumnHidden(2, len(sides) == 1)
        self.figures.show_lines(lines)
        height = len(lines) * self.figures.verticalHeader().defaultSectionSize()
        self.figures.setFixedHeight(height + self.figures.horizontalHeader().sizeHint().height() + 6)

    def _block_line(self, block: CarriedBlock) -> Line:
        spans, unpriced = block.thread.spans, not block.thread.priced
        name, layer = self.state.namer.name(spans, block.row), Layer(spans.layer[block.row])
        return Line(
            [name, short_count(spans.tokens[block.row]), "–" if unpriced else dollars(block.cost)],
            theme.layer_colour(layer),
            hint=f"{layer.title}: {name}\n{short_count(block.tokens_sent)} tokens sent in all",
            chosen=partial(self._show_block, block),
        )

    def _show_block(self, block: CarriedBlock) -> None:
        self.state.show_thread(block.thread.source, block.thread.origins[block.call])
        self.state.select_block(int(block.thread.spans.id[block.row]))
        self.block_chosen.emit()


def _misses(totals: RangeTotals, cause: Miss) -> str:
    total = next((each for each in totals.misses if each.cause is cause), None)
    if total is None:
        return "0"
    return f"{total.calls:,} · {dollars(total.cost)}" if total.cost else f"{total.calls:,}"
