"""The Library's first tab: the total, the actions that would save most, and where the money went."""

from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QMainWindow, QScrollArea

from ctxlab.analysis.headline import LIST_PRICES, SAME_ACTIONS
from ctxlab.analysis.realistic import REALISTIC_COST
from ctxlab.overview.spend import By
from ctxlab.session.errors import InputError
from ctxlab.session.units import counted
from ctxlab.worker.deferred import overview_jobs
from ctxlab_widgets.dialogs.choosing import choose_destination
from ctxlab_widgets.kit.controls import Choice, button, column, holder, row
from ctxlab_widgets.kit.dialog import Dialog, text_box
from ctxlab_widgets.kit.plain_text import ElidedLabel, PlainLabel, show_message, tooltip
from ctxlab_widgets.pages.library.action_cards import ActionCards, large_label
from ctxlab_widgets.pages.library.model import OverviewModel
from ctxlab_widgets.pages.library.picked import Picked
from ctxlab_widgets.pages.library.spend_charts import RankingChart, TimeChart
from ctxlab_widgets.state.job_runner import JobRunner

_PERIODS = [by for by in By if by.is_time]
_DIVISIONS = [by for by in By if not by.is_time]
_TOLD_MS = 6000
_FROM_LOGS = "These figures come from the logs' usage alone, until the import is done."


class OverviewTab(QScrollArea):
    """The overview. It scrolls only in a window that is too low for it."""

    sessions_picked = Signal(Picked)

    def __init__(self, model: OverviewModel, runner: JobRunner) -> None:
        super().__init__()
        self._model, self._runner = model, runner
        self.save = button("Save as HTML…", self.save_page, "One HTML file, to send on", flat=True)
        self.amount, self.extent = large_label(1.6), ElidedLabel(tone="muted")
        self.notes = button("Notes…", self.show_notes, flat=True)
        self.cards = ActionCards(model)
        self.by = Choice("Divide the spend by", _DIVISIONS)
        self.period = Choice("Period of a bar", _PERIODS)
        self.by.activated.connect(lambda index: model.set_chart(model.period, _DIVISIONS[index]))
        self.period.activated.connect(lambda index: model.set_chart(_PERIODS[index], model.by))
        self._caption = ElidedLabel(tone="muted")
        self.timeline, self.ranking = TimeChart(model), RankingChart(model)
        for chart in (self.timeline, self.ranking):
            chart.sessions_picked.connect(self.sessions_picked)
        for card in self.cards.cards:
            card.sessions_picked.connect(self.sessions_picked)
        grouping = row(
            PlainLabel("Spend by", bold=True),
            self.by,
            PlainLabel("and", bold=True),
            self.period,
            row((self._caption, 1), margin=4),
        )
        grouping.setStretch(4, 1)
        charts = row((column(self.timeline.legend, (self.timeline, 1), spacing=0), 2), (self.ranking, 1))
        headline = row(self.amount, (self.extent, 1), self.notes, self.save, spacing=10)
        self.setWidget(
            holder(column(headline, self.cards, (column(grouping, (charts, 1)), 1), spacing=10), "scrolled")
        )
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        model.view_changed.connect(self._refresh)
        model.actions_changed.connect(self._count_notes)

    def show_notes(self) -> None:
        dialog = Dialog(self, "Assumptions and limits")
        lines = [*self._notes(), LIST_PRICES, REALISTIC_COST, SAME_ACTIONS]
        dialog.lay_out((text_box("Notes", "\n\n".join(lines)), 1), width=680)
        dialog.resize(680, 460)
        dialog.open()

    def save_page(self) -> None:
        """Save what `ctxlab overview -o` would, for the sessions and days on screen."""
        model = self._model
        try:
            if model.actions is None:
                raise InputError("The page needs the overview's actions, which are not there yet.")
            arguments = model.scope, model.period, model.by, model.actions
            path = choose_destination(self, "Save the overview", "overview", {".html": "Web page"})
        except InputError as error:
            show_message(self, "ctxlab", str(error))
        else:
            if path:
                self._runner.request(self._tell_saved, overview_jobs.page_job, path, *arguments)

    def _tell_saved(self, path: Path) -> None:
        if isinstance(window := self.window(), QMainWindow):
            window.statusBar().showMessage(f"Saved {path}.", _TOLD_MS)

    def _notes(self) -> list[str]:
        model = self._model
        return [
            *([_FROM_LOGS] if model.logged else []),
            *(model.view.overview.notes if model.view else ()),
            *(model.actions.caveats if model.actions else ()),
            *(f"Not counted: {line}" for line in model.unread),
        ]

    def _refresh(self) -> None:
        if (view := self._model.view) is None:
            return
        overview = view.overview
        self.amount.setText(overview.amount if overview.days else "")
        parts = [f"at API list prices, for {overview.extent}." if overview.days else overview.extent]
        if overview.unpriced_calls:
            parts.append(f"That leaves out {counted(overview.unpriced_calls, 'call')} without a price.")
        if view.missing:
            parts = [
                *(parts if overview.days else ()),
                f"Not yet counted: {counted(view.missing, 'session')}.",
            ]
        self.extent.setText(" ".join([*parts, self._model.scope.filter]).strip())
        self.period.setCurrentText(view.timeline.period)
        self._caption.setText(
            "What misses cost beyond reading the same tokens from the cache."
            if view.by is By.MISS
            else "Layers are estimates."
            if view.by is By.LAYER
            else "Click a bar to list its sessions."
        )
        self._count_notes()

    def _count_notes(self) -> None:
        notes = self._notes()
        self.save.setEnabled(self._model.actions is not None)
        self.notes.setText(f"{counted(len(notes), 'note')}…" if notes else "Notes…")
        self.notes.setToolTip(tooltip("\n".join(notes) or "Assumptions and limits"))
