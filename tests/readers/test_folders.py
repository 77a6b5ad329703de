import json
import os
from dataclasses import replace
from pathlib import Path

import pytest

from ctxlab.readers import folders
from ctxlab.readers.every_reader import READERS
from ctxlab.readers.notices import NoticeCollector
from ctxlab.readers.reader import Runs
from ctxlab.readers.registry import reader_for
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.errors import InputError
from ctxlab.session.transcript import Transcript
from ctxlab.storage.load import open_trace
from tests.readers.agent_logs import write
from tests.readers.claude_log import Log, exchange
from tests.readers.wire import ANTHROPIC
from tests.shared_traces import MANIFEST, TRACES, needs_shared

CHAT = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi."}]


def saved(log, path, modified):
    os.utime(log.write(path), (modified, modified))


def first_prompt(trace):
    return trace.session.threads[0].calls[0].usage.prompt


def test_a_folder_with_one_trace_is_that_trace(tmp_path):
    path = exchange().write(tmp_path / "deep" / "down" / "log")
    (tmp_path / "package.json").write_text('{"name": "shop"}')
    (tmp_path / "broken.json").write_text('{\n  "name": ')
    (tmp_path / "logo.png").write_bytes(b"\x89PNG\0\0\0\xff")

    assert open_trace(OpenRequest(tmp_path)) == open_trace(OpenRequest(path))


def test_independent_traces_are_runs_shallowest_then_newest_first(tmp_path):
    saved(exchange(prompt=1000), tmp_path / "a.jsonl", modified=10)
    saved(exchange(prompt=2000), tmp_path / "b.jsonl", modified=20)
    saved(exchange(prompt=3000), tmp_path / "more" / "c.jsonl", modified=30)

    traces = [open_trace(OpenRequest(tmp_path, run)) for run in (1, 2, 3)]

    assert traces[0].text.run_names == ("b.jsonl", "a.jsonl", "more/c.jsonl")
    assert [first_prompt(trace) for trace in traces] == [2000, 1000, 3000]
    with pytest.raises(InputError, match="no run 4: the trace holds 3 runs"):
        open_trace(OpenRequest(tmp_path, 4))


def test_sub_agents_and_sessions_without_a_call_are_no_runs(tmp_path):
    idle = Log(sessionId="other")
    idle.user("/exit")
    saved(exchange(prompt=1000), tmp_path / "session-1.jsonl", modified=10)
    saved(exchange(prompt=2000, prefix="a", isSidechain=True), tmp_path / "agent-a.jsonl", modified=20)
    saved(idle, tmp_path / "other.jsonl", modified=30)

    trace = open_trace(OpenRequest(tmp_path))

    assert (trace.session.runs, len(trace.session.threads), first_prompt(trace)) == (1, 2, 1000)


def test_a_folder_of_sub_agents_alone_offers_them(tmp_path):
    for name in "ab":
        exchange(prefix=name, isSidechain=True).write(tmp_path / f"agent-{name}.jsonl")

    assert open_trace(OpenRequest(tmp_path)).session.runs == 2


def test_the_runs_of_a_folders_only_file_can_be_chosen(tmp_path):
    (tmp_path / "chats.jsonl").write_text(f"{json.dumps({'messages': CHAT})}\n" * 3)

    assert open_trace(OpenRequest(tmp_path, 3)).session.runs == 3

    saved(exchange(), tmp_path / "older.jsonl", modified=10)
    assert open_trace(OpenRequest(tmp_path)).session.warnings == (
        "chats.jsonl holds 3 runs. Open the file itself to choose another.",
        "The folder holds 2 sessions, and these figures cover only one of them: chats.jsonl (run 1 of 2).",
    )


def test_links_hidden_folders_and_great_depths_are_not_searched(tmp_path):
    outside = exchange().write(tmp_path / "outside" / "log.jsonl")
    dropped = tmp_path / "dropped"
    exchange().write(dropped / ".git" / "log.jsonl")
    exchange().write(dropped.joinpath(*"x" * (folders.MOST_DEPTH + 1), "log.jsonl"))
    (dropped / "file.jsonl").symlink_to(outside)
    (dropped / "folder").symlink_to(outside.parent)
    (dropped / "loop").symlink_to(dropped)

    with pytest.raises(InputError, match=r"holds no trace\. To log your own agent"):
        open_trace(OpenRequest(dropped))


