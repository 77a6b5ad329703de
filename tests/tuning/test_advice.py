import dataclasses
import json
import shlex
import tomllib
from html import escape

import numpy as np
import pytest
from msgspec.structs import replace

from ctxlab.analysis.comparison import compare
from ctxlab.export.tuning_page import tuning_page
from ctxlab.levers.policy import Policy
from ctxlab.replay.replayer import Replayer
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.units import dollars
from ctxlab.storage.examples import MIGRATION
from ctxlab.storage.load import open_trace
from ctxlab.tuning.ablation import ablation_policies, contributions
from ctxlab.tuning.advice import CHANGE_NOTHING, advise
from ctxlab.tuning.choice import Limits, Preference, split
from ctxlab.tuning.harnesses.registry import HARNESSES
from ctxlab.tuning.metrics import RECALL, frontier
from ctxlab.tuning.scores import Score
from ctxlab.tuning.search import SearchSpace
from ctxlab.tuning.spread import by_session, saving_interval, spread_sentence
from ctxlab.tuning.table import RECORD, ScoreView
from tests.sessions import CLAUDE, Script, what_if
from tests.shared_traces import TRACES, needs_shared
from tests.tuning.given import looping, scores, study_of, swept, triggers


def advice_on(*costs_by_session, prefer=Preference.MILDEST, floor=0, **others):
    """Each session's costs: the record's, and then those of triggers from 70k to 160k."""
    made = scores(*([costs[0], *costs] for costs in costs_by_session), **others)
    [profile] = study_of(looping(1)).view([RECORD]).profiles
    names = list("abcdef"[: len(costs_by_session)])
    profiles = [
        dataclasses.replace(profile, title=f"Task {name}", floor=floor, signature=b"") for name in names
    ]
    view = ScoreView(list(range(len(names))), names, profiles, made, [], True)
    search = SearchSpace.of_grid(triggers(len(made) - 2))
    return advise(search, view, Limits(), HARNESSES["anthropic"], prefer)


def test_the_verdict_is_three_lines_with_one_saving():
    drawbacks = {"COMPACTIONS": [1, 1, 9, 3], "MINUTES": [1, 1, 9, 4], "LOST": [2, 2, 90, 8.2]}
    assert advice_on([100, 68, 70], **drawbacks).verdict == [
        "Set compact.trigger=160k.",
        "Expect to save 30%, from $100.00 to $70.00. "
        "One session is too few for an interval, so try it on more.",
        "It means 2 more compactions (3 instead of 1), about 3 more minutes of waiting "
        "and about 6 more lost facts.",
    ]


def test_the_saving_has_an_interval_from_five_sessions_on():
    sessions = [[100, 100, after] for after in (50, 60, 70, 80, 90)]
    assert (
        "4 sessions are too few for an interval; they save 20% to 50%." in advice_on(*sessions[:4]).verdict[1]
    )
    advice = advice_on(*sessions)
    assert advice.verdict[1].startswith("Expect to save 30%, from $500.00 to $350.00. Over 5 sessions")
    # The mean of five draws has a standard error of 6.3 points.
    assert saving_interval(advice.savings) == pytest.approx((0.18, 0.42), abs=0.011)


def test_a_trigger_lower_than_any_in_real_logs_is_an_extrapolation():
    assert "extrapolation" in advice_on([100, 50, 70]).title
    assert "extrapolation" not in advice_on([100, 70, 50]).title


def test_only_the_cheapest_goes_below_the_floor_and_says_so():
    advice = advice_on([100, 50, 99], floor=100_000)
    assert (advice.title, advice.point) == (CHANGE_NOTHING, None)
    assert advice.verdict[1].startswith(
        "Setting compact.trigger=70k would save 50%, but its trigger is below 100k, the lowest"
    )
    cheapest = advice_on([100, 50, 99], floor=100_000, prefer=Preference.CHEAPEST)
    assert cheapest.point == 0
    assert "below 100k, the lowest" in cheapest.warnings[0]


