import json
import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from ctxlab.analysis.pins import pin_phrase
from ctxlab.levers.policy import Policy
from ctxlab.session.assumptions import Assumptions, OpenRequest
from ctxlab.session.blocks import Layer
from ctxlab.session.errors import InputError
from ctxlab.storage.annotations import Annotations, Note
from ctxlab.storage.examples import MIGRATION
from ctxlab.storage.home import library_file
from ctxlab.storage.importing import import_paths, import_run, imported_paths
from ctxlab.storage.library.annotating import save_annotations
from ctxlab.storage.library.listing import list_sessions, totals
from ctxlab.storage.library.search import search_library, sessions_holding
from ctxlab.storage.library.sessions import delete_sessions
from ctxlab.storage.load import load_trace, open_trace, read_source
from ctxlab.storage.own_rates import save_own_rates
from tests.readers.claude_log import MODEL, Log, exchange
from tests.shared_traces import MANIFEST, TRACES, needs_shared
from tests.storage.helpers import SAMPLES, ask, chat, figures, report, share


def imported(path):
    import_paths([path])
    return list_sessions()


def all_ids():
    return [entry.id for entry in list_sessions()]


def test_a_session_is_listed_with_the_figures_of_its_report(tmp_path, ctxlab):
    path = chat("Fix the parser", "Thanks", cwd="C:\\work\\shop").write(tmp_path / "0a1b2c3d-77.jsonl")
    cost = report(open_trace(OpenRequest(path)))["recorded"]["totals"]["cost"]
    assert ctxlab("list", "--json") == (0, "[]\n", "") and not library_file().exists()
    assert ctxlab("import", path) == (0, "1 session added.\n", "")
    (listed,) = json.loads(ctxlab("list", "--json")[1])
    expected = {"title": "Fix the parser", "project": "shop", "agent": "claude-code", "model": MODEL}
    expected |= {"calls": 4, "peak": 2600, "cost": pytest.approx(cost), "date": "2026-02-02T02:40:01+00:00"}
    assert {key: listed[key] for key in expected} == expected


def test_every_sample_imports_and_opens_as_from_its_file_and_a_second_import_changes_nothing(tmp_path):
    for sample in SAMPLES.iterdir():
        (tmp_path / sample.stem).mkdir()
        shutil.copy(sample, tmp_path / sample.stem)
    first = import_paths([tmp_path])
    assert first.failures == []
    assert {entry.open_request.path.name for entry in list_sessions()} == {
        each.name for each in SAMPLES.iterdir()
    }
    for entry in list_sessions():
        stored = load_trace(OpenRequest(entry.open_request.path, entry.open_request.run))
        assert stored.is_stored and stored.trace == read_source(entry.open_request).trace
    before = library_file().read_bytes()
    assert sorted(import_paths([tmp_path]).unchanged) == sorted(first.added)
    assert library_file().read_bytes() == before


@needs_shared
def test_all_shared_traces_import_in_one_go_and_only_once():
    assert import_paths([TRACES]).failures == []
    paths = {entry.open_request.path for entry in list_sessions()}
    paths = {path.parent if path.name == "base_state.json" else path for path in paths}
    assert paths == {TRACES.resolve() / entry["path"] for entry in MANIFEST}
    before = library_file().read_bytes()
    assert import_paths([TRACES]).added == []
    assert library_file().read_bytes() == before


def test_failures_are_listed_and_the_rest_is_imported(tmp_path, ctxlab):
    chat("Good").write(tmp_path / "good.jsonl")
    (tmp_path / "bad\x9b2J.jsonl").write_text("not json")  # Windows allows no ESC in a name, but this code
    (tmp_path / "settings.json").write_text('{"theme": "dark"}')
    (idle := Log()).user("Never answered")
    idle.write(tmp_path / "idle.jsonl")
    if has_pipes := hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe.jsonl")
    status, out, errors = ctxlab("import", tmp_path, tmp_path / "absent.jsonl")
    assert (status, out) == (0, f"1 session added, {2 + has_pipes} other files skipped, 2 failed.\n")
    assert "absent.jsonl" in errors and "bad\\x9b2J.jsonl is text" in errors and "\x9b" not in errors
    assert ctxlab("import", tmp_path / "settings.json")[0] == 2


