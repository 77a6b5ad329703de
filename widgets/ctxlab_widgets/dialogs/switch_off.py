"""Ticking the servers, skills, memory files and tools that a what-if leaves out."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from ctxlab.analysis.dead_weight import as_configured, count_kinds, unused_extensions
from ctxlab.analysis.inventory import Weight, total_cost
from ctxlab.export.dead_weight import MEANINGS, TITLE, about, figures
from ctxlab.levers.switch_off import SwitchOff, whole_settings
from ctxlab.session.items import ItemKind
from ctxlab.session.units import dollars, named, short_count
from ctxlab_widgets.kit.controls import button, row
from ctxlab_widgets.kit.dialog import Dialog
from ctxlab_widgets.kit.plain_text import WrappedLabel, tooltip

_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_TICKS = {True: Qt.CheckState.Checked, False: Qt.CheckState.Unchecked}
_WEIGHT = Qt.ItemDataRole.UserRole


class SwitchOffDialog(Dialog):
    """Lists what the session carried, by kind. `apply` gets the lever's settings for what is ticked."""

    def __init__(
        self,
        weights: Sequence[Weight],
        lever: SwitchOff,
        apply: Callable[[Mapping[str, object]], None],
        parent: QWidget,
    ) -> None:
        super().__init__(parent, "Switch off")
        self._apply, self._weights = apply, [each for each in weights if each.tokens]
        # These are names for other sessions, and stay as they are.
        self._unlisted = lever.unmatched([(each.kind, each.name) for each in self._weights])
        self.tree = QTreeWidget(columnCount=4)
        self.tree.setUniformRowHeights(True)
        self.tree.setStyleSheet("QTreeView::item { padding: 3px 0; }")  # or the tick boxes touch
        self.tree.setAccessibleName(TITLE)
        self.tree.setHeaderLabels(["Name", "Tokens", "Uses", "Cost"])
        self.tree.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.tree.setMinimumHeight(260)
        header = self.tree.header()
        header.setStretchLastSection(False)
        header.setDefaultSectionSize(self.fontMetrics().horizontalAdvance("$888.888") + 12)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        _align(self.tree.headerItem())
        self.rows: dict[Weight, QTreeWidgetItem] = {}
        for kind in ItemKind:
            self._add_group(kind, lever)
        self.total, self.how = WrappedLabel(), WrappedLabel(MEANINGS, "muted")
        self.how.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        unused = unused_extensions(self._weights)
        self.tick_unused = button("Select unused servers and skills", partial(self._tick, unused, True))
        self.tick_unused.setEnabled(bool(unused))
        self.untick = button("Select none", partial(self._tick, self._weights, False))
        buttons = row(self.tick_unused, self.untick, None)
        self.lay_out(buttons, (self.tree, 1), self.how, self.total, confirm="Switch off", width=600)
        self.resize(640, 560)
        self.tree.itemChanged.connect(self._show_total)
        self.tree.currentItemChanged.connect(self._show_how)
        self._show_total()

    def ticked(self) -> list[Weight]:
        """What is ticked now."""
        return [each for each, line in self.rows.items() if line.checkState(0) is Qt.CheckState.Checked]

    def confirm(self) -> None:
        self._apply(whole_settings([*map(as_configured, self.ticked()), *self._unlisted]))

    def _add_group(self, kind: ItemKind, lever: SwitchOff) -> None:
        if not (members := [each for each in self._weights if each.kind is kind]):
            return
        cost, uses = total_cost(members), sum(each.uses for each in members)
        totals = [
            short_count(sum(each.tokens for each in members)),
            f"{uses:,}",
            dollars(cost) if cost else "–",
        ]
        group = QTreeWidgetItem(self.tree, [count_kinds(members), *totals])
        group.setFlags(group.flags() | Qt.ItemFlag.ItemIsAutoTristate)
        bold = self.font()
        bold.setBold(True)
        group.setFont(0, bold)
        _align(group)
        for weight in members:
            self.rows[weight] = line = QTreeWidgetItem(group, [as_configured(weight)[1], *figures(weight)])
            line.setCheckState(0, _TICKS[lever.enabled and lever.chooses(weight.kind, weight.name)])
            line.setToolTip(0, tooltip(about(weight)))
            line.setData(0, _WEIGHT, self._weights.index(weight))
            _align(line)
        group.setExpanded(self.tree.topLevelItemCount() == 1)

    def _tick(self, weights: Sequence[Weight], on: bool) -> None:
        for weight in weights:
            self.rows[weight].setCheckState(0, _TICKS[on])

    def _show_how(self, line: QTreeWidgetItem | None) -> None:
        number = line.data(0, _WEIGHT) if line else None
        self.how.setText(MEANINGS if number is None else about(self._weights[number]))

    def _show_total(self) -> None:
        ticked = self.ticked()
        used = [each.name for each in ticked if each.uses and each.kind is not ItemKind.MEMORY_FILE]
        text = f"Selected: {count_kinds(ticked)}." if ticked else "Nothing is selected."
        if used:
            text += f" The session used {named(used)}, and the what-if keeps what was used."
        self.total.setText(text)
        self.total.set_tone("warning" if used else "")


def _align(line: QTreeWidgetItem) -> None:
    for column in range(1, 4):
        line.setTextAlignment(column, _RIGHT)
