import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from ctxlab.storage.home import library_file
from ctxlab.storage.importing import import_paths, imported_paths
from ctxlab.storage.library.database import opened
from ctxlab.storage.library.listing import list_sessions
from ctxlab_widgets.pages.library.dialogs import DeleteDialog, FindSessionsDialog
from ctxlab_widgets.pages.page import PageId
from tests.storage.helpers import ask, chat, fill_home
from tests.widgets.driving import LEFT, PATIENCE, settle, type_into


def titles(page):
    return [entry.title for entry in page.sessions.table.entries]


def wait(qtbot, condition):
    qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE)


@pytest.fixture
def page(window, qtbot, tmp_path):
    log = chat("Fix the parser", cwd="/work/shop")
    log.write(tmp_path / "0a0a0a0a.jsonl")
    ask(log, "Now find the needle").write(tmp_path / "1b1b1b1b.jsonl")
    chat("Write <b>docs", "More", "Again", second=9000, cwd="/work/site").write(tmp_path / "2c2c2c2c.jsonl")
    import_paths([tmp_path])
    made = window.navigation.go_to(PageId.LIBRARY)
    made.show_tab(made.sessions)
    wait(qtbot, lambda: len(made.sessions.table.entries) == 3)
    return made


def test_only_ticked_agents_are_imported_and_nothing_before(window, qtbot, private_home):
    fill_home(private_home)
    (private_home / ".claude/projects/-shop/bad.jsonl").write_text("junk")
    page = window.navigation.go_to(PageId.LIBRARY)
    page.find_sessions()
    wait(qtbot, lambda: page.findChild(FindSessionsDialog))
    assert not library_file().exists()
    dialog = page.findChild(FindSessionsDialog)
    assert [tick.isChecked() for tick in dialog.ticks] == [tick.isEnabled() for tick in dialog.ticks]
    for index, tick in enumerate(dialog.ticks):
        tick.setChecked(index in (0, 2, 3))
    dialog.accept()
    wait(qtbot, lambda: not page.importer.busy and len(page.sessions.table.entries) == 3)
    assert sorted(entry.agent for entry in page.sessions.table.entries) == ["claude-code", "gemini-cli", "pi"]
    assert page.importer.status.text() == "3 sessions added, 1 failed."
    assert page.importer.summary.failures[0][0].endswith("bad.jsonl")


def test_a_cancelled_import_carries_on_later(window, qtbot, tmp_path):
    for number in range(120):
        chat(f"Question {number}", second=10 * number).write(tmp_path / f"{number}.jsonl")
    page = window.navigation.go_to(PageId.LIBRARY)
    page.importer.start([tmp_path])
    wait(qtbot, lambda: page.importer.bar.value() > 120)
    page.importer.cancel()
    assert "Cancelled" in page.importer.status.text() and list_sessions()
    assert imported_paths() == [tmp_path]  # so that it also carries on after a restart
    page.importer.start(None)
    wait(qtbot, lambda: not page.importer.busy and len(page.sessions.table.entries) == 120)


def test_a_refresh_carries_on_an_import_that_was_cancelled_at_once(window, qtbot, tmp_path):
    page = window.navigation.go_to(PageId.LIBRARY)
    page.importer.start([chat("One").write(tmp_path / "a.jsonl")])
    page.importer.cancel()
    page.importer.start(None)
    wait(qtbot, lambda: page.importer.status.text() == "1 session added.")


def test_enter_leads_from_the_filter_to_its_session(page, window, qtbot):
    type_into(page.sessions.filter, "docs")
    assert page.sessions.table.hasFocus()
    QTest.keyClick(page.sessions.table, Qt.Key.Key_Return)
    assert window.opener.last_asked.name == "2c2c2c2c.jsonl"


def test_queued_imports_are_summed_up_together(window, qtbot, tmp_path):
    page = window.navigation.go_to(PageId.LIBRARY)
    for number in range(2):
        page.importer.start([chat(f"Question {number}", second=number).write(tmp_path / f"{number}.jsonl")])
    page.importer.start([tmp_path / "gone.jsonl"])
    wait(qtbot, lambda: not page.importer.busy)
    assert page.importer.status.text() == "2 sessions added, 1 failed."


