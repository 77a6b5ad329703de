"""The control that chooses what a what-if switches off."""

from collections.abc import Mapping

from PySide6.QtWidgets import QWidget

from ctxlab.analysis.inventory import Weight
from ctxlab.levers.policy import without_lever
from ctxlab.levers.switch_off import SwitchOff
from ctxlab.session.items import ItemKind
from ctxlab.session.units import counted, named
from ctxlab.worker.inventory_jobs import inventory_job
from ctxlab_widgets.kit.controls import button, column, row
from ctxlab_widgets.kit.plain_text import WrappedLabel
from ctxlab_widgets.kit.theme import small_font
from ctxlab_widgets.state.replay_state import ReplayState


class SwitchOffPicker(QWidget):
    """A button that opens the inventory, and a line on what is chosen."""

    def __init__(self, state: ReplayState) -> None:
        super().__init__()
        self._state = state
        self.choose = button("Servers and skills…", self._ask, SwitchOff.help)
        self.chosen = WrappedLabel(tone="muted")
        self.chosen.setFont(small_font(self))
        self.setLayout(column(row(self.choose, None), self.chosen, spacing=2))
        state.history.settled.connect(self._refresh)
        state.trace_changed.connect(self._refresh)
        self._refresh()

    def _lever(self) -> SwitchOff:
        lever = self._state.history.lever(SwitchOff.key)
        assert isinstance(lever, SwitchOff)
        return lever

    def _refresh(self) -> None:
        lever = self._lever()
        counts = [counted(len(names), kind.noun) for kind in ItemKind if (names := lever.names(kind))]
        self._say(f"Off: {named(counts, len(counts))}." if counts and lever.enabled else "")

    def _say(self, text: str) -> None:
        self.chosen.setText(text)
        self.chosen.setVisible(bool(text))

    def _apply(self, settings: Mapping[str, object]) -> None:
        history, own = self._state.history, self._state.agent_settings
        chosen = {key: names for key, names in settings.items() if names}
        if own.shown:
            own.replace_lever(SwitchOff.key, chosen)
        elif chosen:
            history.change(settings)
        else:
            history.replace(without_lever(history.policy, SwitchOff.key))

    def _ask(self) -> None:
        if self._state.runner:
            self._state.runner.request(self._open, inventory_job)

    def _open(self, weights: list[Weight]) -> None:
        if any(each.tokens for each in weights):
            from ctxlab_widgets.dialogs.switch_off import SwitchOffDialog

            SwitchOffDialog(weights, self._lever(), self._apply, self).open()
        else:
            self._say("This log lacks the text of its servers, skills, memory files and tools.")
