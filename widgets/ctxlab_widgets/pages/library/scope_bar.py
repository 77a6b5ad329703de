"""Choosing the days and the sessions that every tab of the Library shows."""

from collections.abc import Callable, Sequence
from datetime import date, timedelta

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from ctxlab.export.terminal import escape_controls
from ctxlab.overview.spend import ALL_DAYS, DateRange
from ctxlab.overview.view import Scope
from ctxlab.storage.library.listing import ListedSession
from ctxlab_widgets.kit.controls import Choice, button, row
from ctxlab_widgets.kit.plain_text import PlainLabel
from ctxlab_widgets.pages.library.date_field import DateField


def _last_month(today: date) -> DateRange:
    last = today.replace(day=1) - timedelta(1)
    return DateRange(last.replace(day=1), last)


_RANGES: dict[str, Callable[[date], DateRange]] = {
    "All time": lambda today: ALL_DAYS,
    "Last 7 days": lambda today: DateRange(today - timedelta(6), today),
    "Last 30 days": lambda today: DateRange(today - timedelta(29), today),
    "This month": lambda today: DateRange(today.replace(day=1), today),
    "Last month": _last_month,
}
_OWN_RANGE = "These dates"
_COLUMNS = ("project", "agent", "model")


class ScopeBar(QFrame):
    """A date range, and a filter for each of the table's project, agent and model."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.days = ALL_DAYS
        self.ranges = Choice("Date range", [*_RANGES, _OWN_RANGE])
        self.ranges.activated.connect(self._choose_range)
        self.since, self.until = DateField("First day"), DateField("Last day")
        self.since.edited.connect(lambda: self._take_dates(self.since))
        self.until.edited.connect(lambda: self._take_dates(self.until))
        self.filters = {name: Choice(f"Filter by {name}", [f"All {name}s"]) for name in _COLUMNS}
        for choice in self.filters.values():
            choice.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            choice.setMinimumContentsLength(14)
            choice.setMaxVisibleItems(20)
            choice.view().setMinimumWidth(280)
            choice.activated.connect(self._announce)
        self.reset = button("Show everything", self.clear, "Drop the dates and the filters", flat=True)
        self.reset.hide()
        dates = row(self.ranges, self.since, PlainLabel("to", "muted"), self.until)
        self.setLayout(row(dates, row(*self.filters.values()), self.reset, None, spacing=18))

    def holds(self, entry: ListedSession) -> bool:
        """Whether a session passes the filters. The dates play no part."""
        return all(
            choice.currentData() in (None, getattr(entry, name)) for name, choice in self.filters.items()
        )

    def scope(self, entries: Sequence[ListedSession]) -> Scope:
        ids = frozenset(entry.id for entry in entries if self.holds(entry)) if self._is_filtered else None
        return Scope(ids, self.days, self._filter_sentence())

    def offer(self, entries: Sequence[ListedSession]) -> None:
        """List the values that the sessions have. A filter whose value has gone is dropped."""
        for name, choice in self.filters.items():
            values = sorted(
                {getattr(entry, name) for entry in entries}, key=lambda each: (each.casefold(), each)
            )
            if values != [choice.itemData(index) for index in range(1, choice.count())]:
                chosen = choice.currentData()
                choice.model().removeRows(1, choice.count() - 1)
                for value in values:
                    choice.addItem(escape_controls(value) or "None named", value)
                choice.setCurrentIndex(values.index(chosen) + 1 if chosen in values else 0)
        self._show_reset()

    def show_extent(self, first: date, last: date) -> None:
        """The days that have calls, which the fields show while no range is chosen."""
        if self.days == ALL_DAYS:
            self._show_dates(first, last)

    def clear(self) -> None:
        for choice in (self.ranges, *self.filters.values()):
            choice.setCurrentIndex(0)
        self._choose_range()

    @property
    def _is_filtered(self) -> bool:
        return any(choice.currentIndex() for choice in self.filters.values())

    def _choose_range(self) -> None:
        if (chosen := _RANGES.get(self.ranges.currentText())) is None:
            self._take_dates(self.since)
            return
        self.days = days = chosen(date.today())
        if days.since and days.until:
            self._show_dates(days.since, days.until)
        self._announce()

    def _take_dates(self, edited: DateField) -> None:
        """The other end gives way, so that the range never ends before it starts."""
        since, until = self.since.day, self.until.day
        if since > until:
            since = until = since if edited is self.since else until
        self.days = DateRange(since, until)
        self._show_dates(since, until)
        self.ranges.setCurrentText(_OWN_RANGE)
        self._announce()

    def _show_dates(self, since: date, until: date) -> None:
        self.since.show_day(since)
        self.until.show_day(until)

    def _filter_sentence(self) -> str:
        chosen = [
            f"{'main model' if name == 'model' else name} is {choice.currentText()}"
            for name, choice in self.filters.items()
            if choice.currentIndex()
        ]
        whole = " Their calls to other models count too." * bool(self.filters["model"].currentIndex())
        return f"Only sessions whose {' and whose '.join(chosen)}.{whole}" if chosen else ""

    def _show_reset(self) -> None:
        self.reset.setVisible(self._is_filtered or self.days != ALL_DAYS)

    def _announce(self) -> None:
        self._show_reset()
        self.changed.emit()
