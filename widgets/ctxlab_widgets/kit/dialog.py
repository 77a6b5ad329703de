"""What dialogs share."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase, QKeyEvent
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QPlainTextEdit, QToolButton, QWidget

from ctxlab.session.errors import InputError
from ctxlab_widgets.kit.controls import Part, column
from ctxlab_widgets.kit.plain_text import WrappedLabel
from ctxlab_widgets.kit.tab_order import order_tab_stops
from ctxlab_widgets.kit.theme import scaled


class Dialog(QDialog):
    """A dialog that is deleted when closed. It stays open for as long as `confirm` refuses."""

    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.problem = WrappedLabel(tone="bad")

    def lay_out(self, *parts: Part, confirm: str = "", width: int = 460, final: bool = False) -> None:
        """`final` is for an act that cannot be undone, which a bare Enter must not start."""
        buttons, role = QDialogButtonBox(), QDialogButtonBox.ButtonRole
        leave = buttons.addButton("Cancel" if confirm else "Close", role.RejectRole)
        act = buttons.addButton(confirm, role.AcceptRole) if confirm else leave
        self.act_button, self.leave_button = act, leave
        (leave if final else act).setDefault(True)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.setLayout(column(*parts, self.problem, buttons, spacing=10, margin=16))
        self.problem.hide()
        self.setMinimumWidth(min(scaled(width), max(width, self.screen().size().width() - 40)))
        if final:
            leave.setFocus()

    def confirm(self) -> None:
        """Act on what was entered, or raise InputError."""

    def show_problem(self, text: str) -> None:
        self.problem.setText(text)
        self.problem.setVisible(bool(text))
        self.grow_to_fit()

    def grow_to_fit(self) -> None:
        """Qt does not make a window taller for a wrapped label that has grown."""
        if self.isVisible() and (layout := self.layout()):
            self.resize(self.width(), max(self.height(), layout.totalHeightForWidth(self.width())))

    def accept(self) -> None:
        try:
            self.confirm()
        except InputError as error:
            self.show_problem(str(error))
        else:
            super().accept()

    def focusNextPrevChild(self, forward: bool) -> bool:
        order_tab_stops(self)
        return super().focusNextPrevChild(forward)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter presses the button that has the focus. Qt would pass over a tool button to the default."""
        focused = self.focusWidget()
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and isinstance(focused, QToolButton):
            focused.click()
        else:
            super().keyPressEvent(event)


def text_box(name: str, text: str = "", editable: bool = False, fixed_width: bool = False) -> QPlainTextEdit:
    """Named for screen readers, and left by Tab."""
    box = QPlainTextEdit(text, readOnly=not editable, tabChangesFocus=True)
    box.setAccessibleName(name)
    if fixed_width:
        box.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    return box