@pytest.mark.parametrize(
    ("costs", "others", "reason"),
    [
        ([100, 98.5, 99], {}, "Once re-reading is counted, no setting in the 2 policies tried saves 2%."),
        ([100, 50, 99], {"OVERFLOWS": [0, 0, 1, 0]}, "Every policy that saves 2% breaks the limits"),
        # A lone dip, which the rule for the cheapest would flatten.
        ([100, 100, 50, 100, 100, 98.5, 98.5], {}, "Setting compact.trigger=88k would save 50%, but"),
    ],
)
def test_changing_nothing_gives_the_true_reason(costs, others, reason):
    advice = advice_on(costs, floor=100_000, **others)
    assert advice.title == CHANGE_NOTHING
    assert advice.verdict[1].startswith(reason)


def test_the_rule_is_tried_on_sessions_that_had_no_say():
    assert split(np.array([5.0, 9, 1, 7])) == ([1, 0], [3, 2])
    advice = advice_on([100, 50, 70], [90, 99, 9])
    assert advice.point == 1
    assert (advice.held_out.before, advice.held_out.after) == (90, 99)
    assert "what is chosen without “Task b” costs more there" in advice.warnings[0]


def test_a_saving_that_other_settings_share_in_shows_them(ctxlab):
    vary = "--vary", "cap.tokens=4k,8k", "--jobs", 1
    shared = ctxlab("sweep", MIGRATION, *vary, "--set", "compact.trigger=60k").out
    assert "include your other settings" in shared and "on top of compact.trigger=60k" in shared
    alone = ctxlab("sweep", MIGRATION, *vary, "--set", "cap.tokens=1k").out
    assert "Set cap.tokens=4k.\n" in alone and "other settings" not in alone


def test_change_nothing_when_no_setting_pays():
    result = swept([looping(4)], "compact.trigger=10k:15k:3")
    assert result.advice.title == CHANGE_NOTHING
    assert result.to_dict()["recommended"] is None


@pytest.mark.parametrize("prefer", Preference)
def test_a_dearer_policy_is_advised_when_the_record_would_not_fit(prefer):
    result = swept([looping(4)], "compact.trigger=15k:30k:2", {"model.window": "20k"}, prefer).to_dict()
    assert result["recommended"]["settings"] == {"compact.trigger": 15_000}
    assert result["recommended"]["cost"] > result["recorded"]["cost"]
    assert result["points"][1]["overflows"] == 1


def test_a_sweep_says_what_the_agent_cannot_set():
    session = replace(looping(35), format="claude-code")
    advice = swept([session], "clear.trigger=60k:90k:3", {"clear.at_least": "40k"}).advice
    assert advice.point is not None and advice.config is None
    assert "Claude Code cannot set clear.trigger." in advice.warnings


def test_both_answers_are_given_where_the_cache_boundary_decides():
    session, base = looping(35), {"clear.keep": 3, "clear.trigger": "20k", "clear.mode": "sliding"}
    result = swept([session], "clear.keep=3,5", base)
    kept = swept([session], "clear.keep=3,5", base | {"cache.boundary": True})
    cheapest = min(point["cost_with_refetches"] for point in kept.to_dict()["points"])
    assert f"costs {dollars(cheapest)}, and if not, " in result.warnings[0]
    for vary, others in (("compact.trigger=40k,50k", {}), ("cache.boundary=false,true", base)):
        assert not any("boundary" in each for each in swept([session], vary, others).warnings)


def test_a_total_that_is_not_the_recorded_cost_says_why():
    script = Script().user(100).loop(9, result=5000).compact(1000).loop(30, result=5000).call()
    result = swept([script.session()], "cap.tokens=1k,2k")
    recorded = result.to_dict()["recorded"]
    logged, realistic = dollars(recorded["cost"]), dollars(recorded["cost_with_refetches"])
    assert f"from {realistic} to" in result.advice.verdict[1]
    assert result.advice.basis[1].startswith(f"The logged calls cost {logged}, and {realistic} adds")


def test_warnings_name_their_sessions():
    view = study_of(*(replace(looping(calls), synthetic=calls != 2) for calls in range(1, 7))).view([RECORD])
    view = dataclasses.replace(view, profiles=[dataclasses.replace(each, title="") for each in view.profiles])
    assert "A script made “Trace 6”, “Trace 5”, “Trace 4” and 2 more." in view.doubts()


