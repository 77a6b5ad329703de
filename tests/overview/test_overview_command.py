import json
import re
from html.parser import HTMLParser

import pytest

from ctxlab.overview import trials
from ctxlab.storage.importing import import_paths
from ctxlab.storage.library.listing import list_sessions
from tests.loaded_log import LoadedLog, loaded_log
from tests.overview.test_before_after import write
from tests.readers.claude_log import Log, exchange, tool_result, tool_use
from tests.readers.test_gaps_and_totals import model_total, state_cost
from tests.storage.helpers import chat, document

MARKUP = "<img src=x>[bold]&amp;"


def long_log(calls=110):
    """It grows to 175k, and never uses its servers and skills."""
    log = LoadedLog()
    for call in range(calls):
        log.say(tool_use(f"r{call}", "Read", file_path=f"/src/{call}"))
        log.user(tool_result(f"r{call}", " word" * 1240))
        log.prompt += 1450
    return log


def test_the_json_has_the_documented_keys(overview, tmp_path):
    loaded_log().write(tmp_path / "a.jsonl")
    whole, totals = overview(tmp_path), overview(tmp_path, "--totals")
    assert list(whole) == ["cost", "calls", "unpriced_calls", "groups", "actions", "inventory"]
    assert list(totals) == ["cost", "calls", "unpriced_calls", "groups"]
    assert (totals["cost"], totals["calls"]) == (pytest.approx(whole["cost"]), 5)
    assert list(whole["groups"][0]) == ["key", "cost", "calls", "unpriced_calls"]
    assert list(whole["inventory"][0]) == ["kind", "name", "tokens", "uses", "cost", "sessions"]
    assert {each["kind"] for each in whole["inventory"]} == {"mcp_server", "skill", "memory_file", "tool"}
    assert list(action := whole["actions"][0]) == ["title", "saves", "config"]
    assert list(action["config"]) == ["harness", "file", "text"]
    assert not list_sessions()


def test_the_savings_add_up_to_what_the_last_config_saves_and_no_further(overview, ctxlab, tmp_path):
    log = long_log().write(tmp_path / "a.jsonl")
    actions = overview(log)["actions"]
    assert len(actions) >= 2 and all(action["config"] for action in actions)

    def saving(text):
        (config := tmp_path / "settings.json").write_text(text, "utf-8")
        report = json.loads(ctxlab("report", log, "--config", config, "--json").out)
        return report["recorded"]["realistic"]["cost"] - report["simulated"]["realistic"]["cost"]

    together = saving(actions[-1]["config"]["text"])
    assert sum(action["saves"] for action in actions) == pytest.approx(together, rel=1e-3)
    assert actions[0]["saves"] == pytest.approx(saving(actions[0]["config"]["text"]), rel=1e-3)


def test_a_copy_of_a_log_adds_to_no_figure(overview, tmp_path):
    loaded_log().write(tmp_path / "a.jsonl")
    once = overview(tmp_path)
    loaded_log().write(tmp_path / "b.jsonl")
    assert overview(tmp_path) == once


def test_actions_are_kept_and_only_new_sessions_are_simulated(overview, tmp_path, monkeypatch):
    simulated, session_from = [], trials.session_from
    monkeypatch.setattr(trials, "session_from", lambda each: simulated.append(each) or session_from(each))
    import_paths([loaded_log().write(tmp_path / "a.jsonl")])
    first = overview()
    assert set(simulated) == {1}
    simulated.clear()
    assert (overview(), simulated) == (first, [])
    import_paths([chat("Hello", second=9000).write(tmp_path / "b.jsonl")])
    overview()
    assert set(simulated) == {2}


def test_a_saving_below_the_floor_is_named_and_not_advised(overview, ctxlab, tmp_path):
    write(tmp_path, "fast", 1, 4000, 45)
    assert overview(tmp_path)["actions"] == []
    text = ctxlab("overview", tmp_path).out
    assert "would cost less, but would leave fewer than about 40 calls" in text
    assert "Change nothing" not in text


