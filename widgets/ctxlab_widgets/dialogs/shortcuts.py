"""The list of keys, taken from the menus so that it cannot go stale."""

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QGridLayout, QMenu, QMenuBar

from ctxlab_widgets.kit.controls import row
from ctxlab_widgets.kit.dialog import Dialog
from ctxlab_widgets.kit.plain_text import PlainLabel

_MOUSE = (
    ("Mouse", ""),
    ("Move the playhead", "Click, or drag it"),
    ("Change a threshold", "Drag its line"),
    ("Select calls", "Drag"),
    ("Pan", "Shift+drag"),
    ("Zoom", "Wheel, or pinch"),
    ("Show everything", "Double-click"),
    ("Act on a call or block", "Right-click"),
)
_COLUMNS = 3


class ShortcutsDialog(Dialog):
    """A table of the keyboard shortcuts."""

    def __init__(self, menus: QMenuBar, has_tracks: bool = True) -> None:
        super().__init__(menus.window(), "Keyboard shortcuts")
        groups = [
            _group(menu)
            for action in menus.actions()
            if action.isVisible() and isinstance(menu := action.menu(), QMenu)
        ]
        grids = [QGridLayout() for _ in range(_COLUMNS)]
        groups += [list(_MOUSE)] if has_tracks else []
        for group in sorted((group for group in groups if len(group) > 1), key=len, reverse=True):
            grid = min(grids, key=QGridLayout.rowCount)
            for index, (what, keys) in enumerate([*group, ("", "")]):
                line = grid.rowCount()
                grid.addWidget(PlainLabel(what, bold=not index), line, 0)
                grid.addWidget(PlainLabel(keys, "muted"), line, 1)
        for grid in grids:
            grid.setVerticalSpacing(3)
            grid.setHorizontalSpacing(14)
            grid.setRowStretch(grid.rowCount(), 1)
        self.lay_out(row(*grids, spacing=30))


def _group(menu: QMenu) -> list[tuple[str, str]]:
    native = QKeySequence.SequenceFormat.NativeText
    lines = [
        (action.text().rstrip("…"), "  or  ".join(keys.toString(native) for keys in action.shortcuts()[:2]))
        for action in menu.actions()
        if action.shortcuts() and action.isEnabled()
    ]
    return [(menu.title().replace("&", ""), ""), *lines]
