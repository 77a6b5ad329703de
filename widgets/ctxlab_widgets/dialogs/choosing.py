"""Asking for files and folders. Opening and saving each start where they last ended."""

from pathlib import Path

from PySide6.QtCore import QDir
from PySide6.QtWidgets import QFileDialog, QWidget

from ctxlab.session.errors import InputError
from ctxlab_widgets.state.preferences import Preferences

_MODE = QFileDialog.FileMode


def choose_file(parent: QWidget, title: str, kinds: str) -> Path | None:
    """Ask for one file. `kinds` is a filter such as "Lessons (*.toml);;All files (*)"."""
    return next(iter(_ask(_dialog(parent, title, _MODE.ExistingFile, kinds))), None)


def choose_files(parent: QWidget, title: str) -> list[Path]:
    """Ask for any number of existing files."""
    return _ask(_dialog(parent, title, _MODE.ExistingFiles))


def choose_folder(parent: QWidget, title: str) -> Path | None:
    """Ask for a folder. None if the user cancels."""
    dialog = _dialog(parent, title, _MODE.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    return next(iter(_ask(dialog)), None)


def choose_destination(parent: QWidget, title: str, stem: str, kinds: dict[str, str]) -> Path | None:
    """`kinds` has a title for each suffix. The answer always ends in one of them."""
    suffixes = {f"{name} (*{suffix})": suffix for suffix, name in kinds.items()}
    dialog = _dialog(parent, title, _MODE.AnyFile, ";;".join(suffixes))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.selectFile(stem)
    dialog.setDefaultSuffix(next(iter(kinds)))
    dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(suffixes[kind]))
    path = next(iter(_ask(dialog)), None)
    if path and path.suffix.lower() not in kinds:  # Qt adds its default only to a name without a dot
        path = path.with_name(f"{path.name}.{dialog.defaultSuffix()}")
        if path.exists():
            raise InputError(f"Nothing was saved, since {path} exists. To replace it, give its whole name.")
    return path


def _dialog(parent: QWidget, title: str, mode: QFileDialog.FileMode, kinds: str = "") -> QFileDialog:
    dialog = QFileDialog(parent, title, Preferences().text(_folder_key(mode)), kinds)
    dialog.setFileMode(mode)
    if mode is not _MODE.AnyFile:  # agents keep their logs and settings in hidden folders
        dialog.setFilter(dialog.filter() | QDir.Filter.Hidden)
    return dialog


def _folder_key(mode: QFileDialog.FileMode) -> str:
    """Apart, so that an export does not land among an agent's logs."""
    return "save_folder" if mode is _MODE.AnyFile else "folder"


def _ask(dialog: QFileDialog) -> list[Path]:
    paths = list(map(Path, dialog.selectedFiles())) if dialog.exec() else []
    dialog.deleteLater()
    if paths:
        Preferences().setValue(_folder_key(dialog.fileMode()), str(paths[0].parent))
    return paths
