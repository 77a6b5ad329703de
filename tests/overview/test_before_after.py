import json
from datetime import date, datetime

import numpy as np
import pytest

from ctxlab.overview.intervals import Ratio, interval
from ctxlab.storage.importing import import_paths
from tests.readers.claude_log import MODEL, Log, tool_result, tool_use

SPLIT = date(2026, 3, 10)
RATE = 5e-6  # for each token of plain input; output costs five times that


def write(folder, name, day, result=4000, calls=4, model=MODEL, compacts=False):
    """One user turn at local noon, with no caching. Each call adds a result of so many tokens."""
    log = Log(name, int(datetime(2026, 3, day, 12).timestamp()) - 1_770_000_000, sessionId=name)
    log.user(f"Do {name}.")
    for call in range(calls):
        log.reply(
            tool_use(f"t{call}", "Read", file_path=f"/{name}/{call}"), 1000 + call * result, 20, model=model
        )
        log.user(tool_result(f"t{call}", " word" * round((result - 35) / 1.18)))
    if compacts:
        log.compact("A summary.")
        log.reply("Done.", 1000, 20, model=model)
    return log.write(folder / f"{name}.jsonl")


def fill(folder, count=6, **after):
    for number in range(count):
        write(folder, f"a{number}", 1 + number, 4000 + 40 * number)
        write(folder, f"b{number}", 10 + number, **{"result": 1000 + 10 * number, **after})
    return folder


@pytest.fixture
def compare(ctxlab):
    def run(*args, day=SPLIT):
        result = ctxlab("compare", *args, "--split", day, "--json", "--jobs", 1)
        assert result.status == 0, result.err
        data = json.loads(result.out)
        return data | {
            "rows": {row["title"]: row for row in data["rows"]},
            "notes": " ".join(data["warnings"]),
        }

    return run


def test_the_measures_on_paper(compare, tmp_path):
    result = compare(fill(tmp_path))
    rows, windows = result["rows"], [1000 + 1.5 * 4100, 1000 + 1.5 * 1025]
    per_call = [(window + 100) * RATE for window in windows]
    assert rows["Mean window"]["values"] == pytest.approx(windows)
    assert rows["Cost per call"]["values"] == pytest.approx(per_call)
    assert rows["Cost per user turn"]["values"] == pytest.approx([4 * cost for cost in per_call])
    low, high = rows["Cost per call"]["interval"]
    assert -0.66 < low < per_call[1] / per_call[0] - 1 < high < -0.62
    assert result["explanation"].startswith("The cost per call fell 64%.")
    assert result["notes"] == ""


def test_the_library_and_copies_give_the_same_figures(compare, tmp_path):
    expected = compare(fill(tmp_path / "logs"))["rows"]
    import_paths([tmp_path / "logs", fill(tmp_path / "copy")])
    assert compare()["rows"] == expected == compare(tmp_path)["rows"]


def test_a_cap_that_was_predicted_comes_true(compare, tmp_path):
    fill(tmp_path)
    right = compare(tmp_path, "--set", "cap.tokens=1000")
    assert right["predicted_change"] == pytest.approx(right["rows"]["Cost per call"]["change"], abs=0.01)
    assert "lies within the interval" in right["explanation"]
    assert "better than predicted" in compare(tmp_path, "--set", "cap.tokens=3000")["explanation"]
    assert "worse than predicted" in compare(tmp_path, "--set", "cap.tokens=200")["explanation"]


def test_without_settings_the_prediction_is_the_overviews_for_the_earlier_days(compare, ctxlab, tmp_path):
    for number in range(2):
        write(tmp_path, f"a{number}", 1 + number, 1500, 110)
    write(tmp_path, "later", 11, 20_000, 12)
    earlier = json.loads(ctxlab("overview", tmp_path, "--until", "2026-03-09", "--json").out)
    saved = sum(action["saves"] for action in earlier["actions"])
    assert saved > 0
    assert compare(tmp_path)["predicted_change"] == pytest.approx(-saved / earlier["cost"])


def test_too_little_data_is_said_and_gets_no_interval(compare, tmp_path):
    result = compare(fill(tmp_path, count=4))
    assert "too little data" in result["explanation"]
    assert result["rows"]["Cost per call"]["interval"] is None
    assert "no call was made before" in compare(tmp_path, day="2020-01-01")["explanation"]
    assert "no call was made on or after" in compare(tmp_path, day="2030-01-01")["explanation"]


def test_no_change_is_no_clear_change(compare, tmp_path):
    assert compare(fill(tmp_path, result=4100))["explanation"].startswith(
        "No clear change in the cost per call."
    )


def test_other_changes_at_the_same_time_are_named(compare, tmp_path):
    notes = compare(fill(tmp_path, model="claude-haiku-4-5", calls=9))["notes"]
    assert "The mix of models changed too" in notes
    assert "from 4 calls to 9" in notes


def test_unlogged_summarisers_are_paid_for(compare, tmp_path):
    result = compare(fill(tmp_path, compacts=True))
    logged = (4 * (1000 + 1.5 * 1025) + 1000 + 5 * 100) * RATE
    assert result["rows"]["Compactions per 100 calls"]["values"] == [0, 20]
    assert result["rows"]["Cost per user turn"]["values"][1] > logged + 4000 * RATE
    assert "summariser calls that the logs leave out" in result["notes"]


def test_unpriced_and_undated_sessions_are_left_out_and_said(compare, tmp_path):
    expected = compare(fill(tmp_path))["rows"]["Cost per call"]
    write(tmp_path, "own", 12, model="own-model")
    (tmp_path / "list.json").write_text(
        '[{"role":"user","content":"a"},{"role":"assistant","content":"b"}]', "utf-8"
    )
    result = compare(tmp_path)
    assert result["rows"]["Cost per call"] == expected
    assert ("1 unpriced session" in result["notes"], "1 session without timestamps" in result["notes"]) == (
        True,
        True,
    )


@pytest.mark.parametrize(
    "args", [["--split", "soon"], ["--split", "2026-03-10"], ["a"], ["a", "b", "--set", "cap.tokens=5k"]]
)
def test_refusals(ctxlab, args):
    result = ctxlab("compare", *args)
    assert (result.status, result.out) == (2, "")


@pytest.mark.parametrize("sessions", [5, 15, 60])
def test_the_interval_covers_the_truth_when_a_few_sessions_hold_most_calls(sessions):
    random = np.random.default_rng(0)

    def side(factor):
        calls = np.ceil(random.lognormal(3.3, 1.1, sessions))
        return Ratio(
            factor * calls * (1 + np.minimum(calls, 300) / 60) * random.lognormal(0, 0.4, sessions), calls
        )

    intervals = [interval(side(1), side(0.8), relative=True) for _ in range(500)]
    assert 0.94 < np.mean([low <= -0.2 <= high for low, high in intervals]) < 0.99


def test_a_clear_change_in_another_measure_is_named_in_the_verdict(compare, tmp_path):
    for number in range(6):
        write(tmp_path, f"a{number}", 1 + number, 4000 + 200 * number)
        write(tmp_path, f"b{number}", 10 + number, 1333 + 67 * number, calls=10)
    verdict = compare(tmp_path)["explanation"]
    assert verdict.startswith("No clear change in the cost per call.")
    assert "There is a clear change in cost per user turn (+150%)." in verdict
