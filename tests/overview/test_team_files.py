"""Redacted files beside their originals, and beside a teammate's logs."""

import json

import pytest

from ctxlab.storage.importing import import_paths
from ctxlab.storage.library.database import opened
from ctxlab.storage.library.listing import list_sessions, totals
from ctxlab.storage.own_rates import save_own_rates
from tests.loaded_log import LoadedLog, loaded_log
from tests.readers.claude_log import MODEL, exchange
from tests.storage.helpers import chat, document


@pytest.fixture
def exported(ctxlab, tmp_path):
    def export(logs, flag="--redact-text"):
        assert ctxlab("export", logs, "-o", tmp_path / "team", flag).status == 0
        return tmp_path / "team"

    return export


@pytest.mark.parametrize("copies_first", [False, True])
@pytest.mark.parametrize("flag", ["--redact", "--redact-text"])
def test_ones_own_export_adds_to_no_figure(overview, exported, tmp_path, flag, copies_first):
    loaded_log().write((logs := tmp_path / "logs") / "session-1.jsonl")
    lone = exchange("Look", 700, prefix="agent", second=8, isSidechain=True, agentId="a1")
    lone.write(logs / "session-1" / "subagents" / "agent-a1.jsonl")
    alone, team = overview(logs), exported(logs, flag)
    for folder in (team, logs) if copies_first else (logs, team):
        import_paths([folder])

    assert alone["actions"] and overview() == alone == overview(team, logs)
    assert overview(team, logs, "--totals")["calls"] == alone["calls"] == 6
    entries = list_sessions()
    assert totals([each.id for each in entries])[1:4] == (6, 6, pytest.approx(alone["cost"]))
    own = {each.open_request.path.suffix: (each.copied_calls, each.own_cost) for each in entries}
    assert own == {".jsonl": (0, pytest.approx(alone["cost"])), ".ctxlab": (6, 0)}

    save_own_rates(MODEL, {"input": 1, "output": 2})  # which a shared file's prices ignore
    assert totals([each.id for each in entries]).cost == pytest.approx(overview()["cost"])
    assert overview()["cost"] < alone["cost"] / 2


def test_a_copy_that_an_earlier_release_stored_is_known_too(overview, exported, tmp_path):
    import_paths([log := chat("One").write(tmp_path / "a.jsonl"), exported(log, "--redact")])
    with opened() as db:  # as version 1 had them
        db.execute("UPDATE calls SET fingerprint = call WHERE time < 1e9")
        db.execute("DELETE FROM ledgers")
    assert totals([1, 2]).calls == overview()["calls"] == 2


def test_sessions_of_one_call_are_told_apart_by_their_times(overview, exported, tmp_path):
    for second in (0, 50):
        exchange(second=second).write(tmp_path / "logs" / f"{second}.jsonl")
    team = exported(tmp_path / "logs")
    assert overview(team)["calls"] == overview(team, tmp_path / "logs")["calls"] == 2


def test_advice_warns_of_uses_that_redaction_hides(ctxlab, exported, tmp_path):
    mine = loaded_log().write(tmp_path / "mine.jsonl")
    theirs = LoadedLog(second=900)
    theirs.use("Skill", skill="zq-deploy")
    team = exported(theirs.write(tmp_path / "theirs.jsonl"))

    def text(*paths):
        return " ".join(ctxlab("overview", *paths).out.split())

    assert "Redacted sessions used skills whose names are hidden" in text(mine, team)
    assert "Redacted" not in text(mine)
    assert "No action can name them" in text(team)


@pytest.mark.parametrize("sessions", [1, 2])
def test_a_session_opened_through_its_folder_keeps_its_project(ctxlab, tmp_path, sessions):
    for number in range(sessions):
        chat(f"Task {number}", cwd="/code/shop").write(tmp_path / "projects" / "logs" / f"{number}.jsonl")
    ctxlab("export", tmp_path / "projects" / "logs", "-o", file := tmp_path / "a.ctxlab", "--redact-text")
    assert document(file)["text"]["project"] == "shop"


def test_a_stand_in_is_not_offered_as_a_model_to_price(ctxlab, exported, tmp_path):
    log = chat("One")
    log.reply("More.", 3000, model="zq-gpt-5")
    file = log.write(tmp_path / "a.jsonl")
    assert "Give rates for zq-gpt-5 with" in ctxlab("overview", file, "--json").err
    notes = ctxlab("overview", exported(file), "--json").err
    assert "Give rates" not in notes and "redacted files" in notes


def test_files_without_dates_cannot_be_split(ctxlab, exported, tmp_path):
    team = exported(chat("One").write(tmp_path / "a.jsonl"), "--redact")
    result = ctxlab("compare", team, "--split", "2026-03-01", "--json", "--jobs", 1)
    assert "no session has timestamps" in json.loads(result.out)["explanation"]


def test_later_runs_of_a_file_without_times_count_once_beside_their_export(ctxlab, overview, tmp_path):
    run = {"messages": [{"role": "user", "content": "Go."}, {"role": "assistant", "content": "Done."}]}
    (log := tmp_path / "runs.jsonl").write_text(f"{json.dumps(run)}\n" * 3, "utf-8")
    assert ctxlab("export", log, "-o", f"{tmp_path}/team/").status == 0
    assert ctxlab("export", tmp_path / "team", "-o", f"{tmp_path}/again/").status == 0
    assert [overview(path, "--totals")["calls"] for path in (log, tmp_path / "team", tmp_path)] == [3, 3, 3]
    import_paths([tmp_path])
    assert overview()["calls"] == totals([each.id for each in list_sessions()]).calls == 3


def test_a_redacted_call_without_usage_counts_once_everywhere(overview, exported, tmp_path):
    log = chat("One", "Two")
    del log.rows[3]["message"]["usage"]
    exported(log.write(tmp_path / "logs" / "a.jsonl"))
    import_paths([tmp_path])
    assert all(each.estimated for each in list_sessions())
    assert overview()["calls"] == overview(tmp_path, "--totals")["calls"] == totals([1, 2]).calls == 4


def test_a_copy_is_not_counted_as_a_session(ctxlab, exported, tmp_path):
    exported(chat("One").write(tmp_path / "logs" / "a.jsonl"))
    assert "2 calls in 1 session," in " ".join(ctxlab("overview", tmp_path, "--totals").out.split())
