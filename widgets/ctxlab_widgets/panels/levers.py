"""The what-if's controls. The usual levers are always there, and the rest are added on demand."""

from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QMenu, QScrollArea, QTabBar, QWidget

from ctxlab.agents.presets import presets
from ctxlab.levers.function.lever import Function
from ctxlab.levers.policy import Policy, for_session, function_of, levers_of, runs_function
from ctxlab.levers.registry import LEVERS
from ctxlab_widgets.dialogs.choosing import choose_file
from ctxlab_widgets.kit.after_painting import AfterPainting
from ctxlab_widgets.kit.controls import button, by_keyboard, column, holder, row
from ctxlab_widgets.kit.plain_text import PlainLabel, tooltip
from ctxlab_widgets.panels.agent_settings import AgentSettingsPanel
from ctxlab_widgets.panels.function_card import FunctionCard
from ctxlab_widgets.panels.lever_card import LeverCard
from ctxlab_widgets.panels.switch_off import SwitchOffPicker
from ctxlab_widgets.state.own_function import OwnFunction
from ctxlab_widgets.state.replay_state import ReplayState

_FIRST = ("clear", "compact", "cap", "cache")


class LeverPanel(QWidget):
    """The column with the agent's own settings or the lever cards, and the presets."""

    def __init__(self, state: ReplayState) -> None:
        super().__init__()
        self._state, self._history = state, state.history
        self._settings = state.agent_settings
        self.own_function = OwnFunction(state, self)
        self.agent_panel: AgentSettingsPanel | None = None
        self.views = by_keyboard(QTabBar(expanding=False, usesScrollButtons=False), "Which settings")
        self.views.setDrawBase(False)
        for title in ("", "All levers"):
            self.views.addTab(title)
        self.views.setTabToolTip(1, "Every lever, whether or not this agent has a setting for it")
        self.views.currentChanged.connect(self._choose_view)
        self.cards: dict[str, LeverCard] = {}
        self.presets_menu, self.add_menu = QMenu("Presets", self), QMenu("Add lever", self)
        for menu in (self.presets_menu, self.add_menu):
            menu.setToolTipsVisible(True)
        self.presets_menu.aboutToShow.connect(self._offer_presets)
        self.add_menu.aboutToShow.connect(self._offer_levers)
        self._cards = column()
        self.warning = PlainLabel(tone="bad", wrap=True)
        self.warning.hide()
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._general = holder(column(self._cards, row(button("Add lever", self.add_menu), None)))
        self.switch_off = SwitchOffPicker(state)
        self._views = column(self._general, self.switch_off, None)
        self._scroll.setWidget(holder(self._views, "scrolled"))
        self._reset = button("Reset", self._history.reset, "Turn every lever off")
        header = row(
            PlainLabel("What if…", bold=True),
            None,
            button("Presets", self.presets_menu),
            self._reset,
            spacing=4,
        )
        self.setLayout(column(header, self.views, (self._scroll, 1), self.warning))
        self._scroll.viewport().installEventFilter(self)
        self._after_painting = AfterPainting(self, self._refresh)
        self._settings.changed.connect(self._follow_policy)
        self._history.settled.connect(self._show_notes)
        for signal in (state.trace_changed, state.trace_grew):
            signal.connect(lambda: self._settings.use(state.session, state.opened.setup))
        state.figures_changed.connect(self._show_notes)
        state.failure_changed.connect(self._show_notes)
        self._refresh()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A scroll area would clip a wide card, and leaves no room for its own bar."""
        if event.type() is QEvent.Type.LayoutRequest and (cards := self._scroll.widget()):
            bar = self._scroll.verticalScrollBar().sizeHint().width()
            self._scroll.setMinimumWidth(cards.minimumSizeHint().width() + bar)
        return False

    def _choose_view(self, index: int) -> None:
        if (index == 0) != self._settings.shown:
            self._settings.show(index == 0)
            self._show_notes()

    def _follow_policy(self) -> None:
        """In a drag, the tracks are painted first."""
        if self._history.drag and self._history.in_gesture:
            self._after_painting.ask()
        else:
            self._refresh()

    def _refresh(self) -> None:
        agent, shown = self._settings.agent, self._settings.shown
        if self.agent_panel and self.agent_panel.agent != agent:
            self.agent_panel.hide()
            self.agent_panel.deleteLater()
            self.agent_panel = None
        if agent and not self.agent_panel:
            self.agent_panel = AgentSettingsPanel(agent, self._state)
            self._views.insertWidget(0, self.agent_panel)
            self.views.setTabText(0, f"{agent.title}'s settings")
        self.views.setVisible(agent is not None)
        self.views.setCurrentIndex(0 if shown else 1)
        self._general.setVisible(not shown)
        self._reset.setEnabled(bool(levers_of(self._history.policy)))
        if self.agent_panel:
            self.agent_panel.setVisible(shown)
        if self.agent_panel and shown:
            self.agent_panel.refresh()
        else:
            self._refresh_cards()

    def _refresh_cards(self) -> None:
        chosen = levers_of(self._history.policy)
        self._fit_function_card()
        for key in dict.fromkeys([*_FIRST, *chosen, *self.cards]):
            if key not in self.cards:
                self.cards[key] = LeverCard(LEVERS[key], self._state)
                self._cards.addWidget(self.cards[key])
            self.cards[key].setVisible(key in chosen or LEVERS[key].always_shown)
            self.cards[key].refresh()

    def _fit_function_card(self) -> None:
        function, card = function_of(self._history.policy), self.cards.get(Function.key)
        if isinstance(card, FunctionCard) and not card.fits(function):
            del self.cards[Function.key]
            card.hide()
            card.deleteLater()
        if function and Function.key not in self.cards:
            self.cards[Function.key] = FunctionCard(function, self._state)
            self._cards.insertWidget(0, self.cards[Function.key])  # it acts first
            self._scroll.verticalScrollBar().setValue(0)

    def _show_notes(self) -> None:
        if not self._state.is_open:
            return
        notes = [] if self._state.failure else self._state.shown.notes
        for key, card in self.cards.items():
            own = [note for note in notes if note.lever == key]
            tone = "warning" if any(note.warning for note in own) else "muted"
            card.show_note(" ".join(note.text for note in own), tone)
        if self._state.failure and runs_function(self._history.policy) and Function.key in self.cards:
            self.cards[Function.key].show_note(self._state.failure, "bad")  # the headline has only a line
        if self.agent_panel and self._settings.shown:
            self.agent_panel.show_notes()
        elif not self._history.in_gesture:
            self._mark_unsettable()
        self._show_warning(" ".join(note.text for note in notes if not note.lever))

    def _mark_unsettable(self) -> None:
        agent, setup, policy = self._settings.agent, self._settings.setup, self._history.policy
        reasons = {}
        if agent:
            from ctxlab.tuning.settable import why_not_settable  # late: it loads every harness

            reasons = {key: why_not_settable(agent, setup, policy, key) for key in self.cards}
        for key, card in self.cards.items():
            card.show_unsettable(reasons.get(key, ""))

    def _show_warning(self, text: str) -> None:
        self.warning.setText(text)
        self.warning.setVisible(bool(text))

    def _offer_presets(self) -> None:
        self.presets_menu.clear()
        for preset in presets().values():
            action = self.presets_menu.addAction(preset.title, partial(self._use_preset, preset.policy))
            action.setToolTip(tooltip(preset.about))

    def _use_preset(self, policy: Policy) -> None:
        self._history.replace(for_session(policy, self._state.session) if self._state.is_open else policy)

    def _offer_levers(self) -> None:
        self.add_menu.clear()
        chosen = levers_of(self._history.policy)
        for key, lever in LEVERS.items():
            if not lever.always_shown:
                action = self.add_menu.addAction(lever.title, partial(self._add, key))
                action.setToolTip(tooltip(lever.help))
                action.setEnabled(key not in chosen)
        self.add_menu.addSeparator()
        action = self.add_menu.addAction(f"{Function.title}…", self._choose_function)
        action.setToolTip(tooltip(Function.help))
        action.setEnabled(self._state.is_open)

    def _choose_function(self) -> None:
        if file := choose_file(self, "Choose the file of your function", "Python (*.py);;All files (*)"):
            from ctxlab_widgets.dialogs.own_function import FunctionDialog

            dialog = FunctionDialog(self, file)
            dialog.chosen.connect(lambda _: self._settings.show(False))
            dialog.chosen.connect(partial(self.own_function.choose, file))
            dialog.open()

    def _add(self, key: str) -> None:
        self._settings.show(False)
        self._history.change({f"{key}.enabled": True})
        QTimer.singleShot(50, self, lambda: self._scroll.ensureWidgetVisible(self.cards[key]))
