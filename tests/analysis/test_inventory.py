"""The inventory of what a session carried, and the part of its prompt that is not recorded."""

import gzip
import json

import pytest
from msgspec.structs import replace

import ctxlab
from ctxlab.analysis.dead_weight import advice_for
from ctxlab.analysis.findings.find import find
from ctxlab.analysis.inventory import REDACTED_NAMES, add_up, inventory
from ctxlab.analysis.money import divide_cost
from ctxlab.analysis.unrecorded import by_agent, unrecorded
from ctxlab.export.html_report import html_bytes
from ctxlab.levers.policy import Policy
from ctxlab.providers.tokenizer import count_tokens
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.errors import InputError
from ctxlab.session.items import ItemKind
from ctxlab.storage.annotations import Annotations
from ctxlab.storage.importing import import_paths
from ctxlab.storage.load import load_trace, open_trace, replayer_for
from tests.loaded_log import GROWTH, HIDDEN, NOTES, RULES, loaded_log, skill_line, tool_names
from tests.readers.claude_log import Log
from tests.shared_traces import MANIFEST, needs_shared, shared_trace
from tests.storage.helpers import document, share

SERVER, SKILL, FILE, TOOL = ItemKind


@pytest.fixture
def trace(tmp_path):
    return loaded_log().open(tmp_path)


def weights(trace, policy=None):
    run = replayer_for(trace.session).simulate(policy or Policy())
    return {each.name: each for each in inventory(trace.session, run)}


def fall(trace, policy):
    """By how much the last prompt shrinks."""
    replayer = replayer_for(trace.session)
    return replayer.recorded.main.prompt[-1] - replayer.simulate(policy).main.prompt[-1]


def finding(trace):
    replayer = replayer_for(trace.session)
    return next(each for each in find(trace, replayer.recorded, replayer) if each.rule == "dead-weight")


def request_log(tmp_path, system, tools=(), calls=()):
    """A list of messages with this system prompt, whose agent makes these calls."""
    messages = [{"role": "system", "content": system}, {"role": "user", "content": "Go."}]
    for number, (name, arguments) in enumerate(calls):
        call = {
            "id": f"c{number}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": f"c{number}", "content": "ok"})
    messages.append({"role": "assistant", "content": "Done."})
    defined = [
        {"type": "function", "function": {"name": name, "description": "Finds. " * 50}} for name in tools
    ]
    path = tmp_path / "request.json"
    path.write_text(json.dumps({"model": "gpt-4o", "messages": messages, "tools": defined}), "utf-8")
    return open_trace(OpenRequest(path))


def test_claude_codes_listings_are_divided_among_their_items(trace):
    found = weights(trace)
    assert {
        name: (each.kind, each.uses, each.tools) for name, each in found.items() if each.uses or each.tools
    } == {
        "zq_drive": (SERVER, 0, 120),
        "claude_ai_Zq_Mail": (SERVER, 0, 40),
        "wiki": (SERVER, 2, 5),
        "zq-triage": (SKILL, 1, 0),
        NOTES: (FILE, 1, 0),
        "Skill": (TOOL, 1, 0),
        "Bash": (TOOL, 1, 0),
    }
    assert {name for name, each in found.items() if each.is_dead} == {
        *("zq_drive", "claude_ai_Zq_Mail", "NotebookEdit"),
        *("zq-deploy", "zqkit:forms", "zqkit:slides", "workflow-authoring"),
    }
    mail = count_tokens("\n".join(tool_names("claude_ai_Zq_Mail")))
    assert found["zq-deploy"].tokens / found["claude_ai_Zq_Mail"].tokens == pytest.approx(
        count_tokens(skill_line("zq-deploy")) / mail, rel=0.1
    )
    assert found[NOTES].tokens > 2 * found[RULES].tokens > 0 == found["Bash"].tokens


def test_a_slash_command_uses_a_skill_unless_it_is_the_agents_own(tmp_path):
    log = loaded_log()
    for command in ("/forms", "/compact"):
        log.user(f"<command-name>{command}</command-name>")
        log.say("Done.")
    found = weights(log.open(tmp_path))
    assert found["zqkit:forms"].uses == 1 and "compact" not in found


def test_a_skills_command_counts_in_a_log_that_lists_no_skills(tmp_path):
    log = Log()
    log.user("<command-message>release</command-message>\n<command-name>/release</command-name>")
    log.reply("Done.")
    log.user("<command-name>/model</command-name>\n<command-message>model</command-message>")
    log.reply("Done.", 1100)
    assert {name: each.uses for name, each in weights(log.open(tmp_path)).items()} == {"release": 1}


