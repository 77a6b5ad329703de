"""Actions and predictions where only some days of a session count."""

import json
import re
from datetime import date, datetime, timedelta

import numpy as np
import pytest

from ctxlab.analysis.attention.recall import RecallOptions
from ctxlab.analysis.comparison import compare
from ctxlab.export.dead_weight import about
from ctxlab.overview import trials
from ctxlab.overview.partial_scores import partial_scores
from ctxlab.overview.spend import DateRange
from ctxlab.overview.view import Scope
from ctxlab.storage.importing import import_paths
from ctxlab.storage.library.ledgers import read_ledgers
from ctxlab.storage.load import replayer_for
from ctxlab.tuning.scores import Score, score
from tests.loaded_log import LoadedLog, loaded_log
from tests.overview.test_overview_command import long_log
from tests.storage.helpers import POLICIES, chat, example

FIRST, SECOND = date(2026, 3, 1), date(2026, 3, 2)
USED = [Score.FULL_COST, Score.PROMPT, Score.AGENT_CALLS, Score.COMPACTIONS, Score.MINUTES, Score.LOST]


@pytest.fixture
def overnight(tmp_path):
    """Midnight falls after 20 of its 110 calls, when the window is still under 45k."""
    log, midnight = long_log(), datetime(2026, 3, 2).astimezone()
    for place, row in enumerate(log.rows):
        row["timestamp"] = (midnight + timedelta(seconds=place - 45)).isoformat()
    return log.write(tmp_path / "logs" / "a.jsonl")


def compacting(data):
    return [action for action in data["actions"] if action["title"].startswith("Compact")]


@pytest.mark.parametrize("policy", POLICIES)
def test_the_scores_of_two_parts_add_up_to_the_whole(policy):
    comparison = compare(replayer_for(example().session), policy)
    early = np.arange(comparison.recorded.calls) < 30
    first, rest = (np.array(partial_scores(comparison, flags)) for flags in (early, ~early))
    assert (first + rest)[USED] == pytest.approx(np.array(score(comparison, RecallOptions()))[USED])
    assert first[Score.FULL_COST] > 0 < rest[Score.FULL_COST]


def test_a_saving_counts_on_the_day_on_which_it_is_made(overview, overnight):
    [whole] = compacting(overview(overnight))
    assert compacting(overview(overnight, "--until", FIRST)) == []
    [late] = compacting(overview(overnight, "--since", SECOND))
    assert late["saves"] == pytest.approx(whole["saves"])


def test_a_prediction_takes_nothing_from_the_calls_after_the_date(ctxlab, overnight):
    result = ctxlab("compare", overnight, "--split", SECOND, "--set", "compact.trigger=100k", "--json")
    assert json.loads(result.out)["predicted_change"] == pytest.approx(0, abs=1e-9)


def test_the_library_keeps_the_results_for_the_whole_and_for_a_range(overview, overnight, monkeypatch):
    import_paths([overnight])
    ranges = [(), ("--until", FIRST), ("--since", SECOND)]
    first = [overview(*each) for each in ranges]
    assert first == [overview(overnight, *each) for each in ranges]
    monkeypatch.setattr(trials, "session_from", lambda _: pytest.fail("It was simulated again."))
    assert [overview(*each) for each in ranges] == first


def test_the_cost_of_carrying_on_some_days_is_what_switching_off_saves_on_them(overview, overnight):
    data = overview(overnight, "--until", FIRST)
    [action] = (each for each in data["actions"] if each["title"].startswith("Switch off"))
    chosen = {"zq_drive", "claude_ai_Zq_Mail", "wiki", "zq-deploy", "zq-triage"}
    carried = sum(each["cost"] for each in data["inventory"] if each["name"] in chosen)
    assert carried == pytest.approx(action["saves"], rel=0.02)


def test_what_was_used_on_another_day_stays_on(overview, tmp_path):
    earlier = LoadedLog(cwd="/code/site", second=-10 * 86_400)
    earlier.use("Skill", skill="zq-deploy")
    earlier.write(tmp_path / "earlier.jsonl")
    loaded_log(cwd="/code/shop").write(tmp_path / "later.jsonl")
    config = overview(tmp_path, "--since", "2026-01-30")["actions"][0]["config"]["text"]
    assert ("zq-deploy" in config, "zq.drive" in config) == (False, True)