def test_the_ranked_cost_has_re_fetches_and_unlogged_summarisers():
    session, policy = open_trace(OpenRequest(MIGRATION)).session, Policy({"compact.trigger": "40k"})
    comparison = compare(Replayer(session), policy)
    low, high = comparison.simulated.cost, comparison.with_rereading.cost
    [[row]] = study_of(session).view([policy]).scores
    assert row[Score.COST] == low < high == row[Score.FULL_COST]

    compacted = Script().user(100).loop(9, result=5000).compact(1000).loop(2, result=5000).call().session()
    recorded = Replayer(compacted).recorded
    [[row]] = study_of(compacted).view([RECORD]).scores
    assert row[Score.FULL_COST] == recorded.cost + recorded.unlogged_cost > recorded.cost


def test_a_shorter_window_has_the_higher_recall_estimate():
    long, short = RECALL.of(
        study_of(looping(35)).view([RECORD, Policy({"compact.trigger": "30k"})]).scores[:, 0]
    )
    assert 0 < long < short <= 100


def profiles_of(model):
    return study_of(looping(1, spec=replace(CLAUDE, name=model))).view([RECORD]).profiles


@pytest.mark.parametrize("harness", HARNESSES.values(), ids=HARNESSES)
def test_the_harness_can_really_set_all_that_is_searched(harness):
    search = SearchSpace.of_harness(harness, Policy(), profiles_of("claude-opus-4-6"))
    for policy, values in zip(search.points, search.values, strict=True):
        config = harness.config(policy, 1_000_000)
        assert config.gaps == []
        assert config.values or not values


def test_compaction_is_not_offered_to_a_model_that_lacks_it():
    def offered(model):
        settings = SearchSpace.of_harness(HARNESSES["anthropic"], Policy(), profiles_of(model)).settings
        return any("compact.trigger" in each for each in settings)

    assert offered("claude-sonnet-4-6")
    assert not offered(CLAUDE.name)


def simulated(ctxlab, *options):
    return json.loads(ctxlab("report", MIGRATION, *options, "--json").out)["simulated"]["totals"]["cost"]


@pytest.mark.parametrize("prefer", Preference)
def test_the_recommended_config_and_settings_replay_to_the_same_figures(prefer, ctxlab, tmp_path):
    found = json.loads(ctxlab("recommend", MIGRATION, "--jobs", 1, "--prefer", prefer, "--json").out)
    config, point, file = found["config"], found["recommended"], tmp_path / "settings.json"
    assert (config["harness"], config["file"]) == ("claude-code", ".claude/settings.json")
    assert all(
        f"{key} = {value}" in found["explanation"] for key, value in json.loads(config["text"]).items()
    )
    file.write_text(config["text"])
    assert simulated(ctxlab, "--config", file) == point["cost"]
    whole = json.loads(ctxlab("ablate", MIGRATION, "--config", file, "--jobs", 1, "--json").out)["levers"][-1]
    assert whole["after"] == point["cost_with_refetches"]
    session = open_trace(OpenRequest(MIGRATION)).session
    assert what_if(session, point["settings"]).cost == point["cost"]


def test_the_printed_options_replay_to_the_recommended_cost(ctxlab):
    asked = "recommend", MIGRATION, "--jobs", 1, "--harness", "swe-agent"
    options = shlex.split(ctxlab(*asked).out.split("To replay it: ")[1].splitlines()[0])
    assert simulated(ctxlab, *options) == json.loads(ctxlab(*asked, "--json").out)["recommended"]["cost"]
    assert ctxlab("recommend", MIGRATION, "--set", "clear.keep=1").status == 2


def test_recommend_starts_from_a_given_config(ctxlab, tmp_path):
    (file := tmp_path / "settings.json").write_text('{"env": {"MAX_MCP_OUTPUT_TOKENS": "20000"}}')
    found = json.loads(ctxlab("recommend", MIGRATION, "--config", file, "--jobs", 1, "--json").out)
    assert json.loads(found["config"]["text"])["env"] == {"MAX_MCP_OUTPUT_TOKENS": "20000"}


def test_with_nothing_to_change_there_is_no_config():
    result = study_of(replace(looping(3), format="codex")).recommend(Policy(), Limits())
    assert (result.advice.title, result.to_dict()["config"]) == (CHANGE_NOTHING, None)


