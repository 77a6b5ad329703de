"""A field for one day, with a calendar. A whole date cannot be typed or pasted into Qt's own."""

from datetime import date, datetime
from typing import cast

from PySide6.QtCore import QDate, Qt, Signal
from PySide6.QtGui import QFocusEvent, QIcon, QKeySequence, QTextCharFormat
from PySide6.QtWidgets import QCalendarWidget, QLineEdit, QMenu, QToolButton, QWidgetAction

from ctxlab_resources import RESOURCES
from ctxlab_widgets.kit.plain_text import set_style_flag, tooltip

_FIRST_YEAR, _LAST_YEAR = 1970, 2999
_ARROWS = {"qt_calendar_prevmonth": "←", "qt_calendar_nextmonth": "→"}


class DateField(QLineEdit):
    """A date in ISO 8601. `edited` tells only of the user's own changes."""

    edited = Signal()

    def __init__(self, name: str) -> None:
        super().__init__(str(today := date.today()))
        self.day = today
        self.setAccessibleName(name)
        self.setToolTip(tooltip(f"{name}. Type it like {today}, or press Alt+Down for a calendar."))
        self.setFixedWidth(self.fontMetrics().horizontalAdvance("8888-88-88") + 46)
        icon = QIcon(str(RESOURCES / "icons" / "chevron.svg"))
        opening = self.addAction(icon, QLineEdit.ActionPosition.TrailingPosition)
        opening.setText("Calendar")
        opening.setShortcut(QKeySequence("Alt+Down"))
        opening.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        opening.triggered.connect(self.open_calendar)
        self.editingFinished.connect(self.take_text)

    def show_day(self, day: date) -> None:
        """What is being typed stays, unless the day has changed."""
        if day != self.day or not self.hasFocus():
            self._show(day)

    def open_calendar(self) -> None:
        menu, calendar = QMenu(self), _calendar(self.day)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        (holder := QWidgetAction(menu)).setDefaultWidget(calendar)
        menu.addAction(holder)
        for chosen in (calendar.clicked, calendar.activated):
            chosen.connect(menu.close)
            chosen.connect(lambda day: self._take(cast(date, day.toPython())))
        menu.popup(self.mapToGlobal(self.rect().bottomLeft()))
        calendar.setFocus()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if self.text() != str(self.day):
            self._show(self.day)  # so that it never shows another day than the one in force

    def take_text(self) -> bool:
        """Whether it is a date. If not, it stays, marked, so that it can be corrected."""
        try:
            day = datetime.strptime(self.text().strip(), "%Y-%m-%d").date()
        except ValueError:
            day = date.min
        if is_valid := _FIRST_YEAR <= day.year <= _LAST_YEAR:
            self._take(day)
        set_style_flag(self, "invalid", not is_valid)
        return is_valid

    def _take(self, day: date) -> None:
        is_new = day != self.day
        self._show(day)
        if is_new:
            self.edited.emit()

    def _show(self, day: date) -> None:
        self.day = day
        self.setText(str(day))
        set_style_flag(self, "invalid", False)


def _calendar(day: date) -> QCalendarWidget:
    """Qt's red weekends and black arrows are unreadable on dark."""
    calendar = QCalendarWidget()
    calendar.setDateRange(QDate(_FIRST_YEAR, 1, 1), QDate(_LAST_YEAR, 12, 31))
    calendar.setSelectedDate(QDate(day.year, day.month, day.day))
    calendar.setVerticalHeaderFormat(QCalendarWidget.VerticalHeaderFormat.NoVerticalHeader)
    for weekday in (Qt.DayOfWeek.Saturday, Qt.DayOfWeek.Sunday):
        calendar.setWeekdayTextFormat(weekday, QTextCharFormat())
    for button in calendar.findChildren(QToolButton):
        if arrow := _ARROWS.get(button.objectName()):
            button.setText(arrow)
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextOnly)
    return calendar
