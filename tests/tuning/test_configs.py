import json
import tomllib

import pytest
import yaml
from anthropic.types.beta import BetaCacheControlEphemeralParam, BetaContextManagementConfigParam
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from openai.types.responses.response_create_params import ContextManagement
from pydantic import ConfigDict, TypeAdapter, ValidationError

from ctxlab.agents.presets import presets
from ctxlab.levers.policy import Policy
from ctxlab.session.errors import InputError
from ctxlab.tuning.harnesses.anthropic_import import import_config
from ctxlab.tuning.harnesses.apis import ANTHROPIC_BODY
from ctxlab.tuning.harnesses.registry import HARNESSES, harness_of
from tests.sessions import what_if
from tests.tuning.given import looping

EVERYTHING = {
    "thinking.keep": 2,
    "clear": {"trigger": "60k", "keep": 5, "at_least": "20k", "exclude": "memory", "inputs": True},
    "compact.trigger": "150k",
    "cache.ttl": "1h",
}


def config(harness, settings, window=200_000):
    return HARNESSES[harness].config(Policy(settings), window)


def checked(sdk_type, value):
    """As the SDK's type reads it. A key that it does not know is refused."""
    adapter = TypeAdapter(list[sdk_type], config=ConfigDict(extra="forbid"))
    [read] = adapter.validate_python([value])  # `edits` is checked only as it is read, by the same adapter
    return read | {"edits": list(read["edits"])} if "edits" in read else read


@pytest.mark.parametrize(
    "settings", [EVERYTHING, {"clear.trigger": "off", "clear.uses": 30, "cache.mode": "on"}]
)
def test_anthropic_matches_its_sdk(settings):
    made = ANTHROPIC_BODY.config(Policy(settings), None)
    body = json.loads(made.text)
    assert checked(BetaContextManagementConfigParam, body["context_management"]) == body["context_management"]
    assert checked(BetaCacheControlEphemeralParam, body["cache_control"]) == body["cache_control"]
    assert made.gaps == []


def test_the_sdk_check_refuses_a_wrong_key():
    with pytest.raises(ValidationError):
        checked(BetaContextManagementConfigParam, {"edits": [{"type": "compact_20260112", "above": 1}]})


def test_anthropic_gets_thinking_first_and_its_headers():
    made = ANTHROPIC_BODY.config(Policy(EVERYTHING), None)
    edits = json.loads(made.text)["context_management"]["edits"]
    assert [edit["type"] for edit in edits] == [
        "clear_thinking_20251015",
        "clear_tool_uses_20250919",
        "compact_20260112",
    ]
    assert "context-management-2025-06-27,compact-2026-01-12" in made.notes[0]


def test_openai_matches_its_sdk():
    [entry] = json.loads(config("openai", {"compact.trigger": "off", "compact.share": 0.5}).text)[
        "context_management"
    ]
    assert checked(ContextManagement, entry) == {"type": "compaction", "compact_threshold": 100_000}


def test_the_langchain_config_runs():
    names = {"model": FakeListChatModel(responses=["summary"])}
    made = config("langchain", {**EVERYTHING, "compact.keep_recent": 4, "trim.trigger": "9k"})
    exec(made.text, names)
    _, summarising, editing, caching = names["middleware"]
    [edit] = editing.edits
    assert (edit.trigger, edit.keep, edit.exclude_tools, edit.clear_tool_inputs) == (
        60_000,
        5,
        ["memory"],
        True,
    )
    assert (summarising.trigger, summarising.keep, caching.ttl) == (
        ("tokens", 150_000),
        ("messages", 8),
        "1h",
    )
    # LangChain's clear_at_least stops a clearing, where ours gates it.
    assert edit.clear_at_least == 0
    assert "clear.at_least is 20k in the what-if, but the harness would use 0." in made.gaps


