"""Follow docs/cut-my-bill.md."""

from datetime import date, timedelta
from pathlib import Path

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from ctxlab_widgets.pages.library.page import LibraryPage
from ctxlab_widgets.pages.library.table import COLUMNS
from ctxlab_widgets.pages.page import PageId
from ctxlab_widgets.shell.main_window import MainWindow
from pictures.driving import click, open_window, save, wait_until
from pictures.sessions import write_two_weeks

_FIRST_DAY = date(2026, 3, 2)
_DAY_OF_CHANGE = _FIRST_DAY + timedelta(weeks=2)


def make(application: QApplication) -> None:
    """Import two weeks, take the advice about unused servers, and import two weeks more."""
    logs, settings = Path("projects").resolve(), Path("settings.json")
    write_two_weeks(logs, _FIRST_DAY, with_unused_servers=True)
    with open_window(application) as window:
        library: LibraryPage = window.navigation.go_to(PageId.LIBRARY)
        _import(library, logs)
        save(window, "bill-overview")
        click(next(card for card in library.overview.cards.cards if "server" in card.how.text()).copy)
        settings.write_text(application.clipboard().text(), "utf-8")

        library.show_tab(library.dead_weight)
        wait_until(library.dead_weight.isVisible)
        QTest.mouseClick(library.dead_weight.rows.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(20, 8))
        save(window, "bill-dead-weight", height=420)

        _open_most_expensive(window, library)
        save(window, "bill-session")

        write_two_weeks(logs, _DAY_OF_CHANGE, with_unused_servers=False)
        window.navigation.go_to(PageId.LIBRARY)
        _import(library, logs)
        library.show_tab(tab := library.did_it_work)
        tab.set_config(settings)
        tab.set_day(_DAY_OF_CHANGE)
        wait_until(lambda: tab.view and tab.view.day and not library.model.pool.jobs)
        save(window, "bill-did-it-work")


def _import(library: LibraryPage, logs: Path) -> None:
    library.importer.start([logs])
    sessions = len(list(logs.iterdir()))
    wait_until(lambda: len(library.entries) == sessions and library.model.actions)


def _open_most_expensive(window: MainWindow, library: LibraryPage) -> None:
    library.show_tab(library.sessions)
    library.sessions.table.sort_by([column.title for column in COLUMNS].index("Cost"))
    library.sessions.table.selectRow(0)
    click(library.sessions.buttons["Open"])
    wait_until(lambda: window.state.is_open and window.state.caught_up)
    replay = window.replay
    replay.set_open(replay.inspector.parentWidget() or replay.inspector)
    replay.inspector.setCurrentWidget(replay.money)
    click(replay.prompt_section.dearest)
    wait_until(lambda: window.state.caught_up)