def test_sorting_filtering_and_totals(page, qtbot):
    assert titles(page)[0] == "Write <b>docs"
    assert "Write &lt;b&gt;" in page.sessions.table.model().index(0, 0).data(Qt.ItemDataRole.ToolTipRole)
    page.sessions.table.selectRow(0)
    header = page.sessions.table.horizontalHeader()
    for expected in ([6, 4, 2], [2, 4, 6]):
        QTest.mouseClick(header.viewport(), LEFT, pos=QPoint(header.sectionPosition(5) + 20, 8))
        assert [entry.calls for entry in page.sessions.table.entries] == expected
    assert [entry.calls for entry in page.sessions.table.selected()] == [6]
    QTest.keyClicks(page.sessions.filter, "SHOP opus")
    wait(qtbot, lambda: page.sessions.totals.text().startswith("2 sessions · 4 calls"))
    assert page.sessions.totals.text().endswith("2 copied calls counted once")
    QTest.keyClicks(page.sessions.filter, " absent")
    wait(qtbot, lambda: page.sessions.totals.text() == "No session matches.")


def test_a_hit_opens_at_its_call_though_the_file_is_gone(page, window, qtbot, tmp_path):
    (tmp_path / "1b1b1b1b.jsonl").unlink()
    QTest.keyClicks(page.sessions.search, "needle")
    wait(qtbot, lambda: len(page.sessions.hits) == 1 == len(page.sessions.table.entries))
    QTest.keyClick(page.sessions.search, Qt.Key.Key_Return)
    QTest.keyClick(page.sessions.matches, Qt.Key.Key_Return)
    settle(qtbot, window)
    assert (window.navigation.current, window.state.timeline.playhead) == (PageId.REPLAY, 2)
    view = window.replay.conversation.view
    assert view.current in dict(view.in_view())
    assert "needle" in view.rows[view.current].document.toPlainText()


def test_a_stale_copy_says_so_and_reading_it_again_updates_the_library(page, window, qtbot, tmp_path):
    log = chat("Write <b>docs", "More", "Again", second=9000, cwd="/work/site")
    ask(log, "Later").write(tmp_path / "2c2c2c2c.jsonl")
    page.sessions.table.selectRow(0)
    page.sessions.buttons["Open"].click()
    settle(qtbot, window)
    assert len(window.state.frame.series) == 6 and "library's copy" in window.replay.session_bar.notice.text()
    with qtbot.waitSignal(window.autosaver.stored, timeout=PATIENCE):
        window.opener.reread()
    assert len(window.state.frame.series) == list_sessions()[0].calls == 8


def test_the_selection_is_tuned_from_its_stored_copies(page, window, qtbot, tmp_path):
    for file in tmp_path.glob("*.jsonl"):
        file.unlink()
    page.sessions.table.selectAll()
    page.sessions.buttons["Tune these"].click()
    sessions = window.navigation.stack.currentWidget().tables.sessions
    wait(qtbot, lambda: sessions.model().index(0, 0).data() == "All 3 sessions")


def test_deleting_asks_first(page, qtbot):
    page.sessions.table.selectRow(0)
    page.sessions.buttons["Delete…"].click()
    assert len(list_sessions()) == 3
    page.findChild(DeleteDialog).accept()
    wait(qtbot, lambda: titles(page) == ["Fix the parser"] * 2)


def test_a_library_that_cannot_be_used_says_why(window, qtbot):
    library_file().parent.mkdir(exist_ok=True)
    library_file().write_bytes(b"junk" * 999)
    page = window.navigation.go_to(PageId.LIBRARY)
    wait(qtbot, lambda: "not a database" in page.problem.text())


def test_a_ruined_library_can_be_set_aside_and_rebuilt(page, qtbot):
    with opened() as db:
        db.execute("DROP TABLE calls")
    page.reload()
    wait(qtbot, page.rebuild.isVisible)
    assert "may be lost" in page.problem.text()
    page.rebuild.click()
    wait(
        qtbot, lambda: page.importer.summary.added and not page.importer.busy and not page.problem.isVisible()
    )
    assert len(list_sessions()) == 3 and "The old library is kept as" in page.set_aside.text()
