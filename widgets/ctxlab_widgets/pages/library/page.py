"""The user's sessions: what they cost and what would save most, their table, and importing them."""

from functools import partial

from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence, QShowEvent
from PySide6.QtWidgets import QMenu, QStackedWidget, QTabBar, QWidget

from ctxlab.overview.spend import ALL_DAYS
from ctxlab.storage.library.discovery import AgentFolder
from ctxlab.storage.library.listing import ListedSession
from ctxlab.storage.library.rebuilding import SetAside
from ctxlab.worker.deferred import saving_jobs
from ctxlab.worker.failure import Failure, FailureKind
from ctxlab.worker.library_jobs import discover_job, list_job
from ctxlab_widgets.dialogs.choosing import choose_files, choose_folder
from ctxlab_widgets.kit.controls import button, by_keyboard, column, holder, row
from ctxlab_widgets.kit.plain_text import PlainLabel, WrappedLabel
from ctxlab_widgets.pages.library.dead_weight import DeadWeightTable
from ctxlab_widgets.pages.library.dialogs import FindSessionsDialog
from ctxlab_widgets.pages.library.did_it_work import DidItWorkTab
from ctxlab_widgets.pages.library.importer import ImportBar
from ctxlab_widgets.pages.library.model import OverviewModel
from ctxlab_widgets.pages.library.overview_tab import OverviewTab
from ctxlab_widgets.pages.library.picked import Picked, among
from ctxlab_widgets.pages.library.scope_bar import ScopeBar
from ctxlab_widgets.pages.library.sessions_tab import SessionsTab
from ctxlab_widgets.pages.page import Page, Shell, dropped_traces
from ctxlab_widgets.state.job_runner import JobRunner

_PENDING = "This follows once the import is done."


