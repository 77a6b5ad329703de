"""The sessions of the library, sortable by any column."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractTableModel, QItemSelection, QItemSelectionModel, QModelIndex, QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPolygonF
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from ctxlab.session.units import counted, dollars
from ctxlab.storage.library.listing import ListedSession
from ctxlab_widgets.kit import theme
from ctxlab_widgets.kit.plain_text import tooltip
from ctxlab_widgets.kit.rows import Index
from ctxlab_widgets.pages.library.picked import Picked

_ROLE, _ALIGN = Qt.ItemDataRole, Qt.AlignmentFlag
_NO_PARENT = QModelIndex()


class Column(NamedTuple):
    """One column of the table: how it shows a session, and how it sorts."""

    title: str
    sample: str  # sets its width
    text: Callable[[ListedSession], str]
    key: Callable[[ListedSession], float] | None = None  # a column of words sorts by its text


COLUMNS = (
    Column("Title", "", lambda e: e.full_title),
    Column("Project", "payments-service", lambda e: e.project),
    Column("Agent", "mini-swe-agent", lambda e: e.agent),
    Column("Model", "claude-sonnet-4-5-2025", lambda e: e.model.rpartition("/")[2]),
    Column(
        "Date",
        "2000-00-00 00:00",
        lambda e: f"{datetime.fromtimestamp(e.started):%Y-%m-%d %H:%M}",
        lambda e: e.started,
    ),
    Column("Calls", "00,000", lambda e: f"{e.calls:,}", lambda e: e.calls),
    Column("Peak", "≈ 0.00M", lambda e: e.peak_text, lambda e: e.peak),
    Column(
        "Cost",
        "≥ $000.00",
        lambda e: e.cost_text,
        lambda e: (e.priced_cost or -1) if e.cost is None else e.cost,
    ),
    Column("Hit rate", "Hit rate ↓", lambda e: e.hit_rate_text, lambda e: e.hit_rate),
    Column("Window", "0" * 15, lambda e: "", lambda e: e.curve[-1]),
)
_DATE, _COST, _CURVE = 4, 7, len(COLUMNS) - 1
_PART = len(COLUMNS)  # a further column, shown beside the cost while a bar or an action is picked


class _Entries(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.entries: list[ListedSession] = []
        self.columns = [*COLUMNS, _part_column(Picked("", "", {}))]
        self.arrows: dict[int, str] = {}  # the style's own arrow would cover a title that is set right

    def rowCount(self, parent: Index = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.entries)

    def columnCount(self, parent: Index = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _ROLE.DisplayRole) -> Any:
        if orientation is Qt.Orientation.Vertical:
            return None
        if role == _ROLE.DisplayRole:
            return self.columns[section].title + self.arrows.get(section, "")
        if role == _ROLE.InitialSortOrderRole and self.columns[section].key:
            return Qt.SortOrder.DescendingOrder.value
        return _alignment(section) if role == _ROLE.TextAlignmentRole else None

    def data(self, index: Index, role: int = _ROLE.DisplayRole) -> Any:
        entry, column = self.entries[index.row()], index.column()
        if role == _ROLE.DisplayRole:
            return self.columns[column].text(entry)
        if role == _ROLE.TextAlignmentRole:
            return _alignment(column)
        if role == _ROLE.ForegroundRole and 0 < column <= _DATE:
            return QColor(theme.current().muted)
        return tooltip(_about(entry)) if role == _ROLE.ToolTipRole else None


class SessionTable(QTableView):
    """The table with a row for each stored session."""

    def __init__(self) -> None:
        super().__init__()
        self._model = _Entries()
        self.setModel(self._model)
        self.setItemDelegateForColumn(_CURVE, _Curve(self))
        self.setAccessibleName("Sessions")
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 12)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for number, column in enumerate(self._model.columns[1:], 1):
            header.resizeSection(number, self.fontMetrics().horizontalAdvance(column.sample) + 20)
        header.moveSection(_PART, _COST)
        self.hideColumn(_PART)
        self._own_order = _DATE, Qt.SortOrder.DescendingOrder  # to return to after a pick
        header.setSortIndicator(*self._own_order)
        header.sortIndicatorChanged.connect(lambda: self.show_entries(self.entries))

    @property
    def entries(self) -> list[ListedSession]:
        return self._model.entries

    def selected(self) -> list[ListedSession]:
        spans = self.selectionModel().selection()
        rows = {
            row
            for index in range(spans.count())
            for row in range(spans.at(index).top(), spans.at(index).bottom() + 1)
        }
        return [self.entries[row] for row in sorted(rows)]

    def sort_by(self, column: int) -> None:
        """Figures start with the largest. The same column again turns the order round."""
        header = self.horizontalHeader()
        descending = header.sortIndicatorOrder() is Qt.SortOrder.DescendingOrder
        descending = not descending if column == header.sortIndicatorSection() else bool(COLUMNS[column].key)
        header.setSortIndicator(column, Qt.SortOrder(int(descending)))

    def show_parts(self, picked: Picked | None) -> None:
        """Show each session's part of what is picked, and sort by it. With None, hide that column."""
        header = self.horizontalHeader()
        self.setColumnHidden(_PART, picked is None)
        if picked:
            self._model.columns[_PART] = _part_column(picked)
            if header.sortIndicatorSection() != _PART:
                self._own_order = header.sortIndicatorSection(), header.sortIndicatorOrder()
            header.setSortIndicator(_PART, Qt.SortOrder.DescendingOrder)
        elif header.sortIndicatorSection() == _PART:
            header.setSortIndicator(*self._own_order)

    def show_entries(self, entries: list[ListedSession]) -> None:
        """The selection and the scrolling stay."""
        chosen, scrolled = {entry.id for entry in self.selected()}, self.verticalScrollBar().value()
        header = self.horizontalHeader()
        column = self._model.columns[header.sortIndicatorSection()]
        key: Callable[[ListedSession], Any] = column.key or (lambda entry: column.text(entry).casefold())
        self._model.beginResetModel()
        descending = header.sortIndicatorOrder() is Qt.SortOrder.DescendingOrder
        self._model.entries = sorted(entries, key=key, reverse=descending)
        self._model.arrows = {header.sortIndicatorSection(): " ↓" if descending else " ↑"}
        self._model.endResetModel()
        selection = QItemSelection()
        for row in (row for row, entry in enumerate(self.entries) if entry.id in chosen):
            selection.select(self._model.index(row, 0), self._model.index(row, _PART))
        if not selection.isEmpty():
            self.selectionModel().setCurrentIndex(
                selection.at(0).topLeft(), QItemSelectionModel.SelectionFlag.NoUpdate
            )
            self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.Select)
        self.updateGeometries()
        self.verticalScrollBar().setValue(scrolled)


