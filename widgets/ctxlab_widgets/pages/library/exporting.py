"""Exporting several sessions at once."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QCheckBox, QDialogButtonBox, QWidget

from ctxlab.overview.sharing import Exported, Redaction
from ctxlab.session.units import counted
from ctxlab.storage.library.listing import ListedSession
from ctxlab.worker.deferred import overview_jobs
from ctxlab.worker.failure import Failure
from ctxlab_widgets.dialogs.choosing import choose_folder
from ctxlab_widgets.kit.dialog import Dialog
from ctxlab_widgets.kit.plain_text import WrappedLabel
from ctxlab_widgets.state.job_runner import Job, JobRunner

if TYPE_CHECKING:
    from ctxlab.overview.tasks import Step

_MOST_FAILURES_TOLD = 5


class ExportDialog(Dialog):
    """A dialog that saves a `.ctxlab` file of each session in a folder. Closing it stops the export."""

    def __init__(
        self,
        parent: QWidget,
        pool: JobRunner,
        entries: list[ListedSession],
        report: Callable[[Failure], None],
    ) -> None:
        super().__init__(parent, "Export sessions")
        self._pool, self._entries, self._report = pool, entries, report
        self.redact = QCheckBox("Redact: no text, path, title, id or note")
        self.dated = QCheckBox("Keep dates and projects' names, so that they add up by day and project")
        self._holds, self.status = WrappedLabel(tone="muted"), WrappedLabel()
        for tick in (self.redact, self.dated):
            tick.setChecked(True)
            tick.toggled.connect(self._explain)
        about = f"Save {counted(len(entries), 'session')} as .ctxlab files, which import like any log."
        parts = WrappedLabel(about, bold=True), self.redact, self.dated, self._holds, self.status
        self.lay_out(*parts, confirm="Choose a folder…", width=560)
        [self._buttons] = self.findChildren(QDialogButtonBox)
        self.finished.connect(lambda: pool.cancel(ExportDialog))
        self.status.hide()
        self._explain()

    @property
    def redaction(self) -> Redaction:
        if not self.redact.isChecked():
            return Redaction.NONE
        return Redaction.TEXT if self.dated.isChecked() else Redaction.ALL

    def accept(self) -> None:
        """It stays open to show how the export goes."""
        if folder := choose_folder(self, "Save the sessions in"):
            projects = {entry.open_request: entry.project for entry in self._entries}
            arguments = projects, folder, self.redaction
            self._set_busy(True)
            self._say("Saving sessions…")
            self._pool.submit(
                Job(overview_jobs.export_job, arguments, ExportDialog, None, self._advance, self._fail)
            )

    def _explain(self) -> None:
        self.dated.setEnabled(self.redact.isChecked())
        self._holds.setText(self.redaction.sentence)
        self._holds.set_tone("muted" if self.redact.isChecked() else "warning")

    def _advance(self, found: "Step | Exported") -> None:
        self._say(found.sentence)
        if isinstance(found, Exported):
            self.show_problem("\n".join(found.failures[:_MOST_FAILURES_TOLD]))
            self._buttons.clear()
            self._buttons.addButton("Close", QDialogButtonBox.ButtonRole.RejectRole).setFocus()

    def _fail(self, failure: Failure) -> None:
        self._set_busy(False)
        self.status.hide()
        self.show_problem(failure.message)
        if not failure.is_refusal:
            self._report(failure)

    def _say(self, text: str) -> None:
        self.status.setText(text)
        self.status.show()
        self.grow_to_fit()

    def _set_busy(self, busy: bool) -> None:
        self.show_problem("")
        role = QDialogButtonBox.ButtonRole.AcceptRole
        confirming = [each for each in self._buttons.buttons() if self._buttons.buttonRole(each) is role]
        for control in (self.redact, self.dated, *confirming):
            control.setEnabled(not busy)
