"""What was paid for and is missing is named and sized, and a log's own total is checked against ours."""

import pytest

from ctxlab.analysis.comparison import compare
from ctxlab.analysis.coverage import Coverage
from ctxlab.analysis.headline import headline
from ctxlab.levers.policy import Policy
from ctxlab.session.model import ThreadKind, Usage
from ctxlab.storage.importing import import_paths
from ctxlab.storage.library.listing import list_sessions, totals
from ctxlab.storage.load import open_trace, replayer_for
from tests.readers import test_codex as codex
from tests.readers import test_opencode as opencode
from tests.readers import test_pi as pi
from tests.readers.agent_logs import opened, usages, windows
from tests.readers.claude_log import MODEL, Log, exchange, tool_result, tool_use


class Covered:
    def __init__(self, trace):
        self.run = replayer_for(trace.session).recorded
        coverage = Coverage.of(trace.session, self.run)
        self.gaps, self.missing = coverage.gaps(self.run), coverage.missing_cost(self.run)
        self.marked = coverage.qualifier(self.run).startswith("at least")
        self.said = coverage.own_total.sentence()


def model_total(prompt, output, cost):
    return {"inputTokens": prompt, "outputTokens": output, "costUSD": cost}


def state_cost(log, prompt, output, others=None, **fields):
    """At $5 and $25 for a million tokens."""
    models = {MODEL: model_total(prompt, output, (5 * prompt + 25 * output) / 1e6), **(others or {})}
    total = sum(each["costUSD"] for each in models.values())
    log.rows.append({"type": "cost-state", "totalCostUSD": total, "modelUsage": models, **fields})


def test_a_total_that_agrees_says_nothing(tmp_path):
    state_cost(log := exchange(), 1000, 6)
    trace = log.open(tmp_path)
    covered = Covered(trace)

    assert (covered.gaps, covered.said, trace.session.warnings) == ([], "", ())


@pytest.mark.parametrize(("prompt", "cost", "matters"), [(50_000, 0.25, True), (400, 0.0004, False)])
def test_what_only_the_total_counts_is_a_gap_that_is_marked_if_it_matters(tmp_path, prompt, cost, matters):
    log = exchange(prompt=100_000)
    state_cost(log, 100_000, 6, {"claude-haiku-4-5": model_total(prompt, 0, cost)})
    covered = Covered(log.open(tmp_path))

    assert (len(covered.gaps), covered.missing, covered.marked) == (1, pytest.approx(cost), matters)
    assert covered.said == (
        "The log's own total is $0.75 and 150k prompt tokens, but its calls add up to $0.50 and 100k here."
        if matters
        else ""
    )


def test_a_total_below_ours_is_shown_and_is_no_gap(tmp_path):
    state_cost(log := exchange(prompt=100_000), 50_000, 6)
    covered = Covered(log.open(tmp_path))

    assert (covered.gaps, "$0.25" in covered.said) == ([], True)


@pytest.mark.parametrize(
    "second_total", [None, (2020, 12), (1020, 6)], ids=["none yet", "counted on", "counted afresh"]
)
def test_totals_of_a_resumed_session_are_compared_with_the_calls_that_they_count(tmp_path, second_total):
    state_cost(log := exchange(), 1000, 6, startTime=1_770_000_000)
    log.user("Again")
    log.reply("Done.", 1020)
    if second_total:
        state_cost(log, *second_total, startTime=1_770_000_003)
    covered = Covered(log.open(tmp_path))

    assert (covered.gaps, covered.said) == ([], "")


def test_a_total_that_started_on_resuming_leaves_the_earlier_calls_alone(tmp_path):
    log = exchange()
    log.user("Again")
    log.reply("Done.", 1020)
    state_cost(log, 1020, 6, startTime=1_770_000_003)

    assert Covered(log.open(tmp_path)).said == ""


def test_placeholder_output_counts_are_completed_from_each_result_row(tmp_path):
    log = Log()
    for size, output in ((1000, 400), (3000, 80)):
        log.user("Go")
        log.reply("word " * 60, size, 1)
        log.user("On")
        log.reply("word " * 20, size + 500, 1)
        log.rows.append(
            {"type": "result", "usage": {"input_tokens": 2 * size + 500, "output_tokens": output}}
        )
    trace = log.open(tmp_path)

    assert [usage.output for usage in usages(trace)] == [300, 100, 60, 20]
    assert Covered(trace).gaps == []
    assert "is an estimate" in trace.session.warnings[0]


