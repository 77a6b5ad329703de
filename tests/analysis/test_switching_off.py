"""Switching off what a session carried: the lever, the finding's remedy and each agent's switches."""

import json

import pytest

from ctxlab.agents.own_config import own_config
from ctxlab.agents.registry import AGENTS
from ctxlab.analysis.dead_weight import how_to_switch_off
from ctxlab.analysis.inventory import Weight, total_cost
from ctxlab.export.report import Report
from ctxlab.levers.policy import Policy, policy_warnings
from ctxlab.session.blocks import EditKind
from ctxlab.storage.load import replayer_for
from ctxlab.tuning.harnesses.registry import HARNESSES
from tests.analysis.test_inventory import FILE, SERVER, SKILL, TOOL, fall, finding, weights
from tests.loaded_log import NOTES, LoadedLog, loaded_log


@pytest.fixture
def trace(tmp_path):
    return loaded_log().open(tmp_path)


def warnings(trace, settings):
    return " ".join(Report.of(trace, replayer_for(trace.session), Policy(settings)).warnings())


def test_an_item_costs_what_switching_it_off_saves(trace):
    found, replayer = weights(trace), replayer_for(trace.session)
    for key, name, item in (
        ("servers", "zq.drive", "zq_drive"),
        ("skills", "zq-dep*", "zq-deploy"),
        ("memory_files", "CLAUDE.md", NOTES),
        ("tools", "NotebookEdit", "NotebookEdit"),
    ):
        policy = Policy({f"switch_off.{key}": name})
        assert fall(trace, policy) == pytest.approx(found[item].tokens, abs=1)
        saving = replayer.recorded.cost - replayer.simulate(policy).cost
        assert saving == pytest.approx(found[item].cost, abs=1e-5)
        left = {name: each.tokens for name, each in weights(trace, policy).items()}
        assert left == pytest.approx({name: each.tokens for name, each in found.items()} | {item: 0}, abs=1)


def test_what_was_used_stays_and_the_report_says_so(trace):
    settings = {"switch_off.servers": "wiki", "switch_off.skills": "zq-triage"}
    assert fall(trace, Policy(settings)) == 0
    assert "The session used wiki and zq-triage" in warnings(trace, settings)
    assert "in 1 model response" in warnings(trace, {"switch_off.memory_files": NOTES})


def test_shortened_skills_take_up_the_room_that_others_leave(tmp_path):
    trace = loaded_log(shortened=["zqkit:forms"]).open(tmp_path)
    found, settings = weights(trace), {"switch_off.skills": "zq-deploy,zqkit:slides"}
    freed = found["zq-deploy"].tokens + found["zqkit:slides"].tokens
    assert fall(trace, Policy(settings)) == pytest.approx(freed - (100 - found["zqkit:forms"].tokens), abs=2)
    assert "shortened its list" in warnings(trace, settings)


def test_the_findings_config_switches_off_just_what_its_saving_counts(trace):
    found, made = weights(trace), finding(trace)
    assert made.title == "The agent carried 2 MCP servers and 4 skills that it never used"
    assert "Those of zqkit were all unused" in made.detail
    assert json.loads(made.remedy.config.text) == {
        "deniedMcpServers": [{"serverName": "zq.drive"}],
        "permissions": {"deny": ["mcp__claude_ai_Zq_Mail"]},
        "skillOverrides": {"zq-deploy": "user-invocable-only"},
    }
    saving = total_cost(found[name] for name in ("zq_drive", "claude_ai_Zq_Mail", "zq-deploy"))
    assert made.remedy.saving == pytest.approx(saving, rel=0.01) and made.dollars > saving
    replayer, again = replayer_for(trace.session), own_config("settings.json", made.remedy.config.text)
    assert replayer.simulate(again).cost == replayer.simulate(made.remedy.policy).cost
    assert policy_warnings(again) == ()
    assert HARNESSES["claude-code"].config(made.remedy.policy, None).text == made.remedy.config.text


def test_a_file_that_switches_off_what_the_session_never_had_gives_the_record(trace):
    replayer = replayer_for(trace.session)
    policy = own_config(
        "settings.json", '{"deniedMcpServers": [{"serverName": "other"}, 3], "skillOverrides": 1}'
    )
    assert replayer.simulate(policy) is replayer.recorded


def test_settings_that_remove_less_than_the_what_if_are_named():
    text = (
        '{"permissions": {"deny": ["mcp__wiki", "Bash(rm *)"]}, '
        '"skillOverrides": {"workflow-authoring": "off"}}'
    )
    policy = own_config("settings.json", text)
    assert policy.switched_off == [(SERVER, "wiki"), (SKILL, "workflow-authoring")]
    assert [each.split()[0] for each in policy_warnings(policy)] == ["skillOverrides", "permissions.deny"]


@pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
def test_each_agent_reads_back_the_switches_that_it_writes(agent):
    items = [(SERVER, "drive"), (SKILL, "pdf"), (FILE, "/p/NOTES.md"), (TOOL, "fetch")]
    in_file = {each for each in items if agent.switches.table(*each)}
    config = own_config(agent.file, agent.write({}, (), items))
    assert (config.agent, set(config.switched_off)) == (agent, in_file) and in_file
    for kind, name in items:
        how = how_to_switch_off(Weight(kind, name, 1, 0, 0, agent.key))
        assert (name in how and agent.file in how) if (kind, name) in in_file else how.endswith(".")


def test_a_config_names_what_it_cannot_switch_off():
    config = HARNESSES["claude-code"].config(Policy({"switch_off.skills": "pdf,kit:forms"}), None)
    assert json.loads(config.text) == {"skillOverrides": {"pdf": "user-invocable-only"}}
    assert "kit:forms" in config.gaps[0] and "/plugin" in config.gaps[0]


def test_a_name_that_matches_nothing_gets_a_warning(trace):
    assert "nothing called drive," in warnings(trace, {"switch_off.servers": ["drive", "claude_ai_Zq_Mail"]})
    assert "nothing called drive," in warnings(trace, {"switch_off.servers": ["drive"]})
    assert "nothing called" not in warnings(trace, {"switch_off.servers": ["zq.drive", "claude*"]})


def test_switching_off_moves_the_agents_compactions_only_if_it_frees_much(tmp_path):
    log, text = LoadedLog(), "## zq-large\n" + "Page through the results. " * 3000
    log.attach("mcp_instructions_delta", text, addedNames=["zq-large"], addedBlocks=[text])
    for call in range(120):
        log.use("Read", file_path=f"/src/{call}")
        log.prompt += 1450
        if call == 99:
            log.compact("A summary.", trigger="auto")
            log.prompt, log._cached = 9000, 0
    replayer = replayer_for(log.open(tmp_path).session)

    def compactions(run):
        return [(edit.call, edit.simulated) for edit in run.main.edits if edit.kind is EditKind.COMPACT]

    def under_agent(settings):
        return replayer.simulate(AGENTS["claude-code"].policy({}).with_settings(settings))

    little = {"switch_off.skills": ["zq-deploy"]}
    assert compactions(under_agent(little)) == compactions(replayer.recorded) == [(100, False)]
    assert under_agent(little).cost == replayer.simulate(Policy(little)).cost < replayer.recorded.cost
    [(call, simulated)] = compactions(under_agent({"switch_off.servers": ["zq-large"]}))
    assert call > 105 and simulated