@pytest.mark.parametrize(
    ("harness", "settings", "read", "expected"),
    [
        (
            "claude-code",
            {"compact.trigger": "67k", "cap.tokens": "2k", "cap.per_tool": "mcp__*=9k", "cache.ttl": "1h"},
            json.loads,
            {
                "autoCompactEnabled": True,
                "autoCompactWindow": 100_000,
                "bashOutputMaxChars": 8000,
                "env": {"MAX_MCP_OUTPUT_TOKENS": "9000"},
                "promptCacheTtl": "1h",
                "subagentPromptCacheTtl": "1h",
            },
        ),
        (
            "codex",
            {"compact.trigger": "120k", "cap.tokens": "4k"},
            tomllib.loads,
            {"model_auto_compact_token_limit": 120_000, "tool_output_token_limit": 3333},
        ),
        (
            "gemini-cli",
            {"compact.trigger": "50k", "cap.tokens": "4k", "clear.keep_tokens": "9k", "clear.at_least": "5k"},
            json.loads,
            {
                "model": {"compressionThreshold": 0.047684},
                "tools": {"truncateToolOutputThreshold": 16_000},
            },
        ),
        (
            "opencode",
            {
                "compact.trigger": "120k",
                "compact.keep_tokens": "8k",
                "clear.keep_turns": 3,
                "cap.tokens": "4k",
            },
            json.loads,
            {
                "compaction": {
                    "auto": True,
                    "reserved": 80_000,
                    "preserve_recent_tokens": 8000,
                    "prune": True,
                },
                "tool_output": {"max_bytes": 16_000},
            },
        ),
        (
            "swe-agent",
            {"clear.trigger": "off", "clear.keep": 5, "clear.uses": 14, "cap.tokens": "4k"},
            yaml.safe_load,
            {
                "agent": {
                    "templates": {"max_observation_length": 16_000},
                    "history_processors": [{"type": "last_n_observations", "n": 5, "polling": 10}],
                }
            },
        ),
        (
            "openhands",
            {"compact.trigger": "90k", "compact.events": 60, "compact.keep_first": 2},
            lambda text: text.splitlines()[-1],
            "condenser = LLMSummarizingCondenser(llm=llm, max_size=60, keep_first=4, max_tokens=90000)",
        ),
    ],
)
def test_values_are_converted(harness, settings, read, expected):
    assert read(config(harness, settings).text) == expected


@pytest.mark.parametrize("name", presets())
def test_a_preset_is_fully_expressed_by_its_own_harness(name):
    harness = HARNESSES["anthropic" if name.startswith("anthropic") else name]
    assert harness.config(presets()[name].policy, 200_000).gaps == []


@pytest.mark.parametrize("harness", HARNESSES.values(), ids=HARNESSES)
def test_what_a_config_does_exports_without_gaps(harness):
    first = harness.config(Policy({**EVERYTHING, "cap.tokens": "3k", "supersede": {}}), 200_000)
    second = harness.config(first.policy, 200_000)
    assert first.gaps
    assert (second.text, second.gaps) == (first.text, [])


@pytest.mark.parametrize(
    ("harness", "settings", "message"),
    [
        ("anthropic", {"compact.trigger": 49_999}, "at least 50,000"),
        ("openai", {"compact.trigger": 999}, "at least 1,000"),
        ("claude-code", {"compact.trigger": 66_999}, "nearest trigger .* is 67,000"),
        ("claude-code", {"compact.trigger": 967_001}, "nearest trigger .* is 967,000"),
        ("claude-code", {"clear.trigger": "60k"}, "can set none of this"),
        ("gemini-cli", {"compact.trigger": "2M"}, "nearest trigger .* is 1,048,576"),
        ("opencode", {"compact.trigger": "300k"}, "within the window"),
        ("swe-agent", {"clear.keep": 0}, "at least 1"),
        ("openhands", {"compact.events": 11, "compact.keep_first": 2}, "at least 12"),
        ("codex", {"compact.enabled": False}, "No lever is on"),
    ],
)
def test_what_the_target_would_reject_is_refused(harness, settings, message):
    with pytest.raises(InputError, match=message):
        config(harness, settings)


def test_what_the_target_cannot_express_is_said():
    settings = {
        "cap.tokens": "2k",
        "clear.exclude": "Read,mcp__*",
        "compact": {"keep_recent": 2, "summary_tokens": 900},
    }
    assert config("anthropic", settings).gaps == [
        "The config cannot express “Cap tool output” as it is set.",
        "clear.exclude is Read, mcp__* in the what-if, but the harness would use Read.",
        "compact.keep_recent is 2 in the what-if, but the harness would use 0.",
        "compact.summary_tokens is an assumption of the what-if, which no config can hold.",
    ]


def test_a_conversion_from_the_window_needs_one():
    with pytest.raises(InputError, match="window"):
        config("opencode", {"compact.trigger": "90k"}, window=None)
    assert '"reserved": 10000' in config("opencode", {"compact.trigger": "90k", "model.window": "100k"}).text