def test_the_page_is_self_contained_and_keeps_titles_as_text(ctxlab, tmp_path):
    result = swept([looping(30), looping(20)], "compact.trigger=40k:100k:4")
    result.view.titles[0] = "<script>"
    result = dataclasses.replace(result, warnings=[f"Mind {result.view.titles[0]}"])
    page = tuning_page(result).decode()
    assert all(escape(line) in page for line in result.advice.verdict)
    assert page.count("<svg") == 2 and "All 2 sessions" in page
    assert "&lt;script&gt;" in page and "<script" not in page and "http://" not in page
    vary = "sweep", MIGRATION, "--vary", "cap.tokens=4k,8k", "--jobs", 1, "-o"
    assert ctxlab(*vary, tmp_path / "advice.html").status == 0
    assert "Set cap.tokens=4k" in (tmp_path / "advice.html").read_text("utf-8")
    assert ctxlab(*vary, tmp_path / "advice.txt").status == 2


@needs_shared
def test_codex_is_not_told_to_compact_lower_than_it_ever_does(ctxlab):
    found = json.loads(ctxlab("recommend", TRACES / "codex", "--json").out)
    assert tomllib.loads(found["config"]["text"])["model_auto_compact_token_limit"] >= 88_000
    assert found["held_out"]["after"] < 0.95 * found["held_out"]["before"]


def test_each_lever_is_switched_off_in_turn(ctxlab):
    session, settings = looping(30), {"cap.tokens": 2000, "compact.trigger": 40_000, "clear.enabled": False}
    policy = Policy(settings)

    def cost(each):
        return compare(Replayer(session), Policy(each)).realistic.cost

    rows = contributions(policy, study_of(session).view(ablation_policies(policy)))
    without = [{"compact.trigger": 40_000}, {"cap.tokens": 2000}, {}]
    assert [row.name for row in rows] == ["Cap tool output", "Compact history", "All of them"]
    assert [row.before for row in rows] == [cost(each) for each in without]
    assert {row.after for row in rows} == {cost(settings)}
    assert "Cap tool output" in ctxlab("ablate", MIGRATION, "--preset", "codex", "--jobs", 1).out
    assert ctxlab("ablate", MIGRATION, "--jobs", 1).status == 2


def test_the_spread_puts_the_largest_changes_first():
    savings = by_session("ABC", "abc", *scores([10, 5], [10, 12], [10, 9]))
    assert [(each.name, each.is_worse) for each in savings] == [("a", False), ("b", True), ("c", False)]
    assert spread_sentence(savings) == (
        "1 of 3 sessions would cost more. Changes run from −50.0% to +20.0%; the median is −10.0%."
    )


def test_the_frontier():
    totals = scores([9, 7, 8, 3, 1, 7], LOST=[0, 2, 5, 9, 4, 3], OVERFLOWS=[0, 0, 0, 0, 1, 0])[:, 0]
    assert frontier(totals) == [0, 1, 3]


def test_a_copy_or_an_earlier_stage_of_a_session_is_no_further_evidence():
    others = [Script().user(100 + number).loop(30, result=5000).call().session() for number in (1, 2)]
    sessions = [looping(40), *others, looping(40), looping(20)]
    sweep = swept(sessions, "compact.trigger=60k,100k")
    assert sweep.view.copies == {3, 4}
    assert "3 sessions are too few for an interval" in sweep.advice.verdict[1]
    twice = dollars(sweep.view.scores[0, 3:, Score.COST].sum())
    assert any(f"count those calls twice ({twice})" in warning for warning in sweep.warnings)
    assert sweep.advice.held_out == swept(sessions[:3], "compact.trigger=60k,100k").advice.held_out


def test_a_copy_is_on_the_same_model_and_is_the_one_with_fewer_calls():
    other = looping(5)
    other = replace(other, models=(replace(other.models[0], name="claude-haiku-4-5"),))
    view = study_of(looping(5), looping(5), other).view([RECORD])
    assert view.copies == {1}
    profiles = [view.profiles[0], dataclasses.replace(view.profiles[1], calls=9), view.profiles[2]]
    assert dataclasses.replace(view, profiles=profiles).copies == {0}
