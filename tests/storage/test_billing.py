"""Totals from raw logs are those of an import, and neither depends on how the work is shared out."""

import json
import os
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from ctxlab.readers.source import Source
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.billed import dated_fingerprint
from ctxlab.session.model import Usage
from ctxlab.storage import billing_workers, file_workers, importing
from ctxlab.storage.annotations import Annotations, Note
from ctxlab.storage.billing import billed_sessions
from ctxlab.storage.home import library_file
from ctxlab.storage.importing import import_paths
from ctxlab.storage.library.annotating import save_annotations
from ctxlab.storage.library.listing import list_sessions
from ctxlab.storage.load import load_trace, open_trace
from ctxlab.storage.own_rates import save_own_rates
from ctxlab.storage.unread import Unread
from tests.readers.agent_logs import iso, write
from tests.readers.claude_log import MODEL, exchange
from tests.shared_traces import TRACES, needs_shared
from tests.storage.helpers import SAMPLES, ask, chat, share

USAGES = ("last_token_usage", "total_token_usage")
CALLS = """
SELECT path, run, agent, project, started, ended, thread, fingerprint, time, calls.model, prompt, output,
    cache_read, cache_write, cache_write_1h, calls.cost
FROM calls JOIN sessions ON id = session_id ORDER BY path, run, thread, call
"""


def query(sql):
    with closing(sqlite3.connect(library_file())) as db:
        return db.execute(sql).fetchall()


def distinct_calls(*paths):
    return len({call.fingerprint for session in billed_sessions(paths) for call in session.calls})


@pytest.fixture
def pooled(monkeypatch):
    """Every file is a batch of its own, and is worth a pool."""
    monkeypatch.setattr(file_workers, "BATCH_BYTES", 1)
    monkeypatch.setattr(billing_workers, "POOL_FROM_BYTES", 1)
    monkeypatch.setattr(importing, "POOL_FROM_BYTES", 1)


@pytest.mark.parametrize(
    "folder",
    [SAMPLES, *(pytest.param(each, marks=needs_shared) for each in (TRACES, TRACES.parent / "cases"))],
    ids=["samples", "traces", "cases"],
)
def test_every_call_is_billed_as_an_import_stores_it(folder):
    unread = Unread()
    billed = [
        (
            *(s.path, s.run, s.agent, s.project, s.started, s.ended, c.thread + 1, c.fingerprint),
            *(c.time, c.model, *c.usage.counts, c.cost and pytest.approx(c.cost)),
        )
        for s in sorted(billed_sessions([folder], unread), key=lambda session: (session.path, session.run))
        for c in s.calls
    ]
    summary = import_paths([folder])
    stored = query(CALLS)
    assert len(billed) == len(stored) > 50
    for ours, theirs in zip(billed, stored, strict=True):
        assert ours == theirs
    assert {path for path, _ in unread.failures} <= {path for path, _ in summary.failures}
    assert unread.skipped + len(unread.failures) == summary.skipped + len(summary.failures)


def test_recorded_usage_needs_no_tokenizer_and_no_library(tmp_path, monkeypatch):
    monkeypatch.delattr("ctxlab.providers.tokenizer.encoding")
    save_own_rates(MODEL, {"input": 100, "output": 1000})
    (session,) = billed_sessions([exchange().write(tmp_path / "log.jsonl")])
    assert [call.cost for call in session.calls] == [pytest.approx(0.106)]
    assert not library_file().exists()


def test_copies_share_their_fingerprints(tmp_path):
    log = chat("First")
    first = log.write(tmp_path / "first.jsonl")
    shutil.copy(first, tmp_path / "again.jsonl")
    ask(log, "Resumed").write(tmp_path / "resumed.jsonl")
    share(tmp_path, open_trace(OpenRequest(first)), redact=True)
    assert len(list(billed_sessions([tmp_path, first]))) == 4
    assert distinct_calls(tmp_path) == 4


def test_calls_without_a_time_are_copies_only_in_a_copy_of_their_whole_run(tmp_path):
    for name, question in (("one", "Why?"), ("copy", "Why?"), ("other", "How?")):
        exchange(question, timestamp=None).write(tmp_path / f"{name}.jsonl")
    assert distinct_calls(tmp_path) == 2
    import_paths([tmp_path])
    assert query("SELECT count(*) FROM distinct_calls") == [(2,)]


def test_workers_and_the_order_of_paths_change_nothing(tmp_path, pooled):
    paths = [chat(f"Question {n}", second=100 * n).write(tmp_path / f"{n}.jsonl") for n in range(6)]
    paths += [shutil.copy(paths[0], tmp_path / "copy.jsonl"), tmp_path / "bad.jsonl"]
    paths[-1].write_text("{broken", "utf-8")
    results = []
    for order, jobs in ((paths, 1), (paths[::-1], 2)):
        library_file().unlink(missing_ok=True)
        summary, unread = import_paths(order, jobs=jobs), Unread()
        tables = [query(f"SELECT * FROM {name}") for name in ("sessions", "calls", "blocks", "ledgers")]
        billed = billed_sessions(order, unread, billing_workers.billing_workers([tmp_path], jobs))
        results.append((summary, tables, list(billed), unread))
    assert results[0] == results[1]
    assert (len(summary.added), len(summary.failures)) == (7, 1)


