"""The Library's table of sessions: sort, filter, search, open, tune, export and delete."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPoint, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QLineEdit, QMenu, QSplitter, QWidget

from ctxlab.analysis.search import MOST_HITS, call_label
from ctxlab.export.terminal import escape_controls
from ctxlab.session.units import counted, shortened
from ctxlab.storage.library.listing import ListedSession, Totals
from ctxlab.storage.library.search import LibraryHit
from ctxlab.worker.deferred import saving_jobs
from ctxlab.worker.library_jobs import search_job, totals_job
from ctxlab_widgets.kit.controls import button, column, holder, row
from ctxlab_widgets.kit.plain_text import ElidedLabel, PlainLabel, menu_text, tooltip
from ctxlab_widgets.kit.rows import Line, Rows
from ctxlab_widgets.pages.library.dialogs import DeleteDialog
from ctxlab_widgets.pages.library.exporting import ExportDialog
from ctxlab_widgets.pages.library.filtering import HINT, filtered
from ctxlab_widgets.pages.library.picked import Picked, among
from ctxlab_widgets.pages.library.table import COLUMNS, SessionTable
from ctxlab_widgets.pages.page import Shell
from ctxlab_widgets.state.job_runner import JobRunner

_TYPING_MS = 200
_TUNE, _EXPORT = "Tune these", "Export…"  # the selected sessions, or with none selected all that are listed


class SessionsTab(QWidget):
    """The table of the sessions in the page's scope, with its search and what can be done with them."""

    wanted = Signal()  # an action of the menu needs the tab on screen
    deleted = Signal()

    def __init__(self, shell: Shell, runner: JobRunner, pool: JobRunner) -> None:
        super().__init__()
        self.shell, self._runner, self._pool = shell, runner, pool
        self.entries: list[ListedSession] = []
        self.hits: list[LibraryHit] = []
        self._picked: Picked | None = None
        self._is_dated = False
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._typing.timeout.connect(self._narrow)
        self.filter = self._field("Filter by words, or by figures: cost>5")
        self.filter.setToolTip(tooltip(HINT))
        self.search = self._field("Search the text of all sessions")
        self.pick = button("Show all sessions", self.drop_pick, "List the other sessions too")
        self.pick.setProperty("primary", True)
        self.pick.hide()
        self.table, self.totals = SessionTable(), ElidedLabel(tone="muted")
        self.table.activated.connect(lambda at: shell.opener.open(self.table.entries[at.row()].open_request))
        self.filter.returnPressed.connect(self._go_to_table)
        self.table.selectionModel().selectionChanged.connect(self._show_selection)
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.table.customContextMenuRequested.connect(self._pop_up)
        self.matches = Rows("Matches", "Text", {"Session": "n" * 36, "Call": "99:9999"})
        self.matches.activated.connect(lambda index: self._open_hit(self.hits[index.row()]))
        self.search.returnPressed.connect(self._go_to_matches)
        self.found = PlainLabel(tone="muted")
        self._results = holder(column(self.found, (self.matches, 1), spacing=4))
        self._results.hide()
        self._on_selection: dict[str, tuple[Callable[[], None], str]] = {
            "Open": (self.open_selected, ""),
            _TUNE: (self.tune_selected, "Ctrl+T"),
            _EXPORT: (self.export_selected, ""),
            "Delete…": (self.delete_selected, "Del"),
        }
        self.buttons = {title: button(title, act) for title, (act, _) in self._on_selection.items()}
        self._controls: list[tuple[str, QWidget | QAction]] = [*self.buttons.items()]
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=8)
        splitter.addWidget(self.table)
        splitter.addWidget(self._results)
        splitter.setSizes([2000, 3000])
        top = row(self.pick, (self.search, 3), (self.filter, 2))
        self.setLayout(column(top, (splitter, 1), row((self.totals, 1), *self.buttons.values())))
        self._show_selection()

    def fill_menu(self, menu: QMenu) -> None:
        """Add the table's actions. Each brings the table into view."""
        menu.addAction("Search the text", QKeySequence("Ctrl+F"), partial(self._go_to, self.search))
        menu.addAction("Filter", QKeySequence("Ctrl+Shift+F"), partial(self._go_to, self.filter))
        orders = menu.addMenu("Sort by")
        for number, each in enumerate(COLUMNS):
            orders.addAction(each.title, partial(self._sort_by, number))
        menu.addSeparator()
        for title, (act, keys) in self._on_selection.items():
            self._controls.append((title, menu.addAction(title, QKeySequence(keys), partial(self._act, act))))
        self._show_selection()

    def show_sessions(self, entries: list[ListedSession], is_dated: bool) -> None:
        """`is_dated` says that they were chosen by a date range, which their figures go beyond."""
        if (entries, is_dated) != (self.entries, self._is_dated):
            self.entries, self._is_dated = entries, is_dated
            self._narrow()

    def show_picked(self, picked: Picked) -> None:
        """List only the sessions behind a bar or an action, with the largest part first."""
        self._picked = picked
        self.pick.setText(f"{menu_text(shortened(picked.name, 50))}  ×")
        self.pick.show()
        self.search.clear()
        self.filter.clear()
        self.table.show_parts(picked)
        self._narrow()

    def drop_pick(self) -> None:
        self._picked = None
        self.pick.hide()
        self.table.show_parts(None)
        self._narrow()

    def open_selected(self) -> None:
        if entries := self.table.selected():
            self.shell.opener.open(entries[0].open_request)

    def tune_selected(self) -> None:
        self.shell.tune_sessions(
            [entry.open_request for entry in self.table.selected() or self.table.entries]
        )

    def export_selected(self) -> None:
        entries = self.table.selected() or self.table.entries
        ExportDialog(self, self._pool, entries, self.shell.report_error).open()

    def delete_selected(self) -> None:
        entries = self.table.selected()
        dialog = DeleteDialog(self, entries)
        dialog.accepted.connect(partial(self._delete, [entry.id for entry in entries]))
        dialog.open()

    def _go_to(self, field: QLineEdit) -> None:
        self.wanted.emit()
        field.setFocus()

    def _sort_by(self, column: int) -> None:
        self.wanted.emit()
        self.table.sort_by(column)

    def _act(self, act: Callable[[], None]) -> None:
        self.wanted.emit()
        act()

    def _field(self, name: str) -> QLineEdit:
        field = QLineEdit(placeholderText=name, clearButtonEnabled=True, maxLength=500)
        field.setAccessibleName(name)
        field.textChanged.connect(lambda: self._typing.start())
        return field

    def _narrow(self) -> None:
        entries = self.entries if self._picked is None else among(self.entries, self._picked.dollars)
        entries = filtered(entries, self.filter.text())
        if query := self.search.text().strip():
            ids = [entry.id for entry in entries]
            self._runner.request(partial(self._take_hits, query, entries), search_job, query, ids)
        else:
            self._results.hide()
            self._show_entries(entries)

    def _take_hits(
        self, query: str, entries: list[ListedSession], found: tuple[set[int], list[LibraryHit]]
    ) -> None:
        if query != self.search.text().strip():
            return
        matching = {entry.id: entry for entry in entries if entry.id in found[0]}
        self.hits = hits = [each for each in found[1][:MOST_HITS] if each.session_id in matching]

        def line(index: int) -> Line:
            session_id, hit, _ = hits[index]
            return Line(
                [
                    escape_controls(hit.excerpt),
                    matching[session_id].full_title,
                    call_label(hit.thread, hit.call),
                ]
            )

        self.matches.fill(len(hits), line)
        best = "The best " if len(found[1]) > MOST_HITS else ""
        where = f"{best}{counted(len(hits), 'match', 'matches')}, in {counted(len(matching), 'session')}."
        self.found.setText(
            f"{where} Enter or a double-click opens one at its call." if hits else "No text matches."
        )
        self._results.show()
        self._show_entries(list(matching.values()))

    def _show_entries(self, entries: list[ListedSession]) -> None:
        self.table.show_entries(entries)
        self._show_selection()

    def _show_selection(self) -> None:
        chosen = self.table.selected()
        for title, control in self._controls:
            control.setEnabled(bool(self.table.entries if title in (_TUNE, _EXPORT) else chosen))
        several = len(chosen) > 1
        ids = [entry.id for entry in (chosen if several else self.table.entries)]
        self._runner.request(partial(self._show_totals, several), totals_job, ids)

    def _show_totals(self, of_selection: bool, totals: Totals) -> None:
        sentence = totals.sentence if totals.sessions else "No session matches."
        if totals.sessions and (self._is_dated or self._picked is not None):
            sentence += " · each session counts whole"
        self.totals.setText(f"Selected: {sentence}" if of_selection else sentence)

    def _go_to_table(self) -> None:
        self._typing.stop()
        self._narrow()
        self.table.setFocus()
        self.table.selectRow(0)

    def _go_to_matches(self) -> None:
        self.matches.setFocus()
        self.matches.selectRow(0)

    def _open_hit(self, found: LibraryHit) -> None:
        for entry in self.entries:
            if entry.id == found.session_id:
                self.shell.opener.open(entry.open_request, (found.hit, found.found))

    def _delete(self, ids: list[int]) -> None:
        self.table.clearSelection()
        self._runner.request(self._take_deleted, saving_jobs.delete_job, ids)

    def _take_deleted(self, ids: list[int]) -> None:
        self.shell.opener.deleted.emit(ids)
        self.deleted.emit()

    def _pop_up(self, at: QPoint) -> None:
        if self.table.selected():
            menu = QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            for title, (act, _) in self._on_selection.items():
                menu.addAction(title, act)
            menu.popup(self.table.viewport().mapToGlobal(at))