class LibraryPage(Page):
    """The page of the stored sessions. All its tabs show the days and sessions of its scope bar."""

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.entries: list[ListedSession] = []
        self._runner = JobRunner()
        self._runner.failed.connect(self._show_failure)
        self.problem = WrappedLabel(tone="bad")
        self.problem.hide()
        self.rebuild = button(
            "Rebuild the library",
            self._set_aside,
            "Rename the damaged file, and import the logs into a new one",
        )
        self.rebuild.hide()
        self.set_aside = WrappedLabel(tone="muted")
        self.set_aside.hide()
        self.importer, self.scope_bar, self.model = ImportBar(), ScopeBar(), OverviewModel(self._runner)
        self.overview, self.sessions = (
            OverviewTab(self.model, self._runner),
            SessionsTab(shell, self._runner, self.model.pool),
        )
        self.dead_weight, self.did_it_work = DeadWeightTable(), DidItWorkTab(self.model, self._runner)
        self.tabs = by_keyboard(QTabBar(expanding=False, usesScrollButtons=False), "Views")
        self._tabs = QStackedWidget()
        for title, tab in {
            "Overview": self.overview,
            "Sessions": self.sessions,
            "Dead weight": self.dead_weight,
            "Did it work?": self.did_it_work,
        }.items():
            self.tabs.addTab(title)
            self._tabs.addWidget(tab)
        self._views = QStackedWidget()
        for view in (
            holder(row(None, PlainLabel("Loading…", "muted"), None)),
            self._welcome(),
            self._filled(),
        ):
            self._views.addWidget(view)
        self.setLayout(
            column(row((self.problem, 1), self.rebuild), self.set_aside, (self._views, 1), self.importer)
        )
        self.setAcceptDrops(True)
        self._connect()

    def fill_menu(self, menu: QMenu) -> None:
        menu.addAction("Find my sessions…", self.find_sessions)
        menu.addAction("Add folder…", self.add_folder)
        menu.addAction("Add files…", self.add_files)
        menu.addAction("Refresh", QKeySequence("F5"), partial(self.importer.start, None))
        menu.addAction("Cancel the import", self.importer.cancel)
        menu.addAction("Show failures…", self.importer.show_failures)
        menu.addSeparator()
        for index in range(self.tabs.count()):
            menu.addAction(self.tabs.tabText(index), partial(self.tabs.setCurrentIndex, index))
        menu.addSeparator()
        menu.addAction("Save the overview as HTML…", self.overview.save_page)
        self.sessions.fill_menu(menu)

    def show_tab(self, tab: QWidget) -> None:
        self.tabs.setCurrentIndex(self._tabs.indexOf(tab))

    def showEvent(self, event: QShowEvent) -> None:
        self.reload()
        self._update_followed()
        self.shell.opener.prepare(for_text=False)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(dropped_traces(event)))

    def dropEvent(self, event: QDropEvent) -> None:
        self.importer.start(dropped_traces(event))

    def shut_down(self) -> None:
        self._runner.stop()
        self.model.pool.stop()
        self.importer.shut_down()

    def reload(self) -> None:
        self._runner.request(self._take_entries, list_job)

    def find_sessions(self) -> None:
        self._runner.request(self._offer, discover_job)

    def add_folder(self) -> None:
        if folder := choose_folder(self, "Add a folder"):
            self.importer.start([folder])

    def add_files(self) -> None:
        if paths := choose_files(self, "Add files"):
            self.importer.start(paths)

    def _connect(self) -> None:
        shell, importer, model = self.shell, self.importer, self.model
        shell.autosaver.stored.connect(self._reload_if_shown)
        shell.state.trace_grew.connect(self._update_followed)
        importer.advanced.connect(self.reload)
        importer.crashed.connect(shell.report_error)
        importer.library_damaged.connect(self.rebuild.show)
        importer.busy_changed.connect(model.set_importing)
        importer.usage_read.connect(model.show_logged)
        self.tabs.currentChanged.connect(self._tabs.setCurrentIndex)
        self.scope_bar.changed.connect(self._change_scope)
        model.view_changed.connect(self._take_view)
        model.pool.failed.connect(self._report_crash)
        self.overview.sessions_picked.connect(self._show_picked)
        self.sessions.wanted.connect(partial(self.show_tab, self.sessions))
        self.sessions.deleted.connect(self.reload)

    def _report_crash(self, failure: Failure) -> None:
        """Any other failure of the actions is told in their place."""
        if not failure.is_refusal:
            self.shell.report_error(failure)

    def _show_failure(self, failure: Failure) -> None:
        self._show_problem(failure.message)
        if failure.kind is FailureKind.LIBRARY_DAMAGED:
            self.rebuild.show()
        if not failure.is_refusal:
            self._runner.cancel_all()
            self.shell.report_error(failure)

    def _reload_if_shown(self) -> None:
        if self.isVisible():
            self.reload()

    def _update_followed(self) -> None:
        if self.isVisible():
            self.shell.autosaver.update_library()

    def _set_aside(self) -> None:
        self.rebuild.hide()
        self._runner.request(self._rebuild_from, saving_jobs.set_aside_job)

    def _rebuild_from(self, aside: SetAside) -> None:
        self.set_aside.setText(aside.sentence)
        self.set_aside.show()
        self.shell.opener.library_replaced.emit()
        self.reload()
        if aside.sources:
            self.importer.start(aside.sources)
        else:
            self.find_sessions()

    def _welcome(self) -> QWidget:
        find = button("Find my sessions…", self.find_sessions)
        find.setProperty("primary", True)
        lines = (
            PlainLabel("See where your agents' money goes, and what would save most", bold=True),
            PlainLabel(
                "Claude Code deletes its logs after 30 days. A session in the library stays.", "muted"
            ),
            PlainLabel("Nothing is scanned until you ask.", "muted"),
        )
        buttons = row(None, find, button("Add folder…", self.add_folder), None)
        return holder(column(None, *(row(None, line, None) for line in lines), buttons, None, spacing=10))

    def _filled(self) -> QWidget:
        refresh = button("Refresh", partial(self.importer.start, None), "Import what is new or has changed")
        adding = button("Find my sessions…", self.find_sessions), button("Add folder…", self.add_folder)
        return holder(
            column(row(self.tabs, None, *adding, refresh), self.scope_bar, (self._tabs, 1), spacing=8)
        )

    def _offer(self, found: list[AgentFolder]) -> None:
        dialog = FindSessionsDialog(self, found)
        dialog.chosen.connect(self.importer.start)
        dialog.open()

    def _take_entries(self, entries: list[ListedSession]) -> None:
        self.problem.hide()
        self.entries, self.importer.library_is_empty = entries, not entries
        if entries:
            self.importer.remind_of_refresh()
        self.scope_bar.offer(entries)
        self.model.set_scope(self.scope_bar.scope(entries))
        if not self.model.logged:
            self.model.refresh()
        self._show_sessions()

    def _change_scope(self) -> None:
        self.model.set_scope(self.scope_bar.scope(self.entries))
        self.sessions.drop_pick()
        self._show_sessions()

    def _take_view(self) -> None:
        if view := self.model.view:
            if view.overview.days:
                self.scope_bar.show_extent(*view.overview.days)
            overview = view.overview
            why_none = _PENDING if self.model.logged else "" if overview.days else overview.extent
            self.dead_weight.show_weights(overview.inventory, overview.unrecorded, why_none)
        self._show_sessions()

    def _show_sessions(self) -> None:
        """Which sessions have a call on the chosen days is known only from the overview."""
        view, is_dated = self.model.view, self.scope_bar.days != ALL_DAYS
        entries = list(filter(self.scope_bar.holds, self.entries))
        if is_dated and view:
            entries = among(entries, view.overview.sessions)
        self.sessions.show_sessions(entries, is_dated)
        for choice in self.scope_bar.filters.values():
            choice.setEnabled(not self.model.logged)
        self._show_view()

    def _show_picked(self, picked: Picked) -> None:
        self.sessions.show_picked(picked)
        self.show_tab(self.sessions)

    def _show_view(self) -> None:
        self._views.setCurrentIndex(2 if self.entries or self.model.logged else 1)

    def _show_problem(self, message: str) -> None:
        self.problem.setText(message)
        self.problem.show()
        self._show_view()
