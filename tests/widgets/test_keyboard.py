import string

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QSlider,
    QTabBar,
    QTableView,
)

from ctxlab_widgets.pages.page import PageId
from tests.logs import write_log
from tests.widgets.driving import PATIENCE, shows_focus
from tests.widgets.learning import arrive

CONTROLS = (QAbstractButton, QComboBox, QLineEdit, QPlainTextEdit, QSlider, QTabBar, QTableView)
FIELDS = (QLineEdit, QComboBox)  # whose own parts are no stops


def tab_stops(window):
    window.navigation.tabs.setFocus()
    stops = []
    while window.focusWidget() not in stops:
        stops.append(window.focusWidget())
        QTest.keyClick(stops[-1], Qt.Key.Key_Tab)
    return stops


@pytest.mark.parametrize("title", PageId)
def test_every_control_is_reached_named_and_keeps_what_is_typed(example, qtbot, tmp_path, title):
    page = example.navigation.go_to(title)
    if title == "Library":
        page.importer.start([write_log(tmp_path / "a.jsonl")])
        qtbot.waitUntil(lambda: bool(page.entries) and not page.importer.busy, timeout=PATIENCE)
    elif title == "Tune":
        qtbot.waitUntil(lambda: not page.runner.jobs, timeout=PATIENCE)
    elif title == "Learn":
        page.go_on()
        arrive(qtbot, page)
    qtbot.wait(50)

    stops = tab_stops(example)

    usable = [
        each for kind in CONTROLS for each in page.findChildren(kind) if each.isVisible() and each.isEnabled()
    ]
    missed = [each for each in usable if each not in stops and not isinstance(each.parent(), FIELDS)]
    assert [(type(each.parent()), each.accessibleName()) for each in missed] == []
    assert [each for each in stops if not each.accessibleName()] == []
    assert [each.accessibleName() for each in stops if not shows_focus(each)] == []
    assert example.minimumSizeHint().width() <= 1280
    for field in [each for each in stops if isinstance(each, QLineEdit)][:1]:
        field.setFocus()
        field.clear()
        QTest.keyClicks(field, typed := f"{string.ascii_lowercase} 0123[],.<>+-=?")
        assert field.text() == typed


def test_tab_visits_controls_built_later_where_they_stand(example, qtbot):
    card = example.replay.levers.cards["clear"]
    card.more.click()
    example.replay.tracks.splitter.set_open(example.replay.tracks.attention_track, True)
    qtbot.wait(50)

    stops = tab_stops(example)

    own = [index for index, each in enumerate(stops) if card.isAncestorOf(each)]
    assert own == list(range(own[0], own[-1] + 1))
    assert stops[own[-1]] is card.more
    names = [each.accessibleName() for each in stops]
    assert names[names.index("Heatmap view") + 1] == "Options"


def test_arrows_move_between_tabs_that_have_the_focus(example):
    tabs, playhead = example.replay.inspector.tabBar(), example.state.timeline.playhead
    example.replay.show_tab(example.replay.findings)
    tabs.setFocus()

    QTest.keyClick(tabs, Qt.Key.Key_Left)

    assert (tabs.currentIndex(), example.state.timeline.playhead) == (1, playhead)


def test_each_menu_has_a_letter_of_its_own(window):
    for title in PageId:
        window.navigation.go_to(title)
    titles = [action.text() for action in window.navigation.menus.actions()]

    assert len({each[each.index("&") + 1].lower() for each in titles}) == len(titles) == 9


def test_space_plays_after_a_return_from_a_control_on_another_page(example):
    example.navigation.go_to(PageId.TUNE).views.setFocus()
    example.navigation.go_to(PageId.REPLAY)

    assert example.focusWidget() is example


def test_ctrl_q_quits_a_presentation(window, qtbot):
    page = window.navigation.go_to(PageId.LEARN)
    page.present(True)
    qtbot.waitUntil(window.isActiveWindow)

    QTest.keyClick(page, Qt.Key.Key_Q, Qt.KeyboardModifier.ControlModifier)

    assert not window.isVisible()
    assert window.preferences.value("geometry") is None  # so that the next start is not full screen