@pytest.mark.parametrize(("limit", "runs"), [("MOST_FILES", 3), ("MOST_TRACES", 3), ("MOST_FOLDERS", 2)])
def test_a_search_that_stops_at_a_limit_says_so(tmp_path, monkeypatch, limit, runs):
    monkeypatch.setattr(folders, limit, 3)
    for name in "abcde":
        exchange().write(tmp_path / name / "log.jsonl")

    session = open_trace(OpenRequest(tmp_path)).session

    assert session.runs == runs
    assert "The folder is large" in session.warnings[0]


EVENT = {"kind": "MessageEvent", "source": "user"}
DELEGATION = {"observation": {"results": [{"subagent_trajectory_ref": [{"trajectory_path": "part.json"}]}]}}


@pytest.mark.parametrize(
    ("trace_format", "main", "part_name", "part"),
    [
        ("codex", {}, "part.json", {"payload": {"source": {"subagent": {}}}}),
        ("gemini-cli", {}, "part.json", {"kind": "subagent"}),
        ("opencode", {}, "part.json", {"info": {"parentID": "ses_1"}}),
        ("openhands", {}, "events.jsonl", EVENT),
        ("openhands", {}, "events/event-00001-a.json", EVENT),
        ("openhands", {}, "subagents/a/base_state.json", {}),
        ("atif", {"continued_trajectory_ref": "part.json"}, "part.json", {}),
        ("atif", {"steps": [DELEGATION]}, "part.json", {}),
    ],
)
def test_a_file_that_belongs_to_another_is_no_trace_of_its_own(tmp_path, trace_format, main, part_name, part):
    transcript = Transcript()
    transcript.thread().call("", None, [])
    reader = next(each for each in READERS if each.format == trace_format)
    reads_anything = replace(reader, read=lambda source, run: Runs(transcript))
    for name, content in (("base_state.json", main), (part_name, part), ("other.json", {})):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(json.dumps(content))

    found = folders.find_traces(tmp_path, lambda source: reads_anything, NoticeCollector(tmp_path), None)

    assert sorted(path.name for path in found) == ["base_state.json", "other.json"]


@needs_shared
def test_the_folder_of_real_traces_offers_each_once():
    found = folders.find_traces(TRACES, reader_for, NoticeCollector(TRACES), None)

    listed = [TRACES / entry["path"] for entry in MANIFEST if "git-sync-subagent" not in entry["path"]]
    assert sorted(found) == sorted(path / "base_state.json" if path.is_dir() else path for path in listed)


@pytest.mark.parametrize("timed", [False, True])
def test_a_request_log_with_a_file_for_each_call_is_one_run(tmp_path, timed):
    names = ("z.json", "a.json") if timed else ("call-9.json", "call-10.json")
    for second, (name, record) in enumerate(zip(names, ANTHROPIC.records(), strict=True)):
        write(tmp_path / name, [record | ({"timestamp": 1_780_000_000 + second} if timed else {})])

    session = open_trace(OpenRequest(tmp_path)).session

    assert (session.runs, session.warnings) == (1, ())
    assert [call.usage.prompt for call in session.threads[0].calls] == [90, 130]


def test_whole_request_logs_in_one_folder_stay_apart(tmp_path):
    for name in "ab":
        write(tmp_path / name, ANTHROPIC.records())

    assert open_trace(OpenRequest(tmp_path)).session.runs == 2


def test_the_event_files_of_an_openhands_v0_session_are_one_run(tmp_path):
    events = json.loads((Path(__file__).parent / "samples" / "openhands--v0-events.json").read_text("utf-8"))
    for number, event in enumerate(events):
        write(tmp_path / "events" / f"{number}.json", [event])
    whole = write(tmp_path / "event_cache" / "0-25.json", [events])

    session = open_trace(OpenRequest(tmp_path)).session

    assert (session.runs, session.threads) == (1, open_trace(OpenRequest(whole)).session.threads)


@pytest.mark.parametrize(
    ("name", "says_nothing"),
    [
        ("0a1b2c3d-77", True),
        ("2026-02-02T10-00-00Z_0a1b2c3d-77", True),
        ("agent-a0b1c2d3e4f5a6b7c", True),
        ("event_00012", True),
        ("cart", False),
        ("2026-02-02 cart", False),
    ],
)
def test_a_name_that_says_nothing_gives_way_to_the_first_prompt(tmp_path, name, says_nothing):
    path = exchange("Fix the cart").write(tmp_path / f"{name}.jsonl")

    assert open_trace(OpenRequest(path)).text.title == ("Fix the cart" if says_nothing else name)