def test_a_summariser_is_read_from_the_file_of_side_calls(tmp_path):
    side = Log("side", 1)
    for source, prompt in (("compact", 1100), ("session_title", 200)):
        side.add("attachment", attachment={"source": source, "sent": {"model": "claude-haiku-4-5"}})
        side.user("Summarise")
        came = {"usage": {"input_tokens": prompt, "output_tokens": 30}}
        side.add("attachment", attachment={"source": source, "came": came})
    side.write(tmp_path / "session-1" / "subagents" / "model-calls" / "calls.jsonl.record")
    log = exchange()
    log.compact("So far")
    log.reply("Done.", 990)
    trace = log.open(tmp_path)
    threads, models = trace.session.threads, trace.session.models

    assert [thread.kind for thread in threads[1:]] == [ThreadKind.SUMMARISER, ThreadKind.HELPER]
    assert (usages(trace, 1), models[threads[1].calls[0].model].name) == (
        [Usage(1100, 30)],
        "claude-haiku-4-5",
    )
    assert (next(threads[0].edits()).summariser, Covered(trace).gaps) == (1, [])


@pytest.mark.parametrize(("later_calls", "marked"), [(0, True), (60, False)])
def test_a_recap_is_a_gap_the_size_of_one_more_call(tmp_path, later_calls, marked):
    log = exchange(prompt=10_000)
    log.add("system", subtype="away_summary", content="You were saying hello.")
    for number in range(later_calls):
        log.user("Go on")
        log.reply("Done.", 10_020 + 20 * number)
    covered = Covered(log.open(tmp_path))

    assert (covered.gaps, covered.marked) == (["1 recap call"], marked)
    assert covered.missing == pytest.approx(0.05, rel=0.01)


@pytest.mark.parametrize(
    ("outcome", "sized"), [({"agentId": "a1"}, False), ({"totalTokens": 1000, "totalToolUseCount": 2}, True)]
)
def test_a_missing_sub_agent_is_marked_unless_it_is_known_to_be_small(tmp_path, outcome, sized):
    log = exchange(prompt=190_000)
    log.user("Delegate")
    log.reply(tool_use("t1", "Agent", prompt="Look"), 190_020)
    log.user(tool_result("t1", "Found."), toolUseResult=outcome)
    covered = Covered(log.open(tmp_path))

    assert covered.gaps == ["1 sub-agent transcript"]
    assert (covered.missing is not None, covered.marked) == (sized, not sized)


@pytest.mark.parametrize(("folder", "gaps"), [("wf_1", []), ("wf_2", ["the agents of 1 workflow"])])
def test_a_workflow_without_its_agents_is_a_gap(tmp_path, folder, gaps):
    agent = exchange("Look", 700, prefix="agent", isSidechain=True, agentId="a1")
    agent.write(tmp_path / "session-1" / "subagents" / "workflows" / folder / "agent-a1.jsonl")
    log = Log()
    log.user("Go")
    log.reply(tool_use("t1", "Workflow", script="agent('Look')"))
    log.user(tool_result("t1", "Launched."), toolUseResult={"runId": "wf_1"})

    assert Covered(log.open(tmp_path)).gaps == gaps


SUMMARY = "Here is a summary of the conversation to date: we looked."
CONTINUED = {
    "id": "r2",
    "previous_response_id": "r1",
    "input": "c",
    "output": [{"role": "assistant", "content": "d"}],
}


@pytest.mark.parametrize(
    "records",
    [
        [{"role": "user", "content": SUMMARY}, {"role": "assistant", "content": "Done."}],
        [
            {"type": "human", "content": "So far", "additional_kwargs": {"lc_source": "summarization"}},
            {"type": "ai", "content": "Done."},
        ],
        [CONTINUED],
        [*codex.OPENING, *codex.turn("a", "b", 900, 5000)],
        [*pi.tree(pi.compaction(), *pi.turn("a", "b", 900))],
    ],
    ids=["chat", "langchain", "responses", "codex", "pi"],
)
def test_a_trace_that_starts_in_the_middle_has_a_gap(tmp_path, records):
    assert Covered(opened(tmp_path, records)).gaps == ["the calls before this trace begins"]


def test_responses_that_continue_each_other_are_one_run(tmp_path):
    first = {"id": "r1", "input": "a", "output": [{"role": "assistant", "content": "b"}]}
    trace = opened(tmp_path, [first, CONTINUED, {**CONTINUED, "id": "r3", "input": "e"}])

    assert windows(trace) == [["a"], ["a", "b", "c"], ["a", "b", "e"]]
    assert (trace.session.runs, Covered(trace).gaps) == (1, [])


ABORTED = opencode.message("assistant", 9, opencode.text("Let me"), error={"name": "MessageAbortedError"})


@pytest.mark.parametrize(
    "records",
    [
        [*codex.OPENING, *codex.turn("a", "b", 900, 900), codex.say("assistant", "Let me"), codex.context()],
        pi.tree(*pi.TWO_TURNS, pi.reply("Let me", 0, "aborted")),
        [opencode.export(*opencode.TWO_TURNS, ABORTED)],
    ],
    ids=["codex", "pi", "opencode"],
)
def test_a_reply_that_broke_off_before_its_usage_is_a_gap(tmp_path, records):
    covered = Covered(opened(tmp_path, records))

    assert (covered.gaps, covered.missing > 0) == (["1 interrupted call"], True)


