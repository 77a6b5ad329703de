import json
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from shutil import copy

import pytest

import ctxlab as api
from ctxlab.analysis.attention.recall import RecallOptions
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.bugs import RAISE_BUGS
from ctxlab.session.errors import InternalError
from ctxlab.storage import load
from ctxlab.storage.examples import EXAMPLES, MIGRATION
from ctxlab.tuning import tasks
from ctxlab.tuning.grid import Axis, numeric_settings, suggested_range
from ctxlab.tuning.inputs import SweepInput, named
from ctxlab.tuning.table import RECORD, ScoreTable
from ctxlab.tuning.tasks import profile_of
from tests.logs import write_log
from tests.shared_traces import TRACES, needs_shared
from tests.tuning.given import looping, write_trials

RESEARCH = EXAMPLES["Research agent"]
VARY = ("--vary", "compact.trigger=40k:120k:3")


def sweep(ctxlab, *args):
    result = ctxlab("sweep", *args, "--json", "--jobs", 1)
    assert result.status == 0, result.err
    return json.loads(result.out)


def reported(trace, settings):
    run = api.simulate(trace, api.Policy(settings)).to_dict()["simulated"]
    agents = [thread for thread in run["threads"] if thread["kind"] in ("main", "subagent")]
    return {
        "cost": run["totals"]["cost"],
        "peak_prompt": max(call["prompt"] for thread in agents for call in thread["calls"]),
        "needed_after_removal": sum(c["needed_after_removal"] for t in run["threads"] for c in t["calls"]),
        "hit_rate": run["totals"]["cache_read"] / run["totals"]["prompt"],
    }


@pytest.mark.parametrize(
    "path",
    [
        MIGRATION,
        pytest.param(TRACES / "claude-code/entire-cli-microcompact", marks=needs_shared),
        pytest.param(TRACES / "claude-code/irrlicht-subagents", marks=needs_shared),
    ],
)
def test_each_point_equals_the_report(ctxlab, path):
    trace = api.load(path)
    found = sweep(ctxlab, path, *VARY, "--vary", "clear.trigger=20k:60k:2", "--set", "cap.tokens=3k")
    assert [tuple(point["settings"].values()) for point in found["points"]] == [
        (compact, clear) for compact in (40_000, 80_000, 120_000) for clear in (20_000, 60_000)
    ]
    for point in found["points"]:
        expected = reported(trace, {"cap.tokens": "3k", **point["settings"]})
        assert {key: point[key] for key in expected} == expected


def test_traces_are_summed_with_the_largest_peak(ctxlab):
    vary = ("--vary", "clear.keep=1:9:2", "--set", "model.window=60k")
    first, second, both = (
        sweep(ctxlab, *paths, *vary)["points"][1]
        for paths in ([MIGRATION], [RESEARCH], [MIGRATION, RESEARCH])
    )
    assert first["overflows"] > 0
    for key in ("cost", "needed_after_removal", "overflows"):
        assert both[key] == pytest.approx(first[key] + second[key])
    assert both["peak_prompt"] == max(first["peak_prompt"], second["peak_prompt"])


def test_processes_threads_and_python_give_the_same(ctxlab):
    alone = sweep(ctxlab, MIGRATION, *VARY)
    assert json.loads(ctxlab("sweep", MIGRATION, *VARY, "--json", "--jobs", 2).out) == alone
    assert not multiprocessing.active_children()
    assert api.sweep(MIGRATION, {"compact.trigger": "40k:120k:3"}).to_dict() == alone
    with ThreadPoolExecutor(3) as executor:
        listed = api.sweep(
            [api.load(MIGRATION)], {"compact.trigger": ["40k", 80_000, 120e3]}, executor=executor
        )
        assert executor.submit(int).result() == 0  # it is still the caller's to use
    assert listed.to_dict()["points"] == alone["points"]