def test_the_newest_comes_first_and_is_in_the_library_when_it_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(file_workers, "BATCH_BYTES", 1)
    monkeypatch.setattr(importing, "COMMIT_SECONDS", 0)
    for name, day in (("a", 2), ("b", 3), ("c", 1)):
        os.utime(chat(name, second=day).write(tmp_path / f"{name}.jsonl"), (86_400 * day, 86_400 * day))
    seen = []
    import_paths([tmp_path], lambda stage, done: done and seen.append((stage, len(list_sessions()))), jobs=1)
    assert seen == [(f"Imported {n} of 3: {name}.jsonl", n) for n, name in enumerate("bac", 1)]


def test_a_few_files_start_no_pool(tmp_path, monkeypatch):
    monkeypatch.delattr(file_workers, "Pool")
    for number in range(5):
        chat("Hello", second=100 * number).write(tmp_path / f"{number}.jsonl")
    billed = billed_sessions([tmp_path], workers=billing_workers.billing_workers([tmp_path], 8))
    assert len(import_paths([tmp_path], jobs=8).added) == len(list(billed)) == 5


def test_a_note_written_while_a_session_is_prepared_is_kept(tmp_path, monkeypatch):
    log, notes = chat("First"), (Note("Meanwhile", 0, 1),)
    (session_id,) = import_paths([log.write(tmp_path / "log.jsonl")]).added
    storing = importing.storing

    def after_a_note(db):
        save_annotations(session_id, Annotations(), Annotations(notes=notes))
        return storing(db)

    monkeypatch.setattr(importing, "storing", after_a_note)
    assert import_paths([path := ask(log, "More").write(tmp_path / "log.jsonl")]).updated == [session_id]
    assert load_trace(OpenRequest(path)).annotations.notes == notes


def claude_pair(folder, number):
    common = {"sessionId": f"s{number}", "second": 100 * number}
    exchange(**common).write(folder / f"s{number}.jsonl")
    side = exchange("Look", 500, prefix="side", isSidechain=True, agentId=f"a{number}", **common)
    side.write(folder / f"agent-a{number}.jsonl")


def codex_pair(folder, number):
    spawn = {"source": {"subagent": {"thread_spawn": {"parent_thread_id": f"main{number}"}}}}
    for name, prompt, meta in (("main", 1000, {}), ("side", 500, spawn)):
        usage = {"input_tokens": prompt, "output_tokens": 5, "total_tokens": prompt + 5}
        payloads = [
            ("session_meta", {"id": f"{name}{number}", **meta}),
            ("turn_context", {"model": "gpt-5"}),
            ("response_item", {"type": "message", "role": "user", "content": "Hello"}),
            ("response_item", {"type": "message", "role": "assistant", "content": "Done."}),
            ("event_msg", {"type": "token_count", "info": dict.fromkeys(USAGES, usage)}),
        ]
        records = [{"timestamp": iso(number), "type": kind, "payload": each} for kind, each in payloads]
        write(folder / f"{name}{number}.jsonl", records)


def opencode_pair(folder, number):
    for name, prompt, info in (("main", 1000, {}), ("side", 500, {"parentID": f"main{number}"})):
        state = {"status": "completed", "input": {}, "output": "", "metadata": {"sessionId": f"side{number}"}}
        task = {"type": "tool", "tool": "task", "callID": "t", "state": state}
        reply = {"id": "m", "role": "assistant", "modelID": MODEL, "tokens": {"input": prompt, "output": 5}}
        reply["time"] = {"created": 1_770_000_000_000 + 1000 * number}
        parts = [{"type": "text", "text": "Done."}, *([] if info else [task])]
        export = {"info": {"id": f"{name}{number}", **info}, "messages": [{"info": reply, "parts": parts}]}
        (folder / f"{name}{number}.json").write_text(json.dumps(export), "utf-8")


@pytest.mark.parametrize("write_pair", [claude_pair, codex_pair, opencode_pair])
def test_a_file_is_opened_no_more_often_in_a_fuller_folder(tmp_path, monkeypatch, write_pair):
    opened, read = Counter(), Source._read
    monkeypatch.setattr(Source, "_read", lambda self, *rest: opened.update([self.path]) or read(self, *rest))
    for sessions in (2, 8):
        (folder := tmp_path / str(sessions)).mkdir()
        for number in range(sessions):
            write_pair(folder, 10 * sessions + number)
        assert len(import_paths([folder]).added) == sessions
        assert [len(each.calls) for each in billed_sessions([folder])] == [2] * sessions
    few, many = (max(n for path, n in opened.items() if path.parent.name == name) for name in "28")
    assert few == many


def test_calls_that_share_a_total_are_billed_as_an_import_estimates_them(tmp_path):
    lines = (SAMPLES / "copilot-cli--events.jsonl").read_text("utf-8").splitlines(keepends=True)
    (path := tmp_path / "events.jsonl").write_text(
        "".join(x for x in lines if "usage_record" not in x), "utf-8"
    )
    (session,) = billed_sessions([path])
    import_paths([path])
    billed = [(session.project, each.fingerprint, each.usage.prompt) for each in session.calls]
    assert billed == query("SELECT project, fingerprint, prompt FROM calls, sessions ORDER BY call")
    assert session.project == "shop"
    assert [each.estimated for each in session.calls] == [True] * 3


def test_a_calls_fingerprint_is_the_number_that_libraries_already_hold():
    reply = ['it\'s "語"\n', "later"]
    assert dated_fingerprint("modèle", 1.7e9 + 0.25, reply, Usage(900, 5, 600, 200)) == 458409209628577185
    assert dated_fingerprint("m", 1.0, [], None) == 536676281951380912
