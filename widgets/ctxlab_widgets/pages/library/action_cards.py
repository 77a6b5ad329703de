"""The actions that would save most, side by side."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFrame, QProgressBar

from ctxlab.session.units import dollars
from ctxlab_widgets.kit.controls import button, column, holder, row
from ctxlab_widgets.kit.plain_text import ElidedLabel, PlainLabel, WrappedLabel, tooltip
from ctxlab_widgets.kit.theme import small_font
from ctxlab_widgets.pages.library.model import OverviewModel
from ctxlab_widgets.pages.library.picked import Picked

if TYPE_CHECKING:
    from ctxlab.overview.advice import Action

_CARDS = 3
_COPY = "Copy config"
_COPIED_MS = 1500
_LINES_IN_HINT = 20
_LINES_KEPT = 8  # of room while the actions are worked out, so that the charts stay nearly still


def large_label(scale: float, tone: str = "") -> PlainLabel:
    """A bold label for a figure."""
    label = PlainLabel(tone=tone, bold=True)
    font = label.font()
    font.setPointSizeF(scale * font.pointSizeF())
    label.setFont(font)
    return label


def _start_of(text: str) -> str:
    lines = text.splitlines()
    return "\n".join([*lines[:_LINES_IN_HINT], *"…" * (len(lines) > _LINES_IN_HINT)])


class ActionCard(QFrame):
    """One action: what it saves, what to do, the evidence and what it takes."""

    sessions_picked = Signal(Picked)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self._action: Action | None = None
        self.saves, self.title = large_label(1.2, "good"), WrappedLabel(bold=True)
        self.how = PlainLabel(wrap=True)  # a WrappedLabel would put invisible breaks into a copied setting
        self.how.setMinimumWidth(1)
        self.how.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.evidence = WrappedLabel(tone="muted")
        self.evidence.setFont(small_font(self))
        self.copy = button(_COPY, self._copy)
        self.sessions = button("Sessions", self._pick, "List the sessions whose cost it changes")
        top = row(self.saves, None, self.copy, self.sessions)
        self.setLayout(column(top, self.title, self.how, self.evidence, None, spacing=3, margin=10))

    def show_action(self, action: "Action") -> None:
        self._action = action
        self.saves.setText(f"Save about {dollars(action.saves)}")
        self.title.setText(action.title)
        self.how.setText(action.how)
        self.evidence.setText(f"{action.evidence} {action.drawbacks}")
        self.copy.setText(_COPY)
        self.copy.setVisible(action.config is not None)
        if config := action.config:
            self.copy.setToolTip(tooltip(f"Merge this into {config.file}:\n{_start_of(config.text)}"))

    def _copy(self) -> None:
        if self._action and self._action.config:
            QGuiApplication.clipboard().setText(self._action.config.text)
            self.copy.setText("Copied")
            QTimer.singleShot(_COPIED_MS, self, lambda: self.copy.setText(_COPY))

    def _pick(self) -> None:
        if self._action:
            self.sessions_picked.emit(Picked(self._action.title, "Saves", self._action.sessions))


class ActionCards(QFrame):
    """The cards under what they save together, or else how far the simulation has come."""

    def __init__(self, model: OverviewModel) -> None:
        super().__init__()
        self._model = model
        self.cards = [ActionCard() for _ in range(_CARDS)]
        self.sentence, self.status = ElidedLabel(tone="muted"), PlainLabel(tone="muted", wrap=True)
        self.status.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._bar = QProgressBar(textVisible=False)
        self._bar.setAccessibleName("Progress of the simulation")
        self._bar.setFixedWidth(260)
        self._waiting = holder(column(None, self.status, row(None, self._bar, None), None, margin=10), "card")
        top = row(PlainLabel("What would save most", bold=True), (self.sentence, 1), spacing=10)
        self.setLayout(column(top, row(self._waiting, *((card, 1) for card in self.cards), spacing=8)))
        model.actions_changed.connect(self._refresh)
        model.view_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        found, step = self._model.actions, self._model.step
        actions = found.actions if found else []
        self.sentence.setText(found.sentence if found and actions else "")
        self.status.setText(self._why_none())
        self._waiting.setVisible(not actions)
        self._waiting.setMinimumHeight(0 if found else _LINES_KEPT * self.fontMetrics().lineSpacing())
        self._bar.setVisible(step is not None)
        if step:
            self._bar.setMaximum(step.total)
            self._bar.setValue(step.done)
        for place, card in enumerate(self.cards):
            card.setVisible(place < len(actions))
            if place < len(actions):
                card.show_action(actions[place])

    def _why_none(self) -> str:
        model = self._model
        if model.actions:
            return model.actions.sentence
        if model.step:
            return f"{model.step.sentence}. The results are kept, so this is done only once."
        if model.is_importing:
            return "The actions follow once the import is done."
        if model.view and not (model.view.overview.days or model.pool.jobs):
            return "There is nothing to simulate."
        return model.problem or "Working out the actions…"
