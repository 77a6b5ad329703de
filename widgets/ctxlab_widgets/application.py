"""Starting and ending the window's process."""

import signal
import sys
from pathlib import Path

from PySide6.QtCore import QEvent, Signal
from PySide6.QtGui import QFileOpenEvent, QIcon
from PySide6.QtWidgets import QApplication
from shiboken6 import delete

from ctxlab.levers.policy import Policy
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.collector import end_launch
from ctxlab.worker.process import WorkerProcess
from ctxlab_resources import RESOURCES
from ctxlab_widgets.kit import theme
from ctxlab_widgets.shell.main_window import MainWindow
from ctxlab_widgets.state.preferences import Preferences


class Application(QApplication):
    """The application. macOS tells it of a file that is double-clicked, or dropped on its icon."""

    file_opened = Signal(Path)

    def event(self, event: QEvent) -> bool:
        # macOS also announces each argument of the command line, which is being dealt with already.
        if isinstance(event, QFileOpenEvent) and event.file():
            if Path(event.file()) not in (Path(argument).absolute() for argument in sys.argv):
                self.file_opened.emit(Path(event.file()))
            return True
        return super().event(event)


def run_window(
    open_request: OpenRequest,
    policy: Policy,
    worker: WorkerProcess,
    lesson: Path | None = None,
    is_bare: bool = False,
) -> int:
    """Show the window until it is closed, and return the exit status. A bare launch names no file."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would otherwise swallow Ctrl+C
    application = Application(["ctxlab"])
    window = build_window(application, policy, worker, open_request)
    application.file_opened.connect(window.open_any)
    sys.excepthook = lambda _, error, __: window.errors.report_exception(error)
    if lesson:
        window.open_any(lesson)
    elif is_bare:
        window.show_library_if_any()
    window.show()
    status = application.exec()
    sys.excepthook = sys.__excepthook__
    delete(window)  # a pyqtgraph scene that is still alive at exit can crash the interpreter
    return status


def build_window(
    application: QApplication,
    policy: Policy,
    worker: WorkerProcess | None = None,
    open_request: OpenRequest | None = None,
) -> MainWindow:
    """The themed main window, not yet shown, which has begun to open `open_request`."""

    def follow_theme() -> None:
        theme.apply_theme(application, Preferences().text("theme", theme.MODES[0]))

    window = MainWindow(policy, worker)
    if open_request:
        window.opener.open(open_request)  # so that the worker's answer is there by the first paint
    follow_theme()  # afterwards, since Qt styles a whole panel again each time that it gets a parent
    application.styleHints().colorSchemeChanged.connect(follow_theme)
    application.setWindowIcon(QIcon(str(RESOURCES / "icons" / "ctxlab.svg")))
    end_launch()
    return window
