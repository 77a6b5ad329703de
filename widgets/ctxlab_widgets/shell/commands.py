"""Every action of the replay, with its menu and its keys."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Protocol

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from ctxlab.storage.examples import EXAMPLES
from ctxlab_widgets.dialogs.about import show_about
from ctxlab_widgets.dialogs.shortcuts import ShortcutsDialog
from ctxlab_widgets.kit import theme
from ctxlab_widgets.kit.plain_text import menu_text
from ctxlab_widgets.pages.page import PageId
from ctxlab_widgets.pages.presenter import Presenter
from ctxlab_widgets.pages.replay import ReplayPage
from ctxlab_widgets.panels.context_menus import add_block_actions, add_call_actions
from ctxlab_widgets.shell.files import Files
from ctxlab_widgets.shell.navigation import Navigation
from ctxlab_widgets.state.autosaver import Autosaver
from ctxlab_widgets.state.following import Following
from ctxlab_widgets.state.opener import Opener
from ctxlab_widgets.state.preferences import Preferences
from ctxlab_widgets.state.replay_state import ReplayState

_Key = QKeySequence.StandardKey


class ReplayTarget(Protocol):
    """A Replay page with its state: the user's own, or a second one."""

    state: ReplayState
    replay: ReplayPage
    files: Files


class CommandTarget(ReplayTarget, Protocol):
    """What the commands need of the main window."""

    opener: Opener
    autosaver: Autosaver
    following: Following
    preferences: Preferences
    navigation: Navigation
    presenter: Presenter

    def window(self) -> QWidget: ...
    def ask_assumptions(self) -> None: ...
    def ask_rates(self) -> None: ...
    def copy_as_config(self) -> None: ...
    def listen(self) -> None: ...
    def escape(self) -> None: ...
    def reset_layout(self) -> None: ...
    def set_theme(self, mode: str) -> None: ...