def test_unreadable_and_unpriced_sessions_are_listed_and_skipped(ctxlab, tmp_path):
    (tmp_path / "notes.txt").write_text("[bold]no trace")
    unpriced = write_trials(tmp_path / "trials.json", [[1]])
    good = copy(MIGRATION, tmp_path)
    paths = (good, tmp_path / "notes.txt", tmp_path / "gone.jsonl", unpriced)
    found = sweep(ctxlab, *paths, *VARY)
    assert [each["name"] for each in found["skipped"]] == ["notes.txt", "gone.jsonl", "trials.json"]
    assert "unpriced" in found["skipped"][2]["reason"]
    assert found["points"] == sweep(ctxlab, good, *VARY)["points"]
    assert "Skipped gone.jsonl" in ctxlab("sweep", *paths, *VARY, "--jobs", 1).out


def test_a_bug_while_preparing_a_session_is_not_blamed_on_its_file(monkeypatch):
    monkeypatch.setattr(tasks, "profile_of", lambda trace, _: trace.no_such_field)
    with pytest.raises(AttributeError):
        tasks.prepare(looping(2), RecallOptions())

    monkeypatch.delenv(RAISE_BUGS)
    with pytest.raises(InternalError, match="bug in ctxlab"):
        tasks.prepare(looping(2), RecallOptions())


def test_an_unpriced_trace_alone_still_has_sizes(ctxlab, tmp_path):
    path = write_trials(tmp_path / "trials.json", [[1]])
    found = sweep(ctxlab, path, *VARY)
    assert found["recommended"] is None
    assert all(point["cost"] is None and point["peak_prompt"] for point in found["points"])
    assert sweep(ctxlab, path, *VARY, "--set", "model.name=gpt-5")["points"][0]["cost"] > 0


def test_a_folder_gives_all_its_traces_and_each_counts_once(ctxlab, tmp_path):
    (tmp_path / "logs").mkdir()
    first, _ = (write_log(tmp_path / "logs" / name) for name in ("a.jsonl", "b.jsonl"))
    one, found = sweep(ctxlab, first, *VARY), sweep(ctxlab, tmp_path / "logs", first, *VARY)
    assert found["recorded"]["cost"] == pytest.approx(2 * one["recorded"]["cost"])
    assert any("1 repeat" in warning for warning in found["warnings"])


def test_a_shared_file_in_a_folder_is_a_session_too(ctxlab, tmp_path):
    log = write_log(tmp_path / "a.jsonl")
    assert ctxlab("export", log, "-o", tmp_path / "b.ctxlab", "--redact").status == 0
    one, both = (sweep(ctxlab, path, *VARY)["recorded"]["cost"] for path in (log, tmp_path))
    assert both == pytest.approx(2 * one)


def test_a_fault_in_opening_one_file_skips_only_that_file(ctxlab, tmp_path, monkeypatch):
    odd, real = write_log(tmp_path / "odd.jsonl"), load.open_trace
    monkeypatch.setattr(
        load, "open_trace", lambda open_request: 1 / 0 if open_request.path == odd else real(open_request)
    )
    monkeypatch.delenv(RAISE_BUGS)
    [skipped] = sweep(ctxlab, odd, MIGRATION, *VARY)["skipped"]
    assert "ZeroDivisionError" in skipped["reason"]


def test_a_file_of_several_runs(ctxlab, tmp_path):
    path = write_trials(tmp_path / "trials.json", [[1, 0, 1]])
    first, every = (sweep(ctxlab, path, *VARY, "--model", "gpt-5", *more) for more in ([], ["--all-runs"]))
    assert every["recorded"]["cost"] == pytest.approx(3 * first["recorded"]["cost"])
    assert [any("first run" in each for each in found["warnings"]) for found in (first, every)] == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "--vary"),
        (["--vary", "compact.trigger"], "KEY=LOW:HIGH:COUNT"),
        (["--vary", "compact.trigger=1:2"], "KEY=LOW:HIGH:COUNT"),
        (["--vary", "compact.triger=1:9:3"], "Did you mean compact.trigger"),
        (["--vary", "compact.trigger=low:9:3"], "number of tokens"),
        (["--vary", "compact.trigger=off:9:3"], "a number at each end"),
        (["--vary", "compact.trigger=1:9:0"], "count"),
        (["--vary", "compact.trigger=1:9:2.5"], "count"),
        (["--vary", "cache.ttl=5m:1h:2"], "List its values"),
        ([*VARY, *VARY], "twice"),
        (["--vary", "cap.tokens=1:9k:999", "--vary", "clear.keep=1:999:999"], "at most 100,000"),
        ([*VARY, "--jobs", "0"], "--jobs"),
        ([*VARY, "--max-peak", "big"], "A limit"),
        ([*VARY, "--harness", "emacs"], "claude-code"),
        ([*VARY, "--run", "4", "--jobs", "1"], "no run 4"),
        ([*VARY, "--set", "compact.summariser=nonesuch", "--jobs", "2"], "nonesuch"),
    ],
)
def test_unusable_input_gets_one_message(ctxlab, args, message):
    result = ctxlab("sweep", MIGRATION, *args)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err
    assert not multiprocessing.active_children()


