"""The window."""

from functools import partial
from pathlib import Path
from typing import cast

from msgspec.structs import replace
from PySide6.QtCore import QByteArray, QEvent, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QMessageBox, QStackedWidget

from ctxlab.lessons.catalogue import is_lesson
from ctxlab.levers.policy import Policy
from ctxlab.session.units import shortened
from ctxlab.storage.examples import MIGRATION
from ctxlab.storage.library.is_filled import is_filled
from ctxlab.storage.otlp.span_file import is_recording
from ctxlab.worker.failure import Failure
from ctxlab.worker.process import WorkerProcess
from ctxlab_widgets.dialogs.listen import ListenDialog
from ctxlab_widgets.kit import theme
from ctxlab_widgets.kit.controls import button, column, holder, keeps_key, row
from ctxlab_widgets.kit.errors import Errors
from ctxlab_widgets.kit.plain_text import PlainLabel, show_message
from ctxlab_widgets.kit.tab_order import order_tab_stops
from ctxlab_widgets.pages.page import PageId, Shell
from ctxlab_widgets.pages.presenter import Presenter
from ctxlab_widgets.pages.replay import ReplayPage
from ctxlab_widgets.panels.outline import Outline
from ctxlab_widgets.shell.commands import Commands, ReplayTarget
from ctxlab_widgets.shell.files import Files
from ctxlab_widgets.shell.navigation import Navigation
from ctxlab_widgets.shell.scratch_replay import ScratchReplay
from ctxlab_widgets.shell.status_bar import StatusBar
from ctxlab_widgets.state.autosaver import Autosaver
from ctxlab_widgets.state.following import Following
from ctxlab_widgets.state.listening import Listening
from ctxlab_widgets.state.opener import Opener
from ctxlab_widgets.state.preferences import Preferences
from ctxlab_widgets.state.replay_state import ReplayState

_REFUSAL_MS = 10_000


