"""Records that agents seldom write: a repeated id, a new type, or no counts."""

import pytest

from tests.readers import test_codex as codex
from tests.readers import test_opencode as opencode
from tests.readers import test_openhands as openhands
from tests.readers import test_pi as pi
from tests.readers.agent_logs import opened, prompts
from tests.readers.claude_log import exchange


def test_openhands_calls_keep_apart_under_one_response_id(tmp_path):
    events = [each for name in "ab" for each in (openhands.action(name, "same"), openhands.result(name))]
    ledger = {"token_usages": [{"response_id": "same", "prompt_tokens": size} for size in (900, 950)]}
    trace = openhands.conversation(tmp_path, [*openhands.OPENING, *events], agent=ledger)

    assert (prompts(trace), len(trace.session.threads)) == ([900, 950], 1)


NEW = {"type": "bookmark", "name": "Chapter one", "seen": [{"by": "me"}]}
GEMINI = [
    {"sessionId": "s", "projectHash": "p"},
    {"id": "1", "type": "gemini", "content": "b", "tokens": {"input": 9}},
]
WITH_RECORD = {
    "claude-code": lambda new: [*exchange().rows, new],
    "codex": lambda new: [*codex.OPENING, *codex.turn("a", "b", 900, 900), new],
    "gemini-cli": lambda new: [*GEMINI, new, {**new, "id": "2"}],
    "pi": lambda new: pi.tree(*pi.TWO_TURNS, new),
    "opencode": lambda new: [opencode.export(*opencode.TWO_TURNS, opencode.message("user", 9, new))],
    "openhands": lambda new: [*openhands.OPENING, openhands.action("a"), {**new, "kind": "Bookmark"}],
}


@pytest.mark.parametrize("agent", WITH_RECORD)
@pytest.mark.parametrize(
    ("fields", "warnings"), [({}, 0), ({"data": {"text": "Hello"}}, 1), ({"usage": {"input": 9}}, 1)]
)
def test_a_new_record_type_is_a_warning_only_if_it_holds_text_or_usage(tmp_path, agent, fields, warnings):
    session = opened(tmp_path, WITH_RECORD[agent]({**NEW, **fields})).session

    assert (session.format, len(session.warnings)) == (agent, warnings)


@pytest.mark.parametrize(
    "records",
    [
        [*codex.OPENING, *codex.turn("a", "b", 0, 0)],
        pi.tree(*pi.turn("a", "b", 0)),
        [opencode.export(*opencode.turn(0, "a", "b", 0))],
        [GEMINI[0], {"id": "0", "type": "user", "content": "a"}, {**GEMINI[1], "tokens": {"input": 0}}],
        [
            {"role": "user", "content": "a"},
            {"role": "assistant", "content": "b", "usage": {"prompt_tokens": 0}},
        ],
        [{"role": role, "parts": [{"type": "text", "text": "a"}]} for role in ("user", "assistant")],
        [{"role": role, "text": "a"} for role in ("user", "assistant")],
    ],
    ids=["codex", "pi", "opencode", "gemini", "chat", "parts", "text"],
)
def test_a_trace_with_text_and_no_counts_is_estimated_and_never_zero(tmp_path, records):
    [call] = opened(tmp_path, records).session.threads[0].calls

    assert call.estimated
    assert min(call.usage.prompt, call.usage.output) > 0