def test_more_sessions_than_a_folder_can_open_as_runs(tmp_path):
    for number in range(205):
        exchange(f"Question {number}", second=10 * number).write(tmp_path / f"{number}.jsonl")
    assert len(imported(tmp_path)) == 205


def test_a_sub_agent_comes_in_with_its_parent_and_a_change_to_it_is_noticed(tmp_path):
    main = chat("Explore").write(tmp_path / "session-1.jsonl")
    side = exchange("Look", prefix="side", second=50, isSidechain=True, agentId="a1")
    for file in ("session-1/subagents/agent-a1.jsonl", "agent-a1.jsonl"):
        side.write(tmp_path / file)
        assert [entry.calls for entry in imported(tmp_path)] == [2 + len(side.rows) // 2]
        side.user("More")
        side.reply("Done", 1200)
        side.write(tmp_path / file)
        assert len(open_trace(OpenRequest(main)).session.threads[1].calls) == len(side.rows) // 2
        (tmp_path / file).unlink()


def test_a_folder_of_one_call_files_or_of_events_is_one_session(tmp_path):
    for folder, sample, name in (
        ("calls", "api-log--chat", "{}"),
        ("events", "openhands--v1-events", "event-{}"),
    ):
        (tmp_path / folder).mkdir()
        for number, line in enumerate((SAMPLES / f"{sample}.jsonl").read_text("utf-8").splitlines()):
            (tmp_path / folder / f"{name.format(number)}.json").write_text(line, "utf-8")
    assert [entry.calls for entry in imported(tmp_path)] == [2, 2]
    assert len(import_paths([tmp_path]).unchanged) == 2


def test_a_grown_file_updates_its_session_and_a_rewritten_one_loses_nothing(tmp_path):
    log, path = chat("First"), tmp_path / "log.jsonl"
    (entry,) = imported(log.write(path))
    save_annotations(entry.id, Annotations(), noted := Annotations(notes=(Note("Mine"),)))
    ask(log, "Second").write(path)
    grown = load_trace(OpenRequest(path))
    assert (len(grown.trace.session.threads[0].calls), grown.annotations) == (4, noted)
    assert import_paths([path]).updated == [entry.id]
    chat("Another", second=500).write(path)
    assert load_trace(OpenRequest(path)).annotations == Annotations()
    new, old = imported(path)
    assert (old.id, old.calls, old.has_source, new.calls) == (entry.id, 4, False, 2)
    assert (
        load_trace(old.open_request).annotations == noted
        and "Second" in open_trace(old.open_request).text.texts
    )


def test_a_moved_file_is_the_same_session(tmp_path):
    (entry,) = imported(chat("Hello").write(tmp_path / "live" / "log.jsonl"))
    (tmp_path / "live").rename(tmp_path / "archive")
    assert [(each.id, each.has_source) for each in imported(tmp_path)] == [(entry.id, True)]
    assert imported_paths() == [tmp_path.resolve()]


def test_a_file_that_has_moved_and_changed_is_the_same_session(tmp_path):
    (entry,) = imported((log := chat("Hello")).write(first := tmp_path / "live" / "log.jsonl"))
    first.unlink()
    chat("Another", second=900).write(tmp_path / "other" / "log.jsonl")
    assert [each.has_source for each in imported(tmp_path)] == [True, False]
    ask(log, "More").write(tmp_path / "archive" / "log.jsonl")
    _, moved = imported(tmp_path)
    assert (moved.id, moved.calls, moved.has_source) == (entry.id, 4, True)


def test_a_sub_agent_without_a_parent_follows_its_file(tmp_path):
    (entry,) = imported(exchange(isSidechain=True, agentId="a1").write(tmp_path / "live" / "agent-a1.jsonl"))
    (tmp_path / "live").rename(tmp_path / "archive")
    assert [(each.id, each.has_source) for each in imported(tmp_path)] == [(entry.id, True)]


def test_a_moved_file_that_has_lost_calls_leaves_the_old_copy(tmp_path):
    imported(chat("One", "Two").write(first := tmp_path / "live" / "log.jsonl"))
    first.unlink()
    chat("One").write(tmp_path / "archive" / "log.jsonl")
    assert sorted((each.calls, each.has_source) for each in imported(tmp_path)) == [(2, True), (4, False)]


def test_calls_copied_by_a_resumed_session_count_once(tmp_path):
    log = chat("One", "Two")
    log.write(tmp_path / "b-original.jsonl")
    ask(log, "Three").write(tmp_path / "a-resumed.jsonl")
    chat("One", "Two", second=900).write(tmp_path / "c-same-words-later.jsonl")
    resumed, original, later = sorted(imported(tmp_path), key=lambda entry: entry.open_request.path)
    assert [(e.calls, e.copied_calls) for e in (original, resumed, later)] == [(4, 0), (6, 4), (4, 0)]
    whole = totals(all_ids())
    assert (whole.calls, whole.copied_calls) == (10, 4)
    assert whole.cost == pytest.approx(resumed.cost + later.cost)
    assert whole.cost == pytest.approx(original.own_cost + resumed.own_cost + later.own_cost)
    assert totals([resumed.id]).calls == 6


def test_calls_of_one_session_that_look_alike_all_count(tmp_path):
    step = {"source": "agent", "message": "Done", "timestamp": "2026-02-02T10:00:00Z", "llm_call_count": 4}
    step |= {"model_name": "claude-sonnet-4-5", "metrics": {"prompt_tokens": 400_000}}
    trajectory = {"schema_version": "ATIF-v1.7", "steps": [{"source": "user", "message": "Go"}, step]}
    for name in ("first.json", "copy.json"):
        (tmp_path / name).write_text(json.dumps(trajectory))
    import_paths([tmp_path])

    assert totals(all_ids()[:1])[:4] == (1, 4, 0, pytest.approx(1.2))
    assert totals(all_ids())[:4] == (2, 4, 4, pytest.approx(1.2))


def test_an_imported_file_reports_without_the_tokenizer_or_readers_even_when_gone(tmp_path, ctxlab):
    path = chat("One", "Two").write(tmp_path / "log.jsonl")
    expected = ctxlab("report", path, "--json")[1]
    import_paths([path])
    banned = "import sys; sys.modules.update(dict.fromkeys(['tiktoken', 'ctxlab.readers']))"
    command = [
        sys.executable,
        "-c",
        f"{banned}; from ctxlab.cli import main; main()",
        "report",
        path,
        "--json",
    ]
    assert subprocess.check_output(command, text=True) == expected
    path.unlink()
    assert subprocess.check_output(command, text=True) == expected


@pytest.mark.parametrize(
    "command", [["report"], ["report", "--json"], ["report", "--csv"], ["show", "--call", "9"]], ids=" ".join
)
def test_a_command_prints_the_same_once_its_file_is_imported(tmp_path, ctxlab, command):
    path = shutil.copy(MIGRATION, tmp_path)
    expected = ctxlab(*command, path)
    import_paths([path])

    assert load_trace(OpenRequest(Path(path))).is_stored
    assert ctxlab(*command, path) == expected and expected[0] == 0


def test_the_users_rates_apply_to_stored_sessions_and_can_be_forgotten(tmp_path):
    (entry,) = imported(chat("One").write(tmp_path / "log.jsonl"))
    save_own_rates(MODEL, {"input": 1000, "output": 0, "window": 50_000})
    trace = open_trace(entry.open_request)
    assert trace.session.models[0].window == 50_000
    costs = report(trace)["recorded"]["totals"]["cost"], list_sessions()[0].cost, totals([entry.id]).cost
    assert costs == pytest.approx((4.2, 4.2, 4.2))
    save_own_rates(MODEL, None)
    assert list_sessions() == [entry]


def test_other_assumptions_measure_the_file_again_and_can_be_kept(tmp_path):
    path = chat("One").write(tmp_path / "log.jsonl")
    (entry,) = imported(path)
    assert load_trace(
        OpenRequest(path, assumptions=Assumptions("gpt-5"))
    ).is_stored  # its calls name their model
    other = OpenRequest(path, assumptions=Assumptions(tool_layers=(("Read", Layer.DOCUMENTS),)))
    assert report(open_trace(other))["recorded"]["threads"][0]["calls"][1]["layers"]["documents"] > 0
    expected, usual = figures(open_trace(other)), figures(open_trace(OpenRequest(path)))
    assert import_run(other) == entry.id
    assert figures(open_trace(list_sessions()[0].open_request)) == expected
    assert figures(open_trace(OpenRequest(path))) == usual != expected


def test_two_windows_keep_each_others_settings_pins_and_notes(tmp_path):
    (entry,) = imported(chat("Find the parser").write(tmp_path / "log.jsonl"))
    pin, policy = pin_phrase(open_trace(entry.open_request), 0, "parser"), Policy({"clear.trigger": "9k"})
    save_annotations(entry.id, Annotations(), Annotations(policy, notes=(Note("One", 0, 0),)))
    save_annotations(entry.id, Annotations(), Annotations(pins=(pin,), shown_pin=0, notes=(Note("Two"),)))
    assert load_trace(entry.open_request).annotations == Annotations(
        policy, (pin,), 0, (Note("Two"), Note("One", 0, 0))
    )


def test_a_shared_file_brings_its_notes_into_the_library(tmp_path):
    annotations = Annotations(Policy({"cap.tokens": 200}), notes=(Note("See this", 0, 1),))
    (entry,) = imported(share(tmp_path, chat("One").open(tmp_path), annotations))
    entry.open_request.path.unlink()
    assert load_trace(entry.open_request).annotations == annotations


def test_a_hit_names_its_call_and_a_query_is_never_syntax(tmp_path):
    chat("Hello", 'Say "NEAR(a b)" OR café => 東京都に行く').write(tmp_path / "one.jsonl")
    chat("Something else", second=100).write(tmp_path / "two.jsonl")
    other, entry = imported(tmp_path)
    for query in ('"NEAR(a b)"', "near(a", "OR", "CAFE say", "caf", "=>", "京都", '"say'):
        (found,) = search_library(query, all_ids())
        assert (found.session_id, found.hit.thread, found.hit.call) == (entry.id, 0, 2)
    for query in (
        "hello OR zzz",
        "text:hello",
        "NOT",
        "'; DROP TABLE blocks; --",
        '"say café"',
        "%",
        "\0^",
        "\udc80",
    ):
        assert search_library(query, all_ids()) == []
    assert sessions_holding("handler_0_main") == {entry.id, other.id}
    assert {each.session_id for each in search_library("handler_0_main", [other.id])} == {other.id}


def test_deleting_a_session_removes_its_text_from_the_file(tmp_path, ctxlab):
    log = chat("zqsecretword " * 2000)
    import_paths([log.write(tmp_path / "zqname.jsonl"), chat("Stays", second=99).write(tmp_path / "b.jsonl")])
    (doomed,) = import_paths([ask(log, "zqlater").write(tmp_path / "zqname.jsonl")]).updated
    save_annotations(doomed, Annotations(), Annotations(notes=(Note("zqnote"),)))
    words = b"secretword", b"zqlater", b"zqnote", b"zqname"
    assert [word for word in words[:3:2] if word not in library_file().read_bytes()] == []
    with pytest.raises(InputError, match="no session 99"):
        delete_sessions([doomed, 99])
    assert ctxlab("forget", doomed)[0] == 0
    left = b"".join(file.read_bytes() for file in library_file().parent.iterdir())
    assert [word for word in words if word in left] == []
    assert len(search_library("stays", all_ids())) == 1 and (tmp_path / "zqname.jsonl").exists()


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")
def test_only_its_owner_can_read_the_library(tmp_path):
    imported(chat("One").write(tmp_path / "log.jsonl"))
    assert library_file().stat().st_mode & 0o777 == 0o600


def test_a_newer_or_damaged_library_is_refused_and_left_alone_while_files_still_open(tmp_path, ctxlab):
    path = chat("One").write(tmp_path / "log.jsonl")
    import_paths([path])
    connection = sqlite3.connect(library_file())
    connection.execute("PRAGMA user_version = 9")
    connection.close()
    newer = library_file().read_bytes()
    for content, words in (
        (newer, "version 9, and this ctxlab reads up to version 2"),
        (b"junk" * 999, "not a database"),
    ):
        library_file().write_bytes(content)
        for command in (["list"], ["import", path]):
            status, _, error = ctxlab(*command)
            assert status == 2 and words in error
        assert ctxlab("report", path)[0] == 0 and library_file().read_bytes() == content


def test_a_title_cannot_act_on_the_terminal(tmp_path, ctxlab, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    import_paths([chat("[bold]\x1b[2J\x9b").write(tmp_path / "0a1b2c3d.jsonl")])
    assert "[bold]\\x1b[2J\\x9b" in ctxlab("list")[1]
    assert ctxlab("list", "--json")[1].strip().isprintable()
    assert ctxlab("list", "--search", "absent")[1] == "No session matches.\n"