class MainWindow(QMainWindow):
    """The main window, which builds the state objects and the pages, and connects them."""

    def __init__(self, policy: Policy, worker: WorkerProcess | None = None) -> None:
        super().__init__()
        self.preferences, self.errors = Preferences(), Errors(self)
        self.presenter = Presenter(self)
        self.state = state = ReplayState(policy)
        self.opener = Opener(state, self.preferences, worker)
        self.autosaver = Autosaver(state, self.opener)
        self.following = Following(state, self.opener, self.autosaver)
        self.listening = Listening(state, self.opener, self.following)
        self.replay = ReplayPage(state, self.autosaver, self.following)
        heat_view = self.replay.tracks.attention_track.choice.currentIndex
        self.files = Files(self, state, self.opener, self.autosaver, heat_view)
        self._pages = QStackedWidget()
        self._pages.addWidget(self._welcome())
        self._pages.addWidget(self.replay)
        self._switch_row = row(self.replay.switches)  # each Replay page's, of which one at most is shown
        self._switches = holder(self._switch_row)
        self.navigation = Navigation(self._pages, self._shell, self._switches)
        self.navigation.stack.setContentsMargins(10, 2, 10, 0)
        self.setMenuWidget(self.navigation)
        self.setCentralWidget(self.navigation.stack)
        self.status = StatusBar(
            state, self.opener, self.autosaver, self.following, self.listening, self._edit_in_sandbox
        )
        self.setStatusBar(self.status)
        self.commands = Commands(self, self, PageId.REPLAY)
        self._replays: dict[PageId, ReplayTarget] = {PageId.REPLAY: self}
        self._commands = {PageId.REPLAY: self.commands}
        self.navigation.use_menus(self.commands.menus)
        self.stop_presenting = button("Leave (F11)", partial(self.presenter.turn, False), "Presenter mode")
        self.status.addPermanentWidget(self.stop_presenting)
        self.stop_presenting.hide()
        self._asked_for_model = False
        self.setAcceptDrops(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setWindowTitle("ctxlab")
        state.trace_changed.connect(self._show_trace)
        state.trace_grew.connect(self._show_title)
        self.opener.failed.connect(self._show_open_failure)
        self.opener.request_found.connect(self.files.show_budget)
        self.opener.hit_opened.connect(self.replay.finder.go_to)
        state.job_failed.connect(partial(self._show_job_failure, state))
        self.autosaver.failed.connect(self._show_save_failure)
        self.autosaver.crashed.connect(self.errors.report)
        self.listening.failed.connect(self._show_listen_failure)
        self.replay.sessions_wanted.connect(self.find_sessions)
        self.replay.switches.hide()
        self.replay.config_wanted.connect(self.copy_as_config)
        self.replay.session_bar.run_chosen.connect(self.opener.reopen)
        self.replay.session_bar.pricing_wanted.connect(self.ask_rates)
        self.navigation.page_built.connect(self._take_page)
        self.navigation.page_shown.connect(self._show_page)
        self.presenter.changed.connect(self.replay.set_presenting)
        self.presenter.changed.connect(self._show_bars)
        self.presenter.changed.connect(self._move_switches)
        self.opener.asked.connect(lambda: self.navigation.go_to(PageId.REPLAY))
        self._restore_layout()

    def set_theme(self, mode: str) -> None:
        self.preferences.setValue("theme", mode)
        if isinstance(application := QApplication.instance(), QApplication):
            theme.apply_theme(application, mode)

    def reset_layout(self) -> None:
        self._replays[self.navigation.current].replay.reset()

    def find_sessions(self) -> None:
        self.navigation.go_to(PageId.LIBRARY).find_sessions()

    def show_library_if_any(self) -> None:
        """Somebody who has stored sessions comes back for those, unless they gave settings to try."""
        if is_filled() and self.state.history.policy == Policy():
            self.navigation.go_to(PageId.LIBRARY)

    def listen(self) -> None:
        ListenDialog(self.listening, self).open()

    def escape(self) -> None:
        """Drop what is loading or selected. With nothing to drop, leave the step or the presentation."""
        shown = self._replays[self.navigation.current]
        state, finder = shown.state, shown.replay.finder
        is_selected = state.timeline.selection or state.selected_block is not None
        has_control_focus = self.focusWidget() not in (self, None)
        if self.opener.busy or finder.isVisible() or is_selected or has_control_focus:
            self.opener.cancel()
            finder.hide()
            state.timeline.select(None)
            state.select_block(None)
            self.setFocus()
        elif isinstance(shown, ScratchReplay) and shown.way_back.isVisible():
            self.navigation.go_to(PageId.LEARN)
        else:
            self.presenter.turn(False)

    def copy_as_config(self) -> None:
        tune = self.navigation.go_to(PageId.TUNE)
        # The dialog is then for the session on screen, and opens over it.
        self.navigation.go_to(PageId.REPLAY)
        tune.copy_as_config()

    def ask_assumptions(self) -> None:
        from ctxlab_widgets.dialogs.assumptions import AssumptionsDialog

        dialog = AssumptionsDialog(self.state.session, self.state.opened.open_request.assumptions, self)
        dialog.chosen.connect(lambda assumed: self.preferences.setValue("model", assumed.model))
        dialog.chosen.connect(lambda assumed: self.opener.reopen(assumptions=assumed))
        dialog.open()

    def ask_rates(self) -> None:
        if "" in self.state.opened.coverage.unpriced:
            self._ask_model()
        else:
            from ctxlab_widgets.dialogs.rates import RatesDialog

            dialog = RatesDialog(self.state.session, self)
            dialog.accepted.connect(self.opener.reopen)
            dialog.open()

    def event(self, event: QEvent) -> bool:
        overrides = isinstance(event, QKeyEvent) and event.type() is QEvent.Type.ShortcutOverride
        if overrides and keeps_key(self.focusWidget(), cast(QKeyEvent, event)):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:  # on a page that has no use for it
            self.presenter.turn(False)

    def focusNextPrevChild(self, forward: bool) -> bool:
        order_tab_stops(self)
        return super().focusNextPrevChild(forward)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            self.opener.prepare()
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.open_any(next(Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()))

    def open_any(self, path: Path) -> None:
        """Open a trace, a lesson or a file of settings, whichever it is."""
        if is_lesson(path):
            self.navigation.go_to(PageId.LEARN).open_lesson(path)
        elif path.suffix.lower() != ".toml" or not path.is_file():
            self.opener.open_path(path)
        else:
            self.navigation.go_to(PageId.REPLAY)
            self.files.use_policy(path)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.isFullScreen():  # or the next start would be, with no presentation to leave
            self.preferences.setValue("geometry", self.saveGeometry())
        self.presenter.blockSignals(True)  # no page is to be built anew
        self.presenter.turn(False)
        self.replay.set_presenting(False)
        self.preferences.setValue("inspector", self.replay.inspector.currentIndex())
        self.replay.save(self.preferences)
        self.preferences.sync()
        self.replay.playback.pause()
        self.navigation.shut_down()
        self.replay.measuring.close()
        self.listening.close()
        self.opener.close()
        self.autosaver.close()
        self.state.close()

    def _shell(self) -> Shell:
        return Shell(
            self,
            self.state,
            self.opener,
            self.autosaver,
            self.preferences,
            lambda sessions: self.navigation.go_to(PageId.TUNE).use_sessions(sessions),
            self.presenter,
            self.navigation.go_to,
            lambda step, title: self.navigation.go_to(PageId.STEP).show_step(step, title),
            self.errors.report,
        )

    def _edit_in_sandbox(self) -> None:
        self.navigation.go_to(PageId.SANDBOX).open_saved(self.state.opened.open_request)

    def _show_save_failure(self, message: str) -> None:
        show_message(self, "ctxlab", message)

    def _show_open_failure(self, failure: Failure) -> None:
        path = self.opener.last_asked
        if not failure.is_refusal:
            self.errors.report(failure)
        elif path and is_recording(path) and not self.listening.receives:
            box = show_message(self, "Cannot open this yet", failure.message)
            box.addButton(QMessageBox.StandardButton.Cancel)
            wait = box.addButton("Wait for the first call", QMessageBox.ButtonRole.AcceptRole)
            wait.clicked.connect(lambda: self.listening.wait_for(path))
        else:
            show_message(self, "Cannot open this", failure.message)

    def _show_listen_failure(self, failure: Failure) -> None:
        if not failure.is_refusal:
            self.errors.report(failure)
        elif dialog := self.findChild(ListenDialog):
            dialog.show_problem(failure.message)
        else:
            show_message(self, "Cannot listen", failure.message)

    def _show_job_failure(self, state: ReplayState, failure: Failure) -> None:
        if not failure.is_refusal:
            self.errors.report(failure)
        elif not state.failure:  # which the headline tells
            self.status.showMessage(failure.message, _REFUSAL_MS)

    def _show_bars(self) -> None:
        """A presented lesson has the whole screen. Other pages keep their tabs and menus."""
        is_slide = self.presenter.active and self.navigation.current is PageId.LEARN
        self.navigation.setVisible(not is_slide)
        self.status.setVisible(not is_slide)
        self.stop_presenting.setVisible(self.presenter.active)

    def _move_switches(self, presenting: bool) -> None:
        """Enlarged, they do not fit between the tabs and the menus."""
        if presenting:
            self.status.insertPermanentWidget(1, self._switches)
        else:
            self.status.removeWidget(self._switches)
            self.navigation.middle.addWidget(self._switches)
        self._switches.show()

    def _take_page(self, page_id: PageId, page: object) -> None:
        if isinstance(page, ScratchReplay):
            self._replays[page_id], self._commands[page_id] = page, Commands(self, page, page_id)
            self._switch_row.addWidget(page.replay.switches)
            page.state.job_failed.connect(partial(self._show_job_failure, page.state))
            page.replay.set_presenting(self.presenter.active)

    def _show_page(self, page: PageId) -> None:
        self.navigation.use_menus(self._commands.get(page, self.commands).menus)
        self._show_bars()
        self.status.show_session(page is PageId.REPLAY)
        if isinstance(shown := self._replays.get(page), ScratchReplay) and page is PageId.SANDBOX:
            shown.way_back.setVisible(self.navigation.previous in (PageId.LEARN, PageId.STEP))
        for owner, each in self._replays.items():
            each.replay.switches.setVisible(owner is page and (each is not self or self.state.is_open))
        self.replay.playback.pause()

    def _welcome(self) -> QStackedWidget:
        example = button("Open the example", lambda: self.opener.open_path(MIGRATION))
        invitation = PlainLabel("Drop a trace, or a folder of them, here.", "muted")
        find = button("Find my sessions…", self.find_sessions)
        listen = button("Listen for an agent…", self.listen)
        buttons = row(None, button("Open…", self.files.open_file), example, find, listen, None)
        idle = holder(column(None, row(None, invitation, None), buttons, None, spacing=14))
        busy = holder(
            column(
                None,
                (Outline(self.opener), 2),
                row(None, PlainLabel("Opening…", "muted"), None),
                None,
                margin=60,
            )
        )
        welcome = QStackedWidget()
        welcome.addWidget(idle)
        welcome.addWidget(busy)
        self.opener.progressed.connect(lambda: welcome.setCurrentWidget(busy))
        self.opener.ended.connect(lambda: welcome.setCurrentWidget(idle))
        return welcome

    def _show_title(self) -> None:
        self.setWindowTitle(f"{shortened(self.state.opened.trace.text.title, 80)} – ctxlab")

    def _show_trace(self) -> None:
        opened = self.state.opened
        self._show_title()
        self._pages.setCurrentWidget(self.replay)
        self.replay.switches.setVisible(self.navigation.current is PageId.REPLAY)
        self.setFocus()
        if "" in opened.coverage.unpriced and not self._asked_for_model:
            self._ask_model()

    def _ask_model(self) -> None:
        def assume(model: str) -> None:
            self.preferences.setValue("model", model)
            self.opener.reopen(assumptions=replace(self.state.opened.open_request.assumptions, model=model))

        from ctxlab_widgets.dialogs.assumptions import ModelQuestion

        self._asked_for_model = True
        dialog = ModelQuestion(self.preferences.text("model"), self)
        dialog.chosen.connect(assume)
        dialog.open()

    def _restore_layout(self) -> None:
        room = self.screen().availableSize()
        self.resize(min(1560, room.width()), min(940, room.height() - 30))
        if isinstance(saved := self.preferences.value("geometry"), QByteArray):
            self.restoreGeometry(saved)
        if (tab := self.preferences.text("inspector")).isdecimal():
            self.replay.inspector.setCurrentIndex(int(tab))
        self.replay.restore(self.preferences)
