"""The Library's last tab: the calls before a change beside those after it, and what was predicted."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QScrollArea

from ctxlab.overview.before_after import HEADINGS, Change
from ctxlab.overview.tasks import Step
from ctxlab.overview.view import ChangeView
from ctxlab.worker.deferred import overview_jobs
from ctxlab.worker.failure import Failure
from ctxlab_widgets.dialogs.choosing import choose_file
from ctxlab_widgets.kit.controls import button, column, holder, row
from ctxlab_widgets.kit.plain_text import ElidedLabel, PlainLabel, WrappedLabel
from ctxlab_widgets.kit.rows import Line, Rows
from ctxlab_widgets.kit.theme import small_font
from ctxlab_widgets.pages.library.date_field import DateField
from ctxlab_widgets.pages.library.model import OverviewModel
from ctxlab_widgets.pages.library.per_call_chart import PerCallChart
from ctxlab_widgets.state.job_runner import Job, JobRunner
from ctxlab_widgets.state.preferences import Preferences

if TYPE_CHECKING:
    from ctxlab.overview.prediction import Prediction

_SAVED_DAY, _SAVED_CONFIG = "day_of_change", "config_of_change"
_SAMPLES = ("unknown ", "unknown ", "+888.8 pt", "−888.8 pt to +888.8 pt")
_SETTINGS_FILES = "Settings (*.json *.jsonc *.toml);;All files (*)"
_NO_DAY = "Pick the first day with the new setting, or click that day in the chart."
_WAITING = "The comparison follows once the import is done."
_AFTER_ACTIONS = "The prediction follows once the overview has its actions."


class DidItWorkTab(QScrollArea):
    """It works only while it is shown. The prediction waits for the overview's actions, and reuses them."""

    def __init__(self, model: OverviewModel, runner: JobRunner) -> None:
        super().__init__()
        self._model, self._runner = model, runner
        self.day: date | None = _saved_day()
        self.config: Path | None = None  # the settings that the user changed to
        self.view: ChangeView | None = None
        self._compared: object = None  # what the figures were last asked for
        self._predicted: object = None
        self._is_stale = False
        self.date = DateField("The first day with the new setting")
        self.date.show_day(self.day or date.today())
        self.date.edited.connect(lambda: self.set_day(self.date.day))
        self.start = button("Compare", self._compare)
        self.start.setProperty("primary", True)
        self.verdict, self.notes = WrappedLabel(bold=True), WrappedLabel(tone="muted")
        self.notes.setFont(small_font(self))
        self.rows = Rows("Before and after", "Measure", dict(zip(HEADINGS, _SAMPLES, strict=True)))
        self.rows.setSizeAdjustPolicy(Rows.SizeAdjustPolicy.AdjustToContents)
        self.rows.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.prediction, self._source = WrappedLabel(), ElidedLabel(tone="muted")
        self._load = button(
            "Settings file…", self.choose_config, "Predict for the settings that you changed to"
        )
        self._unload = button("×", lambda: self.set_config(None), "Predict for ctxlab's advice", flat=True)
        self.chart = PerCallChart()
        self.chart.picked.connect(self.set_day)
        self._lay_out()
        model.view_changed.connect(self._ask)
        model.actions_changed.connect(self._predict)
        self._use_config(Path(saved) if (saved := Preferences().text(_SAVED_CONFIG)) else None)
        self._show(None)

    def set_day(self, day: date) -> None:
        """Compare the calls before this day with those from it on. The day is kept for the next launch."""
        self.day = day
        self.date.show_day(day)
        Preferences().setValue(_SAVED_DAY, day.isoformat())
        self._ask()

    def choose_config(self) -> None:
        if path := choose_file(self, "The settings that you changed to", _SETTINGS_FILES):
            self.set_config(path)

    def set_config(self, path: Path | None) -> None:
        """Predict for a settings file, or else for the advice. The choice is kept for the next launch."""
        Preferences().setValue(_SAVED_CONFIG, str(path or ""))
        self._use_config(path)

    def showEvent(self, event: QShowEvent) -> None:
        self._ask()

    def _use_config(self, path: Path | None) -> None:
        self.config, self._predicted = path, None
        self._source.setText(f"for {path}" if path else "for the advice from the days before")
        self._unload.setVisible(path is not None)
        self._predict()

    def _compare(self) -> None:
        if self.date.take_text():
            self.set_day(self.date.day)

    def _lay_out(self) -> None:
        heading = row(PlainLabel("Prediction", bold=True), (self._source, 1), self._unload, self._load)
        predicted = holder(column(heading, self.prediction, None, margin=10), "card")
        self._figures = holder(row((self.rows, 1), (predicted, 1), spacing=10))
        asking = row(PlainLabel("The first day with the new setting"), self.date, self.start, None, spacing=8)
        chart = column(self.chart.legend, (self.chart, 1), spacing=0)
        parts = asking, self.verdict, self._figures, self.notes, (chart, 1)
        self.setWidget(holder(column(*parts, spacing=8), "scrolled"))
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def _ask(self) -> None:
        model = self._model
        if model.logged:
            self._compared = None
            self._show(None)
        elif self.isVisible() and model.view and (wanted := (model.view.basis, self.day)) != self._compared:
            self._compared = wanted
            self._set_stale(True)
            self._runner.request(self._show, overview_jobs.before_after_job, model.scope, self.day)
        self._predict()

    def _show(self, view: ChangeView | None) -> None:
        self.view, is_compared = view, view is not None and view.day is not None
        self._set_stale(view is not None and view.day != self.day)
        self.start.setVisible(self.day is None)
        self._figures.setVisible(is_compared)
        self.notes.setText("\n".join(view.warnings if view else ()))
        self.notes.setVisible(bool(self.notes.text()))
        if view and view.day:
            self.verdict.setText(view.verdict)
            self.verdict.set_tone(_tone(view.changes[0]))
            tones = [*map(_tone, view.changes), *["muted"] * (len(view.rows) - len(view.changes))]
            self.rows.show_lines([Line(row, tone=tone) for row, tone in zip(view.rows, tones, strict=True)])
            self.rows.setFixedHeight(self.rows.sizeHint().height())
        else:
            self.verdict.setText(_NO_DAY if view else _WAITING if self._model.logged else "Adding up…")
            self.verdict.set_tone("")
        self.chart.show_view(view)
        self._predicted = None  # its sentence quotes these figures
        self._predict()

    def _set_stale(self, is_stale: bool) -> None:
        self._is_stale = is_stale
        self.rows.set_stale(is_stale)

    def _predict(self) -> None:
        model, view = self._model, self.view
        wanted = self._compared, self.config
        if wanted == self._predicted and not model.is_importing:
            return
        model.pool.cancel(self)
        self._predicted = None
        self.prediction.set_tone("muted")
        self.prediction.setText(_AFTER_ACTIONS if model.is_busy else "Working…")
        if self.isVisible() and view and view.day and not (model.is_busy or self._is_stale):
            self._predicted, arguments = wanted, (model.scope, view.day, self.config)
            model.pool.submit(
                Job(overview_jobs.prediction_job, arguments, self, None, self._take_prediction, self._fail)
            )

    def _take_prediction(self, found: "Step | Prediction") -> None:
        if isinstance(found, Step):
            self.prediction.setText(found.sentence)
        elif self.view:
            self.prediction.setText(found.beside(self.view.changes[0]))
            self.prediction.set_tone("")

    def _fail(self, failure: Failure) -> None:
        self.prediction.setText(failure.message)
        self.prediction.set_tone("bad")
        if not failure.is_refusal:
            self._model.pool.cancel_all()  # a pool that has lost a process takes no more work
            self._model.pool.failed.emit(failure)


def _tone(change: Change) -> str:
    return {True: "good", False: "bad", None: ""}[change.is_better]


def _saved_day() -> date | None:
    try:
        return date.fromisoformat(Preferences().text(_SAVED_DAY))
    except ValueError:
        return None
