import json
from datetime import date

import pytest
from PySide6.QtCore import QDate, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QCalendarWidget

from ctxlab.overview.spend import ALL_DAYS, DateRange
from ctxlab.session.units import dollars
from ctxlab.storage.importing import import_paths
from ctxlab.storage.library.sessions import delete_sessions
from ctxlab_widgets.pages.library import exporting, overview_tab
from ctxlab_widgets.pages.library.dialogs import FindSessionsDialog
from ctxlab_widgets.pages.library.did_it_work import DidItWorkTab
from ctxlab_widgets.pages.library.table import COLUMNS
from ctxlab_widgets.pages.page import PageId
from tests.loaded_log import loaded_log
from tests.overview.test_before_after import SPLIT, fill
from tests.storage.helpers import chat
from tests.widgets.driving import LEFT, type_into
from tests.widgets.test_library_page import wait


def click(chart, value):
    pixel = next(pixel for pixel, each in chart.spots if each == value)
    QTest.mouseClick(chart.viewport(), LEFT, pos=pixel.toPoint())


def test_two_clicks_lead_from_the_example_to_the_actions(example, qtbot, private_home, tmp_path, monkeypatch):
    (logs := private_home / ".claude/projects/-shop").mkdir(parents=True)
    loaded_log(cwd="/code/shop/.claude/worktrees/113").write(logs / "a.jsonl")
    chat("Write docs", second=200_000, cwd="/code/site").write(logs / "b.jsonl")
    QTest.mouseClick(example.replay.find_sessions, LEFT)
    wait(qtbot, lambda: example.findChild(FindSessionsDialog))
    page, seen = example.navigation.go_to(PageId.LIBRARY), []
    model, overview = page.model, page.overview
    model.view_changed.connect(lambda: seen.append((model.is_importing, model.view.overview.cost)))
    example.findChild(FindSessionsDialog).accept()
    wait(qtbot, lambda: model.actions)
    assert (True, pytest.approx(model.view.overview.cost)) in seen

    card = overview.cards.cards[0]
    assert card.isVisible() and card.title.text() == "Switch off what is never used in Claude Code"
    card.copy.click()
    assert {"serverName": "zq.drive"} in json.loads(QGuiApplication.clipboard().text())["deniedMcpServers"]
    page.dead_weight.rows.line(0).chosen()
    assert '{"deniedMcpServers": [{"serverName": "zq.drive"}]}' in page.dead_weight.how.toPlainText()
    assert "/context" in page.dead_weight.unrecorded.toPlainText()

    monkeypatch.setattr(overview_tab, "choose_destination", lambda *_: tmp_path / "page.html")
    overview.save.click()
    wait(qtbot, lambda: "page.html" in example.statusBar().currentMessage())
    assert card.title.text() in (tmp_path / "page.html").read_text("utf-8")

    for chart, bar, project in ((overview.ranking, 1, "site"), (overview.timeline, 0, "shop")):
        page.show_tab(overview)
        click(chart, bar)
        assert page.sessions.isVisible()
        assert [each.project for each in page.sessions.table.entries] == [project]

    last = model.view.overview.days[1]
    type_into(page.scope_bar.since, str(last))
    wait(qtbot, lambda: model.view.overview.calls == 2)
    assert [each.project for each in page.sessions.table.entries] == ["site"]


def test_did_it_work(window, qtbot, tmp_path):
    import_paths([fill(tmp_path)])
    page = window.navigation.go_to(PageId.LIBRARY)
    page.show_tab(tab := page.did_it_work)
    wait(qtbot, lambda: tab.view and len(tab.chart.spots) == 12)
    assert tab.verdict.text().startswith("Pick the first day")
    assert tab.view.days[0] == (date(2026, 3, 1), pytest.approx((1000 + 1.5 * 4000 + 100) * 5e-6), 4)

    click(tab.chart, SPLIT)
    wait(qtbot, lambda: "advised no change" in tab.prediction.text())
    assert (tab.date.day, tab.rows.line(0).tone) == (SPLIT, "good")
    assert tab.verdict.text().startswith("The cost per call fell 64%.")

    (config := tmp_path / "settings.json").write_text("{", "utf-8")
    tab.set_config(config)
    wait(qtbot, lambda: "settings.json" in tab.prediction.text())
    config.write_text('{"autoCompactWindow": 150000}', "utf-8")
    tab.set_config(config)
    wait(qtbot, lambda: "better than predicted" in tab.prediction.text())

    type_into(page.scope_bar.until, "2026-03-12")
    wait(qtbot, lambda: "too little data" in tab.verdict.text() and "predict" in tab.prediction.text())
    assert len(tab.chart.spots) == 9
    tab.set_day(date(2026, 3, 14))
    wait(
        qtbot, lambda: len(tab.chart.spots) == 12 and tab.notes.text().startswith("The date range is ignored")
    )
    qtbot.addWidget(next_launch := DidItWorkTab(page.model, None))
    assert (next_launch.day, next_launch.config) == (date(2026, 3, 14), config)


