"""An import in a process of its own, with its progress and its failures. Cancelling is a kill."""

from dataclasses import astuple
from operator import add
from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QFrame, QProgressBar

from ctxlab.analysis.ledger import Ledger
from ctxlab.storage.library.summary import ImportSummary
from ctxlab.worker.deferred import import_jobs
from ctxlab.worker.failure import Failure, FailureKind
from ctxlab_widgets.kit.controls import button, row
from ctxlab_widgets.kit.dialog import Dialog, text_box
from ctxlab_widgets.kit.plain_text import ElidedLabel
from ctxlab_widgets.state.job_runner import JobRunner

_LIST_EVERY_MS = 1500


class ImportBar(QFrame):
    """The bar that runs imports one after another, and shows how they went."""

    advanced = Signal()  # the library may hold more than is listed
    busy_changed = Signal(bool)
    usage_read = Signal(list)  # a Ledger for each session, ahead of an import into an empty library
    crashed = Signal(Failure)
    library_damaged = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self._runner = JobRunner()
        self._runner.progressed.connect(self._show_progress)
        self._runner.failed.connect(self._fail)
        self.library_is_empty = True
        self._waiting: list[list[Path] | None] = []
        self._unfinished: list[Path] = []  # of a cancelled import, which a refresh carries on
        self.summary = ImportSummary()  # of every import since the bar was last idle
        self.status = ElidedLabel()
        self.status.setContentsMargins(6, 0, 0, 0)
        self.bar = QProgressBar(textVisible=False, maximum=1000)
        self.bar.setAccessibleName("Progress of the import")
        self.bar.setFixedWidth(220)
        self._failed = button("Show failures…", self.show_failures)
        self._cancel, self._close = (
            button("Cancel", self.cancel),
            button("×", self.hide, "Dismiss", flat=True),
        )
        self.setLayout(row((self.status, 1), self.bar, self._cancel, self._failed, self._close, margin=4))
        self._pace = QTimer(self, interval=_LIST_EVERY_MS)
        self._pace.timeout.connect(self.advanced)
        self.hide()

    @property
    def busy(self) -> bool:
        return bool(self._runner.jobs)

    def start(self, paths: list[Path] | None) -> None:
        """Import after any import that is running. None carries on a cancelled one, or else refreshes."""
        if paths is None and self._unfinished and not self.busy:
            paths = self._unfinished
        self._unfinished = list(dict.fromkeys([*self._unfinished, *(paths or ())]))
        self._waiting.append(paths)
        if not self.busy:
            self.summary = ImportSummary()
            if paths and self.library_is_empty:
                self._runner.request(self._take_usage, import_jobs.usage_job, paths)
            else:
                self._import_next()
            self._pace.start()
            self._show("Looking for sessions", "")
            self.bar.setValue(0)
            self.busy_changed.emit(True)

    def remind_of_refresh(self) -> None:
        """Say that the library may be behind the logs, unless the bar has had something else to say."""
        if not self.status.text():
            self._show("This shows what you imported earlier. Refresh (F5) adds any newer sessions.", "muted")

    def cancel(self) -> None:
        if self.busy:
            self._end("Cancelled. Any sessions imported so far are kept, and Refresh carries on.", "")

    def shut_down(self) -> None:
        """End any import, and wait until its process has gone."""
        self._pace.stop()
        self._runner.stop()

    def show_failures(self) -> None:
        text = "\n\n".join(f"{path}\n{reason}" for path, reason in self.summary.failures)
        dialog = Dialog(self, "Files that could not be imported")
        dialog.lay_out((text_box("Failures", text or "Nothing failed."), 1), width=720)
        dialog.open()

    def _show_progress(self, activity: str, done: float) -> None:
        self.status.setText(activity)
        self.bar.setValue(round(1000 * done))

    def _take_usage(self, ledgers: list[Ledger]) -> None:
        self._import_next()
        self.usage_read.emit(ledgers)

    def _import_next(self) -> None:
        self._runner.request(self._finish, import_jobs.import_job, self._waiting.pop(0))

    def _finish(self, summary: ImportSummary) -> None:
        self.summary = ImportSummary(*map(add, astuple(self.summary), astuple(summary)))
        if self._waiting:
            self._import_next()
        else:
            self._unfinished = []
            self._end(self.summary.sentence, "warning" if self.summary.failures else "")

    def _fail(self, failure: Failure) -> None:
        self._end(failure.message, "bad")
        if failure.kind is FailureKind.LIBRARY_DAMAGED:
            self.library_damaged.emit()
        elif not failure.is_refusal:
            self.crashed.emit(failure)

    def _end(self, message: str, tone: str) -> None:
        self._runner.cancel_all()
        self._waiting = []
        self._pace.stop()
        self._show(message, tone)
        self.busy_changed.emit(False)
        self.advanced.emit()

    def _show(self, message: str, tone: str) -> None:
        self.status.setText(message)
        self.status.set_tone(tone)
        self.bar.setVisible(self.busy)
        self._cancel.setVisible(self.busy)
        self._close.setVisible(not self.busy)
        self._failed.setVisible(bool(self.summary.failures) and not self.busy)
        self.show()
