import json
import multiprocessing
from shutil import copy

import pytest
from PySide6.QtGui import QGuiApplication, QImage

from ctxlab.levers.policy import Policy
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.units import dollars
from ctxlab.storage.examples import EXAMPLES, MIGRATION
from ctxlab.tuning.grid import value_in
from ctxlab.tuning.scores import Score
from ctxlab_widgets.pages.page import PageId
from ctxlab_widgets.pages.tune.exporting import KINDS, save_result
from tests.storage.helpers import SAMPLES
from tests.tuning.given import write_trials
from tests.widgets.driving import PATIENCE, open_and_wait, settle, type_into

RESEARCH = EXAMPLES["Research agent"]


def finish(qtbot, page):
    qtbot.waitUntil(lambda: not page.runner.jobs, timeout=PATIENCE)


def cells(rows):
    return [list(rows.line(row).cells) for row in range(len(rows))]


@pytest.fixture
def page(example, qtbot):
    """With the sweep alone, which is quicker."""
    page = example.navigation.go_to(PageId.TUNE)
    page.tuning.recommend(False)
    finish(qtbot, page)
    return page


def test_a_bad_range_says_why_and_keeps_the_chart(page):
    before = page.tuning.axes
    type_into(page.sidebar.across.low, "lots")
    assert "number of tokens" in page.sidebar.range_problem.text()
    assert page.tuning.axes == before


def test_the_page_opens_on_the_agents_own_settings(example, qtbot, tmp_path):
    page = example.navigation.go_to(PageId.TUNE)
    finish(qtbot, page)
    assert page.advice.title.text().startswith("In Claude Code, set autoCompactWindow = ")
    [[_, before, after, *_]] = cells(page.tables.sessions)
    assert f"from {before} to {after}. One session is too few" in page.advice.explanation.text()
    for suffix in KINDS:
        save_result(page.tuning, page.sweep.figure, tmp_path / f"advice{suffix}")
    assert QImage(tmp_path / "advice.png").width() == 2400
    assert all(
        "autoCompactWindow" in (tmp_path / f"advice.{kind}").read_text("utf-8") for kind in ("svg", "html")
    )
    page.sidebar.preference.setCurrentText("Cheapest")
    finish(qtbot, page)
    assert "this is the cheapest" in page.advice.basis.text()
    page.advice.apply.click()
    dialog = page.copy_as_config()
    assert dialog.gaps.text() == ""
    dialog.accept()
    window = json.loads(QGuiApplication.clipboard().text())["autoCompactWindow"]
    assert window == value_in(page.tuning.policy, "compact.trigger") + 33_000
    type_into(page.sidebar.peak, "1k")
    finish(qtbot, page)
    assert page.advice.title.text() == "No recommendation."
    assert not page.advice.apply.isEnabled()


def test_many_sessions_with_one_that_is_unreadable(window, qtbot, tmp_path):
    paths = [copy(MIGRATION, tmp_path / "a.gz"), copy(RESEARCH, tmp_path / "b.gz"), tmp_path / "<b>gone"]
    page = window.navigation.go_to(PageId.TUNE)
    assert "Open a trace" in page.advice.explanation.text()
    page.tuning.recommend(False)
    page.use_sessions([OpenRequest(path) for path in paths])
    finish(qtbot, page)
    names = [row[0] for row in cells(page.tables.sessions)]
    assert [name.rpartition(" · ")[2] for name in names[:3]] == ["All 2 sessions", "a.gz", "b.gz"]
    assert names[3].startswith("Skipped <b>gone: Cannot read")
    assert "2 sessions are too few" in page.advice.explanation.text()
    assert not page.resume.isVisible()
    page.tables.sessions.activated.emit(page.tables.sessions.model().index(2, 0))
    settle(qtbot, window)
    assert window.state.opened.open_request.path == paths[1]


def test_the_page_follows_the_open_session_only_while_shown(page, example, qtbot):
    open_and_wait(qtbot, example, RESEARCH)
    assert not page.isVisible() and not page.runner.jobs
    example.navigation.go_to(PageId.TUNE)
    finish(qtbot, page)
    assert page.tuning.landscape.record.totals[Score.COST] == example.state.opened.recorded.cost


def test_cancel_and_quit_leave_no_process(example, qtbot):
    others = set(multiprocessing.active_children())
    page = example.navigation.go_to(PageId.TUNE)
    qtbot.waitUntil(lambda: set(multiprocessing.active_children()) > others, timeout=PATIENCE)
    page.cancel.click()
    qtbot.waitUntil(lambda: set(multiprocessing.active_children()) <= others, timeout=PATIENCE)
    assert page.status.text() == "Stopped"
    page.resume.click()
    finish(qtbot, page)
    assert page.tuning.advice is not None
    page.sidebar.recommend.click()
    example.close()
    assert not multiprocessing.active_children()


def test_a_config_is_refused_or_matched_without_showing_the_page(page, example):
    example.navigation.go_to(PageId.REPLAY)
    example.state.history.change({"compact.trigger": "60k"})
    QGuiApplication.clipboard().setText("mine")
    dialog = page.copy_as_config()
    dialog.accept()
    assert "allows is 67,000" in dialog.problem.text()
    assert QGuiApplication.clipboard().text() == "mine"
    dialog.target.setCurrentText("Codex CLI")
    dialog.simulate.click()
    assert value_in(example.state.history.policy, "compact.keep_prompts") == 20_000
    assert not page.runner.jobs


def test_a_pasted_config_becomes_the_policy(window):
    dialog = window.navigation.go_to(PageId.TUNE).import_config()
    dialog.text.setPlainText("{oops")
    dialog.accept()
    assert dialog.problem.isVisible()
    dialog.text.setPlainText('{"edits": [{"type": "compact_20260112"}]}')
    dialog.accept()
    assert window.state.history.policy == Policy({"compact.trigger": 150_000})


def test_comparing_groups_and_marking_an_outcome(page, qtbot, tmp_path):
    def figures():
        return {row[0]: row[1:3] for row in cells(page.compare.rows)}

    page.tuning.history.change({"compact.trigger": "30k"})
    first, second = page.compare.groups
    first.sessions.add([write_trials(tmp_path / "trials.json", [[1, 0], [1, 1]])])
    second.add_open_session()
    finish(qtbot, page)
    assert figures()["pass^2"] == ["50.0%", ""]
    assert figures()["Cost"] == ["", dollars(page.shell.state.opened.recorded.cost)]
    second.marking.actions()[1].trigger()
    assert figures()["Success rate"] == ["75.0%", "0.0%"]


def test_sessions_of_several_agents_get_advice_for_one(window, qtbot):
    others = (SAMPLES / name for name in ("codex--rollout.jsonl", "gemini-cli--document.json"))
    page = window.navigation.go_to(PageId.TUNE)
    page.use_sessions([OpenRequest(path) for path in (MIGRATION, *others)])
    qtbot.waitUntil(lambda: page.tuning.result is not None, timeout=PATIENCE)
    assert page.tuning.advice.title.startswith("In Claude Code, set")
    assert (page.tuning.result.view.sessions, len(page.tuning.result.view.skipped)) == ([0], 2)
    assert page.tuning.doubts[0].startswith("The advice leaves out 2 sessions of other agents")