@pytest.fixture
def page(window, qtbot, tmp_path):
    """Two projects, of which `site` is the cheaper."""
    loaded_log(cwd="/code/shop").write(tmp_path / "a.jsonl")
    chat("Write docs", second=200_000, cwd="/code/site").write(tmp_path / "b.jsonl")
    import_paths([tmp_path])
    window.show_library_if_any()
    assert window.navigation.current is PageId.LIBRARY
    made = window.navigation.go_to(PageId.LIBRARY)
    wait(qtbot, lambda: made.model.actions)
    return made


def test_a_library_from_an_earlier_launch_says_that_it_may_be_behind(page, qtbot):
    assert page.importer.isVisible() and "Refresh (F5)" in page.importer.status.text()
    page.importer.hide()
    page.entries = []
    page.reload()
    wait(qtbot, lambda: page.entries)
    assert not page.importer.isVisible()


def test_a_filter_of_the_dead_weight_shows_its_costliest_rows(page):
    page.show_tab(tab := page.dead_weight)
    tab.rows.setFixedHeight(80)
    tab.rows.scrollToBottom()
    assert tab.rows.rowAt(0) > 0
    tab.unused.setChecked(True)
    assert tab.rows.rowAt(0) == 0


def test_without_stored_sessions_a_launch_stays_on_the_replay(window, tmp_path):
    window.show_library_if_any()
    import_paths([tmp_path])
    window.show_library_if_any()
    assert window.navigation.current is PageId.REPLAY


def test_a_wrong_date_is_not_compared_and_does_not_outlast_the_focus(page):
    page.show_tab(tab := page.did_it_work)
    type_into(tab.date, "2026-02-31")
    tab.start.click()
    assert tab.day is None
    tab.date.clearFocus()
    assert (tab.date.text(), tab.date.property("invalid")) == (str(tab.date.day), False)


def test_a_date_is_typed_or_picked_and_a_wrong_one_changes_nothing(page, qtbot):
    bar = page.scope_bar
    for wrong in ("2026-02-30", "soon", "0026-01-01"):
        type_into(bar.until, wrong)
        assert (bar.until.property("invalid"), bar.until.text(), bar.days) == (True, wrong, ALL_DAYS)
    type_into(bar.until, "2025-3-1")
    assert (bar.days.until, bar.since.text(), bar.until.hasFocus()) == (date(2025, 3, 1), "2025-03-01", True)
    wait(qtbot, lambda: page.dead_weight.summary.text() == "No session has a call on these days.")

    bar.until.open_calendar()
    bar.until.findChild(QCalendarWidget).clicked.emit(QDate(2026, 3, 31))
    assert bar.days == DateRange(date(2025, 3, 1), date(2026, 3, 31))


def test_an_actions_sessions_show_what_each_saves(page):
    page.overview.cards.cards[0].sessions.click()
    table, part = page.sessions.table, len(COLUMNS)
    assert table.model().headerData(part, Qt.Orientation.Horizontal) == "Saves ↓"
    assert table.model().index(0, part).data() == dollars(page.model.actions.actions[0].saves)
    assert not table.isColumnHidden(part)
    page.sessions.drop_pick()
    assert table.isColumnHidden(part) and [each.project for each in table.entries] == ["site", "shop"]
    page.dead_weight.rows.line(0).chosen()
    assert "It is in sessions of shop." in page.dead_weight.how.toPlainText()


def test_a_filter_is_named_on_the_saved_page_and_goes_with_its_last_session(
    page, qtbot, tmp_path, monkeypatch
):
    bar, sentence = page.scope_bar, "Only sessions whose project is site."
    bar.filters["project"].setCurrentText("site")
    bar.filters["project"].activated.emit(2)
    wait(qtbot, lambda: page.model.actions and sentence in page.overview.extent.text())
    monkeypatch.setattr(overview_tab, "choose_destination", lambda *_: tmp_path / "page.html")
    page.overview.save.click()
    wait(qtbot, lambda: "page.html" in page.window().statusBar().currentMessage())
    assert sentence in (tmp_path / "page.html").read_text("utf-8")

    delete_sessions(page.model.scope.ids)
    page.reload()
    wait(qtbot, lambda: bar.reset.isHidden())


def test_the_export_dialog_grows_to_show_where_it_saved(page, qtbot, tmp_path, monkeypatch):
    monkeypatch.setattr(exporting, "choose_folder", lambda *_: tmp_path / ("a long name " * 12).strip())
    page.sessions.export_selected()
    (dialog := page.findChild(exporting.ExportDialog)).accept()
    wait(qtbot, lambda: dialog.status.text().startswith("Saved 2 files"))
    assert dialog.height() >= dialog.layout().totalHeightForWidth(dialog.width())
