"""The one-pass reading of a plain log gives the whole reader's calls, or leaves the log to it."""

import random
from datetime import UTC, datetime

import pytest

from ctxlab.readers.agents.claude_code import plain_records, reader
from ctxlab.readers.agents.claude_code.plain_records import NotPlain
from ctxlab.readers.registry import read_trace
from ctxlab.readers.source import Source
from ctxlab.session.blocks import REPLY_LAYERS
from tests.readers.claude_log import MODEL, Log, exchange, text, tool_result, tool_use
from tests.shared_traces import TRACES, needs_shared


def calls_of(transcript):
    pieces = transcript.pieces
    return [
        (
            *(call.model, call.time, call.usage.counts, call.tool_uses, call.price_variant),
            [pieces[i].text for i in call.reply if pieces[i].layer in REPLY_LAYERS][:1],
        )
        for call in transcript.calls()
    ]


def is_read_plainly(path):
    try:
        plain = reader._read_plain(Source(path, usage_only=True))
    except NotPlain:
        return False
    assert calls_of(plain) == calls_of(read_trace(path)[1].transcript), path.name
    return True


class TangledLog(Log):
    """A log with everything that real ones do to their links and their clocks, and more often."""

    def __init__(self, rng, **common):
        super().__init__(**common)
        self.rng, self.prompt = rng, 1000
        self.user("Start")
        for _ in range(rng.randint(2, 14)):
            rng.choice([self.call] * 5 + [self.aside, self.aside, self.branch, self.compaction])()
        self.call()
        if rng.random() < 0.2:
            at = rng.randrange(len(self.rows) - 1)
            self.rows[at : at + 2] = self.rows[at + 1], self.rows[at]
        if rng.random() < 0.2:
            self.rows += self.rows[: rng.randrange(len(self.rows))]

    def add(self, kind, **fields):
        self._second += self.rng.choice([0, 0, 0, 0, 3, 200, -3])
        return super().add(kind, **fields)

    def any_row(self):
        return self.rng.choice(self.rows)["uuid"]

    def call(self):
        rng, name = self.rng, f"{self._prefix}-{len(self.rows)}"
        self.prompt += rng.randint(-100, 500)
        tools = [tool_use(f"{name}-{n}", command=name) for n in range(rng.randint(0, 3))]
        opening = rng.choice([[], [text("")], [text(name)], [{"type": "thinking", "thinking": name}]])
        usage = rng.choice(
            [
                {},
                {"cache_read_input_tokens": 50, "service_tier": "priority", "speed": "fast"},
                {"cache_creation_input_tokens": 9, "cache_creation": {"ephemeral_1h_input_tokens": 12}},
                {"server_tool_use": {"web_search_requests": 2}, "iterations": [{"type": "message"}]},
            ]
        )
        waiting = []
        for block in [*opening, *tools] or [text("Done")]:
            row = self.reply(block, self.prompt, rng.randint(1, 9), id=name, usage=usage)
            waiting += [(block["id"], row)] if "id" in block else []
            if waiting and rng.random() < 0.2:
                self.user(tool_result(waiting.pop()[0], "Early"))
        for tool_id, row in waiting:
            if rng.random() < 0.1:
                self.call()
            self.user(tool_result(tool_id, "Result"), parentUuid=rng.choice([row, self.last]))

    def aside(self):
        before = self.last
        self.rng.choice(
            [
                lambda: self.user("More"),
                lambda: self.add("progress"),
                lambda: self.add("system", subtype="api_error", parentUuid=self.any_row()),
                lambda: self.add("attachment", attachment={"type": "todo", "content": "List"}),
                lambda: self.reply("No response", 0, 0, model="<synthetic>"),
                lambda: self.rows.append({"type": "summary", "summary": "Title", "uuid": ""}),
            ]
        )()
        self.last = self.rng.choice([before, self.last])

    def branch(self):
        self.last = self.rng.choice([None, "absent", self.any_row(), self.any_row()])

    def compaction(self):
        kept = self.rng.choice([{}, {"preservedMessages": {"uuids": [self.last]}}])
        before = self.last
        self.compact("Summary", **kept)
        self.last = self.rng.choice([self.last, self.last, before, self.any_row(), None])


def test_tangled_logs(tmp_path):
    rng, plain = random.Random(1), 0
    for number in range(400):
        log = TangledLog(rng)
        if rng.random() < 0.3:
            agent = TangledLog(rng, prefix="agent", isSidechain=True, agentId="a1")
            agent.rows[:0] = [row | agent._common for row in log.rows[: rng.choice([0, 6])]]
            agent.write(tmp_path / str(number) / "session-1" / "subagents" / "agent-a1.jsonl")
        plain += is_read_plainly(log.write(tmp_path / str(number) / "session-1.jsonl"))
    assert 100 < plain < 400  # both ways are taken


@needs_shared
def test_real_logs_are_plain_unless_they_are_damaged_or_hold_their_sub_agents():
    others = [path.parent.name for path in TRACES.glob("claude-code/*/*.jsonl") if not is_read_plainly(path)]
    assert sorted(others) == ["session-share-images", "viewer-inline-sidechains"]


@pytest.mark.parametrize(("output", "is_plain"), [(6, True), (60, False)])
def test_a_total_that_adds_output_needs_the_whole_replies(tmp_path, output, is_plain):
    log = exchange()
    log.rows.append(
        {"type": "cost-state", "modelUsage": {MODEL: {"inputTokens": 1000, "outputTokens": output}}}
    )
    assert is_read_plainly(log.write(tmp_path / "session-1.jsonl")) == is_plain
    assert log.open(tmp_path).session.threads[0].calls[0].usage.output == output


@pytest.mark.parametrize(
    "change",
    [
        lambda row: row.update(costUSD=0.5),
        lambda row: row.update(timestamp=datetime(2200, 1, 1, tzinfo=UTC).isoformat()),
        lambda row: row.pop("uuid"),
        lambda row: row["message"].update(stop_reason="refusal"),
        lambda row: row["message"].update(content="Plain text"),
        lambda row: row["message"]["usage"].update(input_tokens="1000"),
        lambda row: row["message"]["usage"].update(iterations=[{"type": "compaction", "input_tokens": 5}]),
    ],
)
def test_a_reply_that_needs_another_rule_is_left_to_the_whole_reader(tmp_path, change):
    log = exchange()
    assert is_read_plainly(log.write(tmp_path / "session-1.jsonl"))
    change(log.rows[-1])
    assert not is_read_plainly(log.write(tmp_path / "session-1.jsonl"))
    log.open(tmp_path)


def test_a_large_file_is_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(plain_records, "MOST_BYTES", 100)
    assert not is_read_plainly(exchange().write(tmp_path / "session-1.jsonl"))


def test_the_head_ends_at_the_first_message_only_in_the_sessions_own_file(tmp_path):
    log = exchange(cwd="/repo")
    heads = [Source(log.write(tmp_path / name)).head for name in ("session-1.jsonl", "renamed.jsonl")]
    assert heads == [log.rows[:1], log.rows]