class Commands:
    """The main menus for one Replay page, and their actions, each enabled only while it can be used."""

    def __init__(self, window: CommandTarget, target: ReplayTarget, page_id: PageId) -> None:
        self._widget, self._window, self._page_id = window.window(), window, page_id
        self._page, self._state, self._files = target.replay, target.state, target.files
        self._is_own = page_id is PageId.REPLAY  # so its trace has a file, and may be in the library
        self._needing_a_trace: list[QAction] = []
        self.menus = [
            QMenu(title, self._widget)
            for title in ("&File", "&Edit", "&Trace", "&Playback", "&View", "&Help")
        ]
        file_menu, edit, trace, playback, view, help_menu = self.menus
        self._replay_only = [edit, trace, playback]
        self._file(file_menu)
        self._edit(edit)
        self._trace(trace)
        self._playback(playback)
        self._view(view)
        window.navigation.page_shown.connect(self._enable)
        self._add(
            help_menu,
            "Keyboard shortcuts",
            lambda: ShortcutsDialog(window.navigation.menus, target.replay.isVisible()).open(),
            "?",
            "F1",
            always=True,
        )
        self._add(help_menu, "Published benchmarks…", self._page.show_evidence, always=True)
        about = self._add(help_menu, "About ctxlab", partial(show_about, self._widget), always=True)
        about.setMenuRole(QAction.MenuRole.AboutRole)
        self._state.trace_changed.connect(self._enable)
        self._state.history.settled.connect(self._enable)
        self._enable()

    def _add(
        self, menu: QMenu, title: str, act: Callable[[], object], *keys: str | _Key, always: bool = False
    ) -> QAction:
        action = menu.addAction(title)
        action.triggered.connect(lambda: act())
        # A standard key is the system's own, and may be absent or repeat the one given after it.
        spelt = dict.fromkeys(QKeySequence(each).toString() for each in keys)
        action.setShortcuts([QKeySequence(each) for each in spelt if each])
        action.setMenuRole(QAction.MenuRole.NoRole)  # or macOS moves an action by guessing from its title
        if not always:
            self._needing_a_trace.append(action)
        return action

    def _add_for_window(self, menu: QMenu, title: str, act: Callable[[], object], *keys: str) -> QAction:
        """Its keys work while a presentation hides the menus. All sets of menus share the one action."""
        action = next((each for each in self._widget.actions() if each.text() == title), None)
        action = action or self._add(menu, title, act, *keys, always=True)
        menu.addAction(action)
        self._widget.addAction(action)
        return action

    def _enable(self) -> None:
        on_replay = self._window.navigation.current is self._page_id
        for action in self._needing_a_trace:
            action.setEnabled(self._state.is_open and on_replay)
        for menu in self._replay_only:
            menu.menuAction().setVisible(on_replay)
        self._escape.setEnabled(on_replay)
        # On the Learn page, that key lists the lessons.
        self._listen.setShortcut("" if self._window.navigation.current is PageId.LEARN else "Ctrl+L")
        self._undo.setEnabled(self._state.history.can_undo)
        self._redo.setEnabled(self._state.history.can_redo)

    def _file(self, menu: QMenu) -> None:
        window, files = self._window, self._files
        self._add(menu, "Open…", window.files.open_file, _Key.Open, always=True)
        self._add(menu, "Open folder…", window.files.open_folder, "Ctrl+Shift+O", always=True)
        self._listen = self._add(menu, "Listen for an agent…", window.listen, always=True)
        self.recent = menu.addMenu("Open recent")
        self.recent.aboutToShow.connect(self._list_recent)
        examples = menu.addMenu("Open an example")
        for title, path in EXAMPLES.items():
            self._add(examples, menu_text(title), partial(window.opener.open_path, path), always=True)
        self._add(menu, "Token budget of a request…", files.open_request, always=True)
        if self._is_own:
            self._add(menu, "Add to library", window.autosaver.add_to_library, "Ctrl+D")
        menu.addSeparator()
        self._add(menu, "Load settings…", files.load_policy, always=True)
        if self._page_id is PageId.SANDBOX:
            self._add(menu, "Save settings…", files.save_policy, always=True)
            self._add(menu, "Save the sandbox…", partial(files.save_session, "sandbox"), _Key.Save)
        else:
            self._add(menu, "Save settings…", files.save_policy, _Key.Save, always=True)
        menu.addSeparator()
        self._add(menu, "Export picture…", files.export_picture, "Ctrl+E")
        self._add(menu, "Copy picture", files.copy_picture, "Ctrl+Shift+C")
        self._add(menu, "Export CSV or JSON…", files.export_figures)
        self._add(menu, "Export report…", partial(files.share, True))
        self._add(menu, "Share session…", partial(files.share, False), "Ctrl+Shift+S")
        menu.addSeparator()
        if sys.platform == "darwin":
            self._add(menu, "Close window", self._widget.close, _Key.Close, always=True)
        leave = self._add_for_window(menu, "Quit", self._widget.close, "Ctrl+Q")
        leave.setMenuRole(QAction.MenuRole.QuitRole)

    def _list_recent(self) -> None:
        self.recent.clear()
        for path in self._window.preferences.recent():
            self.recent.addAction(menu_text(str(path)), partial(self._window.opener.open_path, path))
        if self.recent.isEmpty():
            self.recent.addAction("Nothing yet").setEnabled(False)

    def _edit(self, menu: QMenu) -> None:
        state, history = self._state, self._state.history
        self._undo = self._add(menu, "Undo", history.undo, _Key.Undo, always=True)
        self._redo = self._add(menu, "Redo", history.redo, _Key.Redo, "Ctrl+Shift+Z", "Ctrl+Y", always=True)
        self._add(menu, "Reset levers", history.reset, "Ctrl+R", always=True)
        if self._is_own:
            self._add(menu, "Copy as config…", self._window.copy_as_config)
        menu.addSeparator()
        self._add(menu, "Find…", self._page.find_text, _Key.Find)
        self._add(menu, "Next match", partial(self._page.finder.step, 1), _Key.FindNext, "F3")
        self._add(menu, "Previous match", partial(self._page.finder.step, -1), _Key.FindPrevious, "Shift+F3")
        self._add(menu, "Write a note", self._page.write_note, "N")
        self._add(menu, "Pin a phrase", self._page.pin_a_phrase, "P")
        menu.addSeparator()
        menu.addMenu(self._page.levers.presets_menu)
        menu.addMenu(self._page.levers.add_menu)
        self._filled_on_demand(
            menu.addMenu("At the playhead"),
            lambda made: add_call_actions(made, state, state.timeline.playhead),
        )
        self._filled_on_demand(menu.addMenu("Selected block"), lambda made: add_block_actions(made, state))

    def _filled_on_demand(self, menu: QMenu, fill: Callable[[QMenu], None]) -> None:
        menu.aboutToShow.connect(lambda: menu.clear())
        menu.aboutToShow.connect(lambda: fill(menu))
        self._needing_a_trace.append(menu.menuAction())

    def _trace(self, menu: QMenu) -> None:
        state = self._state
        self._add(menu, "Warnings about this trace…", self._page.session_bar.show_notes)
        grade = self._add(menu, "Grade a summary…", self._page.loss.grade_summary)
        back = self._add(menu, "Back to the main agent", state.show_main_thread)

        def enable() -> None:
            grade.setEnabled(state.is_open and bool(state.fresh_details and state.fresh_details.summaries))
            back.setEnabled(state.is_open and state.frame.request.thread > 0)

        menu.aboutToShow.connect(enable)
        menu.addActions(self._page.stand_in.menu_actions)
        if self._is_own:
            self._reading_again(menu)

    def _reading_again(self, menu: QMenu) -> None:
        window, state = self._window, self._state
        menu.addSeparator()
        self._add(menu, "Assumptions…", window.ask_assumptions)
        self._add(menu, "Model rates…", window.ask_rates)
        run = self._add(
            menu, "Next run", lambda: window.opener.reopen(state.session.run % state.session.runs + 1)
        )
        menu.aboutToShow.connect(lambda: run.setEnabled(state.is_open and state.session.runs > 1))
        self._add(menu, "Reload the trace", window.opener.reread, "F5")
        follow = self._add(
            menu, "Follow the file live", lambda: window.following.turn(follow.isChecked()), "L"
        )
        follow.setCheckable(True)
        window.following.changed.connect(lambda: follow.setChecked(window.following.is_on))

    def _playback(self, menu: QMenu) -> None:
        playback, timeline = self._page.playback, self._state.timeline
        self._add(menu, "Play or pause", playback.toggle, "Space")
        for what, move, keys in (
            ("call", playback.step, ("Left", "Right")),
            ("user turn", playback.step_turn, "[]"),
            ("edit or miss", playback.step_event, ",."),
        ):
            self._add(menu, f"Previous {what}", partial(move, -1), keys[0])
            self._add(menu, f"Next {what}", partial(move, 1), keys[1])
        self._add(menu, "First call", partial(playback.go_to, 0), "Home")
        self._add(menu, "Last call", lambda: playback.go_to(timeline.calls), "End")
        self._add(menu, "Slower", partial(playback.change_speed, -1), "<")
        self._add(menu, "Faster", partial(playback.change_speed, 1), ">")

    def _add_track_option(self, menu: QMenu, title: str, option: str, key: str) -> None:
        state = self._state
        action = self._add(menu, title, lambda: state.set_track_options(**{option: action.isChecked()}), key)
        action.setCheckable(True)
        state.track_options_changed.connect(lambda: action.setChecked(getattr(state.track_options, option)))

    def _view(self, menu: QMenu) -> None:
        page, timeline = self._page, self._state.timeline
        navigation, presenter = self._window.navigation, self._window.presenter
        for number, page_id in enumerate((each for each in PageId if each is not PageId.STEP), 1):
            self._add_for_window(menu, page_id.value, partial(navigation.go_to, page_id), f"Ctrl+{number}")
        present = self._add_for_window(
            menu, "Presenter mode", lambda: presenter.turn(not presenter.active), "F11", "Ctrl+Shift+P"
        )
        present.setCheckable(True)
        presenter.changed.connect(present.setChecked)
        menu.addSeparator()
        self._add(menu, "Zoom in", partial(timeline.zoom, 0.7), "W", "+", "=")
        self._add(menu, "Zoom out", partial(timeline.zoom, 1 / 0.7), "S", "-")
        self._add(menu, "Pan left", partial(timeline.pan, -0.2), "A")
        self._add(menu, "Pan right", partial(timeline.pan, 0.2), "D")
        self._add(menu, "Show everything", timeline.show_all, "0")
        self._add(menu, "Extend the selection left", partial(timeline.extend_selection, -1), "Shift+Left")
        self._add(menu, "Extend the selection right", partial(timeline.extend_selection, 1), "Shift+Right")
        self._add(menu, "Zoom to the selection", timeline.fit, "F")
        self._escape = self._add(menu, "Clear the selection", self._window.escape, "Esc", always=True)
        menu.addSeparator()
        self.split = self._add(
            menu, "Split tool results by tool", lambda: self._state.split_tools(self.split.isChecked()), "T"
        )
        self.split.setCheckable(True)
        for title, option, key in (("Axis by time", "by_time", "X"), ("Fit the what-if", "fit_what_if", "Y")):
            self._add_track_option(menu, title, option, key)
        self._add(menu, "Next heatmap view", page.tracks.attention_track.next_view, "H")
        menu.addMenu(page.heatmap_menu)
        self._add(menu, "Next inspector tab", page.next_inspector_tab, "I")
        menu.addActions(switches := [*page.toggles.values(), page.enlarge])
        self._needing_a_trace += switches
        self._add(menu, "Reset the layout", self._window.reset_layout)
        themes = menu.addMenu("Theme")
        group = QActionGroup(themes)
        for mode in theme.MODES:
            action = self._add_for_window(themes, mode, partial(self._window.set_theme, mode))
            action.setActionGroup(action.actionGroup() or group)
            action.setCheckable(True)
            action.setChecked(mode == self._window.preferences.text("theme", theme.MODES[0]))