def test_an_agent_with_a_tiny_share_of_the_cost_gets_no_action(ctxlab, overview, tmp_path):
    loaded_log().write(tmp_path / "small.jsonl")
    assert overview(tmp_path)["actions"]
    usage = {"input_tokens": 10, "output_tokens": 2_000_000}
    reply = {"role": "assistant", "content": "Done.", "model": "claude-opus-4-5", "usage": usage}
    (tmp_path / "large.json").write_text(json.dumps([{"role": "user", "content": "Go."}, reply]), "utf-8")
    assert overview(tmp_path)["actions"] == []
    assert "under 1% of the cost: Claude Code." in ctxlab("overview", tmp_path, "--json").err


def test_compare_takes_a_range_around_its_date(ctxlab, tmp_path):
    for day in range(6):
        chat(f"Day {day}", second=86_400 * day).write(tmp_path / f"{day}.jsonl")
    days = [date.fromtimestamp(1_770_000_000 + 86_400 * day) for day in range(6)]
    split = "compare", tmp_path, "--split", days[3], "--jobs", 1
    rows = json.loads(ctxlab(*split, "--since", days[1], "--until", days[3], "--json").out)["rows"]
    assert rows[0] == {"title": "Sessions", "values": [2, 1]}
    assert "--since must be before" in ctxlab(*split, "--since", days[3]).err
    assert "only with --split" in ctxlab("compare", tmp_path, tmp_path, "--since", days[1]).err


def test_a_side_that_only_the_range_empties_is_told_so(ctxlab, tmp_path):
    for day in (0, 5):
        log = chat(f"Day {day}", second=86_400 * day)
        if not day:
            del log.rows[3]["message"]["usage"]
        log.write(tmp_path / f"{day}.jsonl")
    since, split = (date.fromtimestamp(1_770_000_000 + 86_400 * day) for day in (2, 4))
    command = "compare", tmp_path, "--split", split, "--jobs", 1, "--json"
    whole, ranged = (json.loads(ctxlab(*command, *flags).out) for flags in ((), ("--since", since)))
    assert ranged["explanation"].count(f"no call was made before {split} within the date range.") == 1
    assert ["without usage" in " ".join(each["warnings"]) for each in (whole, ranged)] == [True, False]


def test_what_a_session_outside_the_scope_used_is_no_dead_weight(tmp_path):
    earlier = LoadedLog(cwd="/code/site", second=-10 * 86_400)
    earlier.use("Skill", skill="zq-deploy")
    import_paths([earlier.write(tmp_path / "earlier.jsonl"), loaded_log().write(tmp_path / "later.jsonl")])
    ledgers, _ = read_ledgers()
    for scope in (Scope(days=DateRange(date(2026, 1, 30))), Scope(frozenset([ledgers[1].source.library_id]))):
        items = {each.name: each for each in scope.spend(ledgers).inventory}
        assert (items["zq-deploy"].uses, items["zq-deploy"].is_dead) == (0, False)
        assert "Sessions outside these dates or filters used it." in about(items["zq-deploy"])
        assert "It is in use" in about(items["wiki"])
        assert items["zq_drive"].is_dead and " use" not in about(items["zq_drive"])


def test_only_a_later_action_says_that_its_config_holds_more(ctxlab, overview, overnight):
    configs = [action["config"] for action in overview(overnight)["actions"] if action["config"]]
    said = " ".join(ctxlab("overview", overnight).out.split()).count("Its config also holds")
    assert said == len(configs) - 1 > 0


def test_the_evidence_covers_the_calls_that_a_shorter_copy_holds_too(ctxlab, tmp_path):
    def evidence():
        text = " ".join(ctxlab("overview", tmp_path).out.split())
        return re.search(r"\d+ calls sent over \S+ tokens, and cost \S+", text)[0]

    (log := long_log()).write(tmp_path / "resumed.jsonl")
    alone = evidence()
    del log.rows[-10:]
    log.write(tmp_path / "original.jsonl")
    assert evidence() == alone