@given(
    st.fixed_dictionaries(
        {"clear.keep": st.integers(0, 6), "clear.trigger": st.none() | st.integers(0, 90_000)},
        optional={
            "clear.at_least": st.integers(0, 30_000),
            "clear.inputs": st.booleans(),
            "clear.exclude": st.sampled_from([["Read"], ["a, b", 'é"']]),
            "compact.trigger": st.integers(50_000, 90_000),
            "thinking.keep": st.integers(1, 3),
            "cache.ttl": st.sampled_from(["5m", "1h"]),
        },
    )
)
def test_an_exported_config_imports_to_the_same_simulation(settings):
    settings["clear.uses"] = 8 if settings["clear.trigger"] is None else None
    imported, notes = import_config(config("anthropic", settings).text)
    session = looping(20)
    before, after = what_if(session, settings), what_if(session, imported.to_dict())
    assert [thread.bills for thread in after.threads] == [thread.bills for thread in before.threads]
    assert notes == []


EDIT = '{"type": "clear_tool_uses_20250919", "keep": {"type": "tool_uses", "value": 7}}'


@pytest.mark.parametrize(
    "text",
    [
        EDIT,
        f"[{EDIT}]",
        f'\ufeff{{"edits": [{EDIT}]}}\r\n',
        f'{{"model": "m", "messages": [], "context_management": {{"edits": [{EDIT}]}}}}',
        f'"context_management": {{"edits": [{EDIT}]}},',
        f'```json\n{{"edits": [{EDIT}]}}\n```',
        "client.create(messages=[{'role': 'user'}], tools=[{'type': 'bash'}],\n context_management={\n"
        "  'edits': [  # it's {cheap\n {'type': 'clear_tool_uses_20250919', 'clear_tool_inputs': False,\n"
        "  'trigger': {'type': 'input_tokens', 'value': 100_000},"
        " 'keep': {'type': 'tool_uses', 'value': 7},}]})",
    ],
)
def test_a_config_imports_however_it_was_copied(text):
    assert import_config(text) == (Policy({"clear.keep": 7}), [])


def test_an_import_replaces_only_what_the_api_governs():
    base = Policy({"cap.tokens": "2k", "compact.trigger": "9k", "clear.mode": "sliding"})
    assert import_config(EDIT, base)[0] == Policy({"cap.tokens": "2k", "clear.keep": 7})


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("claude-sonnet-4-5", {"thinking.keep": 1}),
        ("claude-haiku-4-5", {"thinking.keep": 1}),
        ("claude-sonnet-4-6", {}),
        ("claude-opus-4-5", {}),
        (None, {}),
    ],
)
def test_clear_thinking_without_keep_follows_the_model(model, settings):
    body = {"model": model, "context_management": {"edits": [{"type": "clear_thinking_20251015"}]}}
    assert import_config(json.dumps(body))[0] == Policy(settings)


def test_an_import_says_what_is_not_simulated():
    [note] = import_config('{"type": "clear_tool_uses_20250919", "clear_tool_inputs": ["Write"]}')[1]
    assert "not simulated" in note


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "Paste"),
        ("[" * 100_000, "Paste"),
        ('{"edits": [', "Paste"),
        ('{"edits": [{"type": "shrink"}]}', "shrink"),
        ('{"edits": [{"type": "compact_20260112", "triger": null}]}', "triger"),
        ('[{"type": "compact_20260112", "trigger": {"type": "input_tokens", "value": 9}}]', "50,000"),
        (f"[{EDIT}, {EDIT}]", "two edits"),
        (EDIT.replace("7", "-1"), ">= 0"),
    ],
    ids=range(8),
)
def test_a_bad_paste_gets_a_message(text, message):
    with pytest.raises(InputError, match=message):
        import_config(text)


def test_the_command_writes_and_imports(ctxlab, tmp_path):
    written = ctxlab("config", "anthropic", "--set", "clear.trigger=60k", "--set", "cap.tokens=2k")
    assert "cannot express “Cap tool output”" in written.err
    assert "context_management" in json.loads(written.out)
    assert "client.beta.messages" in ctxlab("config", "anthropic", "--set", "clear.keep=1", "--python").out
    (tmp_path / "config.json").write_text(written.out, "utf-16")
    imported = ctxlab("config", "--import", tmp_path / "config.json")
    assert Policy(tomllib.loads(imported.out)) == Policy({"clear.trigger": "60k"})
    assert ctxlab("config", "claude-code", "--set", "compact.trigger=50k").status == 2


def test_the_harness_of_a_trace():
    assert harness_of("opencode", "claude-opus-4-6").key == "opencode"
    models = ("claude-opus-4-6", "gpt-5", "qwen3")
    assert [harness_of("otel", model).key for model in models] == ["anthropic", "openai", "langchain"]