def test_a_jump_in_codexs_running_total_is_a_gap(tmp_path):
    turns = [*codex.turn("a", "b", 900, 900), *codex.turn("c", "d", 950, 2770)]
    covered = Covered(opened(tmp_path, [*codex.OPENING, *turns]))

    assert covered.gaps == ["920 tokens that only the log's own total counts"]
    assert "2.77k prompt tokens" in covered.said


def test_opencodes_total_is_checked(tmp_path):
    export = opencode.export(*opencode.TWO_TURNS, tokens={"input": 2815, "output": 6})

    assert Covered(opened(tmp_path, [export])).gaps == ["1k tokens that only the log's own total counts"]


def test_atifs_total_is_checked_and_an_absent_continuation_is_a_gap(tmp_path):
    steps = [{"source": "agent", "message": "Hi.", "metrics": {"prompt_tokens": 900}}]
    run = {"schema_version": "ATIF-v1.6", "steps": steps, "final_metrics": {"total_prompt_tokens": 1400}}

    assert Covered(opened(tmp_path, [{**run, "continued_trajectory_ref": "more.json"}])).gaps == [
        "the calls after this trace ends",
        "500 tokens that only the log's own total counts",
    ]


def test_a_runs_count_of_calls_and_its_cost_are_checked(tmp_path):
    info = {
        "model_stats": {"api_calls": 3, "instance_cost": "2.5"},
        "config": {"model": {"model_name": MODEL}},
    }
    messages = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]
    covered = Covered(opened(tmp_path, [{"info": info, "messages": messages}]))

    assert (covered.gaps, covered.marked, "$2.50" in covered.said) == (["2 calls"], True, True)


def test_costs_on_every_call_are_a_total_that_hides_no_other_gap(tmp_path):
    entries = [
        pi.reply("b", 90_000, cost={"total": 0.9}),
        pi.compaction(),
        pi.reply("d", 900, cost={"total": 0.1}),
    ]
    covered = Covered(opened(tmp_path, pi.tree(*entries)))

    assert (covered.gaps, covered.marked, "$1.00" in covered.said) == (["1 summariser call"], True, True)


@pytest.mark.parametrize(("cost", "mark"), [(0.25, "≥ "), (0.0004, "")])
def test_the_library_marks_only_gaps_that_matter(tmp_path, cost, mark):
    state_cost(log := exchange(prompt=100_000), 100_000, 6, {"claude-haiku-4-5": model_total(400, 0, cost)})
    import_paths([log.write(tmp_path / "session-1.jsonl")])
    [entry] = list_sessions()

    assert (entry.cost_text, entry.to_dict()["partial"]) == (f"{mark}$0.50", True)
    assert ("at least" in totals([entry.id]).sentence) == bool(mark)


@pytest.mark.parametrize("grown", [False, True], ids=["a total at the end", "a call after the total"])
def test_a_stored_agent_whose_file_has_gone_is_no_gap(tmp_path, grown):
    agent = exchange("Look", 700, prefix="agent", isSidechain=True, agentId="a1")
    file = agent.write(tmp_path / "session-1" / "subagents" / "workflows" / "wf_1" / "agent-a1.jsonl")
    log = Log()
    log.user("Go")
    log.reply(tool_use("t1", "Workflow", script="agent('Look')"))
    log.user(tool_result("t1", "Launched."), toolUseResult={"runId": "wf_1"})
    state_cost(log, 1700, 12)
    import_paths([log.write(tmp_path / "session-1.jsonl")])
    file.unlink()
    log.reply("All done.", 1100) if grown else log.user("Thanks")
    import_paths([log.write(tmp_path / "session-1.jsonl")])
    trace = open_trace(list_sessions()[0].open_request)

    assert (len(trace.session.threads), Covered(trace).gaps, Covered(trace).said) == (2, [], "")


@pytest.mark.parametrize(("cost", "qualifier"), [(0.25, "at least "), (0.0004, "about ")])
def test_the_realistic_cost_is_a_lower_bound_where_a_gap_matters(tmp_path, cost, qualifier):
    state_cost(log := exchange(prompt=100_000), 100_000, 6, {"claude-haiku-4-5": model_total(400, 0, cost)})
    replayer = replayer_for(log.open(tmp_path).session)
    figures = headline(compare(replayer, Policy()), Coverage.of(replayer.session, replayer.recorded))
    assert (figures[1].title, figures[1].qualifiers[0]) == ("Realistic cost", qualifier)