def test_a_trace_keeps_its_name_as_text(ctxlab, tmp_path):
    result = ctxlab("sweep", MIGRATION, tmp_path / "[red]\x1b[2J", *VARY, "--jobs", 1)
    assert "[red]\\x1b[2J" in result.out
    assert "\x1b" not in result.out


def test_values_are_evenly_spaced_with_both_ends():
    assert Axis.read("clear.trigger=10k:20k:4").values == (10_000, 13_333, 16_667, 20_000)
    assert Axis.read("compact.share=10%:0.3:3").values == (0.1, 0.2, 0.3)
    assert Axis.read("clear.keep=0:2:9").values == (0, 1, 2)
    assert Axis.read("clear.keep=4:4:1").values == (4,)
    assert Axis.read("cache.ttl=5m,1h").values == ("5m", "1h")


@pytest.mark.parametrize("peak", [1, 140, 591_259])
def test_every_numeric_setting_has_a_usable_range(peak):
    for key in numeric_settings():
        low, high, count = suggested_range(key, peak, 11)
        assert 2 <= len(Axis.spaced(key, low, high, count).values) == count <= 11, key


def test_only_the_sessions_in_work_are_open_and_no_pair_is_replayed_twice(monkeypatch):
    table = ScoreTable([SweepInput(str(number), looping(3)) for number in range(12)])
    policies = [api.Policy({"cap.tokens": tokens}) for tokens in range(1000, 1030)]
    opened, prepare = [], tasks.prepare
    monkeypatch.setattr(tasks, "prepare", lambda *given: opened.append(given) or prepare(*given))
    most_open = 0
    with ThreadPoolExecutor(2) as executor:
        for batch in table.batches(table.missing(policies), executor, 2):
            most_open = max(most_open, len(opened) - (12 - len(table.missing(policies))))
            table.take(batch)
    assert most_open <= 4
    assert table.missing([RECORD, *policies]) == {session: [RECORD] for session in range(12)}


def test_a_view_in_progress_never_mixes_sessions():
    table = ScoreTable([SweepInput("short", looping(2)), SweepInput("long", looping(9))])
    policies = [api.Policy({"cap.tokens": 100}), api.Policy({"cap.tokens": 200})]
    for batch in table.batches({0: policies, 1: policies[:1]}, ThreadPoolExecutor(1), 1):
        table.take(batch)
    view = table.view(policies)
    assert (view.names, view.complete) == (["short"], False)


def test_sessions_are_named_by_what_tells_them_apart(tmp_path):
    open_requests = [
        OpenRequest(tmp_path / "a/log"),
        OpenRequest(tmp_path / "b/log"),
        OpenRequest(tmp_path / "b/log", 2),
    ]
    assert [each.name for each in named(open_requests)] == ["a/log", "b/log, run 1", "b/log, run 2"]


def test_a_session_that_opens_as_a_run_of_its_folder_is_not_called_damaged(tmp_path):
    for name in ("a", "b"):
        write_log(tmp_path / f"{name}.jsonl", prompt=f"Task {name}")
    trace = load.open_trace(OpenRequest(tmp_path, 2))
    assert trace.session.warnings and not profile_of(trace).damaged
