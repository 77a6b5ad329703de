"""Choosing the servers and skills that a what-if leaves out."""

import json

import pytest

from ctxlab.levers.policy import Policy
from ctxlab.storage.annotations import Annotations
from ctxlab.storage.shared_file import shared_bytes
from ctxlab_widgets.dialogs.switch_off import SwitchOffDialog
from ctxlab_widgets.tracks.thresholds import thresholds
from tests.loaded_log import loaded_log
from tests.storage.helpers import chat
from tests.widgets.driving import open_and_wait, settle
from tests.widgets.test_agent_settings import copied
from tests.widgets.test_library_page import wait


@pytest.fixture
def levers(window, qtbot, tmp_path):
    open_and_wait(qtbot, window, loaded_log().write(tmp_path / "a.jsonl"))
    return window.replay.levers


def choose(qtbot, levers, press):
    assert levers.switch_off.choose.isVisible()
    levers.switch_off.choose.click()
    wait(qtbot, lambda: any(each.isVisible() for each in levers.findChildren(SwitchOffDialog)))
    [dialog] = (each for each in levers.findChildren(SwitchOffDialog) if each.isVisible())
    getattr(dialog, press).click()
    dialog.accept()
    settle(qtbot, levers.window())


@pytest.mark.parametrize("view", [0, 1], ids=["the agent's settings", "all levers"])
def test_what_is_ticked_leaves_the_what_if_and_comes_back(window, qtbot, levers, view):
    levers.views.setCurrentIndex(view)
    choose(qtbot, levers, "tick_unused")
    assert levers.switch_off.chosen.text() == "Off: 2 MCP servers and 4 skills."
    assert window.state.figures[0].better

    choose(qtbot, levers, "untick")
    assert window.state.history.policy == Policy() and not levers.switch_off.chosen.isVisible()


def test_the_agents_file_holds_what_it_can_switch_off_and_names_the_rest(qtbot, levers):
    choose(qtbot, levers, "tick_unused")
    assert json.loads(copied(levers.agent_panel))["deniedMcpServers"] == [{"serverName": "zq.drive"}]
    warning = levers.agent_panel.others.text()
    assert warning.startswith("The config cannot switch off") and "zqkit:forms" in warning


def test_a_log_without_their_text_says_so(window, qtbot, tmp_path):
    open_and_wait(qtbot, window, chat("One").write(tmp_path / "a.jsonl"))
    picker = window.replay.levers.switch_off
    picker.choose.click()
    wait(qtbot, lambda: picker.chosen.text().startswith("This log lacks the text"))


def test_names_that_this_session_lacks_stay(window, qtbot, levers):
    window.state.history.change({"switch_off.servers": ["github", "zq.drive"]})
    choose(qtbot, levers, "untick")
    assert window.state.history.lever("switch_off").servers == ("github",)


def test_stand_ins_for_redacted_names_go_into_no_file(window, qtbot, levers, tmp_path):
    (file := tmp_path / "a.ctxlab").write_bytes(shared_bytes(window.state.opened.trace, Annotations(), True))
    open_and_wait(qtbot, window, file)
    choose(qtbot, levers, "tick_unused")
    assert window.state.figures[0].better and "names were redacted" in levers.agent_panel.others.text()
    assert "mcp-server" not in copied(levers.agent_panel) and "skill-" not in copied(levers.agent_panel)


@pytest.mark.parametrize("trigger", [None, 120_000])
def test_the_agents_settings_stay_its_own_with_a_switch_off_and_when_they_are_saved(
    window, qtbot, levers, trigger
):
    history = window.state.history
    window.state.agent_settings.change({"autoCompactWindow": trigger})
    choose(qtbot, levers, "tick_unused")
    text = copied(levers.agent_panel)
    for policy in (history.policy, Policy(history.policy.to_dict())):  # as the library gives it back
        history.replace(policy)
        [line] = thresholds(history, 200_000, True)
        assert line.moved_to(100_000)["autoCompactWindow"] == 133_000
        assert levers.agent_panel.isVisible() and copied(levers.agent_panel) == text
