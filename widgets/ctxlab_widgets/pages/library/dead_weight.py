"""What the servers, skills, memory files and tools of many sessions cost, and how to switch each off."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QCheckBox, QWidget

from ctxlab.analysis.inventory import Weight, item_title
from ctxlab.analysis.unrecorded import Unrecorded, explanations
from ctxlab.export.dead_weight import MEANINGS, TITLE, about, agent_title, figures, sessions_used, summary
from ctxlab.session.items import ItemKind
from ctxlab_widgets.kit.controls import Choice, by_keyboard, column, holder, row
from ctxlab_widgets.kit.dialog import text_box
from ctxlab_widgets.kit.plain_text import PlainLabel, WrappedLabel
from ctxlab_widgets.kit.rows import Line, Rows

_COLUMNS = {
    "Agent": "Claude Code",
    "Tokens": "88.8k",
    "Uses": "88,888",
    "Cost": "$8,888.88",
    "Used in": "888 of 8,888",
}
_HOW, _UNRECORDED = "How to switch it off", "Not recorded"
_KINDS: tuple[ItemKind | None, ...] = (None, *ItemKind)


class DeadWeightTable(QWidget):
    """An inventory over many sessions. Choosing a row tells how to switch that item off."""

    def __init__(self) -> None:
        super().__init__()
        self._weights: Sequence[Weight] = ()
        self.summary = WrappedLabel()
        self.kind = Choice("Kind", (f"{kind.label}s" if kind else "All kinds" for kind in _KINDS))
        self.unused = by_keyboard(QCheckBox("Unused only"), "Unused only")
        self.rows = Rows(TITLE, "Name", _COLUMNS)
        # Text boxes, since a wrapped label puts invisible breaks into a setting that is copied from it.
        self.how, self.unrecorded = text_box(_HOW), text_box(_UNRECORDED)
        self._unrecorded = holder(column(PlainLabel(_UNRECORDED, bold=True), self.unrecorded, spacing=4))
        for changed in (self.kind.currentIndexChanged, self.unused.toggled):
            changed.connect(self._fill)
            changed.connect(self.rows.scrollToTop)
        header = row((self.summary, 1), self.kind, self.unused)
        side = column(PlainLabel(_HOW, bold=True), (self.how, 2), (self._unrecorded, 3), spacing=4)
        self.setLayout(column(header, (row((self.rows, 3), (side, 2), spacing=10), 1)))
        self.show_weights(())

    def show_weights(
        self, weights: Sequence[Weight], unrecorded: Sequence[Unrecorded] = (), why_none: str = ""
    ) -> None:
        """Show an inventory from `add_up`, and what `by_agent` says that the logs lack."""
        self.summary.setText(why_none or summary(weights))
        if (text := "\n\n".join(explanations(unrecorded))) != self.unrecorded.toPlainText():
            self.unrecorded.setPlainText(text)
        self._unrecorded.setVisible(bool(text))
        if weights != self._weights or not weights:  # a refresh that changes nothing keeps the chosen row
            self._weights = weights
            self.rows.setColumnHidden(1, len({each.format for each in weights}) < 2)
            self._fill()

    def _fill(self) -> None:
        kind, only_unused = _KINDS[self.kind.currentIndex()], self.unused.isChecked()
        shown = [
            each for each in self._weights if kind in (None, each.kind) and (each.is_dead or not only_unused)
        ]
        self.rows.fill(len(shown), lambda number: self._line(shown[number]))
        self.how.setPlainText(f"Choose a row. Those in colour were never used.\n\n{MEANINGS}")

    def _line(self, weight: Weight) -> Line:
        return Line(
            [
                item_title(weight.kind, weight.name),
                agent_title(weight),
                *figures(weight),
                sessions_used(weight),
            ],
            tone="warning" if weight.is_dead else "",
            hint=about(weight),
            chosen=partial(self.how.setPlainText, about(weight)),
        )