@pytest.mark.parametrize(
    ("flags", "name"),
    [([], "out"), (["--redact-text"], "out"), ([], "a.ctxlab"), (["--redact-text"], "a.ctxlab")],
)
def test_a_teammates_files_add_up_by_project_and_day(overview, ctxlab, tmp_path, flags, name):
    log = chat("A secret", "More", cwd="/code/shop/.claude/worktrees/113").write(tmp_path / "a.jsonl")
    (inbox := tmp_path / "inbox").mkdir()
    assert ctxlab("export", log, "-o", inbox / name, *flags).status == 0
    assert ("A secret" in str(document(next(inbox.rglob("*.ctxlab"))))) == (not flags)
    import_paths([inbox])
    for by in ("day", "project"):
        expected = overview(log, "--totals", "--by", by)["groups"]
        for source in ([], [inbox], [inbox, "--totals"], [inbox, log]):
            assert overview(*source, "--by", by)["groups"] == [pytest.approx(each) for each in expected]
    assert expected[0]["key"] == list_sessions()[0].project == "shop"


def test_a_wholly_redacted_file_names_no_project(overview, ctxlab, tmp_path):
    log = chat("One", cwd="/code/shop").write(tmp_path / "a.jsonl")
    ctxlab("export", log, "-o", file := tmp_path / "a.ctxlab", "--redact")
    assert "shop" not in str(document(file))
    assert overview(file)["cost"] == pytest.approx(overview(log)["cost"]) == overview(tmp_path)["cost"]


def test_redacted_servers_are_not_counted_as_one(ctxlab, tmp_path):
    ctxlab("export", loaded_log().write(tmp_path / "a.jsonl"), "-o", tmp_path / "a.ctxlab", "--redact")
    text = ctxlab("overview", tmp_path / "a.ctxlab").out
    assert "whose names were redacted. Carrying that cost about $" in text and "1 MCP server" not in text


def test_the_users_text_stays_text(overview, ctxlab, tmp_path):
    log = loaded_log(cwd=f"/code/{MARKUP}")
    log.attach("skill_listing", line := f"- {MARKUP}: " + "Use it. " * 400, content=line, names=[MARKUP])
    log.say("Again.")
    log.write(tmp_path / "a.jsonl")
    page = tmp_path / "page.html"
    assert ctxlab("overview", tmp_path, "-o", page).status == 0
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda name, _: tags.add(name), texts.append
    parser.feed(page.read_text("utf-8"))
    assert {"svg", "table", "pre"} <= tags and not tags & {"img", "script"}
    assert {MARKUP, f"Skill {MARKUP}"} <= set(texts)
    assert ctxlab("overview", tmp_path / "a.jsonl").out.count(MARKUP) >= 2


def test_each_bar_of_the_page_leads_to_its_sessions_with_the_costliest_first(ctxlab, tmp_path):
    for name, day, prompt in (("small", 0, 10_000), (MARKUP[:11], 0, 30_000), ("later", 3, 20_000)):
        log = Log(name, second=86_400 * day, cwd="/code/shop")
        log.user(name)
        log.reply("Done.", prompt, 0)
        log.write(tmp_path / f"{prompt:08x}.jsonl")
    page = tmp_path / "page.html"
    assert ctxlab("overview", tmp_path, "-o", page).status == 0
    html = page.read_text("utf-8")
    listings = dict(re.findall(r'<div class="of-bar" id="([^"]+)">(.*?)</div>', html))
    assert [re.findall("<td>(.*?)</td>", listings[link]) for link in re.findall('href="#([^"]+)"', html)] == [
        ["&lt;img src=x&gt;", "shop", "claude-code", "$0.15", "small", "shop", "claude-code", "$0.050"],
        ["later", "shop", "claude-code", "$0.10"],
    ]


def test_the_size_of_what_the_logs_lack_is_told_or_else_that_it_was_not_looked_for(ctxlab, tmp_path):
    log = exchange(prompt=100_000)
    state_cost(log, 100_000, 6, {"claude-haiku-4-5": model_total(400, 0, 0.25)})
    log.write(tmp_path / "session-1.jsonl")
    assert "The gaps of known size add about $0.25." in ctxlab("overview", tmp_path, "--json").err
    assert "Without --totals, ctxlab also looks" in ctxlab("overview", tmp_path, "--totals", "--json").err


def test_an_empty_library_is_told_beside_the_json(ctxlab):
    result = ctxlab("overview", "--json")
    assert (json.loads(result.out)["calls"], "The library is empty." in result.err) == (0, True)
