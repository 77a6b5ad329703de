"""A recommendation starts from the settings that the logs show, and can undo any that would void it."""

import json

import pytest
from msgspec.structs import replace

from ctxlab.agents.registry import AGENTS
from ctxlab.analysis.comparison import compare
from ctxlab.levers.policy import Policy
from ctxlab.storage.load import replayer_for
from ctxlab.tuning.advice import CHANGE_NOTHING
from ctxlab.tuning.choice import Limits, Preference
from ctxlab.tuning.harnesses.registry import HARNESSES
from ctxlab.tuning.search import setups_of
from ctxlab.tuning.table import RECORD
from tests.sessions import CLAUDE, Script
from tests.tuning.given import study_of

CLAUDE_CODE = AGENTS["claude-code"]


def uncompacted(calls, result=1500):
    """Claude Code would compact at 167k, so one that passes that shows that it was told not to."""
    session = Script(2000, CLAUDE).user(100).loop(calls, result).call().session()
    return replace(session, format="claude-code")


@pytest.mark.parametrize("short_ones", [0, 3])
def test_advice_to_compact_turns_automatic_compaction_on(short_ones):
    sessions = [uncompacted(115), *(uncompacted(2 + each) for each in range(short_ones))]

    result = study_of(*sessions).recommend(Policy(), Limits())

    written = json.loads(result.advice.config.text)
    assert written["autoCompactEnabled"] is True
    assert "autoCompactEnabled = true" in result.advice.title
    replayed = [compare(replayer_for(each), CLAUDE_CODE.policy(written)).realistic.cost for each in sessions]
    point = result.to_dict()["recommended"]
    assert point["cost_with_refetches"] == pytest.approx(sum(replayed))
    assert point["compactions"] > 0


def test_a_session_that_grows_too_fast_is_told_what_it_could_save():
    study = study_of(uncompacted(44, 4000))

    mildest = study.recommend(Policy(), Limits()).advice
    cheapest = study.recommend(Policy(), Limits(), preference=Preference.CHEAPEST).advice

    assert mildest.title == CHANGE_NOTHING
    assert "autoCompactEnabled = true would save" in mildest.verdict[1]
    assert "its trigger is below" in mildest.verdict[1]
    assert cheapest.config.values["autoCompactEnabled"] is True


@pytest.mark.parametrize(
    ("key", "off"),
    [
        ("claude-code", {"autoCompactEnabled": False}),
        ("opencode", {"compaction.auto": False}),
        ("opencode", {"limit.context": 0}),
    ],
)
def test_every_trigger_that_is_searched_can_fire(key, off):
    agent = AGENTS[key]
    setup = agent.setup(uncompacted(2))
    for grid in HARNESSES[key].grids(agent.policy(off), [setup.model], setup):
        moves_it = agent.trigger_key in grid.values[0]
        assert (agent.trigger(grid.policies[0].values, setup) is not None) is moves_it


def test_only_sessions_long_enough_to_show_the_trigger_have_a_say_in_it():
    def usual(*sessions):
        return setups_of("claude-code", study_of(*sessions).view([RECORD]).profiles)[0].shown

    def compacted():
        script = Script(2000, CLAUDE).user(100).loop(4, 41_000).call().loop(1, 3000).compact(1000).call()
        return replace(script.session(), format="claude-code")

    assert usual(uncompacted(115), uncompacted(2), uncompacted(3)) == (("autoCompactEnabled", False),)
    assert usual(uncompacted(115), compacted(), compacted()) == ()


@pytest.mark.parametrize("other", ["codex", "gemini-cli", "pi", "messages"])
def test_the_advice_is_for_the_costliest_agent_and_takes_no_saving_from_the_others(other):
    others = [replace(uncompacted(10 + each), format=other) for each in range(4)]
    alone = study_of(uncompacted(115)).recommend(Policy(), Limits())

    mixed = study_of(uncompacted(115), *others).recommend(Policy(), Limits())

    assert (mixed.advice.verdict, mixed.advice.config) == (alone.advice.verdict, alone.advice.config)
    assert len(mixed.to_dict()["skipped"]) == 4
    assert mixed.notes[-1].startswith("Skipped 4 sessions: The advice is for Claude Code.")


@pytest.mark.parametrize("key", [key for key in AGENTS if key != "claude-code"])
def test_another_agent_is_not_given_the_settings_that_a_log_shows(key):
    result = study_of(uncompacted(115)).recommend(Policy(), Limits(), HARNESSES[key])

    assert len(result.view.sessions) == 1
    assert all(point.values.keys() <= AGENTS[key].settings.keys() for point in result.search.points)