class _Curve(QStyledItemDelegate):
    """The main agent's prompt over the session, up to its own peak."""

    def __init__(self, table: SessionTable) -> None:
        super().__init__(table)
        self._table = table

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        curve, box = self._table.entries[index.row()].curve, option.rect.toRectF().adjusted(12, 4, -8, -4)
        curve = curve * 2 if len(curve) == 1 else curve
        across, up = box.width() / (len(curve) - 1), box.height() / max(*curve, 1)
        points = [
            QPointF(box.left() + place * across, box.bottom() - size * up) for place, size in enumerate(curve)
        ]
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.faded(theme.current().accent, 0.3))
        painter.drawPolygon(QPolygonF([box.bottomLeft(), *points, box.bottomRight()]))
        painter.setPen(QColor(theme.current().accent))
        painter.drawPolyline(QPolygonF(points))
        painter.restore()


def _part_column(picked: Picked) -> Column:
    def text(entry: ListedSession) -> str:
        return dollars(None if entry.cost is None and not entry.priced_cost else picked.part_of(entry))

    return Column(picked.heading, "In this bar ↓", text, picked.part_of)


def _alignment(column: int) -> Qt.AlignmentFlag:
    side = (
        _ALIGN.AlignHCenter if column == _CURVE else _ALIGN.AlignRight if column > _DATE else _ALIGN.AlignLeft
    )
    return side | _ALIGN.AlignVCenter


def _about(entry: ListedSession) -> str:
    copied = (
        f"{counted(entry.copied_calls, 'call')} copied from another; the rest: {dollars(entry.own_cost)}."
    )
    lines = [
        entry.full_title,
        f"{entry.project} · {entry.model or 'no model named'}",
        str(entry.open_request.path),
        "" if entry.has_source else "Its file is gone or was rewritten. The library's copy still opens.",
        "Some sizes are estimated, since the log has no usage for them." if entry.estimated else "",
        "The log leaves out some of what was paid for." if entry.partial else "",
        copied if entry.copied_calls else "",
    ]
    return "\n".join(filter(None, lines))