@pytest.mark.parametrize(
    ("system", "tools", "calls", "expected"),
    [
        (
            "<skills_instructions>\n## Skills\n### Available skills\n- pdf: Forms. (file: /s/pdf/SKILL.md)\n"
            "- mail:send: (file: r0/send/SKILL.md)\n"
            "### How to use\n- Discovery: read it.\n</skills_instructions>\n"
            "<tools>\nDeferred tool namespaces:\n- goals: Goals.\n- mcp__drive: Records.\n"
            "- mcp__wiki: Pages.\n</tools>",
            [],
            [("exec", "await tools.mcp__drive__find({}); cat /s/pdf/SKILL.md")],
            {"pdf": (SKILL, 1), "mail:send": (SKILL, 0), "drive": (SERVER, 1), "wiki": (SERVER, 0)},
        ),
        (
            "# AGENTS.md instructions for C:\\shop\n\n<INSTRUCTIONS>\nBe brief.\n</INSTRUCTIONS>",
            [],
            [],
            {"C:\\shop\\AGENTS.md": (FILE, 0)},
        ),
        (
            "<available_skills>\n  <skill>\n    <name>pdf</name>\n  </skill>\n</available_skills>\n"
            "<loaded_context>\n--- Context from: /p/GEMINI.md ---\nBe brief.\n\n"
            "The following are instructions "
            "provided by the tool server 'my_drive':\nPage.\n</loaded_context>",
            ["mcp_my_drive_find", "mcp_wiki_find"],
            [("mcp_my_drive_find", {}), ("activate_skill", {"name": "pdf"})],
            {"pdf": (SKILL, 1), "/p/GEMINI.md": (FILE, 0), "my_drive": (SERVER, 1), "wiki": (SERVER, 0)},
        ),
        (
            'Instructions from: /p/AGENTS.md\nBe brief.\n<mcp_instructions>\n  <server name="drive">\nPage.\n'
            "  </server>\n</mcp_instructions>",
            ["drive_find", "drive_list", "read"],
            [("drive_find", {})],
            {"/p/AGENTS.md": (FILE, 0), "drive": (SERVER, 1), "read": (TOOL, 0)},
        ),
        (
            "# MCP Server Instructions\n\n## claude.ai Mail\nPage.\n## Tips\nMore.\n"
            "## wiki\nRead.\n</system-reminder>"
            "The following deferred tools are now available:\nWebFetch\nmcp__wiki__find\n\nMore words\n"
            "</system-reminder>The following skills are available for use with the Skill tool:\n\n"
            "- pdf: Forms.\n"
            "</system-reminder>Codebase and user instructions are shown below.\n\n"
            "Contents of /p/CLAUDE.md (project instructions):\n\nBe brief.",
            [],
            [],
            {"claude_ai_Mail": (SERVER, 0), "wiki": (SERVER, 0), "WebFetch": (TOOL, 0), "pdf": (SKILL, 0)}
            | {"/p/CLAUDE.md": (FILE, 0)},
        ),
    ],
    ids=["codex", "codex-notes", "gemini", "opencode", "claude-code"],
)
def test_each_agents_wording_is_found_in_any_format(tmp_path, system, tools, calls, expected):
    found = weights(request_log(tmp_path, system, tools, calls))
    assert {name: (each.kind, each.uses) for name, each in found.items() if each.tokens} == expected


def test_a_tool_in_a_servers_namespace_counts_under_that_server(tmp_path):
    tools = [{"type": "namespace", "name": "mcp__drive", "tools": [{"type": "function", "name": "find"}]}]
    items = [
        {"role": "user", "content": "Go."},
        {
            "type": "function_call",
            "namespace": "mcp__drive",
            "name": "find",
            "call_id": "a",
            "arguments": "{}",
        },
        {"type": "function_call_output", "call_id": "a", "output": "ok"},
        {"role": "assistant", "content": "Done."},
    ]
    (path := tmp_path / "log.json").write_text(
        json.dumps({"model": "gpt-5", "tools": tools, "input": items}), "utf-8"
    )
    (drive,) = weights(open_trace(OpenRequest(path))).values()
    assert (drive.name, drive.uses, drive.tools) == ("drive", 1, 1) and drive.tokens


def test_sessions_add_up_and_one_use_anywhere_keeps_an_item(tmp_path, trace):
    log = loaded_log()
    log.use("mcp__zq_drive__find_record_0")
    sessions = weights(trace), weights(log.open(tmp_path / "other"))
    total = add_up(each for found in sessions for each in found.values())
    drive = next(each for each in total if each.name == "zq_drive")
    assert (drive.sessions, drive.sessions_used, drive.uses) == (2, 1, 1)
    assert drive.tokens == pytest.approx(sessions[0]["zq_drive"].tokens, rel=0.02)
    assert drive.cost == pytest.approx(sum(found["zq_drive"].cost for found in sessions))
    assert advice_for(total).settings == {
        "switch_off.servers": ["claude_ai_Zq_Mail"],
        "switch_off.skills": ["zq-deploy"],
    }


