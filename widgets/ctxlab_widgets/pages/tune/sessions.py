"""Some sessions and their scores, which fill in while the window stays alive."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from ctxlab.analysis.attention.recall import RecallOptions
from ctxlab.levers.policy import Policy
from ctxlab.session.assumptions import Assumptions, OpenRequest
from ctxlab.tuning.inputs import SweepInput, named
from ctxlab.tuning.scheduler import Batch
from ctxlab.tuning.table import ScoreTable
from ctxlab.worker.tuning_jobs import find_traces_job, sweep_job
from ctxlab_widgets.dialogs.choosing import choose_files, choose_folder
from ctxlab_widgets.pages.page import Shell
from ctxlab_widgets.state.job_runner import Job, JobRunner

_REDRAW_MS = 150


class Sessions(QObject):
    """A set of sessions with its score table, and the jobs that fill the table."""

    replaced = Signal()  # there is a new, empty table
    filled = Signal()
    finished = Signal()  # every score that was asked for is there

    def __init__(self, shell: Shell, runner: JobRunner) -> None:
        super().__init__(runner)
        self._shell, self._runner = shell, runner
        self.table = ScoreTable([])
        self.open_requests: list[OpenRequest] = []  # empty while the table is for the open session
        self.notes: list[str] = []
        self._finding: Job | None = None
        self._sought: list[OpenRequest] = []
        self._throttle = QTimer(self, singleShot=True, interval=_REDRAW_MS)
        self._throttle.timeout.connect(self.filled)

    @property
    def _is_finding(self) -> bool:
        return self._finding in self._runner.jobs

    def use(self, open_requests: Iterable[OpenRequest], notes: Sequence[str] = ()) -> None:
        self.open_requests, self.notes = list(open_requests), list(notes)
        self._replace(named(self.open_requests))

    def use_loaded(self, inputs: list[SweepInput]) -> None:
        self.open_requests, self.notes = [], []
        self._replace(inputs)

    def set_recall(self, options: RecallOptions) -> None:
        if options != self.table.recall:
            self._replace(self.table.inputs)

    def choose_files(self) -> None:
        self.add(choose_files(self._shell.window, "Add traces"))

    def choose_folder(self) -> None:
        if folder := choose_folder(self._shell.window, "Add a folder of traces"):
            self.add([folder])

    def add(self, paths: Iterable[Path]) -> None:
        """Add every trace of a folder, and every run of a file."""
        assumed = Assumptions(self._shell.preferences.text("model"))
        if not (given := [OpenRequest(path, 1, assumed) for path in paths]):
            return
        self._sought = given = [*self._sought, *given] if self._is_finding else given

        def take(found: tuple[list[OpenRequest], list[str]]) -> None:
            self.use([*self.open_requests, *found[0]], [*self.notes, *found[1]])
            self.filled.emit()

        self._finding = self._runner.submit(Job(find_traces_job, (given,), kind=self, on_result=take))

    def need(self, policies: Iterable[Policy]) -> None:
        """Replay whichever of these the table lacks, and stop work on any others."""
        if self._is_finding:
            return
        if not (work := self.table.missing(policies)):
            self._runner.cancel(self)
            return

        def take(batch: Batch) -> None:
            self.table.take(batch)
            job.done += len(batch.policies)
            if not self._throttle.isActive():
                self._throttle.start()

        def finish(_: None) -> None:
            self._throttle.stop()
            self.finished.emit()
            self.filled.emit()

        steps = sum(map(len, work.values()))
        job = Job(sweep_job, (self.table, work), kind=self, on_partial=take, on_result=finish, steps=steps)
        self._runner.submit(job)

    def _replace(self, inputs: Sequence[SweepInput]) -> None:
        self._runner.cancel(self)
        inputs = [replace(each, leave_out_unpriced=True) for each in inputs]
        self.table = ScoreTable(inputs, self._shell.state.recall)
        self.replaced.emit()
