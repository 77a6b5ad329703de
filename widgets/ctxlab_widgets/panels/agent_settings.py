"""An agent's own settings under their real names, and its settings file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from ctxlab.agents.agent import Agent
from ctxlab.agents.switches import Named
from ctxlab.levers.policy import for_session, policy_warnings
from ctxlab.levers.registry import TITLES
from ctxlab.levers.settings import Unit
from ctxlab.levers.switch_off import settings_for
from ctxlab.session.errors import InputError
from ctxlab.session.units import short_count
from ctxlab.storage.policies import read_config
from ctxlab.storage.saving import write_whole
from ctxlab_widgets.dialogs.choosing import choose_destination, choose_file
from ctxlab_widgets.kit.controls import button, column, holder, row
from ctxlab_widgets.kit.plain_text import ElidedLabel, WrappedLabel, tooltip
from ctxlab_widgets.kit.theme import small_font
from ctxlab_widgets.panels.setting_editors import Editor, NumberEditor, editor_for
from ctxlab_widgets.state.replay_state import ReplayState

_STAND_INS = "The file leaves out the servers and skills whose names were redacted."


class AgentSettingsPanel(QWidget):
    """An editor for each setting of one agent, with buttons to copy, save and load its file."""

    def __init__(self, agent: Agent, state: ReplayState) -> None:
        super().__init__()
        self.agent, self._state, self._settings = agent, state, state.agent_settings
        self.editors: dict[str, Editor] = {}
        self.captions: dict[str, WrappedLabel] = {}
        self.others = WrappedLabel(tone="warning")
        self.note, self.message = WrappedLabel(), WrappedLabel()
        self._advanced = holder(column(*self._fields(advanced=True), spacing=8))
        self.more = button("More ▸", self._toggle_advanced, flat=True)
        self.more.setAccessibleName(f"{agent.title}: more settings")
        file = ElidedLabel(agent.file, "muted")
        for small in (self.others, self.note, self.message, self.more, file):
            small.setFont(small_font(self))
        self.copy = button("Copy", partial(self._attempt, self._copy), f"Copy the text of {agent.file}")
        self.save = button("Save…", partial(self._attempt, self._save), "Save these settings as a new file")
        self.load = button("Load…", partial(self._attempt, self._load), "Replay under a settings file")
        fields = column(*self._fields(advanced=False), self._advanced, spacing=8)
        self.setLayout(
            column(
                self.others,
                holder(column(fields, self.note, row(self.more, None), spacing=4, margin=8), "card"),
                file,
                row(self.copy, self.save, self.load, None, spacing=4),
                self.message,
                spacing=4,
            )
        )
        self.more.setVisible(any(each.advanced for each in agent.settings.values()))
        for hidden in (self._advanced, self.note, self.message):
            hidden.hide()

    def refresh(self) -> None:
        """Show the values in force, and beside each changed one what it was."""
        settings = self._settings
        values, present = settings.values(), self.agent.present(settings.setup)
        window, trigger = settings.setup.window or 200_000, settings.trigger()
        for key, editor in self.editors.items():
            differs = values[key] != present[key]
            editor.show_value(values[key], differs, window)
            lines = [] if editor.setting.advanced else [editor.setting.help]
            state = [f"Was {editor.setting.to_text(present[key])}."] if differs else []
            if key == self.agent.trigger_key:
                state.append(f"Compacts at {short_count(trigger)}." if trigger else "Never compacts by size.")
                if trigger and values[key] is None and isinstance(editor, NumberEditor):
                    editor.show_position(self.agent.with_trigger(trigger, settings.setup)[key], window)
            _show(self.captions[key], "\n".join([*lines, " ".join(state)]).strip(), "muted")
        _show(self.others, self._other_levers(), "warning")
        self.message.hide()

    def show_notes(self) -> None:
        """Say how the what-if on screen fared."""
        own = self._settings.own
        notes = [note for note in self._state.shown.notes if note.lever and own and not self._state.failure]
        lines = [note.text if note.warning else f"{TITLES[note.lever]}: {note.text}" for note in notes]
        warnings = policy_warnings(own) if own else ()
        is_warning = warnings or any(note.warning for note in notes)
        _show(self.note, "\n".join(dict.fromkeys([*lines, *warnings])), "warning" if is_warning else "muted")

    def load_file(self, path: Path) -> None:
        """Replay under a settings file. Raises InputError if this agent would not take it."""
        self._state.history.replace(for_session(read_config(path), self._state.session))
        self._settings.show(True)

    def save_file(self, path: Path) -> None:
        """Write the settings on screen as a whole settings file."""
        write_whole(path, f"{self._text()}\n".encode())

    def _fields(self, advanced: bool) -> list[QWidget]:
        fields = []
        for key, setting in self.agent.settings.items():
            if setting.advanced != advanced:
                continue
            self.editors[key] = editor = editor_for(setting, f"{self.agent.title}: {key}")
            editor.edited.connect(partial(self._edited, key))
            editor.grabbed.connect(partial(self._grabbed, key))
            editor.released.connect(self._state.history.settle)
            self.captions[key] = caption = WrappedLabel()
            caption.setFont(small_font(self))
            name = ElidedLabel(setting.label)
            name.setToolTip(tooltip(f"{key}\n{setting.help}"))
            named = [editor.widget] if setting.unit is Unit.FLAG else [name, editor.widget]
            fields.append(holder(column(*named, caption, spacing=2)))
        return list(fields)

    def _other_levers(self) -> str:
        if (own := self._settings.own) is None:
            return "The figures are for the general levers that are on. A change here turns those off."
        titles = [TITLES[key] for key in own.other_levers]
        lacked = f"General levers act too, and the file lacks them: {', '.join(titles)}." if titles else ""
        is_unnamed = len(self._switches()) < len(own.switched_off)
        return f"{lacked} {_STAND_INS if is_unnamed else self.agent.unswitchable(own)}".strip()

    def _switches(self) -> list[Named]:
        """What is switched off, without the stand-ins for redacted names."""
        chosen = self._settings.policy().switched_off
        stand_ins = (
            {(item.kind, item.name) for item in self._state.session.items if item.stand_in} if chosen else ()
        )
        return [each for each in chosen if each not in stand_ins]

    def _toggle_advanced(self) -> None:
        self._advanced.setVisible(opening := self._advanced.isHidden())
        self.more.setText("More ▾" if opening else "More ▸")

    def _grabbed(self, key: str, values: list[float], position: int) -> None:
        self._state.history.aim([{key: value} for value in values], position)

    def _edited(self, key: str, value: object, settle: bool) -> None:
        try:
            self._settings.change({key: value}, settle)
        except InputError as error:
            self.editors[key].mark_invalid()
            _show(self.captions[key], str(error), "bad")
        else:
            self.refresh()  # so that "60000" is spelt "60k" even when nothing changed

    def _text(self) -> str:
        settings = self._settings
        own = self.agent.policy(settings.policy().values, settings.setup)
        own = own.with_settings(settings_for(self._switches()))
        from ctxlab.tuning.harnesses.registry import HARNESSES

        return HARNESSES[self.agent.key].config(own, None, [settings.setup]).text

    def _attempt(self, action: Callable[[], str]) -> None:
        try:
            _show(self.message, action(), "muted")
        except InputError as error:
            _show(self.message, str(error), "bad")

    def _copy(self) -> str:
        QGuiApplication.clipboard().setText(self._text())
        return "Copied. If you have this file already, add these keys to it."

    def _save(self) -> str:
        name = PurePosixPath(self.agent.file)
        kinds = {name.suffix: f"{self.agent.title}'s settings"}
        if not (path := choose_destination(self, "Save the settings", name.stem, kinds)):
            return ""
        if path.exists() and path.stat().st_size:
            raise InputError(
                f"Nothing was saved, since {path.name} exists and may hold other settings. "
                "Use Copy and add the keys to it, or choose another name."
            )
        self.save_file(path)
        return f"Saved {path}."

    def _load(self) -> str:
        kinds = f"Settings (*{PurePosixPath(self.agent.file).suffix} *.jsonc);;All files (*)"
        if not (path := choose_file(self, f"Load {self.agent.title}'s settings", kinds)):
            return ""
        self.load_file(path)
        return f"Loaded {path.name}."


def _show(label: WrappedLabel, text: str, tone: str) -> None:
    label.setText(text)
    label.set_tone(tone)
    label.setVisible(bool(text))