def test_a_redacted_file_keeps_the_figures_and_none_of_the_users_names(tmp_path, trace):
    policy = Policy(
        {"switch_off": {"servers": ["zq.drive", "zq-absent"], "skills": "zqkit:*", "memory_files": RULES}}
    )
    file = share(tmp_path, trace, Annotations(policy), redact=True)
    assert b"zq" not in gzip.decompress(file.read_bytes()).lower()
    copy = load_trace(OpenRequest(file))
    before, after = (
        sorted((each.kind, each.tokens, each.uses, each.cost) for each in weights(one).values())
        for one in (trace, copy.trace)
    )
    assert before == after and weights(copy.trace)["wiki"].uses == 2
    assert fall(copy.trace, copy.annotations.policy) == fall(trace, policy) > 0
    remedy = finding(copy.trace).remedy
    assert (remedy.saving, remedy.config) == (finding(trace).remedy.saving, None)
    total = add_up(weights(copy.trace).values())
    assert sorted(each.uses for each in total if (each.kind, each.name) == (SKILL, REDACTED_NAMES)) == [0, 1]
    assert advice_for(total) is None


def test_the_library_keeps_the_inventory(tmp_path, trace):
    path = tmp_path / "session-1.jsonl"
    import_paths([path])
    path.unlink()
    assert weights(open_trace(OpenRequest(path, library_id=1))) == weights(trace)


def test_a_file_whose_items_count_a_token_twice_is_refused(tmp_path, trace):
    content = document(file := share(tmp_path, trace))
    content["session"]["items"] *= 2
    file.write_bytes(gzip.compress(json.dumps(content).encode()))
    with pytest.raises(InputError, match="more than the whole of a block"):
        open_trace(OpenRequest(file))


def test_not_recorded_divides_into_the_prefix_and_later_growth(trace):
    run = replayer_for(trace.session).recorded
    hidden = unrecorded(trace.session, run)
    row = next(each for each in divide_cost(run, trace.session).by_layer if each.title == "Not recorded")
    assert [(part.title, part.dollars) for part in row.parts] == [
        ("Fixed prefix", hidden.prefix),
        ("Later growth", hidden.growth),
    ]
    # A write at $6.25 a million, and then reads at $0.50.
    assert hidden.prefix == pytest.approx(hidden.prefix_tokens * (6.25 + 4 * 0.5) / 1e6)
    assert hidden.prefix_tokens == pytest.approx(HIDDEN, rel=0.15)
    assert hidden.growth == pytest.approx(GROWTH * (6.25 + 2 * 0.5) / 1e6, rel=0.1)
    assert hidden.is_large and "/context" in hidden.explanation()
    both, codex = by_agent([hidden, replace(hidden, format="codex"), hidden])
    assert (both.prefix, both.share, both.prefix_tokens) == (
        2 * hidden.prefix,
        hidden.share,
        hidden.prefix_tokens,
    )
    assert "prompt-input" in codex.explanation()


def test_the_reports_show_it_all_and_keep_names_as_text(tmp_path):
    log = loaded_log()
    log.attach("instructions", "Hello. " * 50, files=[{"path": "/<b>x</b>.md", "content": "Hello. " * 50}])
    log.say("Done.")
    page = html_bytes(log.open(tmp_path), Annotations()).decode()
    assert "deniedMcpServers" in page and "is a fixed prefix" in page
    assert "&lt;b&gt;x" in page and "<b>x" not in page
    first = ctxlab.simulate(ctxlab.load(tmp_path / "session-1.jsonl")).to_dict()["inventory"][0]
    assert (
        first.keys() == {"kind", "name", "tokens", "uses", "cost", "sessions"} and first["name"] == "zq_drive"
    )


@needs_shared
@pytest.mark.parametrize(
    "path", [entry["path"] for entry in MANIFEST if entry["path"].startswith(("claude", "codex"))]
)
def test_no_layer_of_a_real_trace_is_divided_into_more_than_it_cost(path):
    session = shared_trace(path).session
    money = divide_cost(replayer_for(session).recorded, session)
    for row in money.by_layer if money else ():
        assert not row.parts or sum(part.dollars for part in row.parts) == pytest.approx(row.dollars)


@needs_shared
def test_a_real_session_with_28_idle_servers():
    path = next(each["path"] for each in MANIFEST if each["path"].startswith("claude-code/entire-graph"))
    session = shared_trace(path).session
    found = inventory(session, replayer_for(session).recorded)  # a server and a skill share a name
    servers, skills = ([each for each in found if each.kind is kind] for kind in (SERVER, SKILL))
    assert (len(servers), sum(each.tools for each in servers), sum(each.uses for each in servers)) == (
        28,
        692,
        0,
    )
    assert (len(skills), sum(each.uses > 0 for each in skills)) == (77, 4)  # it wrote the last one itself
